package doctor

import (
	"fmt"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reachability"
)

// setup is the way to the service's new tasks, as a release's preflight would see it. It is nil where the hook makes
// no request, or something is missing, which another check reports, or could not be read.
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
		setup.HasNetwork = e.facts.Config.NetworkOf(e.Config) != nil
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
	setup := new(next.CompleteSetup(reachability.Setup{Service: e.Config, HasNetwork: e.facts.Config.NetworkOf(e.Config) != nil, Tasks: service.Desired, GracePeriod: service.GracePeriod}))
	// The own rules are those that forward to the groups, unless the service names one.
	attach := func(attachment Attachment, belongs func(TargetGroup) bool, test string, own ...string) {
		a := reachability.Attachment{Container: attachment.Container, Port: attachment.Port}
		var arns []string
		for _, group := range groups {
			if belongs(group) {
				a.Groups, arns = append(a.Groups, group.TargetGroup), append(arns, group.ARN)
			}
		}
		if listener, ok := listeners[test]; ok {
			if a.Test = (&reachability.TestRoute{Listener: listener.Listener, Rules: listener.Rules, Own: own}); own == nil {
				a.Test.Own = reachability.RulesTo(listener.Rules, arns...)
			}
		}
		setup.Attachments = append(setup.Attachments, a)
	}
	switch {
	case e.CodeDeploy != nil && e.group() != nil:
		attach(service.Live, func(g TargetGroup) bool { return slices.Contains(e.group().Pair, g.Name) }, e.group().TestListener)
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

// checksReach reports what a release's preflight would refuse it for.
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

// Under CodeDeploy, each way to the tasks has a check of its own.
func checksReachBy(via config.CheckVia) func(*evaluation) {
	return func(e *evaluation) {
		if e.facts.ChecksVia(e.Service) == via {
			checksReach(e)
		}
	}
}

// gracePeriod says nothing of one that the checks can cover.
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
