package store_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/domain/release"
)

func claim(at time.Time, ignoreLease bool) release.Decision {
	decision := withLastNumber(1)
	decision.Action = release.Start{Plan: release.Plan{Release: release.Release{Number: 1, ClaimedAt: at}, IgnoreLease: ignoreLease}}
	return decision
}

func TestOnlyOneOfConcurrentLeasesIsSaved(t *testing.T) {
	s := newTable(t)
	var want release.Lease
	for version := range int64(10) {
		lease, stored, err := s.LoadLease(t.Context(), "api")
		check(t, err)
		equal(t, "the lease", lease, want)
		equal(t, "its version", stored, version)

		own := func(writer int) release.Lease { return release.Lease{fmt.Sprint("plan-", version, "-", writer): noon} }
		want = own(soleWinner(t, func(writer int) error { return s.SaveLease(t.Context(), "api", version, own(writer)) }))
	}
}

func TestALeaseBlocksOnlyAClaimThatDoesNotIgnoreIt(t *testing.T) {
	held := release.Lease{"early": noon.Add(-time.Hour), "late": noon}
	for name, c := range map[string]struct {
		service  string
		leases   []release.Lease
		decision release.Decision
		refused  bool
	}{
		"never leased":                   {"api", nil, claim(noon, false), false},
		"just before the last hold ends": {"api", []release.Lease{held}, claim(noon.Add(-time.Nanosecond), false), true},
		"as the last hold ends":          {"api", []release.Lease{held}, claim(noon, false), false},
		"given back early":               {"api", []release.Lease{held, {}}, claim(noon.Add(-time.Minute), false), false},
		"another service's lease":        {"web", []release.Lease{held}, claim(noon.Add(-time.Minute), false), false},
		"a rollback that has waited":     {"api", []release.Lease{held}, claim(noon.Add(-time.Minute), true), false},
		"a decision that starts nothing": {"api", []release.Lease{held}, withLastNumber(1), false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newTable(t)
			for version, lease := range c.leases {
				check(t, s.SaveLease(t.Context(), c.service, int64(version), lease))
			}
			c.decision.Ended = []release.Release{{Number: 7}}
			err := s.SaveState(t.Context(), "api", 0, c.decision)
			if c.refused {
				conflicts(t, "the claim", err)
				s.hasState("api", 0, 0)
				s.hasHistory("api")
				return
			}
			check(t, err)
			s.hasState("api", 1, 1)
			s.hasHistory("api", c.decision.Ended...)
		})
	}
}

func TestIgnoringTheLeaseDoesNotIgnoreTheVersion(t *testing.T) {
	s := newTable(t)
	soleWinner(t, func(int) error { return s.SaveState(t.Context(), "api", 0, claim(noon, true)) })
	s.hasState("api", 1, 1)
}

func TestAPlanIsSettledForItsOwnServiceAndTwoWeeks(t *testing.T) {
	s := newTable(t)
	check(t, s.MarkSettled(t.Context(), "api", "p1", noon.Add(-day)))
	check(t, s.MarkSettled(t.Context(), "api", "p1", noon))
	for asked, want := range map[[2]string]bool{{"api", "p1"}: true, {"api", "p2"}: false, {"web", "p1"}: false} {
		got, err := s.IsSettled(t.Context(), asked[0], asked[1])
		check(t, err)
		equal(t, fmt.Sprint(asked, " is settled"), got, want)
	}
	equal(t, "the settled plan's expiry", s.expiry("guard#api", "plan#p1"), noon.Add(14*day))
	// The settled plan's item has an expiry, as a lease does, but it must not block a claim.
	check(t, s.SaveState(t.Context(), "api", 0, claim(noon, false)))
}
