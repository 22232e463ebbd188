package smoke

import (
	"cmp"
	"time"

	"github.com/cutover/cutover/internal/domain/checkreport"
)

// outcome is what came of one try. Once its Text is written, it is fit to leave a probe.
type outcome struct {
	Passed bool `json:"passed,omitempty"`
	// NotRun is set where nothing was sent, and Final where no retry could do better.
	NotRun bool `json:"not_run,omitempty"`
	Final  bool `json:"final,omitempty"`
	// Cut is set where our own deadline ended the try.
	Cut bool `json:"cut,omitempty"`
	// Misrouted is set where the test listener might not have sent the request to the new tasks.
	Misrouted bool `json:"misrouted,omitempty"`
	// Expected is the part of the check that was not met. Empty, it is all of it.
	Expected string        `json:"expected,omitempty"`
	Text     string        `json:"text,omitempty"`
	Took     time.Duration `json:"took,omitempty"`

	// got is what Text is written from. It may hold a secret.
	got remark
}

func notRun(why string) outcome {
	words := "no result, as " + why
	return outcome{NotRun: true, got: remark{words: words}, Text: words}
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
		case o.NotRun:
		case o.Passed:
			t.tries++
		case o.Cut && t.failures > 0:
			// The try that had all the time that it needed says more.
			o = t.failure
		default:
			t.tries, t.failures = t.tries+1, t.failures+1
			o.got = remark{words: o.got.words}
			t.failure = o
		}
		if worst.Passed || !o.Passed && !o.NotRun {
			worst = o
		}
	}
	t.last = worst
}

// passes counts the tries that passed.
func (t *tally) passes() int { return t.tries - t.failures }

func (t *tally) result(target Target, o outcome) checkreport.Result {
	return checkreport.Result{
		Task: target.ID, Address: t.check.address(target), Check: t.check.label, Passed: o.Passed, NotRun: o.NotRun,
		Expected: cmp.Or(o.Expected, t.check.expected), Got: o.Text,
		Tries: t.tries, Failures: t.failures, Millis: o.Took.Milliseconds(),
	}.Bounded()
}
