package release

import (
	"cmp"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/reason"
)

// Observation is what AWS said about a service. All of it must be read after the State that it is compared with, or an old
// reading could pass for a tag that has moved back.
type Observation struct {
	// Now is a time from before the first read.
	Now time.Time
	// Listings is keyed by Rule.Key.
	Listings map[string]Listing
	Live     Live
	Family   Family
	// Push and Command are the cause of the reconcile. Either may be nil.
	Push    *Push
	Command *Command
	// StoppedTask is the id of a one-off task that an event says has stopped, or is empty.
	StoppedTask string
	// CleanScan is the digest of an image whose scan an event says has found nothing, or is empty.
	CleanScan string

	// The rest is read only when a decision asks for it. With fills it in.
	answers      map[string]Answer
	history      []Deployment
	historySince time.Time
}

// Listing is what a repository holds.
type Listing struct {
	Repository   imageref.Repository
	NoRepository bool
	// Images has an entry for each tag. Unless Complete is set, it covers only ListedTags, each followed by the other tags
	// of its image.
	Images     []Candidate
	Complete   bool
	ListedTags []string

	// ranked holds the rule's candidates, the best first, once a RankCache has ranked the listing.
	ranked []TaggedDigest
}

// Candidate is an image under one of its tags.
type Candidate struct {
	Image Image
	// PushedAt is the digest's first push. ECR keeps no time for a re-tag.
	PushedAt time.Time
	// NotRunnable says why the image can't run, if it can't.
	NotRunnable string
	// Tags and Unwatched are set only for an image that was looked up by name. Unwatched says why the rule ignores the
	// image, if that is not because of its tags.
	Tags      []string
	Unwatched string
}

// Push holds the fields of a push event that decisions use.
type Push struct {
	// Rules holds the keys of the rules that watch the pushed tag.
	Rules       []string
	Tag, Digest string
	Time        time.Time
}

// Live is the service as it runs.
type Live struct {
	Exists bool
	// Blocker is why no deployment of any revision could start. It may be nil.
	Blocker *reason.Reason
	// Created is when the service was created. It is zero if the platform doesn't say.
	Created  time.Time
	Desired  int
	Revision Revision
	Network  Network
	// TargetGroup is the target group of the live tasks, if they have one.
	TargetGroup string
	// GracePeriod is the health check grace period. ListenerLag is how long a test listener may take to reach the new tasks.
	GracePeriod, ListenerLag time.Duration
	// Generation changes whenever other tasks take over.
	Generation string
	// HasExtraTasks is set while another deployment's tasks stand beside the live ones.
	HasExtraTasks bool
	// FailedWithoutRollback is set if a failed deployment was not undone, though Revision still has the traffic.
	FailedWithoutRollback bool
	// MixedInstances says which of the failed deployment's instances serve beside those of Revision. It is nil if none does.
	MixedInstances *reason.Reason
	// PendingTasks is how many tasks a running deployment has yet to start, if DescribeServices alone shows that.
	PendingTasks int
	// Deployments holds the running deployments, those that the state follows and their rollbacks, and a failed one whose
	// rollback may be due.
	Deployments []Deployment
}

// InstanceNetworkMode is the network mode of a launch template version, whose instances each have an address of their own.
const InstanceNetworkMode = "instance"

// Revision is a task definition, or a version of a launch template.
type Revision struct {
	ID          string
	Family      string
	Number      int
	NetworkMode string
	// Architecture is amd64 or arm64. It is empty if the revision may run on either.
	Architecture string
	Containers   []Container
	Registered   time.Time
	// RegisteredBy is the name of the user or session. A Lambda function's session is named after the function.
	RegisteredBy string
	// FixedPorts has a task definition's fixed host ports, and SecurityGroups a launch template's groups.
	FixedPorts     []reachability.Mapping
	SecurityGroups []string
	// IsTemplate is set if the revision is active and tagged as a template.
	IsTemplate bool
	// OwnerToken identifies the release that the revision was registered for, if the platform keeps the token on the
	// revision.
	OwnerToken string
	// SettingsHash is the same for revisions that differ only in their images. It is empty on a platform where a template
	// can ship an image.
	SettingsHash string
	// Settings is the JSON of everything that a copy would keep, except the images. It may hold secrets.
	Settings []byte
	// Document is the platform's own form, for making a copy. It may hold secrets.
	Document []byte
}

// CompleteSetup adds the revision's ports and network mode to a description of how the checks reach the tasks.
func (r Revision) CompleteSetup(setup reachability.Setup) reachability.Setup {
	for _, container := range r.Containers {
		setup.Ports = slices.Concat(setup.Ports, container.Ports)
	}
	setup.FixedPorts = r.FixedPorts
	setup.Bridge = cmp.Or(r.NetworkMode, "bridge") == "bridge"
	return setup
}

func (r Revision) ref() *RevisionRef { return &RevisionRef{Family: r.Family, Number: r.Number} }

func (r Revision) String() string { return r.ref().String() }

// Container is a container of a Revision.
type Container struct {
	Name, Image  string
	Ports        []int
	NotEssential bool
	Log          Log
}

// Family describes the revisions of the task definition family that are above TemplateState.HandledUpTo.
type Family struct {
	// Latest is the number of the newest active revision.
	Latest int
	// Template is the newest active revision that is tagged as a template, or nil.
	Template *Revision
	// ImageOnlyTemplate is set instead of Template if that differs only in its image from all that is live, or about to be.
	ImageOnlyTemplate *Revision
	// HidesImageOnly is set by a platform that fills in ImageOnlyTemplate.
	HidesImageOnly bool
}
