package elb

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const (
	application = "application"
	network     = "network"

	// VPCs are not simulated, so every load balancer reports this VPC. An Application Load Balancer that is given no
	// security group gets this one.
	defaultVPC           = "vpc-00000000000000000"
	defaultSecurityGroup = "sg-00000000000000000"
)

type balancerSettings struct {
	Type          string
	Scheme        string
	IPAddressType string `xml:"IpAddressType"`
	SourceNAT     string `xml:"EnablePrefixForIpv6SourceNat,omitempty"`
	OwnedPool     string `xml:"CustomerOwnedIpv4Pool,omitempty"`
	IPAMPool      *struct {
		ID string `xml:"Ipv4IpamPoolId"`
	} `xml:"IpamPools"`
	SecurityGroups wire.List[string] `xml:",omitempty"`
}

type loadBalancer struct {
	resource
	balancerSettings
	ARN          string    `xml:"LoadBalancerArn"`
	Name         string    `xml:"LoadBalancerName"`
	DNSName      string    `xml:"DNSName"`
	HostedZoneID string    `xml:"CanonicalHostedZoneId"`
	Created      time.Time `xml:"CreatedTime"`
	VPC          string    `xml:"VpcId"`
	State        string    `xml:"State>Code"`
	PrivateLink  string    `xml:"EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic,omitempty"`
	Zones        zones     `xml:"AvailabilityZones"`

	listeners []*listener
	// address is the loopback IP address on which the listeners open their configured ports. It may be empty.
	address string
}

type zones = wire.List[zone]

type zone struct {
	Name      string             `xml:"ZoneName"`
	Subnet    string             `xml:"SubnetId"`
	Addresses wire.List[address] `xml:"LoadBalancerAddresses"`
}

type address struct {
	Allocation  string `xml:"AllocationId,omitempty"`
	PrivateIPv4 string `xml:"PrivateIPv4Address,omitempty"`
	IPv6        string `xml:"IPv6Address,omitempty"`
}

type subnetMapping struct {
	address
	Subnet string `query:"SubnetId"`
}

type balancerInput struct {
	balancerSettings
	ARN            string `query:"LoadBalancerArn"`
	Name           string
	PrivateLink    string `query:"EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic"`
	Subnets        []string
	SubnetMappings []subnetMapping
	Tags           keyValues
}

type balancersOutput struct {
	LoadBalancers wire.List[*loadBalancer]
	NextMarker    string `xml:",omitempty"`
}

func (s *Service) handleLoadBalancers() {
	wire.HandleQuery(s.api, "CreateLoadBalancer", s.createLoadBalancer)
	wire.HandleQuery(s.api, "DescribeLoadBalancers", s.describeLoadBalancers)
	wire.HandleQuery(s.api, "DeleteLoadBalancer", s.deleteLoadBalancer)
	wire.HandleQuery(s.api, "SetSecurityGroups", s.setSecurityGroups)
	wire.HandleQuery(s.api, "SetSubnets", s.setSubnets)
	wire.HandleQuery(s.api, "SetIpAddressType", s.setIPAddressType)
	wire.HandleQuery(s.api, "DescribeCapacityReservation", s.describeCapacityReservation)
}

func checkIPAddressType(value string) error {
	return oneOf("ipAddressType", value, "ipv4", "dualstack", "dualstack-without-public-ipv4")
}

func (s *Service) createLoadBalancer(in balancerInput) (out balancersOutput, _ error) {
	in.Type = cmp.Or(in.Type, application)
	in.Scheme = cmp.Or(in.Scheme, "internet-facing")
	in.IPAddressType = cmp.Or(in.IPAddressType, "ipv4")
	in.SourceNAT = cmp.Or(in.SourceNAT, "off")
	if in.Type == application && len(in.SecurityGroups) == 0 {
		in.SecurityGroups = []string{defaultSecurityGroup}
	}
	placed, err := s.zonesFor(in.Type, in)
	if err := cmp.Or(
		balancerKind.checkName(in.Name), oneOf("type", in.Type, application, network),
		oneOf("scheme", in.Scheme, "internet-facing", "internal"), checkIPAddressType(in.IPAddressType),
		checkTags(nil, in.Tags), err,
	); err != nil {
		return out, err
	}
	if strings.HasPrefix(in.Name, "internal-") {
		return out, invalid("The load balancer name '%s' cannot begin with 'internal-'", in.Name)
	}
	if b, ok := s.balancers.byName[in.Name]; ok {
		if !same(b.balancerSettings, in.balancerSettings) || !same(b.Zones, placed) {
			return out, wire.Errorf("DuplicateLoadBalancerName", "A load balancer with the same name '%s' exists, but with different settings", in.Name)
		}
		return balancersOutput{LoadBalancers: []*loadBalancer{b}}, nil
	}

	id := s.cloud.ID(cloud.Hex, 16)
	b := &loadBalancer{
		balancerSettings: in.balancerSettings, Name: in.Name, Zones: placed,
		Created: s.cloud.Now().Truncate(time.Millisecond), VPC: defaultVPC, State: "active",
	}
	if in.Type == application {
		b.ARN, b.HostedZoneID = s.arn("loadbalancer/app/"+in.Name+"/"+id), "Z35SXDOTRQ7X7K"
		b.DNSName = fmt.Sprintf("%s-%s.%s.elb.amazonaws.com", in.Name, s.cloud.ID(cloud.Digits, 10), s.cloud.Region)
		if in.Scheme == "internal" {
			b.DNSName = "internal-" + b.DNSName
		}
	} else {
		b.ARN, b.HostedZoneID = s.arn("loadbalancer/net/"+in.Name+"/"+id), "Z26RNL4JYFTOTI"
		b.DNSName = fmt.Sprintf("%s-%s.elb.%s.amazonaws.com", in.Name, id, s.cloud.Region)
	}
	if s.NewAddress != nil {
		// Don't report an amazonaws.com name, because a client that dialled it would connect to a real host.
		b.address, _ = s.NewAddress() // On a system with no spare loopback address, the address stays empty.
		b.DNSName = cmp.Or(b.address, "127.0.0.1")
	}
	b.resource = resource{arn: b.ARN, name: b.Name, tags: in.Tags, attributes: balancerAttributes(in.balancerSettings)}
	s.balancers.add(b)
	return balancersOutput{LoadBalancers: []*loadBalancer{b}}, nil
}

// zonesFor validates the request's subnets, and puts each subnet in an Availability Zone of its own.
func (s *Service) zonesFor(balancerType string, in balancerInput) (zones, error) {
	if countTrue(len(in.Subnets) > 0, len(in.SubnetMappings) > 0) != 1 {
		return nil, invalid("You must specify either subnets or subnet mappings")
	}
	mappings := in.SubnetMappings
	for _, subnet := range in.Subnets {
		mappings = append(mappings, subnetMapping{Subnet: subnet})
	}
	if balancerType == application && len(mappings) < 2 {
		return nil, invalid("At least two subnets in two different Availability Zones must be specified")
	}
	var placed zones
	for i, m := range mappings {
		z := zone{Name: fmt.Sprintf("%s%c", s.cloud.Region, 'a'+i), Subnet: m.Subnet}
		if m.address != (address{}) {
			z.Addresses = []address{m.address}
		}
		placed = append(placed, z)
	}
	return placed, nil
}

func (s *Service) describeLoadBalancers(in struct {
	paging
	ARNs  []string `query:"LoadBalancerArns"`
	Names []string
}) (out balancersOutput, err error) {
	found := s.balancers.all
	switch {
	case len(in.ARNs) > 0 && len(in.Names) > 0:
		err = invalid("Load balancer names and load balancer ARNs cannot be specified at the same time")
	case len(in.ARNs) > 0:
		found, err = findAll(in.ARNs, s.balancers.get)
	case len(in.Names) > 0:
		found, err = findAll(in.Names, s.balancers.getByName)
	}
	if err != nil {
		return out, err
	}
	out.LoadBalancers, out.NextMarker, err = page(found, in.paging)
	return out, err
}

func (s *Service) deleteLoadBalancer(in balancerInput) (none, error) {
	b, ok := s.balancers.byARN[in.ARN]
	if !ok {
		return none{}, balancerKind.checkARN(in.ARN) // As on AWS, deleting a load balancer that doesn't exist succeeds.
	}
	if slices.Contains(b.attributes, keyValue{deletionProtection, "true"}) {
		return none{}, wire.Errorf("OperationNotPermitted", "Load balancer '%s' cannot be deleted because deletion protection is enabled", b.ARN)
	}
	for _, l := range b.listeners {
		s.removeListener(l)
	}
	s.balancers.remove(b)
	return none{}, nil
}

type securityGroupsOutput struct {
	IDs         wire.List[string] `xml:"SecurityGroupIds"`
	PrivateLink string            `xml:"EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic,omitempty"`
}

func (s *Service) setSecurityGroups(in balancerInput) (out securityGroupsOutput, _ error) {
	b, err := s.balancers.get(in.ARN)
	if err != nil {
		return out, err
	}
	if len(b.SecurityGroups) == 0 {
		return out, misconfigured("Security groups cannot be set on a Network Load Balancer that was created without any")
	}
	if len(in.SecurityGroups) == 0 {
		return out, invalid("At least one security group must be specified")
	}
	b.SecurityGroups, b.PrivateLink = in.SecurityGroups, cmp.Or(in.PrivateLink, b.PrivateLink)
	return securityGroupsOutput{b.SecurityGroups, b.PrivateLink}, nil
}

type addressingOutput struct {
	Zones         zones  `xml:"AvailabilityZones,omitempty"`
	IPAddressType string `xml:"IpAddressType"`
}

func (s *Service) setSubnets(in balancerInput) (out addressingOutput, _ error) {
	b, err := s.balancers.get(in.ARN)
	if err != nil {
		return out, err
	}
	addressType := cmp.Or(in.IPAddressType, b.IPAddressType)
	placed, err := s.zonesFor(b.Type, in)
	if err := cmp.Or(err, checkIPAddressType(addressType)); err != nil {
		return out, err
	}
	b.Zones, b.IPAddressType, b.SourceNAT = placed, addressType, cmp.Or(in.SourceNAT, b.SourceNAT)
	return addressingOutput{b.Zones, b.IPAddressType}, nil
}

func (s *Service) setIPAddressType(in balancerInput) (out addressingOutput, _ error) {
	b, err := s.balancers.get(in.ARN)
	if err := cmp.Or(err, checkIPAddressType(in.IPAddressType)); err != nil {
		return out, err
	}
	b.IPAddressType = in.IPAddressType
	return addressingOutput{IPAddressType: b.IPAddressType}, nil
}

// capacityOutput is the DescribeCapacityReservation response for a load balancer with no reservation.
type capacityOutput struct{ DecreaseRequestsRemaining int }

func (s *Service) describeCapacityReservation(in balancerInput) (capacityOutput, error) {
	_, err := s.balancers.get(in.ARN)
	return capacityOutput{DecreaseRequestsRemaining: 2}, err
}
