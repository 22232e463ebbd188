// Package retry repeats work that has failed, with a pause between tries.
package retry

import (
	"context"
	"errors"
	"time"

	"github.com/cutover/cutover/internal/lib/clock"
	"github.com/cutover/cutover/internal/lib/fault"
)

// Policy says which errors are tried again, how often, and how soon.
type Policy struct {
	// Tries includes the first try.
	Tries int
	// Pause is the base of clock.Backoff, which doubles it with each try. With Fixed, it is the length of every pause.
	Pause time.Duration
	Fixed bool
	// Retryable reports whether an error deserves another try. If it is nil, every error does.
	Retryable func(error) bool
}

// Do runs work until it succeeds or the policy allows no further try. It returns work's last error, or the
// context's error if the context ends during a pause.
func Do(ctx context.Context, c clock.Clock, p Policy, work func() error) error {
	for try := 1; ; try++ {
		if err := work(); err == nil || try >= p.Tries || p.Retryable != nil && !p.Retryable(err) {
			return err
		}
		pause := p.Pause
		if !p.Fixed {
			pause = clock.Backoff(p.Pause, try-1)
		}
		if err := c.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// OnConflict is Do for a conditional write. It tries again each time that work fails with fault.ErrConflict, which
// the SDK never retries, because the work must read again before it writes.
func OnConflict(ctx context.Context, c clock.Clock, firstPause time.Duration, work func() error) error {
	return Do(ctx, c, Policy{Tries: 9, Pause: firstPause, Retryable: func(err error) bool { return errors.Is(err, fault.ErrConflict) }}, work)
}
