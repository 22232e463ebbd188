// Package reconcile is the deploy function's job: observe a service, decide, store, act.
package reconcile

import (
	"context"
	"errors"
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
	Config       *config.Config
	Store        Store
	Registry     Registry
	Platform     Platform
	Dependencies Dependencies
	Routes       Routes
	Notifier     Notifier
	Location     Location
	Clock        clock.Clock
	Log          *slog.Logger

	rankings release.RankCache
}

// conflictBackoff follows a round that was lost to another invocation, which wrote the state first.
const conflictBackoff = 20 * time.Millisecond

// reconcile brings one service up to date, and returns the last decision that it stored.
func (r *Reconciler) reconcile(ctx context.Context, service release.Service, req request) (release.Decision, error) {
	decision, err := r.pass(ctx, service, req)
	if !errors.Is(err, errInDoubt) {
		return decision, err
	}
	// The claim stands, so a second pass can only look for its mark.
	r.Log.WarnContext(ctx, err.Error(), "service", service.Name)
	_, err = r.pass(ctx, service, request{})
	return decision, err
}

func (r *Reconciler) pass(ctx context.Context, service release.Service, req request) (release.Decision, error) {
	var (
		before     release.State
		workload   Workload
		registered *registration
	)
	defer func() { registered.wait() }()
	decision, version, err := r.update(ctx, service.Name, req.push != nil, func(state release.State) (release.Decision, error) {
		if registered != nil {
			// The claim was lost, which leaves a spare revision. One is enough.
			registered.wait()
			registered, req.prefetch = nil, false
		}
		if state.ReconciledAt.IsZero() {
			if err := r.moveFromPredecessor(ctx, service, state); err != nil {
				return release.Decision{}, err
			}
		}
		observed, found, err := r.observe(ctx, service, state, req)
		if err != nil {
			return release.Decision{}, err
		}
		before, workload = state, found
		decision := release.Decide(service, state, observed)
		if req.prefetch && decision.Start != nil {
			// Only the deployment must wait until the claim is stored.
			registered = register(ctx, workload, *decision.Start)
		}
		return decision, nil
	})
	if err != nil {
		return decision, err
	}
	due := release.DueNotices(before, decision.State, r.Clock.Now())
	switch {
	case decision.Stop != "":
		err = workload.Stop(ctx, decision.Stop)
	case decision.RequestChecks:
		err = r.Notifier.RequestChecks(ctx, service.Name)
	case decision.EndBake != "":
		err = workload.EndBake(ctx, decision.EndBake)
	case decision.Start != nil:
		if registered == nil {
			registered = register(ctx, workload, *decision.Start)
		}
		result, startErr := r.start(ctx, workload, *decision.Start, registered)
		var news []release.Notice
		news, err = r.storeStartResult(ctx, service, &decision, version, result)
		due, err = append(due, news...), errors.Join(startErr, err)
	}
	r.notify(ctx, service.Name, due)
	if pruner, ok := workload.(Pruner); ok && decision.Start != nil {
		// Only a start adds a revision, and the next start deletes what this one could not.
		if err := pruner.Prune(ctx, release.RetentionFor(service, decision.State, decision.Start.Release)); err != nil {
			r.Log.WarnContext(ctx, err.Error(), "service", service.Name)
		}
	}
	return decision, err
}

// update loads the state, decides and stores, over again if another invocation stored first.
// It returns the decision and the version at which it stands.
func (r *Reconciler) update(ctx context.Context, service string, asked bool, decide func(release.State) (release.Decision, error)) (release.Decision, int64, error) {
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
	r.logDecision(ctx, service, state, decision, asked)
	return decision, version, nil
}

// logDecision logs what is new. A look that was asked for by a push also logs what isn't.
func (r *Reconciler) logDecision(ctx context.Context, service string, before release.State, decision release.Decision, asked bool) {
	r.emitMetrics(ctx, service, before, decision)
	name := slog.String("service", service)
	status := decision.State.Status
	// A status that goes on to say what serves is no news.
	says := func(part reason.Reason) bool {
		return part.Code == status.Code && strings.HasPrefix(status.Text, part.Text)
	}
	told := says(before.Status) && !asked
	for _, ended := range decision.Ended {
		ended.Reason.Log(ctx, r.Log, name, slog.Int("release", ended.Number), slog.String("outcome", string(ended.Outcome)))
		told = told || says(ended.Reason)
	}
	if asked || decision.Changed {
		for _, note := range decision.Notes {
			note.Log(ctx, r.Log, name)
		}
	}
	if !told {
		status.Log(ctx, r.Log, name)
	}
}
