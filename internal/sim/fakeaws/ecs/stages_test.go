package ecs_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs/ecstest"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/iam"
)

func hookAt(stages ...string) *fixtures.Hook {
	return &fixtures.Hook{FunctionARN: hookARN, Stages: stages}
}

func TestANativeDeploymentGoesThroughItsStagesAndAlternatesGroups(t *testing.T) {
	for strategy, percents := range map[string][]int{"BLUE_GREEN": {100}, "CANARY": {10, 100}, "LINEAR": {25, 50, 75, 100}} {
		for _, facts := range []cloud.Facts{{}, cloud.UnlikelyFacts} {
			t.Run(strategy, func(t *testing.T) {
				f := newFixture(t, facts, fixtures.Spec{Strategy: strategy, TestListener: true, NLB: strategy == "CANARY", TerminationWait: time.Minute})
				ecstest.Equal(t, "created in its own group", f.liveGroup() == f.A.ARN, facts.CreatesInOwnGroup)
				blue := f.liveGroup()
				f.startUsers()
				v2 := f.deploy(ecstest.Says("v2"))
				f.advanceTo("POST_TEST_TRAFFIC_SHIFT")
				ecstest.Equal(t, "test and production", f.visit(f.TestListenerARN)+" "+f.visit(f.ListenerARN), "v2 v1")
				f.advanceTo("BAKE_TIME")
				ecstest.Equal(t, "while baking", fmt.Sprint(f.currentDeployment().LifecycleStage, " ", f.service().RunningCount), "BAKE_TIME 2")
				f.finish()

				want := []string{"PENDING", "IN_PROGRESS", "PRE_SCALE_UP", "SCALE_UP", "POST_SCALE_UP", "TEST_TRAFFIC_SHIFT", "POST_TEST_TRAFFIC_SHIFT"}
				for _, percent := range percents {
					want = append(want, "PRE_PRODUCTION_TRAFFIC_SHIFT", fmt.Sprint("SHIFT ", percent))
				}
				ecstest.Equal(t, "history", f.history(), append(want, "POST_PRODUCTION_TRAFFIC_SHIFT", "BAKE_TIME", "CLEAN_UP", "SUCCESSFUL"))
				f.assertSettledOn(v2, "SUCCESSFUL")
				ecstest.Equal(t, "moved", f.liveGroup() != blue, true)
				ecstest.Equal(t, "resolved", *f.revision(f.currentDeployment().TargetServiceRevision.Arn).ResolvedConfiguration.LoadBalancers[0].TargetGroupArn, f.liveGroup())
				ecstest.Equal(t, "own group swapped", *f.service().LoadBalancers[0].TargetGroupArn == f.B.ARN, facts.SwapsTargetGroups)
			})
		}
	}
}

func TestAHookIsCalledBackWithItsDetails(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{Strategy: "BLUE_GREEN", Hook: hookAt("POST_SCALE_UP")})
	ecstest.Equal(t, "calls at creation", len(f.calls), 1)
	f.answer = func(call hookCall) (string, error) {
		return []string{
			`{"hookStatus":"IN_PROGRESS","callBackDelay":45,"hookDetails":{"round":1}}`,
			`{"hookStatus":"IN_PROGRESS","hookDetails":{"round":2}}`,
			`{"hookStatus":"SUCCEEDED"}`,
		}[call.HookDetails["round"]], nil
	}
	v2 := f.deploy(ecstest.Says("v2"))
	f.finish()
	f.assertSettledOn(v2, "SUCCESSFUL")
	ecstest.Equal(t, "delays", []time.Duration{f.calls[1].at.Sub(f.calls[0].at), f.calls[2].at.Sub(f.calls[1].at)}, []time.Duration{45 * time.Second, 30 * time.Second})
	d, call := f.currentDeployment(), f.calls[2]
	ecstest.Equal(t, "payload",
		[]string{call.LifecycleStage, call.ResourceARN, call.ExecutionDetails.ServiceARN, call.ExecutionDetails.TargetServiceRevisionARN},
		[]string{"POST_SCALE_UP", *d.ServiceDeploymentArn, f.ServiceARN, *d.TargetServiceRevision.Arn})
	ecstest.Equal(t, "weights", call.ExecutionDetails.ProductionTrafficWeights, map[string]float64{})

	ecstest.Check(t, f.SetHook(t.Context(), nil))
	f.deploy(ecstest.Says("v3"))
	f.finish()
	ecstest.Equal(t, "calls once removed", len(f.calls), 0)
}

func TestAHookThatDoesNotSucceedRollsBack(t *testing.T) {
	for reason, mutate := range map[string]func(*fixture){
		"FAILED status": func(f *fixture) { f.answer = func(hookCall) (string, error) { return `{"hookStatus":"FAILED"}`, nil } },
		"no valid":      func(f *fixture) { f.answer = func(hookCall) (string, error) { return `{}`, nil } },
		"broken":        func(f *fixture) { f.answer = func(hookCall) (string, error) { return "", errors.New("broken") } },
		"not authorized": func(f *fixture) {
			policy, err := iam.ParsePolicy([]byte(`{"Statement":[{"Effect":"Allow","Action":"lambda:InvokeFunction","Resource":"` + hookARN + `-other"}]}`))
			ecstest.Check(t, err)
			f.IAM.SetPolicies("api-hook", []iam.Policy{policy})
		},
	} {
		f := newFixture(t, cloud.Facts{}, fixtures.Spec{Strategy: "BLUE_GREEN", Hook: hookAt("PRE_PRODUCTION_TRAFFIC_SHIFT")})
		mutate(f)
		f.startUsers()
		f.deploy(ecstest.Says("v2"))
		f.finish()
		f.assertSettledOn(f.TaskDefinitionARN, "ROLLBACK_SUCCESSFUL")
		ecstest.Contains(t, *f.currentDeployment().Rollback.Reason, reason)
		ecstest.Equal(t, "users who saw v2", f.users.Counts().Saw("v2"), 0)
	}
}

func TestShiftHooksRepeatAtEachStepAndOnRollback(t *testing.T) {
	for facts, want := range map[cloud.Facts][]string{
		{}:                  {"TEST 100/0", "PRE 0/100", "PRODUCTION 25/75", "PRE 25/75", "PRODUCTION 50/50", "PRODUCTION 0/100", "TEST 0/100"},
		cloud.UnlikelyFacts: {"PRE 0/100", "PRODUCTION 25/75", "PRE 25/75", "PRODUCTION 50/50", "PRODUCTION 0/100"},
	} {
		f := newFixture(t, facts, fixtures.Spec{Strategy: "LINEAR", Hook: hookAt("TEST_TRAFFIC_SHIFT", "PRE_PRODUCTION_TRAFFIC_SHIFT", "PRODUCTION_TRAFFIC_SHIFT")})
		f.startUsers()
		f.deploy(ecstest.Says("v2"))
		f.advanceTo("SHIFT 50")
		f.Advance(5 * time.Second)
		ecstest.Check(t, f.stop())
		f.finish()
		f.assertSettledOn(f.TaskDefinitionARN, "ROLLBACK_SUCCESSFUL")
		var got []string
		for _, call := range f.calls {
			kind, _, _ := strings.Cut(call.LifecycleStage, "_")
			e := call.ExecutionDetails
			weights := map[string]map[string]float64{"TEST": e.TestTrafficWeights, "PRE": e.ProductionTrafficWeights, "PRODUCTION": e.ProductionTrafficWeights}[kind]
			got = append(got, fmt.Sprint(kind, " ", weights[e.TargetServiceRevisionARN], "/", weights[*f.currentDeployment().Rollback.ServiceRevisionArn]))
		}
		ecstest.Equal(t, "calls", got, want)
	}
}

func TestAShiftHookRunsOnEitherSideOfTheShiftAndCanFailARollback(t *testing.T) {
	for facts, want := range map[cloud.Facts][]string{{}: {"v2", "v1"}, {HooksBeforeShift: true}: {"v1", "v1"}} {
		f := newFixture(t, facts, fixtures.Spec{Strategy: "BLUE_GREEN", Hook: hookAt("PRODUCTION_TRAFFIC_SHIFT")})
		var served []string
		f.answer = func(hookCall) (string, error) {
			served = append(served, f.visit(f.ListenerARN))
			return `{"hookStatus":"FAILED"}`, nil
		}
		f.deploy(ecstest.Says("v2"))
		f.finish()
		ecstest.Equal(t, "served", served, want)
		ecstest.Equal(t, "status", f.currentDeployment().Status, "ROLLBACK_FAILED")
		ecstest.Check(t, f.SetHook(t.Context(), nil))
		v3 := f.deploy(ecstest.Says("v3"))
		f.startUsers()
		f.finish()
		f.assertSettledOn(v3, "SUCCESSFUL")
	}
}

func TestADeploymentFailsWhereBothGroupsHaveTraffic(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{Strategy: "BLUE_GREEN"})
	f.Cloud.Lock()
	f.ELB.SetForward(f.RuleARN, map[string]int{f.A.ARN: 1, f.B.ARN: 1})
	f.Cloud.Unlock()
	f.deploy(ecstest.Says("v2"))
	f.finish()
	f.assertSettledOn(f.TaskDefinitionARN, "ROLLBACK_SUCCESSFUL")
	ecstest.Contains(t, *f.currentDeployment().StatusReason, "exactly one target group serving traffic but found 2")
}

func TestANewDeploymentSupersedesANativeOneAtAnyStage(t *testing.T) {
	for _, stage := range []string{"PENDING", "SCALE_UP", "POST_TEST_TRAFFIC_SHIFT", "SHIFT 10", "BAKE_TIME", "CLEAN_UP"} {
		t.Run(stage, func(t *testing.T) {
			f := newFixture(t, cloud.Facts{}, fixtures.Spec{Strategy: "CANARY", TestListener: true})
			f.startUsers()
			f.deploy(ecstest.Says("v2"))
			f.advanceTo(stage)
			v3 := f.deploy(ecstest.Says("v3"))
			f.finish()
			ecstest.Equal(t, "the old one", f.history()[0], "STOPPED")
			ecstest.Equal(t, "reconciled", slices.Contains(f.history(), "RECONCILE_SERVICE"), stage != "PENDING")
			f.assertSettledOn(v3, "SUCCESSFUL")
			ecstest.Equal(t, "served", f.visit(f.ListenerARN), "v3")
		})
	}
}

func TestAServiceMovesFromCodeDeployWithNoRequestLost(t *testing.T) {
	for _, strategy := range []string{"ROLLING", "BLUE_GREEN"} {
		for _, spec := range []fixtures.Spec{{}, {Rule: true, TestListener: true}, {NLB: true}} {
			f := newFixture(t, cloud.Facts{}, spec)
			f.startUsers()
			ecstest.Check(t, f.MoveToECSController(t.Context(), strategy))
			f.finish()
			f.assertSettledOn(f.TaskDefinitionARN, "SUCCESSFUL")
			ecstest.Equal(t, "controller and task sets", fmt.Sprint(f.service().DeploymentController.Type, " ", len(f.service().TaskSets)), "ECS 0")
			v2 := f.deploy(ecstest.Says("v2"))
			f.finish()
			f.assertSettledOn(v2, "SUCCESSFUL")
			f.users.Stop()
		}
	}
}

func TestAHookThatNeverDecidesTimesOut(t *testing.T) {
	for action, want := range map[types.DeploymentLifecycleHookAction]types.ServiceDeploymentStatus{"ROLLBACK": "ROLLBACK_SUCCESSFUL", "CONTINUE": "SUCCESSFUL"} {
		f := newFixture(t, cloud.Facts{}, fixtures.Spec{Strategy: "BLUE_GREEN", Hook: hookAt("POST_SCALE_UP")})
		configuration := f.service().DeploymentConfiguration
		configuration.LifecycleHooks[0].TimeoutConfiguration = &types.DeploymentLifecycleHookTimeoutConfiguration{Action: action, TimeoutInMinutes: new(int32(2))}
		ecstest.Check(t, f.update(ecs.UpdateServiceInput{DeploymentConfiguration: configuration}))
		f.answer = func(hookCall) (string, error) { return `{"hookStatus":"IN_PROGRESS"}`, nil }
		f.deploy(ecstest.Says("v2"))
		f.finish()
		ecstest.Equal(t, "status", f.currentDeployment().Status, want)
		ecstest.Equal(t, "calls", len(f.calls), 4)
	}
}

func TestEachOfSeveralLoadBalancersGetsTheNewTasks(t *testing.T) {
	for _, strategy := range []string{"ROLLING", "BLUE_GREEN"} {
		f := newFixture(t, cloud.Facts{}, fixtures.Spec{Strategy: strategy})
		inner, err := fixtures.CreateLoadBalancer(t.Context(), f.AWSConfig("user"), fixtures.Spec{Service: "inner", Strategy: strategy})
		ecstest.Check(t, err)
		first := f.service().LoadBalancers[0]
		second := types.LoadBalancer{TargetGroupArn: &inner.A.ARN, ContainerName: first.ContainerName, ContainerPort: first.ContainerPort}
		if a := first.AdvancedConfiguration; a != nil {
			second.AdvancedConfiguration = &types.AdvancedConfiguration{AlternateTargetGroupArn: &inner.B.ARN, ProductionListenerRule: &inner.RuleARN, RoleArn: a.RoleArn}
		}
		f.startUsers()
		ecstest.Check(t, f.update(ecs.UpdateServiceInput{LoadBalancers: []types.LoadBalancer{first, second}}))
		f.finish()
		f.deploy(ecstest.Says("v2"))
		f.finish()
		ecstest.Equal(t, "served", f.visit(f.ListenerARN)+" "+f.visit(inner.ListenerARN), "v2 v2")
		f.users.Stop()
	}
}
