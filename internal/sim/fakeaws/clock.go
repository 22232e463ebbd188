package fakeaws

import (
	"context"
	"fmt"
	"time"
)

// Now returns the virtual time.
func (s *Sim) Now() time.Time { return s.Cloud.Now() }

// Advance moves the clock forward by d, and returns once everything that was due in that time has happened. Advance(0)
// waits for the Lambda functions that are running.
func (s *Sim) Advance(d time.Duration) { s.Cloud.Advance(d) }

// AdvanceUntil moves the clock a second at a time until done returns true, and fails once the limit has passed. It
// calls done with no lock held and no Lambda function running.
func (s *Sim) AdvanceUntil(limit time.Duration, done func() bool) error {
	end := s.Now().Add(limit)
	for s.Advance(0); !done(); s.Advance(min(time.Second, end.Sub(s.Now()))) {
		if !s.Now().Before(end) {
			return fmt.Errorf("still waiting after %v of virtual time", limit)
		}
	}
	return nil
}

// Run advances the clock at speed times real time until the context ends. It is for clients that wait in real time. The
// clock stops while a Lambda function runs, and does not catch up afterwards.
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
