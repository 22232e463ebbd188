package release_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
)

// always checks a property on every decision of many histories. Each reconcile also checks that its queries come to an end, and
// that Decide doesn't change its input.
func always(t *testing.T, rules []config.Image, property func(*account, release.Observation, release.Decision)) {
	t.Helper()
	rapid.Check(t, func(t *rapid.T) { play(t, rules, property) })
}

func TestDecidingAgainStartsNothingAndSoonChangesNothing(t *testing.T) {
	always(t, everyRule, func(a *account, observed release.Observation, decision release.Decision) {
		if a.state.ReconciledAt.IsZero() && decision.State.Status.Code == reason.FirstSeen {
			// The first sweep leaves a waiting template for the second sweep.
			return
		}
		state := a.stored(a.state, decision)
		for round := 1; ; round++ {
			again := release.Decide(a.service, state, a.complete(state, observed))
			switch {
			case again.PlanToStart() != nil:
				a.Fatalf("repeat %d starts %s", round, again.PlanToStart().Release.Subject())
			case !again.Changed:
				return
			case round == 3:
				a.Fatalf("repeat %d still changes the state:\n%s", round, cmp.Diff(state, again.State))
			}
			state = a.stored(state, again)
		}
	})
}

func (a *account) wholeHistory(all []release.Deployment) release.Answer {
	return release.NewAnswer(release.HistoryQuery{Since: time.Unix(1, 0)}, all)
}

func TestTheOrderOfListingsDoesNotMatter(t *testing.T) {
	always(t, everyRule, func(a *account, observed release.Observation, decision release.Decision) {
		listing := observed.Listings[a.rule().Key()]
		listing.Images = rapid.Permutation(listing.Images).Draw(a.T, "images")
		observed.Listings = map[string]release.Listing{a.rule().Key(): listing}
		observed = observed.With(a.wholeHistory(rapid.Permutation(a.deployments).Draw(a.T, "history")))
		observed.Live.Deployments = rapid.Permutation(observed.Live.Deployments).Draw(a.T, "deployments")
		// If several deployments supersede a manual release, its reason may name any of them.
		if diff := cmp.Diff(decision, release.Decide(a.service, a.state, observed), cmpopts.IgnoreFields(release.Release{}, "Reason.Text")); diff != "" {
			a.Fatalf("the decision (-in order +shuffled):\n%s", diff)
		}
	})
}

func TestOlderDeploymentsThanWereAskedForWouldChangeNothing(t *testing.T) {
	always(t, everyRule, func(a *account, observed release.Observation, decision release.Decision) {
		observed = observed.With(a.wholeHistory(a.deployments))
		if diff := cmp.Diff(decision, release.Decide(a.service, a.state, observed)); diff != "" {
			a.Fatalf("the decision (-with what was needed +with everything):\n%s", diff)
		}
	})
}

func TestARankedRuleNeverPlansAnImageBelowTheLiveOne(t *testing.T) {
	always(t, rankedRules, func(a *account, _ release.Observation, decision release.Decision) {
		if decision.PlanToStart() == nil || decision.PlanToStart().Release.Kind == release.KindRollback {
			return
		}
		// An image has a rank only while it has a tag.
		builds := slices.Sorted(maps.Values(a.tags))
		if a.rule().Order == config.OrderPush {
			slices.SortFunc(builds, func(x, y int) int { return a.firstPush[x].Compare(a.firstPush[y]) })
		}
		rank := func(containers []release.Container) int {
			return slices.IndexFunc(builds, func(build int) bool { return running(build)[0].Image == containers[0].Image })
		}
		if planned, live := rank(decision.PlanToStart().Containers()), rank(a.live.Revision.Containers); planned < live {
			a.Fatalf("%s would replace %s", decision.PlanToStart().Release.Subject(), a.tagOf(builds[live]))
		}
	})
}

func TestNothingStartsWhileAGateIsClosed(t *testing.T) {
	always(t, everyRule, func(a *account, observed release.Observation, decision release.Decision) {
		if decision.PlanToStart() == nil {
			return
		}
		r := decision.PlanToStart().Release
		switch {
		case a.busy():
			a.Fatalf("%s starts beside another deployment", r.Subject())
		case observed.Now.Before(a.lease.Until()) && !decision.PlanToStart().IgnoreLease, decision.PlanToStart().IgnoreLease && r.Kind != release.KindRollback:
			a.Fatalf("%s ignores Terraform's lease", r.Subject())
		case r.Kind == release.KindRollback:
		case decision.State.Hold != nil:
			a.Fatalf("%s starts during a hold", r.Subject())
		case a.service.Approval == config.ApprovalRequired && r.ApprovedBy == "":
			a.Fatalf("%s starts without approval", r.Subject())
		}
	})
}

func TestEveryDecisionCanBeStored(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ended := map[int]bool{}
		play(t, everyRule, func(a *account, _ release.Observation, decision release.Decision) {
			written := slices.Concat(decision.Ended, decision.Amended)
			if !decision.Changed && (decision.PlanToStart() != nil || len(written) > 0) {
				a.Fatalf("a decision has effects, yet is not to be stored: %+v", decision)
			}
			// DynamoDB refuses a transaction that writes an item twice, so an amended release must have ended in an earlier
			// decision.
			for _, r := range decision.Amended {
				if !ended[r.Number] || r.ExpiresAt.IsZero() && r.RolledBack == nil {
					a.Fatalf("release %d is amended before it has ended, or for nothing", r.Number)
				}
			}
			for _, r := range decision.Ended {
				if r.Number < 1 || r.Number > decision.State.LastNumber || ended[r.Number] {
					a.Fatalf("a release ends with the number %d, which is taken or was never given", r.Number)
				}
				ended[r.Number] = true
			}
		})
	})
}
