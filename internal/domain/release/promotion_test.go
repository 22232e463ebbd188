package release

import (
	"testing"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reason"
)

// servesV2 returns a service whose release of v2 has just passed.
func servesV2(t *testing.T) *world {
	w := installed(t)
	w.expectStart(w.push("v2"), pinned("v2"))
	w.succeed()
	w.expectStable(reason.UpToDate)
	return w
}

func (w *world) expectProven(soak time.Duration, want bool) {
	w.Helper()
	if period, _ := w.state.Proof.proven(soak, w.now); (period != nil) != want {
		w.Fatalf("proven = %v, want %v; the proof is %+v", !want, want, w.state.Proof)
	}
}

func TestADeploymentBreaksASoakOnlyIfItMayHaveHadTheTraffic(t *testing.T) {
	for name, shifted := range map[string]bool{"it fails its checks": false, "it fails after them": true} {
		t.Run(name, func(t *testing.T) {
			w := servesV2(t)
			w.expectStart(w.push("v3"), pinned("v3"))
			w.now = w.now.Add(time.Hour)
			w.expectProven(time.Hour, false)
			if w.results.CheckedAt = w.now; !shifted {
				w.results.Failure = new(reason.New(reason.CheckFailed, "no"))
			}
			w.fail()
			w.expectStable(reason.DeploymentFailed)
			w.expectProven(time.Hour, !shifted)
			w.now = w.now.Add(time.Hour)
			w.expectProven(time.Hour, true)
		})
	}
}

func TestSomeonesFailedDeploymentBreaksASoak(t *testing.T) {
	w := servesV2(t)
	w.hotfix()
	w.reconcile(nil)
	w.now = w.now.Add(time.Hour)
	w.fail()
	w.reconcile(nil)
	w.expectProven(time.Hour, false)
}

func TestARollbackThatFailsStillVoidsTheProof(t *testing.T) {
	w := servesV2(t)
	w.expectProven(0, true)
	w.expectAccepted(Command{Op: OpRollback})
	w.failStart(Plan{Release: *w.state.Current}, reason.StartRefused)
	w.reconcile(nil)
	w.expectProven(0, false)
}

func TestLongOldPeriodsDoNotCrowdOutANewerProvenOne(t *testing.T) {
	var p Proof
	at := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for i, minutes := range []int{9000, 8000, 120, 1, 1, 1, 1, 1, 1} {
		p.add(Period{Release: i, PassedAt: at, Since: at, Until: at.Add(time.Duration(minutes) * time.Minute)})
		at = at.Add(time.Duration(minutes) * time.Minute)
	}
	if period, _ := p.proven(time.Hour, at); period == nil || period.Release != 2 {
		t.Errorf("proven = %+v, want release 2", period)
	}
}

func production(t *testing.T) *world {
	return takesImagesBy(t, config.Image{Repository: config.Repository{Name: "api"}, From: &config.Upstream{Service: "staging"}})
}

func (w *world) prove(image Image) {
	w.proof.Periods = append(w.proof.Periods, Period{PassedAt: w.tick(), Since: w.now, Images: []ContainerImage{{"app", image}}})
}

func TestAnEarlierProvenReleaseGoesOnceTheOneThatReplacedItIsVoided(t *testing.T) {
	w := production(t)
	w.expectAccepted(Command{Op: OpHold})
	for _, version := range []string{"v2", "v3"} {
		w.prove(w.image(version))
		w.expectStatus(nil, reason.Held)
	}
	w.proof.Periods, w.state.Hold = w.proof.Periods[:1], nil
	w.expectClaim(nil, pinned("v2"))
}

func TestARollbackSticksThoughTheSameDigestIsProvenUnderAnotherTag(t *testing.T) {
	w := production(t)
	image := w.image("v2")
	w.prove(image)
	w.expectStart(nil, pinned("v2"))
	w.succeed()
	w.expectAccepted(Command{Op: OpRollback})
	w.failStart(Plan{Release: *w.state.Current}, reason.ServiceError)
	w.expectStart(nil, pinned("v1"))
	w.succeed()
	image.Tag = "other"
	w.prove(image)
	w.expectStable(reason.RolledBack)
}

func TestNothingIsPromotedOnAProofThatWasNotRead(t *testing.T) {
	w := production(t)
	w.prove(w.image("v2"))
	w.failStart(w.expectClaim(nil, pinned("v2")), reason.ServiceError)
	w.proof.Periods = nil
	// This rollback has nothing to undo, and ends in the reconcile that accepts it.
	w.expectAccepted(Command{Op: OpRollback, Base: w.state.Serving()})
	if w.state.Current != nil {
		t.Errorf("%s has started", w.state.Current.Subject())
	}
}

func TestAPromotionThatItsScanRefusesDoesNotUseUpTheRelease(t *testing.T) {
	w := production(t)
	w.service.Scan, w.scans = &config.Scan{}, map[string]Scan{}
	w.service.Images[0].From.Soak = config.Duration(time.Hour)
	w.prove(w.image("v2"))
	w.expectAccepted(Command{Op: OpPromote, SkipsSoak: true})
	w.scans[digest("v2")] = Scan{Finished: true, Findings: []Finding{{ID: "CVE-1", Severity: "critical"}}}
	w.expectStatus(nil, reason.ScanBlocked)
	w.now, w.scans[digest("v2")] = w.now.Add(time.Hour), Scan{Finished: true}
	w.expectClaim(nil, pinned("v2"))
}

func TestAReleaseThatSoakedDuringAnEmergencyHereDoesNotUndoIt(t *testing.T) {
	w := production(t)
	w.service.Images[0].From.Soak = config.Duration(time.Hour)
	w.prove(w.image("v2"))
	w.expectStatus(nil, reason.Soaking)
	w.expectAccepted(Command{Op: OpDeploy, Images: []Image{w.image("v3")}, Emergency: true})
	w.failStart(Plan{Release: *w.state.Current}, reason.ServiceError)
	w.expectStart(nil, pinned("v3"))
	w.succeed()
	w.reconcile(nil)
	w.now = w.now.Add(time.Hour)
	w.expectStable(reason.UpToDate)
	w.expectAccepted(Command{Op: OpPromote})
}

func TestAReleaseThatSoakedDuringSomeonesHotfixHereDoesNotUndoIt(t *testing.T) {
	w := production(t)
	w.service.Images[0].From.Soak = config.Duration(2 * time.Hour)
	w.prove(w.image("v2"))
	w.expectStatus(nil, reason.Soaking)
	w.hotfix()
	w.succeed()
	w.reconcile(nil)
	w.now = w.now.Add(2 * time.Hour)
	w.expectStable(reason.UpToDate)
	w.expectHistory("v2 superseded")
}

func TestAReleaseThatWasReplacedBeforeItWasSeenLiveIsNeverProven(t *testing.T) {
	w := installed(t)
	w.expectStart(w.push("v2"), pinned("v2"))
	w.succeed()
	w.hotfix()
	w.succeed()
	w.now = w.now.Add(time.Hour)
	w.deploy("by hand", w.live.Revision)
	w.newest().Restart = true
	w.reconcile(nil)
	w.expectProven(time.Hour, false)
}

func TestNoSoakBeginsWhileAReleaseIsAboutToReplaceTheImages(t *testing.T) {
	w := servesV2(t)
	w.expectClaim(w.push("v3"), pinned("v3"))
	w.expectAccepted(Command{Op: OpRollback})
	w.hotfix()
	w.fail()
	w.reconcile(nil)
	if periods := w.state.Proof.Periods; len(periods) != 1 || w.state.Proof.soaking() != nil {
		t.Errorf("the periods are %+v, want one that has ended", periods)
	}
}
