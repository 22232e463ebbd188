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
	// Targets is the tasks or the instances. For tasks on their hosts' network, it has each set of hosts with the same groups.
	Targets []Peer
}

// Block is where the security groups keep the probe from a port, or may.
type Block struct {
	Problem
	Extent Extent
	// UnknownPeer is the name of the peer whose addresses would settle it, if any would.
	UnknownPeer string
}

// Extent is how much a block stops.
type Extent int

// Only a total block is certain to fail a release.
const (
	Unproven Extent = iota
	Partial
	Total
)

// dynamicPorts are those that Docker picks from on Linux, unless the host is set up otherwise.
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

// Blocks returns what stands between the probe and those ports. It says nothing of a peer that is not Known.
func (s Setup) Blocks(f Firewall) (blocks []Block) {
	if !f.Probe.Known() {
		return nil
	}
	dialed, wayIn := s.DialedPorts(), false
	for _, target := range f.Targets {
		found := between(f.Probe, target, dialed)
		blocks, wayIn = append(blocks, found...), wayIn || !slices.ContainsFunc(found, func(b Block) bool { return b.Extent == Total })
	}
	for i, b := range blocks {
		switch {
		case b.Extent == Total && wayIn:
			// The new tasks may all be placed on the other hosts.
			blocks[i].Extent, blocks[i].What = Partial, b.What+", so the checks of tasks on those hosts would time out"
		case b.Extent == Total:
			blocks[i].What += ", so every check would time out"
		}
	}
	return blocks
}

func between(probe, target Peer, dialed []Ports) (blocks []Block) {
	if !target.Known() {
		return nil
	}
	ingress, _ := target.rules()
	_, egress := probe.rules()
	for _, ports := range dialed {
		in := passage(ingress, probe, target, ports, Problem{
			What: fmt.Sprintf("the security groups of %s (%s) don't let the probe in on %s", target.Name, phrase.List(target.GroupIDs), ports),
			Fix:  fmt.Sprintf("add an ingress rule to %s for TCP %s from %s", target.GroupIDs[0], ports, probe.GroupIDs[0]),
		})
		out := passage(egress, target, target, ports, Problem{
			What: fmt.Sprintf("the probe's security groups (%s) don't let it out to %s on %s", phrase.List(probe.GroupIDs), target.Name, ports),
			Fix:  fmt.Sprintf("add an egress rule to %s for TCP %s to %s", probe.GroupIDs[0], ports, target.GroupIDs[0]),
		})
		blocks = slices.Concat(blocks, in, out)
	}
	return blocks
}

// passage returns a block if the rules keep any of the peer's addresses from any of the target's ports.
func passage(permits []GroupRule, peer, target Peer, wanted Ports, closed Problem) []Block {
	permits = slices.DeleteFunc(slices.Clone(permits), func(p GroupRule) bool { return p.Ports.To < wanted.From || p.Ports.From > wanted.To })
	addresses, located := peer.Addresses, len(peer.Addresses) > 0
	if !located {
		addresses = []netip.Prefix{netip.PrefixFrom(netip.IPv4Unspecified(), 0)}
	}
	all, some := true, false
	for _, address := range addresses {
		var open []Ports
		for _, p := range permits {
			if p.admits(peer.GroupIDs, address) {
				open = append(open, p.Ports)
			}
			some = some || located && slices.ContainsFunc(p.Addresses, address.Overlaps)
		}
		all, some = all && wanted.within(open), some || len(open) > 0
	}
	block := Block{Problem: closed}
	switch {
	case all:
		return nil
	case !located && slices.ContainsFunc(permits, func(p GroupRule) bool { return len(p.Addresses) > 0 && !p.admits(nil, addresses[0]) }):
		block = unlocated(peer)
	case len(target.Addresses) == 0 && slices.ContainsFunc(permits, func(p GroupRule) bool { return p.IPv6 }):
		// A target without an IPv4 address is reached over IPv6.
		block = unlocated(target)
	case slices.ContainsFunc(permits, func(p GroupRule) bool { return len(p.PrefixLists) > 0 }):
		block.What += ", unless by a prefix list, which doctor doesn't read"
	case some:
		block.Extent, block.What = Partial, block.What+" for every address and port, so checks may time out"
	default:
		block.Extent = Total
	}
	return []Block{block}
}

func unlocated(peer Peer) Block {
	return Block{Problem: *problem("check that they exist", "a rule goes by address, and the subnets of %s could not be found", peer.Name), UnknownPeer: peer.Name}
}
