package reconcile

import (
	"context"

	"github.com/cutover/cutover/internal/parallel"
	"github.com/cutover/cutover/internal/release"
	"github.com/cutover/cutover/internal/trigger"
)

// ChangeRoster forgets what was watched for the services that have left, so that adding one back
// deploys nothing that was pushed meanwhile.
func (r *Reconciler) ChangeRoster(ctx context.Context, change trigger.RosterChange) error {
	dropped := change.Dropped(func(service string) bool { _, ok := r.Config.Services[service]; return ok })
	return parallel.Each(dropped, 16, func(_ int, service string) error {
		_, _, err := r.update(ctx, service, false, func(state release.State) (release.Decision, error) { return release.Forget(state), nil })
		return err
	})
}
