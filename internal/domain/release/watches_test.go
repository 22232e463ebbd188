package release

import (
	"testing"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reason"
)

func TestTheFirstReconcileDeploysNothingThoughTheTagIsAhead(t *testing.T) {
	w := beforeFirstReconcile(t)
	w.push("v2")
	w.expectStable(reason.FirstSeen)
	w.expectHistory()
}

func TestANewRuleDeploysNothing(t *testing.T) {
	w := installed(t, Container{Name: "app", Image: pinned("v1")}, Container{Name: "proxy", Image: registry + "proxy:old"})
	w.pushTo("proxy", "p1")
	w.service.Images = append(w.service.Images, watching("proxy"))
	w.expectStable(reason.FirstSeen)
}

func TestAPushDeploysOnceHoweverItIsFound(t *testing.T) {
	for name, begin := range map[string]func(*world) (event, trigger *Push){
		"before the first sweep": func(w *world) (*Push, *Push) { e := w.push("v2"); return e, e },
		"after the first sweep":  func(w *world) (*Push, *Push) { w.reconcile(nil); e := w.push("v2"); return e, e },
		"by a sweep":             func(w *world) (*Push, *Push) { w.reconcile(nil); return w.push("v2"), nil },
		"overtaken by the first sweep": func(w *world) (*Push, *Push) {
			e := w.push("v2")
			w.reconcile(nil)
			return e, e
		},
		"by an earlier push's event": func(w *world) (*Push, *Push) { e := w.push("v1.5"); return w.push("v2"), e },
	} {
		t.Run(name, func(t *testing.T) {
			w := beforeFirstReconcile(t)
			event, trigger := begin(w)
			w.expectStart(trigger, pinned("v2"))
			w.expectStatus(event, reason.Deploying)
			w.succeed()
			w.expectStatus(event, reason.UpToDate)
			w.expectStable(reason.UpToDate)
			w.expectHistory("v2 succeeded")
		})
	}
}

func TestTheLastPushWaitsAndSupersedesTheRest(t *testing.T) {
	w := installed(t)
	w.expectStart(w.push("v2"), pinned("v2"))
	late := w.push("v3")
	w.expectStatus(late, reason.GroupBusy)
	w.expectStatus(w.push("v4"), reason.GroupBusy)
	w.expectStable(reason.GroupBusy)
	w.succeed()
	w.expectStart(late, pinned("v4"))
	w.succeed()
	w.expectStable(reason.UpToDate)
	w.expectHistory("v3 superseded", "v2 succeeded", "v4 succeeded")
}

func TestATagThatMovesBackIsANewRequest(t *testing.T) {
	w := installed(t)
	w.expectStart(w.push("v2"), pinned("v2"))
	w.expectStatus(w.push("v1"), reason.GroupBusy)
	w.succeed()
	w.expectStart(nil, pinned("v1"))
}

func TestAFailedImageWaitsForAPerson(t *testing.T) {
	w := installed(t)
	event := w.push("v2")
	w.expectStart(nil, pinned("v2"))
	w.fail()
	w.deploy("", w.live.Revision)
	w.newest().Rollback = true
	w.expectStatus(nil, reason.DeploymentFailed)
	w.succeed()
	w.expectStatus(event, reason.DeploymentFailed)
	w.expectStable(reason.DeploymentFailed)

	w.expectStatus(w.push("v1"), reason.UpToDate)
	w.expectStart(w.push("v2"), pinned("v2"))
	w.expectHistory("v2 failed", "v1 skipped")
}

func TestAWaitingPushDeploysAfterThePlatformsRollback(t *testing.T) {
	failed := func(t *testing.T) *world {
		w := installed(t)
		w.expectStart(w.push("v2"), pinned("v2"))
		w.expectStatus(w.push("v3"), reason.GroupBusy)
		w.fail()
		w.newest().RollbackDue, w.live.HasExtraTasks = true, true
		w.expectStatus(nil, reason.GroupBusy)
		w.expectStatus(nil, reason.GroupBusy)
		return w
	}
	t.Run("the rollback happens", func(t *testing.T) {
		w := failed(t)
		w.newest().RollbackDue = false
		w.deploy("", w.live.Revision)
		w.newest().Rollback = true
		w.expectStable(reason.GroupBusy)
		w.succeed()
		w.expectStart(nil, pinned("v3"))
	})
	t.Run("the rollback never appears", func(t *testing.T) {
		w := failed(t)
		w.now = w.now.Add(rollbackGrace)
		w.expectStart(nil, pinned("v3"))
	})
}

func TestSomeoneElsesDeploymentSupersedesOnlyWhatCameBefore(t *testing.T) {
	for name, scenario := range map[string]func(*world){
		"a push that waited": func(w *world) {
			w.live.Desired = 0
			w.expectStatus(w.push("v2"), reason.ScaledToZero)
			w.live.Desired = 2
			w.hotfix()
			w.expectStatus(nil, reason.GroupBusy)
			w.succeed()
			w.expectStable(reason.UpToDate)
			w.expectHistory("v2 superseded")
		},
		"an earlier push whose event is late": func(w *world) {
			event := w.push("v2")
			w.hotfix()
			w.succeed()
			w.expectStatus(event, reason.UpToDate)
			w.expectStatus(event, reason.UpToDate)
			w.expectHistory("v2 superseded")
		},
		"an earlier push, found by a sweep": func(w *world) {
			event := w.push("v2")
			w.hotfix()
			w.succeed()
			w.expectStable(reason.UpToDate)
			w.expectStatus(event, reason.UpToDate)
			w.expectHistory("v2 superseded")
		},
		"an earlier push, where the deployment fails": func(w *world) {
			w.push("v2")
			w.hotfix()
			w.fail()
			w.expectStart(nil, pinned("v2"))
		},
		"a push while it runs": func(w *world) {
			w.hotfix()
			w.expectStatus(w.push("v2"), reason.GroupBusy)
			w.succeed()
			w.expectStart(nil, pinned("v2"))
		},
		"a later push whose event is lost": func(w *world) {
			w.hotfix()
			w.succeed()
			w.push("v2")
			w.expectStart(nil, pinned("v2"))
		},
		"a later re-tag whose event is lost": func(w *world) {
			w.firstPush["v0"] = w.now
			w.hotfix()
			w.succeed()
			w.expectStatus(nil, reason.FirstSeen)
			w.push("v0")
			w.expectStart(nil, pinned("v0"))
		},
		"a later re-tag that only its late event can date": func(w *world) {
			w.firstPush["v0"] = w.now
			w.hotfix()
			w.succeed()
			event := w.push("v0")
			w.expectStatus(nil, reason.UpToDate)
			w.expectStart(event, pinned("v0"))
		},
		"a later re-tag, after a duplicate of the digest's earlier event": func(w *world) {
			old := w.push("v2")
			w.expectStart(old, pinned("v2"))
			w.succeed()
			w.expectStart(w.push("v3"), pinned("v3"))
			w.succeed()
			w.expectStatus(nil, reason.UpToDate)
			w.hotfix()
			w.succeed()
			event := w.push("v2")
			w.expectStatus(old, reason.UpToDate)
			w.expectStart(event, pinned("v2"))
		},
		"another installation's deployment": func(w *world) {
			w.push("v2")
			w.deploy("[cutover other/api 1.1] theirs", w.register(Container{Name: "app", Image: pinned("theirs")}))
			w.succeed()
			w.expectStable(reason.UpToDate)
		},
	} {
		t.Run(name, func(t *testing.T) { scenario(installed(t)) })
	}
}

func TestAnAbsentServiceGetsTheImageEachTimeItIsCreated(t *testing.T) {
	w := beforeFirstReconcile(t)
	w.push("v2")
	for _, sidecar := range []string{"first", "second"} {
		w.live.Exists = false
		w.expectStable(reason.ServiceAbsent)
		w.live.Exists, w.live.Revision = true, w.template(sidecar)
		w.expectStart(nil, pinned("v2"), sidecar)
		w.succeed()
		w.expectStable(reason.UpToDate)
	}
	w.expectHistory("v2 succeeded", "v2 succeeded")
}

func TestABlockedPushDeploysOnceItIsUnblocked(t *testing.T) {
	for code, hold := range map[reason.Code]func(*world){
		reason.ObserveOnly:       func(w *world) { w.service.Mode = config.ModeObserve },
		reason.ScaledToZero:      func(w *world) { w.live.Desired = 0 },
		reason.ServiceAbsent:     func(w *world) { w.live.Exists = false },
		reason.NoDeploymentGroup: func(w *world) { w.live.Blocker = new(reason.New(reason.NoDeploymentGroup, "none")) },
		reason.NoContainer:       func(w *world) { w.service.Images = []config.Image{watching("api", "app", "typo")} },
	} {
		t.Run(string(code), func(t *testing.T) {
			w := installed(t)
			service, live := w.service, w.live
			hold(w)
			w.expectStatus(w.push("v2"), code)
			w.expectStable(code)
			w.service, w.live = service, live
			w.expectStart(nil, pinned("v2"))
		})
	}
}

func TestWhatCannotRunIsNeverDeployed(t *testing.T) {
	w := installed(t)
	event := w.push("chart")
	w.alterTag(func(c *Candidate) { c.NotRunnable = "is a chart" })
	if notes := w.expectStatus(event, reason.FirstSeen).Notes; len(notes) != 1 || notes[0].Code != reason.NotRunnable {
		t.Errorf("notes = %v, want one that says why", notes)
	}
	w.expectStable(reason.FirstSeen)
	w.expectStart(w.push("v2"), pinned("v2"))
}

func TestAWaitingImageThatVanishesIsSkippedUntilItReturns(t *testing.T) {
	for name, vanish := range map[string]func(*Candidate){
		"untagged": func(c *Candidate) { c.Image.Digest = "" },
		"archived": func(c *Candidate) { c.NotRunnable = "is archived" },
	} {
		t.Run(name, func(t *testing.T) {
			w := installed(t)
			w.live.Desired = 0
			w.expectStatus(w.push("v2"), reason.ScaledToZero)
			w.live.Desired = 2
			w.alterTag(vanish)
			w.expectStable(reason.UpToDate)
			w.expectHistory("v2 skipped")
			w.push("v2")
			w.expectStart(nil, pinned("v2"))
		})
	}
}

func TestAnIdleServiceNeedsNoQueries(t *testing.T) {
	w := installed(t, Container{Name: "app", Image: registry + "api:latest"})
	if missing := Decide(w.service, w.state, Observation{Now: w.now, Listings: w.listings(nil), Live: w.live}).Missing; len(missing) > 0 {
		t.Errorf("the decision asks for %+v", missing)
	}
}

func TestARevisionThatIsRolledBackDuringTheReconcileIsNotCopied(t *testing.T) {
	w := installed(t)
	before := w.live
	bad := w.register(Container{Name: "app", Image: pinned("v1")}, Container{Name: "sidecar", Image: "bad"})
	w.deploy("by hand", bad)
	w.fail()
	event := w.push("v2")
	w.deploy("", before.Revision)

	// The service is read while the bad tasks still have the traffic, and the rollback is read after it has ended.
	w.live.Revision, w.live.HasExtraTasks = bad, true
	rollback := w.newest()
	rollback.Rollback, rollback.Status, rollback.Ended = true, DeploymentSucceeded, w.now.Add(step+step/2)
	w.expectStatus(event, reason.GroupBusy)

	w.live = before
	w.expectStart(nil, pinned("v2"))
}

func TestInstancesThatAFailureLeavesAreAnnouncedAndShownUntilTheyGo(t *testing.T) {
	w := installed(t)
	w.expectStart(w.push("v2"), pinned("v2"))
	w.fail()
	w.live.FailedWithoutRollback, w.live.MixedInstances = true, new(reason.New(reason.MixedInstances, "one is left"))
	w.expectStable(reason.MixedInstances)
	if outbox := w.state.Outbox; len(outbox) != 3 || outbox[2].Event.State != "stuck" || outbox[2].Event.Code != string(reason.MixedInstances) {
		t.Errorf("want the start, the failure and the mix announced once each, got %+v", outbox)
	}
	w.live.FailedWithoutRollback, w.live.MixedInstances = false, nil
	w.expectStable(reason.DeploymentFailed)
}
