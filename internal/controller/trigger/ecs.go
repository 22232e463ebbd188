package trigger

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/install"
)

// ServiceName is an ECS service's. Cluster is empty where only an ARN from before 2021 names the service.
type ServiceName struct{ Cluster, Service string }

// ServiceChange says that a deployment of the ECS controller's changed state.
type ServiceChange struct{ ServiceName }

// TaskStart says that one of a service's tasks runs.
type TaskStart struct{ ServiceName }

// ChecksRequested asks the hook to check a service's new tasks.
type ChecksRequested install.ChecksDetail

// ChecksEnded says that it has.
type ChecksEnded install.ChecksDetail

// ChecksDelayed says that the hook is alive, and can't use the table.
type ChecksDelayed install.ChecksDetail

func (ServiceChange) isTrigger()   {}
func (TaskStart) isTrigger()       {}
func (ChecksRequested) isTrigger() {}
func (ChecksEnded) isTrigger()     {}
func (ChecksDelayed) isTrigger()   {}

func serviceNamed(arn string) (name ServiceName, ok bool) {
	_, resource, _ := strings.Cut(arn, ":service/")
	if name.Cluster, name.Service, ok = strings.Cut(resource, "/"); !ok {
		name = ServiceName{Service: resource}
	}
	return name, name.Service != ""
}

func parseServiceChange(e envelope) Trigger {
	var resources []string
	if json.Unmarshal(e.Resources, &resources) == nil && len(resources) > 0 {
		if name, ok := serviceNamed(resources[0]); ok {
			return ServiceChange{name}
		}
	}
	return ignore(reason.MalformedEvent, "the ECS event's resources name no service")
}

func parseChecks(e envelope) Trigger {
	var detail install.ChecksDetail
	if bad := decode("checks event's detail", e.Detail, &detail); bad != nil {
		return *bad
	}
	switch e.DetailType {
	case install.ChecksRequested:
		return ChecksRequested(detail)
	case install.ChecksDelayed:
		return ChecksDelayed(detail)
	}
	return ChecksEnded(detail)
}

// StageCall is ECS calling a lifecycle hook. It waits for a StageReply.
type StageCall struct {
	ServiceName
	Stage, DeploymentID string
	// RollingBack is set where the traffic is about to move back to the old tasks.
	RollingBack bool
	// Since is when the hook first put this stage's answer off, if it has.
	Since time.Time
}

func (StageCall) isTrigger() {}

// StageStatus is a hook's answer to ECS.
type StageStatus string

// The answers. After the last, ECS calls again.
const (
	StageSucceeded  StageStatus = "SUCCEEDED"
	StageFailed     StageStatus = "FAILED"
	StageInProgress StageStatus = "IN_PROGRESS"
)

// StageReply is the hook's return value.
type StageReply struct {
	Status StageStatus `json:"hookStatus"`
	// Delay is in seconds.
	Delay   int          `json:"callBackDelay,omitempty"`
	Details StageDetails `json:"hookDetails,omitzero"`
}

// StageDetails is handed back with ECS's next call.
type StageDetails struct {
	Stage string    `json:"cutoverStage"`
	Since time.Time `json:"cutoverSince"`
}

// parseStageCall takes whatever names a stage for a call, so that ECS gets an answer even to one that is garbled.
func parseStageCall(e envelope, payload []byte) Trigger {
	var call struct {
		ResourceARN string          `json:"resourceArn"`
		HookDetails json.RawMessage `json:"hookDetails"`
		Execution   struct {
			ServiceARN string             `json:"serviceArn"`
			Target     string             `json:"targetServiceRevisionArn"`
			Production map[string]float64 `json:"productionTrafficWeights"`
		} `json:"executionDetails"`
	}
	_ = decode("hook's payload", payload, &call) // what is missing leaves the service unknown
	c := StageCall{Stage: e.Stage, DeploymentID: call.ResourceARN[strings.LastIndex(call.ResourceARN, "/")+1:]}
	c.ServiceName, _ = serviceNamed(call.Execution.ServiceARN)
	if parts := strings.Split(call.ResourceARN, "/"); c.Cluster == "" && len(parts) == 4 {
		c.Cluster = parts[1]
	}
	weight, weighed := call.Execution.Production[call.Execution.Target]
	c.RollingBack = c.Stage == install.ProductionTrafficShift && weighed && weight == 0
	// The details are the user's to set at first, and may be anything.
	var details StageDetails
	if json.Unmarshal(call.HookDetails, &details) == nil && details.Stage == c.Stage {
		c.Since = details.Since
	}
	return c
}
