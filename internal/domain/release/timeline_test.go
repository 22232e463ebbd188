package release

import (
	"strings"
	"testing"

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

func TestARollbackWarnsOfATargetWhoseTrafficWasWorse(t *testing.T) {
	w := installed(t)
	w.expectStart(w.push("v2"), pinned("v2"))
	w.state.Current.Analysis = &Analysis{Bake: Window{Verdict: analysis.Fail, Reason: "errors 9% against 0%"}}
	w.succeed()
	w.reconcile(nil)
	w.expectStart(w.push("v3"), pinned("v3"))
	w.succeed()
	w.reconcile(nil)
	const want = "it returns to release 1 (api:latest@v2); in the bake, its traffic was worse than the old tasks': errors 9% against 0%"
	if warning := w.command(Command{Op: OpRollback}).Warning; !strings.HasSuffix(warning, want) {
		t.Errorf("the warning is %q", warning)
	}
}
