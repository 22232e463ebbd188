package codedeploy

import (
	"cmp"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// target is a deployment target. An ECS deployment has only one, which is the service.
type target struct {
	DeploymentID string            `json:"deploymentId"`
	ID           string            `json:"targetId"`
	ARN          string            `json:"targetArn"`
	Status       string            `json:"status"`
	UpdatedAt    wire.Epoch        `json:"lastUpdatedAt"`
	Events       []*lifecycleEvent `json:"lifecycleEvents"`
	// TaskSets is refreshed on every read until the deployment ends.
	TaskSets []taskSetInfo `json:"taskSetsInfo"`
}

type lifecycleEvent struct {
	Name   string     `json:"lifecycleEventName"`
	Status string     `json:"status"`
	Start  wire.Epoch `json:"startTime,omitzero"`
	End    wire.Epoch `json:"endTime,omitzero"`

	executionID string
}

type taskSetInfo struct {
	ID      string          `json:"identifer"` //nolint:misspell // AWS spells it so.
	Status  string          `json:"status"`
	Label   string          `json:"taskSetLabel"`
	Group   targetGroupInfo `json:"targetGroup"`
	Weight  int             `json:"trafficWeight"`
	Desired int             `json:"desiredCount"`
	Pending int             `json:"pendingCount"`
	Running int             `json:"runningCount"`
}

func (d *deployment) newTarget(events []string) *target {
	cluster, service := d.service.Names()
	t := &target{DeploymentID: d.ID, ID: cluster + ":" + service, ARN: d.service.ARN(), Status: inProgress, UpdatedAt: d.codeDeploy.now()}
	for _, name := range events {
		t.Events = append(t.Events, &lifecycleEvent{Name: name, Status: pending})
	}
	return t
}

func (d *deployment) setTargetStatus(status string) {
	d.target.Status, d.target.UpdatedAt = status, d.codeDeploy.now()
}

func (d *deployment) setEventStatus(e *lifecycleEvent, status string) {
	e.Status, d.target.UpdatedAt = status, d.codeDeploy.now()
	switch status {
	case inProgress:
		e.Start = d.target.UpdatedAt
	case succeeded, failed:
		e.End = d.target.UpdatedAt
	}
	d.notifyWatchers(e.Name, status)
}

func (d *deployment) taskSets() (sets []taskSetInfo) {
	add := func(env environment, label string, weight int) {
		if env.taskSet != nil {
			info := env.taskSet.Info()
			sets = append(sets, taskSetInfo{info.ID, info.Status, label, targetGroupInfo{env.groupName}, weight, info.Desired, info.Pending, info.Running})
		}
	}
	add(d.blue, "Blue", 100-d.percent)
	add(d.green, "Green", d.percent)
	return sets
}

type targetInput struct {
	DeploymentID, TargetID string
	TargetIDs              []string
}

type targetView struct {
	Type   string  `json:"deploymentTargetType"`
	Target *target `json:"ecsTarget"`
}

// target finds a deployment's target. It returns nil if the deployment ended before its lifecycle events began.
func (s *Service) target(deploymentID string) (*target, error) {
	d, err := s.deployment(deploymentID)
	switch {
	case err != nil:
		return nil, err
	case d.ended():
	case d.target == nil:
		return nil, wire.Errorf("DeploymentNotStartedException", "Deployment %s has not started.", d.ID)
	default:
		d.target.TaskSets = d.taskSets()
	}
	return d.target, nil
}

type listTargetsOutput struct {
	IDs []string `json:"targetIds"`
}

func (s *Service) listTargets(in targetInput) (listTargetsOutput, error) {
	t, err := s.target(in.DeploymentID)
	if t == nil {
		return listTargetsOutput{[]string{}}, err
	}
	return listTargetsOutput{[]string{t.ID}}, nil
}

type getTargetOutput struct {
	Target targetView `json:"deploymentTarget"`
}

func (s *Service) getTarget(in targetInput) (out getTargetOutput, _ error) {
	t, err := s.target(in.DeploymentID)
	switch {
	case err != nil:
		return out, err
	case in.TargetID == "":
		return out, wire.Errorf("DeploymentTargetIdRequiredException", "The target id is missing.")
	case t == nil || t.ID != in.TargetID:
		return out, wire.Errorf("DeploymentTargetDoesNotExistException", "Deployment %s has no target %s.", in.DeploymentID, in.TargetID)
	}
	return getTargetOutput{targetView{"ECSTarget", t}}, nil
}

type batchGetTargetsOutput struct {
	Targets []targetView `json:"deploymentTargets"`
}

func (s *Service) batchGetTargets(in targetInput) (out batchGetTargetsOutput, _ error) {
	if len(in.TargetIDs) == 0 {
		in.TargetIDs = []string{""}
	}
	for _, in.TargetID = range in.TargetIDs {
		one, err := s.getTarget(in)
		if err = cmp.Or(checkBatch(len(in.TargetIDs), 25), err); err != nil {
			return out, err
		}
		out.Targets = append(out.Targets, one.Target)
	}
	return out, nil
}
