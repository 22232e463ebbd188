package ecs

import (
	"cmp"
	"path"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

// The deployment controllers, as ECS names them.
const (
	ByCodeDeploy = string(types.DeploymentControllerTypeCodeDeploy)
	ByECS        = string(types.DeploymentControllerTypeEcs)
)

// Strategy is how the ECS controller deploys a service.
type Strategy struct {
	// Rolling is set unless it shifts the traffic from old tasks to new ones.
	Rolling bool
	// MinimumHealthy and Maximum are percentages of the desired count.
	MinimumHealthy, Maximum int
	// Breaker and Alarms each fail a deployment, if enabled.
	Breaker, Alarms AutoRollback
	Hooks           []Hook
}

// AutoRollback is a way in which ECS fails a deployment by itself.
type AutoRollback struct{ Enabled, RollsBack bool }

// Hook is a function that ECS calls at some stages of a deployment.
type Hook struct {
	// Function and Role are ARNs. ECS assumes the role to invoke the function.
	Function, Role string
	Stages         []string
	// Pause is set, in place of a function, if ECS waits for a person to continue the deployment.
	Pause bool
}

// Rollout is one version of a service's tasks under the ECS controller. DescribeServices calls it a deployment.
type Rollout struct {
	TaskSet
	Failures int
	// At most one of these is set. With neither, it is complete.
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

// readController fills in what only a service of the ECS controller has.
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

// TargetRollout is the rollout that ECS is working towards, or has finished.
func (s *Service) TargetRollout() Rollout {
	if i := slices.IndexFunc(s.Rollouts, func(r Rollout) bool { return r.Primary }); i >= 0 {
		return s.Rollouts[i]
	}
	return Rollout{TaskSet: s.Primary()}
}

// StableRollout is the rollout that last had all the traffic, or is being returned to.
func (s *Service) StableRollout() Rollout {
	// Tasks that an early success left behind are complete, though a rollback leads to later ones.
	if target := s.TargetRollout(); target.InProgress && s.Rollouts[0].Failed {
		return target
	}
	if i := slices.IndexFunc(s.Rollouts, func(r Rollout) bool { return !r.InProgress && !r.Failed }); i >= 0 {
		return s.Rollouts[i]
	}
	// In a rollback the one that failed has the new tasks, and the old ones are in progress again.
	if target := s.TargetRollout(); !target.Failed && slices.ContainsFunc(s.Rollouts, func(r Rollout) bool { return r.Failed }) || len(s.Rollouts) == 0 {
		return target
	}
	return s.Rollouts[len(s.Rollouts)-1]
}

// RolloutOf returns the newest that runs a task definition.
func (s *Service) RolloutOf(taskDefinition string) (Rollout, bool) {
	if i := slices.IndexFunc(s.Rollouts, func(r Rollout) bool { return r.TaskDefinition == taskDefinition }); i >= 0 {
		return s.Rollouts[i], true
	}
	return Rollout{}, false
}
