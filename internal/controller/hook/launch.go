package hook

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/dispatch"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/fault"
)

// LifecycleActions is Auto Scaling, which holds each new instance until it has an answer.
type LifecycleActions interface {
	// RefreshOf returns the last instance refresh to the instance's version, or the zero value. One
	// that failed is returned only if the group does not launch that version itself.
	RefreshOf(ctx context.Context, service config.Service, instanceID string) (Refresh, error)
	// InService returns the instances of a refresh's version that serve, and none if it has failed.
	InService(ctx context.Context, service config.Service, refreshID string) ([]string, error)
	// KeepWaiting starts the lifecycle hook's heartbeat afresh. It succeeds too where the instance waits no more.
	KeepWaiting(ctx context.Context, launch trigger.InstanceLaunch) error
	// Complete succeeds too where the instance has had its answer already.
	Complete(ctx context.Context, launch trigger.InstanceLaunch, passed bool) error
}

// Refresh is an instance refresh.
type Refresh struct {
	release.Deployment
	// SkipsChecks is set where it was started as those of a rollback or an emergency are. Anyone could do
	// that, so it counts only while the table can't be read.
	SkipsChecks bool
}

// HandleLaunch checks an instance that a refresh has launched, and lets any other go on at once. No
// trouble of ours holds up a scale-out: deploy asks for the checks of an instance that serves without a report.
func (h *Hook) HandleLaunch(ctx context.Context, launch trigger.InstanceLaunch) error {
	log := h.Log.With("instance", fmt.Sprintf("%.40s", launch.Instance))
	if h.SetupError == nil && launch.Hook != install.LaunchHook(h.Config.Name) {
		reason.New(reason.ForeignEvent, "the lifecycle hook %.100q is someone else's to answer", launch.Hook).Log(ctx, log)
		return nil
	}
	judging, cancel := judgingTime(ctx)
	defer cancel()
	var (
		service   config.Service
		refreshID string
	)
	err := fault.Catch(func() (err error) { service, refreshID, err = h.refreshOf(judging, log, launch); return err })
	if errors.Is(err, errUnwanted) {
		reason.New(reason.RolledBack, "%v", err).Log(ctx, log)
		return h.complete(ctx, log, launch, false)
	}
	if err != nil {
		reason.New(reason.HookError, "the instance goes on unchecked: %v", err).Log(ctx, log)
	}
	if refreshID == "" {
		return h.complete(ctx, log, launch, true)
	}

	defer h.keepWaiting(ctx, log, launch)()
	report := h.checkInstance(judging, log.With("deployment", refreshID), service, refreshID, launch.Instance)
	if report == nil {
		return h.complete(ctx, log, launch, false)
	}
	// It goes before the answer, so that only trouble leaves an instance in service without it. The answer
	// doesn't depend on it, and the trouble has been logged.
	_ = h.saveReports(ctx, log, service, report)
	err = h.complete(ctx, log, launch, report.Passed)
	if !report.Passed {
		h.tellDeploy(ctx, log, service)
	}
	return err
}

// keepWaiting holds an instance at the lifecycle hook until it is told to stop, or the function dies.
func (h *Hook) keepWaiting(ctx context.Context, log *slog.Logger, launch trigger.InstanceLaunch) (stop func()) {
	beat := func() {
		h.bestEffort(ctx, log, storeTime, func(ctx context.Context) error { return h.LifecycleActions.KeepWaiting(ctx, launch) })
	}
	// The event may have come late.
	beat()
	var beating sync.WaitGroup
	stopped := make(chan struct{})
	beating.Go(func() {
		for due := time.Tick(install.HeartbeatInterval); ; beat() {
			select {
			case <-due:
			case <-stopped:
				return
			}
		}
	})
	return func() { close(stopped); beating.Wait() }
}

// complete fails only if it couldn't answer and a repeat might.
func (h *Hook) complete(ctx context.Context, log *slog.Logger, launch trigger.InstanceLaunch, passed bool) error {
	err := h.withRetries(ctx, func() error { return h.LifecycleActions.Complete(ctx, launch, passed) })
	if err != nil {
		reason.New(reason.HookError, "%v", err).Log(ctx, log)
	}
	if fault.Permanent(err) {
		return nil
	}
	return err
}

// errUnwanted is for an instance that was still launching when its refresh was rolled back.
var errUnwanted = errors.New("the instance is abandoned, as its refresh has failed")

// refreshOf returns the id of the refresh for which the instance is to be checked, or none.
func (h *Hook) refreshOf(ctx context.Context, log *slog.Logger, launch trigger.InstanceLaunch) (config.Service, string, error) {
	if h.SetupError != nil {
		return config.Service{}, "", h.SetupError
	}
	service, unknown := dispatch.ByASG(h.Config, launch.Group)
	if unknown != nil {
		unknown.Log(ctx, log)
		return service, "", nil
	}
	var refresh Refresh
	err := h.withRetries(ctx, func() (err error) {
		refresh, err = h.LifecycleActions.RefreshOf(ctx, service, launch.Instance)
		return err
	})
	if err != nil || !refresh.ByInstance || launch.Destination == "WarmPool" {
		return service, "", err
	}
	if refresh.Status == release.DeploymentFailed {
		return service, "", errUnwanted
	}
	state, unread := h.loadState(ctx, log, service, storeTime)
	// Until deploy has seen its refresh end, it expects a report for every instance of that version.
	switch ours := state.Current != nil && state.Current.Revision == refresh.Revision; {
	case ours && state.Current.SkipsChecks(), unread != nil && refresh.SkipsChecks:
		reason.New(reason.RollbackLetBy, "a rollback or an emergency is never held up by checks").Log(ctx, log)
	case ours, refresh.Status == release.DeploymentRunning:
		return service, refresh.ID, nil
	}
	return service, "", nil
}
