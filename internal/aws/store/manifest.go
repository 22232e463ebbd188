package store

import (
	"context"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/install"
)

const (
	manifestPartition = install.ReleasePrefix + "#stack"
	manifestEntry     = "manifest"
)

// LoadManifest implements reconcile.Store. It returns the zero value where cutover is not installed, or only its table is left.
func (t *Table) LoadManifest(ctx context.Context) (install.Manifest, error) {
	manifest, _, err := load[install.Manifest](ctx, t, manifestPartition, manifestEntry)
	if awsapi.HasCode(err, "ResourceNotFoundException") {
		return install.Manifest{}, nil
	}
	return manifest, err
}

// SaveManifest implements reconcile.Store.
func (t *Table) SaveManifest(ctx context.Context, manifest install.Manifest) error {
	return overwrite(ctx, t, document{Partition: manifestPartition, Entry: manifestEntry}, manifest)
}
