// Package hook implements the hook function. It checks a deployment at a lifecycle event, and always answers: without an
// answer, CodeDeploy waits an hour and ECS waits a day.
package hook

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/smoke"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/lib/clock"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/internal/lib/retry"
	"github.com/cutover/cutover/shared/record"
)

// Recorder refreshes a service's record.
type Recorder interface {
	Refresh(ctx context.Context, service config.Service) (record.Record, error)
}

// Notifier sends events about the checks to the deploy function.
type Notifier interface {
	ChecksEnded(ctx context.Context, service string) error
	ChecksDelayed(ctx context.Context, service string) error
}

// Store keeps check reports, and reads a service's release state.
type Store interface {
	SaveReport(ctx context.Context, report checkreport.Report) error
	// Report returns nil if there is no report.
	Report(ctx context.Context, deploymentID, event string) (*checkreport.Report, error)
	LoadState(ctx context.Context, service string) (state release.State, version int64, err error)
}

// Hook checks deployments and answers their lifecycle hooks.
type Hook struct {
	// Event is the lifecycle event for which CodeDeploy calls this function.
	Event string
	// Config is the installation's file. Configs and Roles are used only if that accepts registered services.
	Config  *config.Config
	Configs Configs
	Roles   Roles
	// Probe is the name of the default network's probe function, from which the other probes' names are derived. If it is
	// empty, the hook sends the requests itself.
	Probe string
	// SetupError is set if the function could not be initialized. The hook still answers.
	SetupError error

	Lifecycle        Lifecycle
	Stages           Stages
	LifecycleActions LifecycleActions
	Notifier         Notifier
	Tasks            TaskFinder
	Checks           *smoke.Runner
	Secrets          Secrets
	Registry         Registry
	Recorder         Recorder
	Store            Store
	Clock            clock.Clock
	// LocalClock times the checks. Unlike Clock, it is never adjusted to the time in AWS's replies.
	LocalClock clock.Clock
	Log        *slog.Logger
}

const (
	// answerReserve is the time kept back from the function's deadline, to store the report and answer.
	answerReserve    = 20 * time.Second
	shortCallTimeout = 3 * time.Second
	longCallTimeout  = 10 * time.Second
)

// checkContext returns a context that ends early enough to store the report and answer.
func checkContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return clock.BeforeDeadline(ctx, answerReserve, 3)
}

// finishReport sets a report's time and logs the report. If err is not nil, the report fails.
func (h *Hook) finishReport(ctx context.Context, log *slog.Logger, report *checkreport.Report, err error) {
	if err != nil {
		report.Passed, report.Reason = false, reason.New(reason.HookError, "%v", err)
		if p, ok := errors.AsType[*fault.Panic](err); ok {
			log = log.With("stack", p.Stack)
		}
	}
	report.At = h.Clock.Now()
	report.Reason.Log(ctx, log, slog.String("service", report.Service), slog.Bool("passed", report.Passed))
}

func (h *Hook) refreshRecord(ctx context.Context, log *slog.Logger, service config.Service) {
	h.bestEffort(ctx, log, longCallTimeout, func(ctx context.Context) error {
		_, err := h.Recorder.Refresh(ctx, service)
		return err
	})
}

// notifyChecksEnded tells the deploy function to read the report now. If that fails, the next sweep finds the report.
func (h *Hook) notifyChecksEnded(ctx context.Context, log *slog.Logger, service config.Service) {
	h.bestEffort(ctx, log, shortCallTimeout, func(ctx context.Context) error { return h.Notifier.ChecksEnded(ctx, service.Name) })
}

// bestEffort runs work under a time limit and only logs its error, so that a DynamoDB outage, for example, never fails a
// healthy deployment.
func (h *Hook) bestEffort(ctx context.Context, log *slog.Logger, limit time.Duration, work func(context.Context) error) {
	ctx, cancel := clock.BeforeDeadline(ctx, answerReserve, 2)
	defer cancel()
	ctx, cancel = context.WithTimeout(ctx, limit)
	defer cancel()
	if err := fault.Catch(func() error { return work(ctx) }); err != nil {
		reason.New(reason.ServiceError, "%v", err).Log(ctx, log)
	}
}

// withRetries makes a call up to four times, unless its error is permanent. It comes on top of the SDK's three tries, and
// of the connection's extra rounds for a throttled read, which all end within seconds. So it is only for calls whose
// failure is not made good by calling the hook again soon: the hook would fail a good release, let an instance serve
// unchecked, lose a report, or leave AWS waiting for its answer.
func (h *Hook) withRetries(ctx context.Context, call func() error) (err error) {
	policy := retry.Policy{Tries: 4, Pause: 500 * time.Millisecond, Retryable: func(err error) bool { return !fault.Permanent(err) }}
	// If time runs out during a pause, the call's last error explains more than the context's.
	_ = retry.Do(ctx, h.Clock, policy, func() error { err = call(); return err })
	return err
}
