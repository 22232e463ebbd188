package scaffold

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/config"
)

// writeTopLevel writes the account, the region and the probes' networks, and returns the default VPC that it chose, if any. It
// adds none of them to a file that already has services, because they would change how those services behave.
func (p *Proposal) writeTopLevel(services []Service) (vpc string) {
	if len(p.want.Services) > 0 {
		if p.want.Account == "" {
			p.Review = append(p.Review, fmt.Sprintf("it is bound to no account; if it is only for this one, add account: %q and region: %s", p.location.Account, p.location.Region))
		}
		if p.want.Network == nil && slices.ContainsFunc(services, func(s Service) bool { return p.checksNeedRoute(s) && !s.hasTestRoute() }) {
			p.Review = append(p.Review, "it has no network, without which checks can't reach a service that has no test listener")
		}
		return ""
	}
	if p.want.Account == "" || p.want.Region == "" {
		p.top = comment(0, "The stack and every command refuse any other account or region.")
		if p.want.Account == "" {
			p.want.Account, p.top = p.location.Account, append(p.top, line{0, "account: " + scalar(p.location.Account)})
		}
		if p.want.Region == "" {
			p.want.Region, p.top = p.location.Region, append(p.top, line{0, "region: " + scalar(p.location.Region)})
		}
		p.top = append(p.top, line{})
	}
	if p.want.Network != nil {
		return ""
	}
	return p.writeNetworks(services)
}

// writeNetworks writes a network for each VPC, copied from one service in that VPC. The VPC with the most services gets the
// default network, and is returned.
func (p *Proposal) writeNetworks(services []Service) (vpc string) {
	flag := func(depth int, text string) {
		p.Review, p.top = append(p.Review, text), append(p.top, reviewComment(depth, text)...)
	}
	count := map[string]int{}
	var withNetwork []Service
	for _, s := range services {
		// Without a target group, the VPC is unknown.
		if s.Placement.VPC != "" {
			count[s.Placement.VPC]++
		}
		if len(s.Placement.Subnets) > 0 && len(s.Placement.SecurityGroups) > 0 {
			withNetwork = append(withNetwork, s)
		}
	}
	if len(withNetwork) == 0 {
		flag(0, "no subnets were found for the probe; add network, or checks can only go through a test listener")
		p.top = append(p.top, line{0, "# network: {subnets: [subnet-...], security_groups: [sg-...]}"}, line{})
		return ""
	}
	write := func(depth int, key string, source Service) *config.Network {
		placement := source.Placement
		flag(depth, fmt.Sprintf("%s is copied from %s; every service in it must admit these security groups, or better one that you make for the probe", key, source.Label()))
		p.top = append(p.top, line{depth, scalar(key) + ":"}, line{depth + 1, "subnets: " + flowList(placement.Subnets)}, line{depth + 1, "security_groups: " + flowList(placement.SecurityGroups)})
		return &config.Network{Subnets: placement.Subnets, SecurityGroups: placement.SecurityGroups}
	}
	slices.SortStableFunc(withNetwork, func(a, b Service) int { return cmp.Compare(count[b.Placement.VPC], count[a.Placement.VPC]) })
	vpc = withNetwork[0].Placement.VPC
	p.top = append(p.top, comment(0, "Where the probe runs, to check what a release starts.")...)
	p.want.Network = write(0, "network", withNetwork[0])

	more := map[string]*config.Network{}
	for _, s := range withNetwork {
		// A file can have only one networks key, and the VPCs of its existing networks are unknown. So a file that has the key
		// gets no more networks.
		if other := s.Placement.VPC; other != "" && other != vpc && more[other] == nil && p.file.Config.Networks == nil && len(more) < config.MaxNetworks {
			if len(more) == 0 {
				p.top, p.want.Networks = append(p.top, line{0, "networks:"}), more
			}
			more[other] = write(1, other, s)
		}
	}
	p.top = append(p.top, line{})
	return vpc
}
