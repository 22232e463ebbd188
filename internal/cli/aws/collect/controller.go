package collect

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/aws/ecs"
	"github.com/cutover/cutover/internal/cli/doctor"
)

// readController fills in what only a service of the ECS controller has.
func readController(service *doctor.ECSService, from types.Service) {
	service.Strategy = strategy(from)
	for _, revision := range from.CurrentServiceRevisions {
		service.Revisions = append(service.Revisions, aws.ToString(revision.Arn))
	}
	for _, d := range from.Deployments {
		if aws.ToString(d.Status) == "INACTIVE" {
			continue
		}
		service.Running = append(service.Running, aws.ToString(d.TaskDefinition))
		service.Deploying = service.Deploying || d.RolloutState == types.DeploymentRolloutStateInProgress
	}
	// The service names the new revision from the start of an update.
	if i := slices.IndexFunc(from.Deployments, func(d types.Deployment) bool {
		return aws.ToString(d.Status) != "INACTIVE" && d.RolloutState == types.DeploymentRolloutStateCompleted
	}); i >= 0 {
		service.Running[0] = aws.ToString(from.Deployments[i].TaskDefinition)
	}
}

func strategy(from types.Service) doctor.Strategy {
	c := cmp.Or(from.DeploymentConfiguration, &types.DeploymentConfiguration{})
	s := doctor.Strategy{
		Native:         cmp.Or(c.Strategy, types.DeploymentStrategyRolling) != types.DeploymentStrategyRolling,
		Daemon:         from.SchedulingStrategy == types.SchedulingStrategyDaemon,
		MinimumHealthy: int(*cmp.Or(c.MinimumHealthyPercent, aws.Int32(100))), Maximum: int(*cmp.Or(c.MaximumPercent, aws.Int32(200))),
	}
	if breaker := c.DeploymentCircuitBreaker; breaker != nil {
		s.Breaker = doctor.AutoRollback{Enabled: breaker.Enable, RollsBack: breaker.Rollback}
	}
	if alarms := c.Alarms; alarms != nil {
		s.Alarms = doctor.AutoRollback{Enabled: alarms.Enable && len(alarms.AlarmNames) > 0, RollsBack: alarms.Rollback}
	}
	for _, hook := range c.LifecycleHooks {
		h := doctor.LifecycleHook{Function: aws.ToString(hook.HookTargetArn), Role: aws.ToString(hook.RoleArn), Pause: hook.TargetType == types.DeploymentLifecycleHookTargetTypePause}
		for _, stage := range hook.LifecycleStages {
			h.Stages = append(h.Stages, string(stage))
		}
		s.Hooks = append(s.Hooks, h)
	}
	return s
}

// readHome finds the target group of a native service's live tasks.
func (s *survey) readHome(service *doctor.Service) {
	running := service.Shifting()
	if running == nil {
		return
	}
	found, err := ecs.New(s.aws).ServiceRevisions(s.ctx, running.Revisions)
	var newest ecs.ServiceRevision
	for _, revision := range found {
		// Of two with one task definition, the newer has taken over.
		if revision.TaskDefinition == running.Running[0] && len(revision.TargetGroupARNs) > 0 && !revision.Created.Before(newest.Created) {
			newest = revision
		}
	}
	service.Controller.Homes = reading(newest.TargetGroupARNs, "ecs:DescribeServiceRevisions", err)
}
