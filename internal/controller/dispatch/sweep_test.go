package dispatch_test

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/dispatch"
	"github.com/cutover/cutover/internal/lib/clock"
	"github.com/cutover/cutover/internal/lib/fault"
)

// sweepUntilDone returns how many sweeps it takes until each service's work has succeeded once, or gives up after ten.
func sweepUntilDone(t *testing.T, services int, work dispatch.Work) (sweeps int) {
	cfg := &config.Config{Services: map[string]config.Service{}}
	for i := range services {
		name := fmt.Sprintf("service-%03d", i)
		cfg.Services[name] = config.Service{Name: name}
	}
	var mu sync.Mutex
	done := map[string]bool{}
	sweep := dispatch.Sweep{Config: cfg, Cursors: new(cursor), Log: slog.New(slog.DiscardHandler), HasLongRead: func(config.Service) bool { return true }}
	sweep.Prepare = func(context.Context, []config.Service) dispatch.Work {
		return func(ctx context.Context, service config.Service) error {
			if err := work(ctx, service); err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			done[service.Name] = true
			return nil
		}
	}
	for ; len(done) < services && sweeps < 10; sweeps++ {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		sweep.Run(ctx)
		<-ctx.Done()
		cancel()
	}
	return sweeps
}

func TestLongReadingsOnOneQuotaAllGetDone(t *testing.T) {
	for _, c := range []struct{ services, pages, sweeps int }{{40, 10, 1}, {40, 20, 2}, {16, 40, 2}, {12, 70, 2}} {
		synctest.Test(t, func(t *testing.T) {
			quota := rate.NewLimiter(10, 50)
			sweeps := sweepUntilDone(t, c.services, func(ctx context.Context, _ config.Service) error {
				for range c.pages {
					if quota.Wait(ctx) != nil {
						return fault.ErrThrottled
					}
					time.Sleep(20 * time.Millisecond)
				}
				return nil
			})
			if sweeps != c.sweeps {
				t.Errorf("%+v took %d sweeps", c, sweeps)
			}
		})
	}
}

func TestAServiceThatBeganTooLateToFinishGoesFirstNextTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The third group of 16 workers starts after 44 seconds.
		sweeps := sweepUntilDone(t, 40, func(ctx context.Context, _ config.Service) error {
			dispatch.EndLongRead(ctx)
			return clock.System{}.Sleep(ctx, 22*time.Second)
		})
		if sweeps != 2 {
			t.Errorf("it took %d sweeps", sweeps)
		}
	})
}
