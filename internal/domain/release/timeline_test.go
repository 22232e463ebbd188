package release

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/domain/analysis"
)

func TestSomeonesDeploymentNamesItsAuthorAndItsSettingsButNoValue(t *testing.T) {
	w := installed(t)
	revision := w.register(Container{Name: "app", Image: pinned("v1")})
	revision.RegisteredBy, revision.Settings = "console-user", []byte(`{"memory": "4096"}`)
	w.deploy("by hand", revision)
	w.succeed()
	changes := w.reconcile(nil).Changes
	if len(changes) != 1 || !strings.HasSuffix(changes[0].Text, "; console-user made it; it changed memory") {
		t.Errorf("the changes are %+v", changes)
	}
}

func TestSomeonesDeploymentThatChangesNoRevisionIsInTheHistoryOnce(t *testing.T) {
	const started, serving = "someone outside cutover started deployment d-1", "api:1 (api:latest@v1)"
	for name, c := range map[string]struct {
		alter func(*Deployment)
		want  []string
	}{
		"a failure":        {func(*Deployment) {}, []string{started + ", of revision api:2", "deployment d-1 failed, and the revision is " + serving + ": HOOK_EXECUTION_FAILURE"}},
		"a restart":        {func(d *Deployment) { d.Restart, d.Revision = true, "api:1" }, []string{started + ", with the same revision", "deployment d-1 has ended, and the revision is still " + serving}},
		"nobody's, as yet": {func(d *Deployment) { d.Unlisted = true }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := installed(t)
			w.rollOutByHand("crashes")
			c.alter(w.newest())
			var got []string
			for i := range 4 {
				if d := w.newest(); i == 2 && d.Restart {
					d.Status, d.Ended = DeploymentSucceeded, w.tick()
				} else if i == 2 {
					w.fail()
				}
				for _, change := range w.reconcile(nil).Changes {
					got = append(got, change.Text)
				}
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("the changes (-want +got):\n%s", diff)
			}
		})
	}
}

func (w *world) release(versions ...string) {
	for _, version := range versions {
		w.expectStart(w.push(version), pinned(version))
		w.succeed()
		w.reconcile(nil)
	}
}

func TestARollbackNamesAllThatItDrops(t *testing.T) {
	w := installed(t)
	w.release("v2", "v3", "v4")
	w.expectAccepted(Command{Op: OpHold})
	w.reconcile(w.push("fix"))
	const want = "it drops release 3 (api:latest@v4) and release 2 (api:latest@v3), which never failed; api:latest@fix was superseded by a rollback"
	if result := w.command(Command{Op: OpRollback, Base: &w.state.RevisionHistory[1]}).CommandResult; !strings.HasSuffix(result.Reason.Text, want) {
		t.Errorf("the result is %q", result.Reason.Text)
	}
}

func TestARollbackToWhatIsLiveSaysSoAndAnnouncesNothing(t *testing.T) {
	w := installed(t)
	w.release("v2")
	before := w.state.NoticeCount
	result := w.command(Command{Op: OpRollback, Base: w.state.Serving()}).CommandResult
	if !result.Accepted || !strings.HasSuffix(result.Reason.Text, "so nothing changes") || w.state.NoticeCount != before {
		t.Errorf("the result is %+v, and the outbox %+v", result, w.state.Outbox)
	}
}

func TestAServiceWithNoTasksIsNotSaidToServe(t *testing.T) {
	w := installed(t)
	w.release("v2")
	w.live.Desired = 0
	if status := w.reconcile(nil).State.Status; !strings.Contains(status.Text, "scaled to zero") {
		t.Errorf("the status is %v", status)
	}
}

func TestARollbackWarnsOfATargetWhoseTrafficWasWorse(t *testing.T) {
	w := installed(t)
	w.expectStart(w.push("v2"), pinned("v2"))
	w.state.Current.Analysis = &Analysis{Bake: Window{Verdict: analysis.Fail, Reason: "errors 9% against 0%"}}
	w.succeed()
	w.reconcile(nil)
	w.release("v3")
	const want = "it returns to release 1 (api:latest@v2); in the bake, its traffic was worse than the old tasks': errors 9% against 0%"
	if warning := w.command(Command{Op: OpRollback}).Warning; !strings.HasSuffix(warning, want) {
		t.Errorf("the warning is %q", warning)
	}
}
