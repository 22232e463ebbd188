package reconcile

import (
	"context"
	"strings"

	"github.com/cutover/cutover/internal/release"
	"github.com/cutover/cutover/shared/config"
)

// FindImage looks up a tag, a digest or tag@digest. Found is nil where the repository has no such image.
func (r *Reconciler) FindImage(ctx context.Context, repository config.Repository, name string) (wanted release.Image, found *release.Candidate, err error) {
	listing, err := r.Registry.List(ctx, repository, nil)
	if err != nil {
		return wanted, nil, err
	}
	wanted.Repository = listing.Repository
	if wanted.Tag, wanted.Digest, _ = strings.Cut(name, "@"); strings.HasPrefix(name, "sha256:") {
		wanted.Tag, wanted.Digest = "", name
	}
	found, err = r.Registry.Find(ctx, wanted)
	return wanted, found, err
}
