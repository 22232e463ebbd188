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
				s := newScene(t, facts, fixtures.Spec{Strategy: strategy, TestListener: true, Network: strategy == "CANARY", TerminationWait: time.Minute})
				ecstest.Equal(t, "created in its own group", s.live() == s.A.ARN, facts.CreatesInOwnGroup)
				blue := s.live()
				s.startUsers()
				v2 := s.release(ecstest.Says("v2"))
				s.reach("POST_TEST_TRAFFIC_SHIFT")
				ecstest.Equal(t, "test and production", s.visit(s.TestListenerARN)+" "+s.visit(s.ListenerARN), "v2 v1")
				s.reach("BAKE_TIME")
				ecstest.Equal(t, "while baking", fmt.Sprint(s.current().LifecycleStage, " ", s.service().RunningCount), "BAKE_TIME 2")
				s.finish()

				want := []string{"PENDING", "IN_PROGRESS", "PRE_SCALE_UP", "SCALE_UP", "POST_SCALE_UP", "TEST_TRAFFIC_SHIFT", "POST_TEST_TRAFFIC_SHIFT"}
				for _, percent := range percents {
					want = append(want, "PRE_PRODUCTION_TRAFFIC_SHIFT", fmt.Sprint("SHIFT ", percent))
				}
				ecstest.Equal(t, "story", s.story(), append(want, "POST_PRODUCTION_TRAFFIC_SHIFT", "BAKE_TIME", "CLEAN_UP", "SUCCESSFUL"))
				s.settledOn(v2, "SUCCESSFUL")
				ecstest.Equal(t, "moved", s.live() != blue, true)
				ecstest.Equal(t, "resolved", *s.revision(s.current().TargetServiceRevision.Arn).ResolvedConfiguration.LoadBalancers[0].TargetGroupArn, s.live())
				ecstest.Equal(t, "own group swapped", *s.service().LoadBalancers[0].TargetGroupArn == s.B.ARN, facts.SwapsTargetGroups)
			})
		}
	}
}

func TestAHookIsCalledBackWithItsDetails(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{Strategy: "BLUE_GREEN", Hook: hookAt("POST_SCALE_UP")})
	ecstest.Equal(t, "calls at creation", len(s.calls), 1)
	s.answer = func(call hookCall) (string, error) {
		return []string{
			`{"hookStatus":"IN_PROGRESS","callBackDelay":45,"hookDetails":{"round":1}}`,
			`{"hookStatus":"IN_PROGRESS","hookDetails":{"round":2}}`,
			`{"hookStatus":"SUCCEEDED"}`,
		}[call.HookDetails["round"]], nil
	}
	v2 := s.release(ecstest.Says("v2"))
	s.finish()
	s.settledOn(v2, "SUCCESSFUL")
	ecstest.Equal(t, "delays", []time.Duration{s.calls[1].at.Sub(s.calls[0].at), s.calls[2].at.Sub(s.calls[1].at)}, []time.Duration{45 * time.Second, 30 * time.Second})
	d, call := s.current(), s.calls[2]
	ecstest.Equal(t, "payload",
		[]string{call.LifecycleStage, call.ResourceARN, call.ExecutionDetails.ServiceARN, call.ExecutionDetails.TargetServiceRevisionARN},
		[]string{"POST_SCALE_UP", *d.ServiceDeploymentArn, s.ServiceARN, *d.TargetServiceRevision.Arn})
	ecstest.Equal(t, "weights", call.ExecutionDetails.ProductionTrafficWeights, map[string]float64{})

	ecstest.Check(t, s.SetHook(t.Context(), nil))
	s.release(ecstest.Says("v3"))
	s.finish()
	ecstest.Equal(t, "calls once removed", len(s.calls), 0)
}

func TestAHookThatDoesNotSucceedRollsBack(t *testing.T) {
	for reason, spoil := range map[string]func(*scene){
		"FAILED status": func(s *scene) { s.answer = func(hookCall) (string, error) { return `{"hookStatus":"FAILED"}`, nil } },
		"no valid":      func(s *scene) { s.answer = func(hookCall) (string, error) { return `{}`, nil } },
		"broken":        func(s *scene) { s.answer = func(hookCall) (string, error) { return "", errors.New("broken") } },
		"not authorized": func(s *scene) {
			policy, err := iam.ParsePolicy([]byte(`{"Statement":[{"Effect":"Allow","Action":"lambda:InvokeFunction","Resource":"` + hookARN + `-other"}]}`))
			ecstest.Check(t, err)
			s.IAM.SetPolicies("api-hook", []iam.Policy{policy})
		},
	} {
		s := newScene(t, cloud.Facts{}, fixtures.Spec{Strategy: "BLUE_GREEN", Hook: hookAt("PRE_PRODUCTION_TRAFFIC_SHIFT")})
		spoil(s)
		s.startUsers()
		s.release(ecstest.Says("v2"))
		s.finish()
		s.settledOn(s.TaskDefinitionARN, "ROLLBACK_SUCCESSFUL")
		ecstest.Contains(t, *s.current().Rollback.Reason, reason)
		ecstest.Equal(t, "users who saw v2", s.users.Counts().Saw("v2"), 0)
	}
}

func TestShiftHooksRepeatAtEachStepAndOnRollback(t *testing.T) {
	for facts, want := range map[cloud.Facts][]string{
		{}:                  {"TEST 100/0", "PRE 0/100", "PRODUCTION 25/75", "PRE 25/75", "PRODUCTION 50/50", "PRODUCTION 0/100", "TEST 0/100"},
		cloud.UnlikelyFacts: {"PRE 0/100", "PRODUCTION 25/75", "PRE 25/75", "PRODUCTION 50/50", "PRODUCTION 0/100"},
	} {
		s := newScene(t, facts, fixtures.Spec{Strategy: "LINEAR", Hook: hookAt("TEST_TRAFFIC_SHIFT", "PRE_PRODUCTION_TRAFFIC_SHIFT", "PRODUCTION_TRAFFIC_SHIFT")})
		s.startUsers()
		s.release(ecstest.Says("v2"))
		s.reach("SHIFT 50")
		s.Advance(5 * time.Second)
		ecstest.Check(t, s.stop())
		s.finish()
		s.settledOn(s.TaskDefinitionARN, "ROLLBACK_SUCCESSFUL")
		var got []string
		for _, call := range s.calls {
			kind, _, _ := strings.Cut(call.LifecycleStage, "_")
			e := call.ExecutionDetails
			weights := map[string]map[string]float64{"TEST": e.TestTrafficWeights, "PRE": e.ProductionTrafficWeights, "PRODUCTION": e.ProductionTrafficWeights}[kind]
			got = append(got, fmt.Sprint(kind, " ", weights[e.TargetServiceRevisionARN], "/", weights[*s.current().Rollback.ServiceRevisionArn]))
		}
		ecstest.Equal(t, "calls", got, want)
	}
}

func TestAShiftHookRunsOnEitherSideOfTheShiftAndCanFailARollback(t *testing.T) {
	for facts, want := range map[cloud.Facts][]string{{}: {"v2", "v1"}, {HooksBeforeShift: true}: {"v1", "v1"}} {
		s := newScene(t, facts, fixtures.Spec{Strategy: "BLUE_GREEN", Hook: hookAt("PRODUCTION_TRAFFIC_SHIFT")})
		var served []string
		s.answer = func(hookCall) (string, error) {
			served = append(served, s.visit(s.ListenerARN))
			return `{"hookStatus":"FAILED"}`, nil
		}
		s.release(ecstest.Says("v2"))
		s.finish()
		ecstest.Equal(t, "served", served, want)
		ecstest.Equal(t, "status", s.current().Status, "ROLLBACK_FAILED")
		ecstest.Check(t, s.SetHook(t.Context(), nil))
		v3 := s.release(ecstest.Says("v3"))
		s.startUsers()
		s.finish()
		s.settledOn(v3, "SUCCESSFUL")
	}
}

func TestADeploymentFailsWhereBothGroupsHaveTraffic(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{Strategy: "BLUE_GREEN"})
	s.Cloud.Lock()
	s.ELB.SetForward(s.RuleARN, map[string]int{s.A.ARN: 1, s.B.ARN: 1})
	s.Cloud.Unlock()
	s.release(ecstest.Says("v2"))
	s.finish()
	s.settledOn(s.TaskDefinitionARN, "ROLLBACK_SUCCESSFUL")
	ecstest.Contains(t, *s.current().StatusReason, "exactly one target group serving traffic but found 2")
}

func TestANewDeploymentSupersedesANativeOneAtAnyStage(t *testing.T) {
	for _, stage := range []string{"PENDING", "SCALE_UP", "POST_TEST_TRAFFIC_SHIFT", "SHIFT 10", "BAKE_TIME", "CLEAN_UP"} {
		t.Run(stage, func(t *testing.T) {
			s := newScene(t, cloud.Facts{}, fixtures.Spec{Strategy: "CANARY", TestListener: true})
			s.startUsers()
			s.release(ecstest.Says("v2"))
			s.reach(stage)
			v3 := s.release(ecstest.Says("v3"))
			s.finish()
			ecstest.Equal(t, "the old one", s.story()[0], "STOPPED")
			ecstest.Equal(t, "reconciled", slices.Contains(s.story(), "RECONCILE_SERVICE"), stage != "PENDING")
			s.settledOn(v3, "SUCCESSFUL")
			ecstest.Equal(t, "served", s.visit(s.ListenerARN), "v3")
		})
	}
}

func TestAServiceMovesFromCodeDeployWithNoRequestLost(t *testing.T) {
	for _, strategy := range []string{"ROLLING", "BLUE_GREEN"} {
		for _, spec := range []fixtures.Spec{{}, {Rule: true, TestListener: true}, {Network: true}} {
			s := newScene(t, cloud.Facts{}, spec)
			s.startUsers()
			ecstest.Check(t, s.MoveToECSController(t.Context(), strategy))
			s.finish()
			s.settledOn(s.TaskDefinitionARN, "SUCCESSFUL")
			ecstest.Equal(t, "controller and task sets", fmt.Sprint(s.service().DeploymentController.Type, " ", len(s.service().TaskSets)), "ECS 0")
			v2 := s.release(ecstest.Says("v2"))
			s.finish()
			s.settledOn(v2, "SUCCESSFUL")
			s.users.Stop()
		}
	}
}

func TestAHookThatNeverDecidesTimesOut(t *testing.T) {
	for action, want := range map[types.DeploymentLifecycleHookAction]types.ServiceDeploymentStatus{"ROLLBACK": "ROLLBACK_SUCCESSFUL", "CONTINUE": "SUCCESSFUL"} {
		s := newScene(t, cloud.Facts{}, fixtures.Spec{Strategy: "BLUE_GREEN", Hook: hookAt("POST_SCALE_UP")})
		configuration := s.service().DeploymentConfiguration
		configuration.LifecycleHooks[0].TimeoutConfiguration = &types.DeploymentLifecycleHookTimeoutConfiguration{Action: action, TimeoutInMinutes: new(int32(2))}
		ecstest.Check(t, s.update(ecs.UpdateServiceInput{DeploymentConfiguration: configuration}))
		s.answer = func(hookCall) (string, error) { return `{"hookStatus":"IN_PROGRESS"}`, nil }
		s.release(ecstest.Says("v2"))
		s.finish()
		ecstest.Equal(t, "status", s.current().Status, want)
		ecstest.Equal(t, "calls", len(s.calls), 4)
	}
}

func TestEachOfSeveralLoadBalancersGetsTheNewTasks(t *testing.T) {
	for _, strategy := range []string{"ROLLING", "BLUE_GREEN"} {
		s := newScene(t, cloud.Facts{}, fixtures.Spec{Strategy: strategy})
		inner, err := fixtures.CreateLoadBalancer(t.Context(), s.AWSConfig("user"), fixtures.Spec{Service: "inner", Strategy: strategy})
		ecstest.Check(t, err)
		first := s.service().LoadBalancers[0]
		second := types.LoadBalancer{TargetGroupArn: &inner.A.ARN, ContainerName: first.ContainerName, ContainerPort: first.ContainerPort}
		if a := first.AdvancedConfiguration; a != nil {
			second.AdvancedConfiguration = &types.AdvancedConfiguration{AlternateTargetGroupArn: &inner.B.ARN, ProductionListenerRule: &inner.RuleARN, RoleArn: a.RoleArn}
		}
		s.startUsers()
		ecstest.Check(t, s.update(ecs.UpdateServiceInput{LoadBalancers: []types.LoadBalancer{first, second}}))
		s.finish()
		s.release(ecstest.Says("v2"))
		s.finish()
		ecstest.Equal(t, "served", s.visit(s.ListenerARN)+" "+s.visit(inner.ListenerARN), "v2 v2")
		s.users.Stop()
	}
}
