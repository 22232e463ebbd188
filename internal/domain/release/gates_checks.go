package release

import (
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/reason"
)

// These gates hold a release whose checks could never pass. Starting it would fail a good image, and blame it.

// checksSetup describes how the checks would reach the plan's tasks. It reports false if nothing is checked.
func (d *decider) checksSetup(plan Plan) (reachability.Setup, bool) {
	if setup := d.preflight().Checks; setup != nil {
		return plan.Base.CompleteSetup(*setup), true
	}
	return reachability.Setup{}, false
}

func (d *decider) checksReachGate(plan Plan) *reason.Reason {
	if setup, checked := d.checksSetup(plan); checked {
		return firstReason(setup.Problems())
	}
	return nil
}

// DependenciesQuery asks which of the secrets, parameters and functions that the service's checks use are known to be missing.
type DependenciesQuery struct {
	returns[[]reachability.Problem]
}

func (d *decider) dependenciesGate(plan Plan) *reason.Reason {
	if _, checked := d.checksSetup(plan); checked && len(reachability.Dependencies(d.service.Service)) > 0 {
		return firstReason(read(d, DependenciesQuery{}))
	}
	return nil
}

func firstReason(problems []reachability.Problem) *reason.Reason {
	if len(problems) == 0 {
		return nil
	}
	return new(problems[0].Reason())
}

// FirewallQuery asks for the security groups between the probe and the new tasks or instances.
type FirewallQuery struct {
	returns[reachability.Firewall]
	// OnHosts is set for tasks that share the network of their cluster's hosts. Network is then empty.
	OnHosts bool
	Network Network
}

func (d *decider) firewallGate(plan Plan) *reason.Reason {
	setup, checked := d.checksSetup(plan)
	if !checked || len(setup.DialedPorts()) == 0 {
		return nil
	}
	for _, block := range setup.Blocks(read(d, d.firewallQuery(plan))) {
		if block.Extent == reachability.Total {
			return new(block.Reason())
		}
	}
	return nil
}

func (d *decider) firewallQuery(plan Plan) FirewallQuery {
	if mode := plan.Base.NetworkMode; mode != "awsvpc" && mode != InstanceNetworkMode {
		return FirewallQuery{OnHosts: true}
	}
	network := d.observed.Live.Network
	for _, replacement := range []Network{{SecurityGroups: plan.Base.SecurityGroups}, plan.Network} {
		if len(replacement.Subnets) > 0 {
			network.Subnets = replacement.Subnets
		}
		if len(replacement.SecurityGroups) > 0 {
			network.SecurityGroups = replacement.SecurityGroups
		}
	}
	return FirewallQuery{Network: network}
}
