package doctor

import (
	"cmp"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/release"
)

// ECS is what was read of an ECS service, whichever controller deploys it.
type ECS struct {
	Service   Fetched[*ECSService]
	Revisions Fetched[Revisions]
	History   Fetched[History]
	// TargetGroups are those that the service's tasks are in, or will be.
	TargetGroups Fetched[[]TargetGroup]
	// AutoScalingGroups are all the region's.
	AutoScalingGroups Fetched[[]AutoScalingGroup]
	// Hosts counts the cluster's active instances. It is read only for tasks that use their host's network.
	Hosts Fetched[int]
	// Probe and Tasks are read only where the probe calls the tasks directly. Tasks has hosts, for those
	// with no address of their own.
	Probe *Peer
	Tasks Fetched[[]Peer]

	// The rest is read only where deployments shift traffic. Listeners are all those of the load balancer.
	Listeners Fetched[[]Listener]
	// TestListeners is by the ARN that the service or its deployment group names, and is read only where checks go
	// through those. It leaves out one that is gone.
	TestListeners Fetched[map[string]TestListener]
	// Permissions has one for each of Facts.Questions.
	Permissions map[PermissionQuery]Fetched[Permission]
	// ScalingPolicies are the service's, and Alarms all the region's.
	ScalingPolicies, Alarms Fetched[[]MetricConsumer]
}

// ECSService is an active service.
type ECSService struct {
	Controller string
	Desired    int
	// GracePeriod is the health check grace period.
	GracePeriod time.Duration
	// Attached is the service's own list of load balancers, and Live is the live tasks' entry.
	Attached []Attachment
	Live     Attachment
	// RunningRevisions has the ARN of each revision that has tasks, the live one first.
	RunningRevisions        []string
	Subnets, SecurityGroups []string
	// HasCapacityProvider is set where a capacity provider may add hosts.
	HasCapacityProvider bool

	// The rest is the ECS controller's. Revisions has the ARNs of the service revisions that have tasks.
	Strategy         Strategy
	ServiceRevisions []string
	Deploying        bool
}

// Attachment ties a container's port to a target group, by its ARN.
type Attachment struct {
	TargetGroupARN, Container string
	Port                      int
	// These ARNs are set where ECS shifts the traffic itself.
	AlternateARN, ProductionRule, TestRule string
}

// Revisions are a family's task definitions.
type Revisions struct {
	// Live is nil while the service doesn't exist. Newer then has the family's latest, if any.
	Live *Revision
	// Newer has the active ones above it, newest first.
	Newer []Revision
}

// Revision is a task definition.
type Revision struct {
	release.Revision
	Active bool
	// RegisteredByCutover is set on one that cutover registered.
	RegisteredByCutover bool
	// Roles has the ARNs of the task and execution roles.
	Roles []string
}

// OnHostNetwork reports whether tasks are reached at their host's address.
func (r Revision) OnHostNetwork() bool { return r.NetworkMode != "awsvpc" }

func (r Revision) mode() string { return cmp.Or(r.NetworkMode, "bridge") }

// History is what cutover remembers of a service. It is empty before the stack exists.
type History struct {
	// TemplatesHandledUpTo is the revision up to which no template waits.
	TemplatesHandledUpTo int
	// Deployed has the ARNs of recent releases' revisions, whether or not they succeeded.
	Deployed []string
	// PreviousImages has the images that a rollback would return to.
	PreviousImages []string
}

// TargetGroupARN is one that exists.
type TargetGroup struct {
	reachability.TargetGroup
	Name string
}

// AutoScalingGroup has the ARNs of the target groups that it registers its instances in.
type AutoScalingGroup struct {
	Name         string
	TargetGroups []string
}

// NextRevision is the revision that the next release would copy. It is nil where the family has none.
func (f *ECS) NextRevision() *Revision {
	r := f.Revisions.Value
	i := slices.IndexFunc(r.Newer, func(newer Revision) bool {
		return r.Live == nil || newer.IsTemplate && newer.Number > f.History.Value.TemplatesHandledUpTo
	})
	if i < 0 {
		return r.Live
	}
	return &r.Newer[i]
}

// Roles are those that a release or a rollback would pass.
func (f *ECS) Roles() (roles []string) {
	for _, r := range []*Revision{f.Revisions.Value.Live, f.NextRevision()} {
		if r != nil {
			roles = append(roles, r.Roles...)
		}
	}
	slices.Sort(roles)
	return slices.Compact(roles)
}

// undeployed is the newest revision that nobody is known to have deployed, unless a template has followed it.
func (f *ECS) undeployed() *Revision {
	service := f.Service.Value
	for _, r := range f.Revisions.Value.Newer {
		if service == nil || r.IsTemplate {
			break
		}
		if !r.RegisteredByCutover && !slices.Contains(service.RunningRevisions, r.ID) && !slices.Contains(f.History.Value.Deployed, r.ID) {
			return &r
		}
	}
	return nil
}
