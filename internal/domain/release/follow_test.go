package release

import (
	"testing"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reason"
)

func (w *world) image(version string) Image {
	return Image{Repository: w.tags["api:latest"].Image.Repository, Tag: "latest", Digest: digest(version)}
}

// takesImagesBy gives the service another rule, for which nothing is listed, and reconciles it for the first time.
func takesImagesBy(t *testing.T, rule config.Image) *world {
	w := beforeFirstReconcile(t)
	if w.service.Images = []config.Image{rule}; rule.Followed {
		w.service.Follows, w.service.Following = "leader", &config.Following{Images: w.service.Images}
		w.lead("v1", false)
	}
	w.tags[w.service.Rules()[0].Key()] = Candidate{Image: Image{Repository: w.image("v1").Repository}}
	w.expectStatus(nil, reason.FirstSeen)
	return w
}

func (w *world) lead(version string, returned bool) {
	w.leader.Accepted = &Accepted{Images: []ContainerImage{{"app", w.image(version)}}, Since: w.tick(), Returned: returned}
}

// followsToV2 returns a follower that has gone from v1 to v2 with its leader.
func followsToV2(t *testing.T) *world {
	rule := watching("api")
	rule.Followed = true
	w := takesImagesBy(t, rule)
	w.lead("v2", false)
	w.expectStart(nil, pinned("v2"))
	w.succeed()
	w.expectStable(reason.UpToDate)
	return w
}

func TestAFollowerThatSomeoneHasMovedIsNotUpToDate(t *testing.T) {
	w := followsToV2(t)
	w.hotfix()
	w.succeed()
	w.expectStable(reason.BehindLeader)
}

func TestAReturnOutlivesAHeldDeployAndIsJoinedByARollback(t *testing.T) {
	w := followsToV2(t)
	w.expectAccepted(Command{Op: OpHold})
	w.lead("v1", true)
	w.failStart(w.expectClaim(nil, pinned("v1")), reason.ServiceError)
	w.expectAccepted(Command{Op: OpDeploy})
	if current := w.state.Current; current == nil || !current.Returns {
		t.Fatalf("status = %v, want the return to start", w.state.Status)
	}
	w.failStart(Plan{Release: *w.state.Current}, reason.ServiceError)
	w.expectStart(nil, pinned("v1"))
	w.expectAccepted(Command{Op: OpRollback})
	if w.state.Current.Stopping != nil {
		t.Errorf("the return is stopped: %v", w.state.Current.Stopping)
	}
}

func TestAReturnDoesNotPassAClaimedManualRelease(t *testing.T) {
	w := followsToV2(t)
	w.expectAccepted(Command{Op: OpDeploy})
	claimed := *w.state.Current
	w.lead("v1", true)
	w.expectStatus(nil, reason.Starting)
	w.failStart(Plan{Release: claimed}, reason.ServiceError)
	w.expectHistory("v2 succeeded")
}

func TestACopyOfAJobsRevisionWithAnotherImageIsReplaced(t *testing.T) {
	w := installed(t)
	w.service.Jobs = []config.Job{{Family: "report"}}
	token := w.expectStatus(nil, reason.UpdatingJob).Jobs[0].Token
	for version, updates := range map[string]int{"v1": 0, "v2": 1} {
		w.job = Revision{ID: "report:1", OwnerToken: token, Containers: []Container{{Name: "app", Image: pinned(version)}}}
		if got := w.reconcile(nil).Jobs; len(got) != updates {
			t.Errorf("a job on %s gets the updates %v, want %d", version, got, updates)
		}
	}
}

func TestALeadersRollbackDoesNotBringBackWhatAPersonRolledBackHere(t *testing.T) {
	w := followsToV2(t)
	w.expectAccepted(Command{Op: OpRollback})
	w.failStart(Plan{Release: *w.state.Current}, reason.ServiceError)
	w.expectStart(nil, pinned("v1"))
	w.succeed()
	w.expectStable(reason.RolledBack)
	w.lead("v3", false)
	w.expectStart(nil, pinned("v3"))
	w.succeed()
	w.expectStable(reason.UpToDate)
	w.lead("v2", true)
	w.expectStable(reason.BehindLeader)
}

func TestOnlyAnEmergencyGivesAFollowerWhatItsLeaderDoesNotServe(t *testing.T) {
	w := followsToV2(t)
	deploy := Command{Op: OpDeploy, Images: []Image{w.image("v3")}}
	if w.command(deploy).CommandResult.Accepted {
		t.Fatal("the deploy was accepted")
	}
	deploy.Emergency = true
	w.expectAccepted(deploy)
}

func TestAFollowersRollbackPassesEveryRevisionWithTheImageThatItsLeaderLeft(t *testing.T) {
	w := followsToV2(t)
	first := w.state.RevisionHistory[0].Ref
	w.expectAccepted(Command{Op: OpDeploy})
	w.failStart(Plan{Release: *w.state.Current}, reason.ServiceError)
	w.expectStart(nil, pinned("v2"))
	w.succeed()
	w.expectStable(reason.UpToDate)
	w.lead("v1", true)
	w.expectStart(nil, pinned("v1"))
	w.succeed()
	w.expectStable(reason.RolledBack)
	if got := w.command(Command{Op: OpRollback}).State.Manual; got == nil || *got.Base != first {
		t.Errorf("the rollback is %+v, want one to %s", got, first)
	}
}

func TestAReleaseThatSomeoneReplacesInItsBakeStaysAcceptedUntilTheirDeploymentEnds(t *testing.T) {
	w := installed(t)
	w.expectStart(w.push("v2"), pinned("v2"))
	w.progress.Baking = true
	expect := func(version string) {
		t.Helper()
		w.reconcile(nil)
		if got := w.state.Accepted; got.Images[0].Digest != digest(version) || got.Returned {
			t.Fatalf("accepted: %+v, want %s and no return", got, version)
		}
	}
	expect("v2")

	w.rollOutByHand("hotfix")
	own := &w.deployments[0]
	own.Status, own.Ended = DeploymentFailed, w.newest().Created
	expect("v2")
	expect("v2")
	w.expectHistory("v2 failed")
	if !w.state.mayLeaveAccepted() {
		t.Error("a follower may start v2, which ECS may have been rolling back")
	}

	w.succeed()
	if expect("hotfix"); w.state.mayLeaveAccepted() {
		t.Error("a follower may not start the hotfix")
	}
}

func TestAFailedReleaseIsNotAcceptedThoughItsRollbackNeverComes(t *testing.T) {
	w := installed(t)
	w.expectStart(w.push("v2"), pinned("v2"))
	w.fail()
	w.newest().RollbackDue, w.live.Revision, w.live.HasExtraTasks = true, w.deploys["d-1"], true
	for range 2 * rollbackGrace / step {
		if changes := w.reconcile(nil).Changes; len(changes) > 0 || w.state.Accepted.Images[0].Digest != digest("v1") {
			t.Fatalf("accepted: %+v; the changes are %+v", w.state.Accepted, changes)
		}
	}
	if serving := w.state.Serving(); serving.Revision != w.live.Revision.ID || !serving.Failed || w.state.Status.Code != reason.DeploymentFailed {
		t.Errorf("serving: %+v; the status is %v", serving, w.state.Status)
	}
}

func TestAFailedReleaseThatIsLiveNeedsAPersonThoughAPushWaits(t *testing.T) {
	w := installed(t)
	w.expectStart(w.push("v2"), pinned("v2"))
	w.fail()
	w.live.Revision = w.deploys["d-1"]
	w.expectAccepted(Command{Op: OpHold})
	if problems := w.expectStatus(w.push("v3"), reason.Held).State.Problems; len(problems) != 1 || problems[0].Code != reason.DeploymentFailed {
		t.Errorf("the problems are %v", problems)
	}
}
