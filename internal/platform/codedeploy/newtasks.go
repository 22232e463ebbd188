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
	"github.com/cutover/cutover/internal/release"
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
func (f TaskFinder) NewTasks(ctx context.Context, name config.Service, via config.CheckVia, deploymentID string) (hook.Tasks, error) {
	service, err := f.Platform.ecs.Service(ctx, name.ECS)
	if err != nil {
		return hook.Tasks{}, err
	}
	if service == nil {
		return hook.Tasks{}, fmt.Errorf("ECS has no service %s in cluster %s", name.ECS.Service, name.ECS.Cluster)
	}
	set, ok := service.TaskSet(deploymentID)
	if !ok {
		return hook.Tasks{}, fmt.Errorf("service %s has no task set for deployment %s", name.ECS.Service, deploymentID)
	}

	var (
		tasks    []ecs.Task
		groups   map[string]elb.TargetGroup
		revision release.Revision
	)
	groupName := routing.GroupName(set.LoadBalancer.TargetGroupARN)
	err = parallel.Do(
		func() (err error) { tasks, err = f.Platform.ecs.Tasks(ctx, name.ECS, set); return err },
		func() (err error) { groups, err = f.Platform.elb.TargetGroups(ctx, groupName); return err },
		func() (err error) { revision, err = f.Platform.ecs.Revision(ctx, set.TaskDefinition); return err },
	)
	if err != nil {
		return hook.Tasks{}, err
	}
	if len(groups) == 0 {
		return hook.Tasks{}, fmt.Errorf("the new tasks' target group %s does not exist", groupName)
	}

	group := groups[groupName]
	found := hook.Tasks{Wanted: set.Desired, Health: smoke.HealthCheck(group.Health), Containers: containers(tasks, revision, set.LoadBalancer.Container)}
	if via == config.ViaTasks {
		found.Running, err = f.addresses(ctx, name.ECS.Cluster, tasks, set.LoadBalancer, isTLS(group.Protocol))
		return found, err
	}
	listener, err := f.Platform.testListener(ctx, name, group)
	// The listener picks the task, so it gets as many runs as there are tasks.
	for i := range tasks {
		listener.ID = fmt.Sprintf("test-listener-%d", i+1)
		found.Running = append(found.Running, listener)
	}
	if found.Health.Port = 0; found.Health.Protocol != "TCP" {
		found.Health.Protocol = map[bool]string{false: "HTTP", true: "HTTPS"}[listener.TLS]
	}
	return found, err
}

func containers(tasks []ecs.Task, revision release.Revision, served string) []hook.Container {
	var front, rest []hook.Container
	for _, defined := range revision.Containers {
		for _, task := range tasks {
			container := hook.Container{Task: task.ID, Name: defined.Name, Image: defined.Image}
			if i := slices.IndexFunc(task.Containers, func(c ecs.Container) bool { return c.Name == defined.Name }); i >= 0 {
				container.Digest = task.Containers[i].Digest
			}
			if defined.Name == served {
				front = append(front, container)
			} else {
				rest = append(rest, container)
			}
		}
	}
	return append(front, rest...)
}

// addresses returns where the load balancer would reach each task.
func (f TaskFinder) addresses(ctx context.Context, cluster string, tasks []ecs.Task, served ecs.LoadBalancer, tls bool) ([]smoke.Target, error) {
	hosts, err := f.hostAddresses(ctx, cluster, tasks)
	if err != nil {
		return nil, err
	}
	var targets []smoke.Target
	for _, task := range tasks {
		target := smoke.Target{ID: task.ID, Host: task.IP, Port: served.Port, TLS: tls}
		if task.IP == "" {
			target.Host, target.Port = hosts[task.ContainerInstance], hostPort(task, served)
		}
		if target.Host == "" || target.Port == 0 {
			return nil, fmt.Errorf("ECS reports no address for port %d of task %s", served.Port, task.ID)
		}
		targets = append(targets, target)
	}
	return targets, nil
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
