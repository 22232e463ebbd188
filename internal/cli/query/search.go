package query

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/cli/explain"
	"github.com/cutover/cutover/internal/domain/release"
)

// firstPage is how many releases a search begins with.
const firstPage = 10

// search reads a service's ended releases from the newest back, in growing pages, until they are enough or all.
func (d Reader) search(ctx context.Context, service string, state release.State, enough func(newestFirst []release.Release) bool) error {
	var all []release.Release
	for upTo := math.MaxInt; ; upTo = all[len(all)-1].Number - 1 {
		size := max(firstPage, len(all))
		page, err := d.Store.Latest(ctx, service, state.FormerNames, upTo, size)
		if err != nil {
			return err
		}
		if all = append(all, page...); enough(all) || len(page) < size {
			return nil
		}
	}
}

// settle finds a fate with as little of the history as it takes. Its subject did not exist before born, if that is known.
func (d Reader) settle(ctx context.Context, q Question, a *Answer, born time.Time, of func(explain.Input) explain.Status) error {
	if a.Status = of(a.Input); a.Release != nil && a.Release.Outcome == "" {
		// It waits or runs, which the state alone tells.
		return nil
	}
	return d.search(ctx, q.Service, a.Input.Decision.State, func(read []release.Release) bool {
		a.Input.History = slices.Clone(read)
		slices.Reverse(a.Input.History)
		if a.Status = of(a.Input); len(read) < firstPage {
			return true
		}
		// An order gets its number when it is given, so one with a somewhat lower number may have ended later.
		last := read[len(read)-firstPage/2:]
		settled := !slices.ContainsFunc(last, func(r release.Release) bool { return !r.EndedAt.Before(born.Add(-time.Minute)) }) ||
			a.Release != nil && (a.Release.Outcome == "" || a.Release.Number > last[0].Number)
		a.Provisional = !settled && q.RecentOnly
		return settled || q.RecentOnly
	})
}

// firstPush is the time before which no release can have carried the image, or zero. One that was deleted and
// pushed again has a new time at ECR, but its watch may still have the old.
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
