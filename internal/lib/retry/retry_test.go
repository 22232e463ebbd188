package retry_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cutover/cutover/internal/lib/clock"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/internal/lib/retry"
)

func TestOnlyAConflictIsTriedAgainAndNotForEver(t *testing.T) {
	for name, c := range map[string]struct {
		conflicts  int
		then, want error
		limit      time.Duration
		tries      int
	}{
		"it lands in the end": {2, nil, nil, time.Hour, 3},
		"another error":       {0, fault.ErrThrottled, fault.ErrThrottled, time.Hour, 1},
		"it never lands":      {100, nil, fault.ErrConflict, time.Hour, 9},
		"the time runs out":   {100, nil, context.DeadlineExceeded, time.Millisecond, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), c.limit)
			defer cancel()
			tries := 0
			err := retry.OnConflict(ctx, clock.System{}, time.Second, func() error {
				if tries++; tries <= c.conflicts {
					return fault.ErrConflict
				}
				return c.then
			})
			if !errors.Is(err, c.want) || tries != c.tries {
				t.Errorf("%s: %v after %d tries, want %v after %d", name, err, tries, c.want, c.tries)
			}
		})
	}
}

func TestAFixedPauseDoesNotGrow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		err := retry.Do(t.Context(), clock.System{}, retry.Policy{Tries: 4, Pause: time.Second, Fixed: true}, func() error { return fault.ErrDenied })
		if took := time.Since(began); !errors.Is(err, fault.ErrDenied) || took != 3*time.Second {
			t.Errorf("%v after %s, want the last error after three pauses of a second", err, took)
		}
	})
}
