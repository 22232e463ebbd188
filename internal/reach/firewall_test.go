package reach_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/reach"
)

func TestOnlyACertainBlockIsTotal(t *testing.T) {
	blocks := func(text string) []netip.Prefix { return []netip.Prefix{netip.MustParsePrefix(text)} }
	web := reach.Ports{From: 80, To: 80}
	tasks := func(permits ...reach.Permit) reach.Peer {
		return reach.Peer{Name: "the tasks", GroupIDs: []string{"sg-t"}, Groups: []reach.SecurityGroup{{ID: "sg-t", Ingress: permits}}, Addresses: blocks("127.2.0.0/24")}
	}
	open := tasks(reach.Permit{Ports: web, Groups: []string{"sg-h"}})
	only := func(extent reach.Extent) []reach.Extent { return []reach.Extent{extent} }
	for name, c := range map[string]struct {
		target reach.Peer
		change func(scene, *reach.Firewall)
		want   []reach.Extent
		says   string
	}{
		"open":            {target: open},
		"no ingress":      {target: tasks(), want: only(reach.Total), says: "add an ingress rule to sg-t for TCP port 80 from sg-h"},
		"other addresses": {target: tasks(reach.Permit{Ports: web, Addresses: blocks("127.3.0.0/16")}), want: only(reach.Total)},
		"some addresses":  {target: tasks(reach.Permit{Ports: web, Addresses: blocks("127.1.0.0/25")}), want: only(reach.Partial)},
		"a prefix list":   {target: tasks(reach.Permit{Ports: web, PrefixLists: []string{"pl-1"}}), want: only(reach.Unproven)},
		"no egress": {open, func(_ scene, f *reach.Firewall) { f.Probe.Groups[0].Egress = nil },
			only(reach.Total), "add an egress rule to sg-h for TCP port 80 to sg-t"},
		"addresses, and unknown subnets": {tasks(reach.Permit{Ports: web, Addresses: blocks("127.3.0.0/16")}), func(_ scene, f *reach.Firewall) { f.Probe.Addresses = nil },
			only(reach.Unproven), "subnets of the probe"},
		"IPv6 alone": {tasks(reach.Permit{Ports: web, IPv6: true}), func(_ scene, f *reach.Firewall) { f.Targets[0].Addresses = nil },
			only(reach.Unproven), "subnets of the tasks"},
		"one of the tasks' groups not found": {target: tasks(), change: func(_ scene, f *reach.Firewall) { f.Targets[0].GroupIDs = []string{"sg-t", "sg-x"} }},
		"the hook's group not found":         {target: tasks(), change: func(_ scene, f *reach.Firewall) { f.Probe.Groups = nil }},
		"other hosts that are open":          {tasks(), func(_ scene, f *reach.Firewall) { f.Targets = append(f.Targets, open) }, only(reach.Partial), "on those hosts"},
		"dynamic ports":                      {open, func(s scene, _ *reach.Firewall) { s.Bridge = true }, only(reach.Total), "ports 32768-60999"},
		"a fixed host port": {target: open, change: func(s scene, _ *reach.Firewall) {
			s.Bridge, s.Fixed = true, []reach.Mapping{{Container: "proxy", Port: 80, HostPort: 81}, {Container: "app", Port: 80, HostPort: 80}}
		}},
		"checks through a listener": {target: tasks(), change: func(s scene, _ *reach.Firewall) { s.HasNetwork, s.Attachments[0].Test = false, s.test }},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "checks: {path: /}")
			direct(s)
			out := reach.SecurityGroup{ID: "sg-h", Egress: []reach.Permit{{Ports: reach.Ports{To: 65535}, Addresses: blocks("0.0.0.0/0")}}}
			f := reach.Firewall{
				Probe:   reach.Peer{Name: "the probe", GroupIDs: []string{"sg-h"}, Groups: []reach.SecurityGroup{out}, Addresses: blocks("127.1.0.0/24")},
				Targets: []reach.Peer{c.target},
			}
			if c.change != nil {
				c.change(s, &f)
			}
			var got []reach.Extent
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
