// Package newtasks finds the tasks that a deployment has started, and the way to them, under either controller.
package newtasks

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/hook"
	"github.com/cutover/cutover/internal/parallel"
	"github.com/cutover/cutover/internal/platform/ec2"
	"github.com/cutover/cutover/internal/platform/ecs"
	"github.com/cutover/cutover/internal/platform/elb"
	"github.com/cutover/cutover/internal/release"
	"github.com/cutover/cutover/internal/smoke"
)

// Finder finds them.
type Finder struct {
	ECS *ecs.Client
	ELB *elb.Client
	EC2 *ec2.Client

	last *atomic.Pointer[setGroup]
}

// New returns a finder, with clients that the platforms can share.
func New(cfg aws.Config) Finder {
	return Finder{ECS: ecs.New(cfg), ELB: elb.New(cfg), EC2: ec2.New(cfg), last: new(atomic.Pointer[setGroup])}
}

// setGroup is a task set's target group.
type setGroup struct {
	setID string
	group elb.TargetGroup
}

// targetGroup is read once for all the looks at one deployment's tasks, as the load balancer's quota is the smallest.
func (f Finder) targetGroup(ctx context.Context, set ecs.TaskSet) (elb.TargetGroup, error) {
	if last := f.last.Load(); last != nil && last.setID == set.ID && last.group.ARN == set.LoadBalancer.TargetGroupARN {
		return last.group, nil
	}
	group, err := f.ELB.TargetGroup(ctx, set.LoadBalancer.TargetGroupARN)
	if err == nil && set.ID != "" {
		f.last.Store(&setGroup{set.ID, group})
	}
	return group, err
}

// Served is the container and port that checks go to: the load balancer's, or with none the first that is mapped.
func Served(balancer ecs.LoadBalancer, revision release.Revision) ecs.LoadBalancer {
	i := slices.IndexFunc(revision.Containers, func(c release.Container) bool { return len(c.Ports) > 0 })
	if balancer.Container != "" || i < 0 {
		return balancer
	}
	return ecs.LoadBalancer{Container: revision.Containers[i].Name, Port: revision.Containers[i].Ports[0]}
}

// Find returns a set's tasks. The test listener may be empty.
func (f Finder) Find(ctx context.Context, name config.ECS, set ecs.TaskSet, via config.CheckVia, testListener string) (hook.Tasks, error) {
	var (
		tasks    []ecs.Task
		group    elb.TargetGroup
		revision release.Revision
	)
	err := parallel.Do(
		func() (err error) { tasks, err = f.ECS.Tasks(ctx, name, set); return err },
		func() (err error) { group, err = f.targetGroup(ctx, set); return err },
		func() (err error) { revision, err = f.ECS.Revision(ctx, set.TaskDefinition); return err },
	)
	if err != nil {
		return hook.Tasks{}, err
	}
	served := Served(set.LoadBalancer, revision)
	found := hook.Tasks{Wanted: set.Desired, Health: smoke.HealthCheck(group.Health), Containers: containers(tasks, revision, served.Container)}
	switch {
	case served.Port == 0:
		// Only a function can check a worker that listens on nothing.
		for _, task := range tasks {
			found.Running = append(found.Running, smoke.Target{ID: task.ID, Host: task.IP})
		}
		return found, nil
	case via == config.ViaTasks:
		found.Running, err = f.addresses(ctx, name.Cluster, tasks, served, elb.IsTLS(group.Protocol))
		return found, err
	}
	listener, err := f.testListener(ctx, testListener, group)
	// The listener picks the task, so it gets as many runs as there are tasks.
	for i := range tasks {
		listener.ID = fmt.Sprintf("test-listener-%d", i+1)
		found.Running = append(found.Running, listener)
	}
	// The health check takes the listener's port and protocol.
	found.Health.Port = 0
	switch {
	case found.Health.Protocol == "TCP":
	case listener.TLS:
		found.Health.Protocol = "HTTPS"
	default:
		found.Health.Protocol = "HTTP"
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
func (f Finder) addresses(ctx context.Context, cluster string, tasks []ecs.Task, served ecs.LoadBalancer, tls bool) ([]smoke.Target, error) {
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
func (f Finder) hostAddresses(ctx context.Context, cluster string, tasks []ecs.Task) (map[string]string, error) {
	hosts := map[string]string{}
	for _, task := range tasks {
		if task.IP == "" && task.ContainerInstance != "" {
			hosts[task.ContainerInstance] = ""
		}
	}
	instances, err := f.ECS.Instances(ctx, cluster, slices.Sorted(maps.Keys(hosts)))
	if err != nil {
		return nil, err
	}
	addresses, err := f.EC2.Instances(ctx, slices.Sorted(maps.Values(instances)))
	for host, instance := range instances {
		hosts[host] = addresses[instance].Address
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
