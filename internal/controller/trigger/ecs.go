package trigger

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/install"
)

// ServiceName identifies an ECS service. Cluster is empty if the event has only a short ARN, the format from before 2021.
type ServiceName struct{ Cluster, Service string }

// ServiceChange says that a deployment of the ECS controller changed state.
type ServiceChange struct{ ServiceName }

// TaskStart says that one of a service's tasks is running.
type TaskStart struct{ ServiceName }

// ChecksRequested asks the hook to check a service's new tasks.
type ChecksRequested install.ChecksDetail

// ChecksEnded says that the hook has stored the result of its checks.
type ChecksEnded install.ChecksDetail

// ChecksDelayed says that the hook is alive, but can't read or write the table.
type ChecksDelayed install.ChecksDetail

func (ServiceChange) isTrigger()   {}
func (TaskStart) isTrigger()       {}
func (ChecksRequested) isTrigger() {}
func (ChecksEnded) isTrigger()     {}
func (ChecksDelayed) isTrigger()   {}

func parseServiceARN(arn string) (name ServiceName, ok bool) {
	_, resource, _ := strings.Cut(arn, ":service/")
	if name.Cluster, name.Service, ok = strings.Cut(resource, "/"); !ok {
		name = ServiceName{Service: resource}
	}
	return name, name.Service != ""
}

func parseServiceChange(e envelope) Trigger {
	var resources []string
	if json.Unmarshal(e.Resources, &resources) == nil && len(resources) > 0 {
		if name, ok := parseServiceARN(resources[0]); ok {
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

// StageCall is the payload with which ECS calls a lifecycle hook. ECS waits for a StageReply.
type StageCall struct {
	ServiceName
	Stage, DeploymentID string
	// RollingBack is set if the traffic is about to move back to the old tasks.
	RollingBack bool
	// Since is when the hook first answered IN_PROGRESS at this stage. It is zero on the first call.
	Since time.Time
}

func (StageCall) isTrigger() {}

// StageStatus is a hook's answer to ECS.
type StageStatus string

// These are the answers that ECS accepts. After StageInProgress, ECS calls the hook again.
const (
	StageSucceeded  StageStatus = "SUCCEEDED"
	StageFailed     StageStatus = "FAILED"
	StageInProgress StageStatus = "IN_PROGRESS"
)

// StageReply is the hook's return value.
type StageReply struct {
	Status StageStatus `json:"hookStatus"`
	// Delay is the number of seconds until ECS calls again.
	Delay   int          `json:"callBackDelay,omitempty"`
	Details StageDetails `json:"hookDetails,omitzero"`
}

// StageDetails is the state that ECS passes back in its next call.
type StageDetails struct {
	Stage string    `json:"cutoverStage"`
	Since time.Time `json:"cutoverSince"`
}

// parseStageCall accepts any payload that names a stage, so that ECS gets an answer even to a malformed call.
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
	_ = decode("hook's payload", payload, &call) // A missing field leaves the service unknown.
	c := StageCall{Stage: e.Stage, DeploymentID: call.ResourceARN[strings.LastIndex(call.ResourceARN, "/")+1:]}
	c.ServiceName, _ = parseServiceARN(call.Execution.ServiceARN)
	if parts := strings.Split(call.ResourceARN, "/"); c.Cluster == "" && len(parts) == 4 {
		c.Cluster = parts[1]
	}
	weight, hasWeight := call.Execution.Production[call.Execution.Target]
	c.RollingBack = c.Stage == install.ProductionTrafficShift && hasWeight && weight == 0
	// On the first call, hookDetails holds whatever the user configured on the hook, which may be anything.
	var details StageDetails
	if json.Unmarshal(call.HookDetails, &details) == nil && details.Stage == c.Stage {
		c.Since = details.Since
	}
	return c
}
