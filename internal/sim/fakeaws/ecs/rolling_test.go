package ecs_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs/ecstest"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
)

func TestARollingUpdateKeepsWithinItsBoundsAndLosesNoRequest(t *testing.T) {
	for _, bounds := range []struct{ minimum, maximum, fewest, most int32 }{{100, 200, 4, 8}, {50, 100, 2, 4}, {100, 125, 4, 5}, {75, 150, 3, 6}} {
		t.Run(fmt.Sprint(bounds), func(t *testing.T) {
			s := newScene(t, cloud.Facts{}, fixtures.Spec{Strategy: "ROLLING", DesiredCount: new(int32(4)), Bridge: bounds.maximum == 125})
			ecstest.Check(t, s.update(ecs.UpdateServiceInput{DeploymentConfiguration: &types.DeploymentConfiguration{
				MinimumHealthyPercent: &bounds.minimum, MaximumPercent: &bounds.maximum,
			}}))
			s.startUsers()
			v2 := s.release(ecstest.Says("v2"))
			ecstest.Equal(t, "task definition at once", *s.service().TaskDefinition, v2)
			fewest, most := int32(4), int32(4)
			s.until(func() bool {
				service := s.service()
				fewest, most = min(fewest, service.RunningCount), max(most, service.RunningCount+service.PendingCount)
				return !s.Deploying()
			})
			ecstest.Equal(t, "fewest and most tasks", []int32{fewest, most}, []int32{bounds.fewest, bounds.most})
			s.settledOn(v2, "SUCCESSFUL")
			ecstest.Equal(t, "served", s.visit(s.ListenerARN), "v2")
			ecstest.Equal(t, "events", s.announced(), []string{"IN_PROGRESS", "COMPLETED", "IN_PROGRESS", "COMPLETED"})
		})
	}
}

func TestTheCircuitBreakerRollsBack(t *testing.T) {
	for _, strategy := range []string{"ROLLING", "BLUE_GREEN"} {
		for name, program := range map[string]cloud.Program{"sick": sick, "crashing": crashing, "deaf": {}} {
			t.Run(strategy+" "+name, func(t *testing.T) {
				s := newScene(t, cloud.Facts{}, fixtures.Spec{Strategy: strategy, CircuitBreaker: true, RollbackOnFailure: true})
				s.startUsers()
				s.release(program)
				s.finish()
				s.settledOn(s.TaskDefinitionARN, "ROLLBACK_SUCCESSFUL")
				d := s.current()
				ecstest.Equal(t, "breaker", fmt.Sprint(d.DeploymentCircuitBreaker.Status, " ", d.DeploymentCircuitBreaker.FailureCount), "TRIGGERED 3")
				ecstest.Equal(t, "rolled back to", *s.revision(d.Rollback.ServiceRevisionArn).TaskDefinition, s.TaskDefinitionARN)
				ecstest.Equal(t, "events", s.announced()[2:], []string{"IN_PROGRESS", "FAILED", "IN_PROGRESS", "COMPLETED"})
			})
		}
	}
}

func TestABreakerWithoutRollbackLeavesTheFailedRevisionInPlace(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{Strategy: "ROLLING", CircuitBreaker: true})
	bad := s.release(crashing)
	s.finish()
	s.Advance(time.Hour)
	service := s.service()
	d := service.Deployments[0]
	ecstest.Equal(t, "primary", fmt.Sprintln(*service.TaskDefinition, d.RolloutState, d.FailedTasks, s.current().Status), fmt.Sprintln(bad, "FAILED", 3, "STOPPED"))
	ecstest.Equal(t, "served", s.visit(s.ListenerARN), "v1")
	fixed := s.release(ecstest.Says("v3"))
	s.finish()
	s.settledOn(fixed, "SUCCESSFUL")
}

func TestATaskThatFindsNoRoomCountsAsFailed(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{
		Strategy: "ROLLING", CircuitBreaker: true, RollbackOnFailure: true, Bridge: true, DesiredCount: new(int32(1)),
		EditTaskDefinition: func(in *ecs.RegisterTaskDefinitionInput) {
			// The running task holds this port on the only container instance, so a new task can't be placed.
			app := &in.ContainerDefinitions[0]
			app.PortMappings = append(app.PortMappings, types.PortMapping{ContainerPort: new(int32(53)), HostPort: new(int32(53)), Protocol: types.TransportProtocolUdp})
		},
	})
	s.release(ecstest.Says("v2"))
	s.finish()
	s.settledOn(s.TaskDefinitionARN, "ROLLBACK_SUCCESSFUL")
	ecstest.Equal(t, "failures", s.current().DeploymentCircuitBreaker.FailureCount, 3)
}

func TestWithoutABreakerABadDeploymentGoesOnUntilItIsStopped(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{Strategy: "ROLLING"})
	s.startUsers()
	s.release(sick)
	s.Advance(2 * time.Hour)
	ecstest.Equal(t, "status", s.current().Status, "IN_PROGRESS")
	ecstest.Equal(t, "many failed", s.service().Deployments[0].FailedTasks > 100, true)
	ecstest.Check(t, s.stop())
	s.finish()
	s.settledOn(s.TaskDefinitionARN, "ROLLBACK_SUCCESSFUL")
	ecstest.Equal(t, "story", s.story(), []string{"PENDING", "IN_PROGRESS", "ROLLBACK_REQUESTED", "ROLLBACK_IN_PROGRESS", "ROLLBACK_SUCCESSFUL"})
	ecstest.Equal(t, "events", s.announced()[2:], []string{"IN_PROGRESS", "IN_PROGRESS", "COMPLETED"})
	ecstest.Refused(t, s.stop(), "ConflictException", "ROLLBACK_SUCCESSFUL")
}

func TestARollbackBringsBackTasksThatHadStopped(t *testing.T) {
	for _, strategy := range []string{"ROLLING", "BLUE_GREEN"} {
		s := newScene(t, cloud.Facts{}, fixtures.Spec{Strategy: strategy})
		s.startUsers()
		s.release(ecstest.Says("v2"))
		s.until(func() bool { return s.service().Deployments[1].DesiredCount == 0 })
		ecstest.Check(t, s.stop())
		s.finish()
		s.settledOn(s.TaskDefinitionARN, "ROLLBACK_SUCCESSFUL")
		ecstest.Equal(t, "served", s.visit(s.ListenerARN), "v1")
	}
}

func TestATargetIsInitialThenHealthyThenDraining(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{Strategy: "ROLLING"})
	s.release(ecstest.Says("v2"))
	var seen []string
	s.until(func() bool {
		out, err := elb.NewFromConfig(s.AWSConfig("user")).DescribeTargetHealth(t.Context(), &elb.DescribeTargetHealthInput{TargetGroupArn: &s.A.ARN})
		ecstest.Check(t, err)
		now := ""
		for _, target := range out.TargetHealthDescriptions {
			now += string(target.TargetHealth.State) + " "
		}
		if now != "healthy healthy " {
			now += s.visit(s.ListenerARN)
		}
		if len(seen) == 0 || seen[len(seen)-1] != now {
			seen = append(seen, now)
		}
		return !s.Deploying()
	})
	ecstest.Equal(t, "states", seen, []string{"healthy v1", "healthy initial v1", "healthy healthy ", "healthy draining v2", "healthy v2"})
}

func TestAGroupWithNoHealthyTargetFailsOpen(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{Strategy: "ROLLING"})
	ecstest.Check(t, s.update(ecs.UpdateServiceInput{DesiredCount: new(int32(0)), HealthCheckGracePeriodSeconds: new(int32(600))}))
	s.Advance(time.Minute)
	ecstest.Equal(t, "with no target", s.visit(s.ListenerARN), "503 Service Unavailable")
	s.release(sick)
	ecstest.Check(t, s.update(ecs.UpdateServiceInput{DesiredCount: new(int32(1))}))
	s.Advance(5 * time.Minute)
	ecstest.Equal(t, "with a sick one", s.visit(s.ListenerARN), "sick")
	ecstest.Equal(t, "failures within the grace period", s.service().Deployments[0].FailedTasks, 0)
}

func TestAWorkerIsHealthyAfterFortySecondsAndItsTasksSendEvents(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{Worker: true})
	before := len(s.Events())
	v2 := s.release(cloud.Program{})
	s.finish()
	s.settledOn(v2, "SUCCESSFUL")
	var story []string
	at := map[string]time.Time{}
	for _, e := range s.Events()[before:] {
		var task struct {
			ClusterARN, Group, LastStatus, DesiredStatus, StartedBy string
			UpdatedAt                                               time.Time
		}
		if e.DetailType == "ECS Task State Change" {
			ecstest.Check(t, json.Unmarshal(e.Detail, &task))
			ecstest.Equal(t, "owner", task.ClusterARN+" "+task.Group, s.ClusterARN+" service:api")
			story = append(story, fmt.Sprint(task.LastStatus, "/", task.DesiredStatus, " ", task.StartedBy == *s.service().Deployments[0].Id))
			at[task.LastStatus] = task.UpdatedAt
		}
	}
	ecstest.Equal(t, "story", story, []string{"PENDING/RUNNING true", "RUNNING/RUNNING true", "DEACTIVATING/STOPPED false", "STOPPED/STOPPED false"})
	ecstest.Equal(t, "overlap", at["DEACTIVATING"].Sub(at["RUNNING"]), 40*time.Second)
}

func TestOnlySomeUpdatesStartADeployment(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{Strategy: "ROLLING"})
	was := s.service()
	for _, test := range []struct {
		in      ecs.UpdateServiceInput
		deploys bool
	}{
		{ecs.UpdateServiceInput{DesiredCount: new(int32(2))}, false},
		{ecs.UpdateServiceInput{DeploymentConfiguration: &types.DeploymentConfiguration{MaximumPercent: new(int32(300))}}, false},
		{ecs.UpdateServiceInput{TaskDefinition: new("api"), LoadBalancers: was.LoadBalancers, NetworkConfiguration: was.NetworkConfiguration, PlatformVersion: was.PlatformVersion}, false},
		{ecs.UpdateServiceInput{ForceNewDeployment: true}, true},
		{ecs.UpdateServiceInput{PlatformVersion: new("1.3.0")}, true},
		{ecs.UpdateServiceInput{NetworkConfiguration: &types.NetworkConfiguration{AwsvpcConfiguration: &types.AwsVpcConfiguration{Subnets: []string{"subnet-1"}}}}, true},
		{ecs.UpdateServiceInput{LoadBalancers: []types.LoadBalancer{}}, true},
	} {
		ecstest.Check(t, s.update(test.in))
		ecstest.Equal(t, fmt.Sprintf("%+v deploys", test.in), s.Deploying(), test.deploys)
		s.Advance(3 * time.Minute)
		s.settledOn(s.TaskDefinitionARN, "SUCCESSFUL")
	}
}

func TestAWrongUpdateChangesNothing(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{Strategy: "ROLLING"})
	for message, configuration := range map[string]types.DeploymentConfiguration{
		"advancedConfiguration": {Strategy: "BLUE_GREEN"},
		"block deployments":     {MaximumPercent: new(int32(100))},
		"stepPercent":           {Strategy: "LINEAR", LinearConfiguration: &types.LinearConfiguration{StepPercent: new(1.0)}},
		"takes a hook": {LifecycleHooks: []types.DeploymentLifecycleHook{
			{HookTargetArn: new(hookARN), RoleArn: new("arn:role"), LifecycleStages: []types.DeploymentLifecycleHookStage{"BAKE_TIME"}},
		}},
	} {
		ecstest.Refused(t, s.update(ecs.UpdateServiceInput{DesiredCount: new(int32(9)), DeploymentConfiguration: &configuration}), "InvalidParameterException", message)
		service := s.service()
		ecstest.Equal(t, "count and strategy", fmt.Sprint(service.DesiredCount, " ", service.DeploymentConfiguration.Strategy), "1 ROLLING")
	}
}

func TestServiceDeploymentsAreListedLateFilteredAndPaged(t *testing.T) {
	type input = ecs.ListServiceDeploymentsInput
	for facts, want := range map[cloud.Facts]string{{}: "IN_PROGRESS STOPPED SUCCESSFUL", cloud.UnlikelyFacts: "SUCCESSFUL STOPPED IN_PROGRESS"} {
		s := newScene(t, facts, fixtures.Spec{Strategy: "ROLLING"})
		created := new(s.Now().Add(-time.Second))
		s.release(sick)
		ecstest.Equal(t, "at once", s.list(input{}), []string{"SUCCESSFUL"})
		s.Advance(25 * time.Second)
		v3 := s.release(ecstest.Says("v3"))
		s.Advance(5 * time.Second)
		ecstest.Equal(t, "all", strings.Join(s.list(input{MaxResults: new(int32(2))}), " "), want)
		ecstest.Equal(t, "by status", s.list(input{Status: []types.ServiceDeploymentStatus{"STOPPED"}}), []string{"STOPPED"})
		ecstest.Equal(t, "before", s.list(input{CreatedAt: &types.CreatedAt{Before: created}}), []string{"SUCCESSFUL"})
		ecstest.Equal(t, "after", len(s.list(input{CreatedAt: &types.CreatedAt{After: created}})), 2)
		s.finish()
		s.settledOn(v3, "SUCCESSFUL")
		_, number, _ := strings.Cut(*s.service().Deployments[0].Id, "/")
		ecstest.Contains(t, *s.current().TargetServiceRevision.Arn, "service-revision/shop/api/"+number)
	}
}

func TestDeletingAServiceEndsItsDeployment(t *testing.T) {
	for _, strategy := range []string{"ROLLING", "CANARY"} {
		s := newScene(t, cloud.Facts{}, fixtures.Spec{Strategy: strategy})
		s.release(ecstest.Says("v2"))
		s.Advance(22 * time.Second)
		ecstest.Check(t, s.DeleteService(t.Context()))
		s.Advance(time.Minute)
		ecstest.Equal(t, "status", *s.service().Status+" "+string(s.current().Status), "INACTIVE STOPPED")
		ecstest.Check(t, s.CreateService(t.Context()))
		s.finish()
		ecstest.Equal(t, "served", s.visit(s.ListenerARN), "v1")
	}
}
