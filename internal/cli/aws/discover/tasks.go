package discover

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/cutover/cutover/internal/aws/ecs"
	"github.com/cutover/cutover/internal/cli/scaffold"
	"github.com/cutover/cutover/internal/domain/imageref"
)

// readTasks fills in the task definition, the containers and the network of the service's live tasks.
func (f *Finder) readTasks(ctx context.Context, s *scaffold.Service, service *ecs.Service) error {
	live := service.StableRollout().TaskSet
	definition, err := f.ecs.TaskDefinition(ctx, live.TaskDefinition)
	if err != nil {
		return err
	}
	s.TaskDefinitionARN, s.ECS.Family, s.Roles = definition.ID, definition.Family, definition.Roles
	s.Container, s.Port, s.OwnAddress = cmp.Or(live.LoadBalancer.Container, definition.FirstEssential), live.LoadBalancer.Port, definition.NetworkMode == "awsvpc"
	for _, defined := range definition.Containers {
		c := scaffold.Container{Name: defined.Name, Image: defined.Image}
		ref := imageref.Parse(c.Image)
		if repository, ok := ref.ECR(); ok && ref.Digest != "" {
			if c.Tags, err = f.registry.Tags(ctx, repository, ref.Digest); !okOrRefused(err) {
				return err
			}
		}
		s.Containers = append(s.Containers, c)
	}
	if at := service.Placement; len(at.Subnets) > 0 {
		s.Placement.Subnets, s.Placement.SecurityGroups = at.Subnets, at.SecurityGroups
	} else if err := f.readHost(ctx, s, live); !okOrRefused(err) {
		return err
	}
	return nil
}

// readHost fills in the subnet and security groups of a host that runs one of the live tasks.
func (f *Finder) readHost(ctx context.Context, s *scaffold.Service, live ecs.TaskSet) error {
	tasks, err := f.ecs.Tasks(ctx, s.ECS, live)
	if err != nil || len(tasks) == 0 || tasks[0].ContainerInstance == "" {
		return err
	}
	instances, err := f.ecs.Instances(ctx, s.ECS.Cluster, []string{tasks[0].ContainerInstance})
	if err != nil || len(instances) == 0 {
		return err
	}
	hosts, err := f.ec2.Instances(ctx, slices.Collect(maps.Values(instances)))
	for _, host := range hosts {
		if host.Subnet != "" {
			s.Placement.Subnets, s.Placement.SecurityGroups = []string{host.Subnet}, host.SecurityGroups
		}
	}
	return err
}
