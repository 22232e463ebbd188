package doctor

import (
	"slices"

	"github.com/cutover/cutover/internal/install"
)

// The deployment controllers, as ECS names them.
const (
	byECS        = "ECS"
	byCodeDeploy = "CODE_DEPLOY"
)

// Controller is what was read of a service that its config leaves to ECS's own controller.
type Controller struct {
	// LiveTargetGroups are the ARNs of the target groups that a native service's live tasks are in, which the service's
	// own settings need not name. There are none where ECS doesn't say.
	LiveTargetGroups Fetched[[]string]
}

// Strategy is how the ECS controller deploys a service.
type Strategy struct {
	// Native is set for blue/green, canary and linear, and Daemon for a task on each host.
	Native, Daemon bool
	// MinimumHealthy and Maximum are percentages of the desired count.
	MinimumHealthy, Maximum int
	Breaker, Alarms         AutoRollback
	Hooks                   []LifecycleHook
}

// AutoRollback is a way in which ECS fails a deployment by itself.
type AutoRollback struct{ Enabled, RollsBack bool }

// LifecycleHook is a function that ECS calls, as a role. Both are ARNs.
type LifecycleHook struct {
	Function, Role string
	Stages         []string
	// Pause is set in their place where ECS waits for a person.
	Pause bool
}

// UnderECSController is the service, if both its config and ECS give it to the ECS controller.
func (s Service) UnderECSController() *ECSService {
	if running := s.ECS.Service.Value; s.Controller != nil && running != nil && running.Controller == byECS {
		return running
	}
	return nil
}

// ShiftedByECS is the service, if ECS moves its traffic between two target groups.
func (s Service) ShiftedByECS() *ECSService {
	if running := s.UnderECSController(); running != nil && running.Strategy.Native && running.Live.AlternateARN != "" && running.Live.ProductionRule != "" {
		return running
	}
	return nil
}

// hookHasNothingToRun reports whether the hook has nothing to run: ECS's own health check is all that a rolling
// service without checks gets, and a worker has no target group to borrow one from.
func (s Service) hookHasNothingToRun() bool {
	running := s.UnderECSController()
	return running != nil && len(s.Config.Checks) == 0 && (!running.Strategy.Native || running.Live.TargetGroupARN == "")
}

// ownHooks are those of a native service's that call this installation.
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
