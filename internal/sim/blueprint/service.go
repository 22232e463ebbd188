package blueprint

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

func (b *Built) ecs() *ecs.Client { return ecs.NewFromConfig(b.cfg) }

func (b *Built) ensureCluster(ctx context.Context) error {
	found, err := b.ecs().DescribeClusters(ctx, &ecs.DescribeClustersInput{Clusters: []string{b.Cluster}})
	if err != nil {
		return err
	}
	if len(found.Clusters) == 1 && aws.ToString(found.Clusters[0].Status) == "ACTIVE" {
		b.ClusterARN = aws.ToString(found.Clusters[0].ClusterArn)
		return nil
	}
	out, err := b.ecs().CreateCluster(ctx, &ecs.CreateClusterInput{ClusterName: &b.Cluster, CapacityProviders: []string{"FARGATE", "FARGATE_SPOT"}})
	if err != nil {
		return err
	}
	b.ClusterARN = aws.ToString(out.Cluster.ClusterArn)
	return nil
}

// ensureHost also plays the ECS agent, which is what registers a real host.
func (b *Built) ensureHost(ctx context.Context) error {
	if !b.Bridge || b.InstanceID != "" {
		return nil
	}
	count := int32(1)
	if b.UDP {
		// The fixed port of the health check lets a host take one task, and a deployment doubles the tasks.
		count = 2 * max(*b.DesiredCount, 1)
	}
	out, err := ec2.NewFromConfig(b.cfg).RunInstances(ctx, &ec2.RunInstancesInput{
		ImageId: new("ami-0aa11bb22cc33dd44"), InstanceType: ec2types.InstanceTypeM5Xlarge,
		MinCount: &count, MaxCount: &count, SubnetId: &subnets[0], SecurityGroupIds: []string{SecurityGroup},
	})
	if err != nil {
		return err
	}
	for _, instance := range out.Instances {
		if _, err := b.ecs().RegisterContainerInstance(ctx, &ecs.RegisterContainerInstanceInput{
			Cluster:                  &b.Cluster,
			InstanceIdentityDocument: new(fmt.Sprintf(`{"instanceId":%q}`, aws.ToString(instance.InstanceId))),
			TotalResources: []types.Resource{
				{Name: new("CPU"), Type: new("INTEGER"), IntegerValue: 4096},
				{Name: new("MEMORY"), Type: new("INTEGER"), IntegerValue: 16384},
			},
		}); err != nil {
			return err
		}
	}
	b.InstanceID = aws.ToString(out.Instances[0].InstanceId)
	return nil
}

func (b *Built) portMappings() (mappings []types.PortMapping) {
	for _, port := range []int32{b.Port, b.SecondPort} {
		if port == 0 {
			continue
		}
		mapping := types.PortMapping{ContainerPort: &port, Protocol: types.TransportProtocolTcp}
		if b.UDP {
			mapping.Protocol = types.TransportProtocolUdp
		}
		if b.Bridge {
			mapping.HostPort = new(int32(0))
		}
		mappings = append(mappings, mapping)
	}
	if port := b.HealthCheck.Port; port != 0 && (b.UDP || port != b.Port && port != b.SecondPort) {
		// The load balancer checks that very port of the target, so in bridge mode it can't be dynamic.
		mappings = append(mappings, types.PortMapping{ContainerPort: &port, HostPort: &port, Protocol: types.TransportProtocolTcp})
	}
	return mappings
}

func (b *Built) registerTaskDefinition(ctx context.Context) error {
	in := &ecs.RegisterTaskDefinitionInput{
		Family: new(b.Family), Cpu: new("256"), Memory: new("512"),
		TaskRoleArn: b.role(b.Service + "-task"), ExecutionRoleArn: b.role(b.Service + "-exec"),
		NetworkMode: types.NetworkModeAwsvpc, RequiresCompatibilities: []types.Compatibility{types.CompatibilityFargate},
	}
	for _, c := range b.Containers {
		in.ContainerDefinitions = append(in.ContainerDefinitions, types.ContainerDefinition{
			Name: &c.Name, Image: new(cmp.Or(c.Image, b.Image)), Essential: new(true),
		})
	}
	if b.Bridge {
		in.NetworkMode, in.RequiresCompatibilities = types.NetworkModeBridge, []types.Compatibility{types.CompatibilityEc2}
	}
	in.ContainerDefinitions[0].PortMappings = b.portMappings()
	for _, key := range slices.Sorted(maps.Keys(b.Tags)) {
		in.Tags = append(in.Tags, types.Tag{Key: &key, Value: new(b.Tags[key])})
	}
	if b.EditTaskDefinition != nil {
		b.EditTaskDefinition(in)
	}
	out, err := b.ecs().RegisterTaskDefinition(ctx, in)
	if err != nil {
		return err
	}
	b.TaskDefinitionARN = aws.ToString(out.TaskDefinition.TaskDefinitionArn)
	return nil
}

func (b *Built) createService(ctx context.Context) error {
	balancers, err := b.loadBalancers(ctx)
	if err != nil {
		return err
	}
	in := &ecs.CreateServiceInput{
		Cluster: &b.Cluster, ServiceName: &b.Service, TaskDefinition: &b.TaskDefinitionARN, DesiredCount: b.DesiredCount,
		DeploymentController: &types.DeploymentController{Type: types.DeploymentControllerTypeCodeDeploy},
		LoadBalancers:        balancers,
		LaunchType:           types.LaunchTypeEc2, PlatformVersion: optional(b.PlatformVersion), EnableExecuteCommand: b.Exec,
	}
	if b.GracePeriod != 0 {
		in.HealthCheckGracePeriodSeconds = new(int32(b.GracePeriod / time.Second))
	}
	if b.Strategy != "" {
		in.DeploymentController, in.DeploymentConfiguration = nil, b.deploymentConfiguration()
	}
	if !b.Bridge {
		in.LaunchType = types.LaunchTypeFargate
		in.NetworkConfiguration = &types.NetworkConfiguration{AwsvpcConfiguration: &types.AwsVpcConfiguration{
			Subnets: subnets, SecurityGroups: []string{SecurityGroup}, AssignPublicIp: types.AssignPublicIpDisabled,
		}}
		if b.NoSecurityGroup {
			in.NetworkConfiguration.AwsvpcConfiguration.SecurityGroups = nil
		}
	}
	if len(b.CapacityProviders) > 0 {
		in.LaunchType, in.CapacityProviderStrategy = "", b.CapacityProviders
	}
	out, err := b.ecs().CreateService(ctx, in)
	if err != nil {
		return err
	}
	b.ServiceARN = aws.ToString(out.Service.ServiceArn)
	return nil
}

// DeleteService deletes the ECS service alone. Its name is free again once it has drained.
func (b *Built) DeleteService(ctx context.Context) error {
	if _, err := b.ecs().DeleteService(ctx, &ecs.DeleteServiceInput{Cluster: &b.Cluster, Service: &b.Service, Force: new(true)}); err != nil {
		return fmt.Errorf("delete %s: %w", b.Service, err)
	}
	return nil
}
