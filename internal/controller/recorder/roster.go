package recorder

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/dispatch"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/internal/lib/parallel"
	"github.com/cutover/cutover/internal/lib/priority"
)

// RecordDeleter deletes records. Only the setup function may.
type RecordDeleter interface {
	DeleteRecord(ctx context.Context, service string) error
}

// A new role takes IAM a while to spread, so the first tries may be denied.
const (
	installTries = 6
	installPause = 5 * time.Second
)

// DeleteServiceSet deletes the records of services that have left, since a frozen
// record would send traffic to an empty group.
func (r *Recorder) DeleteServiceSet(ctx context.Context, remover RecordDeleter, change trigger.ServiceSetChange) error {
	dropped := change.Dropped(func(service string) bool { _, ok := r.Config.Services[service]; return ok })
	return parallel.Each(dropped, 8, func(_ int, service string) error { return remover.DeleteRecord(ctx, service) })
}

// WriteAll gives every configured service its record, since a missing one fails a plan. A record that can't be
// written is logged, and left to the sweep.
func (r *Recorder) WriteAll(ctx context.Context) {
	ctx = priority.Background(ctx)
	services := dispatch.All(r.Config)
	for try := 1; ; try++ {
		var (
			mu   sync.Mutex
			done = map[string]bool{}
		)
		for batch := range slices.Chunk(services, dispatch.Batch) {
			work := r.prepare(ctx, batch)
			_ = dispatch.Each(ctx, r.Log, batch, func(ctx context.Context, service config.Service) error {
				err := work(ctx, service)
				mu.Lock()
				defer mu.Unlock()
				done[service.Name] = err == nil || fault.Permanent(err) && !errors.Is(err, fault.ErrDenied)
				return err
			})
		}
		services = slices.DeleteFunc(services, func(service config.Service) bool { return done[service.Name] })
		if len(services) == 0 || try == installTries || r.Clock.Sleep(ctx, installPause) != nil {
			return
		}
	}
}
