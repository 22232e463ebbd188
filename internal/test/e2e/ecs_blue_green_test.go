package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
	"github.com/cutover/cutover/shared/record"
)

func installWithECSHook(h *harness.Harness, spec fixtures.Spec, settings string) *harness.Service {
	api := h.Service(spec)
	h.AdvanceUntilIdle()
	h.Install(settings)
	h.Must(api.SetHook(h.T.Context(), h.ECSHook()))
	h.Sweep()
	return api
}

// assertRecordMatchesRule fails the test unless the record names the target group that the listener rule forwards to,
// and returns that group.
func assertRecordMatchesRule(h *harness.Harness, api *harness.Service) fixtures.TargetGroup {
	h.T.Helper()
	live, err := api.LiveTargetGroup(h.T.Context())
	h.Must(err)
	if got := h.Record("api"); got.ActiveTargetGroupARN != live.ARN || got.Status == record.Steady && got.TasksTargetGroupARN != live.ARN {
		h.T.Errorf("the record is %+v, and the rule forwards to %s", got, live.Name)
	}
	return live
}

func TestECSsOwnStrategiesAreCheckedBeforeAnyTrafficMoves(t *testing.T) {
	for _, strategy := range []string{"BLUE_GREEN", "CANARY", "LINEAR"} {
		t.Run(strategy, func(t *testing.T) {
			harness.UnderBothFacts(t, func(t *testing.T, h *harness.Harness) {
				api := installWithECSHook(h, fixtures.Spec{Strategy: strategy, TerminationWait: time.Minute}, harness.ECSControllerSettings+harness.Checks)
				users, first := h.Users(api.ListenerARN, "", "/"), assertRecordMatchesRule(h, api)
				api.Push("v2")
				h.Until("it bakes", func() bool { return h.Record("api").Status == record.Baking })
				if assertRecordMatchesRule(h, api) == first || h.Record("api").Images["app"] != api.Images["v2"] {
					t.Errorf("after the shift the record is %+v", h.Record("api"))
				}
				assertRuns(h, api, "v2")
				api.PushBroken("v3")
				assertRuns(h, api, "v2")
				assertRecordMatchesRule(h, api)
				h.Logged(reason.DeploymentFailed, "GET /checkout")
				h.Outcomes("api", release.Succeeded, release.Failed)
				h.AssertUsersUnaffected(users, "v3")
			})
		})
	}
}

func TestWithNoNetworkChecksGoThroughTheTestRuleAndOnesAfterTheShiftRollItBack(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, h *harness.Harness) {
		h.HooksInVirtualTime()
		settings := strings.TrimPrefix(harness.ECSControllerSettings, harness.Network) + "    checks: [{path: /healthz}, {path: /checkout, when: after}]\n"
		api := installWithECSHook(h, fixtures.Spec{Strategy: "BLUE_GREEN", TestListener: true}, settings)
		api.Push("v2")
		assertRuns(h, api, "v2")
		api.PushBroken("v3")
		assertRuns(h, api, "v2")
		h.Logged(reason.DeploymentFailed, "GET /checkout", "test-listener")
		h.Logged(reason.RollbackNotChecked)
	})
}

func TestRollbacksAndEmergenciesPassECSsHook(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	api := installWithECSHook(h, fixtures.Spec{Strategy: "BLUE_GREEN", TerminationWait: 10 * time.Minute}, harness.ECSControllerSettings+harness.Checks)
	api.Push("v2")
	h.Until("it bakes", func() bool { return h.Record("api").Status == record.Baking })
	sendCommand(h, trigger.Command{Op: "rollback"}, true)
	h.Until("it is rolled back", func() bool {
		r := h.Record("api")
		if len(r.Images) == 0 {
			t.Fatalf("during the rollback the record names no image: %+v", r)
		}
		return r.Status == record.Steady
	})
	assertRuns(h, api, "v1")

	api.PushProgram("fix", sandbox.BrokenShop("fix"), "fix")
	sendCommand(h, trigger.Command{Op: "deploy", Image: "fix", Emergency: true, Note: "down anyway"}, true)
	assertRuns(h, api, "fix")
	h.Outcomes("api", release.Failed, release.Succeeded, release.Succeeded)
}

func TestAnECSBlueGreenServiceWithoutTheHookDeploysNothingUntilItHasIt(t *testing.T) {
	h, api := installed(t, fixtures.Spec{Strategy: "BLUE_GREEN"}, harness.ECSControllerSettings)
	api.Push("v2")
	h.Sweep()
	h.Sweep()
	h.Logged(reason.NoHook, "cutover-hook at POST_SCALE_UP")
	h.Must(api.SetHook(t.Context(), h.ECSHook()))
	h.Sweep()
	assertRuns(h, api, "v2")
}

func TestAServiceThatMovesToTheECSControllerKeepsItsHistoryAndItsRecord(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, h *harness.Harness) {
		api := install(h, fixtures.Spec{Rule: true}, harness.Settings)
		users := h.Users(api.ListenerARN, "", "/")
		api.Push("v2")
		h.AdvanceUntilIdle()

		// Terraform changes the controller before the stack is updated, so the config is wrong for a while.
		h.Must(api.MoveToECSController(t.Context(), "BLUE_GREEN"))
		api.Push("v3")
		assertRuns(h, api, "v2")
		assertRecordMatchesRule(h, api)
		h.Logged(reason.WrongController, "remove its codedeploy key")

		h.Install(harness.ECSControllerSettings)
		h.Must(api.SetHook(t.Context(), h.ECSHook()))
		h.Sweep()
		assertRuns(h, api, "v3")
		sendCommand(h, trigger.Command{Op: "rollback"}, true)
		assertRuns(h, api, "v2")
		assertRecordMatchesRule(h, api)
		h.Outcomes("api", release.Succeeded, release.Succeeded, release.Succeeded)
		h.AssertUsersUnaffected(users)
	})
}

func TestABadReleaseThatAForcedDeploymentContinuesIsStillCheckedAndRolledBack(t *testing.T) {
	for name, configuration := range map[string]*ecstypes.DeploymentConfiguration{"with the hook": nil, "without it": {LifecycleHooks: []ecstypes.DeploymentLifecycleHook{}}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t, fakeaws.Options{})
			api := installWithECSHook(h, fixtures.Spec{Strategy: "BLUE_GREEN"}, harness.ECSControllerSettings+harness.Checks)
			api.PushBroken("v2")
			h.Advance(10 * time.Second)
			updateService(h, ecs.UpdateServiceInput{ForceNewDeployment: true, DeploymentConfiguration: configuration})
			assertRuns(h, api, "v1")
			h.Logged(reason.DeploymentFailed, "GET /checkout")
		})
	}
}
