package ecscontroller

import (
	"cmp"
	"context"
	"slices"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/platform/ecs"
	"github.com/cutover/cutover/internal/platform/elb"
	"github.com/cutover/cutover/internal/platform/newtasks"
	"github.com/cutover/cutover/internal/reason"
	"github.com/cutover/cutover/internal/release"
	"github.com/cutover/cutover/internal/routing"
)

// Ground implements reconcile.Target.
func (t *target) Ground(ctx context.Context) (release.Ground, error) {
	served := t.Service.LoadBalancer
	ground := release.Ground{Container: served.Container, Port: served.Port, Risk: t.noWayBack()}
	groups, err := t.ELB.TargetGroups(ctx, groupNames(served)...)
	if err != nil {
		return ground, err
	}
	ground.TargetType = groups[routing.GroupName(served.TargetGroupARN)].TargetType
	if t.Service.Strategy.Rolling {
		if len(t.config.Checks) > 0 {
			ground.Risk = cmp.Or(ground.Risk, t.tasksOutOfReach())
		}
		return ground, nil
	}
	if shifts(t.Service) {
		snapshots, err := t.snapshots(ctx, []config.Service{t.config.Service}, map[config.ECS]*ecs.Service{t.Name: t.Service}, false)
		if err != nil {
			return ground, err
		}
		ground.Obstacle = misrouted(snapshots[t.config.Name], served)
	}
	risk, err := t.outOfReach(ctx, groups)
	ground.Risk = cmp.Or(ground.Risk, t.unhooked(), risk)
	return ground, err
}

func groupNames(served ecs.LoadBalancer) []string {
	return slices.DeleteFunc([]string{routing.GroupName(served.TargetGroupARN), routing.GroupName(served.AlternateARN)}, func(name string) bool { return name == "" })
}

// noWayBack is for a service that ECS would leave on a failed release. Once ECS has stopped a
// deployment, nobody can have it rolled back.
func (t *target) noWayBack() *reason.Reason {
	switch s := t.Service.Strategy; {
	case s.Breaker.Enabled && !s.Breaker.RollsBack:
		return new(reason.New(reason.RollbackOff, "the circuit breaker of service %s fails a deployment without rolling it back", t.Name.Service))
	case s.Alarms.Enabled && !s.Alarms.RollsBack:
		return new(reason.New(reason.RollbackOff, "the alarms of service %s fail a deployment without rolling it back", t.Name.Service))
	}
	return nil
}

// misrouted says why ECS would not find the live tasks behind the rule.
func misrouted(s routing.Snapshot, served ecs.LoadBalancer) *reason.Reason {
	if where := s.Astray(s.Production, s.Home()); where != "" {
		return new(reason.New(reason.RoutesMismatch, "the production rule %s forwards to %s, but the service's tasks are in %s", served.ProductionRule, where, routing.GroupName(s.Home())))
	}
	return nil
}

// unhooked says why ECS would shift the traffic unchecked.
func (t *target) unhooked() *reason.Reason {
	if stage := t.missingStage(t.Service.Strategy); stage != "" {
		return new(reason.New(reason.NoHook, "service %s has no lifecycle hook that calls %s at %s", t.Name.Service, install.Hook(t.config.Installation), stage))
	}
	return nil
}

func (t *target) missingStage(strategy ecs.Strategy) string {
	var stages []string
	for _, hook := range strategy.Hooks {
		if install.IsHook(t.config.Installation, hook.ARN) {
			stages = append(stages, hook.Stages...)
		}
	}
	return install.MissingStage(t.config.HasNetwork, t.config.Service, stages)
}

// tasksOutOfReach is for a service that has no way to its new tasks but straight to them.
func (t *target) tasksOutOfReach() *reason.Reason {
	switch {
	case !install.MakesRequests(t.config.Service):
	case install.CheckVia(t.config.HasNetwork, t.config.Service) != config.ViaTasks:
		return new(reason.New(reason.ChecksCannotReach, "service %s has no test listener, so its checks need network in cutover.yaml, and no check_via", t.Name.Service))
	case newtasks.Served(t.Service.LoadBalancer, t.Seen.Revision).Port == 0:
		return new(reason.New(reason.ChecksCannotReach, "no container of service %s maps a port, so only lambda checks can run", t.Name.Service))
	}
	return nil
}

func (t *target) outOfReach(ctx context.Context, groups map[string]elb.TargetGroup) (*reason.Reason, error) {
	served := t.Service.LoadBalancer
	switch {
	case served.TargetGroupARN == "" && len(t.config.Checks) == 0:
		return nil, nil
	case served.TestRule == "":
		return t.tasksOutOfReach(), nil
	}
	return newtasks.OutOfReach(ctx, t.ELB, t.config, elb.ListenerOf(served.TestRule), served.Port, groups)
}
