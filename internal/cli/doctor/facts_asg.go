package doctor

import (
	"time"

	"github.com/cutover/cutover/internal/domain/reachability"
)

// ASG is what was read about a service that is an Auto Scaling group.
type ASG struct {
	Group Fetched[*ScalingGroup]
	// AMICount is the number of AMIs that match the config's ami rule.
	AMICount Fetched[int]

	// The remaining fields are read only if the group exists.
	Versions Fetched[LaunchVersions]
	// HasTemplateTag is set if the launch template has the tag that allows cutover to create versions of it.
	HasTemplateTag Fetched[bool]
	// Profiles are the instance profiles of the live and latest versions.
	Profiles   Fetched[[]Profile]
	LaunchHook Fetched[*LaunchHook]
	Leftovers  Fetched[LeftoverInstances]
	// TargetGroups is read only if the hook calls the instances. Probe and Instances also require the hook to have a network.
	TargetGroups Fetched[[]reachability.TargetGroup]
	Probe        *Peer
	Instances    Fetched[[]Peer]
}

// ScalingGroup is the Auto Scaling group that a service deploys to.
type ScalingGroup struct {
	// Template is the launch template's name, or else its id. Version is a number, $Latest or $Default.
	LaunchConfiguration, Template, Version string
	// OverridesImage is set if an override in the mixed instances policy has its own launch template or AMI.
	OverridesImage bool
	// SharesTemplateWith names the other groups that use the same launch template.
	SharesTemplateWith []string
	// TargetGroup is the ARN of the group's first target group, which is the one that the record names.
	TargetGroup string
	// GracePeriod is the health check grace period.
	GracePeriod        time.Duration
	ELBHealthChecks    bool
	Suspended, Subnets []string
	// BlockingInstances are the protected or standby instances that releases wait for. ProtectsNewInstances is set if the group
	// protects every instance from scale-in when it launches.
	BlockingInstances    []string
	ProtectsNewInstances bool
}

// LeftoverInstances are the instances that a failed instance refresh left in service, and their launch template version.
type LeftoverInstances struct {
	Instances []string
	Version   string
}

// LaunchVersions holds the version that a group launches and the latest version of its launch template. A version that doesn't
// exist is nil.
type LaunchVersions struct{ Live, Latest *LaunchVersion }

// LaunchVersion is a version of a launch template.
type LaunchVersion struct {
	TemplateID string
	Number     int
	// Profile is the instance profile's name.
	Image, Profile string
	SecurityGroups []string
}

// Profile is an instance profile, with the ARNs of its roles.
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

// checksInstances reports whether there is anything to run on a group's new instances: a configured check, or a target group's
// health check.
func (s Service) checksInstances() bool {
	group := s.ASG.Group.Value
	return group != nil && (len(s.Config.Checks) > 0 || group.TargetGroup != "")
}

// CallsInstances reports whether the hook has to connect to a group's instances.
func (s Service) CallsInstances() bool { return s.checksInstances() && s.Config.MakesRequests() }
