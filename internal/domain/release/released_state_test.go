package release

import (
	"testing"

	"github.com/cutover/cutover/internal/domain/reason"
)

// keepReleasedFields removes from the state the fields that the first released version never wrote.
func (w *world) keepReleasedFields() {
	s := &w.state
	s.OutsideChanges, s.LastFailure, s.Problems, s.LiveImages = nil, nil, nil, nil
	s.Templates = TemplateState{Family: s.Templates.Family, HandledUpTo: s.Templates.HandledUpTo}
	for key, watch := range s.Watches {
		watch.Reason, watch.FailedWith = nil, nil
		s.Watches[key] = watch
	}
}

func TestAStoredFailureStaysInTheStatus(t *testing.T) {
	w := installed(t)
	w.expectStart(w.push("v2"), pinned("v2"))
	w.fail()
	w.expectStatus(nil, reason.DeploymentFailed)
	w.keepReleasedFields()
	w.expectStable(reason.DeploymentFailed)
}

func TestAStoredRollbackStillSupersedesAnEarlierPush(t *testing.T) {
	w := installed(t)
	event := w.push("v2")
	w.state.OverriddenAt = w.tick()
	w.expectStatus(event, reason.UpToDate)
	w.expectHistory("v2 superseded")
}

func TestATemplateThatAReleasedStateDroppedIsReportedAndNotDeployed(t *testing.T) {
	w := installed(t)
	w.template("lost")
	for range 25 {
		w.register(Container{Name: "app", Image: pinned("v1")})
	}
	w.live.Revision = w.register(Container{Name: "app", Image: pinned("v1")})
	w.keepReleasedFields()
	w.state.Templates.HandledUpTo, w.state.LastNumber = w.live.Revision.Number, 1
	w.reconcile(nil)
	w.reconcile(nil)
	w.expectStable(reason.TemplateNotLive)
	w.template("lost")
	w.expectStable(reason.TemplateNotLive)
	w.template("other")
	w.expectStart(nil, pinned("v1"), "other")
}
