package doctor

import (
	"time"

	"github.com/cutover/cutover/internal/domain/reachability"
)

// ASG is what was read of a service that is an Auto Scaling group.
type ASG struct {
	Group Fetched[*ScalingGroup]
	// AMIs counts those that match the config's.
	AMIs Fetched[int]

	// The rest is read only of a group that exists.
	Versions Fetched[LaunchVersions]
	// Tagged is set where the launch template has the tag that lets cutover add to it.
	Tagged Fetched[bool]
	// Profiles are the instance profiles of both versions.
	Profiles   Fetched[[]Profile]
	LaunchHook Fetched[*LaunchHook]
	Leftovers  Fetched[LeftoverInstances]
	// TargetGroups are read only where the hook calls the instances, and Probe and Instances only if it has a network too.
	TargetGroups Fetched[[]reachability.TargetGroup]
	Probe        *Peer
	Instances    Fetched[[]Peer]
}

// ScalingGroup is one that exists.
type ScalingGroup struct {
	// Template is a name, or else an id. Version is a number, $Latest or $Default.
	LaunchConfiguration, Template, Version string
	// OwnImages is set where an override has a launch template or an AMI of its own.
	OwnImages bool
	// SharesWith are the other groups that use its launch template.
	SharesWith []string
	// TargetGroup is the ARN of the first, which the record names.
	TargetGroup string
	// GracePeriod is the health check grace period.
	GracePeriod        time.Duration
	ELBHealthChecks    bool
	Suspended, Subnets []string
	// BlockingInstances are the instances that releases wait for. ProtectsNew is set where each is protected from its launch.
	BlockingInstances []string
	ProtectsNew       bool
}

// LeftoverInstances are the instances that a refresh which failed has left in service, and their version.
type LeftoverInstances struct {
	Instances []string
	Version   string
}

// LaunchVersions are the one that a group launches, and its template's latest. Each is nil where there is none.
type LaunchVersions struct{ Live, Latest *LaunchVersion }

// LaunchVersion is a version of a launch template.
type LaunchVersion struct {
	TemplateID string
	Number     int
	// Profile is the instance profile's name.
	Image, Profile string
	SecurityGroups []string
}

// Profile is an instance profile, with its roles' ARNs.
type Profile struct {
	Name   string
	Exists bool
	Roles  []string
}

// LaunchHook is the installation's lifecycle hook on a group.
type LaunchHook struct {
	Heartbeat     time.Duration
	DefaultResult string
}

// checksInstances reports whether there is anything to run on a group's new instances.
func (s Service) checksInstances() bool {
	group := s.ASG.Group.Value
	return group != nil && (len(s.Config.Checks) > 0 || group.TargetGroup != "")
}

// CallsInstances reports whether the hook itself has to reach a group's instances.
func (s Service) CallsInstances() bool { return s.checksInstances() && s.Config.MakesRequests() }
