package codedeploy

import (
	"context"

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
		groups  []elb.TargetGroup
		address elb.Address
	)
	viaListener := install.CheckVia(t.config.HasNetwork, t.config.Service) == config.ViaTestListener && install.MakesRequests(t.config.Service)
	reads := []func() error{func() (err error) { groups, err = t.elb.TargetGroups(ctx, t.group.targetGroups...); return err }}
	if viaListener && t.group.testListener != "" {
		reads = append(reads, func() (err error) { address, err = t.elb.Address(ctx, t.group.testListener); return err })
	}
	if err := parallel.Do(reads...); err != nil {
		return release.Ground{}, err
	}
	var ground release.Ground
	if viaListener {
		ground.Obstacle = t.outOfReach(address, groups)
	}
	return ground, nil
}

// outOfReach says why the checks could not go through the test listener.
func (t *target) outOfReach(address elb.Address, groups []elb.TargetGroup) *reason.Reason {
	switch {
	case t.group.testListener == "" && t.config.HasNetwork:
		return new(reason.New(reason.ChecksCannotReach, "check_via is test_listener, but the deployment group has none"))
	case t.group.testListener == "":
		return new(reason.New(reason.ChecksCannotReach, "%v", errNoTestListener))
	case address.Internal && !t.config.HasNetwork:
		return new(reason.New(reason.ChecksCannotReach, "the test listener's load balancer is internal, and cutover.yaml has no network"))
	}
	for _, group := range groups {
		if port := group.Health.Port; install.UsesHealthCheck(t.config.Service) && port != 0 && port != t.container().Port {
			return new(reason.New(reason.ChecksCannotReach, "the service has no checks, and the health check of %s is on port %d, which the test listener doesn't lead to", routing.GroupName(group.ARN), port))
		}
	}
	return nil
}
