// Package reconcile is the deploy function's job: observe a service, decide, store, act.
package reconcile

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/cutover/cutover/internal/clock"
	"github.com/cutover/cutover/internal/fault"
	"github.com/cutover/cutover/internal/reason"
	"github.com/cutover/cutover/internal/release"
	"github.com/cutover/cutover/internal/verdict"
	"github.com/cutover/cutover/shared/config"
)

// Store keeps each service's state and history.
type Store interface {
	// LoadState returns the zero state, at version zero, for a service never seen.
	LoadState(ctx context.Context, service string) (state release.State, version int64, err error)
	// SaveState stores the decision as the next version, or fails with fault.ErrConflict. It fails
	// so too if the decision starts a deployment and the service has been leased meanwhile.
	SaveState(ctx context.Context, service string, version int64, decision release.Decision) error
	// Report returns nil where the hook stored none.
	Report(ctx context.Context, deploymentID, event string) (*verdict.Report, error)
	LoadLease(ctx context.Context, service string) (lease release.Lease, version int64, err error)
}

// Registry says which image a rule picks.
type Registry interface {
	Candidate(ctx context.Context, rule release.Rule) (release.Candidate, error)
}

// Platform is whatever deploys the service.
type Platform interface {
	// Observe reads the service, its running deployments, and the deployment named, if any.
	Observe(ctx context.Context, service release.Service, deploymentID string) (Target, error)
}

// Target is a service as it was observed.
type Target interface {
	Live() release.Live
	Family(ctx context.Context, above int) (release.Family, error)
	History(ctx context.Context, since time.Time) ([]release.Deployment, error)
	RunningDigests(ctx context.Context) (map[string]string, error)
	Ground(ctx context.Context) (release.Ground, error)
	Progress(ctx context.Context, deploymentID string) (release.Progress, error)
	// Stop stops a deployment and rolls it back. One that has ended is no error.
	Stop(ctx context.Context, deploymentID string) error
	// Register makes the revision that the plan describes. A spare one is harmless.
	Register(ctx context.Context, plan release.Plan) (revision string, err error)
	// Start creates a deployment, with one try only.
	Start(ctx context.Context, revision, description string) (deploymentID string, err error)
}

// Reconciler deploys what should be deployed.
type Reconciler struct {
	Config   *config.Config
	Store    Store
	Registry Registry
	Platform Platform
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

// reconcile brings one service up to date. push is nil unless a push prompted it.
func (r *Reconciler) reconcile(ctx context.Context, service release.Service, push *release.Push) error {
	err := r.pass(ctx, service, push)
	if !errors.Is(err, errInDoubt) {
		return err
	}
	// The claim stands, so a second pass can only look for its mark.
	r.Log.WarnContext(ctx, err.Error(), "service", service.Name)
	return r.pass(ctx, service, nil)
}

func (r *Reconciler) pass(ctx context.Context, service release.Service, push *release.Push) error {
	var target Target
	decision, version, err := r.update(ctx, service.Name, push != nil, func(state release.State) (release.Decision, error) {
		seen, observed, err := r.observe(ctx, service, state, push)
		if err != nil {
			return release.Decision{}, err
		}
		target = observed
		return release.Decide(service, state, seen), nil
	})
	if err == nil && decision.Stop != "" {
		return target.Stop(ctx, decision.Stop)
	}
	if err != nil || decision.Start == nil {
		return err
	}

	attempt, startErr := r.start(ctx, target, *decision.Start)
	// What came of the start is worth storing even if the turn is over.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	next := release.Attempted(decision.State, attempt)
	if err = r.Store.SaveState(ctx, service.Name, version, next); err == nil {
		r.tell(ctx, service.Name, decision.State, next, false)
	} else if errors.Is(err, fault.ErrConflict) {
		_, _, err = r.update(ctx, service.Name, false, func(state release.State) (release.Decision, error) {
			return release.Attempted(state, attempt), nil
		})
	}
	return errors.Join(startErr, err)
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
	attempt := release.Attempt{Mark: plan.Release.Mark, Revision: plan.Release.Revision}
	var err error
	if attempt.Revision == "" {
		attempt.Revision, err = target.Register(ctx, plan)
	}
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
		attempt.DeploymentID, err = target.Start(ctx, attempt.Revision, plan.Description())
	}
	attempt.At = r.Clock.Now()

	subject := plan.Release.Subject()
	switch {
	case err == nil:
	case errors.Is(err, fault.ErrBusy):
		attempt.Hindrance = new(reason.New(reason.GroupBusy, "%s waits for a deployment that has just started", subject))
	case fault.Certain(err) && !errors.Is(err, fault.ErrThrottled):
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
