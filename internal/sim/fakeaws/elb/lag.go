package elb

import (
	"slices"
	"time"
)

// applied is an action as the load balancer's nodes hold it.
type applied struct {
	action action
	// credit is the proxy's running balance for sharing requests among the action's groups.
	credit []int
}

// superseded is an action that the API no longer shows, but that the nodes may still apply.
type superseded struct {
	applied
	// The virtual clock stands still while a function runs, so the lag ends by either clock.
	virtualEnd, realEnd time.Time
}

// changeAction shows the new action at once, and leaves the old one with the nodes for RuleLag.
func (s *Service) changeAction(r *rule, a action) {
	if s.RuleLag > 0 {
		r.lagging = append(r.lagging, superseded{r.applied, s.cloud.Now().Add(s.RuleLag), time.Now().Add(s.RuleLag)})
	}
	s.setAction(r, a)
}

// inForce is what the nodes do with a request that matches the rule.
func (s *Service) inForce(r *rule) applied {
	for ; len(r.lagging) > 0; r.lagging = r.lagging[1:] {
		old := r.lagging[0]
		if s.cloud.Now().Before(old.virtualEnd) && time.Now().Before(old.realEnd) && !s.emptied(old.action) {
			return old.applied
		}
	}
	return r.applied
}

// emptied reports that the action gives traffic to a group with no targets. Nodes apply changes in
// order, so one that has seen the targets go has seen the earlier change of rule too.
func (s *Service) emptied(a action) bool {
	return slices.ContainsFunc(a.groups(), func(named weightedGroup) bool {
		g := s.groups.byARN[named.ARN]
		return *named.Weight > 0 && (g == nil || len(g.targets) == 0)
	})
}
