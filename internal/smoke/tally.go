package smoke

import (
	"cmp"
	"time"

	"github.com/cutover/cutover/internal/verdict"
)

// outcome is what came of one try.
type outcome struct {
	passed bool
	// notRun is set where nothing was sent, and final where no retry could do better.
	notRun, final bool
	// cut is set where our own deadline ended the try.
	cut bool
	// expected is the part of the check that was not met. Empty, it is all of it.
	expected string
	got      remark
	took     time.Duration
	// misrouted is set where the test listener might not have sent the request to the new tasks.
	misrouted bool

	// text is got, written out.
	text string
}

func notRun(why string) outcome {
	words := "no result, as " + why
	return outcome{notRun: true, got: remark{words: words}, text: words}
}

// tally is how one check has fared in one trial.
type tally struct {
	check           *check
	tries, failures int
	// last is the worst try of the latest round, and failure the try that best explains the latest failure.
	last, failure outcome
}

// add takes the tries of one round.
func (t *tally) add(tries []outcome) {
	worst := tries[0]
	for _, o := range tries {
		switch {
		case o.notRun:
		case o.passed:
			t.tries++
		case o.cut && t.failures > 0:
			// The try that had all the time that it needed says more.
			o = t.failure
		default:
			t.tries, t.failures = t.tries+1, t.failures+1
			o.got = remark{words: o.got.words}
			t.failure = o
		}
		if worst.passed || !o.passed && !o.notRun {
			worst = o
		}
	}
	t.last = worst
}

// passes counts the tries that passed.
func (t *tally) passes() int { return t.tries - t.failures }

func (t *tally) result(task, address string, o outcome) verdict.Result {
	return verdict.Result{
		Task: task, Address: address, Check: t.check.label, Passed: o.passed, NotRun: o.notRun,
		Expected: cmp.Or(o.expected, t.check.expected), Got: o.text,
		Tries: t.tries, Failures: t.failures, Millis: o.took.Milliseconds(),
	}.Bounded()
}
