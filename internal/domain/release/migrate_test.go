package release

import (
	"testing"

	"github.com/cutover/cutover/internal/domain/reason"
)

// released takes out of the state what the first table format's functions never wrote.
func (w *world) released() {
	s := &w.state
	s.Overrides, s.LastFailure, s.Problems, s.LiveImages = nil, nil, nil, nil
	s.Templates = TemplateState{Family: s.Templates.Family, HandledUpTo: s.Templates.HandledUpTo}
	for key, watch := range s.Watches {
		watch.Reason, watch.FailedWith = nil, nil
		s.Watches[key] = watch
	}
}

func TestAStoredFailureStaysInTheStatus(t *testing.T) {
	w := installed(t)
	w.starts(w.push("v2"), pinned("v2"))
	w.fail()
	w.waits(nil, reason.DeploymentFailed)
	w.released()
	w.rests(reason.DeploymentFailed)
}

func TestAStoredRollbackStillSupersedesAnEarlierPush(t *testing.T) {
	w := installed(t)
	event := w.push("v2")
	w.state.OverriddenAt = w.tick()
	w.waits(event, reason.UpToDate)
	w.history("v2 superseded")
}

func TestAnEditThatAStoredStateHasLostIsFoundAndNotBroughtBackUnasked(t *testing.T) {
	w := installed(t)
	w.template("lost")
	for range 25 {
		w.register(Container{Name: "app", Image: pinned("v1")})
	}
	w.live.Revision = w.register(Container{Name: "app", Image: pinned("v1")})
	w.released()
	w.state.Templates.HandledUpTo, w.state.LastNumber = w.live.Revision.Number, 1
	w.reconcile(nil)
	w.reconcile(nil)
	w.rests(reason.TemplateNotLive)
	w.template("lost")
	w.rests(reason.TemplateNotLive)
	w.template("other")
	w.starts(nil, pinned("v1"), "other")
}
