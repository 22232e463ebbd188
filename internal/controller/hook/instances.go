package hook

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/internal/lib/parallel"
)

// instancesAtOnce keeps a large group's checks within the function's memory and Auto Scaling's quota.
const instancesAtOnce = 50

// checkInstance returns the report on one instance of a refresh, or nil if the instance was removed meanwhile. A failed
// instance may be gone before the deploy function reads the reports, so a failure is reported for the whole refresh.
func (h *Hook) checkInstance(ctx context.Context, log *slog.Logger, service config.Service, refreshID, instanceID string) *checkreport.Report {
	report := &checkreport.Report{DeploymentID: refreshID, Event: install.BeforeAllowTraffic, Service: service.Name}
	err := fault.Catch(func() error {
		return h.check(ctx, service.WithoutShift(), config.BeforeShift, instanceID, report)
	})
	if errors.Is(err, errNothingToCheck) {
		reason.New(reason.InstanceGone, "%v", err).Log(ctx, log, slog.String("service", service.Name))
		return nil
	}
	h.finishReport(ctx, log, report, err)
	if report.Passed {
		report.Event = checkreport.InstanceEvent(instanceID)
	}
	return report
}

// checkUnreported checks the instances of a refresh that are in service without a report.
func (h *Hook) checkUnreported(ctx context.Context, log *slog.Logger, service config.Service, refreshID string) error {
	checkCtx, cancel := checkContext(ctx)
	defer cancel()
	instances, err := h.unreported(checkCtx, log, service, refreshID)
	if err != nil || len(instances) == 0 {
		return err
	}
	reports := make([]*checkreport.Report, len(instances))
	unfinished := parallel.Each(instances, instancesAtOnce, func(i int, id string) error {
		report := h.checkInstance(checkCtx, log.With("instance", id), service, refreshID, id)
		if report != nil && !report.Passed && i >= instancesAtOnce && checkCtx.Err() != nil {
			// The instance was queued behind others, and so did not get its full time.
			return fmt.Errorf("there was no time left to check instance %s", id)
		}
		reports[i] = report
		return nil
	})
	reports = slices.DeleteFunc(reports, func(report *checkreport.Report) bool { return report == nil })
	return errors.Join(h.saveReports(ctx, log, service, reports...), unfinished)
}

// unreported returns the instances that are in service without a report. It returns nothing once the refresh has failed its
// checks.
func (h *Hook) unreported(ctx context.Context, log *slog.Logger, service config.Service, refreshID string) ([]string, error) {
	// This read needs no withRetries: if it fails, Lambda delivers the request again.
	instances, err := h.LifecycleActions.InService(ctx, service, refreshID)
	if err != nil {
		return nil, err
	}
	events := []string{install.BeforeAllowTraffic}
	for _, id := range instances {
		events = append(events, checkreport.InstanceEvent(id))
	}
	found, err := h.hasReports(ctx, log, service, refreshID, events...)
	if err != nil || found[0] {
		return nil, err
	}
	var missing []string
	for i, id := range instances {
		if !found[i+1] {
			missing = append(missing, id)
		}
	}
	return missing, nil
}
