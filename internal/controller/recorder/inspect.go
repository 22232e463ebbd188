package recorder

import (
	"context"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/shared/record"
)

// Inspect is Refresh for a caller that also needs the snapshot behind the record. It makes no extra AWS calls.
func (r *Recorder) Inspect(ctx context.Context, service config.Service) (record.Record, routing.Snapshot, error) {
	return r.keepingSnapshot(ctx, service, (*Recorder).Refresh)
}

// Preview is Inspect for a service that the installation doesn't have in this form yet. It stores nothing.
func (r *Recorder) Preview(ctx context.Context, service config.Service) (record.Record, routing.Snapshot, error) {
	return r.keepingSnapshot(ctx, service, (*Recorder).observe)
}

func (r *Recorder) keepingSnapshot(ctx context.Context, service config.Service, read func(*Recorder, context.Context, config.Service) (record.Record, error)) (record.Record, routing.Snapshot, error) {
	platform, own := &snapshotKeeper{Platform: r.Platform}, *r
	own.Platform = platform
	live, err := read(&own, ctx, service)
	return live, platform.last, err
}

// snapshotKeeper wraps a Platform and keeps its last snapshot.
type snapshotKeeper struct {
	Platform
	last routing.Snapshot
}

func (p *snapshotKeeper) Snapshot(ctx context.Context, service config.Service) (snapshot routing.Snapshot, err error) {
	p.last, err = p.Platform.Snapshot(ctx, service)
	return p.last, err
}
