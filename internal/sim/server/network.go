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

// subnets are the subnets in which the fixtures put load balancers and tasks.
var subnets = []string{"subnet-0aa11bb22cc33dd44", "subnet-0ee55ff66aa77bb88"}

// createNetwork creates subnets and security groups that let a probe reach the tasks. The CIDR ranges are only
// described; nothing is ever sent to them.
func (srv *Server) createNetwork(context.Context) error {
	all, groups := subnets, []string{fixtures.SecurityGroup}
	for _, name := range append([]string{""}, slices.Sorted(maps.Keys(srv.config.Networks))...) {
		if network := srv.config.NetworkOf(config.Service{Network: name}); network != nil {
			all, groups = slices.Concat(all, network.Subnets), append(groups, network.SecurityGroups...)
		}
	}
	for i, id := range all {
		srv.box.PutSubnet(id, fmt.Sprintf("127.0.%d.0/24", i%256))
	}
	for _, id := range groups {
		group := ec2.SecurityGroup{ID: id, Egress: []ec2.Rule{ec2.AllowAllRule()}}
		if id == fixtures.SecurityGroup {
			// Allow all sources, because the load balancers have this group too, and a hook outside the VPC calls their
			// test listeners.
			group.Ingress = []ec2.Rule{{Protocol: "tcp", ToPort: math.MaxUint16, CIDRs: []string{"0.0.0.0/0"}}}
		}
		srv.box.PutSecurityGroup(group)
	}
	return nil
}
