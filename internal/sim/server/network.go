package server

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/sim/fakeaws/ec2"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
)

// subnets are where the blueprint puts load balancers and tasks.
var subnets = []string{"subnet-0aa11bb22cc33dd44", "subnet-0ee55ff66aa77bb88"}

// createNetwork describes a VPC in which a probe may reach the tasks. Nothing is ever sent to its ranges.
func (p *Server) createNetwork(context.Context) error {
	all, groups := subnets, []string{fixtures.SecurityGroup}
	for _, name := range append([]string{""}, slices.Sorted(maps.Keys(p.config.Networks))...) {
		if network := p.config.NetworkOf(config.Service{Network: name}); network != nil {
			all, groups = slices.Concat(all, network.Subnets), append(groups, network.SecurityGroups...)
		}
	}
	for i, id := range all {
		p.box.PutSubnet(id, fmt.Sprintf("127.0.%d.0/24", i%256))
	}
	for _, id := range groups {
		group := ec2.SecurityGroup{ID: id, Egress: []ec2.Rule{ec2.Everything()}}
		if id == fixtures.SecurityGroup {
			// The load balancers have this group too, and a hook outside the VPC calls their test listeners.
			group.Ingress = []ec2.Rule{{Protocol: "tcp", ToPort: math.MaxUint16, CIDRs: []string{"0.0.0.0/0"}}}
		}
		p.box.PutSecurityGroup(group)
	}
	return nil
}
