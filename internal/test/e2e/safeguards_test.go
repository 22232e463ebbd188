package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/controller/guard"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
)

func renamed(settings, keys string) string {
	return strings.Replace(settings, "  api:\n", "  shop:\n"+keys, 1)
}

// unchecked returns a rolling service on which a bad image serves, and has yet to be checked.
func unchecked(t *testing.T) (*harness.Harness, *harness.Service) {
	r, api := installed(t, rolling, harness.ECSControllerSettings+harness.Checks)
	r.SetDelivery(lateChecks)
	api.PushBroken("bad")
	if r.AdvanceUntilIdle(); r.Record("api").Images["app"] != api.Images["bad"] || len(r.History("api")) > 0 {
		t.Fatal("the bad image is not live and unjudged")
	}
	return r, api
}

func TestAnUrgentDeploymentThatMeetsAHoldLeavesTheChecksToRun(t *testing.T) {
	r, api := unchecked(t)
	api.PushProgram("v3", sandbox.Shop("v3"), "v3")
	order(r, trigger.Command{Op: "hold"}, true)
	order(r, trigger.Command{Op: "deploy", Image: "v3", Now: true}, true)
	r.Until("it is rolled back", func() bool { return len(r.History("api")) == 2 })
	runs(r, api, "v1")
	order(r, trigger.Command{Op: "resume"}, true)
	r.Until("the order has shipped", func() bool { return len(r.History("api")) == 3 })
	runs(r, api, "v3")
}

func TestPendingChecksOutliveANewName(t *testing.T) {
	r, api := unchecked(t)
	r.Install(renamed(harness.ECSControllerSettings, "") + harness.Checks)
	r.Until("it is rolled back", func() bool { return len(r.History("shop")) == 2 })
	if rest(r); r.Record("shop").Images["app"] != api.Images["v1"] {
		t.Errorf("the record is %+v", r.Record("shop"))
	}
}

func TestTheStackKeepsDeployingAServiceUntilItsChecksHaveEnded(t *testing.T) {
	for name, settings := range map[string]string{"observed": harness.ECSControllerSettings + harness.Checks + "    mode: observe\n", "removed": "services: {}\n"} {
		t.Run(name, func(t *testing.T) {
			r, api := unchecked(t)
			r.ExpectErrors()
			if err := r.TryInstall(settings); err == nil || !strings.Contains(err.Error(), "release 1 has yet to pass its checks") {
				t.Fatalf("the update gave %v", err)
			}
			r.Until("it is rolled back", func() bool { return len(r.History("api")) == 2 })
			runs(r, api, "v1")
			r.Install(settings)
		})
	}
}

func TestARenamedServiceKeepsItsHoldItsHistoryAndItsWayBack(t *testing.T) {
	for name, keys := range map[string]string{"said": "    renamed_from: api\n", "unsaid": ""} {
		t.Run(name, func(t *testing.T) {
			r, api := installed(t, fixtures.Spec{}, harness.Settings)
			serves := func(version string) {
				t.Helper()
				if rest(r); r.Record("shop").Images["app"] != api.Images[version] {
					t.Errorf("the record is %+v, want %s", r.Record("shop"), version)
				}
			}
			api.Push("v2")
			r.AdvanceUntilIdle()
			order(r, trigger.Command{Op: "hold"}, true)
			api.Push("v3")
			r.Sweep()
			r.Install(renamed(harness.Settings, keys))
			serves("v2")
			order(r, trigger.Command{Service: "shop", Op: "resume"}, true)
			serves("v3")
			order(r, trigger.Command{Service: "shop", Op: "rollback", To: 1}, true)
			serves("v2")
			r.Outcomes("shop", release.Succeeded, release.Succeeded, release.Succeeded)

			r.Install(harness.Settings)
			rest(r)
			r.Outcomes("api", release.Succeeded, release.Succeeded, release.Succeeded)
		})
	}
}

func TestAHoldOutlivesARemovalAndAReturnUnderAnotherName(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	order(r, trigger.Command{Op: "hold"}, true)
	api.PushProgram("v2", sandbox.Shop("v2"), "v2")
	order(r, trigger.Command{Op: "deploy", Image: "v2"}, true)
	r.Install("services: {}\n")
	if ended := r.History("api"); len(ended) != 1 || ended[0].Reason.Code != reason.UnknownService {
		t.Errorf("the deployment that waited ended as %+v", ended)
	}
	r.Install(renamed(harness.Settings, ""))
	r.Sweep()
	api.Push("v3")
	if rest(r); r.Deployments() > 0 {
		t.Error("a push deployed past the hold")
	}
}

func TestHoldsAreKeptByHolder(t *testing.T) {
	r, _ := installed(t, fixtures.Spec{}, harness.Settings)
	for _, step := range []struct {
		command  trigger.Command
		accepted bool
		left     string
	}{
		{trigger.Command{Op: "hold", By: "oncall"}, true, "oncall"},
		{trigger.Command{Op: "hold", By: "ci"}, true, "oncall ci"},
		{trigger.Command{Op: "resume", By: "other"}, false, "oncall ci"},
		{trigger.Command{Op: "resume", By: "ci"}, true, "oncall"},
		{trigger.Command{Op: "resume", By: "other"}, true, ""},
		{trigger.Command{Op: "hold", By: "oncall"}, true, "oncall"},
		{trigger.Command{Op: "hold", By: "ci"}, true, "oncall ci"},
		{trigger.Command{Op: "resume", By: "ci", All: true}, true, ""},
	} {
		order(r, step.command, step.accepted)
		var holders []string
		for _, hold := range stateOf(r).Holds() {
			holders = append(holders, hold.By)
		}
		if !slices.Equal(holders, strings.Fields(step.left)) {
			t.Fatalf("after %+v, %v hold it, want %q", step.command, holders, step.left)
		}
	}
}

func TestARefusedDeploymentIsRefusedAgainWhenItsCallIsRepeated(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	edit(r, api, "one", 9999)
	command := trigger.Command{ID: "once", Op: "deploy", TaskDefinition: 2}
	if first, again := order(r, command, false), order(r, command, false); first.Reason != again.Reason {
		t.Errorf("the answers are %+v and %+v", first, again)
	}
}

func TestAnApplysLeaseOutlivesARename(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	newPlan(r).expect("apply", "")
	r.Install(renamed(harness.Settings, ""))
	api.Push("v2")
	rest(r)
	if got := r.Deployments(); got != 0 {
		t.Fatalf("%d deployments started during the apply", got)
	}
	if answer := (&plan{r, guard.Request{Service: "shop"}}).ask(guard.OpUnlock); answer.Ended != 1 {
		t.Errorf("unlock answered %+v", answer)
	}
	if rest(r); r.Record("shop").Images["app"] != api.Images["v2"] {
		t.Errorf("the record is %+v", r.Record("shop"))
	}
}
