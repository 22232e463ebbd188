package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing/synctest"
	"time"
)

// moment is a time since the history began. No two steps share one.
type moment = time.Duration

var (
	epoch      = time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)
	errCrashed = errors.New("the function crashed")
)

// scheduler runs one step at a time, so that the seed alone decides the order. The bubble's own
// clock never moves: no context notices that its deadline has passed.
type scheduler struct {
	rng    *rand.Rand
	now    moment
	agenda []step
	// trace is nil unless the steps are to be kept.
	trace []string

	mu      sync.Mutex
	parked  []*call
	endings []func()
}

type step struct {
	at moment
	do func()
}

// invocation is one run of a function.
type invocation struct {
	name              string
	crashed, troubled bool
	// command is the operator's that it carries, if any.
	command *command
	// looked is when it last had the state, and saw is what the moving tags then named.
	looked moment
	// listed is when it had last had the state, as it last read tags.
	listed moment
	saw    images
	// observes is set where its config says mode: observe.
	observes bool
	// observed is when it last read the routes for a record.
	observed span
}

// call is an invocation waiting at a port.
type call struct {
	from   *invocation
	name   string
	effect func() error
	reply  chan error
}

type invocationKey struct{}

func caller(ctx context.Context) *invocation { return ctx.Value(invocationKey{}).(*invocation) }

func (s *scheduler) at(at moment, do func()) {
	i, _ := slices.BinarySearchFunc(s.agenda, at+1, func(st step, at moment) int { return cmp.Compare(st.at, at) })
	s.agenda = slices.Insert(s.agenda, i, step{at, do})
}

func (s *scheduler) after(d time.Duration, do func()) { s.at(s.now+d, do) }

func (s *scheduler) between(low, high time.Duration) time.Duration {
	return low + time.Duration(s.rng.Int64N(int64(high-low)))
}

func (s *scheduler) chance(p float64) bool { return s.rng.Float64() < p }

func (s *scheduler) note(words ...string) {
	if s.trace != nil {
		s.trace = append(s.trace, fmt.Sprintf("%9.3f %s", s.now.Seconds(), words))
	}
}

// start runs a function, and then ended on the scheduler's own goroutine.
func (s *scheduler) start(inv *invocation, run func(context.Context) error, ended func(error)) {
	go func() {
		err := run(context.WithValue(context.Background(), invocationKey{}, inv))
		s.mu.Lock()
		defer s.mu.Unlock()
		s.endings = append(s.endings, func() {
			if inv.crashed {
				err = errCrashed
			}
			ended(err)
		})
	}()
}

// park waits for the call's fate. Only the scheduler runs effects, so the model needs no lock.
func (s *scheduler) park(ctx context.Context, name string, effect func() error) error {
	c := &call{from: caller(ctx), name: name, effect: effect, reply: make(chan error, 1)}
	if c.from.crashed {
		return errCrashed
	}
	s.mu.Lock()
	s.parked = append(s.parked, c)
	s.mu.Unlock()
	return <-c.reply
}

// read is park for a call that can't be refused.
func (s *scheduler) read(ctx context.Context, name string, effect func()) error {
	return s.park(ctx, name, func() error { effect(); return nil })
}

// run takes steps until none is left. A step wakes at most one invocation.
func (s *scheduler) run(dispatch func(*call)) {
	for len(s.agenda) > 0 {
		next := s.agenda[0]
		s.agenda = slices.Delete(s.agenda, 0, 1)
		s.now = max(next.at, s.now+time.Microsecond)
		next.do()
		synctest.Wait()
		parked, endings := s.parked, s.endings
		s.parked, s.endings = nil, nil
		slices.SortFunc(parked, func(a, b *call) int { return cmp.Compare(a.name, b.name) })
		for _, c := range parked {
			dispatch(c)
		}
		for _, ended := range endings {
			s.after(0, ended)
		}
	}
}

// Now implements clock.Clock.
func (s *scheduler) Now() time.Time { return epoch.Add(s.now) }

// Sleep implements clock.Clock. The seed sets the pause, since the caller's has unseeded jitter.
func (s *scheduler) Sleep(ctx context.Context, _ time.Duration) error {
	return s.read(ctx, callSleep, func() {})
}
