package query

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/cli/explain"
	"github.com/cutover/cutover/internal/domain/release"
)

// firstPageSize is how many releases the first read of a search asks for.
const firstPageSize = 10

// search reads a service's ended releases from the newest backwards, in growing pages, until enough returns true or
// there are no more.
func (reader Reader) search(ctx context.Context, service string, state release.State, enough func(newestFirst []release.Release) bool) error {
	var all []release.Release
	for upTo := math.MaxInt; ; upTo = all[len(all)-1].Number - 1 {
		size := max(firstPageSize, len(all))
		page, err := reader.Store.Latest(ctx, service, state.FormerNames, upTo, size)
		if err != nil {
			return err
		}
		if all = append(all, page...); enough(all) || len(page) < size {
			return nil
		}
	}
}

// resolveStatus sets the answer's status, reading as little of the history as it can. What is asked about did not exist
// before created, which is zero if that time is unknown.
func (reader Reader) resolveStatus(ctx context.Context, q Question, a *Answer, created time.Time, statusFrom func(explain.Input) explain.Status) error {
	if a.Status = statusFrom(a.Input); a.Release != nil && a.Release.Outcome == "" {
		// The release is waiting or running, so the state is enough and no history is needed.
		return nil
	}
	return reader.search(ctx, q.Service, a.Input.Decision.State, func(read []release.Release) bool {
		a.Input.History = slices.Clone(read)
		slices.Reverse(a.Input.History)
		if a.Status = statusFrom(a.Input); len(read) < firstPageSize {
			return true
		}
		// Read half a page further than seems necessary. A manual release gets its number when it is requested, so a
		// release with a somewhat lower number may have ended later.
		last := read[len(read)-firstPageSize/2:]
		conclusive := !slices.ContainsFunc(last, func(r release.Release) bool { return !r.EndedAt.Before(created.Add(-time.Minute)) }) ||
			a.Release != nil && (a.Release.Outcome == "" || a.Release.Number > last[0].Number)
		a.Provisional = !conclusive && q.RecentOnly
		return conclusive || q.RecentOnly
	})
}

// firstPush returns the time before which no release can have carried the image, or zero if that is unknown. An image
// that was deleted and pushed again has a new time in ECR, but its watch may still have the earlier time.
func firstPush(image explain.Image, state release.State) time.Time {
	if image.Found == nil {
		return time.Time{}
	}
	for _, watch := range state.Watches {
		if watch.Image.Digest == image.Digest && watch.Since.Before(image.Found.PushedAt) {
			return watch.Since
		}
	}
	return image.Found.PushedAt
}
