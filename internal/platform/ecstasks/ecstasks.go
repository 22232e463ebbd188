// Package ecstasks finds the tasks that a deployment has started, and how to reach them, under either ECS deployment
// controller.
package ecstasks

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/cutover/cutover/internal/aws/ec2"
	"github.com/cutover/cutover/internal/aws/ecs"
	"github.com/cutover/cutover/internal/aws/elb"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/hook"
	"github.com/cutover/cutover/internal/controller/smoke"
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/lib/parallel"
)

// Finder finds a deployment's new tasks.
type Finder struct {
	ECS *ecs.Client
	ELB *elb.Client
	EC2 *ec2.Client

	last *atomic.Pointer[settings]
}

// New returns a finder, with clients that the platforms can share.
func New(cfg aws.Config) Finder {
	return Finder{ECS: ecs.New(cfg), ELB: elb.New(cfg), EC2: ec2.New(cfg), last: new(atomic.Pointer[settings])}
}

// Deployment identifies the new tasks of a service.
type Deployment struct {
	Name config.ECS
	Set  ecs.TaskSet
	// Entries are the service's load balancers, each with the target group that the new tasks are in.
	Entries []Entry
	Grace   time.Duration
	Rolling bool
}

// Entry is one of a service's load balancers. TestListener is empty unless the checks go through it.
type Entry struct {
	ecs.LoadBalancer
	TestListener string
}

// settings holds the data that stays the same while a deployment is checked.
type settings struct {
	setID    string
	entries  []Entry
	revision release.Revision
	// groups and listeners have one element for each entry.
	groups    []reachability.TargetGroup
	listeners []reachability.Listener
}

// settings reads a deployment's settings once and caches them for later listings of its tasks, because Elastic Load Balancing
// has the lowest API quota.
func (f Finder) settings(ctx context.Context, d Deployment) (*settings, error) {
	if last := f.last.Load(); last != nil && last.setID == d.Set.ID && slices.Equal(last.entries, d.Entries) {
		return last, nil
	}
	s := &settings{setID: d.Set.ID, entries: d.Entries, groups: make([]reachability.TargetGroup, len(d.Entries)), listeners: make([]reachability.Listener, len(d.Entries))}
	reads := []func() error{func() (err error) { s.revision, err = f.ECS.Revision(ctx, d.Set.TaskDefinition); return err }}
	for i, entry := range d.Entries {
		reads = append(reads, func() (err error) { s.groups[i], err = f.ELB.TargetGroup(ctx, entry.TargetGroupARN); return err })
		if entry.TestListener != "" {
			reads = append(reads, func() (err error) { s.listeners[i], err = f.ELB.Listener(ctx, entry.TestListener); return err })
		}
	}
	err := parallel.Do(reads...)
	if err == nil && d.Set.ID != "" {
		f.last.Store(s)
	}
	return s, err
}

// Find returns a deployment's tasks.
func (f Finder) Find(ctx context.Context, d Deployment) (hook.Tasks, error) {
	var (
		listing ecs.Listing
		known   *settings
		routes  = make([]route, len(d.Entries))
	)
	err := parallel.Do(
		func() (err error) { listing, err = f.ECS.List(ctx, d.Name, d.Set); return err },
		func() (err error) { known, err = f.settings(ctx, d); return err },
		func() error {
			return parallel.Each(d.Entries, len(d.Entries), func(i int, entry Entry) (err error) { routes[i], err = f.route(ctx, entry); return err })
		},
	)
	if err != nil {
		return hook.Tasks{}, err
	}

	found := hook.Tasks{Desired: d.Set.Desired, Setup: known.revision.CompleteSetup(reachability.Setup{InPlace: d.Rolling, Tasks: d.Set.Desired, GracePeriod: d.Grace})}
	for i, entry := range d.Entries {
		attachment := reachability.Attachment{Groups: known.groups[i : i+1], Container: entry.Container, Port: entry.Port}
		if route := routes[i]; entry.TestListener != "" {
			attachment.Test = &reachability.TestRoute{Listener: known.listeners[i], Rules: route.rules, Own: reachability.RulesTo(route.rules, entry.TargetGroupARN)}
		}
		unhealthy, unrouted := routes[i].targetProblems(entry, listing.Running)
		found.Unhealthy, found.NotYetRouted = cmp.Or(found.Unhealthy, unhealthy), cmp.Or(found.NotYetRouted, unrouted)
		found.Setup.Attachments = append(found.Setup.Attachments, attachment)
	}
	for _, task := range listing.Running {
		if task.Started.After(found.LastStarted) {
			found.LastStarted = task.Started
		}
		if task.Unhealthy {
			found.Unhealthy = fmt.Sprintf("ECS reports the new task %s as UNHEALTHY", task.ID)
		}
	}
	for _, task := range listing.Stopped {
		found.Stopped = append(found.Stopped, hook.Stopped(task))
	}
	traffic, test := found.Setup.Traffic()
	found.Containers, found.Old = containers(listing.Running, known.revision, traffic.Container), containersOf(listing.Others)
	found.Running, err = f.targets(ctx, d.Name.Cluster, listing.Running, found.Setup.Bridge, test == nil)
	return found, err
}

// containers lists the tasks' containers with the images that their revision names. The containers that get the traffic come
// first.
func containers(tasks []ecs.Task, revision release.Revision, trafficContainer string) []hook.Container {
	var front, rest []hook.Container
	for _, defined := range revision.Containers {
		for _, task := range tasks {
			container := hook.Container{Task: task.ID, Name: defined.Name, Image: defined.Image}
			if i := slices.IndexFunc(task.Containers, func(c ecs.Container) bool { return c.Name == defined.Name }); i >= 0 {
				container.Digest = task.Containers[i].Digest
			}
			if defined.Name == trafficContainer {
				front = append(front, container)
			} else {
				rest = append(rest, container)
			}
		}
	}
	return append(front, rest...)
}

func containersOf(tasks []ecs.Task) (all []hook.Container) {
	for _, task := range tasks {
		for _, c := range task.Containers {
			all = append(all, hook.Container{Task: task.ID, Name: c.Name, Image: c.Image, Digest: c.Digest})
		}
	}
	return all
}

// targets returns the address of each task. If the checks go through a test listener, only the task ids matter.
func (f Finder) targets(ctx context.Context, cluster string, tasks []ecs.Task, bridge, direct bool) (targets []smoke.Target, err error) {
	var hosts map[string]string
	if direct {
		if hosts, err = f.hostAddresses(ctx, cluster, tasks); err != nil {
			return nil, err
		}
	}
	for _, task := range tasks {
		target := smoke.Target{ID: task.ID, Host: cmp.Or(task.IP, hosts[task.ContainerInstance])}
		if bridge {
			target.Bindings = []smoke.Binding{}
			for _, binding := range task.Bindings {
				target.Bindings = append(target.Bindings, smoke.Binding(binding))
			}
		}
		// A task with neither an address nor a port binding runs outside EC2, or in the network mode none. Only a lambda check
		// can check it.
		if direct && target.Host == "" && len(task.Bindings) > 0 {
			return nil, fmt.Errorf("ECS reports no address for task %s", task.ID)
		}
		targets = append(targets, target)
	}
	return targets, nil
}

// hostAddresses maps each container instance to its IP address, for the tasks that have no address of their own.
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
