package reachability

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/cutover/cutover/internal/lib/phrase"
)

// Firewall is the security groups between the probe and what it checks.
type Firewall struct {
	Probe Peer
	// Targets describes the tasks or the instances. For tasks that use their hosts' network, there is one peer for each set of
	// hosts with the same security groups.
	Targets []Peer
}

// Block is a case in which the security groups keep the probe from a port, or may do so.
type Block struct {
	Problem
	Extent Extent
	// UnknownPeer, if set, names the peer whose addresses are needed to decide whether the block is real.
	UnknownPeer string
}

// Extent says how much of the traffic a block stops.
type Extent int

// Only a total block is certain to fail a release.
const (
	Unproven Extent = iota
	Partial
	Total
)

// dynamicPorts are the host ports that Docker picks from on Linux, unless the host is set up otherwise.
var dynamicPorts = Ports{32768, 60999}

// DialedPorts returns the ports of a task's address that the probe may connect to.
func (s Setup) DialedPorts() (all []Ports) {
	for _, to := range s.Destinations() {
		ports := Ports{to.Number, to.Number}
		if s.Bridge && !to.OnHost {
			ports = dynamicPorts
			if i := slices.IndexFunc(s.FixedPorts, func(m Mapping) bool { return m.Port == to.Number && cmp.Or(to.Container, m.Container) == m.Container }); i >= 0 {
				ports = Ports{s.FixedPorts[i].HostPort, s.FixedPorts[i].HostPort}
			}
		}
		if !slices.Contains(all, ports) {
			all = append(all, ports)
		}
	}
	return all
}

// Blocks returns the blocks between the probe and DialedPorts. It skips a peer that is not Known.
func (s Setup) Blocks(f Firewall) (blocks []Block) {
	if !f.Probe.Known() {
		return nil
	}
	dialed, anyReachable := s.DialedPorts(), false
	for _, target := range f.Targets {
		found := blocksBetween(f.Probe, target, dialed)
		blocks, anyReachable = append(blocks, found...), anyReachable || !slices.ContainsFunc(found, func(b Block) bool { return b.Extent == Total })
	}
	for i, b := range blocks {
		switch {
		case b.Extent == Total && anyReachable:
			// The new tasks may all be placed on the other hosts.
			blocks[i].Extent, blocks[i].What = Partial, b.What+", so the checks of tasks on those hosts would time out"
		case b.Extent == Total:
			blocks[i].What += ", so every check would time out"
		}
	}
	return blocks
}

func blocksBetween(probe, target Peer, dialed []Ports) (blocks []Block) {
	if !target.Known() {
		return nil
	}
	ingress, _ := target.rules()
	_, egress := probe.rules()
	for _, ports := range dialed {
		in := checkRules(ingress, probe, target, ports, Problem{
			What: fmt.Sprintf("the security groups of %s (%s) don't let the probe in on %s", target.Name, phrase.List(target.GroupIDs), ports),
			Fix:  fmt.Sprintf("add an ingress rule to %s for TCP %s from %s", target.GroupIDs[0], ports, probe.GroupIDs[0]),
		})
		out := checkRules(egress, target, target, ports, Problem{
			What: fmt.Sprintf("the probe's security groups (%s) don't let it out to %s on %s", phrase.List(probe.GroupIDs), target.Name, ports),
			Fix:  fmt.Sprintf("add an egress rule to %s for TCP %s to %s", probe.GroupIDs[0], ports, target.GroupIDs[0]),
		})
		blocks = slices.Concat(blocks, in, out)
	}
	return blocks
}

// checkRules returns a block if the security group rules keep any of the peer's addresses from any of the wanted ports on the
// target.
func checkRules(rules []GroupRule, peer, target Peer, wanted Ports, closed Problem) []Block {
	rules = slices.DeleteFunc(slices.Clone(rules), func(rule GroupRule) bool { return rule.Ports.To < wanted.From || rule.Ports.From > wanted.To })
	addresses, located := peer.Addresses, len(peer.Addresses) > 0
	if !located {
		addresses = []netip.Prefix{netip.PrefixFrom(netip.IPv4Unspecified(), 0)}
	}
	all, some := true, false
	for _, address := range addresses {
		var open []Ports
		for _, rule := range rules {
			if rule.admits(peer.GroupIDs, address) {
				open = append(open, rule.Ports)
			}
			some = some || located && slices.ContainsFunc(rule.Addresses, address.Overlaps)
		}
		all, some = all && wanted.within(open), some || len(open) > 0
	}
	block := Block{Problem: closed}
	switch {
	case all:
		return nil
	case !located && slices.ContainsFunc(rules, func(rule GroupRule) bool { return len(rule.Addresses) > 0 && !rule.admits(nil, addresses[0]) }):
		block = unknownAddresses(peer)
	case len(target.Addresses) == 0 && slices.ContainsFunc(rules, func(rule GroupRule) bool { return rule.IPv6 }):
		// A target without an IPv4 address is reached over IPv6.
		block = unknownAddresses(target)
	case slices.ContainsFunc(rules, func(rule GroupRule) bool { return len(rule.PrefixLists) > 0 }):
		block.What += ", unless by a prefix list, which doctor doesn't read"
	case some:
		block.Extent, block.What = Partial, block.What+" for every address and port, so checks may time out"
	default:
		block.Extent = Total
	}
	return []Block{block}
}

func unknownAddresses(peer Peer) Block {
	return Block{Problem: *problem("check that they exist", "a rule goes by address, and the subnets of %s could not be found", peer.Name), UnknownPeer: peer.Name}
}
