package recorder

import (
	"context"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/shared/record"
)

// Inspect is Refresh for a caller that also needs the snapshot behind the record. It reads AWS no more often.
func (r *Recorder) Inspect(ctx context.Context, service config.Service) (record.Record, routing.Snapshot, error) {
	platform, own := &remembering{Platform: r.Platform}, *r
	own.Platform = platform
	live, err := own.Refresh(ctx, service)
	return live, platform.last, err
}

// remembering is a platform that keeps its last snapshot.
type remembering struct {
	Platform
	last routing.Snapshot
}

func (p *remembering) Snapshot(ctx context.Context, service config.Service) (snapshot routing.Snapshot, err error) {
	p.last, err = p.Platform.Snapshot(ctx, service)
	return p.last, err
}
