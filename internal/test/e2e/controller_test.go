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
	r := harness.New(t, fakeaws.Options{})
	r.HooksInVirtualTime()
	api := install(r, rolling, harness.ECSControllerSettings+harness.Checks)
	r.DelayRollbacks(10 * time.Minute)
	api.PushBroken("v2")
	r.Until("ECS is told to stop", func() bool { return r.CountCalls("StopServiceDeployment") > 0 })
	// Any command has deploy look, while the rollback is only requested.
	order(r, trigger.Command{Op: "hold"}, true)
	runs(r, api, "v1")
	r.Logged(reason.DeploymentFailed, "GET /checkout")
	r.Outcomes("api", release.Failed, release.Succeeded)
}

func TestARollingUpdateThatSucceedsEarlyIsCheckedOnAllItsTasks(t *testing.T) {
	t.Parallel()
	r := harness.New(t, fakeaws.Options{})
	r.HooksInVirtualTime()
	api := install(r, fixtures.Spec{Strategy: "ROLLING", DesiredCount: new(int32(4))}, harness.ECSControllerSettings+harness.Checks)
	update(r, ecs.UpdateServiceInput{DeploymentConfiguration: &ecstypes.DeploymentConfiguration{
		MinimumHealthyPercent: new(int32(50)), MaximumPercent: new(int32(100)),
		EarlySuccessCriteria: &ecstypes.DeploymentEarlySuccessCriteria{Enable: true, HealthyPercent: new(int32(50)), SourceServiceRevisionCleanup: ecstypes.ServiceRevisionCleanupDeferred},
	}})
	api.Push("v2")
	runs(r, api, "v2")
	r.Logged(reason.ChecksPassed, "on 4 new tasks")
	api.PushBroken("v3")
	r.Until("it is undone", func() bool { return len(r.History("api")) == 3 })
	runs(r, api, "v2")
	r.Outcomes("api", release.Succeeded, release.Failed, release.Succeeded)
}

func TestAPausedDeploymentSaysWhatItWaitsForAndHowToGoOn(t *testing.T) {
	t.Parallel()
	r := harness.New(t, fakeaws.Options{})
	api := installNative(r, fixtures.Spec{Strategy: "BLUE_GREEN"}, harness.ECSControllerSettings)
	own := ecstypes.DeploymentLifecycleHook{HookTargetArn: &api.Hook.FunctionARN, RoleArn: &api.Hook.RoleARN}
	for _, stage := range api.Hook.Stages {
		own.LifecycleStages = append(own.LifecycleStages, ecstypes.DeploymentLifecycleHookStage(stage))
	}
	update(r, ecs.UpdateServiceInput{DeploymentConfiguration: &ecstypes.DeploymentConfiguration{LifecycleHooks: []ecstypes.DeploymentLifecycleHook{
		own, {TargetType: ecstypes.DeploymentLifecycleHookTargetTypePause, LifecycleStages: []ecstypes.DeploymentLifecycleHookStage{"PRE_SCALE_UP", "POST_SCALE_UP"}},
	}}})
	api.Push("v2")
	for _, stage := range []string{"PRE_SCALE_UP", "POST_SCALE_UP"} {
		for range 3 {
			r.Sweep()
		}
		status := r.Logged(reason.Paused, "release 1", stage, "rolls it back at")
		command := regexp.MustCompile(`--service-deployment-arn (\S+) --hook-id (\S+)`).FindStringSubmatch(status.Message)
		if command == nil {
			t.Fatalf("%q gives no way on", status.Message)
		}
		_, err := ecs.NewFromConfig(r.User).ContinueServiceDeployment(t.Context(), &ecs.ContinueServiceDeploymentInput{ServiceDeploymentArn: &command[1], HookId: &command[2]})
		r.Must(err)
	}
	runs(r, api, "v2")
	announced(r, event.Started, event.AwaitingApproval, event.AwaitingApproval, event.Succeeded)

	api.Push("v3")
	r.Sweep()
	r.Sweep()
	r.Logged(reason.Paused, "release 2")
	order(r, trigger.Command{Op: "rollback"}, true)
	runs(r, api, "v2")
}

func TestABlueGreenReleaseWaitsUntilBothGroupsAreOnTheRules(t *testing.T) {
	t.Parallel()
	r := harness.New(t, fakeaws.Options{})
	api := installNative(r, fixtures.Spec{Strategy: "BLUE_GREEN", TestListener: true}, harness.ECSControllerSettings)
	live, idle := followsTheRule(r, api), api.A
	if live == idle {
		idle = api.B
	}
	forward := func(rule string, to fixtures.TargetGroup) {
		_, err := elb.NewFromConfig(r.User).ModifyRule(t.Context(), &elb.ModifyRuleInput{
			RuleArn: &rule, Actions: []elbtypes.Action{{Type: elbtypes.ActionTypeEnumForward, TargetGroupArn: &to.ARN}},
		})
		r.Must(err)
	}
	forward(api.RuleARN, live)
	forward(api.TestRuleARN, live)
	api.Push("v2")
	r.Sweep()
	r.Logged(reason.RoutesMismatch, idle.Name, "weight 0")
	// Anyone else's deployment shows what the release is spared.
	update(r, ecs.UpdateServiceInput{ForceNewDeployment: true})
	runs(r, api, "v1")
	if followsTheRule(r, api) != live {
		t.Errorf("ECS moved the traffic to %s, which no rule named", idle.Name)
	}

	forward(api.TestRuleARN, idle)
	r.Sweep()
	runs(r, api, "v2")
	r.Outcomes("api", release.Succeeded)
}

func TestAServiceWithAShortARNDeploysAndRollsBack(t *testing.T) {
	for _, p := range []platform{codeDeploy, blueGreen, rollingUpdate} {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			r := harness.New(t, fakeaws.Options{})
			r.HooksInVirtualTime()
			api := p.install(r, fixtures.Spec{RollbackOnFailure: true}, harness.Checks+"    check_timeout: 3s\n").api
			if arn := r.UseShortARN("shop", "api"); !strings.HasSuffix(arn, ":service/api") {
				t.Fatalf("the service is %s", arn)
			}
			// Events alone must do.
			r.DeleteRule("cutover-sweep")
			api.Push("v2")
			runs(r, api, "v2")
			r.Outcomes("api", release.Succeeded)
			api.PushBroken("v3")
			r.Until("it has failed", func() bool { return len(r.History("api")) > 1 })
			runs(r, api, "v2")
			r.Logged(reason.DeploymentFailed, "GET /checkout")
		})
	}
}
