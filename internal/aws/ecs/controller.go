package ecs

import (
	"cmp"
	"path"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

// These are the deployment controllers, as ECS names them.
const (
	ByCodeDeploy = string(types.DeploymentControllerTypeCodeDeploy)
	ByECS        = string(types.DeploymentControllerTypeEcs)
)

// Strategy is how the ECS controller deploys a service.
type Strategy struct {
	// Rolling is set for a rolling update. In the other strategies, ECS shifts the traffic from the old tasks to the new ones.
	Rolling bool
	// MinimumHealthy and Maximum are percentages of the desired count.
	MinimumHealthy, Maximum int
	// Breaker is the deployment circuit breaker, and Alarms is the deployment's CloudWatch alarms. Either can fail a
	// deployment.
	Breaker, Alarms AutoRollback
	Hooks           []Hook
}

// AutoRollback says whether one of ECS's ways to fail a deployment is enabled, and whether ECS then rolls back.
type AutoRollback struct{ Enabled, RollsBack bool }

// Hook is a lifecycle hook: a function that ECS calls at certain stages of a deployment.
type Hook struct {
	// Function and Role are ARNs. ECS assumes the role to invoke the function.
	Function, Role string
	Stages         []string
	// Pause is set for a hook that has no function, at which ECS waits for a person to continue the deployment.
	Pause bool
}

// Rollout is one version of a service's tasks under the ECS controller. DescribeServices calls it a deployment.
type Rollout struct {
	TaskSet
	Failures int
	// At most one of InProgress and Failed is set. If neither is, the rollout is complete.
	InProgress, Failed bool
}

func strategy(c *types.DeploymentConfiguration) Strategy {
	c = cmp.Or(c, &types.DeploymentConfiguration{})
	s := Strategy{Rolling: cmp.Or(c.Strategy, types.DeploymentStrategyRolling) == types.DeploymentStrategyRolling}
	s.MinimumHealthy, s.Maximum = int(*cmp.Or(c.MinimumHealthyPercent, aws.Int32(100))), int(*cmp.Or(c.MaximumPercent, aws.Int32(200)))
	if breaker := c.DeploymentCircuitBreaker; breaker != nil {
		s.Breaker = AutoRollback{breaker.Enable, breaker.Rollback}
	}
	if alarms := c.Alarms; alarms != nil {
		s.Alarms = AutoRollback{alarms.Enable && len(alarms.AlarmNames) > 0, alarms.Rollback}
	}
	for _, hook := range c.LifecycleHooks {
		h := Hook{Function: aws.ToString(hook.HookTargetArn), Role: aws.ToString(hook.RoleArn), Pause: hook.TargetType == types.DeploymentLifecycleHookTargetTypePause}
		for _, stage := range hook.LifecycleStages {
			h.Stages = append(h.Stages, string(stage))
		}
		s.Hooks = append(s.Hooks, h)
	}
	return s
}

// readController fills in the fields that only a service under the ECS controller has.
func (s *Service) readController(from types.Service) {
	s.Strategy, s.Daemon = strategy(from.DeploymentConfiguration), from.SchedulingStrategy == types.SchedulingStrategyDaemon
	if from.CurrentServiceDeployment != nil {
		s.LastDeployment = path.Base(*from.CurrentServiceDeployment)
	}
	for _, revision := range from.CurrentServiceRevisions {
		s.Revisions = append(s.Revisions, aws.ToString(revision.Arn))
	}
	for _, d := range from.Deployments {
		if aws.ToString(d.Status) == "INACTIVE" {
			continue
		}
		s.Rollouts = append(s.Rollouts, Rollout{
			TaskSet: TaskSet{
				ID: aws.ToString(d.Id), TaskDefinition: aws.ToString(d.TaskDefinition), Primary: aws.ToString(d.Status) == "PRIMARY",
				Desired: s.Desired, Running: int(d.RunningCount), Created: aws.ToTime(d.CreatedAt).UTC(), LoadBalancer: s.LoadBalancer,
			},
			Failures:   int(d.FailedTasks),
			InProgress: d.RolloutState == types.DeploymentRolloutStateInProgress, Failed: d.RolloutState == types.DeploymentRolloutStateFailed,
		})
	}
	slices.SortStableFunc(s.Rollouts, func(a, b Rollout) int { return b.Created.Compare(a.Created) })
}

// TargetRollout returns the PRIMARY rollout, which ECS is working towards or has completed.
func (s *Service) TargetRollout() Rollout {
	if i := slices.IndexFunc(s.Rollouts, func(r Rollout) bool { return r.Primary }); i >= 0 {
		return s.Rollouts[i]
	}
	return Rollout{TaskSet: s.Primary()}
}

// StableRollout returns the rollout that last had all the traffic, or the rollout that ECS is rolling back to.
func (s *Service) StableRollout() Rollout {
	// A deployment that succeeded early can leave an older, complete rollout behind. A rollback doesn't return to that rollout
	// but to the target, so test for a rollback first.
	if target := s.TargetRollout(); target.InProgress && s.Rollouts[0].Failed {
		return target
	}
	if i := slices.IndexFunc(s.Rollouts, func(r Rollout) bool { return !r.InProgress && !r.Failed }); i >= 0 {
		return s.Rollouts[i]
	}
	// During a rollback, the failed rollout has the new tasks, and the old tasks' rollout is in progress again.
	if target := s.TargetRollout(); !target.Failed && slices.ContainsFunc(s.Rollouts, func(r Rollout) bool { return r.Failed }) || len(s.Rollouts) == 0 {
		return target
	}
	return s.Rollouts[len(s.Rollouts)-1]
}

// RolloutOf returns the newest rollout that runs a task definition.
func (s *Service) RolloutOf(taskDefinition string) (Rollout, bool) {
	if i := slices.IndexFunc(s.Rollouts, func(r Rollout) bool { return r.TaskDefinition == taskDefinition }); i >= 0 {
		return s.Rollouts[i], true
	}
	return Rollout{}, false
}
