package smoke

import (
	"context"
	"time"

	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/lib/parallel"
)

// roundRequest asks for one round of checks. It is part of the batch that a probe is sent.
type roundRequest struct {
	// Targets has one element for each session in the round.
	Targets []Target `json:"targets"`
	// WarmUp is how much of the task's warm-up time was left when the round was requested. It is nil for a task in a streak,
	// which has no limit.
	WarmUp *time.Duration `json:"warm_up,omitempty"`
}

// round holds the outcomes of trying each check once, indexed by check and then by session.
type round struct {
	tries        [][]outcome
	began, ended time.Time
	// interrupted is set if the whole run's deadline had passed when the round ended.
	interrupted bool
}

// makeRounds runs the requested rounds concurrently.
func (r *Runner) makeRounds(ctx context.Context, requests []roundRequest, try func(context.Context, roundRequest) ([][]outcome, error)) ([]round, error) {
	given, rounds := r.clock.Now(), make([]round, len(requests))
	return rounds, parallel.Each(requests, reachability.Concurrency, func(i int, request roundRequest) error {
		limited := ctx
		if request.WarmUp != nil {
			// A task that hangs gets no more time than a task that refuses connections.
			var cancel context.CancelFunc
			limited, cancel = context.WithTimeout(ctx, max(given.Add(*request.WarmUp).Sub(r.clock.Now()), 0)+lastRoundTime)
			defer cancel()
		}
		tries, err := try(limited, request)
		rounds[i] = round{tries: tries, ended: r.clock.Now(), interrupted: ctx.Err() != nil}
		return err
	})
}

// send runs rounds of the suite's requests from this process.
func (r *Runner) send(ctx context.Context, suite *Suite, requests []roundRequest) ([]round, error) {
	return r.makeRounds(ctx, requests, func(ctx context.Context, request roundRequest) ([][]outcome, error) {
		sessions := make([]*session, len(request.Targets))
		for i, target := range request.Targets {
			sessions[i] = r.newSession(suite, target)
		}
		tries := make([][]outcome, len(suite.requests))
		// All sessions finish one check before any starts the next. Otherwise a round-robin load balancer could send a given
		// check to the same half of the tasks every time.
		for i := range suite.requests {
			tries[i] = make([]outcome, len(sessions))
			err := parallel.Each(sessions, reachability.Concurrency, func(j int, s *session) error {
				tries[i][j] = r.renderOutcome(ctx, suite, s.try(ctx, &suite.requests[i]), s.sensitive)
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
		return tries, nil
	})
}
