package ecs

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/platform/awsapi"
)

// describeLimit is how many tasks or container instances one call takes.
const describeLimit = 100

// Task is a task that runs.
type Task struct {
	ID string
	// IP is the task's own address. Without awsvpc it has none, and is reached on its ContainerInstance.
	IP                string
	ContainerInstance string
	Containers        []Container
}

// Container is a container of a Task.
type Container struct {
	Name, Digest string
	// HostPorts maps container port to host port.
	HostPorts map[int]int
}

// Tasks returns the running tasks of a task set.
func (c *Client) Tasks(ctx context.Context, name config.ECS, set TaskSet) ([]Task, error) {
	all, err := c.describeAll(ctx, name, types.DesiredStatusRunning)
	var tasks []Task
	for _, t := range members(all, set) {
		if aws.ToString(t.LastStatus) == "RUNNING" {
			tasks = append(tasks, task(t))
		}
	}
	return tasks, err
}

func (c *Client) describeAll(ctx context.Context, name config.ECS, status types.DesiredStatus) ([]types.Task, error) {
	var all []types.Task
	pages := ecs.NewListTasksPaginator(c.api, &ecs.ListTasksInput{Cluster: &name.Cluster, ServiceName: &name.Service, DesiredStatus: status})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, awsapi.Wrap(err, "list the tasks of service %s", name.Service)
		}
		for arns := range slices.Chunk(page.TaskArns, describeLimit) {
			out, err := c.api.DescribeTasks(ctx, &ecs.DescribeTasksInput{Cluster: &name.Cluster, Tasks: arns})
			if err != nil {
				return nil, awsapi.Wrap(err, "describe the tasks of service %s", name.Service)
			}
			all = append(all, out.Tasks...)
		}
	}
	return all, nil
}

// members picks a task set's tasks. AWS doesn't promise that their startedBy is the set's id; where
// none has it, they are those of its task definition that are no older than it.
func members(all []types.Task, set TaskSet) []types.Task {
	belongs := func(t types.Task) bool { return aws.ToString(t.StartedBy) == set.ID }
	if set.ID == "" || !slices.ContainsFunc(all, belongs) {
		belongs = func(t types.Task) bool {
			return aws.ToString(t.TaskDefinitionArn) == set.TaskDefinition && (t.CreatedAt == nil || !t.CreatedAt.Before(set.Created))
		}
	}
	return slices.DeleteFunc(all, func(t types.Task) bool { return !belongs(t) })
}

func task(t types.Task) Task {
	result := Task{ID: path.Base(aws.ToString(t.TaskArn)), ContainerInstance: aws.ToString(t.ContainerInstanceArn)}
	for _, c := range t.Containers {
		container := Container{Name: aws.ToString(c.Name), Digest: aws.ToString(c.ImageDigest), HostPorts: map[int]int{}}
		for _, binding := range c.NetworkBindings {
			if binding.Protocol != types.TransportProtocolUdp {
				container.HostPorts[int(aws.ToInt32(binding.ContainerPort))] = int(aws.ToInt32(binding.HostPort))
			}
		}
		for _, network := range c.NetworkInterfaces {
			result.IP = cmp.Or(result.IP, aws.ToString(network.PrivateIpv4Address), aws.ToString(network.Ipv6Address))
		}
		result.Containers = append(result.Containers, container)
	}
	for _, attachment := range t.Attachments {
		for _, detail := range attachment.Details {
			if aws.ToString(detail.Name) == "privateIPv4Address" {
				result.IP = cmp.Or(result.IP, aws.ToString(detail.Value))
			}
		}
	}
	return result
}

// Instances maps each container instance's ARN to its EC2 instance id.
func (c *Client) Instances(ctx context.Context, cluster string, containerInstances []string) (map[string]string, error) {
	ids := map[string]string{}
	for arns := range slices.Chunk(containerInstances, describeLimit) {
		out, err := c.api.DescribeContainerInstances(ctx, &ecs.DescribeContainerInstancesInput{Cluster: &cluster, ContainerInstances: arns})
		if err != nil {
			return nil, awsapi.Wrap(err, "describe the container instances of cluster %s", cluster)
		}
		for _, instance := range out.ContainerInstances {
			ids[aws.ToString(instance.ContainerInstanceArn)] = aws.ToString(instance.Ec2InstanceId)
		}
	}
	return ids, nil
}
