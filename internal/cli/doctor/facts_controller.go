package doctor

import (
	"slices"

	"github.com/cutover/cutover/internal/install"
)

// These are the deployment controllers, as ECS names them.
const (
	byECS        = "ECS"
	byCodeDeploy = "CODE_DEPLOY"
)

// Controller is what was read about a service that is configured for the ECS deployment controller.
type Controller struct {
	// LiveTargetGroups are the ARNs of the target groups that the live tasks are in, if ECS shifts the traffic. The service's
	// own settings may name other groups. The list is empty if ECS doesn't report them.
	LiveTargetGroups Fetched[[]string]
}

// Strategy is how the ECS controller deploys a service.
type Strategy struct {
	// Native is set for ECS's own blue/green, canary and linear strategies. Daemon is set if the service runs one task on each
	// host.
	Native, Daemon bool
	// MinimumHealthy and Maximum are percentages of the desired count.
	MinimumHealthy, Maximum int
	Breaker, Alarms         AutoRollback
	Hooks                   []LifecycleHook
}

// AutoRollback says whether one of ECS's ways to fail a deployment is enabled, and whether ECS then rolls back.
type AutoRollback struct{ Enabled, RollsBack bool }

// LifecycleHook is a function that ECS calls during a deployment, and the role that ECS assumes to call it. Both are ARNs.
type LifecycleHook struct {
	Function, Role string
	Stages         []string
	// Pause is set for a hook that has no function, at which ECS waits for a person to continue the deployment.
	Pause bool
}

// UnderECSController returns the ECS service if both the config and ECS say that it has the ECS controller, and otherwise nil.
func (s Service) UnderECSController() *ECSService {
	if running := s.ECS.Service.Value; s.Controller != nil && running != nil && running.Controller == byECS {
		return running
	}
	return nil
}

// ShiftedByECS returns the ECS service if ECS shifts its traffic between two target groups, and otherwise nil.
func (s Service) ShiftedByECS() *ECSService {
	if running := s.UnderECSController(); running != nil && running.Strategy.Native && running.Live.AlternateARN != "" && running.Live.ProductionRule != "" {
		return running
	}
	return nil
}

// hookHasNothingToRun reports whether a service has neither configured checks nor a default check. A rolling service relies on
// ECS's own health check, and a worker has no target group whose health check the hook could use.
func (s Service) hookHasNothingToRun() bool {
	running := s.UnderECSController()
	return running != nil && len(s.Config.Checks) == 0 && (!running.Strategy.Native || running.Live.TargetGroupARN == "")
}

// ownHooks returns the lifecycle hooks that call this installation's hook function. It returns none unless the strategy is
// native.
func (f *Facts) ownHooks(s Service) []LifecycleHook {
	running := s.UnderECSController()
	if running == nil || !running.Strategy.Native {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(running.Strategy.Hooks), func(h LifecycleHook) bool { return !install.IsSharedHook(f.Config.Name, h.Function) })
}

func (h LifecycleHook) invokeQuery() PermissionQuery {
	return PermissionQuery{h.Role, InvokeFunction, h.Function}
}
