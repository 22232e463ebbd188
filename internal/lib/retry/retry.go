// Package retry repeats a conditional write that someone else got ahead of.
package retry

import (
	"context"
	"errors"
	"time"

	"github.com/cutover/cutover/internal/lib/clock"
	"github.com/cutover/cutover/internal/lib/fault"
)

const repeats = 8

// OnConflict runs work, and again after a growing pause each time that it fails with fault.ErrConflict.
// It returns the last error of work's, or the context's if that ends during a pause.
func OnConflict(ctx context.Context, c clock.Clock, firstPause time.Duration, work func() error) error {
	for try := 0; ; try++ {
		if err := work(); !errors.Is(err, fault.ErrConflict) || try == repeats {
			return err
		}
		if err := c.Sleep(ctx, clock.Backoff(firstPause, try)); err != nil {
			return err
		}
	}
}
