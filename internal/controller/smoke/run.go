package smoke

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/reachability"
)

// Run is a suite being run on tasks that may come and go. Its owner calls Track, and then Step each time that it is
// Due, for as long as it is Pending.
type Run struct {
	runner  *Runner
	suite   *Suite
	timeout time.Duration
	// settled is when the test listener's nodes surely lead to the new tasks.
	settled time.Time

	// probe is the function that sends the requests, or is empty. chosen is set once it is known to have a way.
	probe  string
	chosen bool

	targets []Target
	// trials has one for each task, or only one for the test listener.
	trials []*trial
	// functions has one for each lambda check. Each starts when all before it have passed.
	functions []*trial
	// dropped holds the results of tasks that left after they had failed a check.
	dropped []checkreport.Result
}

// Start begins a run. The timeout is how long each task may fail while it warms up. Through a test listener, no
// answer counts before the settled time, unless it proves the new image.
func (r *Runner) Start(suite *Suite, timeout time.Duration, settled time.Time) *Run {
	run := &Run{runner: r, suite: suite, timeout: timeout, settled: settled}
	if suite.listener() != nil {
		need := streakOf(suite.passes)
		need.rounds = max(need.rounds, reachability.ListenerRounds)
		run.trials = []*trial{run.newTrial(Target{ID: checkreport.TestListener}, need)}
	}
	for i := range suite.lambdas {
		run.functions = append(run.functions, newTrial(suite.lambdas[i:i+1], firstCall, r.TimeoutName))
	}
	return run
}

func (run *Run) newTrial(target Target, need streak) *trial {
	t := newTrial(run.suite.requests, need, run.runner.TimeoutName)
	t.target = target
	return t
}

// Track says which tasks run now. A new one gets a warm-up of its own, and the checks forget one that is gone.
func (run *Run) Track(targets []Target) {
	has := func(all []Target, id string) bool {
		return slices.ContainsFunc(all, func(t Target) bool { return t.ID == id })
	}
	added := slices.DeleteFunc(slices.Clone(targets), func(t Target) bool { return has(run.targets, t.ID) })
	changed := len(added) > 0 || len(targets) != len(run.targets)
	run.targets = targets
	for _, t := range run.functions {
		if len(added) > 0 || changed && t.state != Passed {
			t.state, t.since, t.good = Pending, time.Time{}, 0
		}
	}
	if run.suite.listener() != nil {
		if len(added) > 0 || changed && run.trials[0].state != Passed {
			run.Resample()
		}
		return
	}
	run.trials = slices.DeleteFunc(run.trials, func(t *trial) bool {
		gone := !has(targets, t.target.ID)
		if gone {
			run.drop(t, "the task was stopped, through no fault of the image")
		}
		return gone
	})
	for _, target := range added {
		if len(run.suite.requests) > 0 {
			t := run.newTrial(target, streakOf(run.suite.passes))
			t.restart(run.runner.clock.Now(), run.timeout)
			run.trials = append(run.trials, t)
		}
	}
}

// Resample starts the test listener's streak again, because the tasks that it leads to have changed.
func (run *Run) Resample() {
	if run.suite.listener() == nil {
		return
	}
	t, now := run.trials[0], run.runner.clock.Now()
	// The wait for the listener is not taken from the warm-up.
	t.restart(slices.MaxFunc([]time.Time{now, run.settled}, time.Time.Compare), run.timeout)
	if run.suite.provesNewImage() {
		t.due = now
	}
}

func (run *Run) drop(t *trial, why string) {
	for i := range t.tallies {
		if tally := &t.tallies[i]; tally.failures > 0 {
			result := tally.result(t.target, outcome{Text: "no verdict, as " + why + "; the last failure was " + tally.failure.Text})
			result.Skipped = true
			run.dropped = append(run.dropped, result)
		}
	}
}

// LeaveOut stops waiting for the tasks that came after another had begun, and have been failing for no longer than
// that one needed to warm up. It returns how many there are. The test listener can't tell tasks apart, so there it
// leaves none out.
func (run *Run) LeaveOut() int {
	now, all := run.runner.clock.Now(), slices.Clone(run.trials)
	run.trials = slices.DeleteFunc(run.trials, func(t *trial) bool {
		late := t.state == Pending && slices.ContainsFunc(all, func(other *trial) bool {
			return other.state == Passed && other.since.Before(t.since) && now.Sub(t.since) <= other.warmUp+other.need.span+longestPause
		})
		if late {
			run.drop(t, "the task started too late to finish warming up")
		}
		return late
	})
	return len(all) - len(run.trials)
}

// active returns the trials that have rounds to make now or later.
func (run *Run) active() []*trial {
	pending := func(all []*trial) []*trial {
		return slices.DeleteFunc(slices.Clone(all), func(t *trial) bool { return t.state != Pending })
	}
	if requests := pending(run.trials); len(requests) > 0 || run.runner.invoker == nil {
		return requests
	}
	functions := pending(run.functions)
	return functions[:min(len(functions), 1)]
}

// State is Failed as soon as any task or function has failed.
func (run *Run) State() State {
	switch {
	case slices.ContainsFunc(slices.Concat(run.trials, run.functions), func(t *trial) bool { return t.state == Failed }):
		return Failed
	case len(run.active()) > 0:
		return Pending
	}
	return Passed
}

// Misrouted reports whether a request was not sent because the test listener might have led it elsewhere.
func (run *Run) Misrouted() bool {
	return slices.ContainsFunc(run.trials, func(t *trial) bool {
		return slices.ContainsFunc(t.tallies, func(tally tally) bool { return tally.last.Misrouted })
	})
}

// Due is when the next round should start.
func (run *Run) Due() time.Time {
	active := run.active()
	if len(active) == 0 || active[0].since.IsZero() {
		return run.runner.clock.Now()
	}
	return slices.MinFunc(active, func(a, b *trial) int { return a.due.Compare(b.due) }).due
}

// Step makes the rounds that are due. Its error is ErrNoProbe, after which a later step may go on, or a fault of cutover's own.
func (run *Run) Step(ctx context.Context) error {
	if run.State() != Pending {
		return nil
	}
	now := run.runner.clock.Now()
	due := slices.DeleteFunc(run.active(), func(t *trial) bool { return !t.since.IsZero() && t.due.After(now) })
	// A task that has passed may still break while another warms up.
	if slices.ContainsFunc(run.trials, func(t *trial) bool { return t.state == Pending }) {
		for _, t := range run.trials {
			if t.state == Passed && now.Sub(t.due) >= longestPause {
				due = append(due, t)
			}
		}
	}
	if due = slices.DeleteFunc(due, func(t *trial) bool { return !run.begin(t, now) }); len(due) == 0 {
		return nil
	}
	rounds, err := run.makeRounds(ctx, due)
	if errors.Is(err, ErrNoProbe) {
		// The time that is lost is not taken from the tasks' warm-up.
		for _, t := range run.active() {
			t.restart(run.runner.clock.Now(), run.timeout)
		}
		run.Resample()
	}
	if err != nil {
		return run.suite.discreet(err)
	}
	for i, t := range due {
		rounds[i].began = now
		if run.count(t, rounds[i]); t.state == Pending && t.good == 0 && run.runner.Retrying != nil {
			if failure, found := checkreport.FirstFailure(run.resultsOf(t)); found {
				run.runner.Retrying(failure)
			}
		}
	}
	return nil
}

// begin starts the warm-up of a trial that has had none, and reports whether it may make a round now.
func (run *Run) begin(t *trial, now time.Time) bool {
	if !t.since.IsZero() {
		return true
	}
	// A function that is sent to the test listener can't be told to prove which image answered.
	if t.restart(now, run.timeout); t.isFunction() && run.suite.test != nil && now.Before(run.settled) {
		t.restart(run.settled, run.timeout)
		return false
	}
	return true
}

// makeRounds is for trials of requests, or for one of a function.
func (run *Run) makeRounds(ctx context.Context, due []*trial) ([]round, error) {
	if !due[0].isFunction() {
		return run.send(ctx, due)
	}
	return run.runner.makeRounds(ctx, run.errands(due), func(ctx context.Context, _ errand) ([][]outcome, error) {
		return [][]outcome{{run.call(ctx, due[0].tallies[0].check)}}, nil
	})
}

// errands has each check tried on a trial's task, or through the test listener once for each task.
func (run *Run) errands(trials []*trial) []errand {
	errands := make([]errand, len(trials))
	for i, t := range trials {
		errands[i].Targets = []Target{t.target}
		if run.suite.listener() != nil {
			errands[i].Targets = slices.Repeat(errands[i].Targets, max(len(run.targets), 1))
		}
		if t.good == 0 {
			errands[i].WarmUp = new(t.deadline.Sub(run.runner.clock.Now()))
		}
	}
	return errands
}

func (run *Run) count(t *trial, r round) {
	if t.isFunction() && r.failed() {
		t.need = t.need.atLeast(afterRefusal)
	}
	switch {
	case r.failed() && r.cut && t.tallies[0].tries > 0:
		// The run's own end cut the round short, which says nothing of the task.
	case r.failed() && !r.final() && r.began.Before(run.settled):
		// The old tasks may have answered.
		t.retry(r.ended, run.settled)
	default:
		t.add(r)
	}
}

// Results has those of every task that is tracked, and then those of the functions and of the tasks that left.
func (run *Run) Results() (all []checkreport.Result) {
	for _, t := range slices.Concat(run.trials, run.functions) {
		all = append(all, run.resultsOf(t)...)
	}
	return append(all, run.dropped...)
}

func (run *Run) resultsOf(t *trial) []checkreport.Result {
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
