package reachability_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/domain/reachability"
)

func TestOnlyACertainBlockIsTotal(t *testing.T) {
	blocks := func(text string) []netip.Prefix { return []netip.Prefix{netip.MustParsePrefix(text)} }
	web := reachability.Ports{From: 80, To: 80}
	tasks := func(rules ...reachability.GroupRule) reachability.Peer {
		return reachability.Peer{Name: "the tasks", GroupIDs: []string{"sg-t"}, Groups: []reachability.SecurityGroup{{ID: "sg-t", Ingress: rules}}, Addresses: blocks("127.2.0.0/24")}
	}
	open := tasks(reachability.GroupRule{Ports: web, Groups: []string{"sg-h"}})
	only := func(extent reachability.Extent) []reachability.Extent { return []reachability.Extent{extent} }
	for name, c := range map[string]struct {
		target reachability.Peer
		change func(fixture, *reachability.Firewall)
		want   []reachability.Extent
		says   string
	}{
		"open":            {target: open},
		"no ingress":      {target: tasks(), want: only(reachability.Total), says: "add an ingress rule to sg-t for TCP port 80 from sg-h"},
		"other addresses": {target: tasks(reachability.GroupRule{Ports: web, Addresses: blocks("127.3.0.0/16")}), want: only(reachability.Total)},
		"some addresses":  {target: tasks(reachability.GroupRule{Ports: web, Addresses: blocks("127.1.0.0/25")}), want: only(reachability.Partial)},
		"a prefix list":   {target: tasks(reachability.GroupRule{Ports: web, PrefixLists: []string{"pl-1"}}), want: only(reachability.Unproven)},
		"no egress": {open, func(_ fixture, f *reachability.Firewall) { f.Probe.Groups[0].Egress = nil },
			only(reachability.Total), "add an egress rule to sg-h for TCP port 80 to sg-t"},
		"addresses, and unknown subnets": {tasks(reachability.GroupRule{Ports: web, Addresses: blocks("127.3.0.0/16")}), func(_ fixture, f *reachability.Firewall) { f.Probe.Addresses = nil },
			only(reachability.Unproven), "subnets of the probe"},
		"IPv6 alone": {tasks(reachability.GroupRule{Ports: web, IPv6: true}), func(_ fixture, f *reachability.Firewall) { f.Targets[0].Addresses = nil },
			only(reachability.Unproven), "subnets of the tasks"},
		"one of the tasks' groups not found": {target: tasks(), change: func(_ fixture, f *reachability.Firewall) { f.Targets[0].GroupIDs = []string{"sg-t", "sg-x"} }},
		"the hook's group not found":         {target: tasks(), change: func(_ fixture, f *reachability.Firewall) { f.Probe.Groups = nil }},
		"other hosts that are open":          {tasks(), func(_ fixture, f *reachability.Firewall) { f.Targets = append(f.Targets, open) }, only(reachability.Partial), "on those hosts"},
		"dynamic ports":                      {open, func(s fixture, _ *reachability.Firewall) { s.Bridge = true }, only(reachability.Total), "ports 32768-60999"},
		"a fixed host port": {target: open, change: func(s fixture, _ *reachability.Firewall) {
			s.Bridge, s.FixedPorts = true, []reachability.Mapping{{Container: "proxy", Port: 80, HostPort: 81}, {Container: "app", Port: 80, HostPort: 80}}
		}},
		"checks through a listener": {target: tasks(), change: func(s fixture, _ *reachability.Firewall) { s.HasNetwork, s.Attachments[0].Test = false, s.test }},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t, "checks: {path: /}")
			direct(s)
			out := reachability.SecurityGroup{ID: "sg-h", Egress: []reachability.GroupRule{{Ports: reachability.Ports{To: 65535}, Addresses: blocks("0.0.0.0/0")}}}
			f := reachability.Firewall{
				Probe:   reachability.Peer{Name: "the probe", GroupIDs: []string{"sg-h"}, Groups: []reachability.SecurityGroup{out}, Addresses: blocks("127.1.0.0/24")},
				Targets: []reachability.Peer{c.target},
			}
			if c.change != nil {
				c.change(s, &f)
			}
			var got []reachability.Extent
			for _, block := range s.Blocks(f) {
				if got = append(got, block.Extent); !strings.Contains(block.Error(), c.says) {
					t.Errorf("it says %q, want %q", block.Error(), c.says)
				}
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("the extents are %v, want %v", got, c.want)
			}
		})
	}
}
