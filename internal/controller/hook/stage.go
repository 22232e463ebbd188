package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/dispatch"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/fault"
)

// Stages is the ECS API, for blue/green deployments of the ECS controller.
type Stages interface {
	// Exempt returns why a deployment is not to be checked, or an empty string if it must be.
	Exempt(ctx context.Context, service config.Service, deploymentID string) (string, error)
}

const (
	// While the tasks or the ECS deployment's data are not ready, the hook asks ECS to call again, for up to maxStageWait.
	maxStageWait = 5 * time.Minute
	stageDelay   = 10 * time.Second
)

// checkStages are the lifecycle stages that come before production traffic. The first stage that can reach the new tasks checks
// them, and later stages repeat its answer.
var checkStages = []string{install.PostScaleUp, install.PostTestTrafficShift, install.PreProductionTrafficShift, install.ProductionTrafficShift}

var (
	errNotYet = errors.New("not yet")
	// errSkipStage passes a stage without a report.
	errSkipStage = errors.New("nothing to judge")
)

// HandleStage answers an ECS lifecycle hook. It never returns an error, because ECS would then roll the deployment back with no
// reason stored.
func (h *Hook) HandleStage(ctx context.Context, call trigger.StageCall) trigger.StageReply {
	log := h.Log.With("deployment", fmt.Sprintf("%.40s", call.DeploymentID), "stage", fmt.Sprintf("%.40s", call.Stage))
	report := checkreport.Report{DeploymentID: call.DeploymentID, Event: install.BeforeAllowTraffic}
	if call.Stage == install.PostProductionTrafficShift {
		report.Event = install.AfterAllowTraffic
	}
	checkCtx, cancel := checkContext(ctx)
	err := fault.Catch(func() error { return h.evaluateStage(checkCtx, log, call, &report) })
	cancel()
	if call.Since.IsZero() {
		call.Since = h.Clock.Now()
	}
	switch {
	case errors.Is(err, errSkipStage):
		return trigger.StageReply{Status: trigger.StageSucceeded}
	case errors.Is(err, errNoRegistry):
		// ECS calls again for up to a day. That time doesn't count against the tasks.
		log.WarnContext(ctx, err.Error())
		return trigger.StageReply{Status: trigger.StageInProgress, Delay: int(stageDelay.Seconds()), Details: trigger.StageDetails{Stage: call.Stage, Since: h.Clock.Now()}}
	case errors.Is(err, errNotYet) && h.Clock.Now().Sub(call.Since) < maxStageWait:
		log.InfoContext(ctx, err.Error())
		return trigger.StageReply{Status: trigger.StageInProgress, Delay: int(stageDelay.Seconds()), Details: trigger.StageDetails{Stage: call.Stage, Since: call.Since}}
	case errors.Is(err, errNotYet):
		report.Reason, err = reason.New(reason.NoTasks, "the new tasks could not be checked in %s: %v", maxStageWait, err), nil
	}
	h.finishReport(ctx, log, &report, err)
	h.bestEffort(ctx, log, shortCallTimeout, func(ctx context.Context) error { return h.Store.SaveReport(ctx, report) })
	if report.Passed {
		return trigger.StageReply{Status: trigger.StageSucceeded}
	}
	return trigger.StageReply{Status: trigger.StageFailed}
}

func (h *Hook) evaluateStage(ctx context.Context, log *slog.Logger, call trigger.StageCall, report *checkreport.Report) error {
	shifted := report.Event == install.AfterAllowTraffic
	if call.RollingBack {
		reason.New(reason.RollbackNotChecked, "a rollback is never held up by checks").Log(ctx, log)
		return errSkipStage
	}
	if !shifted && !slices.Contains(checkStages, call.Stage) {
		return errSkipStage
	}
	found, err := h.find(ctx, func(cfg *config.Config) (config.Service, *reason.Reason) {
		return dispatch.ByECS(cfg, call.ServiceName)
	})
	if err != nil || found.unknown != nil {
		switch open := h.SetupError == nil && h.Config.RegisteredServices; {
		case open && h.isExemptWhateverItsConfig(ctx, call):
			return errSkipStage
		case err != nil:
			return err
		case open:
			// The apply that has attached the hook may be about to register the service.
			return notYet(errors.New(found.unknown.Text))
		}
		report.Reason = *found.unknown
		return nil
	}
	h, service := found.hook, found.service
	report.Service = service.Name
	if shifted || call.Stage == install.ProductionTrafficShift {
		h.refreshRecord(ctx, log, service)
	}
	when := config.BeforeShift
	switch {
	case shifted && !service.ChecksAfterShift():
		report.Passed, report.Reason = true, reason.New(reason.ShiftNoted, "traffic has moved to the new tasks")
		return nil
	case shifted:
		when = config.AfterShift
	case call.Stage == install.PostScaleUp && h.via(service) == config.ViaTestListener:
		return errSkipStage
	}

	// If the table can't be read, the checks run again.
	var earlier *checkreport.Report
	h.bestEffort(ctx, log, shortCallTimeout, func(ctx context.Context) (err error) {
		earlier, err = h.Store.Report(ctx, report.DeploymentID, report.Event)
		return err
	})
	if earlier != nil && earlier.Passed {
		return errSkipStage
	}
	exempt, err := h.Stages.Exempt(ctx, service, call.DeploymentID)
	switch {
	case err != nil:
		return notYet(err)
	case exempt != "":
		report.Passed, report.Reason = true, reason.New(reason.RollbackNotChecked, "%s", exempt)
		return nil
	case earlier != nil:
		*report = *earlier
		return nil
	}
	tasks, err := h.Tasks.NewTasks(ctx, service, h.via(service), call.DeploymentID)
	if err != nil {
		return notYet(err)
	}
	// Letting ECS wait for the tasks costs no Lambda time. After maxStageWait, check decides whether it can do without the
	// missing tasks.
	mayWait := call.Since.IsZero() || h.Clock.Now().Sub(call.Since) < maxStageWait
	if mayWait && tasks.crashSince(tasks.LastStarted) == nil && (len(tasks.Running) < tasks.Desired || tasks.NotYetRouted != "") {
		return notYet(errors.New(cmp.Or(tasks.NotYetRouted, fmt.Sprintf("%d of %d are running", len(tasks.Running), tasks.Desired))))
	}
	return h.check(ctx, service, when, report.DeploymentID, report)
}

// isExemptWhateverItsConfig lets a rollback go on while the table is down, and lets an apply create a service that it has yet
// to register.
func (h *Hook) isExemptWhateverItsConfig(ctx context.Context, call trigger.StageCall) bool {
	withChecks := config.Service{ECS: config.ECS{Cluster: call.Cluster, Service: call.Service}, Checks: []config.Check{{}}}
	exempt, err := h.Stages.Exempt(ctx, withChecks, call.DeploymentID)
	return err == nil && exempt != ""
}

// notYet wraps an error in errNotYet, unless the error is a denial, which waiting would not fix.
func notYet(err error) error {
	if errors.Is(err, fault.ErrDenied) {
		return err
	}
	return fmt.Errorf("%w: %w", errNotYet, err)
}
