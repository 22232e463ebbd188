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

// checkInstance returns the report on one instance of a refresh, or nil if it was taken away meanwhile. An instance
// that fails may be gone by the time that deploy looks, so its report is the whole refresh's.
func (h *Hook) checkInstance(ctx context.Context, log *slog.Logger, service config.Service, refreshID, instanceID string) *checkreport.Report {
	report := &checkreport.Report{DeploymentID: refreshID, Event: install.BeforeAllowTraffic, Service: service.Name}
	err := fault.Catch(func() error {
		return h.check(ctx, service.WithoutShift(), config.BeforeShift, instanceID, report)
	})
	if errors.Is(err, errWithdrawn) {
		reason.New(reason.InstanceGone, "%v", err).Log(ctx, log, slog.String("service", service.Name))
		return nil
	}
	h.conclude(ctx, log, report, err)
	if report.Passed {
		report.Event = checkreport.InstanceEvent(instanceID)
	}
	return report
}

// checkUnreported checks the instances of a refresh that are in service without a report.
func (h *Hook) checkUnreported(ctx context.Context, log *slog.Logger, service config.Service, refreshID string) error {
	judging, cancel := judgingTime(ctx)
	defer cancel()
	instances, err := h.unreported(judging, log, service, refreshID)
	if err != nil || len(instances) == 0 {
		return err
	}
	reports := make([]*checkreport.Report, len(instances))
	unfinished := parallel.Each(instances, instancesAtOnce, func(i int, id string) error {
		report := h.checkInstance(judging, log.With("instance", id), service, refreshID, id)
		if report != nil && !report.Passed && i >= instancesAtOnce && judging.Err() != nil {
			// It waited for its turn, and so has not had all of its time.
			return fmt.Errorf("there was no time left to check instance %s", id)
		}
		reports[i] = report
		return nil
	})
	reports = slices.DeleteFunc(reports, func(report *checkreport.Report) bool { return report == nil })
	return errors.Join(h.saveReports(ctx, log, service, reports...), unfinished)
}

// unreported returns none once the refresh has failed its checks.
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
	found, err := h.reported(ctx, log, service, refreshID, events...)
	if err != nil || found[0] {
		return nil, err
	}
	var lacking []string
	for i, id := range instances {
		if !found[i+1] {
			lacking = append(lacking, id)
		}
	}
	return lacking, nil
}
