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
	"github.com/cutover/cutover/internal/lib/retry"
)

// RecordDeleter deletes records. Only the setup function may.
type RecordDeleter interface {
	DeleteRecord(ctx context.Context, service string) error
}

// newRoleRetries outlasts the time that IAM takes to spread a new role, during which calls are denied. The SDK does not
// retry a denied call.
var newRoleRetries = retry.Policy{Tries: 6, Pause: 5 * time.Second, Fixed: true}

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
	_ = retry.Do(ctx, r.Clock, newRoleRetries, func() error {
		var done sync.Map
		for batch := range slices.Chunk(services, dispatch.Batch) {
			work := r.prepare(ctx, batch)
			_ = dispatch.Each(ctx, r.Log, batch, func(ctx context.Context, service config.Service) error {
				err := work(ctx, service)
				if err == nil || fault.Permanent(err) && !errors.Is(err, fault.ErrDenied) {
					done.Store(service.Name, true)
				}
				return err
			})
		}
		services = slices.DeleteFunc(services, func(service config.Service) bool { _, ok := done.Load(service.Name); return ok })
		if len(services) > 0 {
			return errors.New("some records are still to be written")
		}
		return nil
	})
}
