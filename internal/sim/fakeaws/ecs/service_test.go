package ecs_test

import (
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/sim/fakeaws/ecs/ecstest"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
)

func TestAServiceRunsInOnePrimaryTaskSet(t *testing.T) {
	w := newWorldWithoutSockets(t)
	b := w.Build(fixtures.Spec{DesiredCount: new(int32(3)), PlatformVersion: "LATEST", Exec: true})
	service := w.Service(b)
	ecstest.Equal(t, "running", service.RunningCount, 3)
	ecstest.Equal(t, "platform", *service.PlatformVersion, "1.4.0")
	ecstest.Equal(t, "exec", service.EnableExecuteCommand, true)
	ecstest.Equal(t, "deployments and task sets", []int{len(service.Deployments), len(service.TaskSets)}, []int{0, 1})
	set := service.TaskSets[0]
	ecstest.Equal(t, "task set", []string{*set.Status, string(set.StabilityStatus), *set.TaskDefinition, *set.LoadBalancers[0].TargetGroupArn},
		[]string{"PRIMARY", "STEADY_STATE", b.TaskDefinitionARN, b.A.ARN})
	ecstest.Contains(t, *service.Events[0].Message, "(service api) has reached a steady state.")
}

func TestDescribeServicesTakesTenNamesAndReportsTheMissing(t *testing.T) {
	w := newWorldWithoutSockets(t)
	b := w.Build(fixtures.Spec{})
	out, err := w.ECS.DescribeServices(t.Context(), &ecs.DescribeServicesInput{Cluster: &b.ClusterARN, Services: []string{b.ServiceARN, "nope"}})
	ecstest.Check(t, err)
	ecstest.Equal(t, "found", *out.Services[0].ServiceName, "api")
	ecstest.Equal(t, "failure", *out.Failures[0].Arn+" "+*out.Failures[0].Reason, w.ARN("ecs", "service/shop/nope")+" MISSING")

	_, err = w.ECS.DescribeServices(t.Context(), &ecs.DescribeServicesInput{Cluster: &b.Cluster, Services: slices.Repeat([]string{"api"}, 11)})
	ecstest.Refused(t, err, "InvalidParameterException", "at most 10")
	_, err = w.ECS.DescribeServices(t.Context(), &ecs.DescribeServicesInput{Cluster: new("other"), Services: []string{"api"}})
	ecstest.Refused(t, err, "ClusterNotFoundException", "")
}

func TestUpdateServiceLeavesDeploymentsToCodeDeploy(t *testing.T) {
	w := newWorldWithoutSockets(t)
	b := w.Build(fixtures.Spec{})
	before := w.Service(b)
	for message, in := range map[string]ecs.UpdateServiceInput{
		"Unable to update task definition":    {TaskDefinition: &b.TaskDefinitionARN},
		"Unable to update load balancers":     {LoadBalancers: before.LoadBalancers},
		"Unable to update network parameters": {NetworkConfiguration: before.NetworkConfiguration},
		"Unable to update platform version":   {PlatformVersion: new("1.3.0")},
		"Cannot force a new deployment":       {ForceNewDeployment: true},
	} {
		in.Cluster, in.Service, in.DesiredCount = &b.Cluster, &b.Service, new(int32(7))
		_, err := w.ECS.UpdateService(t.Context(), &in)
		ecstest.Refused(t, err, "InvalidParameterException", message+" on services with a CODE_DEPLOY deployment controller")
	}
	out, err := w.ECS.UpdateService(t.Context(), &ecs.UpdateServiceInput{
		Cluster: &b.Cluster, Service: &b.Service, HealthCheckGracePeriodSeconds: new(int32(45)),
		DeploymentConfiguration: &types.DeploymentConfiguration{MinimumHealthyPercent: new(int32(50))},
	})
	ecstest.Check(t, err)
	s := out.Service
	ecstest.Equal(t, "count, grace, minimum, maximum",
		[]int32{s.DesiredCount, *s.HealthCheckGracePeriodSeconds, *s.DeploymentConfiguration.MinimumHealthyPercent, *s.DeploymentConfiguration.MaximumPercent},
		[]int32{1, 45, 50, 200})
}

func TestWrongServicesAreRefused(t *testing.T) {
	type input = ecs.CreateServiceInput
	w := newWorldWithoutSockets(t)
	b := w.Build(fixtures.Spec{})
	bridge := w.Build(fixtures.Spec{Service: "jobs", Bridge: true})
	for message, mutate := range map[string]func(*input){
		"not idempotent":                 func(in *input) { in.ServiceName = &b.Service },
		"only the ECS and CODE_DEPLOY":   func(in *input) { in.DeploymentController.Type = "EXTERNAL" },
		"container web does not exist":   func(in *input) { in.LoadBalancers[0].ContainerName = new("web") },
		"container port 81":              func(in *input) { in.LoadBalancers[0].ContainerPort = new(int32(81)) },
		"an associated load balancer":    func(in *input) { in.LoadBalancers[0].TargetGroupArn = &b.B.ARN },
		"incompatible with the awsvpc":   func(in *input) { in.LoadBalancers[0].TargetGroupArn = &bridge.A.ARN },
		"Configuration must be provided": func(in *input) { in.NetworkConfiguration = nil },
		"does not support launch_type":   func(in *input) { in.TaskDefinition = &bridge.TaskDefinitionARN },
		"incompatible with the bridge": func(in *input) {
			in.TaskDefinition, in.LaunchType, in.NetworkConfiguration = &bridge.TaskDefinitionARN, "EC2", nil
		},
		"not associated with the cluster": func(in *input) {
			in.LaunchType, in.CapacityProviderStrategy = "", []types.CapacityProviderStrategyItem{{CapacityProvider: new("mine"), Weight: 1}}
		},
	} {
		existing := w.Service(b)
		in := &input{
			Cluster: &b.Cluster, ServiceName: new("twin"), TaskDefinition: existing.TaskDefinition, DesiredCount: new(int32(1)), LaunchType: existing.LaunchType,
			DeploymentController: existing.DeploymentController, LoadBalancers: existing.LoadBalancers, NetworkConfiguration: existing.NetworkConfiguration,
		}
		mutate(in)
		_, err := w.ECS.CreateService(t.Context(), in)
		ecstest.Refused(t, err, "InvalidParameterException", message)
	}
	list, err := w.ECS.ListServices(t.Context(), &ecs.ListServicesInput{Cluster: &b.Cluster})
	ecstest.Check(t, err)
	ecstest.Equal(t, "services", list.ServiceArns, []string{b.ServiceARN, bridge.ServiceARN})
}

func TestADeletedServiceDrainsAndItsNameComesFree(t *testing.T) {
	w := newWorldWithoutSockets(t)
	b := w.Build(fixtures.Spec{})
	_, err := w.ECS.DeleteService(t.Context(), &ecs.DeleteServiceInput{Cluster: &b.Cluster, Service: &b.Service})
	ecstest.Refused(t, err, "InvalidParameterException", "scaled above 0")
	_, err = w.ECS.DeleteCluster(t.Context(), &ecs.DeleteClusterInput{Cluster: &b.Cluster})
	ecstest.Refused(t, err, "ClusterContainsServicesException", "")

	ecstest.Check(t, b.DeleteService(t.Context()))
	ecstest.Equal(t, "status", *w.Service(b).Status, "DRAINING")
	ecstest.Refused(t, b.CreateService(t.Context()), "InvalidParameterException", "still Draining")
	w.Advance(time.Minute)
	ecstest.Equal(t, "status", *w.Service(b).Status, "INACTIVE")
	_, err = w.ECS.UpdateService(t.Context(), &ecs.UpdateServiceInput{Cluster: &b.Cluster, Service: &b.Service})
	ecstest.Refused(t, err, "ServiceNotActiveException", "")

	ecstest.Check(t, b.CreateService(t.Context()))
	w.Advance(time.Minute)
	ecstest.Equal(t, "status", *w.Service(b).Status, "ACTIVE")
	ecstest.Equal(t, "running", w.Service(b).RunningCount, 1)
}

func TestAClusterIsInactiveOnceDeleted(t *testing.T) {
	w, name := newWorldWithoutSockets(t), new("shop")
	_, err := w.ECS.CreateCluster(t.Context(), &ecs.CreateClusterInput{ClusterName: name})
	ecstest.Check(t, err)
	_, err = w.ECS.PutClusterCapacityProviders(t.Context(), &ecs.PutClusterCapacityProvidersInput{
		Cluster: name, CapacityProviders: []string{"FARGATE"}, DefaultCapacityProviderStrategy: []types.CapacityProviderStrategyItem{},
	})
	ecstest.Check(t, err)
	_, err = w.ECS.DeleteCluster(t.Context(), &ecs.DeleteClusterInput{Cluster: name})
	ecstest.Check(t, err)
	out, err := w.ECS.DescribeClusters(t.Context(), &ecs.DescribeClustersInput{Clusters: []string{"shop", "nope"}, Include: []types.ClusterField{"SETTINGS"}})
	ecstest.Check(t, err)
	c := out.Clusters[0]
	ecstest.Equal(t, "cluster", []string{*c.Status, c.CapacityProviders[0], *c.Settings[0].Value, *out.Failures[0].Reason}, []string{"INACTIVE", "FARGATE", "disabled", "MISSING"})
}
