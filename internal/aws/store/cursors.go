package store

import (
	"context"

	"github.com/cutover/cutover/internal/install"
)

const cursorEntry = "cursor"

// cursorPartition returns a partition that the sweeping function's role may write. It can't clash with a service's, as no
// name has a #.
func cursorPartition(sweeper string) string {
	if sweeper == install.BinaryDeploy {
		return install.ReleasePrefix + "#sweep"
	}
	return "sweep#" + sweeper
}

// LoadCursor implements dispatch.Cursors.
func (t *Table) LoadCursor(ctx context.Context, sweeper string) (string, error) {
	service, _, err := load[string](ctx, t, cursorPartition(sweeper), cursorEntry)
	return service, err
}

// SaveCursor implements dispatch.Cursors.
func (t *Table) SaveCursor(ctx context.Context, sweeper, service string) error {
	return overwrite(ctx, t, document{Partition: cursorPartition(sweeper), Entry: cursorEntry}, service)
}
