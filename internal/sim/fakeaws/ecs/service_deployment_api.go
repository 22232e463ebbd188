package ecs

import (
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const maxDeploymentBatch = 20

// owningService finds the service that is named in the ARN of a service deployment or service revision.
func (s *Service) owningService(kind, arn string) (*service, error) {
	path, ok := strings.CutPrefix(arn, s.cloud.ARN("ecs", kind+"/"))
	parts := strings.Split(path, "/")
	if !ok || len(parts) != 3 {
		return nil, invalid("%s is not the ARN of a %s in this account and region.", arn, kind)
	}
	return s.service(serviceInput{Cluster: parts[0], Service: parts[1]})
}

// serviceDeployment finds a service deployment by ARN. It returns nil and no error if the service exists, but doesn't
// list that ARN.
func (s *Service) serviceDeployment(arn string) (*serviceDeployment, error) {
	svc, err := s.owningService("service-deployment", arn)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(svc.serviceDeployments, func(sd *serviceDeployment) bool { return sd.arn == arn && sd.listed() }); i >= 0 {
		return svc.serviceDeployments[i], nil
	}
	return nil, nil
}

type serviceDeploymentSummary struct {
	ARN        string     `json:"serviceDeploymentArn"`
	ServiceARN string     `json:"serviceArn"`
	ClusterARN string     `json:"clusterArn"`
	Status     string     `json:"status"`
	Reason     string     `json:"statusReason,omitempty"`
	CreatedAt  wire.Epoch `json:"createdAt"`
	StartedAt  wire.Epoch `json:"startedAt,omitzero"`
	FinishedAt wire.Epoch `json:"finishedAt,omitzero"`
}

func (sd *serviceDeployment) summary() serviceDeploymentSummary {
	return serviceDeploymentSummary{sd.arn, sd.service.ARN, sd.service.ClusterARN, sd.status, sd.reason, sd.createdAt, sd.startedAt, sd.finishedAt}
}

type serviceDeploymentBrief struct {
	serviceDeploymentSummary
	Target string `json:"targetServiceRevisionArn"`
}

type listServiceDeploymentsInput struct {
	Cluster, Service string
	Status           []string
	CreatedAt        struct{ Before, After wire.Epoch }
	paging
}

func (in listServiceDeploymentsInput) matches(sd *serviceDeployment) bool {
	before, after := in.CreatedAt.Before.Time, in.CreatedAt.After.Time
	return sd.listed() && (len(in.Status) == 0 || slices.Contains(in.Status, sd.status)) &&
		(before.IsZero() || sd.createdAt.Before(before)) && sd.createdAt.After(after)
}

type listServiceDeploymentsOutput struct {
	ServiceDeployments []serviceDeploymentBrief `json:"serviceDeployments"`
	NextToken          string                   `json:"nextToken,omitempty"`
}

func (s *Service) listServiceDeployments(in listServiceDeploymentsInput) (out listServiceDeploymentsOutput, _ error) {
	svc, err := s.service(serviceInput{Cluster: in.Cluster, Service: in.Service})
	if err != nil {
		return out, err
	}
	for _, sd := range svc.serviceDeployments {
		if in.matches(sd) {
			out.ServiceDeployments = append(out.ServiceDeployments, serviceDeploymentBrief{sd.summary(), sd.target.revisionARN()})
		}
	}
	if !s.cloud.Facts.OldestFirst {
		slices.Reverse(out.ServiceDeployments)
	}
	out.ServiceDeployments, out.NextToken, err = pageOf(in.paging, out.ServiceDeployments, 20)
	return out, err
}

type serviceDeploymentView struct {
	serviceDeploymentSummary
	UpdatedAt     wire.Epoch        `json:"updatedAt"`
	StoppedAt     wire.Epoch        `json:"stoppedAt,omitzero"`
	Stage         string            `json:"lifecycleStage,omitempty"`
	Sources       []revisionSummary `json:"sourceServiceRevisions"`
	Target        revisionSummary   `json:"targetServiceRevision"`
	Configuration document          `json:"deploymentConfiguration"`
	Rollback      *rollback         `json:"rollback,omitempty"`
	Breaker       breakerView       `json:"deploymentCircuitBreaker"`
	Alarms        alarmsView        `json:"alarms"`
	Pauses        []*pause          `json:"lifecycleHookDetails,omitempty"`
}

type alarmsView struct {
	Status string `json:"status"`
}

type breakerView struct {
	Status    string `json:"status"`
	Failures  int    `json:"failureCount"`
	Threshold int    `json:"threshold"`
}

type revisionSummary struct {
	ARN        string   `json:"arn"`
	Requested  int      `json:"requestedTaskCount"`
	Running    int      `json:"runningTaskCount"`
	Pending    int      `json:"pendingTaskCount"`
	Production *float64 `json:"requestedProductionTrafficWeight,omitempty"`
	Test       *float64 `json:"requestedTestTrafficWeight,omitempty"`
}

func (d *deployment) summary() revisionSummary {
	summary := revisionSummary{ARN: d.revisionARN(), Requested: d.replicas.desired}
	summary.Running, summary.Pending = countTasks(d.replicas.tasks)
	return summary
}

func (sd *serviceDeployment) view() serviceDeploymentView {
	view := serviceDeploymentView{
		serviceDeploymentSummary: sd.summary(), UpdatedAt: sd.updatedAt, Stage: sd.stage, Sources: []revisionSummary{}, Target: sd.target.summary(),
		Configuration: sd.service.viewConfiguration(sd.config.document), Rollback: sd.rollback, Breaker: breakerView{Status: "DISABLED"}, Alarms: alarmsView{"DISABLED"}, Pauses: sd.pauses,
	}
	view.Configuration.fill(`{"alarms":{"alarmNames":[],"rollback":false,"enable":false}}`)
	for _, d := range sd.sources {
		view.Sources = append(view.Sources, d.summary())
	}
	if sd.config.shiftsTraffic() {
		view.Target.Production, view.Target.Test = &sd.percent, &sd.testPercent
		if len(view.Sources) == 1 {
			view.Sources[0].Production, view.Sources[0].Test = new(100-sd.percent), new(100-sd.testPercent)
		}
	}
	if sd.status == stopped {
		view.StoppedAt = sd.finishedAt
	}
	if b := sd.config.Breaker; b.Enable {
		view.Breaker = breakerView{"MONITORING", sd.target.replicas.failures, b.threshold(*sd.service.DesiredCount)}
		if sd.breakerTripped {
			view.Breaker.Status = "TRIGGERED"
		} else if sd.ended() {
			view.Breaker.Status = "MONITORING_COMPLETE"
		}
	}
	return view
}

type describeServiceDeploymentsOutput struct {
	ServiceDeployments []serviceDeploymentView `json:"serviceDeployments"`
	Failures           []failure               `json:"failures"`
}

func (s *Service) describeServiceDeployments(in struct{ ServiceDeploymentARNs []string }) (describeServiceDeploymentsOutput, error) {
	out := describeServiceDeploymentsOutput{[]serviceDeploymentView{}, []failure{}}
	if err := checkBatch("serviceDeploymentArns", in.ServiceDeploymentARNs, maxDeploymentBatch); err != nil {
		return out, err
	}
	for _, arn := range in.ServiceDeploymentARNs {
		switch sd, err := s.serviceDeployment(arn); {
		case err != nil:
			return out, err
		case sd == nil:
			out.Failures = append(out.Failures, s.missing("", arn))
		default:
			out.ServiceDeployments = append(out.ServiceDeployments, sd.view())
		}
	}
	return out, nil
}

type serviceDeploymentARNOutput struct {
	ARN string `json:"serviceDeploymentArn"`
}

func (s *Service) stopServiceDeployment(in struct{ ServiceDeploymentARN, StopType string }) (out serviceDeploymentARNOutput, _ error) {
	sd, err := s.serviceDeployment(in.ServiceDeploymentARN)
	switch {
	case err != nil:
		return out, err
	case sd == nil:
		return out, wire.Errorf("ServiceDeploymentNotFoundException", "The service deployment was not found.")
	case in.StopType != "ROLLBACK":
		return out, invalid("The only supported stopType is ROLLBACK.")
	case sd.ended():
		return out, wire.Errorf("ConflictException", "The service deployment is %s, and can no longer be stopped.", sd.status)
	case sd.rollback == nil:
		sd.fail("it was stopped by the user")
	}
	return serviceDeploymentARNOutput{sd.arn}, nil
}
