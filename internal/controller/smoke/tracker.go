package smoke

import (
	"fmt"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/lib/phrase"
)

// State says whether a run has passed, has failed or is still going.
type State int

// A run is Pending until it has Passed or Failed.
const (
	Pending State = iota
	Passed
	Failed
)

const (
	firstPause   = 250 * time.Millisecond
	longestPause = 4 * time.Second
	// lastRoundTime is the time allowed for the round that starts as the warm-up ends.
	lastRoundTime = time.Second
	// ecsReportDelay is the time allowed for ECS to report that a task which had passed was stopped.
	ecsReportDelay = 30 * time.Second
)

// tracker decides from its rounds whether one task, the test listener or one function passes. It sends no request.
//
// Until the deadline any number of rounds may fail, as they do while a task warms up. The tracker passes on a streak
// of good rounds, which may run on past the deadline. A failure after a pass makes the required streak much longer.
type tracker struct {
	target Target
	stats  []checkStats
	state  State
	// since is when the warm-up began, and deadline when it ends.
	since, deadline time.Time
	// due is when the next round should start.
	due   time.Time
	pause time.Duration

	required streak
	// goodRounds counts the consecutive good rounds, the first of which began at goodSince.
	goodRounds int
	goodSince  time.Time
	// warmUp is how long the task took to begin its first streak.
	warmUp time.Duration
}

func newTracker(checks []check, required streak, deadlineName string) *tracker {
	t := &tracker{required: required}
	for i := range checks {
		t.stats = append(t.stats, checkStats{check: &checks[i], last: notRun(deadlineName + " ended first")})
	}
	return t
}

func (t *tracker) isFunction() bool { return t.stats[0].check.Lambda != "" }

// restart resets the streak and starts a new warm-up. The counts of tries and failures are kept.
func (t *tracker) restart(at time.Time, timeout time.Duration) {
	t.state, t.since, t.deadline, t.due, t.pause, t.goodRounds = Pending, at, at.Add(timeout), at, firstPause, 0
}

func (r round) any(is func(outcome) bool) bool {
	return slices.ContainsFunc(r.tries, func(tries []outcome) bool { return slices.ContainsFunc(tries, is) })
}

func (r round) failed() bool { return r.any(func(o outcome) bool { return !o.Passed }) }
func (r round) final() bool  { return r.any(func(o outcome) bool { return o.Final }) }

func (t *tracker) add(r round) {
	if late := r.began.Add(ecsReportDelay); t.state == Passed && r.failed() && t.deadline.Before(late) {
		t.deadline = late
	}
	for i, tries := range r.tries {
		stats := &t.stats[i]
		failures := stats.failures
		if stats.add(tries); stats.failures > failures && stats.passes() > 0 {
			t.required = t.required.atLeast(flakyStreak)
		}
	}
	switch {
	case !r.failed():
		if t.goodRounds++; t.goodRounds == 1 {
			t.goodSince = r.began
			t.recordWarmUp()
		}
		t.due, t.pause = r.began.Add(t.required.interval), firstPause
		if t.goodRounds >= t.required.rounds && r.began.Sub(t.goodSince) >= t.required.span {
			t.state = Passed
		}
	case r.final() || !r.began.Before(t.deadline) || !r.ended.Before(t.deadline.Add(lastRoundTime)):
		t.state = Failed
	default:
		t.retry(r.ended, t.deadline)
	}
}

// recordWarmUp makes a task pass for as long as it first failed, since what looks like a warm-up may be a flapping task's bad
// period.
func (t *tracker) recordWarmUp() {
	if t.warmUp > 0 || !t.goodSince.After(t.since) {
		return
	}
	if t.warmUp = t.goodSince.Sub(t.since); t.required.growsWithWarmUp {
		t.required.span = max(t.required.span, min(t.warmUp, flakyStreak.span))
	}
}

// retry ends the streak, and schedules the next round after a growing pause, but no later than latest.
func (t *tracker) retry(now, latest time.Time) {
	t.state, t.goodRounds, t.due, t.pause = Pending, 0, now.Add(t.pause), min(2*t.pause, longestPause)
	if t.due.After(latest) {
		t.due = latest
	}
}

// results returns one result for each check.
func (t *tracker) results() []checkreport.Result {
	results := make([]checkreport.Result, len(t.stats))
	for i := range t.stats {
		stats := &t.stats[i]
		o := stats.last
		if t.state == Pending && t.goodRounds > 0 {
			// The run ended in the middle of a streak, so the check's last pass is not yet evidence.
			had := fmt.Sprintf("only %s in a row", phrase.Count(t.goodRounds, "good round"))
			if t.goodRounds >= t.required.rounds {
				had = fmt.Sprintf("good rounds for only %s", (t.due.Sub(t.goodSince) - t.required.interval).Round(time.Second))
			}
			o = notRun(fmt.Sprintf("it had %s, and needs %s", had, t.required))
			if stats.failures > 0 {
				o.NotRun, o.Expected = false, stats.failure.Expected
				o.Text = fmt.Sprintf("%s, where it needs %s; the last failure was %s", had, t.required, stats.failure.Text)
			}
		}
		results[i] = stats.result(t.target, o)
	}
	return results
}
