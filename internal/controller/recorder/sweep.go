package recorder

import (
	"context"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/dispatch"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/lib/metrics"
	"github.com/cutover/cutover/shared/record"
)

// prepare is for the sweep, which mostly finds nothing changed and then writes nothing. It reads the
// records after AWS, so that it sees the ticket of any older observation that has yet to land.
func (r *Recorder) prepare(ctx context.Context, services []config.Service) dispatch.Work {
	snapshots, err := r.Platform.SnapshotAll(ctx, services)
	var records map[string]record.Record
	if err == nil {
		records, err = r.Store.ReadRecords(ctx, services)
	}
	check := func(ctx context.Context, service config.Service) (record.Record, error) {
		if err != nil {
			return r.sweepAlone(ctx, service)
		}
		stored, found := records[service.Name]
		live := routing.Describe(service.Name, snapshots[service.Name])
		// A deployment's tasks never change their images.
		live.Images = stored.Images
		if found && same(stored, live) {
			return live, nil
		}
		return r.Refresh(ctx, service)
	}
	return func(ctx context.Context, service config.Service) error {
		live, err := check(ctx, service)
		if err == nil && live.Status == record.Mismatch {
			metrics.Put(ctx, r.Log, r.Config.Name, service.Name, metrics.Mismatch, 1)
		}
		return err
	}
}

// sweepAlone is for a service whose batch could not be read.
func (r *Recorder) sweepAlone(ctx context.Context, service config.Service) (record.Record, error) {
	live, err := r.observe(ctx, service)
	if err != nil {
		return live, err
	}
	if stored, err := r.alreadyStored(ctx, live); stored != nil || err != nil {
		return live, err
	}
	return r.Refresh(ctx, service)
}
