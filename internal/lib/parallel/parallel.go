// Package parallel runs independent work concurrently, and turns its panics into errors.
package parallel

import (
	"errors"
	"maps"

	"golang.org/x/sync/errgroup"

	"github.com/cutover/cutover/internal/lib/fault"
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

// Batches splits items, in order, into batches of at most size. All the items in a batch have the same key.
func Batches[T any](items []T, size int, key func(T) string) [][]T {
	var batches [][]T
	open := map[string]int{}
	for _, item := range items {
		i, ok := open[key(item)]
		if !ok || len(batches[i]) == size {
			i, batches = len(batches), append(batches, nil)
			open[key(item)] = i
		}
		batches[i] = append(batches[i], item)
	}
	return batches
}

// gatherLimit is how many reads one Gather makes at a time.
const gatherLimit = 16

// Gather calls read for every item concurrently, and merges the maps that it returns.
func Gather[T any, K comparable, V any](items []T, read func(T) (map[K]V, error)) (map[K]V, error) {
	parts := make([]map[K]V, len(items))
	err := Each(items, gatherLimit, func(i int, item T) (err error) { parts[i], err = read(item); return err })
	all := map[K]V{}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	return all, err
}
