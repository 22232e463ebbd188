package ecscontroller

import (
	"cmp"
	"context"
	"slices"

	"github.com/cutover/cutover/internal/aws/ecs"
	"github.com/cutover/cutover/internal/aws/elb"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/parallel"
)

// Preflight implements reconcile.Workload.
func (w *workload) Preflight(ctx context.Context) (release.Preflight, error) {
	served := w.Service.LoadBalancer
	preflight := release.Preflight{Container: served.Container, Port: served.Port, Unsafe: w.rollbackDisabled()}
	var (
		groups   map[string]reachability.TargetGroup
		snapshot routing.Snapshot
		routes   = make([]*reachability.TestRoute, len(w.Service.LoadBalancers))
		rolling  = w.Service.Strategy.Rolling
	)
	err := parallel.Do(
		func() (err error) {
			groups, err = w.ELB.TargetGroups(ctx, groupNames(w.Service.LoadBalancers...)...)
			return err
		},
		func() error {
			if rolling || !shifts(w.Service) {
				return nil
			}
			snapshots, err := w.snapshots(ctx, []config.Service{w.config.Service}, map[config.ECS]*ecs.Service{w.Name: w.Service}, false)
			snapshot = snapshots[w.config.Name]
			return err
		},
		func() error {
			return parallel.Each(w.Service.LoadBalancers, len(routes), func(i int, balancer ecs.LoadBalancer) (err error) {
				routes[i], err = w.testRoute(ctx, balancer)
				return err
			})
		},
	)
	if err != nil {
		return preflight, err
	}
	preflight.TargetType = groups[routing.GroupName(served.TargetGroupARN)].TargetType
	if !rolling {
		preflight.Blocker, preflight.Unsafe = misrouted(snapshot), cmp.Or(preflight.Unsafe, w.missingHook())
	}
	// Without checks of its own, a rolling update has only ECS's health checks.
	if rolling && len(w.config.Checks) == 0 {
		return preflight, nil
	}
	preflight.Checks = w.config.Setup(w.Observed)
	preflight.Checks.InPlace = rolling
	for i, balancer := range w.Service.LoadBalancers {
		attachment := reachability.Attachment{Container: balancer.Container, Port: balancer.Port, Test: routes[i]}
		for _, name := range groupNames(balancer) {
			if group, ok := groups[name]; ok {
				attachment.Groups = append(attachment.Groups, group)
			}
		}
		preflight.Checks.Attachments = append(preflight.Checks.Attachments, attachment)
	}
	return preflight, nil
}

func groupNames(balancers ...ecs.LoadBalancer) (names []string) {
	for _, b := range balancers {
		names = append(names, routing.GroupName(b.TargetGroupARN), routing.GroupName(b.AlternateARN))
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// testRoute is nil unless the checks go through the load balancer's test rule.
func (w *workload) testRoute(ctx context.Context, balancer ecs.LoadBalancer) (*reachability.TestRoute, error) {
	if balancer.TestRule == "" || w.Service.Strategy.Rolling || !w.config.ThroughListener() {
		return nil, nil
	}
	listener := elb.ListenerOf(balancer.TestRule)
	rules, err := w.ELB.Rules(ctx, listener)
	if err != nil {
		return nil, err
	}
	return w.PlannedRoute(ctx, listener, rules, []string{balancer.TestRule})
}

// rollbackDisabled says why ECS would leave the service on a failed release, or is nil. Once ECS has stopped a deployment,
// nobody can have it rolled back.
func (w *workload) rollbackDisabled() *reason.Reason {
	switch s := w.Service.Strategy; {
	case s.Breaker.Enabled && !s.Breaker.RollsBack:
		return new(reason.New(reason.RollbackOff, "the circuit breaker of service %s fails a deployment without rolling it back", w.Name.Service))
	case s.Alarms.Enabled && !s.Alarms.RollsBack:
		return new(reason.New(reason.RollbackOff, "the alarms of service %s fail a deployment without rolling it back", w.Name.Service))
	}
	return nil
}

// misrouted says why ECS would not find the live tasks behind the rule, or could not shift the traffic from them.
func misrouted(service routing.Snapshot) *reason.Reason {
	for _, s := range append([]routing.Snapshot{service}, service.OtherLoadBalancers...) {
		if where := s.Misrouted(s.Production, s.LiveTargetGroup()); where != "" && len(s.Pair) > 0 {
			return new(reason.New(reason.RoutesMismatch, "the production rule %s forwards to %s, but the service's tasks are in %s", s.ProductionRule, where, routing.GroupName(s.LiveTargetGroup())))
		}
		if group := s.UnattachedGroup(); group != "" {
			return new(reason.New(reason.RoutesMismatch, "ECS would roll back, as target group %s is on neither the production nor the test rule; add it with the weight 0 to %s", group, s.ProductionRule))
		}
	}
	return nil
}

// missingHook says why ECS would shift the traffic unchecked.
func (w *workload) missingHook() *reason.Reason {
	if stage := w.missingStage(w.Service.Strategy); stage != "" {
		return new(reason.New(reason.NoHook, "service %s has no lifecycle hook that calls %s at %s", w.Name.Service, install.SharedHookFunction(w.config.Installation), stage))
	}
	return nil
}

func (w *workload) missingStage(strategy ecs.Strategy) string {
	var stages []string
	for _, hook := range strategy.Hooks {
		if install.IsSharedHook(w.config.Installation, hook.Function) {
			stages = append(stages, hook.Stages...)
		}
	}
	return install.MissingStage(w.config.HasNetwork, w.config.Service, stages)
}
