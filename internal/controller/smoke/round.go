package smoke

import (
	"context"
	"time"

	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/lib/parallel"
)

// errand is one round to make. It is part of what a probe is sent.
type errand struct {
	// Targets has one for each visit.
	Targets []Target `json:"targets"`
	// WarmUp is what was left of the task's when the errand was given. It is nil for a task in a streak, which has no limit.
	WarmUp *time.Duration `json:"warm_up,omitempty"`
}

// round is what came of trying each check: by check, and then by visit.
type round struct {
	tries        [][]outcome
	began, ended time.Time
	// cut is set where the whole run had ended by then.
	cut bool
}

// makeRounds makes one for each errand.
func (r *Runner) makeRounds(ctx context.Context, errands []errand, try func(context.Context, errand) ([][]outcome, error)) ([]round, error) {
	given, rounds := r.clock.Now(), make([]round, len(errands))
	return rounds, parallel.Each(errands, reachability.Concurrency, func(i int, e errand) error {
		limited := ctx
		if e.WarmUp != nil {
			// A task that hangs gets no more time than one that refuses.
			var cancel context.CancelFunc
			limited, cancel = context.WithTimeout(ctx, max(given.Add(*e.WarmUp).Sub(r.clock.Now()), 0)+lastRoundTime)
			defer cancel()
		}
		tries, err := try(limited, e)
		rounds[i] = round{tries: tries, ended: r.clock.Now(), cut: ctx.Err() != nil}
		return err
	})
}

// send makes rounds of the suite's requests from this process.
func (r *Runner) send(ctx context.Context, suite *Suite, errands []errand) ([]round, error) {
	return r.makeRounds(ctx, errands, func(ctx context.Context, e errand) ([][]outcome, error) {
		visits := make([]*visit, len(e.Targets))
		for i, target := range e.Targets {
			visits[i] = r.newVisit(suite, target)
		}
		tries := make([][]outcome, len(suite.requests))
		// All visits make one check before any makes the next. If they took turns, a load balancer that goes round its
		// tasks in order could send one check to the same half of them every time.
		for i := range suite.requests {
			tries[i] = make([]outcome, len(visits))
			err := parallel.Each(visits, reachability.Concurrency, func(j int, v *visit) error {
				tries[i][j] = r.written(ctx, suite, v.try(ctx, &suite.requests[i]), v.learned)
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
		return tries, nil
	})
}
