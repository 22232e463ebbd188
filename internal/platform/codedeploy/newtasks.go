package codedeploy

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/cutover/cutover/internal/hook"
	"github.com/cutover/cutover/internal/parallel"
	"github.com/cutover/cutover/internal/platform/ecs"
	"github.com/cutover/cutover/internal/platform/elb"
	"github.com/cutover/cutover/internal/routing"
	"github.com/cutover/cutover/internal/smoke"
	"github.com/cutover/cutover/shared/config"
)

// Hosts finds EC2 instances' addresses. It is apart from Platform so that only the hook links EC2's
// large client.
type Hosts interface {
	Addresses(ctx context.Context, instanceIDs []string) (map[string]string, error)
}

// TaskFinder finds the tasks that a deployment has started.
type TaskFinder struct {
	Platform *Platform
	Hosts    Hosts
}

// NewTasks implements hook.TaskFinder.
func (f TaskFinder) NewTasks(ctx context.Context, name config.Service, deploymentID string) (hook.Tasks, error) {
	service, err := f.Platform.ecs.Service(ctx, name.ECS)
	if err != nil {
		return hook.Tasks{}, err
	}
	if service == nil {
		return hook.Tasks{}, fmt.Errorf("ECS has no service %s in cluster %s", name.ECS.Service, name.ECS.Cluster)
	}
	i := slices.IndexFunc(service.TaskSets, func(set ecs.TaskSet) bool { return set.DeploymentID == deploymentID })
	if i < 0 {
		return hook.Tasks{}, fmt.Errorf("service %s has no task set for deployment %s", name.ECS.Service, deploymentID)
	}
	set := service.TaskSets[i]

	var (
		tasks  []ecs.Task
		groups []elb.TargetGroup
	)
	groupName := routing.GroupName(set.LoadBalancer.TargetGroupARN)
	err = parallel.Do(
		func() (err error) { tasks, err = f.Platform.ecs.Tasks(ctx, name.ECS, set); return err },
		func() (err error) { groups, err = f.Platform.elb.TargetGroups(ctx, groupName); return err },
	)
	if err != nil {
		return hook.Tasks{}, err
	}
	if len(groups) == 0 {
		return hook.Tasks{}, fmt.Errorf("the new tasks' target group %s does not exist", groupName)
	}
	hosts, err := f.hostAddresses(ctx, name.ECS.Cluster, tasks)
	if err != nil {
		return hook.Tasks{}, err
	}

	group := groups[0]
	found := hook.Tasks{Wanted: set.Desired, Health: smoke.HealthCheck(group.Health)}
	for _, task := range tasks {
		target := smoke.Target{ID: task.ID, Host: task.IP, Port: set.LoadBalancer.Port, TLS: group.Protocol == "HTTPS" || group.Protocol == "TLS"}
		if task.IP == "" {
			target.Host, target.Port = hosts[task.ContainerInstance], hostPort(task, set.LoadBalancer)
		}
		if target.Host == "" || target.Port == 0 {
			return hook.Tasks{}, fmt.Errorf("ECS reports no address for port %d of task %s", set.LoadBalancer.Port, task.ID)
		}
		found.Running = append(found.Running, target)
	}
	return found, nil
}

// hostAddresses maps container instance to address, for the tasks that have none of their own.
func (f TaskFinder) hostAddresses(ctx context.Context, cluster string, tasks []ecs.Task) (map[string]string, error) {
	hosts := map[string]string{}
	for _, task := range tasks {
		if task.IP == "" && task.ContainerInstance != "" {
			hosts[task.ContainerInstance] = ""
		}
	}
	instances, err := f.Platform.ecs.Instances(ctx, cluster, slices.Sorted(maps.Keys(hosts)))
	if err != nil {
		return nil, err
	}
	addresses, err := f.Hosts.Addresses(ctx, slices.Sorted(maps.Values(instances)))
	for host, instance := range instances {
		hosts[host] = addresses[instance]
	}
	return hosts, err
}

func hostPort(task ecs.Task, served ecs.LoadBalancer) int {
	for _, container := range task.Containers {
		if container.Name != served.Container {
			continue
		}
		if len(container.HostPorts) == 0 {
			// Host mode maps nothing: the container listens on the host itself.
			return served.Port
		}
		return container.HostPorts[served.Port]
	}
	return 0
}
