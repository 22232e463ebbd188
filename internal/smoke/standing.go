package smoke

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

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
	if s.last = o; !o.notRun {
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

// failUnsteady explains a task whose time ran out after at most best good rounds in a row. If each check passed its
// last try, it blames those that failed earlier or, with none, all of them.
func (t *trial) failUnsteady(best int) {
	lastFailed := slices.ContainsFunc(t.standings, func(s standing) bool { return !s.last.passed })
	if lastFailed && best == 0 {
		return
	}
	words := fmt.Sprintf("only %d of the %d passes in a row that check_passes asks for, before %s", best, t.suite.passes, t.runner.Deadline)
	if t.suite.passes == 1 {
		words = "no round in which every check held before " + t.runner.Deadline
	}
	blamed := slices.ContainsFunc(t.standings, func(s standing) bool { return s.failure != nil })
	for i := range t.standings {
		switch s := &t.standings[i]; {
		case lastFailed && (s.last.passed || s.last.notRun):
		case s.failure != nil:
			s.last = *s.failure
			s.last.got = s.last.got.after(words + "; the last failure was ")
		case !blamed:
			s.last = outcome{got: remark{words: words}, took: s.last.took}
		}
	}
}

// secrets returns what a report must hide. The set is built on first use, as a run that passes needs none.
func (s *Suite) secrets(learned []string) func() *redact.Set {
	return sync.OnceValue(func() *redact.Set {
		all := slices.AppendSeq(slices.Clone(learned), maps.Values(s.facts.Secrets))
		slices.Sort(all)
		return redact.New(slices.Compact(all)...)
	})
}

// memory is the values that a task's rounds have learned, oldest first.
type memory [][]string

// add forgets the oldest rounds once they take much room. A last try can be in either of the last two.
func (m *memory) add(learned []string) {
	const room = 32 << 10
	*m = append(*m, learned)
	size := 0
	for i, round := range slices.Backward(*m) {
		for _, value := range round {
			size += len(value)
		}
		if size > room && i < len(*m)-2 {
			*m = slices.Delete(*m, 0, i+1)
			return
		}
	}
}
