package collect

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/aws/ec2"
	"github.com/cutover/cutover/internal/aws/ecs"
	"github.com/cutover/cutover/internal/cli/doctor"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reachability"
)

func (s *scan) readNetwork(service *doctor.Service) {
	facts, cluster := service.ECS, service.Config.ECS.Cluster
	next := facts.NextRevision()
	onHosts := next != nil && next.OnHostNetwork()
	if onHosts {
		hosts := s.hosts(cluster)
		facts.HostCount = doctor.Fetched[int]{Value: len(hosts.Value), Err: hosts.Err}
	}
	network := s.facts.NetworkOf(service.Config)
	if network == nil || s.facts.ChecksVia(*service) != config.ViaTasks {
		return
	}
	facts.Probe = new(s.peer("the probe", network.SecurityGroups, network.Subnets))
	if onHosts {
		facts.Tasks = s.hostPeers(cluster)
	} else if running := facts.Service.Value; running != nil {
		facts.Tasks.Value = []doctor.Peer{s.peer("the tasks", running.SecurityGroups, running.Subnets)}
	}
}

func (s *scan) peer(name string, groups, subnets []string) doctor.Peer {
	return doctor.Peer{Name: name, GroupIDs: groups, Groups: s.securityGroups(groups), Addresses: s.subnets(subnets)}
}

// hostPeers returns one peer for each distinct set of security groups among a cluster's hosts.
func (s *scan) hostPeers(cluster string) doctor.Fetched[[]doctor.Peer] {
	const action = "ec2:DescribeInstances"
	return readOnce(s, action, cluster, func() doctor.Fetched[[]doctor.Peer] {
		hosts := s.hosts(cluster)
		if len(hosts.Value) == 0 {
			return failed[[]doctor.Peer](hosts.Err)
		}
		instances, err := ecs.New(s.aws).Instances(s.ctx, cluster, hosts.Value)
		if err != nil {
			return fetched[[]doctor.Peer](nil, "ecs:DescribeContainerInstances", err)
		}
		sets, err := ec2.New(s.aws).HostPeers(s.ctx, slices.Collect(maps.Values(instances)))
		var peers []doctor.Peer
		for _, set := range sets {
			peer := s.peer(set.Name, set.GroupIDs, nil)
			peer.Addresses.Value = set.Addresses
			peers = append(peers, peer)
		}
		return fetched(peers, action, err)
	})
}

func (s *scan) securityGroups(ids []string) doctor.Fetched[[]reachability.SecurityGroup] {
	const action = "ec2:DescribeSecurityGroups"
	return readOnce(s, action, strings.Join(distinct(ids), " "), func() doctor.Fetched[[]reachability.SecurityGroup] {
		groups, err := ec2.New(s.aws).SecurityGroups(s.ctx, ids)
		return fetched(groups, action, err)
	})
}

func (s *scan) subnets(ids []string) doctor.Fetched[[]netip.Prefix] {
	const action = "ec2:DescribeSubnets"
	return readOnce(s, action, strings.Join(distinct(ids), " "), func() doctor.Fetched[[]netip.Prefix] {
		blocks, err := ec2.New(s.aws).Subnets(s.ctx, ids)
		return fetched(blocks, action, err)
	})
}
