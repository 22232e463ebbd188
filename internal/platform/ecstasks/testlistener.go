package ecstasks

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/cutover/cutover/internal/aws/ecs"
	"github.com/cutover/cutover/internal/aws/elb"
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/internal/lib/parallel"
)

// route is how an entry's load balancer stands now. It has rules only where the checks go through a test listener.
type route struct {
	rules   []routing.Rule
	targets []elb.Target
}

func (f Finder) route(ctx context.Context, entry Entry) (r route, err error) {
	reads := []func() error{func() (err error) { r.targets, err = f.ELB.Targets(ctx, entry.TargetGroupARN); return err }}
	if entry.TestListener != "" {
		reads = append(reads, func() (err error) { r.rules, err = f.ELB.Rules(ctx, entry.TestListener); return err })
	}
	err = parallel.Do(reads...)
	return r, err
}

// passedOver describes a target of the tasks that is unhealthy, and one that the test listener doesn't use yet.
func (r route) passedOver(entry Entry, tasks []ecs.Task) (unhealthy, unrouted string) {
	// A load balancer that has a healthy target sends nothing to the others, so no check would meet them.
	anyHealthy := slices.ContainsFunc(r.targets, func(t elb.Target) bool { return t.State == elb.Healthy })
	for _, target := range r.targets {
		text := fmt.Sprintf("the target %s of %s is %s (%s)", target.Address, routing.GroupName(entry.TargetGroupARN), target.State, target.Description)
		switch {
		case !slices.ContainsFunc(tasks, func(task ecs.Task) bool { return serves(task, target) }):
			// In a rolling update the group also holds the old tasks, whose trouble the release may be meant to fix.
		case target.State == elb.Unhealthy:
			unhealthy = text
		case target.State == elb.Initial && anyHealthy && entry.TestListener != "":
			unrouted = text
		}
	}
	return unhealthy, unrouted
}

// serves reports whether a target is the task, by its own address or else by its host port.
func serves(task ecs.Task, target elb.Target) bool {
	host, port, _ := net.SplitHostPort(target.Address) // The client has joined it.
	if task.IP != "" {
		return task.IP == host
	}
	return slices.ContainsFunc(task.Bindings, func(b ecs.Binding) bool { return strconv.Itoa(b.HostPort) == port })
}

// PlannedRoute is a test listener as it is before a deployment, whose own rules will lead to the new tasks. It is nil
// where the listener is gone.
func (f Finder) PlannedRoute(ctx context.Context, listenerARN string, rules []routing.Rule, own []string) (*reachability.TestRoute, error) {
	listener, err := f.ELB.Listener(ctx, listenerARN)
	if errors.Is(err, fault.ErrNotFound) {
		return nil, nil
	}
	return &reachability.TestRoute{Listener: listener, Rules: rules, Own: own}, err
}
