package smoke

import (
	"cmp"
	"context"
	"time"

	"github.com/cutover/cutover/internal/redact"
	"github.com/cutover/cutover/internal/verdict"
)

// standing is how one check has fared on one task.
type standing struct {
	check *check
	tries int
	last  outcome
	// failure is the latest, which explains a check that passes only now and then.
	failure *outcome
}

func (r *Runner) newStanding(c *check) standing {
	return standing{check: c, last: notRun(r.Deadline + " ended first")}
}

// note takes a try's outcome, and reports whether the try had all the time that it needed.
func (s *standing) note(ctx context.Context, o outcome) bool {
	cut := !o.passed && ctx.Err() != nil
	if cut && s.tries > 0 {
		// Our own deadline cut this try short, so the last one says more.
		return false
	}
	s.last = o
	if !o.notRun {
		s.tries++
		if !o.passed {
			s.failure = &o
		}
	}
	return !cut
}

func (s *standing) result(task, address string, secrets func() *redact.Set) verdict.Result {
	return verdict.Result{
		Task: task, Address: address, Check: s.check.label, Passed: s.last.passed, NotRun: s.last.notRun,
		Expected: cmp.Or(s.last.expected, s.check.expected), Got: s.last.got.text(secrets),
		Tries: s.tries, Millis: s.last.took.Milliseconds(),
	}.Bounded()
}

// seal writes out the latest failure, which may be kept for longer than the values to hide in it.
func (s *standing) seal(secrets func() *redact.Set) {
	if s.failure != nil {
		s.failure.got = remark{words: s.failure.got.text(secrets)}
	}
}

// outcome is what came of one try.
type outcome struct {
	passed bool
	// notRun is set where nothing was sent, and final where no retry could do better.
	notRun, final bool
	// expected is the part of the check that was not met. Empty, it is all of it.
	expected string
	got      remark
	took     time.Duration
}

func notRun(why string) outcome {
	return outcome{notRun: true, got: remark{words: "no result, as " + why}}
}
