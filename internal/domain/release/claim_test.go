package release

import (
	"slices"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
)

func TestAClaimHoldsUntilItExpires(t *testing.T) {
	w := installed(t)
	first := w.expectClaim(w.push("v2"), pinned("v2"))
	w.store(RecordStart(w.service, w.state, StartResult{OwnerToken: first.Release.OwnerToken, At: w.now, Revision: "api:2"}))
	w.now = first.Release.ClaimedAt.Add(ClaimTTL - step - time.Second)
	w.expectStatus(nil, reason.Starting)
	second := w.expectClaim(nil, pinned("v2"))
	if second.Release.Number != first.Release.Number || second.Release.OwnerToken == first.Release.OwnerToken {
		t.Errorf("owner tokens %s and %s: want one release number with two tokens", first.Release.OwnerToken, second.Release.OwnerToken)
	}
	if second.Release.Revision != "api:2" {
		t.Errorf("revision = %q, want the one that the first claim registered", second.Release.Revision)
	}
	if late := RecordStart(w.service, w.state, StartResult{OwnerToken: first.Release.OwnerToken, StartError: new(reason.New(reason.StartRefused, "no"))}); late.Changed {
		t.Error("the first claim's start result changed the second claim")
	}
}

func TestADeploymentWhoseReplyWasLostIsFoundByItsOwnerToken(t *testing.T) {
	for name, c := range map[string]struct {
		end     func(*world)
		status  reason.Code
		history []string
	}{
		"running":   {func(*world) {}, reason.Deploying, nil},
		"succeeded": {(*world).succeed, reason.UpToDate, []string{"v2 succeeded"}},
		"failed":    {(*world).fail, reason.DeploymentFailed, []string{"v2 failed"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := installed(t)
			plan := w.expectClaim(w.push("v2"), pinned("v2"))
			w.deploy(plan.Description(), w.register(plan.Containers()...))
			c.end(w)
			w.now = w.now.Add(time.Hour)
			w.expectStable(c.status)
			w.expectHistory(c.history...)
		})
	}
}

func TestAnExpiredClaimIsSuperseded(t *testing.T) {
	t.Run("to a newer push", func(t *testing.T) {
		w := installed(t)
		w.expectClaim(w.push("v2"), pinned("v2"))
		w.expectStatus(w.push("v3"), reason.Starting)
		w.now = w.now.Add(ClaimTTL)
		w.expectStart(nil, pinned("v3"))
		w.succeed()
		w.expectStable(reason.UpToDate)
		w.expectHistory("v2 superseded", "v3 succeeded")
	})
	t.Run("to a hotfix", func(t *testing.T) {
		w := installed(t)
		w.expectClaim(w.push("v2"), pinned("v2"))
		w.hotfix()
		w.succeed()
		w.now = w.now.Add(ClaimTTL)
		w.expectStable(reason.UpToDate)
		w.expectHistory("v2 superseded")
	})
}

func TestADeploymentThatVanishesHasFailed(t *testing.T) {
	w := installed(t)
	w.expectStart(w.push("v2"), pinned("v2"))
	w.deployments = nil
	w.expectStatus(nil, reason.Deploying)
	w.now = w.now.Add(ClaimTTL)
	w.expectStable(reason.DeploymentFailed)
}

func TestAPermanentStartErrorBacksOffAndReusesOneRevision(t *testing.T) {
	w := installed(t)
	plan := w.expectClaim(w.push("v2"), pinned("v2"))
	var pauses []time.Duration
	for range 8 {
		w.failStart(plan, reason.StartRefused)
		refused := w.now
		decision := w.reconcile(nil)
		// The only writes are to record that the release is blocked, and later to alert about it.
		for writes := 0; decision.PlanToStart() == nil && w.now.Sub(refused) < time.Hour; decision = w.reconcile(nil) {
			if decision.Changed {
				writes++
			}
			if writes > 1 || decision.State.Status.Code != reason.StartRefused {
				t.Fatalf("during a pause: %+v", decision)
			}
		}
		if decision.PlanToStart() == nil || decision.PlanToStart().Release.Revision != "api:99" {
			t.Fatalf("start = %+v, want the first try's revision", decision.PlanToStart())
		}
		plan, pauses = *decision.PlanToStart(), append(pauses, w.now.Sub(refused))
	}
	const m = time.Minute
	if want := []time.Duration{step, step, 2 * m, 4 * m, 8 * m, 15 * m, 15 * m, 15 * m}; !slices.Equal(pauses, want) {
		t.Errorf("pauses = %v, want %v", pauses, want)
	}

	w.failStart(plan, reason.StartRefused)
	if next := w.expectClaim(w.push("v3"), pinned("v3")); next.Release.Revision != "" {
		t.Errorf("v3 reuses v2's revision %s", next.Release.Revision)
	}
}

func TestATransientStartErrorCausesNoBackoff(t *testing.T) {
	w := installed(t)
	w.push("v2")
	for range 5 {
		w.failStart(w.expectClaim(nil, pinned("v2")), reason.GroupBusy)
		w.failStart(w.expectClaim(nil, pinned("v2")), reason.ServiceError)
	}
	w.expectHistory()
}
