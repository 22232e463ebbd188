package ec2

import (
	"maps"
	"slices"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// SecurityGroup is a group that DescribeSecurityGroups returns. The simulator does not filter traffic by it.
type SecurityGroup struct {
	ID              string
	Ingress, Egress []Rule
}

// Rule is a security group rule. It allows traffic from or to its groups, CIDR blocks and prefix lists.
type Rule struct {
	// Protocol is tcp, udp, or -1 for every protocol and port.
	Protocol                   string
	FromPort, ToPort           int
	Groups, CIDRs, PrefixLists []string
}

// AllowAllRule returns the rule that allows all traffic, which AWS gives a new security group for egress.
func AllowAllRule() Rule { return Rule{Protocol: "-1", CIDRs: []string{"0.0.0.0/0"}} }

// PutSecurityGroup adds a security group, or replaces the group that has the same id. The caller holds the lock.
func (s *Service) PutSecurityGroup(group SecurityGroup) { s.groups[group.ID] = group }

// PutSubnet adds a subnet, or replaces the subnet that has the same id. The caller holds the lock.
func (s *Service) PutSubnet(id, cidr string) { s.subnets[id] = cidr }

// APIWithNetwork returns API's operations plus DescribeSecurityGroups and DescribeSubnets. They are separate because
// they would hide the groups and subnets that Terraform has created in a fallback emulator.
func (s *Service) APIWithNetwork() wire.API {
	api := s.api()
	wire.HandleQuery(api, "DescribeSecurityGroups", s.describeSecurityGroups)
	wire.HandleQuery(api, "DescribeSubnets", s.describeSubnets)
	return api
}

type filter struct {
	Name   string
	Values []string `query:"Value"`
}

// selectIDs returns the ids of the resources that a Describe call asks for. As on EC2, an unknown id is an error if the
// request lists it directly, but not if it is the value of a filter.
func selectIDs[T any](all map[string]T, ids []string, filters []filter, idFilter, notFound string) ([]string, error) {
	for _, id := range ids {
		if _, ok := all[id]; !ok {
			return nil, wire.Errorf(notFound, "The ID '%s' does not exist", id)
		}
	}
	if len(ids) == 0 {
		ids = slices.Sorted(maps.Keys(all))
	}
	for _, f := range filters {
		if f.Name != idFilter {
			return nil, wire.Errorf("InvalidParameterValue", "the simulator does not implement the filter %q", f.Name)
		}
		ids = slices.DeleteFunc(ids, func(id string) bool { return !slices.Contains(f.Values, id) })
	}
	return ids, nil
}

type groupRef struct {
	ID string `xml:"groupId"`
}

type addressRange struct {
	CIDR string `xml:"cidrIp"`
}

type prefixList struct {
	ID string `xml:"prefixListId"`
}

type permission struct {
	Protocol    string         `xml:"ipProtocol"`
	FromPort    *int           `xml:"fromPort"`
	ToPort      *int           `xml:"toPort"`
	Groups      []groupRef     `xml:"groups>item"`
	Ranges      []addressRange `xml:"ipRanges>item"`
	PrefixLists []prefixList   `xml:"prefixListIds>item"`
}

func groupRefs(ids []string) (refs []groupRef) {
	for _, id := range ids {
		refs = append(refs, groupRef{id})
	}
	return refs
}

func permissions(rules []Rule) (all []permission) {
	for _, rule := range rules {
		p := permission{Protocol: rule.Protocol, Groups: groupRefs(rule.Groups)}
		if rule.Protocol != "-1" {
			p.FromPort, p.ToPort = &rule.FromPort, &rule.ToPort
		}
		for _, cidr := range rule.CIDRs {
			p.Ranges = append(p.Ranges, addressRange{cidr})
		}
		for _, id := range rule.PrefixLists {
			p.PrefixLists = append(p.PrefixLists, prefixList{id})
		}
		all = append(all, p)
	}
	return all
}

type groupView struct {
	ID      string       `xml:"groupId"`
	Owner   string       `xml:"ownerId"`
	Ingress []permission `xml:"ipPermissions>item"`
	Egress  []permission `xml:"ipPermissionsEgress>item"`
}

type groupsOutput struct {
	Groups []groupView `xml:"securityGroupInfo>item"`
}

func (s *Service) describeSecurityGroups(in struct {
	IDs     []string `query:"GroupId"`
	Filters []filter `query:"Filter"`
}) (out groupsOutput, _ error) {
	ids, err := selectIDs(s.groups, in.IDs, in.Filters, "group-id", "InvalidGroup.NotFound")
	for _, id := range ids {
		out.Groups = append(out.Groups, groupView{id, s.cloud.Account, permissions(s.groups[id].Ingress), permissions(s.groups[id].Egress)})
	}
	return out, err
}

type subnetView struct {
	ID   string `xml:"subnetId"`
	CIDR string `xml:"cidrBlock"`
}

type subnetsOutput struct {
	Subnets []subnetView `xml:"subnetSet>item"`
}

func (s *Service) describeSubnets(in struct {
	IDs     []string `query:"SubnetId"`
	Filters []filter `query:"Filter"`
}) (out subnetsOutput, _ error) {
	ids, err := selectIDs(s.subnets, in.IDs, in.Filters, "subnet-id", "InvalidSubnetID.NotFound")
	for _, id := range ids {
		out.Subnets = append(out.Subnets, subnetView{id, s.subnets[id]})
	}
	return out, err
}
