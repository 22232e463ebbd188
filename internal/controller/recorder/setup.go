package recorder

import (
	"context"
	"errors"
	"maps"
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

// RecordDeleter deletes records. Only the setup function has that permission.
type RecordDeleter interface {
	DeleteRecord(ctx context.Context, service string) error
}

// newRoleRetries outlasts the time that IAM takes to propagate a new role, during which calls are denied. The SDK does not
// retry a denied call.
var newRoleRetries = retry.Policy{Tries: 6, Pause: 5 * time.Second, Fixed: true}

// DeleteDropped deletes the records of services that were removed from the config. A record that is no longer updated would
// make Terraform send traffic to an empty target group.
func (r *Recorder) DeleteDropped(ctx context.Context, deleter RecordDeleter, change trigger.SetupRequest) error {
	dropped := change.Dropped(func(service string) bool { _, ok := r.Config.Services[service]; return ok })
	if change.Deleted() && change.Properties.Teardown != "" {
		dropped = slices.AppendSeq(dropped, maps.Keys(r.Config.Registered()))
	}
	return DeleteRecords(ctx, deleter, dropped)
}

// DeleteRecords deletes the records of some services.
func DeleteRecords(ctx context.Context, deleter RecordDeleter, services []string) error {
	return parallel.Each(services, 8, func(_ int, service string) error { return deleter.DeleteRecord(ctx, service) })
}

// WriteAll writes the record of every configured service, since a missing record fails a Terraform plan. If a record can't be
// written, the error is logged and a later sweep writes it.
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
