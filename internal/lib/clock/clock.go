// Package clock tells the time and waits, in a form that tests can replace.
package clock

import (
	"context"
	"math/rand/v2"
	"time"
)

// Clock tells the time as AWS sees it.
type Clock interface {
	Now() time.Time
	// Sleep returns the context's error if the context ends first.
	Sleep(ctx context.Context, d time.Duration) error
}

// System is this machine's clock.
type System struct{}

// Now implements Clock.
func (System) Now() time.Time { return time.Now().UTC() }

// Sleep implements Clock.
func (System) Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-timer.C:
		return nil
	}
}

// Backoff returns a random pause that doubles with each attempt, so that concurrent writers stop colliding.
func Backoff(base time.Duration, attempt int) time.Duration {
	pause := base << min(attempt, 5)
	return pause/2 + rand.N(pause/2)
}

// BeforeDeadline returns a context that ends before ctx does: by the margin, or by 1/parts of the time left if that is less.
func BeforeDeadline(ctx context.Context, margin time.Duration, parts int) (context.Context, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, deadline.Add(-min(margin, time.Until(deadline)/time.Duration(parts))))
}
