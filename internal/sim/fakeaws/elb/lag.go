package elb

import (
	"slices"
	"time"
)

// appliedAction is a rule's action as the load balancer's nodes hold it.
type appliedAction struct {
	action action
	// credit is the state of the weighted round robin, with one entry for each of the action's target groups.
	credit []int
}

// supersededAction is an action that the API has stopped showing, but that the nodes may still apply.
type supersededAction struct {
	appliedAction
	// The virtual clock stands still while a function runs, so the lag ends when either clock reaches its end time.
	virtualEnd, realEnd time.Time
}

// changeAction makes the API show the new action at once, but leaves the old action with the nodes for RuleLag.
func (s *Service) changeAction(r *rule, a action) {
	if s.RuleLag > 0 {
		r.lagging = append(r.lagging, supersededAction{r.appliedAction, s.cloud.Now().Add(s.RuleLag), time.Now().Add(s.RuleLag)})
	}
	s.setAction(r, a)
}

// effectiveAction returns the action that the nodes apply, at this moment, to a request that matches the rule.
func (s *Service) effectiveAction(r *rule) appliedAction {
	for ; len(r.lagging) > 0; r.lagging = r.lagging[1:] {
		old := r.lagging[0]
		if s.cloud.Now().Before(old.virtualEnd) && time.Now().Before(old.realEnd) && !s.forwardsToEmptyGroup(old.action) {
			return old.appliedAction
		}
	}
	return r.appliedAction
}

// forwardsToEmptyGroup reports that the action gives traffic to a target group with no targets, which ends its lag.
// Nodes apply changes in order, so a node that has seen the targets deregister has seen the earlier rule change too.
func (s *Service) forwardsToEmptyGroup(a action) bool {
	return slices.ContainsFunc(a.groups(), func(weighted weightedGroup) bool {
		g := s.groups.byARN[weighted.ARN]
		return *weighted.Weight > 0 && (g == nil || len(g.targets) == 0)
	})
}
