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
			f := newFixture(t, cloud.Facts{}, fixtures.Spec{Strategy: "ROLLING", DesiredCount: new(int32(4)), Bridge: bounds.maximum == 125})
			ecstest.Check(t, f.update(ecs.UpdateServiceInput{DeploymentConfiguration: &types.DeploymentConfiguration{
				MinimumHealthyPercent: &bounds.minimum, MaximumPercent: &bounds.maximum,
			}}))
			f.startUsers()
			v2 := f.deploy(ecstest.Says("v2"))
			ecstest.Equal(t, "task definition at once", *f.service().TaskDefinition, v2)
			fewest, most := int32(4), int32(4)
			f.advanceUntil(func() bool {
				service := f.service()
				fewest, most = min(fewest, service.RunningCount), max(most, service.RunningCount+service.PendingCount)
				return !f.Deploying()
			})
			ecstest.Equal(t, "fewest and most tasks", []int32{fewest, most}, []int32{bounds.fewest, bounds.most})
			f.assertSettledOn(v2, "SUCCESSFUL")
			ecstest.Equal(t, "served", f.visit(f.ListenerARN), "v2")
			ecstest.Equal(t, "events", f.deploymentEvents(), []string{"IN_PROGRESS", "COMPLETED", "IN_PROGRESS", "COMPLETED"})
		})
	}
}

func TestTheCircuitBreakerRollsBack(t *testing.T) {
	for _, strategy := range []string{"ROLLING", "BLUE_GREEN"} {
		for name, program := range map[string]cloud.Program{"sick": sick, "crashing": crashing, "deaf": {}} {
			t.Run(strategy+" "+name, func(t *testing.T) {
				f := newFixture(t, cloud.Facts{}, fixtures.Spec{Strategy: strategy, CircuitBreaker: true, RollbackOnFailure: true})
				f.startUsers()
				f.deploy(program)
				f.finish()
				f.assertSettledOn(f.TaskDefinitionARN, "ROLLBACK_SUCCESSFUL")
				d := f.currentDeployment()
				ecstest.Equal(t, "breaker", fmt.Sprint(d.DeploymentCircuitBreaker.Status, " ", d.DeploymentCircuitBreaker.FailureCount), "TRIGGERED 3")
				ecstest.Equal(t, "rolled back to", *f.revision(d.Rollback.ServiceRevisionArn).TaskDefinition, f.TaskDefinitionARN)
				ecstest.Equal(t, "events", f.deploymentEvents()[2:], []string{"IN_PROGRESS", "FAILED", "IN_PROGRESS", "COMPLETED"})
			})
		}
	}
}

func TestABreakerWithoutRollbackLeavesTheFailedRevisionInPlace(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{Strategy: "ROLLING", CircuitBreaker: true})
	bad := f.deploy(crashing)
	f.finish()
	f.Advance(time.Hour)
	service := f.service()
	d := service.Deployments[0]
	ecstest.Equal(t, "primary", fmt.Sprintln(*service.TaskDefinition, d.RolloutState, d.FailedTasks, f.currentDeployment().Status), fmt.Sprintln(bad, "FAILED", 3, "STOPPED"))
	ecstest.Equal(t, "served", f.visit(f.ListenerARN), "v1")
	fixed := f.deploy(ecstest.Says("v3"))
	f.finish()
	f.assertSettledOn(fixed, "SUCCESSFUL")
}

func TestATaskThatFindsNoRoomCountsAsFailed(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{
		Strategy: "ROLLING", CircuitBreaker: true, RollbackOnFailure: true, Bridge: true, DesiredCount: new(int32(1)),
		EditTaskDefinition: func(in *ecs.RegisterTaskDefinitionInput) {
			// The running task holds this port on the only container instance, so a new task can't be placed.
			app := &in.ContainerDefinitions[0]
			app.PortMappings = append(app.PortMappings, types.PortMapping{ContainerPort: new(int32(53)), HostPort: new(int32(53)), Protocol: types.TransportProtocolUdp})
		},
	})
	f.deploy(ecstest.Says("v2"))
	f.finish()
	f.assertSettledOn(f.TaskDefinitionARN, "ROLLBACK_SUCCESSFUL")
	ecstest.Equal(t, "failures", f.currentDeployment().DeploymentCircuitBreaker.FailureCount, 3)
}

func TestWithoutABreakerABadDeploymentGoesOnUntilItIsStopped(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{Strategy: "ROLLING"})
	f.startUsers()
	f.deploy(sick)
	f.Advance(2 * time.Hour)
	ecstest.Equal(t, "status", f.currentDeployment().Status, "IN_PROGRESS")
	ecstest.Equal(t, "many failed", f.service().Deployments[0].FailedTasks > 100, true)
	ecstest.Check(t, f.stop())
	f.finish()
	f.assertSettledOn(f.TaskDefinitionARN, "ROLLBACK_SUCCESSFUL")
	ecstest.Equal(t, "history", f.history(), []string{"PENDING", "IN_PROGRESS", "ROLLBACK_REQUESTED", "ROLLBACK_IN_PROGRESS", "ROLLBACK_SUCCESSFUL"})
	ecstest.Equal(t, "events", f.deploymentEvents()[2:], []string{"IN_PROGRESS", "IN_PROGRESS", "COMPLETED"})
	ecstest.Refused(t, f.stop(), "ConflictException", "ROLLBACK_SUCCESSFUL")
}

func TestARollbackBringsBackTasksThatHadStopped(t *testing.T) {
	for _, strategy := range []string{"ROLLING", "BLUE_GREEN"} {
		f := newFixture(t, cloud.Facts{}, fixtures.Spec{Strategy: strategy})
		f.startUsers()
		f.deploy(ecstest.Says("v2"))
		f.advanceUntil(func() bool { return f.service().Deployments[1].DesiredCount == 0 })
		ecstest.Check(t, f.stop())
		f.finish()
		f.assertSettledOn(f.TaskDefinitionARN, "ROLLBACK_SUCCESSFUL")
		ecstest.Equal(t, "served", f.visit(f.ListenerARN), "v1")
	}
}

func TestATargetIsInitialThenHealthyThenDraining(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{Strategy: "ROLLING"})
	f.deploy(ecstest.Says("v2"))
	var seen []string
	f.advanceUntil(func() bool {
		out, err := elb.NewFromConfig(f.AWSConfig("user")).DescribeTargetHealth(t.Context(), &elb.DescribeTargetHealthInput{TargetGroupArn: &f.A.ARN})
		ecstest.Check(t, err)
		now := ""
		for _, target := range out.TargetHealthDescriptions {
			now += string(target.TargetHealth.State) + " "
		}
		if now != "healthy healthy " {
			now += f.visit(f.ListenerARN)
		}
		if len(seen) == 0 || seen[len(seen)-1] != now {
			seen = append(seen, now)
		}
		return !f.Deploying()
	})
	ecstest.Equal(t, "states", seen, []string{"healthy v1", "healthy initial v1", "healthy healthy ", "healthy draining v2", "healthy v2"})
}

func TestAGroupWithNoHealthyTargetFailsOpen(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{Strategy: "ROLLING"})
	ecstest.Check(t, f.update(ecs.UpdateServiceInput{DesiredCount: new(int32(0)), HealthCheckGracePeriodSeconds: new(int32(600))}))
	f.Advance(time.Minute)
	ecstest.Equal(t, "with no target", f.visit(f.ListenerARN), "503 Service Unavailable")
	f.deploy(sick)
	ecstest.Check(t, f.update(ecs.UpdateServiceInput{DesiredCount: new(int32(1))}))
	f.Advance(5 * time.Minute)
	ecstest.Equal(t, "with a sick one", f.visit(f.ListenerARN), "sick")
	ecstest.Equal(t, "failures within the grace period", f.service().Deployments[0].FailedTasks, 0)
}

func TestAWorkerIsHealthyAfterFortySecondsAndItsTasksSendEvents(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{Worker: true})
	before := len(f.Events())
	v2 := f.deploy(cloud.Program{})
	f.finish()
	f.assertSettledOn(v2, "SUCCESSFUL")
	var history []string
	at := map[string]time.Time{}
	for _, e := range f.Events()[before:] {
		var task struct {
			ClusterARN, Group, LastStatus, DesiredStatus, StartedBy string
			UpdatedAt                                               time.Time
		}
		if e.DetailType == "ECS Task State Change" {
			ecstest.Check(t, json.Unmarshal(e.Detail, &task))
			ecstest.Equal(t, "owner", task.ClusterARN+" "+task.Group, f.ClusterARN+" service:api")
			history = append(history, fmt.Sprint(task.LastStatus, "/", task.DesiredStatus, " ", task.StartedBy == *f.service().Deployments[0].Id))
			at[task.LastStatus] = task.UpdatedAt
		}
	}
	ecstest.Equal(t, "history", history, []string{"PENDING/RUNNING true", "RUNNING/RUNNING true", "DEACTIVATING/STOPPED false", "STOPPED/STOPPED false"})
	ecstest.Equal(t, "overlap", at["DEACTIVATING"].Sub(at["RUNNING"]), 40*time.Second)
}

func TestOnlySomeUpdatesStartADeployment(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{Strategy: "ROLLING"})
	was := f.service()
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
		ecstest.Check(t, f.update(test.in))
		ecstest.Equal(t, fmt.Sprintf("%+v deploys", test.in), f.Deploying(), test.deploys)
		f.Advance(3 * time.Minute)
		f.assertSettledOn(f.TaskDefinitionARN, "SUCCESSFUL")
	}
}

func TestAWrongUpdateChangesNothing(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{Strategy: "ROLLING"})
	for message, configuration := range map[string]types.DeploymentConfiguration{
		"advancedConfiguration": {Strategy: "BLUE_GREEN"},
		"block deployments":     {MaximumPercent: new(int32(100))},
		"stepPercent":           {Strategy: "LINEAR", LinearConfiguration: &types.LinearConfiguration{StepPercent: new(1.0)}},
		"takes a hook": {LifecycleHooks: []types.DeploymentLifecycleHook{
			{HookTargetArn: new(hookARN), RoleArn: new("arn:role"), LifecycleStages: []types.DeploymentLifecycleHookStage{"BAKE_TIME"}},
		}},
	} {
		ecstest.Refused(t, f.update(ecs.UpdateServiceInput{DesiredCount: new(int32(9)), DeploymentConfiguration: &configuration}), "InvalidParameterException", message)
		service := f.service()
		ecstest.Equal(t, "count and strategy", fmt.Sprint(service.DesiredCount, " ", service.DeploymentConfiguration.Strategy), "1 ROLLING")
	}
}

func TestServiceDeploymentsAreListedLateFilteredAndPaged(t *testing.T) {
	type input = ecs.ListServiceDeploymentsInput
	for facts, want := range map[cloud.Facts]string{{}: "IN_PROGRESS STOPPED SUCCESSFUL", cloud.UnlikelyFacts: "SUCCESSFUL STOPPED IN_PROGRESS"} {
		f := newFixture(t, facts, fixtures.Spec{Strategy: "ROLLING"})
		created := new(f.Now().Add(-time.Second))
		f.deploy(sick)
		ecstest.Equal(t, "at once", f.listStatuses(input{}), []string{"SUCCESSFUL"})
		f.Advance(25 * time.Second)
		v3 := f.deploy(ecstest.Says("v3"))
		f.Advance(5 * time.Second)
		ecstest.Equal(t, "all", strings.Join(f.listStatuses(input{MaxResults: new(int32(2))}), " "), want)
		ecstest.Equal(t, "by status", f.listStatuses(input{Status: []types.ServiceDeploymentStatus{"STOPPED"}}), []string{"STOPPED"})
		ecstest.Equal(t, "before", f.listStatuses(input{CreatedAt: &types.CreatedAt{Before: created}}), []string{"SUCCESSFUL"})
		ecstest.Equal(t, "after", len(f.listStatuses(input{CreatedAt: &types.CreatedAt{After: created}})), 2)
		f.finish()
		f.assertSettledOn(v3, "SUCCESSFUL")
		_, number, _ := strings.Cut(*f.service().Deployments[0].Id, "/")
		ecstest.Contains(t, *f.currentDeployment().TargetServiceRevision.Arn, "service-revision/shop/api/"+number)
	}
}

func TestDeletingAServiceEndsItsDeployment(t *testing.T) {
	for _, strategy := range []string{"ROLLING", "CANARY"} {
		f := newFixture(t, cloud.Facts{}, fixtures.Spec{Strategy: strategy})
		f.deploy(ecstest.Says("v2"))
		f.Advance(22 * time.Second)
		ecstest.Check(t, f.DeleteService(t.Context()))
		f.Advance(time.Minute)
		ecstest.Equal(t, "status", *f.service().Status+" "+string(f.currentDeployment().Status), "INACTIVE STOPPED")
		ecstest.Check(t, f.CreateService(t.Context()))
		f.finish()
		ecstest.Equal(t, "served", f.visit(f.ListenerARN), "v1")
	}
}
