package release

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/cutover/cutover/internal/domain/reason"
)

func manyVersions(count int) (versions []string) {
	for n := range count {
		versions = append(versions, fmt.Sprint("1.0.", 2*n))
	}
	return versions
}

// Reading a version allocates, so the allocations count the tags that are ranked or compared.
func TestALookAtAnUnchangedRepositoryRanksNoMoreTagsInALargerOne(t *testing.T) {
	allocations := func(tags int) float64 {
		w := ranking(t, manyVersions(tags)...)
		var rankings RankCache
		rule := w.service.Rules()[0]
		listing := w.listings(nil)[rule.Key()]
		// The first run ranks them, and is not counted.
		return testing.AllocsPerRun(2, func() {
			slices.Reverse(listing.Images)
			observed := Observation{Now: w.now, Live: w.live, Listings: map[string]Listing{rule.Key(): rankings.Rank(rule, listing)}}
			if ladder := Decide(w.service, w.state, observed).State.Watches[rule.Key()].TagHistory; !cmp.Equal(ladder, w.state.Watches[rule.Key()].TagHistory) {
				t.Fatal("the look found news")
			}
		})
	}
	if small, large := allocations(200), allocations(3000); large > small+300 {
		t.Errorf("200 tags took %v allocations, and 3,000 took %v", small, large)
	}
}

func TestARememberedRankingIsThatOfTheListingWhateverHasChanged(t *testing.T) {
	w := ranking(t)
	candidate := rapid.Custom(func(t *rapid.T) Candidate {
		return Candidate{
			Image:    Image{Tag: rapid.StringMatching(`v?[0-2]\.0\.[01]|odd`).Draw(t, "tag"), Digest: rapid.StringMatching(`[ab]`).Draw(t, "digest")},
			PushedAt: w.now.AddDate(0, 0, rapid.IntRange(0, 1).Draw(t, "day")), NotRunnable: rapid.SampledFrom([]string{"", "", "is archived"}).Draw(t, "unfit"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		var rankings RankCache
		rule := w.service.Rules()[0]
		images := rapid.SliceOfN(candidate, 1, 6).Draw(t, "images")
		for range 8 {
			switch rapid.IntRange(0, 2).Draw(t, "change") {
			case 0:
				images[0] = candidate.Draw(t, "image")
			case 1:
				rule.Semver = rapid.SampledFrom([]string{">=1", "*"}).Draw(t, "range")
			}
			listing := Listing{Images: rapid.Permutation(images).Draw(t, "order")}
			if diff := cmp.Diff(rank(rule.policy(), listing), rankings.Rank(rule, listing).ranked); diff != "" {
				t.Fatal(diff)
			}
		}
	})
}

func TestLostEventsAreMadeUpForAmongManyTags(t *testing.T) {
	w := ranking(t, manyVersions(3*belowLimit)...)
	// This one is far under the floor.
	w.publish("1.0.1")
	w.waits(nil, reason.UpToDate)
	w.history("api:1.0.1@1.0.1 superseded")

	old := w.versions[0]
	old.Image.Tag = "1.2.0"
	w.versions = append(w.versions, old)
	w.starts(nil, pinned("1.0.0"))
}
