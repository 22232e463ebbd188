package store

import (
	"context"

	"github.com/cutover/cutover/internal/install"
)

const cursorEntry = "cursor"

// cursorPartition is one that the function's role may write. No service's name has a #.
func cursorPartition(sweeper string) string {
	if sweeper == install.BinaryDeploy {
		return install.ReleasePrefix + "#sweep"
	}
	return "sweep#" + sweeper
}

// LoadCursor implements fleet.Cursors.
func (t *Table) LoadCursor(ctx context.Context, sweeper string) (string, error) {
	service, _, err := load[string](ctx, t, cursorPartition(sweeper), cursorEntry)
	return service, err
}

// SaveCursor implements fleet.Cursors.
func (t *Table) SaveCursor(ctx context.Context, sweeper, service string) error {
	return overwrite(ctx, t, document{Partition: cursorPartition(sweeper), Entry: cursorEntry}, service)
}
