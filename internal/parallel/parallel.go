// Package parallel runs independent work at once, and survives its panics.
package parallel

import (
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/cutover/cutover/internal/fault"
)

// Do runs every job to its end and joins their errors.
func Do(jobs ...func() error) error {
	return Each(jobs, len(jobs), func(_ int, job func() error) error { return job() })
}

// Each runs work for every item, at most limit at a time, and joins their errors. One item's
// failure stops no other.
func Each[T any](items []T, limit int, work func(index int, item T) error) error {
	errs := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(max(limit, 1))
	for i, item := range items {
		group.Go(func() error {
			errs[i] = fault.Catch(func() error { return work(i, item) })
			return nil
		})
	}
	return errors.Join(append(errs, group.Wait())...)
}
