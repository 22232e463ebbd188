package fleet_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/cutover/cutover/internal/fault"
	"github.com/cutover/cutover/internal/fleet"
	"github.com/cutover/cutover/shared/config"
)

func TestOneServicesTroubleHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		healthyDone := make(chan struct{})
		services := []config.Service{{Name: "hangs"}, {Name: "panics"}, {Name: "healthy"}}
		err := fleet.Each(t.Context(), slog.New(slog.NewTextHandler(&log, nil)), services, func(ctx context.Context, service config.Service) error {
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
