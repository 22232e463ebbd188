package release

import (
	"testing"

	"github.com/cutover/cutover/internal/domain/reason"
)

// ranking is an installed service that watches a semver range, and runs 1.1.0. The other versions were there before cutover.
func ranking(t *testing.T, others ...string) *world {
	t.Helper()
	w := unseen(t, Container{Name: "app", Image: pinned("1.1.0")})
	w.service.Images[0].Tag, w.service.Images[0].Semver = "", ">=1"
	for _, version := range append(others, "1.1.0") {
		w.publish(version)
	}
	w.waits(nil, reason.FirstSeen)
	return w
}

// publish is push, for a version that is its own tag.
func (w *world) publish(version string) *Push {
	image := Image{w.tags["api:latest"].Image.Repository, version, digest(version)}
	w.versions = append(w.versions, Candidate{Image: image, PushedAt: w.tick()})
	return &Push{Rules: []string{w.service.Rules()[0].Key()}, Tag: version, Digest: image.Digest, Time: w.now}
}

func (w *world) deployByHand(version string) Revision {
	revision := w.register(Container{Name: "app", Image: pinned(version)})
	w.deploy("by hand", revision)
	return revision
}

func TestAnImageThatIsLiveOnlyUntilItsRollbackOutranksNothing(t *testing.T) {
	w := ranking(t, "1.3.0")
	before := w.live.Revision
	w.live.Revision = w.deployByHand("1.3.0")
	w.reconcile(w.publish("1.2.0"))
	w.fail()
	w.live.Revision = before
	w.starts(nil, pinned("1.2.0"))
	w.history()
}

func TestAPushStaysBelowAHigherTagThatWasDeployedByHandAndNeverListed(t *testing.T) {
	w := ranking(t)
	w.publish("1.3.0")
	w.deployByHand("1.3.0")
	w.succeed()
	w.waits(w.publish("1.2.0"), reason.UpToDate)
	w.history("api:1.2.0@1.2.0 superseded")
}

func TestALowerTagStaysOutOnceSomeoneHasReplacedAHigherRelease(t *testing.T) {
	w := ranking(t)
	w.starts(w.publish("1.3.0"), pinned("1.3.0"))
	w.succeed()
	w.hotfix()
	w.succeed()
	w.publish("1.2.0")
	w.rests(reason.UpToDate)
	w.history("api:1.3.0@1.3.0 succeeded", "api:1.2.0@1.2.0 superseded")
}

func TestRankingByEveryGroupDeploysNothingThatTheFirstGroupHadCovered(t *testing.T) {
	w := unseen(t, Container{Name: "app", Image: pinned("2026.02.4")})
	w.service.Images[0].Tag, w.service.Images[0].Pattern, w.service.Images[0].Order = "", `^(\d{4})\.(\d\d)\.(\d+)$`, "number"
	w.publish("2026.03.0")
	w.publish("2026.02.4")
	w.waits(nil, reason.FirstSeen)
	// This is how it was stored when the two tags ranked the same.
	ladder := w.state.Watches[w.service.Rules()[0].Key()].TagHistory
	ladder.Filter, ladder.Handled, ladder.Below = Filter{}, nil, nil
	w.rests(reason.FirstSeen)
	w.starts(w.publish("2026.03.1"), pinned("2026.03.1"))
}
