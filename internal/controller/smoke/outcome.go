package smoke

import (
	"cmp"
	"time"

	"github.com/cutover/cutover/internal/domain/checkreport"
)

// outcome is the result of one try of one check. Once renderOutcome has set Text, a probe may return it to the hook.
type outcome struct {
	Passed bool `json:"passed,omitempty"`
	// NotRun is set if nothing was sent. Final is set if a retry would fail in the same way.
	NotRun bool `json:"not_run,omitempty"`
	Final  bool `json:"final,omitempty"`
	// Interrupted is set if cutover's own deadline ended the try.
	Interrupted bool `json:"cut,omitempty"`
	// Misrouted is set if the test listener might not have sent the request to the new tasks.
	Misrouted bool `json:"misrouted,omitempty"`
	// Expected is the part of the check that was not met. If it is empty, the report shows the whole expectation.
	Expected string        `json:"expected,omitempty"`
	Text     string        `json:"text,omitempty"`
	Took     time.Duration `json:"took,omitempty"`

	// got is the message from which Text is rendered. It may hold a secret.
	got message
}

func notRun(why string) outcome {
	words := "no result, as " + why
	return outcome{NotRun: true, got: message{prefix: words}, Text: words}
}

// checkStats counts one check's tries and failures for one tracker.
type checkStats struct {
	check           *check
	tries, failures int
	// last is the worst try of the latest round, and failure is the try that best explains the latest failure.
	last, failure outcome
}

// add records the tries of one round.
func (s *checkStats) add(tries []outcome) {
	worst := tries[0]
	for _, o := range tries {
		switch {
		case o.NotRun:
		case o.Passed:
			s.tries++
		case o.Interrupted && s.failures > 0:
			// The earlier failure was not interrupted, so it explains more.
			o = s.failure
		default:
			s.tries, s.failures = s.tries+1, s.failures+1
			o.got = message{prefix: o.got.prefix}
			s.failure = o
		}
		if worst.Passed || !o.Passed && !o.NotRun {
			worst = o
		}
	}
	s.last = worst
}

// passes counts the tries that passed.
func (s *checkStats) passes() int { return s.tries - s.failures }

func (s *checkStats) result(target Target, o outcome) checkreport.Result {
	return checkreport.Result{
		Task: target.ID, Address: s.check.address(target), Check: s.check.label, Passed: o.Passed, NotRun: o.NotRun,
		Expected: cmp.Or(o.Expected, s.check.expected), Got: o.Text,
		Tries: s.tries, Failures: s.failures, Millis: o.Took.Milliseconds(),
	}.Bounded()
}
