package reconcile

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/parallel"
)

// checkResults reads the hook's reports, as no platform's own error says why a hook failed. An instance refresh counts as
// checked only while each of its instances has a report.
func (r *Reconciler) checkResults(ctx context.Context, service release.Service, deploymentID string, instances []string) (release.CheckResults, error) {
	events := []string{install.BeforeAllowTraffic, install.AfterAllowTraffic}
	for _, instance := range instances {
		events = append(events, checkreport.InstanceEvent(instance))
	}
	reports := make([]*checkreport.Report, len(events))
	err := parallel.Each(events, 16, func(i int, event string) (err error) {
		reports[i], err = r.Store.Report(ctx, deploymentID, event)
		return err
	})
	var results release.CheckResults
	for i, report := range reports {
		switch {
		case report == nil:
		case events[i] == install.AfterAllowTraffic:
			results.ShiftedAt = report.At
		case report.At.After(results.CheckedAt):
			results.CheckedAt = report.At
		}
		if report != nil && service.HasNetwork && report.SentFromOutsideVPC() {
			report.Reason = reason.New(reason.ProbeUnreachable, "the installation was being updated, and the checks were not sent from the network")
		}
		if report != nil && !report.Passed && report.Service == "" {
			// The hook sent no check. That happens while a stack update that will be rolled back leaves the service out of
			// the config.
			report.Reason = reason.New(reason.ProbeUnreachable, "the hook could not tell which service to check: %s", report.Reason.Text)
		}
		if report != nil && !report.Passed {
			results.Failure = cmp.Or(results.Failure, &report.Reason)
		}
	}
	if unreported := slices.Contains(reports[len(events)-len(instances):], nil); unreported && results.Failure == nil {
		results.CheckedAt = time.Time{}
	}
	return results, err
}
