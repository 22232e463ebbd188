package ecs

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// AdvancedConfiguration is what the blue/green, canary and linear strategies need to know of a load balancer. A rule is
// named by its own ARN, or on a Network Load Balancer by its listener's ARN.
type AdvancedConfiguration struct {
	AlternateGroupARN string `json:"alternateTargetGroupArn"`
	ProductionRule    string `json:"productionListenerRule"`
	TestRule          string `json:"testListenerRule,omitempty"`
	RoleARN           string `json:"roleArn"`
}

// groupPair is a load balancer's two target groups during one deployment. Traffic moves from blue to green.
type groupPair struct {
	*AdvancedConfiguration
	blue, green string
}

func (s *Service) checkRoutes(balancer LoadBalancer, config deploymentConfig) error {
	own, _ := s.balancers.TargetGroup(balancer.TargetGroupARN)
	attached := len(own.LoadBalancerARNs) > 0
	if a := balancer.Advanced; a != nil {
		alternate, ok := s.balancers.TargetGroup(a.AlternateGroupARN)
		switch {
		case !ok || alternate.ARN == own.ARN || alternate.TargetType != own.TargetType:
			return invalid("alternateTargetGroupArn must name another target group of the same target type.")
		case a.RoleARN == "" || a.ProductionRule == "":
			return invalid("advancedConfiguration requires roleArn and productionListenerRule.")
		}
		for _, rule := range []string{a.ProductionRule, a.TestRule} {
			if _, ok := s.balancers.Route(rule); rule != "" && !ok {
				return invalid("%s must be a forwarding rule of an Application Load Balancer, or a listener of a Network Load Balancer.", rule)
			}
		}
		attached = attached || len(alternate.LoadBalancerARNs) > 0
	} else if config.shiftsTraffic() {
		return invalid("advancedConfiguration field is required for all loadBalancers when using the %s deployment strategy.", config.Strategy)
	}
	if !attached {
		return invalid("The target group with targetGroupArn %s does not have an associated load balancer.", own.ARN)
	}
	return nil
}

// servingGroups returns whichever of a load balancer's two target groups have weight on the production rule.
func (s *Service) servingGroups(balancer LoadBalancer) []string {
	route, _ := s.balancers.Route(balancer.Advanced.ProductionRule) // A deleted rule has no weights, so no group serves.
	groups := []string{balancer.TargetGroupARN, balancer.Advanced.AlternateGroupARN}
	return slices.DeleteFunc(groups, func(arn string) bool { return route.Weights[arn] == 0 })
}

// ruleHasGroup reports whether the rule's forward action names the target group, at any weight.
func (s *Service) ruleHasGroup(rule, groupARN string) bool {
	route, _ := s.balancers.Route(rule)
	_, named := route.Weights[groupARN]
	return named
}

// pairFrom returns the pair in which the given target group is blue, and the other group is green.
func (b LoadBalancer) pairFrom(blue string) groupPair {
	if blue == b.TargetGroupARN {
		return groupPair{b.Advanced, blue, b.Advanced.AlternateGroupARN}
	}
	return groupPair{b.Advanced, blue, b.TargetGroupARN}
}

// chooseRollingGroups puts the new tasks in the same target group as the old tasks. After a blue/green deployment, that
// may be the alternate group.
func (svc *service) chooseRollingGroups(d *deployment) {
	d.replicas.LoadBalancers, d.groupsChosen = slices.Clone(d.requested.LoadBalancers), true
	for i, balancer := range d.requested.LoadBalancers {
		if balancer.Advanced == nil {
			continue
		}
		if groups := svc.ecs.servingGroups(balancer); len(groups) == 1 {
			d.replicas.LoadBalancers[i].TargetGroupARN = groups[0]
		}
	}
}

// chooseGreenGroups puts the new tasks in whichever target group has no production traffic.
func (sd *serviceDeployment) chooseGreenGroups() error {
	s, d := sd.service.ecs, sd.target
	var pairs []groupPair
	placed := slices.Clone(d.requested.LoadBalancers)
	for i, balancer := range d.requested.LoadBalancers {
		groups := s.servingGroups(balancer)
		if len(groups) != 1 {
			return fmt.Errorf("of invalid networking configuration: productionListenerRule %s should have exactly one target group serving traffic but found %d",
				balancer.Advanced.ProductionRule, len(groups))
		}
		p := balancer.pairFrom(groups[0])
		if !s.ruleHasGroup(p.ProductionRule, p.green) && !s.ruleHasGroup(p.TestRule, p.green) {
			return errors.New("of invalid networking configuration. Both targetGroup and alternateTargetGroup must be associated with the productionListenerRule or testListenerRule")
		}
		if sd.isFirst() && s.cloud.Facts.CreatesInOwnGroup {
			p = balancer.pairFrom(balancer.Advanced.AlternateGroupARN)
		}
		pairs, placed[i].TargetGroupARN = append(pairs, p), p.green
	}
	sd.pairs, d.replicas.LoadBalancers, d.groupsChosen = pairs, placed, true
	return nil
}

func (d *deployment) isInGroup(groupARN string) bool {
	return slices.ContainsFunc(d.replicas.LoadBalancers, func(b LoadBalancer) bool { return b.TargetGroupARN == groupARN })
}

// swapGroups makes the service report the target group that the deployment's tasks are in as its targetGroupArn, and
// the other group as the alternate.
func (d *deployment) swapGroups() {
	d.requested.LoadBalancers = slices.Clone(d.requested.LoadBalancers)
	for i, balancer := range d.requested.LoadBalancers {
		if balancer.Advanced != nil && !d.isInGroup(balancer.TargetGroupARN) {
			swapped := *balancer.Advanced
			balancer.TargetGroupARN, swapped.AlternateGroupARN = swapped.AlternateGroupARN, balancer.TargetGroupARN
			balancer.Advanced = &swapped
			d.requested.LoadBalancers[i] = balancer
		}
	}
	d.replicas.service.launchSettings = d.requested
}

// setWeights gives green its share of a rule's traffic. Weights are integers, so they add up to 1000 if the percentage
// has a fraction.
func (s *Service) setWeights(rule string, p groupPair, percent float64) {
	total := 100.0
	if percent != math.Trunc(percent) {
		total = 1000
	}
	green := int(math.Round(percent * total / 100))
	if route, ok := s.balancers.Route(rule); ok {
		s.balancers.SetForward(route.RuleARN, map[string]int{p.blue: int(total) - green, p.green: green})
	}
}

func (sd *serviceDeployment) shiftProduction(percent float64) {
	sd.percent = percent
	for _, p := range sd.pairs {
		sd.service.ecs.setWeights(p.ProductionRule, p, percent)
	}
}

func (sd *serviceDeployment) shiftTest(percent float64) {
	sd.testPercent = percent
	for _, p := range sd.pairs {
		sd.service.ecs.setWeights(p.TestRule, p, percent)
	}
}
