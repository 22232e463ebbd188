package codedeploy

import (
	"context"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/platform/newtasks"
	"github.com/cutover/cutover/internal/reason"
	"github.com/cutover/cutover/internal/release"
	"github.com/cutover/cutover/internal/routing"
)

// Ground implements reconcile.Target.
func (t *target) Ground(ctx context.Context) (release.Ground, error) {
	found, err := t.ownRoutes(ctx)
	if err != nil {
		return release.Ground{}, err
	}
	ground := release.Ground{Container: t.container().Container, Port: t.container().Port, Obstacle: t.misrouted(found)}
	for _, group := range found.targetGroups {
		if group.ARN != t.container().TargetGroupARN {
			ground.TargetType = group.TargetType
		}
	}
	ground.Risk, err = newtasks.OutOfReach(ctx, t.elb, t.config, t.group.testListener, ground.Port, found.targetGroups)
	return ground, err
}

// misrouted says why CodeDeploy would not find the live tasks behind the listeners.
func (t *target) misrouted(found routes) *reason.Reason {
	snapshot := found.snapshot(t.config.ECS, t.Service, t.group, nil)
	home := t.container().TargetGroupARN
	if len(snapshot.Pair) != 2 || !slices.Contains(snapshot.Pair, home) {
		return new(reason.New(reason.WrongDeploymentGroup, "the service's tasks are in target group %s, but the deployment group names %s, of which %d exist",
			routing.GroupName(home), strings.Join(t.group.targetGroups, " and "), len(snapshot.Pair)))
	}
	for _, listener := range []struct{ role, arn string }{{"production", t.group.productionListener}, {"test", t.group.testListener}} {
		if listener.arn == "" {
			continue
		}
		if where := snapshot.Astray(routing.Forwards(found.rules[listener.arn]), home); where != "" {
			return new(reason.New(reason.RoutesMismatch, "the %s listener %s forwards to %s, but the service's tasks are in %s", listener.role, listener.arn, where, routing.GroupName(home)))
		}
	}
	return nil
}
