package newtasks

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/fault"
	"github.com/cutover/cutover/internal/parallel"
	"github.com/cutover/cutover/internal/platform/elb"
	"github.com/cutover/cutover/internal/reach"
	"github.com/cutover/cutover/internal/routing"
)

// testRoute is how an entry's test listener stands now.
type testRoute struct {
	rules []routing.Rule
	// unhealthy and unrouted each describe a target that the load balancer passes over.
	unhealthy, unrouted string
}

func (f Finder) testRoute(ctx context.Context, entry Entry) (route testRoute, err error) {
	if entry.TestListener == "" {
		return route, nil
	}
	var targets []elb.Target
	err = parallel.Do(
		func() (err error) { route.rules, err = f.ELB.Rules(ctx, entry.TestListener); return err },
		func() (err error) { targets, err = f.ELB.Targets(ctx, entry.TargetGroupARN); return err },
	)
	// A load balancer that has a healthy target sends nothing to the others, so no check would meet them.
	anyHealthy := slices.ContainsFunc(targets, func(t elb.Target) bool { return t.State == elb.Healthy })
	for _, target := range targets {
		text := fmt.Sprintf("the target %s of %s is %s (%s)", target.Address, routing.GroupName(entry.TargetGroupARN), target.State, target.Description)
		if target.State == elb.Unhealthy {
			route.unhealthy = text
		} else if target.State == elb.Initial && anyHealthy {
			route.unrouted = text
		}
	}
	return route, err
}

// PlannedRoute is a test listener as it is before a deployment, whose own rules will lead to the new tasks. It is nil
// where the listener is gone.
func (f Finder) PlannedRoute(ctx context.Context, listenerARN string, rules []routing.Rule, own []string) (*reach.TestRoute, error) {
	listener, err := f.ELB.Listener(ctx, listenerARN)
	if errors.Is(err, fault.ErrNotFound) {
		return nil, nil
	}
	return &reach.TestRoute{Listener: listener, Rules: rules, Own: own}, err
}
