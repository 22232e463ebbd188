package guard

import (
	"context"
	"maps"
	"time"

	"github.com/cutover/cutover/internal/release"
	"github.com/cutover/cutover/internal/retry"
)

const conflictPause = 50 * time.Millisecond

func (g *Guard) takeLease(ctx context.Context, service, plan string, length time.Duration) error {
	return g.editLease(ctx, service, func(lease release.Lease) {
		// A repeated call never lengthens a lease.
		if _, held := lease[plan]; !held {
			lease[plan] = g.Clock.Now().Add(length).Truncate(time.Second)
		}
	})
}

func (g *Guard) endLease(ctx context.Context, service, plan string) error {
	return g.editLease(ctx, service, func(lease release.Lease) { delete(lease, plan) })
}

func (g *Guard) editLease(ctx context.Context, service string, edit func(release.Lease)) error {
	return retry.OnConflict(ctx, g.Clock, conflictPause, func() error {
		stored, version, err := g.Store.LoadLease(ctx, service)
		if err != nil {
			return err
		}
		lease := release.Lease{}
		for plan, until := range stored {
			if g.Clock.Now().Before(until) {
				lease[plan] = until
			}
		}
		before := maps.Clone(lease)
		if edit(lease); maps.Equal(lease, before) {
			return nil
		}
		return g.Store.SaveLease(ctx, service, version, lease)
	})
}
