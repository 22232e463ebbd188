package reachability

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
)

// Peer is one end of a connection.
type Peer struct {
	// Name describes the peer, worded for use in a sentence.
	Name     string
	GroupIDs []string
	// Groups holds the security groups in GroupIDs that could be found.
	Groups []SecurityGroup
	// Addresses holds the peer's IPv4 ranges. It is empty if they are unknown.
	Addresses []netip.Prefix
}

// MissingGroups returns the ids of the peer's security groups that could not be found.
func (p Peer) MissingGroups() []string {
	return slices.DeleteFunc(slices.Clone(p.GroupIDs), func(id string) bool {
		return slices.ContainsFunc(p.Groups, func(g SecurityGroup) bool { return g.ID == id })
	})
}

// Known reports whether all of the peer's security groups were found. A missing group might let the traffic through.
func (p Peer) Known() bool { return len(p.GroupIDs) > 0 && len(p.MissingGroups()) == 0 }

func (p Peer) rules() (ingress, egress []GroupRule) {
	for _, g := range p.Groups {
		ingress, egress = append(ingress, g.Ingress...), append(egress, g.Egress...)
	}
	return ingress, egress
}

// SecurityGroup holds a security group's rules that apply to TCP.
type SecurityGroup struct {
	ID              string
	Ingress, Egress []GroupRule
}

// GroupRule is a rule of a security group.
type GroupRule struct {
	Ports       Ports
	Groups      []string
	Addresses   []netip.Prefix
	PrefixLists []string
	// IPv6 is set if the rule names any IPv6 range.
	IPv6 bool
}

func (r GroupRule) admits(groups []string, address netip.Prefix) bool {
	return slices.ContainsFunc(r.Groups, func(id string) bool { return slices.Contains(groups, id) }) ||
		slices.ContainsFunc(r.Addresses, func(block netip.Prefix) bool { return block.Bits() <= address.Bits() && block.Contains(address.Addr()) })
}

// Ports is a range of ports that includes both of its ends.
type Ports struct{ From, To int }

func (p Ports) String() string {
	if p.From == p.To {
		return "port " + strconv.Itoa(p.From)
	}
	return fmt.Sprintf("ports %d-%d", p.From, p.To)
}

func (p Ports) within(open []Ports) bool {
	slices.SortFunc(open, func(a, b Ports) int { return a.From - b.From })
	next := p.From
	for _, ports := range open {
		if ports.From <= next {
			next = max(next, ports.To+1)
		}
	}
	return next > p.To
}
