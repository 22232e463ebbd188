package smoke

import (
	"fmt"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/lib/phrase"
)

// State is where a run stands.
type State int

// The states.
const (
	Pending State = iota
	Passed
	Failed
)

const (
	firstPause   = 250 * time.Millisecond
	longestPause = 4 * time.Second
	// lastRoundTime is for the round that starts as the warm-up ends.
	lastRoundTime = time.Second
	// noticeTime lets ECS report that a task which had passed has been taken away.
	noticeTime = 30 * time.Second
)

// trial judges one task, the test listener or one function by its rounds. It makes no request itself.
//
// Until its deadline a trial may fail any number of rounds, as a task does while it warms up. It passes on a streak
// of good rounds, which may run on past the deadline. A failure after a pass makes the streak much longer.
type trial struct {
	target  Target
	tallies []tally
	state   State
	// since is when the warm-up began, and deadline when it ends.
	since, deadline time.Time
	// due is when the next round should start.
	due   time.Time
	pause time.Duration

	need streak
	// good counts the good rounds in a row, the first of which began at goodSince.
	good      int
	goodSince time.Time
	// warmUp is how long it took to begin its first streak.
	warmUp time.Duration
}

func newTrial(checks []check, need streak, deadlineName string) *trial {
	t := &trial{need: need}
	for i := range checks {
		t.tallies = append(t.tallies, tally{check: &checks[i], last: notRun(deadlineName + " ended first")})
	}
	return t
}

func (t *trial) isFunction() bool { return t.tallies[0].check.Lambda != "" }

// restart forgets the streak and gives a new warm-up. What was counted stays.
func (t *trial) restart(at time.Time, timeout time.Duration) {
	t.state, t.since, t.deadline, t.due, t.pause, t.good = Pending, at, at.Add(timeout), at, firstPause, 0
}

func (r round) any(is func(outcome) bool) bool {
	return slices.ContainsFunc(r.tries, func(tries []outcome) bool { return slices.ContainsFunc(tries, is) })
}

func (r round) failed() bool { return r.any(func(o outcome) bool { return !o.Passed }) }
func (r round) final() bool  { return r.any(func(o outcome) bool { return o.Final }) }

func (t *trial) add(r round) {
	if late := r.began.Add(noticeTime); t.state == Passed && r.failed() && t.deadline.Before(late) {
		t.deadline = late
	}
	for i, tries := range r.tries {
		tally := &t.tallies[i]
		failures := tally.failures
		if tally.add(tries); tally.failures > failures && tally.passes() > 0 {
			t.need = t.need.atLeast(afterRelapse)
		}
	}
	switch {
	case !r.failed():
		if t.good++; t.good == 1 {
			t.goodSince = r.began
			t.noteWarmUp()
		}
		t.due, t.pause = r.began.Add(t.need.pace), firstPause
		if t.good >= t.need.rounds && r.began.Sub(t.goodSince) >= t.need.span {
			t.state = Passed
		}
	case r.final() || !r.began.Before(t.deadline) || !r.ended.Before(t.deadline.Add(lastRoundTime)):
		t.state = Failed
	default:
		t.retry(r.ended, t.deadline)
	}
}

// noteWarmUp has a task pass for as long as it failed, since one that flaps may have begun in a bad spell.
func (t *trial) noteWarmUp() {
	if t.warmUp > 0 || !t.goodSince.After(t.since) {
		return
	}
	if t.warmUp = t.goodSince.Sub(t.since); t.need.patient {
		t.need.span = max(t.need.span, min(t.warmUp, afterRelapse.span))
	}
}

// retry ends the streak, and has the next round start after a growing pause, or at the latest time.
func (t *trial) retry(now, latest time.Time) {
	t.state, t.good, t.due, t.pause = Pending, 0, now.Add(t.pause), min(2*t.pause, longestPause)
	if t.due.After(latest) {
		t.due = latest
	}
}

// results returns one result for each check.
func (t *trial) results() []checkreport.Result {
	results := make([]checkreport.Result, len(t.tallies))
	for i := range t.tallies {
		tally := &t.tallies[i]
		o := tally.last
		if t.state == Pending && t.good > 0 {
			// The run ended in the middle of a streak, so the check's last pass is not yet evidence.
			had := fmt.Sprintf("only %s in a row", phrase.Count(t.good, "good round"))
			if t.good >= t.need.rounds {
				had = fmt.Sprintf("good rounds for only %s", (t.due.Sub(t.goodSince) - t.need.pace).Round(time.Second))
			}
			o = notRun(fmt.Sprintf("it had %s, and needs %s", had, t.need))
			if tally.failures > 0 {
				o.NotRun, o.Expected = false, tally.failure.Expected
				o.Text = fmt.Sprintf("%s, where it needs %s; the last failure was %s", had, t.need, tally.failure.Text)
			}
		}
		results[i] = tally.result(t.target, o)
	}
	return results
}
