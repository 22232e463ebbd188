package recorder

import (
	"context"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/shared/record"
)

// Inspect is Refresh for a caller that also needs the snapshot behind the record. It makes no extra AWS calls.
func (r *Recorder) Inspect(ctx context.Context, service config.Service) (record.Record, routing.Snapshot, error) {
	platform, own := &snapshotKeeper{Platform: r.Platform}, *r
	own.Platform = platform
	live, err := own.Refresh(ctx, service)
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
