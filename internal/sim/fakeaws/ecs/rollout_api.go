package ecs

import (
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const maxRolloutBatch = 20

// owningService finds the service that is named in the ARN of a service deployment or service revision.
func (s *Service) owner(kind, arn string) (*service, error) {
	path, ok := strings.CutPrefix(arn, s.cloud.ARN("ecs", kind+"/"))
	parts := strings.Split(path, "/")
	if !ok || len(parts) != 3 {
		return nil, invalid("%s is not the ARN of a %s in this account and region.", arn, kind)
	}
	return s.service(serviceInput{Cluster: parts[0], Service: parts[1]})
}

// serviceDeployment finds a service deployment by ARN. It returns nil and no error if the service exists, but doesn't
// list that ARN.
func (s *Service) rollout(arn string) (*rollout, error) {
	svc, err := s.owner("service-deployment", arn)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(svc.rollouts, func(r *rollout) bool { return r.arn == arn && r.listed() }); i >= 0 {
		return svc.rollouts[i], nil
	}
	return nil, nil
}

type rolloutSummary struct {
	ARN        string     `json:"serviceDeploymentArn"`
	ServiceARN string     `json:"serviceArn"`
	ClusterARN string     `json:"clusterArn"`
	Status     string     `json:"status"`
	Reason     string     `json:"statusReason,omitempty"`
	CreatedAt  wire.Epoch `json:"createdAt"`
	StartedAt  wire.Epoch `json:"startedAt,omitzero"`
	FinishedAt wire.Epoch `json:"finishedAt,omitzero"`
}

func (r *rollout) summary() rolloutSummary {
	return rolloutSummary{r.arn, r.service.ARN, r.service.ClusterARN, r.status, r.reason, r.createdAt, r.startedAt, r.finishedAt}
}

type rolloutBrief struct {
	rolloutSummary
	Target string `json:"targetServiceRevisionArn"`
}

type listRolloutsInput struct {
	Cluster, Service string
	Status           []string
	CreatedAt        struct{ Before, After wire.Epoch }
	paging
}

func (in listRolloutsInput) wants(r *rollout) bool {
	before, after := in.CreatedAt.Before.Time, in.CreatedAt.After.Time
	return r.listed() && (len(in.Status) == 0 || slices.Contains(in.Status, r.status)) &&
		(before.IsZero() || r.createdAt.Before(before)) && r.createdAt.After(after)
}

type listRolloutsOutput struct {
	Rollouts  []rolloutBrief `json:"serviceDeployments"`
	NextToken string         `json:"nextToken,omitempty"`
}

func (s *Service) listRollouts(in listRolloutsInput) (out listRolloutsOutput, _ error) {
	svc, err := s.service(serviceInput{Cluster: in.Cluster, Service: in.Service})
	if err != nil {
		return out, err
	}
	for _, r := range svc.rollouts {
		if in.wants(r) {
			out.Rollouts = append(out.Rollouts, rolloutBrief{r.summary(), r.target.revisionARN()})
		}
	}
	if !s.cloud.Facts.OldestFirst {
		slices.Reverse(out.Rollouts)
	}
	out.Rollouts, out.NextToken, err = pageOf(in.paging, out.Rollouts, 20)
	return out, err
}

type rolloutView struct {
	rolloutSummary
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
	summary := revisionSummary{ARN: d.revisionARN(), Requested: d.fleet.desired}
	summary.Running, summary.Pending = countTasks(d.fleet.tasks)
	return summary
}

func (r *rollout) view() rolloutView {
	view := rolloutView{
		rolloutSummary: r.summary(), UpdatedAt: r.updatedAt, Stage: r.stage, Sources: []revisionSummary{}, Target: r.target.summary(),
		Configuration: r.service.shown(r.strategy.document), Rollback: r.rollback, Breaker: breakerView{Status: "DISABLED"}, Alarms: alarmsView{"DISABLED"}, Pauses: r.pauses,
	}
	view.Configuration.fill(`{"alarms":{"alarmNames":[],"rollback":false,"enable":false}}`)
	for _, d := range r.sources {
		view.Sources = append(view.Sources, d.summary())
	}
	if r.strategy.native() {
		view.Target.Production, view.Target.Test = &r.percent, &r.test
		if len(view.Sources) == 1 {
			view.Sources[0].Production, view.Sources[0].Test = new(100-r.percent), new(100-r.test)
		}
	}
	if r.status == stopped {
		view.StoppedAt = r.finishedAt
	}
	if b := r.strategy.Breaker; b.Enable {
		view.Breaker = breakerView{"MONITORING", r.target.fleet.failures, b.threshold(*r.service.DesiredCount)}
		if r.tripped {
			view.Breaker.Status = "TRIGGERED"
		} else if r.ended() {
			view.Breaker.Status = "MONITORING_COMPLETE"
		}
	}
	return view
}

type describeRolloutsOutput struct {
	Rollouts []rolloutView `json:"serviceDeployments"`
	Failures []failure     `json:"failures"`
}

func (s *Service) describeRollouts(in struct{ ServiceDeploymentARNs []string }) (describeRolloutsOutput, error) {
	out := describeRolloutsOutput{[]rolloutView{}, []failure{}}
	if err := checkBatch("serviceDeploymentArns", in.ServiceDeploymentARNs, maxRolloutBatch); err != nil {
		return out, err
	}
	for _, arn := range in.ServiceDeploymentARNs {
		switch r, err := s.rollout(arn); {
		case err != nil:
			return out, err
		case r == nil:
			out.Failures = append(out.Failures, s.missing("", arn))
		default:
			out.Rollouts = append(out.Rollouts, r.view())
		}
	}
	return out, nil
}

type stopRolloutOutput struct {
	ARN string `json:"serviceDeploymentArn"`
}

func (s *Service) stopRollout(in struct{ ServiceDeploymentARN, StopType string }) (out stopRolloutOutput, _ error) {
	r, err := s.rollout(in.ServiceDeploymentARN)
	switch {
	case err != nil:
		return out, err
	case r == nil:
		return out, wire.Errorf("ServiceDeploymentNotFoundException", "The service deployment was not found.")
	case in.StopType != "ROLLBACK":
		return out, invalid("The only supported stopType is ROLLBACK.")
	case r.ended():
		return out, wire.Errorf("ConflictException", "The service deployment is %s, and can no longer be stopped.", r.status)
	case r.rollback == nil:
		r.fail("it was stopped by the user")
	}
	return stopRolloutOutput{r.arn}, nil
}
