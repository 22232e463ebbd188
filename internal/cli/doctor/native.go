package doctor

import (
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/lib/phrase"
)

// shifting is nil unless ECS moves the service's traffic between two target groups.
func (e *exam) shifting() *ECSService {
	need(e, e.ECS.Service)
	return e.Shifting()
}

func (a Attachment) pair() []string { return []string{a.TargetGroupARN, a.AlternateARN} }

// nativePair is that of the service's first load balancer. It is nil unless both target groups exist.
func (e *exam) nativePair() []TargetGroup {
	service := e.shifting()
	if service == nil {
		return nil
	}
	return e.pairFor(service.Live)
}

func (e *exam) pairFor(a Attachment) []TargetGroup {
	return e.pairOf(func(g TargetGroup) bool { return slices.Contains(a.pair(), g.ARN) })
}

func ecsTargetGroups(e *exam) {
	service := e.controlled()
	if service == nil || service.Live.TargetGroupARN == "" {
		return
	}
	existing, ok := need(e, e.ECS.TargetGroups)
	for _, attachment := range service.Attached {
		for _, arn := range attachment.pair() {
			if ok && arn != "" && !slices.ContainsFunc(existing, func(g TargetGroup) bool { return g.ARN == arn }) {
				e.report(Failed, fmt.Sprintf("The service names the target group %s, which has been deleted or replaced.", routing.GroupName(arn)),
					"Give the service's load_balancer the ARN of one that exists.")
			}
		}
	}
	if service.Strategy.Native && len(service.Attached) > 1 {
		e.report(Warning, fmt.Sprintf("The service has %s. Each is checked and watched, but the record describes only the first, of %s.", phrase.Count(len(service.Attached), "load_balancer block"), routing.GroupName(service.Live.TargetGroupARN)),
			"Keep the other rules' actions in ignore_changes.")
	}
	e.pass("The service's target groups exist.")
}

func (e *exam) rules() (rules []routing.Rule, ok bool) {
	listeners, ok := need(e, e.ECS.Listeners)
	for _, l := range listeners {
		rules = append(rules, l.Rules...)
	}
	return rules, ok
}

// nativeRoutes has those of each load balancer. It leaves one out where something is missing, which another check
// reports, or could not be read.
func (e *exam) nativeRoutes() (all []*routes) {
	service := e.shifting()
	if service == nil {
		return nil
	}
	for _, served := range service.Attached {
		pair := e.pairFor(served)
		if pair == nil {
			continue
		}
		rules, read := e.rules()
		homes, ok := need(e, e.Controller.Homes)
		if !read || !ok {
			return nil
		}
		if len(homes) == 0 {
			// Where ECS doesn't say, the rule is the only witness.
			homes = []string{routing.Snapshot{Pair: served.pair(), ServiceGroupARN: served.TargetGroupARN, Production: routing.ForwardOf(rules, served.ProductionRule)}.MostWeightedGroup()}
		}
		live := slices.IndexFunc(pair, func(g TargetGroup) bool { return slices.Contains(homes, g.ARN) })
		if live < 0 {
			e.report(NotChecked, fmt.Sprintf("The live tasks are in %s, which the service no longer names.", routing.GroupName(homes[0])), "Run doctor again after its next deployment.")
			continue
		}
		all = append(all, &routes{served: served, live: pair[live], idle: pair[1-live], listeners: e.ECS.Listeners.Value})
	}
	return all
}

func productionRule(e *exam) {
	all := e.nativeRoutes()
	if len(all) == 0 {
		return
	}
	rules, _ := e.rules()
	for _, r := range all {
		for _, named := range []struct{ role, arn string }{{"production", r.served.ProductionRule}, {"test", r.served.TestRule}} {
			if named.arn != "" && !slices.ContainsFunc(rules, func(rule routing.Rule) bool { return rule.ARN == named.arn }) {
				e.report(Failed, fmt.Sprintf("The service's %s rule does not exist: %s", named.role, named.arn),
					fmt.Sprintf("Correct %s_listener_rule in the service's advanced_configuration.", named.role))
			}
		}
	}
	if len(e.results) > 0 || !e.atRest(Fetched[bool]{Value: e.Shifting().Deploying}) {
		return
	}
	// Where ECS leaves the test rule between deployments is its own affair.
	for i, r := range all {
		now := routing.Snapshot{
			Pair: r.served.pair(), ProductionRule: r.served.ProductionRule,
			Production: routing.ForwardOf(rules, r.served.ProductionRule), Test: routing.ForwardOf(rules, r.served.TestRule),
		}
		if where := now.Misrouted(now.Production, r.live.ARN); where != "" {
			fix := fmt.Sprintf("Give %s all of its weight.", r.live.Name)
			if i == 0 {
				fix += " With cutover's Terraform module, terraform apply does."
			}
			e.report(Failed, fmt.Sprintf("The production rule forwards to %s, but the live tasks are in %s, so cutover refuses to deploy.", where, r.live.Name), fix)
		} else if group := now.UnattachedGroup(); group != "" {
			e.report(Failed, fmt.Sprintf("%s is on neither the production nor the test rule. ECS would roll every deployment back, so cutover refuses to deploy.", group),
				`Add it to the production rule with the weight 0. The Terraform module's production_forward has it, given deployment_controller = "ECS".`)
		}
	}
	e.pass("The production rule forwards to the live tasks, in %s.", all[0].live.Name)
}

func otherRules(e *exam) {
	all := e.nativeRoutes()
	if len(all) == 0 {
		return
	}
	moved := func(rule routing.Rule) bool {
		return slices.ContainsFunc(e.Shifting().Attached, func(a Attachment) bool { return rule.ARN == a.ProductionRule || rule.ARN == a.TestRule })
	}
	for _, r := range all {
		for _, l := range r.listeners {
			l.Rules = slices.DeleteFunc(slices.Clone(l.Rules), moved)
			e.leftBehind(r, l, fmt.Sprintf("Another rule on port %d", l.Port),
				"ECS moves only the production and test rules. Make this one redirect, fold its conditions into the production rule, or remove it.")
		}
	}
	e.pass("No other rule forwards to the target groups.")
}
