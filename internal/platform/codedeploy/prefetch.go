package codedeploy

import (
	"context"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/aws/ecs"
	"github.com/cutover/cutover/internal/lib/parallel"
)

// prefetched holds what a start will ask for, read in parallel with the service to save a round trip. It may be older than
// the service, so it is used only if it shows no problem and the service agrees with it.
type prefetched struct {
	routes *routes
	// quietSince, unless zero, is a time since which no deployment was created.
	quietSince time.Time
}

// prefetch leaves out whatever it fails to read, which is then read again when it is needed.
func (w *workload) prefetch(ctx context.Context, since time.Time) (e prefetched) {
	_ = parallel.Do(
		func() error {
			found, err := w.routes(ctx, []*Group{w.group})
			if err == nil {
				e.routes = &found
			}
			return err
		},
		func() error {
			ids, err := w.listSince(ctx, w.config.CodeDeploy, since)
			if err == nil && len(ids) == 0 {
				e.quietSince = since
			}
			return err
		},
	)
	return e
}

func (w *workload) ownRoutes(ctx context.Context) (routes, error) {
	if found := w.prefetched.routes; found != nil && w.misrouted(*found) == nil {
		return *found, nil
	}
	return w.routes(ctx, []*Group{w.group})
}

// nothingSince reports whether the prefetched list shows that no deployment was created since a time. If the list missed a
// deployment that has touched the service, there is a newer task set.
func (w *workload) nothingSince(since time.Time) bool {
	quiet := w.prefetched.quietSince
	return !quiet.IsZero() && !since.Before(quiet) &&
		!slices.ContainsFunc(taskSets(w.Service), func(set ecs.TaskSet) bool { return !set.Created.Before(quiet) })
}
