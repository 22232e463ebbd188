package hook

import (
	"context"
	"log/slog"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/internal/lib/parallel"
)

// callsAtOnce limits the concurrent DynamoDB calls for a large group's instances.
const callsAtOnce = 16

// useTable runs DynamoDB calls that the deploy function depends on. If they fail, it tells the deploy function that the hook is
// alive, so that the release waits for the table instead of failing as hook_silent.
func (h *Hook) useTable(ctx context.Context, log *slog.Logger, service config.Service, limit time.Duration, work func(context.Context) error) (err error) {
	h.bestEffort(ctx, log, limit, func(ctx context.Context) error {
		err = fault.Catch(func() error { return work(ctx) })
		return err
	})
	if err != nil {
		h.bestEffort(ctx, log, shortCallTimeout, func(ctx context.Context) error { return h.Notifier.ChecksDelayed(ctx, service.Name) })
	}
	return err
}

func (h *Hook) loadState(ctx context.Context, log *slog.Logger, service config.Service, limit time.Duration) (state release.State, err error) {
	err = h.useTable(ctx, log, service, limit, func(ctx context.Context) (err error) {
		state, _, err = h.Store.LoadState(ctx, service.Name)
		return err
	})
	return state, err
}

func (h *Hook) saveReports(ctx context.Context, log *slog.Logger, service config.Service, reports ...*checkreport.Report) error {
	return h.useTable(ctx, log, service, longCallTimeout, func(ctx context.Context) error {
		return parallel.Each(reports, callsAtOnce, func(_ int, report *checkreport.Report) error {
			return h.withRetries(ctx, func() error { return h.Store.SaveReport(ctx, *report) })
		})
	})
}

// hasReports reports, for each event, whether the deployment has a stored report.
func (h *Hook) hasReports(ctx context.Context, log *slog.Logger, service config.Service, deploymentID string, events ...string) ([]bool, error) {
	found := make([]bool, len(events))
	return found, h.useTable(ctx, log, service, longCallTimeout, func(ctx context.Context) error {
		return parallel.Each(events, callsAtOnce, func(i int, event string) error {
			report, err := h.Store.Report(ctx, deploymentID, event)
			found[i] = report != nil
			return err
		})
	})
}
