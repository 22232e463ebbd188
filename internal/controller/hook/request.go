package hook

import (
	"context"
	"errors"
	"log/slog"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/dispatch"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/fault"
)

// HandleRequest runs the checks that the deploy function has requested: for a rolling update, or for a refresh's instances that
// have no report. The stored reports are the only answer, so if they can't be stored it returns an error and Lambda retries.
func (h *Hook) HandleRequest(ctx context.Context, request trigger.ChecksRequested) error {
	found, err := h.find(ctx, func(cfg *config.Config) (config.Service, *reason.Reason) {
		return dispatch.ByName(cfg, install.ChecksDetail(request))
	})
	switch {
	case errors.Is(err, errNoRegistry):
		return h.useTable(ctx, h.Log, config.Service{Name: request.Service}, shortCallTimeout, func(context.Context) error { return err })
	case err != nil:
		return err
	case found.unknown != nil:
		found.unknown.Log(ctx, h.Log)
		return nil
	}
	h, service := found.hook, found.service
	// Anyone may put an event on the bus, so the request is confirmed in the state, which only the deploy function can write.
	state, err := h.loadState(ctx, h.Log, service, longCallTimeout)
	if err != nil {
		return err
	}
	if state.Current == nil || !state.Current.AwaitsChecks() {
		reason.New(reason.ForeignEvent, "no release of %s waits for checks", service.Name).Log(ctx, h.Log)
		return nil
	}
	answer, log := h.checkRollingUpdate, h.Log.With("deployment", state.Current.DeploymentID)
	if service.ASG != nil {
		answer = h.checkUnreported
	}
	if err := answer(ctx, log, service, state.Current.DeploymentID); err != nil {
		return err
	}
	h.notifyChecksEnded(ctx, log, service)
	return nil
}

// checkRollingUpdate checks a rolling update's tasks, unless the deployment already has a report.
func (h *Hook) checkRollingUpdate(ctx context.Context, log *slog.Logger, service config.Service, deploymentID string) error {
	report := checkreport.Report{DeploymentID: deploymentID, Event: install.BeforeAllowTraffic, Service: service.Name}
	if found, err := h.hasReports(ctx, log, service, deploymentID, report.Event); err != nil || found[0] {
		return err
	}
	checkCtx, cancel := checkContext(ctx)
	defer cancel()
	err := fault.Catch(func() error {
		return h.check(checkCtx, service.WithoutShift(), config.BeforeShift, report.DeploymentID, &report)
	})
	h.finishReport(ctx, log, &report, err)
	return h.saveReports(ctx, log, service, &report)
}
