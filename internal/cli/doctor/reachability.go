package doctor

import (
	"fmt"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reachability"
)

// setup describes how the checks reach the service's new tasks, as a release's preflight would see it. It returns nil if the
// hook makes no request, if a read failed, or if a resource is missing, which another check reports.
func (e *evaluation) setup() *reachability.Setup {
	if e.ASG != nil {
		group := e.scalingGroup()
		if !e.CallsInstances() {
			return nil
		}
		groups, ok := need(e, e.ASG.TargetGroups)
		if !ok {
			return nil
		}
		setup := reachability.OfInstances(e.Config, groups, group.GracePeriod)
		setup.HasNetwork = e.facts.NetworkOf(e.Config) != nil
		return &setup
	}
	if e.facts.ChecksVia(e.Service) == "" {
		return nil
	}
	service, next := e.service(), e.nextRevision()
	groups, groupsRead := need(e, e.ECS.TargetGroups)
	listeners, listenersRead := need(e, e.ECS.TestListeners)
	if service == nil || next == nil || !groupsRead || !listenersRead {
		return nil
	}
	setup := new(next.CompleteSetup(reachability.Setup{Service: e.Config, HasNetwork: e.facts.NetworkOf(e.Config) != nil, Tasks: service.Desired, GracePeriod: service.GracePeriod}))
	// ownRules are the service's rules on the test listener. If none is given, they are the rules that forward to its target
	// groups.
	attach := func(attachment Attachment, belongs func(TargetGroup) bool, test string, ownRules ...string) {
		a := reachability.Attachment{Container: attachment.Container, Port: attachment.Port}
		var arns []string
		for _, group := range groups {
			if belongs(group) {
				a.Groups, arns = append(a.Groups, group.TargetGroup), append(arns, group.ARN)
			}
		}
		if listener, ok := listeners[test]; ok {
			if a.Test = (&reachability.TestRoute{Listener: listener.Listener, Rules: listener.Rules, Own: ownRules}); ownRules == nil {
				a.Test.Own = reachability.RulesTo(listener.Rules, arns...)
			}
		}
		setup.Attachments = append(setup.Attachments, a)
	}
	switch {
	case e.CodeDeploy != nil && e.deploymentGroup() != nil:
		attach(service.Live, func(g TargetGroup) bool { return slices.Contains(e.deploymentGroup().Pair, g.Name) }, e.deploymentGroup().TestListener)
	case e.UnderECSController() != nil:
		setup.InPlace = !service.Strategy.Native
		for _, attachment := range service.Attached {
			attach(attachment, func(g TargetGroup) bool { return slices.Contains(attachment.pair(), g.ARN) }, attachment.TestRule, attachment.TestRule)
		}
	default:
		return nil
	}
	return setup
}

// checksReach reports the problems for which the preflight would refuse a release.
func checksReach(e *evaluation) {
	setup := e.setup()
	if setup == nil {
		return
	}
	for _, problem := range setup.Problems() {
		e.reportProblem(Failed, problem)
	}
	switch {
	case e.ASG != nil:
		e.pass("The hook has a network and a port for the checks.")
	case e.facts.ChecksVia(e.Service) == config.ViaTestListener:
		e.pass("The test listener leads the checks to the new tasks.")
	default:
		e.pass("The checks go straight to the tasks.")
	}
}

// checksReachBy returns checksReach for only the services whose checks take this route. Under CodeDeploy, each route has its
// own check id.
func checksReachBy(via config.CheckVia) func(*evaluation) {
	return func(e *evaluation) {
		if e.facts.ChecksVia(e.Service) == via {
			checksReach(e)
		}
	}
}

// gracePeriod warns of a health check grace period that is longer than the checks can wait. Otherwise it has no result.
func gracePeriod(e *evaluation) {
	var grace time.Duration
	if e.ASG != nil && e.scalingGroup() != nil && e.checksInstances() {
		grace = e.scalingGroup().GracePeriod
	} else if e.ECS != nil && e.service() != nil && !e.hookHasNothingToRun() {
		grace = e.service().GracePeriod
	}
	if config.Duration(grace) > config.MaxCheckTimeout {
		e.report(Warning, fmt.Sprintf("The health check grace period is %s, and the checks can wait only %s, as the hook is a Lambda function. A release that needs longer to warm up fails.",
			config.Duration(grace), config.MaxCheckTimeout), "Shorten the warm-up, and the grace period with it.")
	}
}
