package ec2

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/domain/reachability"
)

// idFilter selects resources by id. Passing the ids directly would fail the whole call if one of them didn't exist.
func idFilter(name string, ids []string) []types.Filter {
	return []types.Filter{{Name: &name, Values: ids}}
}

// SecurityGroups returns the groups with their TCP rules. It omits groups that don't exist.
func (c *Client) SecurityGroups(ctx context.Context, ids []string) (groups []reachability.SecurityGroup, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	pages := ec2.NewDescribeSecurityGroupsPaginator(c.api, &ec2.DescribeSecurityGroupsInput{Filters: idFilter("group-id", ids)})
	all, err := awsapi.Collect(ctx, pages, func(page *ec2.DescribeSecurityGroupsOutput) []types.SecurityGroup { return page.SecurityGroups })
	for _, g := range all {
		groups = append(groups, reachability.SecurityGroup{ID: aws.ToString(g.GroupId), Ingress: groupRules(g.IpPermissions), Egress: groupRules(g.IpPermissionsEgress)})
	}
	return groups, awsapi.Wrap(err, "describe security groups")
}

func groupRules(permissions []types.IpPermission) (all []reachability.GroupRule) {
	for _, p := range permissions {
		rule := reachability.GroupRule{Ports: reachability.Ports{From: int(aws.ToInt32(p.FromPort)), To: int(aws.ToInt32(p.ToPort))}, IPv6: len(p.Ipv6Ranges) > 0}
		switch aws.ToString(p.IpProtocol) {
		case "-1":
			rule.Ports = reachability.Ports{From: 0, To: 65535}
		case "tcp", "6":
		default:
			continue
		}
		for _, pair := range p.UserIdGroupPairs {
			rule.Groups = append(rule.Groups, aws.ToString(pair.GroupId))
		}
		for _, block := range p.IpRanges {
			if prefix, err := netip.ParsePrefix(aws.ToString(block.CidrIp)); err == nil {
				rule.Addresses = append(rule.Addresses, prefix)
			}
		}
		for _, list := range p.PrefixListIds {
			rule.PrefixLists = append(rule.PrefixLists, aws.ToString(list.PrefixListId))
		}
		all = append(all, rule)
	}
	return all
}

// Subnets returns the subnets' IPv4 CIDR blocks. It returns none unless it finds a block for every subnet.
func (c *Client) Subnets(ctx context.Context, ids []string) (blocks []netip.Prefix, err error) {
	if ids = slices.Compact(slices.Sorted(slices.Values(ids))); len(ids) == 0 {
		return nil, nil
	}
	pages := ec2.NewDescribeSubnetsPaginator(c.api, &ec2.DescribeSubnetsInput{Filters: idFilter("subnet-id", ids)})
	all, err := awsapi.Collect(ctx, pages, func(page *ec2.DescribeSubnetsOutput) []types.Subnet { return page.Subnets })
	for _, subnet := range all {
		if block, err := netip.ParsePrefix(aws.ToString(subnet.CidrBlock)); err == nil {
			blocks = append(blocks, block)
		}
	}
	if len(blocks) < len(ids) {
		blocks = nil
	}
	return blocks, awsapi.Wrap(err, "describe subnets")
}

// HostPeers returns one peer for each distinct set of security groups among the instances. It doesn't read the groups' rules.
func (c *Client) HostPeers(ctx context.Context, instanceIDs []string) (peers []reachability.Peer, err error) {
	// A host outside EC2 has an id that doesn't start with "i-", and has no security group.
	hosts, err := c.Instances(ctx, slices.DeleteFunc(slices.Sorted(slices.Values(instanceIDs)), func(id string) bool { return !strings.HasPrefix(id, "i-") }))
	for _, id := range slices.Sorted(maps.Keys(hosts)) {
		host := hosts[id]
		i := slices.IndexFunc(peers, func(p reachability.Peer) bool { return slices.Equal(p.GroupIDs, host.SecurityGroups) })
		if i < 0 {
			i, peers = len(peers), append(peers, reachability.Peer{Name: "the hosts", GroupIDs: host.SecurityGroups})
		}
		if address, err := netip.ParseAddr(host.Address); err == nil && address.Is4() {
			peers[i].Addresses = append(peers[i].Addresses, netip.PrefixFrom(address, address.BitLen()))
		}
	}
	return peers, err
}
