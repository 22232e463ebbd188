package e2e

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/test/harness"
	"github.com/cutover/cutover/shared/event"
)

func TestABadRollingUpdateThatSucceedsBeforeItsRollbackBeginsIsStillUndone(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	h.HooksInVirtualTime()
	api := install(h, rollingSpec, harness.ECSControllerSettings+harness.Checks)
	h.DelayRollbacks(10 * time.Minute)
	api.PushBroken("v2")
	h.Until("ECS is told to stop", func() bool { return h.CountCalls("StopServiceDeployment") > 0 })
	// Any command makes the deploy function reconcile. This one does so while the rollback is requested but has not
	// begun.
	sendCommand(h, trigger.Command{Op: "hold"}, true)
	assertRuns(h, api, "v1")
	h.Logged(reason.DeploymentFailed, "GET /checkout")
	h.Outcomes("api", release.Failed, release.Succeeded)
}

func TestARollingUpdateThatSucceedsEarlyIsCheckedOnAllItsTasks(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	h.HooksInVirtualTime()
	api := install(h, fixtures.Spec{Strategy: "ROLLING", DesiredCount: new(int32(4))}, harness.ECSControllerSettings+harness.Checks)
	updateService(h, ecs.UpdateServiceInput{DeploymentConfiguration: &ecstypes.DeploymentConfiguration{
		MinimumHealthyPercent: new(int32(50)), MaximumPercent: new(int32(100)),
		EarlySuccessCriteria: &ecstypes.DeploymentEarlySuccessCriteria{Enable: true, HealthyPercent: new(int32(50)), SourceServiceRevisionCleanup: ecstypes.ServiceRevisionCleanupDeferred},
	}})
	api.Push("v2")
	assertRuns(h, api, "v2")
	h.Logged(reason.ChecksPassed, "on 4 new tasks")
	api.PushBroken("v3")
	h.Until("it is undone", func() bool { return len(h.History("api")) == 3 })
	assertRuns(h, api, "v2")
	h.Outcomes("api", release.Succeeded, release.Failed, release.Succeeded)
}

func TestAPausedDeploymentSaysWhatItWaitsForAndHowToContinue(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	api := installWithECSHook(h, fixtures.Spec{Strategy: "BLUE_GREEN"}, harness.ECSControllerSettings)
	own := ecstypes.DeploymentLifecycleHook{HookTargetArn: &api.Hook.FunctionARN, RoleArn: &api.Hook.RoleARN}
	for _, stage := range api.Hook.Stages {
		own.LifecycleStages = append(own.LifecycleStages, ecstypes.DeploymentLifecycleHookStage(stage))
	}
	updateService(h, ecs.UpdateServiceInput{DeploymentConfiguration: &ecstypes.DeploymentConfiguration{LifecycleHooks: []ecstypes.DeploymentLifecycleHook{
		own, {TargetType: ecstypes.DeploymentLifecycleHookTargetTypePause, LifecycleStages: []ecstypes.DeploymentLifecycleHookStage{"PRE_SCALE_UP", "POST_SCALE_UP"}},
	}}})
	api.Push("v2")
	for _, stage := range []string{"PRE_SCALE_UP", "POST_SCALE_UP"} {
		for range 3 {
			h.Sweep()
		}
		status := h.Logged(reason.Paused, "release 1", stage, "rolls it back at")
		command := regexp.MustCompile(`--service-deployment-arn (\S+) --hook-id (\S+)`).FindStringSubmatch(status.Message)
		if command == nil {
			t.Fatalf("%q gives no way on", status.Message)
		}
		_, err := ecs.NewFromConfig(h.User).ContinueServiceDeployment(t.Context(), &ecs.ContinueServiceDeploymentInput{ServiceDeploymentArn: &command[1], HookId: &command[2]})
		h.Must(err)
	}
	assertRuns(h, api, "v2")
	assertEventStates(h, event.Started, event.AwaitingApproval, event.AwaitingApproval, event.Succeeded)

	api.Push("v3")
	h.Sweep()
	h.Sweep()
	h.Logged(reason.Paused, "release 2")
	sendCommand(h, trigger.Command{Op: "rollback"}, true)
	assertRuns(h, api, "v2")
}

func TestABlueGreenReleaseWaitsUntilBothGroupsAreOnTheRules(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	api := installWithECSHook(h, fixtures.Spec{Strategy: "BLUE_GREEN", TestListener: true}, harness.ECSControllerSettings)
	live, idle := assertRecordMatchesRule(h, api), api.A
	if live == idle {
		idle = api.B
	}
	forward := func(rule string, to fixtures.TargetGroup) {
		_, err := elb.NewFromConfig(h.User).ModifyRule(t.Context(), &elb.ModifyRuleInput{
			RuleArn: &rule, Actions: []elbtypes.Action{{Type: elbtypes.ActionTypeEnumForward, TargetGroupArn: &to.ARN}},
		})
		h.Must(err)
	}
	forward(api.RuleARN, live)
	forward(api.TestRuleARN, live)
	api.Push("v2")
	h.Sweep()
	h.Logged(reason.RoutesMismatch, idle.Name, "weight 0")
	// A forced deployment shows what would have happened to the release: ECS can't move the traffic to a target group
	// that no rule names.
	updateService(h, ecs.UpdateServiceInput{ForceNewDeployment: true})
	assertRuns(h, api, "v1")
	if assertRecordMatchesRule(h, api) != live {
		t.Errorf("ECS moved the traffic to %s, which no rule named", idle.Name)
	}

	forward(api.TestRuleARN, idle)
	h.Sweep()
	assertRuns(h, api, "v2")
	h.Outcomes("api", release.Succeeded)
}

func TestAServiceWithAShortARNDeploysAndRollsBack(t *testing.T) {
	for _, p := range []platform{codeDeploy, blueGreen, rollingUpdate} {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t, fakeaws.Options{})
			h.HooksInVirtualTime()
			api := p.install(h, fixtures.Spec{RollbackOnFailure: true}, harness.Checks+"    check_timeout: 3s\n").api
			if arn := h.UseShortARN("shop", "api"); !strings.HasSuffix(arn, ":service/api") {
				t.Fatalf("the service is %s", arn)
			}
			// With the sweep off, the test passes only if events that carry the short ARN are understood.
			h.DeleteRule("cutover-sweep")
			api.Push("v2")
			assertRuns(h, api, "v2")
			h.Outcomes("api", release.Succeeded)
			api.PushBroken("v3")
			h.Until("it has failed", func() bool { return len(h.History("api")) > 1 })
			assertRuns(h, api, "v2")
			h.Logged(reason.DeploymentFailed, "GET /checkout")
		})
	}
}
