package codedeploy

import (
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const hookFailure = "HOOK_EXECUTION_FAILURE"

// callHook invokes the lifecycle event's function, if it has one. The event then waits for
// PutLifecycleEventHookExecutionStatus; the function's return value is ignored.
func (d *deployment) callHook(e *lifecycleEvent) {
	function := d.spec.hooks[e.Name]
	if function == "" {
		d.after(stepTime, d.endEvent)
		return
	}
	e.executionID = d.codeDeploy.cloud.ID(cloud.Upper, 248)
	d.after(eventTimeout, func() {
		d.fail(&errorInformation{hookFailure, "The deployment timed out while waiting for a status callback. CodeDeploy expects a status callback within one hour after a deployment hook is invoked."})
	})
	payload := fmt.Appendf(nil, `{"DeploymentId":%q,"LifecycleEventHookExecutionId":%q}`, d.ID, e.executionID)
	if err := d.codeDeploy.functions.InvokeAsync(function, payload); err != nil {
		d.fail(&errorInformation{hookFailure, fmt.Sprintf("The %s validation function %s could not be invoked: %v", e.Name, function, err)})
	}
}

type hookStatusInput struct{ DeploymentID, LifecycleEventHookExecutionID, Status string }

type hookStatusOutput struct {
	ExecutionID string `json:"lifecycleEventHookExecutionId"`
}

func (s *Service) putHookStatus(in hookStatusInput) (out hookStatusOutput, _ error) {
	d, err := s.deployment(in.DeploymentID)
	if err != nil {
		return out, err
	}
	if in.Status != succeeded && in.Status != failed {
		return out, wire.Errorf("InvalidLifecycleEventHookExecutionStatusException", "A hook's status must be Succeeded or Failed, not %q.", in.Status)
	}
	i := -1
	if d.target != nil && in.LifecycleEventHookExecutionID != "" {
		i = slices.IndexFunc(d.target.Events, func(e *lifecycleEvent) bool { return e.executionID == in.LifecycleEventHookExecutionID })
	}
	if i < 0 {
		return out, wire.Errorf("InvalidLifecycleEventHookExecutionIdException", "Deployment %s has no such hook execution.", d.ID)
	}
	e := d.target.Events[i]
	if e.Status != inProgress {
		return out, wire.Errorf("LifecycleEventAlreadyCompletedException", "The lifecycle event %s has already completed.", e.Name)
	}
	d.setEventStatus(e, in.Status)
	switch {
	case d.stopping:
	case in.Status == succeeded:
		d.advance()
	default:
		d.after(stepTime, func() {
			d.fail(&errorInformation{hookFailure, "The deployment failed because one or more of the lifecycle event validation functions failed."})
		})
	}
	return hookStatusOutput{e.executionID}, nil
}
