package reconcile

import (
	"context"

	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/parallel"
	"github.com/cutover/cutover/internal/release"
	"github.com/cutover/cutover/internal/trigger"
)

// Manifests keeps the note of which config is installed.
type Manifests interface {
	SaveManifest(ctx context.Context, manifest install.Manifest) error
}

// ChangeRoster notes the installed config, and forgets what was watched for the services that have
// left, so that adding one back deploys nothing that was pushed meanwhile.
func (r *Reconciler) ChangeRoster(ctx context.Context, manifests Manifests, change trigger.RosterChange) error {
	// The table outlives the stack. The other roster may be deleted after the teardown, and must leave this be.
	var err error
	if !change.Deleted() {
		err = manifests.SaveManifest(ctx, install.ManifestOf(r.Config))
	} else if change.Roster.Teardown != "" {
		err = manifests.SaveManifest(ctx, install.Manifest{})
	}
	if err != nil {
		return err
	}
	dropped := change.Dropped(func(service string) bool { _, ok := r.Config.Services[service]; return ok })
	return parallel.Each(dropped, 16, func(_ int, service string) error {
		_, _, err := r.update(ctx, service, false, func(state release.State) (release.Decision, error) { return release.Forget(state), nil })
		return err
	})
}
