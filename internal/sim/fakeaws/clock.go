package fakeaws

import (
	"context"
	"fmt"
	"time"
)

// Now is the virtual time.
func (s *Sim) Now() time.Time { return s.Cloud.Now() }

// Advance moves the clock on by d, and returns once all that fell due has happened. Advance(0) waits
// for the functions that are running.
func (s *Sim) Advance(d time.Duration) { s.Cloud.Advance(d) }

// AdvanceUntil moves the clock a second at a time until done, and fails once the limit has passed.
// Done is asked with no lock held and no function at work.
func (s *Sim) AdvanceUntil(limit time.Duration, done func() bool) error {
	end := s.Now().Add(limit)
	for s.Advance(0); !done(); s.Advance(min(time.Second, end.Sub(s.Now()))) {
		if !s.Now().Before(end) {
			return fmt.Errorf("still waiting after %v of virtual time", limit)
		}
	}
	return nil
}

// Run lets the clock flow at speed times real time until the context ends, for callers that wait by
// their own clocks. Time spent in functions is not made up for afterwards.
func (s *Sim) Run(ctx context.Context, speed float64) {
	const tick = 20 * time.Millisecond
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			s.Advance(time.Duration(float64(tick) * speed))
		case <-ctx.Done():
			return
		}
	}
}
