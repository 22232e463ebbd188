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

func installNative(r *harness.Harness, spec fixtures.Spec, settings string) *harness.Service {
	api := r.Service(spec)
	r.AdvanceUntilIdle()
	r.Install(settings)
	r.Must(api.SetHook(r.T.Context(), r.ECSHook()))
	r.Sweep()
	return api
}

// followsTheRule fails the test unless the record names the group that has the traffic, and returns that.
func followsTheRule(r *harness.Harness, api *harness.Service) fixtures.TargetGroup {
	r.T.Helper()
	live, err := api.Live(r.T.Context())
	r.Must(err)
	if got := r.Record("api"); got.ActiveTargetGroupARN != live.ARN || got.Status == record.Steady && got.TasksTargetGroupARN != live.ARN {
		r.T.Errorf("the record is %+v, and the rule forwards to %s", got, live.Name)
	}
	return live
}

func TestECSsOwnStrategiesAreCheckedBeforeAnyTrafficMoves(t *testing.T) {
	for _, strategy := range []string{"BLUE_GREEN", "CANARY", "LINEAR"} {
		t.Run(strategy, func(t *testing.T) {
			harness.UnderBothFacts(t, func(t *testing.T, r *harness.Harness) {
				api := installNative(r, fixtures.Spec{Strategy: strategy, TerminationWait: time.Minute}, harness.ECSControllerSettings+harness.Checks)
				users, first := r.Users(api.ListenerARN, "", "/"), followsTheRule(r, api)
				api.Push("v2")
				r.Until("it bakes", func() bool { return r.Record("api").Status == record.Baking })
				if followsTheRule(r, api) == first || r.Record("api").Images["app"] != api.Images["v2"] {
					t.Errorf("after the shift the record is %+v", r.Record("api"))
				}
				runs(r, api, "v2")
				api.PushBroken("v3")
				runs(r, api, "v2")
				followsTheRule(r, api)
				r.Logged(reason.DeploymentFailed, "GET /checkout")
				r.Outcomes("api", release.Succeeded, release.Failed)
				r.AssertUsersUnaffected(users, "v3")
			})
		})
	}
}

func TestWithNoNetworkChecksGoThroughTheTestRuleAndOnesAfterTheShiftRollItBack(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, r *harness.Harness) {
		r.HooksInVirtualTime()
		settings := strings.TrimPrefix(harness.ECSControllerSettings, harness.Network) + "    checks: [{path: /healthz}, {path: /checkout, when: after}]\n"
		api := installNative(r, fixtures.Spec{Strategy: "BLUE_GREEN", TestListener: true}, settings)
		api.Push("v2")
		runs(r, api, "v2")
		api.PushBroken("v3")
		runs(r, api, "v2")
		r.Logged(reason.DeploymentFailed, "GET /checkout", "test-listener")
		r.Logged(reason.RollbackLetBy)
	})
}

func TestRollbacksAndEmergenciesPassECSsHook(t *testing.T) {
	t.Parallel()
	r := harness.New(t, fakeaws.Options{})
	api := installNative(r, fixtures.Spec{Strategy: "BLUE_GREEN", TerminationWait: 10 * time.Minute}, harness.ECSControllerSettings+harness.Checks)
	api.Push("v2")
	r.Until("it bakes", func() bool { return r.Record("api").Status == record.Baking })
	order(r, trigger.Command{Op: "rollback"}, true)
	runs(r, api, "v1")

	api.PushProgram("fix", sandbox.BrokenShop("fix"), "fix")
	order(r, trigger.Command{Op: "deploy", Image: "fix", Emergency: true, Note: "down anyway"}, true)
	runs(r, api, "fix")
	r.Outcomes("api", release.Failed, release.Succeeded, release.Succeeded)
}

func TestANativeServiceWithoutTheHookDeploysNothingUntilItHasIt(t *testing.T) {
	r, api := installed(t, fixtures.Spec{Strategy: "BLUE_GREEN"}, harness.ECSControllerSettings)
	api.Push("v2")
	r.Sweep()
	r.Sweep()
	r.Logged(reason.NoHook, "cutover-hook at POST_SCALE_UP")
	r.Must(api.SetHook(t.Context(), r.ECSHook()))
	r.Sweep()
	runs(r, api, "v2")
}

func TestAServiceThatMovesToTheECSControllerKeepsItsHistoryAndItsRecord(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, r *harness.Harness) {
		api := install(r, fixtures.Spec{Rule: true}, harness.Settings)
		users := r.Users(api.ListenerARN, "", "/")
		api.Push("v2")
		r.AdvanceUntilIdle()

		// Terraform goes first, which leaves the config wrong for a while.
		r.Must(api.MoveToECSController(t.Context(), "BLUE_GREEN"))
		api.Push("v3")
		runs(r, api, "v2")
		followsTheRule(r, api)
		r.Logged(reason.WrongController, "remove its codedeploy key")

		r.Install(harness.ECSControllerSettings)
		r.Must(api.SetHook(t.Context(), r.ECSHook()))
		r.Sweep()
		runs(r, api, "v3")
		order(r, trigger.Command{Op: "rollback"}, true)
		runs(r, api, "v2")
		followsTheRule(r, api)
		r.Outcomes("api", release.Succeeded, release.Succeeded, release.Succeeded)
		r.AssertUsersUnaffected(users)
	})
}

func TestWhoeverCarriesABadReleaseOnItIsStillCheckedAndRolledBack(t *testing.T) {
	for name, configuration := range map[string]*ecstypes.DeploymentConfiguration{"with the hook": nil, "without it": {LifecycleHooks: []ecstypes.DeploymentLifecycleHook{}}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := harness.New(t, fakeaws.Options{})
			api := installNative(r, fixtures.Spec{Strategy: "BLUE_GREEN"}, harness.ECSControllerSettings+harness.Checks)
			api.PushBroken("v2")
			r.Advance(10 * time.Second)
			update(r, ecs.UpdateServiceInput{ForceNewDeployment: true, DeploymentConfiguration: configuration})
			runs(r, api, "v1")
			r.Logged(reason.DeploymentFailed, "GET /checkout")
		})
	}
}
