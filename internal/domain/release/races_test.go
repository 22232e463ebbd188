package release

import (
	"testing"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reason"
)

// expectAccepted reconciles with a person's command, and expects it to be accepted.
func (w *world) command(c Command) Decision {
	observed := w.observe(nil)
	c.ID, c.By, observed.Command = observed.Now.String(), "ada", &c
	decision := Decide(w.service, w.state, observed)
	for len(decision.Missing) > 0 {
		observed = observed.With(w.facts().Answer(decision.Missing)...)
		decision = Decide(w.service, w.state, observed)
	}
	return w.store(decision)
}

func (w *world) expectAccepted(c Command) {
	w.Helper()
	if result := w.command(c).CommandResult; result == nil || !result.Accepted {
		w.Fatalf("the command's result is %+v", result)
	}
}

// rollOutByHand starts someone's rolling update to a version, on a platform that names each deployment's revision.
func (w *world) rollOutByHand(version string) {
	revision := w.register(Container{Name: "app", Image: pinned(version)})
	w.deploy("by hand", revision)
	w.newest().Revision, w.newest().Checks = revision.ID, ChecksOnRequest
}

func TestAnUncheckedReleaseIsRolledBackThoughItEndedWhileItWasPreempted(t *testing.T) {
	w := rollsOutV2(t, config.Check{Path: "/"})
	before := w.live
	w.succeed()
	after := w.live

	// The service is read just before the update ends, and the deployment just after.
	w.live, w.deployments = before, append(w.deployments, Deployment{ID: "ecs-svc/1", Created: w.newest().Created})
	w.expectAccepted(Command{Op: OpDeploy, Preempts: true})

	w.live, w.deployments = after, w.deployments[:1]
	if plan := w.expectClaim(nil, pinned("v1")); plan.Release.Kind != KindRollback {
		t.Errorf("the next release is %+v, want a rollback", plan.Release)
	}
	w.expectHistory("v2 failed")
}

func TestARollbackUndoesAReleaseThatEndedAfterTheServiceWasRead(t *testing.T) {
	for name, showsRollout := range map[string]bool{"extra tasks": false, "an unlisted rollout": true} {
		t.Run(name, func(t *testing.T) {
			w := installed(t)
			w.template("new")
			w.expectStart(nil, pinned("v1"), "new")
			w.push("v2")
			before := w.live
			w.succeed()
			after := w.live
			w.newest().Ended = w.now.Add(step + time.Second)
			w.live, w.live.HasExtraTasks = before, true
			if showsRollout {
				w.deployments = append(w.deployments, Deployment{ID: "ecs-svc/1", Created: w.newest().Created})
			}
			w.expectAccepted(Command{Op: OpRollback})
			w.live, w.deployments = after, w.deployments[:1]

			w.expectStart(nil, pinned("v1"))
			w.succeed()
			// The rollback changed no image, so the push is still wanted.
			w.expectStart(nil, pinned("v2"))
		})
	}
}

func TestADeploymentContinuesOnlyTheOneThatItReplaced(t *testing.T) {
	w := installed(t)
	w.rollOutByHand("hotfix")
	w.push("v2")
	w.rollOutByHand("v1")
	w.rollOutByHand("hotfix")
	// Each deployment replaces the one before, the last within seconds.
	first, second, third := &w.deployments[0], &w.deployments[1], &w.deployments[2]
	second.Created = third.Created.Add(-3 * time.Second)
	first.Status, first.Ended = DeploymentFailed, second.Created
	second.Status, second.Ended = DeploymentFailed, third.Created
	w.succeed()
	w.expectStable(reason.UpToDate)
	w.expectHistory("v2 superseded")
}

func TestJoiningARollbackSupersedesAPushOfWhatSomeoneHasChangedSince(t *testing.T) {
	w := installed(t)
	w.service.Checks = []config.Check{{Path: "/"}}
	w.template("bad")
	w.expectStart(nil, pinned("v1"), "bad")
	w.newest().Checks, w.state.Current.Stopping = ChecksOnRequest, new(reason.New(reason.CheckFailed, "no"))
	w.succeed()
	w.expectClaim(nil, pinned("v1"))

	w.rollOutByHand("hotfix")
	w.succeed()
	w.push("v2")
	w.expectAccepted(Command{Op: OpRollback})
	w.expectHistory("template api:2 failed", "v2 superseded")
}

func TestADeploymentJustBeforeALateStartOfTheSameImageSupersedesAPush(t *testing.T) {
	for version, superseded := range map[string]bool{"v2": true, "v1": false} {
		t.Run(version, func(t *testing.T) {
			w := installed(t)
			plan := w.expectClaim(w.push("v2"), pinned("v2"))
			w.push("v3")
			w.rollOutByHand(version)
			w.succeed()
			revision := w.register(plan.Containers()...)
			id := w.deploy(plan.Description(), revision)
			w.store(RecordStart(w.service, w.state, StartResult{OwnerToken: plan.Release.OwnerToken, At: w.now, Revision: revision.ID, DeploymentID: id}))
			w.succeed()
			if superseded {
				w.expectStable(reason.UpToDate)
				w.expectHistory("v2 succeeded", "v3 superseded")
			} else {
				w.expectStart(nil, pinned("v3"))
			}
		})
	}
}

func TestAFixIsTriedAloneThoughTheRetriedImageHasLostItsTag(t *testing.T) {
	proxy := func(version string) string { return registry + "proxy@" + digest(version) }
	w := beforeFirstReconcile(t, Container{Name: "app", Image: pinned("v1")}, Container{Name: "proxy", Image: proxy("p1")})
	w.service.Images = append(w.service.Images, watching("proxy"))
	w.pushTo("proxy", "p1")
	w.expectStatus(nil, reason.FirstSeen)
	w.push("v2")
	w.expectStart(w.pushTo("proxy", "p2"), pinned("v2"), proxy("p2"))
	w.fail()
	w.expectStatus(nil, reason.DeploymentFailed)

	w.expectStart(w.pushTo("proxy", "p3"), pinned("v2"), proxy("p3"))
	w.alterTag(func(c *Candidate) { c.Image.Digest = "" })
	w.expectStatus(nil, reason.Deploying)
	w.fail()
	w.expectStart(nil, pinned("v1"), proxy("p3"))
}

func TestARollbackThatIsJoinedOutlivesAnEarlierDeployment(t *testing.T) {
	w := servesV2(t)
	w.expectAccepted(Command{Op: OpRollback})
	w.failStart(Plan{Release: *w.state.Current}, reason.GroupBusy)
	w.hotfix()
	w.expectAccepted(Command{Op: OpRollback})
	w.succeed()
	w.expectClaim(nil, pinned("v1"))
}

func TestADeploymentJustBeforeALateStartSupersedesATemplate(t *testing.T) {
	w := installed(t)
	w.rollOutByHand("v1")
	w.succeed()
	plan := w.expectClaim(w.push("v2"), pinned("v2"))
	w.template("new")
	w.rollOutByHand("v1")
	w.revisions[len(w.revisions)-1].Settings = []byte(`{"cpu":2}`)
	w.succeed()
	revision := w.register(plan.Containers()...)
	id := w.deploy(plan.Description(), revision)
	w.store(RecordStart(w.service, w.state, StartResult{OwnerToken: plan.Release.OwnerToken, At: w.now, Revision: revision.ID, DeploymentID: id}))
	w.succeed()
	w.expectStable(reason.TemplateNotLive)
}

func TestAPushIsOnlyInDoubtAfterARollbackThatMayHaveKeptTheNewTasks(t *testing.T) {
	w := installed(t)
	w.expectStart(w.push("v2"), pinned("v2"))
	own := w.newest()
	own.Revision, own.CarriedOn, own.RollbackID = w.state.Current.Revision, true, "d-1/rollback"
	w.fail()
	w.push("v3")
	w.rollOutByHand("v2")
	w.succeed()
	w.expectStable(reason.MaybeSuperseded)
}

func TestSomeoneWhoDeploysAFailedRevisionAgainHasChosenIt(t *testing.T) {
	w := installed(t)
	w.expectStart(w.push("v2"), pinned("v2"))
	own := w.newest()
	own.Revision, own.Owner.TokenOnRevision = w.state.Current.Revision, true
	w.fail()
	w.push("v3")
	w.deploy("", w.deploys[own.ID])
	w.newest().Revision, w.newest().Owner = own.Revision, own.Owner
	w.succeed()
	if w.reconcile(nil).PlanToStart() != nil {
		t.Error("an earlier push undoes that deployment")
	}
}

func TestAFailedVerdictRollsBackAReleaseWhoseRevisionWasNeverRecorded(t *testing.T) {
	w := installed(t)
	plan := w.expectClaim(w.push("v2"), pinned("v2"))
	w.deploy(plan.Description(), w.register(plan.Containers()...))
	w.expectStatus(nil, reason.Deploying)
	w.state.Current.Stopping = new(reason.New(reason.AnalysisFailed, "no"))
	w.succeed()
	w.expectClaim(nil, pinned("v1"))
}

func TestAQueuedDeployDoesNotUndoSomeonesChangeThatARollbackHasRestored(t *testing.T) {
	w := installed(t)
	w.expectAccepted(Command{Op: OpHold})
	w.expectAccepted(Command{Op: OpDeploy, Network: Network{Subnets: []string{"subnet-1"}}})
	w.expectAccepted(Command{Op: OpDeploy, Images: []Image{w.image("v2")}})
	queued := w.state.ManualQueue
	w.state.Manual, w.state.ManualQueue = nil, nil
	w.hotfix()
	w.succeed()
	w.reconcile(nil)
	// A rollback's copy of the hotfix has taken its place in the revision history.
	serving := w.state.Serving()
	serving.Release, w.state.ManualQueue = &Release{Kind: KindRollback, Base: &serving.Ref}, queued
	if w.reconcile(nil); len(w.state.ManualReleases()) > 0 || !w.state.HasDropped() {
		t.Errorf("the deploy still waits, or nobody is told: %+v", w.state)
	}
}

func TestAQueuedDeployStartsAsSoonAsTheOneBeforeItIsRejected(t *testing.T) {
	w := installed(t)
	w.expectAccepted(Command{Op: OpHold})
	w.expectAccepted(Command{Op: OpDeploy, Network: Network{Subnets: []string{"subnet-1"}}})
	w.expectAccepted(Command{Op: OpDeploy, Images: []Image{w.image("v2")}})
	w.state.Hold = nil
	if decision := w.command(Command{Op: OpReject}); decision.PlanToStart() == nil {
		t.Errorf("nothing started, and the status is %v", decision.State.Status)
	}
}
