package recorder

import (
	"context"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/dispatch"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/lib/metrics"
	"github.com/cutover/cutover/shared/record"
)

// prepare reads a batch of services for the sweep, which usually finds no change and writes nothing. It reads the records after
// the snapshots, so that it sees the fencing token of any older observation that has yet to be written.
func (r *Recorder) prepare(ctx context.Context, services []config.Service) dispatch.Work {
	snapshots, err := r.Platform.SnapshotAll(ctx, services)
	var records map[string]record.Record
	if err == nil {
		records, err = r.Store.ReadRecords(ctx, services)
	}
	check := func(ctx context.Context, service config.Service) (record.Record, error) {
		if err != nil {
			return r.sweepOne(ctx, service)
		}
		stored, found := records[service.Name]
		live := routing.Describe(service.Name, snapshots[service.Name])
		// SnapshotAll omits images. The stored images are still right, because a deployment's tasks never change their images.
		live.Images = stored.Images
		if found && sameRecord(stored, live) {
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

// sweepOne checks one service's record with its own reads, after the batch read has failed.
func (r *Recorder) sweepOne(ctx context.Context, service config.Service) (record.Record, error) {
	live, err := r.observe(ctx, service)
	if err != nil {
		return live, err
	}
	if stored, err := r.alreadyStored(ctx, live); stored != nil || err != nil {
		return live, err
	}
	return r.Refresh(ctx, service)
}
