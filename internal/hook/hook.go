// Package hook is the hook function's job: judge a deployment at a lifecycle event, and always answer.
// CodeDeploy waits an hour for a hook that doesn't, and ECS a day.
package hook

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/clock"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/fault"
	"github.com/cutover/cutover/internal/fleet"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/reason"
	"github.com/cutover/cutover/internal/release"
	"github.com/cutover/cutover/internal/trigger"
	"github.com/cutover/cutover/internal/verdict"
	"github.com/cutover/cutover/shared/record"
)

// Lifecycle is whatever called the hook.
type Lifecycle interface {
	Identify(ctx context.Context, deploymentID string) (Deployment, error)
	// Answer succeeds too where the event has had its answer already.
	Answer(ctx context.Context, call trigger.HookCall, passed bool) error
}

// Deployment is what a hook's payload leaves out.
type Deployment struct {
	Group    config.CodeDeploy
	Rollback bool
}

// Recorder refreshes a record.
type Recorder interface {
	Refresh(ctx context.Context, service config.Service) (record.Record, error)
}

// Store keeps reports.
type Store interface {
	SaveReport(ctx context.Context, report verdict.Report) error
	// Report returns nil where there is none.
	Report(ctx context.Context, deploymentID, event string) (*verdict.Report, error)
	LoadState(ctx context.Context, service string) (state release.State, version int64, err error)
}

// Hook judges deployments.
type Hook struct {
	// Event is the one that CodeDeploy calls this function for.
	Event  string
	Config *config.Config
	// Broken is why the function couldn't be set up, if it couldn't. It still answers.
	Broken error

	Lifecycle Lifecycle
	Stages    Stages
	Launches  Launches
	Signals   Signals
	Tasks     TaskFinder
	Checks    Checker
	Secrets   Secrets
	Registry  Registry
	Recorder  Recorder
	Store     Store
	Clock     clock.Clock
	Log       *slog.Logger
}

const (
	// answerTime is kept back from the function's deadline, to store the report and answer.
	answerTime = 20 * time.Second
	storeTime  = 3 * time.Second
	recordTime = 10 * time.Second
	// askTries is how often a call that the answer depends on is made, each with the SDK's own retries.
	askTries = 4
)

// Handle judges a deployment of CodeDeploy's and answers. It fails only if it couldn't answer and a repeat might.
func (h *Hook) Handle(ctx context.Context, call trigger.HookCall) error {
	log := h.Log.With("deployment", fmt.Sprintf("%.40s", call.DeploymentID), "event", h.Event)
	report := verdict.Report{DeploymentID: call.DeploymentID, Event: h.Event}

	judging, cancel := clock.ShortOfDeadline(ctx, answerTime, 3)
	err := fault.Catch(func() error { return h.judge(judging, log, &report) })
	cancel()
	if errors.Is(err, errNoDeployment) {
		reason.New(reason.MalformedEvent, "%v", err).Log(ctx, log)
		return nil
	}
	h.conclude(ctx, log, &report, err)

	// The report goes first, so that it is there for whoever hears of the failure.
	h.bestEffort(ctx, log, storeTime, func(ctx context.Context) error { return h.Store.SaveReport(ctx, report) })
	err = h.insist(ctx, func() error { return h.Lifecycle.Answer(ctx, call, report.Passed) })
	if err != nil {
		reason.New(reason.HookError, "%v", err).Log(ctx, log)
	}
	if errors.Is(err, fault.ErrRefused) || errors.Is(err, fault.ErrNotFound) {
		return nil
	}
	return err
}

// conclude dates a report and logs it. An error fails it.
func (h *Hook) conclude(ctx context.Context, log *slog.Logger, report *verdict.Report, err error) {
	if err != nil {
		report.Passed, report.Reason = false, reason.New(reason.HookError, "%v", err)
		if p, ok := errors.AsType[*fault.Panic](err); ok {
			log = log.With("stack", p.Stack)
		}
	}
	report.At = h.Clock.Now()
	report.Reason.Log(ctx, log, slog.String("service", report.Service), slog.Bool("passed", report.Passed))
}

func (h *Hook) refresh(ctx context.Context, log *slog.Logger, service config.Service) {
	h.bestEffort(ctx, log, recordTime, func(ctx context.Context) error {
		_, err := h.Recorder.Refresh(ctx, service)
		return err
	})
}

// errNoDeployment says that the payload names no deployment, so nobody waits for an answer.
var errNoDeployment = errors.New("there is no such deployment")

// judge fills in the report. An error fails the deployment.
func (h *Hook) judge(ctx context.Context, log *slog.Logger, report *verdict.Report) error {
	var deployment Deployment
	err := h.insist(ctx, func() (err error) {
		deployment, err = h.Lifecycle.Identify(ctx, report.DeploymentID)
		return err
	})
	shifted := h.Event == install.AfterAllowTraffic
	switch {
	case errors.Is(err, fault.ErrNotFound):
		return fmt.Errorf("%w: %w", errNoDeployment, err)
	case err != nil && shifted && !h.mayCheckAfterShift():
		// Nothing is checked here, and the sweep mends the record.
		report.Passed, report.Reason = true, reason.New(reason.ServiceError, "the shift was not recorded: %v", err)
		return nil
	case errors.Is(err, fault.ErrDenied):
		// The hook's role may only read the deployments of the groups that it knows.
		return fmt.Errorf("the deployment's group is probably not in cutover.yaml: %w", err)
	case err != nil:
		return err
	}

	var (
		service config.Service
		unknown *reason.Reason
	)
	if h.Broken == nil {
		service, unknown = fleet.ByGroup(h.Config, deployment.Group)
		report.Service = service.Name
	}
	if shifted && report.Service != "" {
		h.refresh(ctx, log, service)
	}
	switch {
	case deployment.Rollback:
		report.Passed, report.Reason = true, reason.New(reason.RollbackLetBy, "a rollback is never held up by checks")
	case h.Broken != nil:
		return h.Broken
	case unknown != nil:
		report.Reason = *unknown
	case shifted && install.ChecksAfterShift(service):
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
	return h.Broken != nil || slices.ContainsFunc(fleet.All(h.Config), install.ChecksAfterShift)
}

// bestEffort is for the table, whose trouble never fails a healthy deployment.
func (h *Hook) bestEffort(ctx context.Context, log *slog.Logger, limit time.Duration, work func(context.Context) error) {
	ctx, cancel := clock.ShortOfDeadline(ctx, answerTime, 2)
	defer cancel()
	ctx, cancel = context.WithTimeout(ctx, limit)
	defer cancel()
	if err := fault.Catch(func() error { return work(ctx) }); err != nil {
		reason.New(reason.ServiceError, "%v", err).Log(ctx, log)
	}
}

// insist repeats a call while its failure may be passing.
func (h *Hook) insist(ctx context.Context, call func() error) error {
	for try := 1; ; try++ {
		err := call()
		if err == nil || fault.Lasting(err) || try == askTries || h.Clock.Sleep(ctx, clock.Backoff(250*time.Millisecond, try)) != nil {
			return err
		}
	}
}
