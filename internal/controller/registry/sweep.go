package registry

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"
)

// removalGrace is how long a submission must be gone before a sweep drops its service. An apply that renames a service deletes
// one submission before it writes the other, and a drop between the two would end whatever waits.
const removalGrace = 5 * time.Minute

// Sweep finishes what an apply that was cut off has left: it syncs each registered service whose submission has changed or gone.
func (r *Registry) Sweep(ctx context.Context) error {
	cfg, err := r.Loader.Load(ctx)
	if err != nil {
		return err
	}
	services := slices.Collect(maps.Values(cfg.Registered()))
	submissions, err := r.Store.Submissions(ctx, services)
	if err != nil {
		return err
	}
	// A new process starts the count again, which only delays the drop.
	now, before := r.Clock.Now(), r.missingSince
	r.missingSince = map[int64]time.Time{}
	for _, service := range services {
		submission, found := submissions[service.Name]
		if version := service.Registration.Version; !found {
			if r.missingSince[version] = cmp.Or(before[version], now); now.Sub(r.missingSince[version]) < removalGrace {
				continue
			}
		}
		if submission.Digest != service.Registration.Digest {
			r.logFailure(ctx, service.Name, r.sync(ctx, service.Name))
		}
	}
	return nil
}
