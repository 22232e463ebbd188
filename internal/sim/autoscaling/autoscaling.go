// Package autoscaling simulates Auto Scaling groups and the target groups attached to them. A group
// launches no instance.
package autoscaling

import (
	"cmp"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/sim/cloud"
	"github.com/cutover/cutover/internal/sim/wire"
)

// Service is the simulated EC2 Auto Scaling.
type Service struct {
	cloud  *cloud.Cloud
	groups map[string]*group
}

// settings are what a request gives, and a description repeats.
type settings struct {
	Name                    string `xml:"AutoScalingGroupName"`
	MinSize, MaxSize        int
	DesiredCapacity         *int
	LaunchTemplate          *launchTemplate
	LaunchConfigurationName string            `xml:",omitempty"`
	Subnets                 string            `xml:"VPCZoneIdentifier"`
	TargetGroups            wire.List[string] `xml:"TargetGroupARNs"`
}

type launchTemplate struct {
	ID      string `xml:"LaunchTemplateId,omitempty"`
	Name    string `xml:"LaunchTemplateName,omitempty"`
	Version string `xml:",omitempty"`
}

type group struct {
	settings
	ARN         string `xml:"AutoScalingGroupARN"`
	CreatedTime time.Time
}

// New returns a service with no groups.
func New(c *cloud.Cloud) *Service { return &Service{cloud: c, groups: map[string]*group{}} }

// API is the service as the endpoint sees it.
func (s *Service) API() wire.API {
	api := wire.NewQuery(s.cloud, "http://autoscaling.amazonaws.com/doc/2011-01-01/")
	wire.HandleQuery(api, "CreateAutoScalingGroup", s.create)
	wire.HandleQuery(api, "DescribeAutoScalingGroups", s.describe)
	wire.HandleQuery(api, "AttachLoadBalancerTargetGroups", s.attach)
	wire.HandleQuery(api, "DetachLoadBalancerTargetGroups", s.detach)
	return api
}

func invalid(format string, args ...any) error {
	return wire.Errorf("ValidationError", format, args...)
}

func (s *Service) create(in settings) (out struct{}, _ error) {
	in.DesiredCapacity = cmp.Or(in.DesiredCapacity, new(in.MinSize))
	switch {
	case s.groups[in.Name] != nil:
		return out, wire.Errorf("AlreadyExists", "A group named %s already exists.", in.Name)
	case in.Name == "" || (in.LaunchTemplate == nil) == (in.LaunchConfigurationName == ""):
		return out, invalid("A group needs a name, and either a launch template or a launch configuration.")
	case *in.DesiredCapacity < in.MinSize || *in.DesiredCapacity > in.MaxSize:
		return out, invalid("The desired capacity must be between the minimum and the maximum size.")
	}
	s.groups[in.Name] = &group{
		settings: in, CreatedTime: s.cloud.Now().Truncate(time.Second),
		ARN: s.cloud.ARN("autoscaling", "autoScalingGroup:"+s.cloud.UUID()+":autoScalingGroupName/"+in.Name),
	}
	return out, nil
}

type describeOutput struct {
	AutoScalingGroups wire.List[*group]
	NextToken         string `xml:",omitempty"`
}

func (s *Service) describe(in struct {
	Names      []string `query:"AutoScalingGroupNames"`
	MaxRecords int
	NextToken  string
}) (out describeOutput, _ error) {
	if in.MaxRecords < 0 || in.MaxRecords > 100 {
		return out, invalid("MaxRecords must be from 1 to 100.")
	}
	out.AutoScalingGroups, out.NextToken = wire.Page(s.groups,
		func(g *group) bool { return len(in.Names) == 0 || slices.Contains(in.Names, g.Name) }, in.NextToken, cmp.Or(in.MaxRecords, 50))
	return out, nil
}

type attachment struct {
	Name         string   `query:"AutoScalingGroupName"`
	TargetGroups []string `query:"TargetGroupARNs"`
}

func (s *Service) attach(in attachment) (struct{}, error) {
	out, err := s.detach(in)
	if err == nil {
		s.groups[in.Name].TargetGroups = append(s.groups[in.Name].TargetGroups, in.TargetGroups...)
	}
	return out, err
}

func (s *Service) detach(in attachment) (out struct{}, _ error) {
	g := s.groups[in.Name]
	if g == nil {
		return out, invalid("No Auto Scaling group is named %s.", in.Name)
	}
	g.TargetGroups = slices.DeleteFunc(g.TargetGroups, func(arn string) bool { return slices.Contains(in.TargetGroups, arn) })
	return out, nil
}
