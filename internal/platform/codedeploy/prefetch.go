package codedeploy

import (
	"context"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/aws/ecs"
	"github.com/cutover/cutover/internal/lib/parallel"
)

// early is what a start will ask for, read beside the service to save a round trip. It may be older
// than the service, so it is believed only where it shows nothing amiss and the service bears it out.
type early struct {
	routes *routes
	// quietSince, unless zero, is a time since which no deployment was created.
	quietSince time.Time
}

// readEarly leaves out what fails, which is then read again in its turn.
func (t *workload) readEarly(ctx context.Context, since time.Time) (e early) {
	_ = parallel.Do(
		func() error {
			found, err := t.routes(ctx, []*Group{t.group})
			if err == nil {
				e.routes = &found
			}
			return err
		},
		func() error {
			ids, err := t.listSince(ctx, t.config.CodeDeploy, since)
			if err == nil && len(ids) == 0 {
				e.quietSince = since
			}
			return err
		},
	)
	return e
}

func (t *workload) ownRoutes(ctx context.Context) (routes, error) {
	if found := t.early.routes; found != nil && t.misrouted(*found) == nil {
		return *found, nil
	}
	return t.routes(ctx, []*Group{t.group})
}

// nothingSince reports whether the early reading shows that no deployment was created since then.
// One that it missed, and that has touched the service, has left a newer task set.
func (t *workload) nothingSince(since time.Time) bool {
	quiet := t.early.quietSince
	return !quiet.IsZero() && !since.Before(quiet) &&
		!slices.ContainsFunc(taskSets(t.Service), func(set ecs.TaskSet) bool { return !set.Created.Before(quiet) })
}
