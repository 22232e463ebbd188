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
	f := newFixtureOn(t, simecs.Loopback(), cloud.Facts{}, fixtures.Spec{Bridge: true, TestListener: true, TerminationWait: 5 * time.Minute})
	calls := f.hook("BeforeAllowTraffic", "Succeeded")
	id := f.deploy(appSpec(f.v2, "BeforeAllowTraffic"))

	f.runTo(id, "BeforeAllowTraffic InProgress")
	ecstest.Equal(t, "production and test", f.Visit(f.infra.ListenerARN)+" "+f.Visit(f.infra.TestListenerARN), "v1 v2")
	ecstest.Equal(t, "revisions", f.revisions(), "1: ACTIVE 2, PRIMARY 1")
	ecstest.Equal(t, "external id", *f.Service(f.infra).TaskSets[0].ExternalId, id)

	f.Advance(4 * time.Minute)
	ecstest.Equal(t, "production", f.Visit(f.infra.ListenerARN), "v2")
	ecstest.Equal(t, "revisions", f.revisions(), "2: PRIMARY 2, ACTIVE 1")
	ecstest.Equal(t, "during the wait", string(f.info(id).Status)+" "+string(f.target(id).Status), "InProgress Succeeded")
	_, err := f.CodeDeploy.CreateDeployment(t.Context(), f.request(appSpec(f.v2)))
	ecstest.Refused(t, err, "DeploymentLimitExceededException", "already has an active Deployment '"+id+"'")

	f.Advance(2 * time.Minute)
	ecstest.Equal(t, "revisions", f.revisions(), "2: PRIMARY 2")
	ecstest.Equal(t, "events", f.states(id), []string{"START", "SUCCESS"})
	ecstest.Equal(t, "hook calls", len(*calls), 1)
	want := []string{"Created", "InProgress"}
	for _, event := range []string{"BeforeInstall", "Install", "AfterInstall", "AllowTestTraffic", "AfterAllowTestTraffic", "BeforeAllowTraffic", "AllowTraffic", "AfterAllowTraffic"} {
		want = append(want, event+" InProgress", event+" Succeeded")
	}
	ecstest.Equal(t, "steps", f.steps(id), append(want, "Succeeded"))

	f.runTo(f.deploy(appSpec(f.infra.TaskDefinitionARN)), "Succeeded")
	ecstest.Equal(t, "the next deployment", f.Visit(f.infra.ListenerARN)+" "+f.routes(f.infra.ListenerARN), "v1 a")
}

func TestWithoutATestListenerItsHookNeverRuns(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{})
	calls := f.hook("AfterAllowTestTraffic", "Failed")
	id := f.deploy(appSpec(f.v2, "AfterAllowTestTraffic"))
	f.runTo(id, "Succeeded")
	ecstest.Equal(t, "calls and events", []int{len(*calls), len(f.target(id).LifecycleEvents)}, []int{0, 6})
}

func TestGradualShiftsMoveWeightsOnSchedule(t *testing.T) {
	for config, want := range map[string][]int{
		"ECSCanary10Percent5Minutes":      {10, 10, 10, 10, 10, 100},
		"ECSLinear10PercentEvery1Minutes": {10, 20, 30, 40, 50, 60, 70, 80, 90, 100},
		"custom":                          {40, 40, 80, 80, 100},
	} {
		t.Run(config, func(t *testing.T) {
			f := newFixture(t, cloud.Facts{}, fixtures.Spec{Rule: true})
			_, err := f.CodeDeploy.CreateDeploymentConfig(t.Context(), &codedeploy.CreateDeploymentConfigInput{
				DeploymentConfigName: new("custom"), ComputePlatform: "ECS",
				TrafficRoutingConfig: &types.TrafficRoutingConfig{Type: "TimeBasedLinear", TimeBasedLinear: &types.TimeBasedLinear{LinearPercentage: 40, LinearInterval: 2}},
			})
			ecstest.Check(t, err)
			in := f.request(appSpec(f.v2))
			if in.DeploymentConfigName = &config; config != "custom" {
				in.DeploymentConfigName = new("CodeDeployDefault." + config)
			}
			id := f.create(in)
			f.runTo(id, "Install Succeeded")
			ecstest.Equal(t, "installed", f.routes(f.infra.ListenerARN), "a=100 b=0")
			f.runTo(id, "AllowTraffic InProgress")
			for minute, percent := range want {
				ecstest.Equal(t, fmt.Sprint("minute ", minute), f.routes(f.infra.ListenerARN), fmt.Sprintf("a=%d b=%d", 100-percent, percent))
				green := f.target(id).TaskSetsInfo[1]
				ecstest.Equal(t, "green", fmt.Sprint(green.TaskSetLabel, " ", green.TrafficWeight, *green.Status == "PRIMARY"), fmt.Sprint("Green ", percent, percent == 100))
				f.Advance(time.Minute)
			}
			ecstest.Equal(t, "status", f.info(id).Status, "Succeeded")
		})
	}
}

func (f *fixture) addRule(priority int32, groupARN string) {
	_, err := elb.NewFromConfig(f.Config).CreateRule(f.t.Context(), &elb.CreateRuleInput{
		ListenerArn: &f.infra.ListenerARN, Priority: &priority,
		Conditions: []elbtypes.RuleCondition{{Field: new("path-pattern"), Values: []string{"/admin"}}},
		Actions:    []elbtypes.Action{{Type: "forward", TargetGroupArn: &groupARN}},
	})
	ecstest.Check(f.t, err)
}

func TestEveryRuleOnTheLiveGroupMovesAndNoOther(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{})
	f.Build(fixtures.Spec{Service: "jobs", Share: f.infra})
	f.addRule(50, f.infra.A.ARN)
	f.runTo(f.deploy(appSpec(f.v2)), "Succeeded")
	ecstest.Equal(t, "routes", f.routes(f.infra.ListenerARN), "other, b, b")
}

func TestTheLiveGroupMustBeBehindEachListener(t *testing.T) {
	step := func(f *fixture, listenerARN string) {
		f.Lock()
		defer f.Unlock()
		routes, _ := f.Balancers.Routes(listenerARN)
		f.Balancers.SetForward(routes[0].RuleARN, map[string]int{f.infra.B.ARN: 1})
	}
	for name, mutate := range map[string]func(*fixture){
		"production": func(f *fixture) { step(f, f.infra.ListenerARN) },
		"test":       func(f *fixture) { step(f, f.infra.TestListenerARN) },
		"one rule":   func(f *fixture) { f.addRule(1, f.infra.B.ARN) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, cloud.Facts{StrictTestListener: name == "test"}, fixtures.Spec{TestListener: true})
			mutate(f)
			id := f.deploy(appSpec(f.v2))
			f.runTo(id, "Failed")
			ecstest.Contains(t, f.errorInformation(id), "Primary taskset target group must be behind listener")
			ecstest.Equal(t, "revisions", f.revisions(), "1: PRIMARY 1")
		})
	}
}

func TestFactsDecideWhatTheDocumentationLeavesOpen(t *testing.T) {
	for facts, want := range map[cloud.Facts][]string{
		{}:                        {"b", "2: PRIMARY 2, ACTIVE 1", "2: PRIMARY 2, ACTIVE 1", "InProgress"},
		{WeightedAllAtOnce: true}: {"a=0 b=100", "2: PRIMARY 2, ACTIVE 1", "2: PRIMARY 2, ACTIVE 1", "InProgress"},
		{LatePrimary: true}:       {"b", "1: ACTIVE 2, PRIMARY 1", "2: PRIMARY 2, ACTIVE 1", "InProgress"},
		{LateServiceUpdate: true}: {"b", "1: PRIMARY 2, ACTIVE 1", "1: PRIMARY 2, ACTIVE 1", "InProgress"},
	} {
		f := newFixture(t, facts, fixtures.Spec{TerminationWait: 2 * time.Minute})
		id := f.deploy(appSpec(f.v2))
		f.runTo(id, "AfterAllowTraffic InProgress")
		got := []string{f.routes(f.infra.ListenerARN), f.revisions()}
		f.Advance(time.Minute)
		ecstest.Equal(t, fmt.Sprintf("%+v", facts), append(got, f.revisions(), string(f.info(id).Status)), want)
		f.Advance(2 * time.Minute)
		ecstest.Equal(t, "at the end", f.revisions()+" "+*f.Service(f.infra).LoadBalancers[0].TargetGroupArn, "2: PRIMARY 2 "+f.infra.B.ARN)
	}
}

func TestWhatAnAppSpecOmitsIsReset(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{
		PlatformVersion: "1.3.0", CapacityProviders: []ecstypes.CapacityProviderStrategyItem{{CapacityProvider: new("FARGATE_SPOT"), Weight: 1}},
	})
	after := func(text string) string {
		f.runTo(f.deploy(text), "Succeeded")
		service := f.Service(f.infra)
		return fmt.Sprintf("%s %q %d %v", *service.PlatformVersion, service.LaunchType, len(service.CapacityProviderStrategy), service.NetworkConfiguration.AwsvpcConfiguration.Subnets)
	}
	ecstest.Equal(t, "given", after(appSpec(f.v2)+`        PlatformVersion: 1.3.0
        CapacityProviderStrategy: [{CapacityProvider: FARGATE_SPOT, Weight: 1}]
        NetworkConfiguration: {AwsvpcConfiguration: {Subnets: [subnet-9], SecurityGroups: [sg-9], AssignPublicIp: ENABLED}}
`), `1.3.0 "" 1 [subnet-9]`)
	ecstest.Equal(t, "omitted", after(appSpec(f.v2)), `1.4.0 "FARGATE" 0 [subnet-9]`)
}

func TestAServiceScaledToZeroDeploys(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{DesiredCount: new(int32(0))})
	f.runTo(f.deploy(appSpec(f.v2)), "Succeeded")
	_, err := f.ECS.UpdateService(t.Context(), &ecs.UpdateServiceInput{Cluster: &f.infra.Cluster, Service: &f.infra.Service, DesiredCount: new(int32(1))})
	ecstest.Check(t, err)
	f.Advance(time.Minute)
	ecstest.Equal(t, "image", *f.Tasks(f.infra, "RUNNING")[0].Containers[0].Image, "v2")
}

func (f *fixture) setWaits(ready types.DeploymentReadyOption, blue types.BlueInstanceTerminationOption) {
	_, err := f.CodeDeploy.UpdateDeploymentGroup(f.t.Context(), &codedeploy.UpdateDeploymentGroupInput{
		ApplicationName: &f.infra.Application, CurrentDeploymentGroupName: &f.infra.DeploymentGroup,
		BlueGreenDeploymentConfiguration: &types.BlueGreenDeploymentConfiguration{DeploymentReadyOption: &ready, TerminateBlueInstancesOnDeploymentSuccess: &blue},
	})
	ecstest.Check(f.t, err)
}

func TestContinueEndsEachWait(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{})
	f.setWaits(types.DeploymentReadyOption{ActionOnTimeout: "STOP_DEPLOYMENT", WaitTimeInMinutes: 30}, types.BlueInstanceTerminationOption{Action: "TERMINATE", TerminationWaitTimeInMinutes: 60})
	id := f.deploy(appSpec(f.v2))
	proceed := func(wait types.DeploymentWaitType) error {
		_, err := f.CodeDeploy.ContinueDeployment(t.Context(), &codedeploy.ContinueDeploymentInput{DeploymentId: &id, DeploymentWaitType: wait})
		return err
	}
	ecstest.Refused(t, proceed("READY_WAIT"), "DeploymentIsNotInReadyStateException", "")
	f.Advance(20 * time.Minute)
	ecstest.Equal(t, "waiting", string(f.info(id).Status)+" "+f.routes(f.infra.ListenerARN), "Ready a")
	ecstest.Refused(t, proceed("TERMINATION_WAIT"), "InvalidDeploymentStatusException", "")
	ecstest.Refused(t, proceed("OTHER"), "InvalidDeploymentWaitTypeException", "")
	ecstest.Check(t, proceed("READY_WAIT"))
	f.Advance(20 * time.Minute)
	ecstest.Equal(t, "shifted", string(f.info(id).Status)+" "+f.routes(f.infra.ListenerARN), "InProgress b")
	ecstest.Check(t, proceed("TERMINATION_WAIT"))
	f.Advance(time.Second)
	ecstest.Equal(t, "events", f.states(id), []string{"START", "READY", "SUCCESS"})
	ecstest.Refused(t, proceed("TERMINATION_WAIT"), "DeploymentAlreadyCompletedException", "")

	id = f.deploy(appSpec(f.v2))
	f.Advance(35 * time.Minute)
	ecstest.Equal(t, "unattended", f.states(id), []string{"START", "READY", "STOP"})
}

func TestKeptTasksLastUntilTheNextDeployment(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{})
	f.setWaits(types.DeploymentReadyOption{ActionOnTimeout: "CONTINUE_DEPLOYMENT"}, types.BlueInstanceTerminationOption{Action: "KEEP_ALIVE"})
	f.deploy(appSpec(f.v2))
	f.Advance(time.Hour)
	ecstest.Equal(t, "revisions", f.revisions(), "2: PRIMARY 2, ACTIVE 1")
	f.deploy(appSpec(f.register("v1")))
	f.Advance(time.Hour)
	ecstest.Equal(t, "revisions", f.revisions(), "3: PRIMARY 3, ACTIVE 2")
}

func TestASeedReplays(t *testing.T) {
	history := func() []cloud.Event {
		f := newFixture(t, cloud.UnlikelyFacts, fixtures.Spec{DesiredCount: new(int32(5)), RollbackOnFailure: true, TestListener: true})
		f.runTo(f.deploy(appSpec(f.v2)), "Succeeded")
		f.deploy(appSpec(f.register("absent")))
		f.Advance(2 * time.Hour)
		return f.Events
	}
	first := history()
	ecstest.Equal(t, "count", len(first), 56)
	ecstest.Equal(t, "events", history(), first)
}

func TestANewCountReachesBothTaskSetsOfARunningDeployment(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{DesiredCount: new(int32(2)), TerminationWait: 5 * time.Minute})
	f.hook("BeforeAllowTraffic", "Succeeded")
	f.runTo(f.deploy(appSpec(f.v2, "BeforeAllowTraffic")), "BeforeAllowTraffic InProgress")
	_, err := f.ECS.UpdateService(t.Context(), &ecs.UpdateServiceInput{Cluster: &f.infra.Cluster, Service: &f.infra.Service, DesiredCount: new(int32(3))})
	ecstest.Check(t, err)
	f.Advance(time.Minute)
	sets := f.Service(f.infra).TaskSets
	ecstest.Equal(t, "running", []int32{sets[0].RunningCount, sets[1].RunningCount}, []int32{3, 3})
}
