package autoscaling

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// settings holds the fields that CreateAutoScalingGroup and UpdateAutoScalingGroup take, and DescribeAutoScalingGroups
// returns. A field that a request leaves out is nil.
type settings struct {
	MinSize, MaxSize, DesiredCapacity             *int
	HealthCheckGracePeriod, DefaultInstanceWarmup *int
	DefaultCooldown, MaxInstanceLifetime          *int
	HealthCheckType, VPCZoneIdentifier            *string
	ServiceLinkedRoleARN, DesiredCapacityType     *string
	NewInstancesProtectedFromScaleIn              *bool
	CapacityRebalance                             *bool
	InstanceMaintenancePolicy                     *healthyPercentages
	AvailabilityZones, TerminationPolicies        *wire.List[string]
	AvailabilityZoneDistribution                  *wire.Document
	CapacityReservationSpecification              *wire.Document
}

type healthyPercentages struct{ MinHealthyPercentage, MaxHealthyPercentage *int }

func (old settings) with(in settings) (settings, error) {
	in.MinSize, in.MaxSize = cmp.Or(in.MinSize, old.MinSize), cmp.Or(in.MaxSize, old.MaxSize)
	if in.MinSize == nil || in.MaxSize == nil || *in.MinSize < 0 || *in.MinSize > *in.MaxSize {
		return old, invalid("Max bound must be greater than or equal to min bound, and neither may be negative.")
	}
	in.DesiredCapacity = cmp.Or(in.DesiredCapacity, new(min(max(*old.DesiredCapacity, *in.MinSize), *in.MaxSize)))
	if *in.DesiredCapacity < *in.MinSize || *in.DesiredCapacity > *in.MaxSize {
		return old, invalid("Desired capacity:%d must be between the specified min size:%d and max size:%d", *in.DesiredCapacity, *in.MinSize, *in.MaxSize)
	}
	in.HealthCheckGracePeriod = cmp.Or(in.HealthCheckGracePeriod, old.HealthCheckGracePeriod)
	in.DefaultInstanceWarmup = cmp.Or(in.DefaultInstanceWarmup, old.DefaultInstanceWarmup)
	in.DefaultCooldown = cmp.Or(in.DefaultCooldown, old.DefaultCooldown)
	in.MaxInstanceLifetime = cmp.Or(in.MaxInstanceLifetime, old.MaxInstanceLifetime)
	in.HealthCheckType = cmp.Or(in.HealthCheckType, old.HealthCheckType)
	in.VPCZoneIdentifier = cmp.Or(in.VPCZoneIdentifier, old.VPCZoneIdentifier)
	in.ServiceLinkedRoleARN = cmp.Or(in.ServiceLinkedRoleARN, old.ServiceLinkedRoleARN)
	in.DesiredCapacityType = cmp.Or(in.DesiredCapacityType, old.DesiredCapacityType)
	in.NewInstancesProtectedFromScaleIn = cmp.Or(in.NewInstancesProtectedFromScaleIn, old.NewInstancesProtectedFromScaleIn)
	in.CapacityRebalance = cmp.Or(in.CapacityRebalance, old.CapacityRebalance)
	in.InstanceMaintenancePolicy = cmp.Or(in.InstanceMaintenancePolicy, old.InstanceMaintenancePolicy)
	in.AvailabilityZones = cmp.Or(in.AvailabilityZones, old.AvailabilityZones)
	in.TerminationPolicies = cmp.Or(in.TerminationPolicies, old.TerminationPolicies)
	in.AvailabilityZoneDistribution = cmp.Or(in.AvailabilityZoneDistribution, old.AvailabilityZoneDistribution)
	in.CapacityReservationSpecification = cmp.Or(in.CapacityReservationSpecification, old.CapacityReservationSpecification)
	// A request clears the default instance warmup, or the instance maintenance policy, with a value of -1.
	if cleared(in.DefaultInstanceWarmup) {
		in.DefaultInstanceWarmup = nil
	}
	if policy := in.InstanceMaintenancePolicy; policy != nil {
		if !cleared(policy.MinHealthyPercentage) {
			return in, policy.check()
		}
		in.InstanceMaintenancePolicy = nil
	}
	return in, nil
}

func cleared(n *int) bool { return n != nil && *n == -1 }

type group struct {
	groupRef
	launchSource
	settings
	ARN                string `xml:"AutoScalingGroupARN"`
	CreatedTime        time.Time
	Status             string `xml:",omitempty"`
	TargetGroupARNs    wire.List[string]
	TrafficSources     wire.List[trafficSource]
	Instances          wire.List[*instance]
	Tags               wire.List[tag]
	SuspendedProcesses wire.List[process]
	EnabledMetrics     wire.List[metric]

	hooks      []*hook
	activities []*activity
	// refresh is the instance refresh that has not ended, or nil. It is in refreshes too.
	refresh   *refresh
	refreshes []*refresh
	// retryAt is when the group may launch again after a failed launch.
	retryAt time.Time
}

const deleting = "Delete in progress"

func (g *group) usesELBHealthCheck() bool { return strings.Contains(*g.HealthCheckType, "ELB") }

func (s *Service) handleGroups(api *wire.Query) {
	wire.HandleQuery(api, "CreateAutoScalingGroup", s.createGroup)
	wire.HandleQuery(api, "DescribeAutoScalingGroups", s.describeGroups)
	handle(s, api, "UpdateAutoScalingGroup", s.updateGroup)
	handle(s, api, "DeleteAutoScalingGroup", s.deleteGroup)
	handle(s, api, "SetDesiredCapacity", func(g *group, in struct {
		groupRef
		DesiredCapacity *int
	}) (none, error) {
		return s.updateGroup(g, updateInput{settings: settings{DesiredCapacity: in.DesiredCapacity}})
	})
}

type updateInput struct {
	groupRef
	launchSource
	settings
}

func (s *Service) createGroup(in struct {
	updateInput
	TargetGroupARNs []string
	TrafficSources  []trafficSource
	Tags            []tag
	Hooks           []hook `query:"LifecycleHookSpecificationList"`
}) (_ none, err error) {
	switch {
	case in.Name == "":
		return none{}, invalid("A group needs a name.")
	case s.groups[in.Name] != nil:
		return none{}, wire.Errorf("AlreadyExists", "A group named %s already exists.", in.Name)
	}
	c := s.cloud
	g := &group{groupRef: in.groupRef, CreatedTime: s.now(), ARN: c.ARN("autoscaling", "autoScalingGroup:"+c.UUID()+":autoScalingGroupName/"+in.Name)}
	defaults := settings{
		DesiredCapacity: new(0), HealthCheckGracePeriod: new(0), DefaultCooldown: new(300), HealthCheckType: new("EC2"), VPCZoneIdentifier: new(""),
		NewInstancesProtectedFromScaleIn: new(false), AvailabilityZones: &wire.List[string]{c.Region + "a"}, TerminationPolicies: &wire.List[string]{"Default"},
		ServiceLinkedRoleARN: new(fmt.Sprintf("arn:%s:iam::%s:role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling", c.Partition, c.Account)),
	}
	if g.settings, err = defaults.with(in.settings); err != nil {
		return none{}, err
	}
	if g.launchSource, err = s.validateSource(in.launchSource); err != nil {
		return none{}, err
	}
	if _, err := s.attach(g, attachmentInput{TargetGroupARNs: in.TargetGroupARNs, TrafficSources: in.TrafficSources}); err != nil {
		return none{}, err
	}
	for _, h := range in.Hooks {
		if _, err := s.putHook(g, h); err != nil {
			return none{}, err
		}
	}
	for _, t := range in.Tags {
		g.putTag(t)
	}
	s.groups[g.Name] = g
	s.scheduleTick(g)
	return none{}, nil
}

func (s *Service) updateGroup(g *group, in updateInput) (none, error) {
	if g.Status == deleting {
		return none{}, invalid("AutoScalingGroup %s is pending delete.", g.Name)
	}
	updated, err := g.with(in.settings)
	if err != nil {
		return none{}, err
	}
	if in.launchSource != (launchSource{}) {
		if g.refresh != nil && g.refresh.DesiredConfiguration != nil {
			return none{}, invalid("An active instance refresh with a desired configuration exists. What that configuration sets can't be updated until it ends.")
		}
		accepted, err := s.validateSource(in.launchSource)
		if err != nil {
			return none{}, err
		}
		g.launchSource = accepted
	}
	g.settings = updated
	return none{}, nil
}

func (s *Service) deleteGroup(g *group, in struct {
	groupRef
	ForceDelete bool
}) (none, error) {
	switch {
	case in.ForceDelete || len(g.Instances) == 0:
	case len(g.activeInstances()) == 0:
		return none{}, wire.Errorf("ScalingActivityInProgress", "You cannot delete an AutoScalingGroup while there are scaling activities in progress for that group.")
	default:
		return none{}, wire.Errorf("ResourceInUse", "You cannot delete an AutoScalingGroup while there are instances still in the group.")
	}
	g.Status, g.hooks = deleting, nil
	g.MinSize, g.MaxSize, g.DesiredCapacity = new(0), new(0), new(0)
	if g.refresh != nil {
		s.endRefresh(g, cancelled, "The group was deleted.")
	}
	for _, i := range g.activeInstances() {
		s.terminate(g, i, "the group was deleted")
	}
	if len(g.Instances) == 0 {
		delete(s.groups, g.Name)
	}
	return none{}, nil
}

type describeGroupsOutput struct {
	AutoScalingGroups wire.List[*group]
	NextToken         string `xml:",omitempty"`
}

func (s *Service) describeGroups(in struct {
	paging
	Names   []string `query:"AutoScalingGroupNames"`
	Filters []struct{ Name string }
}) (out describeGroupsOutput, _ error) {
	if len(in.Filters) > 0 {
		return out, invalid("the simulator does not implement the filter %q", in.Filters[0].Name)
	}
	size, err := in.size()
	out.AutoScalingGroups, out.NextToken = wire.Page(s.groups, func(g *group) bool { return inFilter(in.Names, g.Name) }, in.NextToken, size)
	return out, err
}
