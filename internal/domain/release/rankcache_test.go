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

// Parsing a version allocates, so the allocations count the tags that are ranked or compared.
func TestAReconcileOfAnUnchangedRepositoryRanksNoMoreTagsInALargerOne(t *testing.T) {
	allocations := func(tags int) float64 {
		w := installedWithSemver(t, manyVersions(tags)...)
		var rankings RankCache
		rule := w.service.Rules()[0]
		listing := w.listings(nil)[rule.Key()]
		// The first run ranks the tags, and AllocsPerRun doesn't count it.
		return testing.AllocsPerRun(2, func() {
			slices.Reverse(listing.Images)
			observed := Observation{Now: w.now, Live: w.live, Listings: map[string]Listing{rule.Key(): rankings.Rank(rule, listing)}}
			if history := Decide(w.service, w.state, observed).State.Watches[rule.Key()].TagHistory; !cmp.Equal(history, w.state.Watches[rule.Key()].TagHistory) {
				t.Fatal("the reconcile changed the tag history")
			}
		})
	}
	if small, large := allocations(200), allocations(3000); large > small+300 {
		t.Errorf("200 tags took %v allocations, and 3,000 took %v", small, large)
	}
}

func TestACachedRankingEqualsAFreshOneWhateverHasChanged(t *testing.T) {
	w := installedWithSemver(t)
	candidate := rapid.Custom(func(t *rapid.T) Candidate {
		return Candidate{
			Image:    Image{Tag: rapid.StringMatching(`v?[0-2]\.0\.[01]|odd`).Draw(t, "tag"), Digest: rapid.StringMatching(`[ab]`).Draw(t, "digest")},
			PushedAt: w.now.AddDate(0, 0, rapid.IntRange(0, 1).Draw(t, "day")), NotRunnable: rapid.SampledFrom([]string{"", "", "is archived"}).Draw(t, "not runnable"),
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

func TestASweepFindsPushesWithLostEventsAmongManyTags(t *testing.T) {
	w := installedWithSemver(t, manyVersions(3*belowLimit)...)
	// This version ranks far below the watermark.
	w.publish("1.0.1")
	w.expectStatus(nil, reason.UpToDate)
	w.expectHistory("api:1.0.1@1.0.1 superseded")

	old := w.versions[0]
	old.Image.Tag = "1.2.0"
	w.versions = append(w.versions, old)
	w.expectStart(nil, pinned("1.0.0"))
}
