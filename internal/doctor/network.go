package doctor

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"github.com/cutover/cutover/internal/reach"
	"github.com/cutover/cutover/internal/reason/phrase"
)

// dynamicPorts are those that Docker picks from on Linux, unless the host is set up otherwise.
var dynamicPorts = Ports{32768, 60999}

func (p Ports) String() string {
	if p.From == p.To {
		return "port " + strconv.Itoa(p.From)
	}
	return fmt.Sprintf("ports %d-%d", p.From, p.To)
}

func securityGroups(e *exam) {
	if hook := e.ECS.Hook; hook != nil && e.hookGroupsExist(hook) {
		ports := e.checkedPorts()
		e.reach(hook, ports, e.ECS.Tasks, "Name the security groups in the service's network_configuration.")
		if len(ports) > 0 {
			e.pass("The security groups let the hook reach the tasks.")
		}
	}
}

func instanceSecurityGroups(e *exam) {
	hook := e.ASG.Hook
	if e.versions().Latest == nil || hook == nil || !e.hookGroupsExist(hook) {
		return
	}
	ports := e.checkedPorts()
	if e.reach(hook, ports, e.ASG.Instances, "Name the security groups in the launch template."); len(ports) > 0 {
		e.pass("The security groups let the hook reach the instances.")
	}
}

func (e *exam) hookGroupsExist(hook *Peer) bool {
	hookGroups, ok := need(e, hook.Groups)
	for _, id := range hook.GroupIDs {
		if ok && !slices.ContainsFunc(hookGroups, func(g SecurityGroup) bool { return g.ID == id }) {
			e.report(Fault, fmt.Sprintf("The hook's security group %s does not exist.", id), "Correct network.security_groups in the config.")
		}
	}
	return len(e.results) == 0
}

// reach reports what keeps the hook from the ports of its targets. ungrouped is the fix for those with no security group.
func (e *exam) reach(hook *Peer, ports []Ports, targets Reading[[]Peer], ungrouped string) {
	peers, ok := need(e, targets)
	if len(ports) == 0 || !ok {
		return
	}
	if len(peers) == 0 {
		e.report(NotChecked, "The cluster has no host whose security groups could be read.", "Run doctor again once it has one.")
	}
	for _, tasks := range peers {
		taskGroups, ok := need(e, tasks.Groups)
		if ok && len(taskGroups) == 0 {
			e.report(NotChecked, "No security group of "+tasks.Name+" could be found.", ungrouped)
		}
		if len(taskGroups) == 0 {
			continue
		}
		var ingress, egress []Permit
		for _, g := range taskGroups {
			ingress = append(ingress, g.Ingress...)
		}
		for _, g := range hook.Groups.Value {
			egress = append(egress, g.Egress...)
		}
		for _, wanted := range ports {
			e.passage(ingress, *hook, wanted, fmt.Sprintf("The security groups of %s (%s) don't let the hook in", tasks.Name, phrase.List(tasks.GroupIDs)),
				fmt.Sprintf("Add an ingress rule to %s for TCP %s from %s.", taskGroups[0].ID, wanted, hook.GroupIDs[0]))
			e.passage(egress, tasks, wanted, fmt.Sprintf("The hook's security groups (%s) don't let it out to %s", phrase.List(hook.GroupIDs), tasks.Name),
				fmt.Sprintf("Add an egress rule to %s for TCP %s to %s.", hook.GroupIDs[0], wanted, taskGroups[0].ID))
		}
	}
}

// checkedPorts are those that the hook connects to.
func (e *exam) checkedPorts() (ports []Ports) {
	setup := e.setup()
	if setup == nil {
		return nil
	}
	for _, to := range setup.Destinations() {
		wanted := Ports{to.Number, to.Number}
		if setup.Bridge && !to.OnHost {
			wanted = e.next().hostPorts(to)
		}
		if !slices.Contains(ports, wanted) {
			ports = append(ports, wanted)
		}
	}
	return ports
}

// hostPorts are those that may lead to a container's port in bridge mode.
func (r *Revision) hostPorts(to reach.Port) Ports {
	for _, c := range r.Containers {
		for _, m := range c.Ports {
			if m.Container == to.Number && m.Host != 0 && cmp.Or(to.Container, c.Name) == c.Name {
				return Ports{m.Host, m.Host}
			}
		}
	}
	return dynamicPorts
}

// passage reports where the rules keep any of the peer's addresses from any of the ports.
func (e *exam) passage(permits []Permit, peer Peer, wanted Ports, problem, fix string) {
	permits = slices.DeleteFunc(slices.Clone(permits), func(p Permit) bool { return p.Ports.To < wanted.From || p.Ports.From > wanted.To })
	addresses := peer.Addresses.Value
	known := len(addresses) > 0
	if !known {
		addresses = []netip.Prefix{netip.PrefixFrom(netip.IPv4Unspecified(), 0)}
	}
	all, some := true, false
	for _, address := range addresses {
		var open []Ports
		for _, p := range permits {
			if p.admits(peer.GroupIDs, address) {
				open = append(open, p.Ports)
			}
			some = some || known && slices.ContainsFunc(p.Addresses, address.Overlaps)
		}
		all, some = all && covers(open, wanted), some || len(open) > 0
	}
	switch {
	case all:
	case !known && slices.ContainsFunc(permits, func(p Permit) bool { return len(p.Addresses) > 0 && !p.admits(nil, addresses[0]) }):
		if _, ok := need(e, peer.Addresses); ok {
			e.report(NotChecked, fmt.Sprintf("A rule goes by address, and the subnets of %s could not be found.", peer.Name), "Check that they exist.")
		}
	case slices.ContainsFunc(permits, func(p Permit) bool { return len(p.PrefixLists) > 0 }):
		e.report(NotChecked, fmt.Sprintf("%s on %s, unless by a prefix list, which doctor doesn't read.", problem, wanted), fix)
	case some:
		e.report(Warning, fmt.Sprintf("%s on %s for every address and port, so checks may time out.", problem, wanted), fix)
	default:
		e.report(Fault, fmt.Sprintf("%s on %s, so every check would time out.", problem, wanted), fix)
	}
}

func (p Permit) admits(groups []string, address netip.Prefix) bool {
	return slices.ContainsFunc(p.Groups, func(id string) bool { return slices.Contains(groups, id) }) ||
		slices.ContainsFunc(p.Addresses, func(block netip.Prefix) bool { return block.Bits() <= address.Bits() && block.Contains(address.Addr()) })
}

func covers(open []Ports, wanted Ports) bool {
	slices.SortFunc(open, func(a, b Ports) int { return a.From - b.From })
	next := wanted.From
	for _, ports := range open {
		if ports.From <= next {
			next = max(next, ports.To+1)
		}
	}
	return next > wanted.To
}
