package doctor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/reason/phrase"
	"github.com/cutover/cutover/internal/routing"
)

// shifting is nil unless ECS moves the service's traffic between two target groups.
func (e *exam) shifting() *ECSService {
	need(e, e.ECS.Service)
	return e.Shifting()
}

func (a Attachment) pair() []string { return []string{a.TargetGroup, a.Alternate} }

// nativePair is nil unless both target groups exist.
func (e *exam) nativePair() []TargetGroup {
	service := e.shifting()
	if service == nil {
		return nil
	}
	return e.pairOf(func(g TargetGroup) bool { return slices.Contains(service.Live.pair(), g.ARN) })
}

func ecsTargetGroups(e *exam) {
	service := e.controlled()
	if service == nil || service.Live.TargetGroup == "" {
		return
	}
	existing, ok := need(e, e.ECS.TargetGroups)
	for _, attachment := range service.Attached {
		for _, arn := range attachment.pair() {
			if ok && arn != "" && !slices.ContainsFunc(existing, func(g TargetGroup) bool { return g.ARN == arn }) {
				e.report(Fault, fmt.Sprintf("The service names the target group %s, which has been deleted or replaced.", routing.GroupName(arn)),
					"Give the service's load_balancer the ARN of one that exists.")
			}
		}
	}
	if service.Strategy.Native && len(service.Attached) > 1 {
		e.report(Warning, fmt.Sprintf("The service has %s. The record follows only the first, of %s.", phrase.Count(len(service.Attached), "load_balancer block"), routing.GroupName(service.Live.TargetGroup)),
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

// nativeRoutes is nil where something is missing, which another check reports, or could not be read.
func (e *exam) nativeRoutes() *routes {
	pair := e.nativePair()
	if pair == nil {
		return nil
	}
	rules, read := e.rules()
	home, ok := need(e, e.Controller.Home)
	if !read || !ok {
		return nil
	}
	// Where ECS doesn't say, the rule is the only witness.
	served := e.Shifting().Live
	home = cmp.Or(home, routing.Snapshot{Pair: served.pair(), ServiceGroupARN: served.TargetGroup, Production: routing.ForwardOf(rules, served.ProductionRule)}.Heaviest())
	live := slices.IndexFunc(pair, func(g TargetGroup) bool { return g.ARN == home })
	if live < 0 {
		e.report(NotChecked, fmt.Sprintf("The live tasks are in %s, which the service no longer names.", routing.GroupName(home)), "Run doctor again after its next deployment.")
		return nil
	}
	return &routes{live: pair[live], idle: pair[1-live], listeners: e.ECS.Listeners.Value}
}

func productionRule(e *exam) {
	r := e.nativeRoutes()
	if r == nil {
		return
	}
	service := e.Shifting()
	rules, _ := e.rules()
	served := service.Live
	for _, named := range []struct{ role, arn string }{{"production", served.ProductionRule}, {"test", served.TestRule}} {
		if named.arn != "" && !slices.ContainsFunc(rules, func(rule routing.Rule) bool { return rule.ARN == named.arn }) {
			e.report(Fault, fmt.Sprintf("The service's %s rule does not exist: %s", named.role, named.arn),
				fmt.Sprintf("Correct %s_listener_rule in the service's advanced_configuration.", named.role))
		}
	}
	if len(e.results) > 0 || !e.atRest(Reading[bool]{Value: service.Deploying}) {
		return
	}
	// Where ECS leaves the test rule between deployments is its own affair.
	if where := (routing.Snapshot{Pair: served.pair()}).Astray(routing.ForwardOf(rules, served.ProductionRule), r.live.ARN); where != "" {
		e.report(Fault, fmt.Sprintf("The production rule forwards to %s, but the live tasks are in %s, so cutover refuses to deploy.", where, r.live.Name),
			fmt.Sprintf("Give %s all of its weight. With cutover's Terraform module, terraform apply does.", r.live.Name))
	}
	e.pass("The production rule forwards to the live tasks, in %s.", r.live.Name)
}

func otherRules(e *exam) {
	r := e.nativeRoutes()
	if r == nil {
		return
	}
	moved := func(rule routing.Rule) bool {
		return slices.ContainsFunc(e.Shifting().Attached, func(a Attachment) bool { return rule.ARN == a.ProductionRule || rule.ARN == a.TestRule })
	}
	for _, l := range r.listeners {
		l.Rules = slices.DeleteFunc(slices.Clone(l.Rules), moved)
		e.leftBehind(r, l, fmt.Sprintf("Another rule on port %d", l.Port),
			"ECS moves only the production and test rules. Make this one redirect, fold its conditions into the production rule, or remove it.")
	}
	e.pass("No other rule forwards to the target groups.")
}

// checksReach holds the checks to the ways that the service offers: a rolling one has no test traffic.
func checksReach(e *exam) {
	service := e.controlled()
	via := e.all.ChecksVia(e.Service)
	if service == nil || via == "" {
		return
	}
	direct := "Remove check_via"
	if e.all.Config.Network == nil {
		direct = "Add network to the config"
	}
	switch {
	case via == config.ViaTasks:
		if next := e.next(); next != nil && e.served(next).Port == 0 {
			e.report(Fault, fmt.Sprintf("No container of %s maps a port, so the checks have nothing to call.", next), "Map a port, or keep only lambda checks.")
		} else if next != nil {
			e.pass("The checks go straight to the tasks.")
		}
	case !service.Strategy.Native:
		e.report(Fault, "The checks can't reach the new tasks: a rolling update has no test listener to go through.", direct+", or remove the checks.")
	case service.Live.TestRule == "":
		e.report(Fault, "The checks can't reach the new tasks: they are to go through a test listener, and the service has no test rule.",
			direct+", or give the service's advanced_configuration a test_listener_rule.")
	default:
		e.throughTestListener(e.nativePair)
	}
}
