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

// route is the current state of an entry's load balancer. It has rules only if the checks go through a test listener.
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

// targetProblems describes a target of the new tasks that is unhealthy, and a target that the test listener doesn't use yet.
// Either result may be empty.
func (r route) targetProblems(entry Entry, tasks []ecs.Task) (unhealthy, unrouted string) {
	// A load balancer that has a healthy target sends nothing to the other targets, so no check would reach them.
	anyHealthy := slices.ContainsFunc(r.targets, func(t elb.Target) bool { return t.State == elb.Healthy })
	for _, target := range r.targets {
		text := fmt.Sprintf("the target %s of %s is %s (%s)", target.Address, routing.GroupName(entry.TargetGroupARN), target.State, target.Description)
		switch {
		case !slices.ContainsFunc(tasks, func(task ecs.Task) bool { return isTargetOf(task, target) }):
			// In a rolling update the target group also holds the old tasks. They are ignored, since the release may be meant
			// to fix them.
		case target.State == elb.Unhealthy:
			unhealthy = text
		case target.State == elb.Initial && anyHealthy && entry.TestListener != "":
			unrouted = text
		}
	}
	return unhealthy, unrouted
}

// isTargetOf reports whether a target is the given task. It compares the task's own IP address, or else its host ports.
func isTargetOf(task ecs.Task, target elb.Target) bool {
	host, port, _ := net.SplitHostPort(target.Address) // The ELB client built the address, so it is valid.
	if task.IP != "" {
		return task.IP == host
	}
	return slices.ContainsFunc(task.Bindings, func(b ecs.Binding) bool { return strconv.Itoa(b.HostPort) == port })
}

// PlannedRoute describes a test listener before a deployment starts. own lists the rules that will lead to the new tasks. The
// route is nil if the listener no longer exists.
func (f Finder) PlannedRoute(ctx context.Context, listenerARN string, rules []routing.Rule, own []string) (*reachability.TestRoute, error) {
	listener, err := f.ELB.Listener(ctx, listenerARN)
	if errors.Is(err, fault.ErrNotFound) {
		return nil, nil
	}
	return &reachability.TestRoute{Listener: listener, Rules: rules, Own: own}, err
}
