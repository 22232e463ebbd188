package adopt

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/config"
)

// writeTop binds the file and places the hook, and returns the VPC that it chose, if any. A file
// that has services gets neither, since both would change what those do.
func (p *Plan) writeTop(services []Service) (vpc string) {
	if len(p.want.Services) > 0 {
		if p.want.Account == "" {
			p.Review = append(p.Review, fmt.Sprintf("it is bound to no account; if it is only for this one, add account: %q and region: %s", p.home.Account, p.home.Region))
		}
		if p.want.Network == nil && slices.ContainsFunc(services, func(s Service) bool { return p.hookMustReach(s) && !s.hasTestRoute() }) {
			p.Review = append(p.Review, "it has no network, without which checks can't reach a service that has no test listener")
		}
		return ""
	}
	if p.want.Account == "" || p.want.Region == "" {
		p.top = comment(0, "The stack and every command refuse any other account or region.")
		if p.want.Account == "" {
			p.want.Account, p.top = p.home.Account, append(p.top, line{0, "account: " + scalar(p.home.Account)})
		}
		if p.want.Region == "" {
			p.want.Region, p.top = p.home.Region, append(p.top, line{0, "region: " + scalar(p.home.Region)})
		}
		p.top = append(p.top, line{})
	}
	if p.want.Network != nil {
		return ""
	}
	return p.writeNetwork(services)
}

// writeNetwork borrows a service's, in the VPC that has most of them.
func (p *Plan) writeNetwork(services []Service) (vpc string) {
	flag := func(text string) {
		p.Review, p.top = append(p.Review, text), append(p.top, reviewComment(0, text)...)
	}
	count := map[string]int{}
	var placed []Service
	for _, s := range services {
		// Without a target group, the VPC is unknown.
		if s.Placement.VPC != "" {
			count[s.Placement.VPC]++
		}
		if len(s.Placement.Subnets) > 0 && len(s.Placement.SecurityGroups) > 0 {
			placed = append(placed, s)
		}
	}
	if len(placed) == 0 {
		flag("no subnets were found for the hook; add network, or checks can only go through a test listener")
		p.top = append(p.top, line{0, "# network: {subnets: [subnet-...], security_groups: [sg-...]}"}, line{})
		return ""
	}
	public := map[bool]int{true: 1}
	model := slices.MinFunc(placed, func(a, b Service) int {
		return cmp.Or(cmp.Compare(count[b.Placement.VPC], count[a.Placement.VPC]), cmp.Compare(public[a.Placement.Public], public[b.Placement.Public]))
	})
	at := model.Placement
	p.top = append(p.top, comment(0, "Where the hook runs, to check what a release starts.")...)
	flag(fmt.Sprintf("network is copied from %s; every service must admit these security groups, or better one that you make for the hook", model.Label()))
	if at.Public {
		flag("the subnets of network look public, and a Lambda function reaches AWS only through a NAT gateway or VPC endpoints")
	}
	p.want.Network = &config.Network{Subnets: at.Subnets, SecurityGroups: at.SecurityGroups}
	p.top = append(p.top, line{0, "network:"}, line{1, "subnets: " + list(at.Subnets)}, line{1, "security_groups: " + list(at.SecurityGroups)}, line{})
	return at.VPC
}
