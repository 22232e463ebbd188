package codedeploy

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/fault"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/parallel"
	"github.com/cutover/cutover/internal/platform/elb"
	"github.com/cutover/cutover/internal/reason"
	"github.com/cutover/cutover/internal/release"
	"github.com/cutover/cutover/internal/routing"
	"github.com/cutover/cutover/shared/config"
)

// Ground implements reconcile.Target.
func (t *target) Ground(ctx context.Context) (release.Ground, error) {
	var (
		found   routes
		address elb.Address
	)
	viaListener := install.CheckVia(t.config.HasNetwork, t.config.Service) == config.ViaTestListener && install.MakesRequests(t.config.Service)
	reads := []func() error{func() (err error) { found, err = t.routes(ctx, []*group{t.group}); return err }}
	if viaListener && t.group.testListener != "" {
		reads = append(reads, func() (err error) {
			// A listener that is gone shows in the routes.
			if address, err = t.elb.Address(ctx, t.group.testListener); errors.Is(err, fault.ErrNotFound) {
				return nil
			}
			return err
		})
	}
	if err := parallel.Do(reads...); err != nil {
		return release.Ground{}, err
	}
	ground := release.Ground{Container: t.container().Container, Port: t.container().Port, Obstacle: t.misrouted(found)}
	for _, group := range found.targetGroups {
		if group.ARN != t.container().TargetGroupARN {
			ground.TargetType = group.TargetType
		}
	}
	if viaListener {
		ground.OutOfReach = t.outOfReach(address, found.targetGroups)
	}
	return ground, nil
}

// misrouted says why CodeDeploy would not find the live tasks behind the listeners.
func (t *target) misrouted(found routes) *reason.Reason {
	snapshot := found.snapshot(t.config.ECS, t.service, t.group, nil)
	home := t.container().TargetGroupARN
	if len(snapshot.Pair) != 2 || !slices.Contains(snapshot.Pair, home) {
		return new(reason.New(reason.WrongDeploymentGroup, "the service's tasks are in target group %s, but the deployment group names %s, of which %d exist",
			routing.GroupName(home), strings.Join(t.group.targetGroups, " and "), len(snapshot.Pair)))
	}
	for _, listener := range []struct{ role, arn string }{{"production", t.group.productionListener}, {"test", t.group.testListener}} {
		if listener.arn == "" {
			continue
		}
		if where := snapshot.Astray(found.forwards[listener.arn], home); where != "" {
			return new(reason.New(reason.RoutesMismatch, "the %s listener %s forwards to %s, but the service's tasks are in %s", listener.role, listener.arn, where, routing.GroupName(home)))
		}
	}
	return nil
}

// outOfReach says why the checks could not go through the test listener.
func (t *target) outOfReach(address elb.Address, groups map[string]elb.TargetGroup) *reason.Reason {
	switch {
	case t.group.testListener == "" && t.config.HasNetwork:
		return new(reason.New(reason.ChecksCannotReach, "check_via is test_listener, but the deployment group has none"))
	case t.group.testListener == "":
		return new(reason.New(reason.ChecksCannotReach, "%v", errNoTestListener))
	case address.Internal && !t.config.HasNetwork:
		return new(reason.New(reason.ChecksCannotReach, "the test listener's load balancer is internal, and cutover.yaml has no network"))
	}
	for _, name := range t.group.targetGroups {
		group := groups[name]
		if port := group.Health.Port; install.UsesHealthCheck(t.config.Service) && port != 0 && port != t.container().Port {
			return new(reason.New(reason.ChecksCannotReach, "the service has no checks, and the health check of %s is on port %d, which the test listener doesn't lead to", routing.GroupName(group.ARN), port))
		}
	}
	return nil
}
