package discover

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ecsapi "github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/aws/ecs"
	"github.com/cutover/cutover/internal/cli/scaffold"
	"github.com/cutover/cutover/internal/domain/imageref"
)

// readTasks fills in what the live tasks run, and where.
func (f *Finder) readTasks(ctx context.Context, s *scaffold.Service, service *ecs.Service) error {
	live := service.StableRollout().TaskSet
	out, err := f.ecsAPI.DescribeTaskDefinition(ctx, &ecsapi.DescribeTaskDefinitionInput{TaskDefinition: &live.TaskDefinition})
	if err == nil && out.TaskDefinition == nil {
		err = errors.New("the reply is empty")
	}
	if err != nil {
		return awsapi.Wrap(err, "describe task definition %s", live.TaskDefinition)
	}
	definition := out.TaskDefinition
	s.TaskDefinitionARN, s.ECS.Family = aws.ToString(definition.TaskDefinitionArn), aws.ToString(definition.Family)
	s.Container, s.Port, s.OwnAddress = live.LoadBalancer.Container, live.LoadBalancer.Port, definition.NetworkMode == types.NetworkModeAwsvpc
	s.Roles = slices.DeleteFunc(aws.ToStringSlice([]*string{definition.TaskRoleArn, definition.ExecutionRoleArn}), func(arn string) bool { return arn == "" })
	for _, defined := range definition.ContainerDefinitions {
		c := scaffold.Container{Name: aws.ToString(defined.Name), Image: aws.ToString(defined.Image)}
		if s.Container == "" && aws.ToBool(cmp.Or(defined.Essential, aws.Bool(true))) {
			s.Container = c.Name
		}
		ref := imageref.Parse(c.Image)
		if repository, ok := ref.ECR(); ok && ref.Digest != "" {
			if c.Tags, err = f.registry.Tags(ctx, repository, ref.Digest); !dispensable(err) {
				return err
			}
		}
		s.Containers = append(s.Containers, c)
	}
	if at := service.Placement; len(at.Subnets) > 0 {
		s.Placement.Subnets, s.Placement.SecurityGroups = at.Subnets, at.SecurityGroups
	} else if err := f.readHost(ctx, s, live); !dispensable(err) {
		return err
	}
	return nil
}

// readHost takes the network of a host that runs one of the tasks.
func (f *Finder) readHost(ctx context.Context, s *scaffold.Service, live ecs.TaskSet) error {
	tasks, err := f.ecs.Tasks(ctx, s.ECS, live)
	if err != nil || len(tasks) == 0 || tasks[0].ContainerInstance == "" {
		return err
	}
	instances, err := f.ecs.Instances(ctx, s.ECS.Cluster, []string{tasks[0].ContainerInstance})
	if err != nil || len(instances) == 0 {
		return err
	}
	out, err := f.ec2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{InstanceIds: slices.Collect(maps.Values(instances))})
	if err != nil {
		return awsapi.Wrap(err, "describe a host of %s", s.ECS.Service)
	}
	for _, reservation := range out.Reservations {
		for _, host := range reservation.Instances {
			if host.SubnetId == nil {
				continue
			}
			s.Placement.Subnets = []string{*host.SubnetId}
			for _, group := range host.SecurityGroups {
				s.Placement.SecurityGroups = append(s.Placement.SecurityGroups, aws.ToString(group.GroupId))
			}
		}
	}
	return nil
}
