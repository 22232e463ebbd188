package autoscaling

import (
	"cmp"
	"slices"

	"github.com/cutover/cutover/internal/sim/fakeaws/elb"
)

// scheduleTick checks the group's health, instance refresh and capacity at every Tick, until the group is deleted.
func (s *Service) scheduleTick(g *group) {
	s.cloud.After(Tick, func() {
		if g.Status == deleting {
			return
		}
		s.scheduleTick(g)
		s.replaceUnhealthy(g)
		if g.refresh == nil || !s.advanceRefresh(g) {
			s.keepCapacity(g)
		}
	})
}

func (s *Service) inGracePeriod(g *group, i *instance) bool {
	return i.State != inService || s.cloud.Now().Before(i.inServiceSince.Add(seconds(*g.HealthCheckGracePeriod)))
}

// hasTargetHealth reports whether any of the group's target groups has the instance in one of the states. It is always
// false unless the group's health check type includes ELB.
func (s *Service) hasTargetHealth(g *group, i *instance, states ...string) bool {
	return g.usesELBHealthCheck() && slices.ContainsFunc(g.TargetGroupARNs, func(arn string) bool {
		return slices.Contains(states, s.balancers.Health(arn, s.target(i, arn)).State)
	})
}

// isHealthy reports whether the instance is InService and passes the group's health checks. With the EC2 health check
// type alone, a running instance is enough.
func (s *Service) isHealthy(g *group, i *instance) bool {
	return i.State == inService && i.HealthStatus == healthy && !i.poweredOff && !s.hasTargetHealth(g, i, elb.Initial, elb.Unhealthy, elb.Draining)
}

func (s *Service) replaceUnhealthy(g *group) {
	for _, i := range g.activeInstances() {
		// The health check grace period doesn't cover an instance that has stopped running.
		if !g.suspended("HealthCheck") && (i.poweredOff || !s.inGracePeriod(g, i) && s.hasTargetHealth(g, i, elb.Unhealthy)) {
			i.HealthStatus = unhealthy
		}
		if i.HealthStatus == unhealthy && !g.suspended("ReplaceUnhealthy") && !g.suspended("Terminate") {
			g.setBlocker("Instances failed their health checks.")
			s.terminate(g, i, "it failed a health check")
		}
	}
}

func (s *Service) keepCapacity(g *group) {
	active := g.activeInstances()
	s.scaleOut(g, *g.DesiredCapacity-len(active))
	s.scaleIn(g, active)
}

func (s *Service) scaleOut(g *group, count int) {
	for range count {
		if g.suspended("Launch") || s.cloud.Now().Before(g.retryAt) {
			return
		}
		s.launch(g)
	}
}

// scaleIn terminates instances down to the desired capacity, once none of them is launching. Like the default
// termination policy, it takes the oldest launch template version first, even if the group has gone back to that
// version.
func (s *Service) scaleIn(g *group, instances []*instance) {
	excess := len(instances) - *g.DesiredCapacity
	if excess <= 0 || g.suspended("Terminate") || slices.ContainsFunc(instances, func(i *instance) bool { return i.State != inService }) {
		return
	}
	age := func(i *instance) int {
		if current := g.template(); current != nil && i.LaunchTemplate != nil && i.LaunchTemplate.ID == current.ID {
			return i.version
		}
		return 0
	}
	slices.SortStableFunc(instances, func(a, b *instance) int { return cmp.Compare(age(a), age(b)) })
	for _, i := range instances {
		if excess > 0 && !i.ProtectedFromScaleIn {
			s.terminate(g, i, "the group was over its desired capacity")
			excess--
		}
	}
}
