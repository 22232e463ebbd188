package hook

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/dispatch"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/internal/lib/retry"
)

// Lifecycle is the CodeDeploy API. CodeDeploy waits for an answer at each lifecycle event.
type Lifecycle interface {
	Identify(ctx context.Context, deploymentID string) (Deployment, error)
	// Answer calls PutLifecycleEventHookExecutionStatus. It also succeeds if the event already has an answer.
	Answer(ctx context.Context, call trigger.HookCall, passed bool) error
}

// Deployment holds the facts about a CodeDeploy deployment that the hook's payload leaves out.
type Deployment struct {
	Group    config.CodeDeploy
	Rollback bool
}

// Handle checks a CodeDeploy deployment and answers its lifecycle event. It returns an error only if the answer failed and a
// retry might succeed.
func (h *Hook) Handle(ctx context.Context, call trigger.HookCall) error {
	log := h.Log.With("deployment", fmt.Sprintf("%.40s", call.DeploymentID), "event", h.Event)
	report := checkreport.Report{DeploymentID: call.DeploymentID, Event: h.Event}

	checkCtx, cancel := checkContext(ctx)
	err := fault.Catch(func() error { return h.evaluate(checkCtx, log, &report) })
	cancel()
	if errors.Is(err, errNoDeployment) {
		reason.New(reason.MalformedEvent, "%v", err).Log(ctx, log)
		return nil
	}
	h.finishReport(ctx, log, &report, err)

	// The report is saved before the answer, so that whoever is notified of a failure can read it.
	h.bestEffort(ctx, log, shortCallTimeout, func(ctx context.Context) error { return h.Store.SaveReport(ctx, report) })
	err = h.withRetries(ctx, func() error { return h.Lifecycle.Answer(ctx, call, report.Passed) })
	if err != nil {
		reason.New(reason.HookError, "%v", err).Log(ctx, log)
	}
	if errors.Is(err, fault.ErrRefused) || errors.Is(err, fault.ErrNotFound) {
		return nil
	}
	return err
}

// errNoDeployment says that the payload names no deployment, so nobody waits for an answer.
var errNoDeployment = errors.New("there is no such deployment")

// evaluate fills in the report. An error fails the deployment.
func (h *Hook) evaluate(ctx context.Context, log *slog.Logger, report *checkreport.Report) error {
	var deployment Deployment
	err := h.withRetries(ctx, func() (err error) {
		deployment, err = h.Lifecycle.Identify(ctx, report.DeploymentID)
		return err
	})
	shifted := h.Event == install.AfterAllowTraffic
	switch {
	case errors.Is(err, fault.ErrNotFound):
		return fmt.Errorf("%w: %w", errNoDeployment, err)
	case err != nil && shifted && !h.mayCheckAfterShift():
		// No service has checks after the shift, and the next sweep corrects the record.
		report.Passed, report.Reason = true, reason.New(reason.ServiceError, "the shift was not recorded: %v", err)
		return nil
	case errors.Is(err, fault.ErrDenied):
		// The hook's role may read only the deployments of the configured deployment groups.
		return fmt.Errorf("the deployment's group is probably not in the config: %w", err)
	case err != nil:
		return err
	}

	var found lookup
	policy := registryRetries
	if deployment.Rollback {
		policy.Tries = 1
	}
	err = retry.Do(ctx, h.LocalClock, policy, func() (err error) {
		found, err = h.find(ctx, func(cfg *config.Config) (config.Service, *reason.Reason) {
			return dispatch.ByGroup(cfg, deployment.Group)
		})
		return err
	})
	h, service := found.hook, found.service
	report.Service = service.Name
	if shifted && report.Service != "" {
		h.refreshRecord(ctx, log, service)
	}
	switch {
	case deployment.Rollback:
		report.Passed, report.Reason = true, reason.New(reason.RollbackNotChecked, "a rollback is never held up by checks")
	case err != nil:
		return err
	case found.unknown != nil:
		report.Reason = *found.unknown
	case shifted && service.ChecksAfterShift():
		return h.check(ctx, service, config.AfterShift, report.DeploymentID, report)
	case shifted:
		report.Passed, report.Reason = true, reason.New(reason.ShiftNoted, "traffic has moved to the new tasks")
	default:
		return h.check(ctx, service, config.BeforeShift, report.DeploymentID, report)
	}
	return nil
}

// mayCheckAfterShift reports whether a deployment that can't be identified might have checks to pass.
func (h *Hook) mayCheckAfterShift() bool {
	return h.SetupError != nil || h.Config.RegisteredServices || slices.ContainsFunc(dispatch.All(h.Config), config.Service.ChecksAfterShift)
}
