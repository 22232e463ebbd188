package guard

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/cutover/cutover/internal/clock"
	"github.com/cutover/cutover/internal/fault"
	"github.com/cutover/cutover/internal/release"
)

const (
	leaseTries = 8
	retryBase  = 50 * time.Millisecond
)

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
	for try := 0; ; try++ {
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
		err = g.Store.SaveLease(ctx, service, version, lease)
		if !errors.Is(err, fault.ErrConflict) || try == leaseTries {
			return err
		}
		if err := g.Clock.Sleep(ctx, clock.Backoff(retryBase, try)); err != nil {
			return err
		}
	}
}
