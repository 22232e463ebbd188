// Package reconcile implements the deploy function: observe a service, decide, store, act.
package reconcile

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/lib/clock"
	"github.com/cutover/cutover/internal/lib/retry"
)

// Reconciler deploys what should be deployed.
type Reconciler struct {
	Config   *config.Config
	Store    Store
	Registry Registry
	Platform Platform
	Routes   Routes
	// Resolvers answer the queries that the ports above don't.
	Resolvers []Resolver
	// Proofs is nil for a caller who goes by the proof that was last stored.
	Proofs   Proofs
	Notifier Notifier
	// Webhooks and Budgets are used only if the config has a webhook.
	Webhooks Webhooks
	Budgets  Budgets
	Location Location
	Clock    clock.Clock
	Log      *slog.Logger

	// Configs and Roles are used only for registered services. Rankings may be nil.
	Configs  Configs
	Roles    Roles
	Rankings *release.RankCache
}

// conflictBackoff is the pause before a retry, after another invocation wrote the state first.
const conflictBackoff = 20 * time.Millisecond

// reconcile brings one service up to date, and returns the last decision that it stored.
func (r *Reconciler) reconcile(ctx context.Context, service release.Service, req request) (release.Decision, error) {
	decision, err := r.pass(ctx, service, req)
	var accepted bool
	defer func() {
		if accepted {
			r.reconcileFollowers(ctx, service.Name)
		}
	}()
	if errors.Is(err, errConfigChanged) {
		if service, err = r.reload(ctx, service.Name); err != nil || service.Name == "" {
			return release.Decision{}, err
		}
		decision, err = r.pass(ctx, service, req)
	}
	if accepted = decision.AcceptedChanged; errors.Is(err, errInDoubt) {
		// The claim or the request still stands, so a second pass can start nothing. It only searches for what has its token.
		r.Log.WarnContext(ctx, err.Error(), "service", service.Name)
	} else if !errors.Is(err, errOneMorePass) {
		return decision, err
	}
	second, err := r.pass(ctx, service, request{})
	if accepted = accepted || second.AcceptedChanged; errors.Is(err, errOneMorePass) {
		err = nil
	}
	return decision, err
}

// errOneMorePass says that a pass has done something whose effect only the next pass can take in.
var errOneMorePass = errors.New("the service needs one more pass")

func (r *Reconciler) pass(ctx context.Context, service release.Service, req request) (release.Decision, error) {
	var (
		before     release.State
		workload   Workload
		registered *registration
	)
	defer func() { registered.wait() }()
	ctx = asService(ctx, service)
	decision, version, err := r.update(ctx, service.Name, req.push != nil, func(state release.State) (release.Decision, error) {
		if registered != nil {
			// Another invocation wrote first, which leaves the revision that we registered unused. The retry doesn't
			// register early again.
			registered.wait()
			registered, req.prefetch = nil, false
		}
		if service.IsOutdatedBy(state) {
			return release.Decision{}, errConfigChanged
		}
		if state.ReconciledAt.IsZero() {
			if err := r.moveFromPredecessor(ctx, service, state); err != nil {
				return release.Decision{}, err
			}
		}
		o := r.newObserver(service, state, req)
		var err error
		if req.prefetch {
			err = o.observeWithPrefetch(ctx, req)
		} else {
			err = o.observe(ctx, req, nil)
		}
		if err != nil {
			return release.Decision{}, err
		}
		before, workload = state, o.workload
		decision, err := o.decide(ctx, release.Decide)
		if plan := decision.PlanToStart(); req.prefetch && plan != nil && plan.Release.Revision == "" {
			// Only the deployment must wait until the claim is stored.
			registered = register(ctx, workload, *plan)
		}
		return decision, err
	})
	if err != nil {
		return decision, err
	}

	due := release.DueNotices(before, decision.State, r.Clock.Now())
	var again bool
	switch action := decision.Action.(type) {
	case release.Stop:
		err = workload.Stop(ctx, action.DeploymentID)
	case release.RequestChecks:
		err = r.Notifier.RequestChecks(ctx, service.Name)
	case release.EndBake:
		if ender, ok := workload.(BakeEnder); ok {
			err = ender.EndBake(ctx, action.DeploymentID)
		} else {
			err = fmt.Errorf("the platform can't end the bake of deployment %s early", action.DeploymentID)
		}
	case release.StopTask:
		var runner TaskRunner
		if runner, err = taskRunnerOf(workload); err == nil {
			err = runner.StopTask(ctx, action.TaskID)
		}
	case release.RunTask:
		var notices []release.Notice
		notices, err = r.runTask(ctx, service, workload, action, &decision)
		due, again = append(due, notices...), decision.State.Status.Code == reason.TaskFailed
	case release.Start:
		if registered == nil {
			registered = register(ctx, workload, action.Plan)
		}
		result, startErr := r.start(ctx, service, workload, action.Plan, registered)
		var notices []release.Notice
		notices, err = r.storeStartResult(ctx, service, &decision, version, result)
		due, err = append(due, notices...), errors.Join(startErr, err)
	}
	// The next pass sees whether a slower invocation has registered an older revision for a job on top.
	registeredJob, jobErr := r.updateJobs(ctx, service, workload, decision.Jobs)
	if err = errors.Join(err, jobErr); err == nil && (again || registeredJob) {
		err = errOneMorePass
	}
	r.notify(ctx, service, decision.State, due)
	if pruner, ok := workload.(Pruner); ok && decision.PlanToStart() != nil {
		// Only a start adds a revision, and the next start deletes what this one could not.
		if err := pruner.Prune(ctx, release.RetentionFor(service, decision.State, decision.PlanToStart().Release)); err != nil {
			r.Log.WarnContext(ctx, err.Error(), "service", service.Name)
		}
	}
	return decision, err
}

// update loads the state, decides and stores, and starts again if another invocation stored first. It returns the decision
// and the version of the stored state.
func (r *Reconciler) update(ctx context.Context, service string, logAll bool, decide func(release.State) (release.Decision, error)) (release.Decision, int64, error) {
	var (
		state    release.State
		decision release.Decision
		version  int64
	)
	err := retry.OnConflict(ctx, r.Clock, conflictBackoff, func() (err error) {
		if state, version, err = r.Store.LoadState(ctx, service); err != nil {
			return err
		}
		if decision, err = decide(state); err != nil || !decision.Changed {
			return err
		}
		version++
		return r.Store.SaveState(ctx, service, version-1, decision)
	})
	if err != nil {
		return release.Decision{}, 0, err
	}
	r.logDecision(ctx, service, state, decision, logAll)
	return decision, version, nil
}

// logDecision logs what has changed. If logAll is set, as for a push, it also logs what hasn't.
func (r *Reconciler) logDecision(ctx context.Context, service string, before release.State, decision release.Decision, logAll bool) {
	r.emitMetrics(ctx, service, before, decision)
	name := slog.String("service", service)
	status := decision.State.Status
	// A status that only adds what is serving to a reason that was logged already is not logged again.
	says := func(part reason.Reason) bool {
		return part.Code == status.Code && strings.HasPrefix(status.Text, part.Text)
	}
	logged := says(before.Status) && !logAll
	for _, ended := range decision.Ended {
		ended.Reason.Log(ctx, r.Log, name, slog.Int("release", ended.Number), slog.String("outcome", string(ended.Outcome)))
		logged = logged || says(ended.Reason)
	}
	if logAll || decision.Changed {
		for _, note := range decision.Notes {
			note.Log(ctx, r.Log, name)
		}
	}
	if !logged {
		status.Log(ctx, r.Log, name)
	}
}
