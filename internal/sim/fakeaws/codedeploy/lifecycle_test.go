package codedeploy_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	simecs "github.com/cutover/cutover/internal/sim/fakeaws/ecs"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs/ecstest"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
)

func TestADeploymentMovesUsersToTheNewTasks(t *testing.T) {
	s := newSceneOn(t, simecs.Loopback(), cloud.Facts{}, fixtures.Spec{Bridge: true, TestListener: true, TerminationWait: 5 * time.Minute})
	calls := s.hook("BeforeAllowTraffic", "Succeeded")
	id := s.deploy(appSpec(s.v2, "BeforeAllowTraffic"))

	s.runTo(id, "BeforeAllowTraffic InProgress")
	ecstest.Equal(t, "production and test", s.Visit(s.b.ListenerARN)+" "+s.Visit(s.b.TestListenerARN), "v1 v2")
	ecstest.Equal(t, "revisions", s.revisions(), "1: ACTIVE 2, PRIMARY 1")
	ecstest.Equal(t, "external id", *s.Service(s.b).TaskSets[0].ExternalId, id)

	s.Advance(4 * time.Minute)
	ecstest.Equal(t, "production", s.Visit(s.b.ListenerARN), "v2")
	ecstest.Equal(t, "revisions", s.revisions(), "2: PRIMARY 2, ACTIVE 1")
	ecstest.Equal(t, "during the wait", string(s.info(id).Status)+" "+string(s.target(id).Status), "InProgress Succeeded")
	_, err := s.CodeDeploy.CreateDeployment(t.Context(), s.request(appSpec(s.v2)))
	ecstest.Refused(t, err, "DeploymentLimitExceededException", "already has an active Deployment '"+id+"'")

	s.Advance(2 * time.Minute)
	ecstest.Equal(t, "revisions", s.revisions(), "2: PRIMARY 2")
	ecstest.Equal(t, "events", s.states(id), []string{"START", "SUCCESS"})
	ecstest.Equal(t, "hook calls", len(*calls), 1)
	want := []string{"Created", "InProgress"}
	for _, event := range []string{"BeforeInstall", "Install", "AfterInstall", "AllowTestTraffic", "AfterAllowTestTraffic", "BeforeAllowTraffic", "AllowTraffic", "AfterAllowTraffic"} {
		want = append(want, event+" InProgress", event+" Succeeded")
	}
	ecstest.Equal(t, "steps", s.steps(id), append(want, "Succeeded"))

	s.runTo(s.deploy(appSpec(s.b.TaskDefinitionARN)), "Succeeded")
	ecstest.Equal(t, "the next deployment", s.Visit(s.b.ListenerARN)+" "+s.routes(s.b.ListenerARN), "v1 a")
}

func TestWithoutATestListenerItsHookNeverRuns(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{})
	calls := s.hook("AfterAllowTestTraffic", "Failed")
	id := s.deploy(appSpec(s.v2, "AfterAllowTestTraffic"))
	s.runTo(id, "Succeeded")
	ecstest.Equal(t, "calls and events", []int{len(*calls), len(s.target(id).LifecycleEvents)}, []int{0, 6})
}

func TestGradualShiftsMoveWeightsOnSchedule(t *testing.T) {
	for config, want := range map[string][]int{
		"ECSCanary10Percent5Minutes":      {10, 10, 10, 10, 10, 100},
		"ECSLinear10PercentEvery1Minutes": {10, 20, 30, 40, 50, 60, 70, 80, 90, 100},
		"custom":                          {40, 40, 80, 80, 100},
	} {
		t.Run(config, func(t *testing.T) {
			s := newScene(t, cloud.Facts{}, fixtures.Spec{Rule: true})
			_, err := s.CodeDeploy.CreateDeploymentConfig(t.Context(), &codedeploy.CreateDeploymentConfigInput{
				DeploymentConfigName: new("custom"), ComputePlatform: "ECS",
				TrafficRoutingConfig: &types.TrafficRoutingConfig{Type: "TimeBasedLinear", TimeBasedLinear: &types.TimeBasedLinear{LinearPercentage: 40, LinearInterval: 2}},
			})
			ecstest.Check(t, err)
			in := s.request(appSpec(s.v2))
			if in.DeploymentConfigName = &config; config != "custom" {
				in.DeploymentConfigName = new("CodeDeployDefault." + config)
			}
			id := s.create(in)
			s.runTo(id, "Install Succeeded")
			ecstest.Equal(t, "installed", s.routes(s.b.ListenerARN), "a=100 b=0")
			s.runTo(id, "AllowTraffic InProgress")
			for minute, percent := range want {
				ecstest.Equal(t, fmt.Sprint("minute ", minute), s.routes(s.b.ListenerARN), fmt.Sprintf("a=%d b=%d", 100-percent, percent))
				green := s.target(id).TaskSetsInfo[1]
				ecstest.Equal(t, "green", fmt.Sprint(green.TaskSetLabel, " ", green.TrafficWeight, *green.Status == "PRIMARY"), fmt.Sprint("Green ", percent, percent == 100))
				s.Advance(time.Minute)
			}
			ecstest.Equal(t, "status", s.info(id).Status, "Succeeded")
		})
	}
}

func (s *scene) addRule(priority int32, groupARN string) {
	_, err := elb.NewFromConfig(s.Config).CreateRule(s.t.Context(), &elb.CreateRuleInput{
		ListenerArn: &s.b.ListenerARN, Priority: &priority,
		Conditions: []elbtypes.RuleCondition{{Field: new("path-pattern"), Values: []string{"/admin"}}},
		Actions:    []elbtypes.Action{{Type: "forward", TargetGroupArn: &groupARN}},
	})
	ecstest.Check(s.t, err)
}

func TestEveryRuleOnTheLiveGroupMovesAndNoOther(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{})
	s.Build(fixtures.Spec{Service: "jobs", Share: s.b})
	s.addRule(50, s.b.A.ARN)
	s.runTo(s.deploy(appSpec(s.v2)), "Succeeded")
	ecstest.Equal(t, "routes", s.routes(s.b.ListenerARN), "other, b, b")
}

func TestTheLiveGroupMustBeBehindEachListener(t *testing.T) {
	move := func(s *scene, listenerARN string) {
		s.Lock()
		defer s.Unlock()
		routes, _ := s.Balancers.Routes(listenerARN)
		s.Balancers.SetForward(routes[0].RuleARN, map[string]int{s.b.B.ARN: 1})
	}
	for name, spoil := range map[string]func(*scene){
		"production": func(s *scene) { move(s, s.b.ListenerARN) },
		"test":       func(s *scene) { move(s, s.b.TestListenerARN) },
		"one rule":   func(s *scene) { s.addRule(1, s.b.B.ARN) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, cloud.Facts{StrictTestListener: name == "test"}, fixtures.Spec{TestListener: true})
			spoil(s)
			id := s.deploy(appSpec(s.v2))
			s.runTo(id, "Failed")
			ecstest.Contains(t, s.problem(id), "Primary taskset target group must be behind listener")
			ecstest.Equal(t, "revisions", s.revisions(), "1: PRIMARY 1")
		})
	}
}

func TestFactsDecideWhatTheDocumentationLeavesOpen(t *testing.T) {
	for facts, want := range map[cloud.Facts][]string{
		{}:                        {"b", "2: PRIMARY 2, ACTIVE 1", "2: PRIMARY 2, ACTIVE 1", "InProgress"},
		{WeightedAllAtOnce: true}: {"a=0 b=100", "2: PRIMARY 2, ACTIVE 1", "2: PRIMARY 2, ACTIVE 1", "InProgress"},
		{LatePrimary: true}:       {"b", "1: ACTIVE 2, PRIMARY 1", "2: PRIMARY 2, ACTIVE 1", "InProgress"},
		{ServiceTrails: true}:     {"b", "1: PRIMARY 2, ACTIVE 1", "1: PRIMARY 2, ACTIVE 1", "InProgress"},
	} {
		s := newScene(t, facts, fixtures.Spec{TerminationWait: 2 * time.Minute})
		id := s.deploy(appSpec(s.v2))
		s.runTo(id, "AfterAllowTraffic InProgress")
		got := []string{s.routes(s.b.ListenerARN), s.revisions()}
		s.Advance(time.Minute)
		ecstest.Equal(t, fmt.Sprintf("%+v", facts), append(got, s.revisions(), string(s.info(id).Status)), want)
		s.Advance(2 * time.Minute)
		ecstest.Equal(t, "at the end", s.revisions()+" "+*s.Service(s.b).LoadBalancers[0].TargetGroupArn, "2: PRIMARY 2 "+s.b.B.ARN)
	}
}

func TestWhatAnAppSpecOmitsIsReset(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{
		PlatformVersion: "1.3.0", CapacityProviders: []ecstypes.CapacityProviderStrategyItem{{CapacityProvider: new("FARGATE_SPOT"), Weight: 1}},
	})
	after := func(text string) string {
		s.runTo(s.deploy(text), "Succeeded")
		service := s.Service(s.b)
		return fmt.Sprintf("%s %q %d %v", *service.PlatformVersion, service.LaunchType, len(service.CapacityProviderStrategy), service.NetworkConfiguration.AwsvpcConfiguration.Subnets)
	}
	ecstest.Equal(t, "given", after(appSpec(s.v2)+`        PlatformVersion: 1.3.0
        CapacityProviderStrategy: [{CapacityProvider: FARGATE_SPOT, Weight: 1}]
        NetworkConfiguration: {AwsvpcConfiguration: {Subnets: [subnet-9], SecurityGroups: [sg-9], AssignPublicIp: ENABLED}}
`), `1.3.0 "" 1 [subnet-9]`)
	ecstest.Equal(t, "omitted", after(appSpec(s.v2)), `1.4.0 "FARGATE" 0 [subnet-9]`)
}

func TestAServiceScaledToZeroDeploys(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{DesiredCount: new(int32(0))})
	s.runTo(s.deploy(appSpec(s.v2)), "Succeeded")
	_, err := s.ECS.UpdateService(t.Context(), &ecs.UpdateServiceInput{Cluster: &s.b.Cluster, Service: &s.b.Service, DesiredCount: new(int32(1))})
	ecstest.Check(t, err)
	s.Advance(time.Minute)
	ecstest.Equal(t, "image", *s.Tasks(s.b, "RUNNING")[0].Containers[0].Image, "v2")
}

func (s *scene) setWaits(ready types.DeploymentReadyOption, blue types.BlueInstanceTerminationOption) {
	_, err := s.CodeDeploy.UpdateDeploymentGroup(s.t.Context(), &codedeploy.UpdateDeploymentGroupInput{
		ApplicationName: &s.b.Application, CurrentDeploymentGroupName: &s.b.DeploymentGroup,
		BlueGreenDeploymentConfiguration: &types.BlueGreenDeploymentConfiguration{DeploymentReadyOption: &ready, TerminateBlueInstancesOnDeploymentSuccess: &blue},
	})
	ecstest.Check(s.t, err)
}

func TestContinueEndsEachWait(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{})
	s.setWaits(types.DeploymentReadyOption{ActionOnTimeout: "STOP_DEPLOYMENT", WaitTimeInMinutes: 30}, types.BlueInstanceTerminationOption{Action: "TERMINATE", TerminationWaitTimeInMinutes: 60})
	id := s.deploy(appSpec(s.v2))
	proceed := func(wait types.DeploymentWaitType) error {
		_, err := s.CodeDeploy.ContinueDeployment(t.Context(), &codedeploy.ContinueDeploymentInput{DeploymentId: &id, DeploymentWaitType: wait})
		return err
	}
	ecstest.Refused(t, proceed("READY_WAIT"), "DeploymentIsNotInReadyStateException", "")
	s.Advance(20 * time.Minute)
	ecstest.Equal(t, "waiting", string(s.info(id).Status)+" "+s.routes(s.b.ListenerARN), "Ready a")
	ecstest.Refused(t, proceed("TERMINATION_WAIT"), "InvalidDeploymentStatusException", "")
	ecstest.Refused(t, proceed("OTHER"), "InvalidDeploymentWaitTypeException", "")
	ecstest.Check(t, proceed("READY_WAIT"))
	s.Advance(20 * time.Minute)
	ecstest.Equal(t, "shifted", string(s.info(id).Status)+" "+s.routes(s.b.ListenerARN), "InProgress b")
	ecstest.Check(t, proceed("TERMINATION_WAIT"))
	s.Advance(time.Second)
	ecstest.Equal(t, "events", s.states(id), []string{"START", "READY", "SUCCESS"})
	ecstest.Refused(t, proceed("TERMINATION_WAIT"), "DeploymentAlreadyCompletedException", "")

	id = s.deploy(appSpec(s.v2))
	s.Advance(35 * time.Minute)
	ecstest.Equal(t, "unattended", s.states(id), []string{"START", "READY", "STOP"})
}

func TestKeptTasksLastUntilTheNextDeployment(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{})
	s.setWaits(types.DeploymentReadyOption{ActionOnTimeout: "CONTINUE_DEPLOYMENT"}, types.BlueInstanceTerminationOption{Action: "KEEP_ALIVE"})
	s.deploy(appSpec(s.v2))
	s.Advance(time.Hour)
	ecstest.Equal(t, "revisions", s.revisions(), "2: PRIMARY 2, ACTIVE 1")
	s.deploy(appSpec(s.register("v1")))
	s.Advance(time.Hour)
	ecstest.Equal(t, "revisions", s.revisions(), "3: PRIMARY 3, ACTIVE 2")
}

func TestASeedReplays(t *testing.T) {
	history := func() []cloud.Event {
		s := newScene(t, cloud.UnlikelyFacts, fixtures.Spec{DesiredCount: new(int32(5)), RollbackOnFailure: true, TestListener: true})
		s.runTo(s.deploy(appSpec(s.v2)), "Succeeded")
		s.deploy(appSpec(s.register("absent")))
		s.Advance(2 * time.Hour)
		return s.Events
	}
	first := history()
	ecstest.Equal(t, "count", len(first), 56)
	ecstest.Equal(t, "events", history(), first)
}

func TestANewCountReachesBothTaskSetsOfARunningDeployment(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{DesiredCount: new(int32(2)), TerminationWait: 5 * time.Minute})
	s.hook("BeforeAllowTraffic", "Succeeded")
	s.runTo(s.deploy(appSpec(s.v2, "BeforeAllowTraffic")), "BeforeAllowTraffic InProgress")
	_, err := s.ECS.UpdateService(t.Context(), &ecs.UpdateServiceInput{Cluster: &s.b.Cluster, Service: &s.b.Service, DesiredCount: new(int32(3))})
	ecstest.Check(t, err)
	s.Advance(time.Minute)
	sets := s.Service(s.b).TaskSets
	ecstest.Equal(t, "running", []int32{sets[0].RunningCount, sets[1].RunningCount}, []int32{3, 3})
}
