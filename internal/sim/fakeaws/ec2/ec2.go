// Package ec2 simulates the parts of EC2 that ECS and Auto Scaling need: AMIs, launch templates, instances with a
// private address, and descriptions of security groups and subnets.
package ec2

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const (
	defaultAddress = "127.0.0.1"
	maxInstances   = 1000
)

// Service is the simulated EC2.
type Service struct {
	// Identify returns a caller's ARN. It is optional, must be set before API is called, and runs without the lock.
	Identify func(caller string) string
	// NewAddress, if set, gives a distinct address to each instance that one RunInstances call launches, so that they
	// can all listen on the same fixed port. A single instance gets 127.0.0.1, which every system has.
	NewAddress func() (string, error)

	cloud        *cloud.Cloud
	reservations []reservation
	groups       map[string]SecurityGroup
	images       map[string]*image
	templates    map[string]*template
	// tokens maps each client token to the request that first used it.
	tokens map[string]idempotentRequest
	// subnets maps a subnet's id to its CIDR block.
	subnets map[string]string
}

type reservation struct {
	ID        string     `xml:"reservationId"`
	Owner     string     `xml:"ownerId"`
	Instances []instance `xml:"instancesSet>item"`
}

type instance struct {
	ID         string     `xml:"instanceId"`
	ImageID    string     `xml:"imageId"`
	Type       string     `xml:"instanceType"`
	StateCode  int        `xml:"instanceState>code"`
	State      string     `xml:"instanceState>name"`
	PrivateIP  string     `xml:"privateIpAddress,omitempty"`
	SubnetID   string     `xml:"subnetId,omitempty"`
	Zone       string     `xml:"placement>availabilityZone"`
	LaunchTime time.Time  `xml:"launchTime"`
	Groups     []groupRef `xml:"groupSet>item"`
	Tags       tags       `xml:"tagSet>item"`
	// powerOff stops the program that the instance runs.
	powerOff func()
}

// New returns a service with no instances.
func New(c *cloud.Cloud) *Service {
	return &Service{
		cloud: c, groups: map[string]SecurityGroup{}, subnets: map[string]string{},
		images: map[string]*image{}, templates: map[string]*template{}, tokens: map[string]idempotentRequest{},
	}
}

// API returns the operations that the gateway serves for EC2, except those that APIWithNetwork adds.
func (s *Service) API() wire.API { return s.api() }

func (s *Service) api() *wire.Query {
	api := wire.NewEC2Query(s.cloud)
	wire.HandleQuery(api, "RunInstances", s.runInstances)
	wire.HandleQuery(api, "DescribeInstances", s.describeInstances)
	api.Identify = s.Identify
	wire.HandleQuery(api, "TerminateInstances", s.terminateInstances)
	wire.HandleQuery(api, "DescribeImages", s.describeImages)
	wire.HandleQuery(api, "DeregisterImage", s.deregisterImage)
	wire.HandleQuery(api, "CreateTags", s.createTags)
	wire.HandleQuery(api, "DeleteTags", s.deleteTags)
	wire.HandleQuery(api, "CreateLaunchTemplate", s.createLaunchTemplate)
	wire.HandleQuery(api, "ModifyLaunchTemplate", s.modifyLaunchTemplate)
	wire.HandleQuery(api, "DeleteLaunchTemplate", s.deleteLaunchTemplate)
	wire.HandleQuery(api, "DescribeLaunchTemplates", s.describeLaunchTemplates)
	wire.HandleQuery(api, "CreateLaunchTemplateVersion", s.createLaunchTemplateVersion)
	wire.HandleQuery(api, "DescribeLaunchTemplateVersions", s.describeLaunchTemplateVersions)
	wire.HandleQuery(api, "DeleteLaunchTemplateVersions", s.deleteLaunchTemplateVersions)
	return api
}

// PrivateIP returns an instance's private address, and whether the instance exists. The caller holds the lock.
func (s *Service) PrivateIP(instanceID string) (string, bool) {
	if i := s.instance(instanceID); i != nil {
		return i.PrivateIP, true
	}
	return "", false
}

type runInput struct {
	ImageID            string `query:"ImageId"`
	InstanceType       string
	MinCount, MaxCount int
	SubnetID           string   `query:"SubnetId"`
	PrivateIP          string   `query:"PrivateIpAddress"`
	Groups             []string `query:"SecurityGroupId"`
}

func (s *Service) runInstances(in runInput) (reservation, error) {
	switch {
	case in.ImageID == "":
		return reservation{}, wire.Errorf("MissingParameter", "The request must contain the parameter ImageId")
	case in.MinCount < 1 || in.MaxCount < in.MinCount:
		return reservation{}, wire.Errorf("InvalidParameterValue", "MinCount must be at least 1 and at most MaxCount")
	case in.MinCount > maxInstances:
		return reservation{}, wire.Errorf("InstanceLimitExceeded", "At most %d instances can start at once", maxInstances)
	}
	if ip, err := netip.ParseAddr(cmp.Or(in.PrivateIP, defaultAddress)); err != nil || !ip.Is4() || !ip.IsLoopback() {
		return reservation{}, wire.Errorf("InvalidParameterValue", "A simulated instance needs an IPv4 loopback address, not %q", in.PrivateIP)
	}
	if in.InstanceType == "" {
		in.InstanceType = "m1.small"
	}
	r := reservation{ID: "r-" + s.cloud.ID(cloud.Hex, 17), Owner: s.cloud.Account}
	for range min(in.MaxCount, maxInstances) {
		address, err := s.addressFor(in)
		if err != nil {
			return reservation{}, err
		}
		r.Instances = append(r.Instances, instance{
			ID: "i-" + s.cloud.ID(cloud.Hex, 17), ImageID: in.ImageID, Type: in.InstanceType,
			StateCode: stateCodes[Running], State: Running, PrivateIP: address, SubnetID: in.SubnetID,
			Zone: s.cloud.Region + "a", LaunchTime: s.cloud.Now().Truncate(time.Second), Groups: groupRefs(in.Groups),
		})
	}
	s.reservations = append(s.reservations, r)
	return r, nil
}

func (s *Service) addressFor(in runInput) (string, error) {
	if in.PrivateIP == "" && in.MaxCount > 1 && s.NewAddress != nil {
		return s.NewAddress()
	}
	return cmp.Or(in.PrivateIP, defaultAddress), nil
}

type describeInput struct {
	IDs     []string                `query:"InstanceId"`
	Filters []struct{ Name string } `query:"Filter"`
}

type describeOutput struct {
	Reservations []reservation `xml:"reservationSet>item"`
}

func (s *Service) describeInstances(in describeInput) (out describeOutput, _ error) {
	if len(in.Filters) > 0 {
		return out, wire.Errorf("InvalidParameterValue", "the simulator does not implement the filter %q", in.Filters[0].Name)
	}
	for _, id := range in.IDs {
		if _, ok := s.PrivateIP(id); !ok {
			return out, wire.Errorf("InvalidInstanceID.NotFound", "The instance ID '%s' does not exist", id)
		}
	}
	for _, r := range s.reservations {
		r.Instances = slices.DeleteFunc(slices.Clone(r.Instances), func(i instance) bool {
			return len(in.IDs) > 0 && !slices.Contains(in.IDs, i.ID)
		})
		if len(r.Instances) > 0 {
			out.Reservations = append(out.Reservations, r)
		}
	}
	return out, nil
}
