package recorder

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/fleet"
	"github.com/cutover/cutover/internal/parallel"
	"github.com/cutover/cutover/internal/trigger"
)

// Remover deletes records. Only the setup function may.
type Remover interface {
	DeleteRecord(ctx context.Context, service string) error
}

// A new role takes IAM a while to spread, so the first tries may be denied.
const (
	installTries = 6
	installPause = 5 * time.Second
)

// ChangeRoster gives every configured service its record, since a missing one fails a plan, and
// deletes those of services that have left, since a frozen one would send traffic to an empty group.
func (r *Recorder) ChangeRoster(ctx context.Context, remover Remover, change trigger.RosterChange) error {
	if !change.Deleted() && change.Roster.Teardown == "" {
		return r.writeAll(ctx)
	}
	dropped := change.Dropped(func(service string) bool { _, ok := r.Config.Services[service]; return ok })
	return parallel.Each(dropped, 8, func(_ int, service string) error { return remover.DeleteRecord(ctx, service) })
}

func (r *Recorder) writeAll(ctx context.Context) error {
	ctx = fleet.AsSweep(ctx)
	services := fleet.All(r.Config)
	for try := 1; ; try++ {
		var (
			mu      sync.Mutex
			written = map[string]bool{}
			last    error
		)
		for batch := range slices.Chunk(services, fleet.Batch) {
			work := r.prepare(ctx, batch)
			err := fleet.Each(ctx, r.Log, batch, func(ctx context.Context, service config.Service) error {
				err := work(ctx, service)
				mu.Lock()
				defer mu.Unlock()
				written[service.Name] = err == nil
				return err
			})
			if err != nil {
				last = err
			}
		}
		services = slices.DeleteFunc(services, func(service config.Service) bool { return written[service.Name] })
		if len(services) == 0 || try == installTries || r.Clock.Sleep(ctx, installPause) != nil {
			return last
		}
	}
}
