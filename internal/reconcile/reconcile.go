// Package reconcile is the deploy function's job: observe a service, decide, store, act.
package reconcile

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/cutover/cutover/internal/clock"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/fault"
	"github.com/cutover/cutover/internal/reason"
	"github.com/cutover/cutover/internal/release"
)

// Reconciler deploys what should be deployed.
type Reconciler struct {
	Config   *config.Config
	Store    Store
	Registry Registry
	Platform Platform
	Notifier Notifier
	Home     Home
	Clock    clock.Clock
	Log      *slog.Logger
}

const (
	// tries bounds the rounds lost to other invocations that wrote the state first.
	tries     = 8
	retryBase = 20 * time.Millisecond
)

// errInDoubt says that a deployment may or may not have been created.
var errInDoubt = errors.New("the start is in doubt")

// reconcile brings one service up to date, and returns the last decision that it stored.
func (r *Reconciler) reconcile(ctx context.Context, service release.Service, why prompt) (release.Decision, error) {
	decision, err := r.pass(ctx, service, why)
	if !errors.Is(err, errInDoubt) {
		return decision, err
	}
	// The claim stands, so a second pass can only look for its mark.
	r.Log.WarnContext(ctx, err.Error(), "service", service.Name)
	_, err = r.pass(ctx, service, prompt{})
	return decision, err
}

func (r *Reconciler) pass(ctx context.Context, service release.Service, why prompt) (release.Decision, error) {
	var (
		before release.State
		target Target
	)
	decision, version, err := r.update(ctx, service.Name, why.push != nil, func(state release.State) (release.Decision, error) {
		seen, observed, err := r.observe(ctx, service, state, why)
		if err != nil {
			return release.Decision{}, err
		}
		before, target = state, observed
		return release.Decide(service, state, seen), nil
	})
	if err != nil {
		return decision, err
	}
	due := release.Due(before, decision.State, r.Clock.Now())
	switch {
	case decision.Stop != "":
		err = target.Stop(ctx, decision.Stop)
	case decision.AskChecks:
		err = r.Notifier.AskChecks(ctx, service.Name)
	case decision.EndBake != "":
		err = target.EndBake(ctx, decision.EndBake)
	case decision.Start != nil:
		attempt, startErr := r.start(ctx, target, *decision.Start)
		var news []release.Notice
		news, err = r.settle(ctx, service, &decision, version, attempt)
		due, err = append(due, news...), errors.Join(startErr, err)
	}
	r.notify(ctx, service.Name, due)
	return decision, err
}

// settle stores what came of a start, brings the decision up to date with it, and returns the news.
func (r *Reconciler) settle(ctx context.Context, service release.Service, decision *release.Decision, version int64, attempt release.Attempt) ([]release.Notice, error) {
	// It is worth storing even if the turn is over.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	before := decision.State
	next := release.Attempted(service, before, attempt)
	err := r.Store.SaveState(ctx, service.Name, version, next)
	if err == nil {
		r.tell(ctx, service.Name, before, next, false)
	} else if errors.Is(err, fault.ErrConflict) {
		next, _, err = r.update(ctx, service.Name, false, func(state release.State) (release.Decision, error) {
			before = state
			return release.Attempted(service, state, attempt), nil
		})
	}
	if err != nil {
		return nil, err
	}
	decision.State = next.State
	return release.Due(before, next.State, time.Time{}), nil
}

// update loads the state, decides and stores, over again if another invocation stored first.
// It returns the decision and the version at which it stands.
func (r *Reconciler) update(ctx context.Context, service string, asked bool, decide func(release.State) (release.Decision, error)) (release.Decision, int64, error) {
	for try := 0; ; try++ {
		state, version, err := r.Store.LoadState(ctx, service)
		if err != nil {
			return release.Decision{}, 0, err
		}
		decision, err := decide(state)
		if err == nil && decision.Changed {
			err = r.Store.SaveState(ctx, service, version, decision)
			version++
		}
		if err == nil {
			r.tell(ctx, service, state, decision, asked)
			return decision, version, nil
		}
		if !errors.Is(err, fault.ErrConflict) || try == tries {
			return release.Decision{}, 0, err
		}
		if err := r.Clock.Sleep(ctx, clock.Backoff(retryBase, try)); err != nil {
			return release.Decision{}, 0, err
		}
	}
}

// start acts on a claim. Its error is one that makes the invocation worth repeating.
func (r *Reconciler) start(ctx context.Context, target Target, plan release.Plan) (release.Attempt, error) {
	revision, err := target.Register(ctx, plan)
	attempt := release.Attempt{Mark: plan.Release.Mark, Revision: revision}
	if err == nil {
		err = ctx.Err()
	}
	left := plan.Release.ClaimedAt.Add(release.StartWindow).Sub(r.Clock.Now())
	if err == nil && left <= 0 {
		err = errors.New("the claim is too old to act on")
	}
	sent := err == nil
	if sent {
		ctx, cancel := context.WithTimeout(ctx, left)
		defer cancel()
		attempt.DeploymentID, err = target.Start(ctx, plan, attempt.Revision)
	}
	attempt.At = r.Clock.Now()

	subject := plan.Release.Subject()
	switch {
	case err == nil:
	case errors.Is(err, fault.ErrBusy):
		attempt.Hindrance = new(reason.New(reason.GroupBusy, "%s waits for a deployment that has just started", subject))
	case fault.Certain(err) && !errors.Is(err, fault.ErrThrottled) && !errors.Is(err, fault.ErrUnsent):
		attempt.Hindrance = new(reason.New(reason.StartRefused, "%s waits: %v", subject, err))
	case fault.Certain(err) || !sent:
		attempt.Hindrance = new(reason.New(reason.ServiceError, "%s waits: %v", subject, err))
		return attempt, err
	default:
		return attempt, fmt.Errorf("%w: %w", errInDoubt, err)
	}
	return attempt, nil
}

// tell logs what is new. A look that was asked for by a push also logs what isn't.
func (r *Reconciler) tell(ctx context.Context, service string, before release.State, decision release.Decision, asked bool) {
	r.measure(ctx, service, before, decision)
	name := slog.String("service", service)
	status := decision.State.Status
	told := status == before.Status && !asked
	for _, ended := range decision.Ended {
		ended.Reason.Log(ctx, r.Log, name, slog.Int("release", ended.Number), slog.String("outcome", string(ended.Outcome)))
		told = told || ended.Reason == status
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
