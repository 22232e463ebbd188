package platform

import (
	"context"

	"github.com/cutover/cutover/internal/controller/reconcile"
	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/release"
)

// Images is ECR and the account's AMIs. It implements reconcile.Registry.
type Images struct{ containers, amis reconcile.Registry }

func (i Images) of(repository string) reconcile.Registry {
	if repository == imageref.AMIs.Name {
		return i.amis
	}
	return i.containers
}

// ListAll implements reconcile.Registry.
func (i Images) ListAll(ctx context.Context, rule release.Rule) (release.Listing, error) {
	return i.of(rule.Repository.Name).ListAll(ctx, rule)
}

// List implements reconcile.Registry.
func (i Images) List(ctx context.Context, rule release.Rule, tags []string) (release.Listing, error) {
	return i.of(rule.Repository.Name).List(ctx, rule, tags)
}

// Find implements reconcile.Registry.
func (i Images) Find(ctx context.Context, image release.Image) (*release.Candidate, error) {
	return i.of(image.Repository.Name).Find(ctx, image)
}

// Lookup implements reconcile.Registry.
func (i Images) Lookup(ctx context.Context, rule release.Rule, name string) (release.Image, *release.Candidate, error) {
	return i.of(rule.Repository.Name).Lookup(ctx, rule, name)
}
