package survey

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/doctor"
	"github.com/cutover/cutover/internal/platform/awsapi"
	"github.com/cutover/cutover/internal/platform/ecs"
)

func (s *survey) ec2() *ec2.Client { return ec2.NewFromConfig(s.aws) }

func (s *survey) readNetwork(service *doctor.Service) {
	facts, cluster := service.ECS, service.Config.ECS.Cluster
	next := facts.Next()
	onHosts := next != nil && next.OnHostNetwork()
	if onHosts {
		hosts := s.hosts(cluster)
		facts.Hosts = doctor.Reading[int]{Value: len(hosts.Value), Unread: hosts.Unread}
	}
	network := s.facts.Config.Network
	if network == nil || s.facts.ChecksVia(*service) != config.ViaTasks {
		return
	}
	facts.Hook = new(s.peer("the hook", network.SecurityGroups, network.Subnets))
	if onHosts {
		facts.Tasks = s.hostPeers(cluster)
	} else if running := facts.Service.Value; running != nil {
		facts.Tasks.Value = []doctor.Peer{s.peer("the tasks", running.SecurityGroups, running.Subnets)}
	}
}

func (s *survey) peer(name string, groups, subnets []string) doctor.Peer {
	return doctor.Peer{Name: name, GroupIDs: groups, Groups: s.securityGroups(groups), Addresses: s.subnets(subnets)}
}

// hostPeers has a peer for each set of security groups that a cluster's hosts have.
func (s *survey) hostPeers(cluster string) doctor.Reading[[]doctor.Peer] {
	const action = "ec2:DescribeInstances"
	return once(s, action, cluster, func() doctor.Reading[[]doctor.Peer] {
		hosts := s.hosts(cluster)
		if len(hosts.Value) == 0 {
			return unread[[]doctor.Peer](hosts.Unread)
		}
		instances, err := ecs.New(s.aws).Instances(s.ctx, cluster, hosts.Value)
		// A host outside EC2 has an id of another kind, and no security group.
		ids := slices.DeleteFunc(slices.Sorted(maps.Values(instances)), func(id string) bool { return !strings.HasPrefix(id, "i-") })
		if err != nil || len(ids) == 0 {
			return reading[[]doctor.Peer](nil, "ecs:DescribeContainerInstances", err)
		}
		var peers []doctor.Peer
		err = awsapi.EachPage(s.ctx, ec2.NewDescribeInstancesPaginator(s.ec2(), &ec2.DescribeInstancesInput{InstanceIds: ids}), func(page *ec2.DescribeInstancesOutput) {
			for _, reservation := range page.Reservations {
				for _, instance := range reservation.Instances {
					peers = s.withHost(peers, instance)
				}
			}
		})
		return reading(peers, action, err)
	})
}

func (s *survey) withHost(peers []doctor.Peer, host types.Instance) []doctor.Peer {
	var groups []string
	for _, group := range host.SecurityGroups {
		groups = append(groups, aws.ToString(group.GroupId))
	}
	slices.Sort(groups)
	i := slices.IndexFunc(peers, func(p doctor.Peer) bool { return slices.Equal(p.GroupIDs, groups) })
	if i < 0 {
		i, peers = len(peers), append(peers, s.peer("the hosts", groups, nil))
	}
	if address, err := netip.ParseAddr(aws.ToString(host.PrivateIpAddress)); err == nil {
		peers[i].Addresses.Value = append(peers[i].Addresses.Value, netip.PrefixFrom(address, address.BitLen()))
	}
	return peers
}

// byID is a filter, since asking by id fails the call for one that doesn't exist.
func byID(name string, ids []string) []types.Filter {
	return []types.Filter{{Name: &name, Values: ids}}
}

func (s *survey) securityGroups(ids []string) doctor.Reading[[]doctor.SecurityGroup] {
	const action = "ec2:DescribeSecurityGroups"
	if len(ids) == 0 {
		return doctor.Reading[[]doctor.SecurityGroup]{}
	}
	return once(s, action, strings.Join(distinct(ids), " "), func() doctor.Reading[[]doctor.SecurityGroup] {
		var groups []doctor.SecurityGroup
		pages := ec2.NewDescribeSecurityGroupsPaginator(s.ec2(), &ec2.DescribeSecurityGroupsInput{Filters: byID("group-id", ids)})
		err := awsapi.EachPage(s.ctx, pages, func(page *ec2.DescribeSecurityGroupsOutput) {
			for _, g := range page.SecurityGroups {
				groups = append(groups, doctor.SecurityGroup{ID: aws.ToString(g.GroupId), Ingress: permits(g.IpPermissions), Egress: permits(g.IpPermissionsEgress)})
			}
		})
		return reading(groups, action, err)
	})
}

func permits(permissions []types.IpPermission) (all []doctor.Permit) {
	for _, p := range permissions {
		permit := doctor.Permit{Ports: doctor.Ports{From: int(aws.ToInt32(p.FromPort)), To: int(aws.ToInt32(p.ToPort))}}
		switch aws.ToString(p.IpProtocol) {
		case "-1":
			permit.Ports = doctor.Ports{From: 0, To: 65535}
		case "tcp", "6":
		default:
			continue
		}
		for _, pair := range p.UserIdGroupPairs {
			permit.Groups = append(permit.Groups, aws.ToString(pair.GroupId))
		}
		for _, block := range p.IpRanges {
			if prefix, err := netip.ParsePrefix(aws.ToString(block.CidrIp)); err == nil {
				permit.Addresses = append(permit.Addresses, prefix)
			}
		}
		for _, list := range p.PrefixListIds {
			permit.PrefixLists = append(permit.PrefixLists, aws.ToString(list.PrefixListId))
		}
		all = append(all, permit)
	}
	return all
}

// subnets gives their IPv4 blocks, or none unless it finds them all.
func (s *survey) subnets(ids []string) doctor.Reading[[]netip.Prefix] {
	const action = "ec2:DescribeSubnets"
	if ids = distinct(ids); len(ids) == 0 {
		return doctor.Reading[[]netip.Prefix]{}
	}
	return once(s, action, strings.Join(ids, " "), func() doctor.Reading[[]netip.Prefix] {
		var blocks []netip.Prefix
		pages := ec2.NewDescribeSubnetsPaginator(s.ec2(), &ec2.DescribeSubnetsInput{Filters: byID("subnet-id", ids)})
		err := awsapi.EachPage(s.ctx, pages, func(page *ec2.DescribeSubnetsOutput) {
			for _, subnet := range page.Subnets {
				if block, err := netip.ParsePrefix(aws.ToString(subnet.CidrBlock)); err == nil {
					blocks = append(blocks, block)
				}
			}
		})
		if len(blocks) < len(ids) {
			blocks = nil
		}
		return reading(blocks, action, err)
	})
}
