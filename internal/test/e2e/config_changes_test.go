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

func renamedToShop(settings, keys string) string {
	return strings.Replace(settings, "  api:\n", "  shop:\n"+keys, 1)
}

// installWithUncheckedImage returns a rolling service on which a bad image is serving, and has not been checked yet.
func installWithUncheckedImage(t *testing.T) (*harness.Harness, *harness.Service) {
	h, api := installed(t, rollingSpec, harness.ECSControllerSettings+harness.Checks)
	h.SetDelivery(lateChecks)
	api.PushBroken("bad")
	if h.AdvanceUntilIdle(); h.Record("api").Images["app"] != api.Images["bad"] || len(h.History("api")) > 0 {
		t.Fatal("the bad image is not live and unchecked")
	}
	return h, api
}

func TestAnUrgentDeploymentThatMeetsAHoldLeavesTheChecksToRun(t *testing.T) {
	h, api := installWithUncheckedImage(t)
	api.PushProgram("v3", sandbox.Shop("v3"), "v3")
	sendCommand(h, trigger.Command{Op: "hold"}, true)
	sendCommand(h, trigger.Command{Op: "deploy", Image: "v3", Now: true}, true)
	h.Until("it is rolled back", func() bool { return len(h.History("api")) == 2 })
	assertRuns(h, api, "v1")
	sendCommand(h, trigger.Command{Op: "resume"}, true)
	h.Until("the manual release has shipped", func() bool { return len(h.History("api")) == 3 })
	assertRuns(h, api, "v3")
}

func TestPendingChecksOutliveANewName(t *testing.T) {
	h, api := installWithUncheckedImage(t)
	h.Install(renamedToShop(harness.ECSControllerSettings, "") + harness.Checks)
	h.Until("it is rolled back", func() bool { return len(h.History("shop")) == 2 })
	if sweepUntilIdle(h); h.Record("shop").Images["app"] != api.Images["v1"] {
		t.Errorf("the record is %+v", h.Record("shop"))
	}
}

func TestTheStackKeepsDeployingAServiceUntilItsChecksHaveEnded(t *testing.T) {
	for name, settings := range map[string]string{"observed": harness.ECSControllerSettings + harness.Checks + "    mode: observe\n", "removed": "services: {}\n"} {
		t.Run(name, func(t *testing.T) {
			h, api := installWithUncheckedImage(t)
			h.ExpectErrors()
			if err := h.TryInstall(settings); err == nil || !strings.Contains(err.Error(), "release 1 has yet to pass its checks") {
				t.Fatalf("the update gave %v", err)
			}
			h.Until("it is rolled back", func() bool { return len(h.History("api")) == 2 })
			assertRuns(h, api, "v1")
			h.Install(settings)
		})
	}
}

func TestARenamedServiceKeepsItsHoldItsHistoryAndItsRollbackTargets(t *testing.T) {
	for name, keys := range map[string]string{"said": "    renamed_from: api\n", "unsaid": ""} {
		t.Run(name, func(t *testing.T) {
			h, api := installed(t, fixtures.Spec{}, harness.Settings)
			serves := func(version string) {
				t.Helper()
				if sweepUntilIdle(h); h.Record("shop").Images["app"] != api.Images[version] {
					t.Errorf("the record is %+v, want %s", h.Record("shop"), version)
				}
			}
			api.Push("v2")
			h.AdvanceUntilIdle()
			sendCommand(h, trigger.Command{Op: "hold"}, true)
			api.Push("v3")
			h.Sweep()
			h.Install(renamedToShop(harness.Settings, keys))
			serves("v2")
			sendCommand(h, trigger.Command{Service: "shop", Op: "resume"}, true)
			serves("v3")
			sendCommand(h, trigger.Command{Service: "shop", Op: "rollback", To: 1}, true)
			serves("v2")
			h.Outcomes("shop", release.Succeeded, release.Succeeded, release.Succeeded)

			h.Install(harness.Settings)
			sweepUntilIdle(h)
			h.Outcomes("api", release.Succeeded, release.Succeeded, release.Succeeded)
		})
	}
}

func TestAHoldOutlivesARemovalAndAReturnUnderAnotherName(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	sendCommand(h, trigger.Command{Op: "hold"}, true)
	api.PushProgram("v2", sandbox.Shop("v2"), "v2")
	sendCommand(h, trigger.Command{Op: "deploy", Image: "v2"}, true)
	h.Install("services: {}\n")
	if ended := h.History("api"); len(ended) != 1 || ended[0].Reason.Code != reason.UnknownService {
		t.Errorf("the deployment that waited ended as %+v", ended)
	}
	h.Install(renamedToShop(harness.Settings, ""))
	h.Sweep()
	api.Push("v3")
	if sweepUntilIdle(h); h.Deployments() > 0 {
		t.Error("a push deployed past the hold")
	}
}

func TestHoldsAreKeptByHolder(t *testing.T) {
	h, _ := installed(t, fixtures.Spec{}, harness.Settings)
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
		sendCommand(h, step.command, step.accepted)
		var holders []string
		for _, block := range stateOf(h).Holds() {
			holders = append(holders, block.By)
		}
		if !slices.Equal(holders, strings.Fields(step.left)) {
			t.Fatalf("after %+v, %v hold it, want %q", step.command, holders, step.left)
		}
	}
}

func TestARefusedDeploymentIsRefusedAgainWhenItsCallIsRepeated(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	registerEdit(h, api, "one", 9999)
	command := trigger.Command{ID: "once", Op: "deploy", TaskDefinition: 2}
	if first, again := sendCommand(h, command, false), sendCommand(h, command, false); first.Reason != again.Reason {
		t.Errorf("the answers are %+v and %+v", first, again)
	}
}

func TestAnApplysLeaseOutlivesARename(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	newPlan(h).expect("apply", "")
	h.Install(renamedToShop(harness.Settings, ""))
	api.Push("v2")
	sweepUntilIdle(h)
	if got := h.Deployments(); got != 0 {
		t.Fatalf("%d deployments started during the apply", got)
	}
	if answer := (&terraformPlan{h, guard.Request{Service: "shop"}}).callGuard(guard.OpUnlock); answer.Ended != 1 {
		t.Errorf("unlock answered %+v", answer)
	}
	if sweepUntilIdle(h); h.Record("shop").Images["app"] != api.Images["v2"] {
		t.Errorf("the record is %+v", h.Record("shop"))
	}
}
