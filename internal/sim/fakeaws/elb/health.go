package elb

import (
	"slices"
	"strconv"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
)

// These are the target states that DescribeTargetHealth reports.
const (
	Initial   = "initial"
	Healthy   = "healthy"
	Unhealthy = "unhealthy"
	Draining  = "draining"
	Unused    = "unused"
)

// Health is a target's state, with AWS's reason code and description for any state but Healthy.
type Health struct{ State, Reason, Description string }

// registeredTarget is a target in one target group, with its health there.
type registeredTarget struct {
	Target
	health Health
	// passes and failures count the consecutive health check results of each kind.
	passes, failures int
	next             *cloud.Timer
}

func (m *registeredTarget) matches(other *registeredTarget) bool { return m.is(other.Target) }

func findTarget(targets []*registeredTarget, t Target) *registeredTarget {
	if i := slices.IndexFunc(targets, (&registeredTarget{Target: t}).matches); i >= 0 {
		return targets[i]
	}
	return nil
}

// Register adds a target to a target group, if the group exists. The caller holds the lock.
func (s *Service) Register(groupARN string, t Target) {
	g, ok := s.groups.byARN[groupARN]
	if !ok {
		return
	}
	g.removeTarget(t)
	m := &registeredTarget{Target: t, health: Health{State: Healthy}}
	if t.Server != nil {
		m.health = Health{Initial, "Elb.InitialHealthChecking", "Initial health checks in progress"}
		s.scheduleCheck(g, m)
	}
	g.targets = append(g.targets, m)
}

// Deregister stops sending requests to the target with that id and port. Requests in flight carry on. The caller holds
// the lock.
func (s *Service) Deregister(groupARN string, t Target) {
	g, ok := s.groups.byARN[groupARN]
	if !ok {
		return
	}
	m := findTarget(g.targets, t)
	if m == nil {
		return
	}
	g.removeTarget(t)
	if m.Server != nil {
		leaving := &registeredTarget{Target: m.Target, health: Health{Draining, "Target.DeregistrationInProgress", "Target deregistration is in progress"}}
		leaving.next = s.cloud.After(s.DeregistrationDelay(groupARN), func() { g.removeTarget(t) })
		g.draining = append(g.draining, leaving)
	}
}

func (g *targetGroup) removeTarget(t Target) {
	for _, targets := range []*[]*registeredTarget{&g.targets, &g.draining} {
		if m := findTarget(*targets, t); m != nil {
			m.next.Stop()
			*targets = without(*targets, m)
		}
	}
}

// DeregistrationDelay returns how long a group's targets drain, or 0 if there is no such group. The caller holds the
// lock.
func (s *Service) DeregistrationDelay(groupARN string) time.Duration {
	if g, ok := s.groups.byARN[groupARN]; ok {
		for _, attribute := range g.attributes {
			if seconds, err := strconv.Atoi(attribute.Value); err == nil && attribute.Key == deregistrationDelay {
				return time.Duration(seconds) * time.Second
			}
		}
	}
	return 0
}

// Health returns the state of the target with that id and port. The caller holds the lock.
func (s *Service) Health(groupARN string, t Target) Health {
	if g, ok := s.groups.byARN[groupARN]; ok {
		if m := findTarget(g.draining, t); m != nil {
			return m.health
		}
		if m := findTarget(g.targets, t); m != nil {
			// Health checks run only while some rule forwards to the group, though its weight may be 0.
			if len(g.rules) == 0 {
				return Health{Unused, "Target.NotInUse", "Target group is not configured to receive traffic from the load balancer"}
			}
			return m.health
		}
	}
	return Health{Unused, "Target.NotRegistered", "Target is not registered to the target group"}
}

// routable returns the healthy targets. If no target is healthy it returns them all, because a load balancer fails
// open.
func (g *targetGroup) routable() []*registeredTarget {
	healthy := slices.DeleteFunc(slices.Clone(g.targets), func(m *registeredTarget) bool { return m.health.State != Healthy })
	if len(healthy) == 0 {
		return g.targets
	}
	return healthy
}

func (s *Service) scheduleCheck(g *targetGroup, m *registeredTarget) {
	m.next = s.cloud.After(time.Duration(*g.Interval)*time.Second, func() {
		if s.closed || s.groups.byARN[g.ARN] != g {
			return
		}
		s.scheduleCheck(g, m)
		if len(g.rules) == 0 {
			return
		}
		check, server := healthChecker{g.groupSettings, g.healthCheck}, m.Server(g.checkPort(m.Target))
		s.cloud.Go(func() {
			result := check.run(server)
			s.cloud.Lock()
			defer s.cloud.Unlock()
			m.recordResult(result, g)
		})
	})
}

func (g *targetGroup) checkPort(t Target) int {
	if port, err := strconv.Atoi(g.CheckPort); err == nil {
		return port
	}
	return t.Port
}

func (m *registeredTarget) recordResult(result Health, g *targetGroup) {
	if result.State != Healthy {
		if m.passes, m.failures = 0, m.failures+1; m.failures >= *g.Unhealthy {
			m.health = result
		}
		return
	}
	// An Application Load Balancer marks a new target healthy after one pass, whatever the healthy threshold.
	if m.passes, m.failures = m.passes+1, 0; m.passes >= *g.Healthy || m.health.State == Initial && isHTTP(g.Protocol) {
		m.health = result
	}
}
