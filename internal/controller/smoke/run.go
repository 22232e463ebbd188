package smoke

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/reachability"
)

// Run is a suite being run on tasks that may come and go. The caller calls Track, and then calls Step at each time that Due
// returns, for as long as State is Pending.
type Run struct {
	runner  *Runner
	suite   *Suite
	timeout time.Duration
	// listenerReadyAt is when all of the test listener's nodes are certain to route to the new tasks.
	listenerReadyAt time.Time

	// probe is the function that sends the requests, or is empty. senderChosen is set once chooseSender has tested its
	// connection.
	probe        string
	senderChosen bool

	targets []Target
	// trackers has one tracker for each task, or a single tracker for the test listener.
	trackers []*tracker
	// functions has one tracker for each lambda check. Each starts when the requests and all earlier functions have passed.
	functions []*tracker
	// dropped holds the results of tasks that left after they had failed a check.
	dropped []checkreport.Result
}

// Start begins a run. The timeout is how long each task may fail while it warms up. Through a test listener, no response counts
// before listenerReadyAt, unless it proves that the new image answered.
func (r *Runner) Start(suite *Suite, timeout time.Duration, listenerReadyAt time.Time) *Run {
	run := &Run{runner: r, suite: suite, timeout: timeout, listenerReadyAt: listenerReadyAt}
	if suite.listener() != nil {
		required := streakOf(suite.passes)
		required.rounds = max(required.rounds, reachability.ListenerRounds)
		run.trackers = []*tracker{run.newTracker(Target{ID: checkreport.TestListener}, required)}
	}
	for i := range suite.lambdas {
		run.functions = append(run.functions, newTracker(suite.lambdas[i:i+1], functionStreak, r.TimeoutName))
	}
	return run
}

func (run *Run) newTracker(target Target, required streak) *tracker {
	t := newTracker(run.suite.requests, required, run.runner.TimeoutName)
	t.target = target
	return t
}

// Track sets the tasks that are running now. A new task gets its own warm-up time, and a task that is gone is no longer
// checked.
func (run *Run) Track(targets []Target) {
	has := func(all []Target, id string) bool {
		return slices.ContainsFunc(all, func(t Target) bool { return t.ID == id })
	}
	added := slices.DeleteFunc(slices.Clone(targets), func(t Target) bool { return has(run.targets, t.ID) })
	changed := len(added) > 0 || len(targets) != len(run.targets)
	run.targets = targets
	for _, t := range run.functions {
		if len(added) > 0 || changed && t.state != Passed {
			t.state, t.since, t.goodRounds = Pending, time.Time{}, 0
		}
	}
	if run.suite.listener() != nil {
		if len(added) > 0 || changed && run.trackers[0].state != Passed {
			run.RestartListenerStreak()
		}
		return
	}
	run.trackers = slices.DeleteFunc(run.trackers, func(t *tracker) bool {
		gone := !has(targets, t.target.ID)
		if gone {
			run.drop(t, "the task was stopped, through no fault of the image")
		}
		return gone
	})
	for _, target := range added {
		if len(run.suite.requests) > 0 {
			t := run.newTracker(target, streakOf(run.suite.passes))
			t.restart(run.runner.clock.Now(), run.timeout)
			run.trackers = append(run.trackers, t)
		}
	}
}

// RestartListenerStreak starts the test listener's streak again. It is called when the tasks behind the listener have changed.
func (run *Run) RestartListenerStreak() {
	if run.suite.listener() == nil {
		return
	}
	t, now := run.trackers[0], run.runner.clock.Now()
	// The wait for the listener does not count against the warm-up time.
	t.restart(slices.MaxFunc([]time.Time{now, run.listenerReadyAt}, time.Time.Compare), run.timeout)
	if run.suite.provesNewImage() {
		t.due = now
	}
}

func (run *Run) drop(t *tracker, why string) {
	for i := range t.stats {
		if stats := &t.stats[i]; stats.failures > 0 {
			result := stats.result(t.target, outcome{Text: "no verdict, as " + why + "; the last failure was " + stats.failure.Text})
			result.Skipped = true
			run.dropped = append(run.dropped, result)
		}
	}
}

// DropLateTasks stops waiting for each task that started after a task that has passed, and has been failing for no longer than
// that task needed to warm up. It returns how many it dropped. Through the test listener tasks can't be told apart, so none is
// dropped.
func (run *Run) DropLateTasks() int {
	now, all := run.runner.clock.Now(), slices.Clone(run.trackers)
	run.trackers = slices.DeleteFunc(run.trackers, func(t *tracker) bool {
		late := t.state == Pending && slices.ContainsFunc(all, func(other *tracker) bool {
			return other.state == Passed && other.since.Before(t.since) && now.Sub(t.since) <= other.warmUp+other.required.span+longestPause
		})
		if late {
			run.drop(t, "the task started too late to finish warming up")
		}
		return late
	})
	return len(all) - len(run.trackers)
}

// active returns the trackers that have rounds to run now or later.
func (run *Run) active() []*tracker {
	pending := func(all []*tracker) []*tracker {
		return slices.DeleteFunc(slices.Clone(all), func(t *tracker) bool { return t.state != Pending })
	}
	if requests := pending(run.trackers); len(requests) > 0 || run.runner.invoker == nil {
		return requests
	}
	functions := pending(run.functions)
	return functions[:min(len(functions), 1)]
}

// State returns Failed as soon as any task or function has failed.
func (run *Run) State() State {
	switch {
	case slices.ContainsFunc(slices.Concat(run.trackers, run.functions), func(t *tracker) bool { return t.state == Failed }):
		return Failed
	case len(run.active()) > 0:
		return Pending
	}
	return Passed
}

// Misrouted reports whether a request was not sent because the test listener might have routed it to other targets.
func (run *Run) Misrouted() bool {
	return slices.ContainsFunc(run.trackers, func(t *tracker) bool {
		return slices.ContainsFunc(t.stats, func(stats checkStats) bool { return stats.last.Misrouted })
	})
}

// Due returns when the next round should start.
func (run *Run) Due() time.Time {
	active := run.active()
	if len(active) == 0 || active[0].since.IsZero() {
		return run.runner.clock.Now()
	}
	return slices.MinFunc(active, func(a, b *tracker) int { return a.due.Compare(b.due) }).due
}

// Step runs the rounds that are due. After ErrNoProbe, the caller may call Step again. Any other error is a bug in cutover.
func (run *Run) Step(ctx context.Context) error {
	if run.State() != Pending {
		return nil
	}
	now := run.runner.clock.Now()
	due := slices.DeleteFunc(run.active(), func(t *tracker) bool { return !t.since.IsZero() && t.due.After(now) })
	// A task that has passed may still break while another warms up.
	if slices.ContainsFunc(run.trackers, func(t *tracker) bool { return t.state == Pending }) {
		for _, t := range run.trackers {
			if t.state == Passed && now.Sub(t.due) >= longestPause {
				due = append(due, t)
			}
		}
	}
	if due = slices.DeleteFunc(due, func(t *tracker) bool { return !run.begin(t, now) }); len(due) == 0 {
		return nil
	}
	rounds, err := run.makeRounds(ctx, due)
	if errors.Is(err, ErrNoProbe) {
		// The time lost to the probe does not count against the tasks' warm-up time.
		for _, t := range run.active() {
			t.restart(run.runner.clock.Now(), run.timeout)
		}
		run.RestartListenerStreak()
	}
	if err != nil {
		return run.suite.redactPanic(err)
	}
	for i, t := range due {
		rounds[i].began = now
		if run.recordRound(t, rounds[i]); t.state == Pending && t.goodRounds == 0 && run.runner.Retrying != nil {
			if failure, found := checkreport.FirstFailure(run.resultsOf(t)); found {
				run.runner.Retrying(failure)
			}
		}
	}
	return nil
}

// begin starts a tracker's warm-up if it has not started, and reports whether the tracker may run a round now.
func (run *Run) begin(t *tracker, now time.Time) bool {
	if !t.since.IsZero() {
		return true
	}
	// A function that calls the test listener can't prove which image answered, so it waits until the listener is ready.
	if t.restart(now, run.timeout); t.isFunction() && run.suite.test != nil && now.Before(run.listenerReadyAt) {
		t.restart(run.listenerReadyAt, run.timeout)
		return false
	}
	return true
}

// makeRounds runs a round for each due tracker. The trackers are either all for requests, or a single tracker for a function.
func (run *Run) makeRounds(ctx context.Context, due []*tracker) ([]round, error) {
	if !due[0].isFunction() {
		return run.send(ctx, due)
	}
	return run.runner.makeRounds(ctx, run.roundRequests(due), func(ctx context.Context, _ roundRequest) ([][]outcome, error) {
		return [][]outcome{{run.callFunction(ctx, due[0].stats[0].check)}}, nil
	})
}

// roundRequests returns a request for each tracker. A round tries each check on the tracker's task, or through the test
// listener once for each task.
func (run *Run) roundRequests(trackers []*tracker) []roundRequest {
	requests := make([]roundRequest, len(trackers))
	for i, t := range trackers {
		requests[i].Targets = []Target{t.target}
		if run.suite.listener() != nil {
			requests[i].Targets = slices.Repeat(requests[i].Targets, max(len(run.targets), 1))
		}
		if t.goodRounds == 0 {
			requests[i].WarmUp = new(t.deadline.Sub(run.runner.clock.Now()))
		}
	}
	return requests
}

func (run *Run) recordRound(t *tracker, r round) {
	if t.isFunction() && r.failed() {
		t.required = t.required.atLeast(failedFunctionStreak)
	}
	switch {
	case r.failed() && r.interrupted && t.stats[0].tries > 0:
		// The run's deadline interrupted the round, which says nothing about the task.
	case r.failed() && !r.final() && r.began.Before(run.listenerReadyAt):
		// The old tasks may have answered.
		t.retry(r.ended, run.listenerReadyAt)
	default:
		t.add(r)
	}
}

// Results returns the results of every tracked task, then of the functions, and then of the tasks that left.
func (run *Run) Results() (all []checkreport.Result) {
	for _, t := range slices.Concat(run.trackers, run.functions) {
		all = append(all, run.resultsOf(t)...)
	}
	return append(all, run.dropped...)
}

func (run *Run) resultsOf(t *tracker) []checkreport.Result {
	results := t.results()
	switch first := &results[0]; {
	case !t.isFunction() || first.Tries > 0:
	case run.runner.invoker == nil:
		first.Got, first.NotRun, first.Skipped = "a function is called only in a deployment", false, true
	case run.State() == Failed:
		first.Got = notRun("an earlier check failed").Text
	}
	return results
}
