package scaffold

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/config"
)

// chooseNetworks returns the network key for each VPC that doesn't use the default network, and comments that say which
// networks the installation needs. A network is the installation's, and must be there before a plan that names it, so
// none is written as code.
func (p *Proposal) chooseNetworks(services []Service, to Destination) (names map[string]string, advice string) {
	installed, byVPC := p.file.Config, map[string][]Service{}
	for _, s := range services {
		if s.Placement.VPC != "" {
			byVPC[s.Placement.VPC] = append(byVPC[s.Placement.VPC], s)
		}
	}
	vpcs := slices.Sorted(maps.Keys(byVPC))
	slices.SortStableFunc(vpcs, func(a, b string) int { return cmp.Compare(len(byVPC[b]), len(byVPC[a])) })
	names, defaultTaken := map[string]string{}, false
	vpcs = slices.DeleteFunc(vpcs, func(vpc string) bool {
		name, found := installedNetwork(installed, vpc, byVPC[vpc])
		names[vpc], defaultTaken = name, defaultTaken || found && name == ""
		return found
	})

	var notes []string
	note := func(text string, code []line) {
		p.Review = append(p.Review, text)
		lines := reviewComment(0, text)
		for l := range strings.Lines(renderHCL(code)) {
			lines = append(lines, line{0, "#   " + strings.TrimSuffix(l, "\n")})
		}
		notes = append(notes, plainStyle.render(lines))
	}
	for i, vpc := range vpcs {
		ids, origin := probePlacement(byVPC[vpc])
		call := block("module "+hclString("cutover_"+vpc), slices.Concat([]line{set("source", to.source("network")), set("name", hclString(installed.Name)), set("network", hclString(vpc))}, ids)...)
		switch {
		case i > 0 || defaultTaken:
			names[vpc] = vpc
			note(fmt.Sprintf("checks need a probe in %s, so first apply terraform/network beside the installation; %s", vpc, origin), call)
		case installed.Network == nil:
			note(fmt.Sprintf("checks need a probe in %s, so first give terraform/install a network; %s", vpc, origin), block("network =", ids...))
		default:
			note(fmt.Sprintf("the installation's default network must reach %s; if it doesn't, first apply terraform/network beside the installation, and add network = %q to the config of each service there; %s", vpc, vpc, origin), call)
		}
	}
	return names, strings.Join(notes, "\n")
}

// installedNetwork returns the name of a network that is named after the VPC, or shares a subnet with one of its services.
func installedNetwork(installed *config.Config, vpc string, services []Service) (name string, found bool) {
	networks := map[string]*config.Network{"": installed.Network}
	maps.Copy(networks, installed.Networks)
	for _, name := range slices.Sorted(maps.Keys(networks)) {
		for _, s := range services {
			if n := networks[name]; n != nil && (name == vpc || slices.ContainsFunc(n.Subnets, func(id string) bool { return slices.Contains(s.Placement.Subnets, id) })) {
				return name, true
			}
		}
	}
	return "", false
}

// probePlacement returns the subnets and security groups for a probe beside the services, and says where they are from.
func probePlacement(services []Service) (ids []line, origin string) {
	at, origin := Placement{Subnets: []string{"subnet-..."}, SecurityGroups: []string{"sg-..."}}, "no subnets were found, so fill in some that reach the services"
	if i := slices.IndexFunc(services, func(s Service) bool { return len(s.Placement.Subnets) > 0 && len(s.Placement.SecurityGroups) > 0 }); i >= 0 {
		at, origin = services[i].Placement, "the ids are copied from "+services[i].Label()+", and every service there must admit these security groups"
	}
	return []line{set("subnets", hclStrings(at.Subnets)), set("security_groups", hclStrings(at.SecurityGroups))}, origin
}
