package smoke

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/fault"
	"github.com/cutover/cutover/internal/verdict"
)

// trial is all the rounds on one task.
type trial struct {
	runner *Runner
	suite  *Suite
	target Target
	slots  turn

	standings []standing
	learned   memory
}

// hiding turns a panic into an error that shows no secret.
func (t *trial) hiding(work func()) error {
	err := fault.Catch(func() error { work(); return nil })
	if p, ok := errors.AsType[*fault.Panic](err); ok {
		p.Value = t.suite.secrets(slices.Concat(t.learned...))().Hide(p.Value, errorLimit)
	}
	return err
}

func (t *trial) run(ctx context.Context) []verdict.Result {
	if len(t.suite.requests) == 0 {
		return nil
	}
	for i := range t.suite.requests {
		t.standings = append(t.standings, t.runner.newStanding(&t.suite.requests[i]))
	}
	streak, best, backoff := 0, 0, firstPause
	for t.round(ctx) {
		pause := passPause
		if !slices.ContainsFunc(t.standings, func(s standing) bool { return !s.last.passed }) {
			if streak++; streak == t.suite.passes {
				return t.results()
			}
			best = max(best, streak)
		} else if t.retrying() {
			streak, pause, backoff = 0, backoff, min(2*backoff, longestPause)
		} else {
			break
		}
		if t.runner.clock.Sleep(ctx, pause) != nil {
			break
		}
	}
	t.failUnsteady(best)
	return t.results()
}

// round tries every check once, and reports whether there was time to.
func (t *trial) round(ctx context.Context) bool {
	if !t.slots.await(ctx) {
		return false
	}
	defer t.slots.release()
	v := t.runner.newVisit(t.suite)
	defer func() { t.learned.add(v.learned) }()
	for i := range t.standings {
		s := &t.standings[i]
		if ctx.Err() != nil || !s.note(ctx, v.try(ctx, s.check.aim(t.target), s.check)) {
			return false
		}
	}
	return true
}

// retrying reports whether a failed round has a failure that time could mend.
func (t *trial) retrying() bool {
	i := slices.IndexFunc(t.standings, func(s standing) bool { return !s.last.passed && !s.last.final && !s.last.notRun })
	if i < 0 {
		return false
	}
	t.runner.judging.take()
	defer t.runner.judging.release()
	secrets := t.suite.secrets(slices.Concat(t.learned...))
	for j := range t.standings {
		t.standings[j].seal(secrets)
	}
	if s := &t.standings[i]; t.runner.Retrying != nil {
		t.runner.Retrying(s.result(t.target.ID, s.check.aim(t.target).address(), secrets))
	}
	return true
}

func (t *trial) results() []verdict.Result {
	t.runner.judging.take()
	defer t.runner.judging.release()
	secrets := t.suite.secrets(slices.Concat(t.learned...))
	results := make([]verdict.Result, len(t.standings))
	for i := range t.standings {
		s := &t.standings[i]
		results[i] = s.result(t.target.ID, s.check.aim(t.target).address(), secrets)
	}
	return results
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
