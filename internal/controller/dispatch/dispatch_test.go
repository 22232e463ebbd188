package dispatch_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/dispatch"
	"github.com/cutover/cutover/internal/lib/fault"
)

func TestOneServicesFailureHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		healthyDone := make(chan struct{})
		services := []config.Service{{Name: "hangs"}, {Name: "panics"}, {Name: "healthy"}}
		err := dispatch.Each(t.Context(), slog.New(slog.NewTextHandler(&log, nil)), services, func(ctx context.Context, service config.Service) error {
			switch service.Name {
			case "hangs":
				<-healthyDone
				<-ctx.Done()
			case "panics":
				panic("boom")
			default:
				close(healthyDone)
			}
			return ctx.Err()
		})
		if _, panicked := errors.AsType[*fault.Panic](err); !panicked || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("error = %v, want the panic and the timeout", err)
		}
		if got := log.String(); strings.Count(got, "code=service_error") != 2 || strings.Contains(got, "service=healthy") {
			t.Errorf("want a line for each of the two failures, got:\n%s", got)
		}
	})
}

type cursor string

func (c *cursor) LoadCursor(context.Context, string) (string, error) { return string(*c), nil }

func (c *cursor) SaveCursor(_ context.Context, _, service string) error {
	*c = cursor(service)
	return nil
}

func TestSweepsThatRunShortTakeTurnsFairly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := &config.Config{Services: map[string]config.Service{}}
		for i := range 500 {
			name := fmt.Sprintf("service-%d", i)
			cfg.Services[name] = config.Service{Name: name}
		}
		var mu sync.Mutex
		visits := map[string]int{}
		sweep := dispatch.Sweep{Config: cfg, Cursors: new(cursor), Log: slog.New(slog.DiscardHandler), Prepare: func(context.Context, []config.Service) dispatch.Work {
			return func(ctx context.Context, service config.Service) error {
				time.Sleep(4 * time.Second)
				mu.Lock()
				defer mu.Unlock()
				visits[service.Name]++
				return ctx.Err()
			}
		}}
		// Each sweep has time for 192 services.
		for range 7 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			sweep.Run(ctx)
			cancel()
		}
		if counts := slices.Collect(maps.Values(visits)); len(counts) != 500 || slices.Min(counts) != 2 || slices.Max(counts) != 3 {
			t.Errorf("%d services were seen, between %d and %d times", len(counts), slices.Min(counts), slices.Max(counts))
		}
	})
}
