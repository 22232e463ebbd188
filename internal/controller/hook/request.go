package hook

import (
	"context"
	"log/slog"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/dispatch"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/fault"
)

// HandleRequest runs the checks that deploy has asked for: those of a rolling update, or of a refresh's
// instances that have no report. Reports are the only answer, so it fails, to be tried again, if they can't be stored.
func (h *Hook) HandleRequest(ctx context.Context, request trigger.ChecksRequested) error {
	if h.SetupError != nil {
		return h.SetupError
	}
	service, unknown := dispatch.ByName(h.Config, install.ChecksDetail(request))
	if unknown != nil {
		unknown.Log(ctx, h.Log)
		return nil
	}
	// Anyone may put an event on the bus. Only deploy can write the state.
	state, err := h.loadState(ctx, h.Log, service, recordTime)
	if err != nil {
		return err
	}
	if state.Current == nil || !state.Current.AwaitsChecks() {
		reason.New(reason.ForeignEvent, "no release of %s waits for checks", service.Name).Log(ctx, h.Log)
		return nil
	}
	answer, log := h.checkUpdate, h.Log.With("deployment", state.Current.DeploymentID)
	if service.ASG != nil {
		answer = h.checkUnreported
	}
	if err := answer(ctx, log, service, state.Current.DeploymentID); err != nil {
		return err
	}
	h.tellDeploy(ctx, log, service)
	return nil
}

// checkUpdate checks a rolling update's tasks, unless it has its report already.
func (h *Hook) checkUpdate(ctx context.Context, log *slog.Logger, service config.Service, deploymentID string) error {
	report := checkreport.Report{DeploymentID: deploymentID, Event: install.BeforeAllowTraffic, Service: service.Name}
	if found, err := h.reported(ctx, log, service, deploymentID, report.Event); err != nil || found[0] {
		return err
	}
	judging, cancel := judgingTime(ctx)
	defer cancel()
	err := fault.Catch(func() error {
		return h.check(judging, service.WithoutShift(), config.BeforeShift, report.DeploymentID, &report)
	})
	h.conclude(ctx, log, &report, err)
	return h.saveReports(ctx, log, service, &report)
}
