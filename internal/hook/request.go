package hook

import (
	"context"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/fault"
	"github.com/cutover/cutover/internal/fleet"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/reason"
	"github.com/cutover/cutover/internal/trigger"
	"github.com/cutover/cutover/internal/verdict"
)

// HandleRequest runs the checks that deploy has asked for, where the platform calls no hook. The report
// is the only answer, so it fails, to be tried again, if that can't be stored.
func (h *Hook) HandleRequest(ctx context.Context, request trigger.ChecksWanted) error {
	if h.Broken != nil {
		return h.Broken
	}
	service, unknown := fleet.ByName(h.Config, install.Checks(request))
	if unknown != nil {
		unknown.Log(ctx, h.Log)
		return nil
	}
	// Anyone may put an event on the bus. Only deploy can write the state.
	state, _, err := h.Store.LoadState(ctx, service.Name)
	if err != nil {
		return err
	}
	if state.Current == nil || state.Current.ChecksAsked == 0 {
		reason.New(reason.ForeignEvent, "no release of %s waits for checks", service.Name).Log(ctx, h.Log)
		return nil
	}
	report := verdict.Report{DeploymentID: state.Current.DeploymentID, Event: install.BeforeAllowTraffic, Service: service.Name}
	log := h.Log.With("deployment", report.DeploymentID)
	earlier, err := h.Store.Report(ctx, report.DeploymentID, report.Event)
	if err != nil {
		return err
	}
	if earlier == nil {
		judging, cancel := judgingTime(ctx)
		err := fault.Catch(func() error {
			return h.check(judging, install.WithoutShift(service), config.BeforeShift, report.DeploymentID, &report)
		})
		cancel()
		h.conclude(ctx, log, &report, err)
		if err := h.Store.SaveReport(ctx, report); err != nil {
			return err
		}
	}
	h.tellDeploy(ctx, log, service)
	return nil
}
