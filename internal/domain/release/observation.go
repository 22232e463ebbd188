package release

import (
	"cmp"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/reason"
)

// Observation is what AWS said about a service. All of it is read after the State that it is
// judged against, or an old reading could pass for a tag moving back.
type Observation struct {
	// Now is from before the first reading.
	Now time.Time
	// Listings is keyed by Rule.Key.
	Listings map[string]Listing
	Live     Live
	Family   Family
	// Push and Command are what prompted the look, if either did.
	Push    *Push
	Command *Command

	// The rest is read only when Needs asks for it.
	Lease          Lease
	History        []Deployment
	RunningDigests map[string]string
	Preflight      Preflight
	Progress       Progress
	CheckResults   CheckResults
	LastCrash      string
	// Revisions is keyed by the name that was asked for. A deleted one is the zero value.
	Revisions map[string]Revision
	// Routed says whether a load balancer still forwards to the target group of a service that is absent.
	Routed bool
	// Gone holds the images asked about that can't be pulled.
	Gone []Image
	// Missing tells of the checks' secrets and functions that are known to be gone.
	Missing []reachability.Problem
	// Firewalls is keyed by Placement.Key.
	Firewalls map[string]reachability.Firewall

	taken Needs
}

// Preflight is what a deployment would run into, beyond the service itself.
type Preflight struct {
	// Blocker is why any deployment would fail, and Risk why it could not be checked or rolled back.
	Blocker, Unsafe *reason.Reason
	// Checks is the way to the new tasks, but for what their revision decides. It is nil where nothing is checked.
	Checks *reachability.Setup
	// Container and Port get the traffic.
	Container string
	Port      int
	// TargetType is that of the group which new tasks would join: ip or instance.
	TargetType string
}

// CheckResults is what the hooks stored for a deployment.
type CheckResults struct {
	CheckedAt, ShiftedAt time.Time
	// Failure is why one failed it, if one did.
	Failure *reason.Reason
}

// Listing is what a repository holds.
type Listing struct {
	Repository   imageref.Repository
	NoRepository bool
	// Images has an entry for each tag. Unless Complete, it covers only the tags in Asked,
	// each followed by its image's others.
	Images     []Candidate
	Complete   bool
	ListedTags []string

	// ranked holds the rule's candidates, the best first, once Rankings has seen the listing.
	ranked []TaggedDigest
}

// Candidate is an image under one of its tags.
type Candidate struct {
	Image Image
	// PushedAt is the digest's first push. ECR keeps no time for a re-tag.
	PushedAt time.Time
	// NotRunnable says why the image can't run, if it can't.
	NotRunnable string
	// Tags and Unwatched are set only for an image that was looked up by name. Unwatched says why the
	// rule passes it over, where its tags can't.
	Tags      []string
	Unwatched string
}

// Push is the little that is taken from a push event.
type Push struct {
	// Rules are the keys of the rules that watch its tag.
	Rules       []string
	Tag, Digest string
	Time        time.Time
}

// Live is the service as it runs.
type Live struct {
	Exists bool
	// Blocker is why no deployment could start, whatever it held.
	Blocker *reason.Reason
	// Created is when the service was, where the platform says.
	Created  time.Time
	Desired  int
	Revision Revision
	Network  Network
	// TargetGroup holds the live tasks, if any does.
	TargetGroup string
	// GracePeriod is the health check grace period. Lag is how long the hook may have to wait for a test listener.
	GracePeriod, ListenerLag time.Duration
	// Generation changes whenever other tasks take over.
	Generation string
	// HasExtraTasks is set while another deployment's tasks stand beside the live ones.
	HasExtraTasks bool
	// FailedWithoutRollback is set where a failed deployment was not undone, though Revision still has the traffic.
	FailedWithoutRollback bool
	// MixedInstances says which of that deployment's instances serve beside those of Revision, if any do.
	MixedInstances *reason.Reason
	// PendingTasks is how many tasks a running deployment has yet to start, where the service alone tells.
	PendingTasks int
	// Deployments holds those that run, those that the state follows with their rollbacks, and one that may await its rollback.
	Deployments []Deployment
}

// Revision is a task definition, or a version of a launch template.
type Revision struct {
	ID          string
	Family      string
	Number      int
	NetworkMode string
	Containers  []Container
	Registered  time.Time
	// FixedPorts has a task definition's fixed host ports, and SecurityGroups a launch template's groups.
	FixedPorts     []reachability.Mapping
	SecurityGroups []string
	// IsTemplate is set where it is active, and tagged as a template.
	IsTemplate bool
	// OwnerToken is that of the release that it was registered for, where the platform keeps it there.
	OwnerToken string
	// SettingsHash is the same for revisions that differ only in their images. It is empty where the platform rolls out even those.
	SettingsHash string
	// Settings is JSON of all that a copy would keep, but for the images. It may hold secrets.
	Settings []byte
	// Document is the platform's own form, for making a copy. It may hold secrets.
	Document []byte
}

// CompleteSetup fills in what the revision decides of the way to its tasks. A launch template's version decides nothing.
func (r Revision) CompleteSetup(setup reachability.Setup) reachability.Setup {
	for _, container := range r.Containers {
		setup.Ports = slices.Concat(setup.Ports, container.Ports)
	}
	setup.FixedPorts = r.FixedPorts
	setup.Bridge = setup.Service.ASG == nil && cmp.Or(r.NetworkMode, "bridge") == "bridge"
	return setup
}

func (r Revision) ref() *RevisionRef { return &RevisionRef{Family: r.Family, Number: r.Number} }

func (r Revision) String() string { return r.ref().String() }

// Container is a container of a Revision.
type Container struct {
	Name, Image string
	Ports       []int
}

// Family is the task definition family above what has been cleared.
type Family struct {
	// Latest is the number of its newest active revision.
	Latest int
	// Template is its newest active revision that is tagged as one.
	Template *Revision
	// NoOpTemplate is set in its place where that differs only in its image from all that is, or is about to be, live.
	NoOpTemplate *Revision
}

// Deployment is anyone's deployment of the service.
type Deployment struct {
	ID, Description string
	Status          DeploymentStatus
	// Error is the platform's account of a failure.
	Error string
	// ExternalCause is why it failed, where that says nothing against what it deployed. Its release then waits again, so
	// the platform's Ground must have it wait for as long as the cause lasts.
	ExternalCause *reason.Reason
	// Rollback is set where the platform made it, to undo another.
	Rollback bool
	// Restart is set where it changes none of what a release would: it creates the service, or runs
	// the same revision with other settings.
	Restart bool
	// Unhooked is set where the platform calls no hook, and gives new tasks traffic unasked.
	Unhooked bool
	// TasksPending is set where it has succeeded, yet not all its tasks are known to run, as after ECS's early success.
	TasksPending bool
	// Pause says what a person must do for it to go on, or is empty.
	Pause string
	// ByInstance is set where the hook is called for each new instance, which goes on if it gets no
	// answer. Instances are those that serve.
	ByInstance bool
	Instances  []string
	// Made is when cutover made its revision, on a platform where that is the only sign that it is ours.
	Made time.Time
	// ReportID is the id under which the hook reports on it, where that is not its own.
	ReportID string
	// Revision is what it deploys, where the platform says.
	Revision string
	// RollbackDue is set where it failed and the platform has yet to start the rollback.
	RollbackDue bool
	// RollbackID is the deployment that undoes it.
	RollbackID     string
	Created, Ended time.Time
}

// DeploymentStatus is the little that matters of a deployment's status.
type DeploymentStatus int

// A stopped deployment counts as failed.
const (
	DeploymentRunning DeploymentStatus = iota
	DeploymentSucceeded
	DeploymentFailed
)

// find returns the first known deployment that matches. Live comes first: the service was read
// after it, so a deployment that ended in between still counts as running.
func (o Observation) find(match func(Deployment) bool) (Deployment, bool) {
	for i, d := range slices.Concat(o.Live.Deployments, o.History) {
		if i >= len(o.Live.Deployments) && d.Created.After(o.Now) {
			// The history was read after the service, which may show nothing yet of one that began during the look.
			d.Status = DeploymentRunning
		}
		if match(d) {
			return d, true
		}
	}
	return Deployment{}, false
}

func (o Observation) deployment(id string) (Deployment, bool) {
	return o.find(func(d Deployment) bool { return d.ID == id })
}

// InstancesOf returns those of a deployment that must each have passed the checks.
func (o Observation) InstancesOf(deploymentID string) []string {
	if d, found := o.deployment(deploymentID); found && d.ByInstance && d.Status != DeploymentFailed {
		return d.Instances
	}
	return nil
}

// rollbackGrace is how long a failed deployment's rollback may take to appear. Starting a
// deployment in that gap would take its place and leave the traffic where the failure left it.
const rollbackGrace = time.Minute

// ActiveDeployment returns the deployment that keeps another from starting.
func (o Observation) ActiveDeployment() (Deployment, bool) {
	return o.find(func(d Deployment) bool {
		// One that ended during the look may have done so after the service was read with its tasks.
		return d.Status == DeploymentRunning || o.Live.HasExtraTasks && d.Ended.After(o.Now) ||
			d.RollbackDue && o.Live.HasExtraTasks && o.Now.Before(d.Ended.Add(rollbackGrace))
	})
}

// successorGrace is how long a deployment that has replaced another may take to be listed.
const successorGrace = 30 * time.Second

// mayBeCarriedOn reports whether a deployment that seems to have failed may only have been replaced by a restart
// which is not listed yet. That would carry it on, and put its revision live with nobody to check it.
func (o Observation) mayBeCarriedOn(d Deployment) bool {
	if d.Status != DeploymentFailed || d.Revision == "" || d.RollbackID != "" || !o.Now.Before(d.Ended.Add(successorGrace)) {
		return false
	}
	_, followed := o.find(func(next Deployment) bool {
		return next.Revision != "" && next.Revision != d.Revision && next.Created.After(d.Created)
	})
	return !followed
}
