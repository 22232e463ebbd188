package store_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/cutover/cutover/internal/domain/release"
)

func TestTheLatestReleasesAreTheEndOfTheHistoryUnderEveryName(t *testing.T) {
	s, ctx := newTable(t), t.Context()
	formerly := []release.FormerName{{Name: "first", UpTo: 4}, {Name: "second", UpTo: 8}}
	// The name "first" has since been reused, release 6 has expired, and releases 3 and 7 were amended under later names.
	for name, numbers := range map[string][]int{"first": {1, 2, 3, 4, 5, 12}, "second": {3, 5, 7, 8}, "api": {7, 9, 10}} {
		decision := release.Decision{State: release.State{FormerNames: formerly}}
		for _, number := range numbers {
			decision.Ended = append(decision.Ended, release.Release{Number: number, Note: name})
		}
		check(t, s.SaveState(ctx, name, 0, decision))
	}
	all, err := s.History(ctx, "api")
	check(t, err)
	equal(t, "the number of releases", len(all), 9)
	slices.Reverse(all)
	for _, upTo := range []int{-1, 0, 1, 4, 6, 8, 9, math.MaxInt} {
		for _, limit := range []int{1, 2, 3, 5, 9, math.MaxInt} {
			var want []release.Release
			for _, r := range all {
				if r.Number <= upTo && len(want) < limit {
					want = append(want, r)
				}
			}
			got, err := s.Latest(ctx, "api", formerly, upTo, limit)
			check(t, err)
			equal(t, fmt.Sprintf("the last %d up to %d", limit, upTo), got, want)
		}
	}
}

func TestAServiceThatTakesAnothersOldNameKeepsItsOwnHistory(t *testing.T) {
	s, ctx := newTable(t), t.Context()
	ended := func(by string, numbers ...int) (all []release.Release) {
		for _, number := range numbers {
			all = append(all, release.Release{Number: number, By: by})
		}
		return all
	}
	check(t, s.SaveState(ctx, "web", 0, release.Decision{Ended: ended("the old web", 1, 2, 3)}))
	check(t, s.SaveState(ctx, "api", 0, release.Decision{Ended: ended("api", 1, 2)}))
	renamed := release.State{FormerNames: []release.FormerName{{Name: "api", UpTo: 2, LeftAt: minute(1)}}}
	check(t, s.SaveState(ctx, "web", 1, release.Decision{State: renamed, Amended: ended("api, amended", 2), Ended: ended("api", 4)}))

	history, err := s.History(ctx, "web")
	check(t, err)
	equal(t, "the history", history, slices.Concat(ended("api", 1), ended("api, amended", 2), ended("api", 4)))
	for number, want := range map[int]*release.Release{1: &history[0], 3: nil} {
		got, err := s.Release(ctx, "web", number)
		check(t, err)
		equal(t, "the release", got, want)
	}
}
