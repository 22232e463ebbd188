// Package release decides what to deploy for a service, and why. It does no I/O: the caller
// observes, calls Decide, stores the new state and only then acts.
package release

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reason"
)

// State is all that cutover remembers of a service between invocations. It is stored as JSON, so its JSON names are part of
// the table's format. The zero value is a service that has never been reconciled.
type State struct {
	// Watches is keyed by Rule.Key.
	Watches   map[string]Watch `json:"watches,omitempty"`
	Templates TemplateState    `json:"template,omitzero"`
	// Current is the release that is being started or deployed.
	Current *Release `json:"current,omitempty"`
	// Preparing is the release whose before_deploy tasks have begun, until its deployment starts. If it is dropped, it stays
	// here with its Outcome until its task has ended.
	Preparing *Release `json:"preparing,omitempty"`
	// Accepted is what followers and jobs take, and Jobs is keyed by a job's family.
	Accepted *Accepted           `json:"accepted,omitempty"`
	Jobs     map[string]JobState `json:"jobs,omitempty"`
	// Proof is what this service vouches for, and Promotion what it knows of the one that it promotes from.
	Proof     *Proof     `json:"proof,omitempty"`
	Promotion *Promotion `json:"promotion,omitempty"`
	// ScanWaits is keyed by an image's digest.
	ScanWaits map[string]ScanWait `json:"scan_waits,omitempty"`
	// RollingBack is the failed release whose rollback is running.
	RollingBack *Release `json:"undoing,omitempty"`
	// FailedAfterSuccess holds the ids of the last deployments that succeeded, and whose releases then failed their checks.
	FailedAfterSuccess []string `json:"reverted,omitempty"`
	// RevisionHistory ends with the live revision.
	RevisionHistory []ServedRevision `json:"served,omitempty"`

	// OvertakenDigests holds the last digests that a tag had already moved on from when their push events arrived.
	OvertakenDigests []string `json:"overtaken,omitempty"`

	// RolledBackDigests holds the last digests that people have rolled back from a follower.
	RolledBackDigests []string `json:"rolled_back_digests,omitempty"`

	// Manual is the manual release that goes before all else. ManualQueue holds those that wait behind it.
	Manual      *ManualRelease  `json:"order,omitempty"`
	ManualQueue []ManualRelease `json:"parked,omitempty"`
	// DroppedDeploys holds the latest manual deploys that never went live, until a later change or a person settles them.
	DroppedDeploys []DroppedDeploy `json:"dropped,omitempty"`
	// Hold is the oldest hold, and LaterHolds has the holds of other holders.
	Hold       *Hold  `json:"hold,omitempty"`
	LaterHolds []Hold `json:"later_holds,omitempty"`
	// OutsideChanges is keyed by Rule.source. OverriddenAt is an older form that applied to every rule; migrate moves it into
	// OutsideChanges.
	OutsideChanges map[string]OutsideChange `json:"interventions,omitempty"`
	OverriddenAt   time.Time                `json:"overruled_at,omitzero"`
	// OutsideDeployment is the id of someone else's deployment that the history has the start of, and not yet the end.
	OutsideDeployment string `json:"outside_deployment,omitempty"`
	// CommandResults holds the results of the latest commands.
	CommandResults []CommandResult `json:"answers,omitempty"`

	Outbox []Notice `json:"outbox,omitempty"`
	Posts  []Post   `json:"posts,omitempty"`
	// NoticeCount counts all the notices that there have ever been, to give each an id.
	NoticeCount int `json:"notices,omitempty"`
	// ApprovalRequestedFor is the Subject of the release that approval was last requested for.
	ApprovalRequestedFor string   `json:"asked,omitempty"`
	Blocked              *Blocked `json:"trouble,omitempty"`

	// StartBackoff describes the last start that created no deployment.
	StartBackoff *StartBackoff `json:"setback,omitempty"`
	ProbeBackoff *ProbeBackoff `json:"unprobed,omitempty"`
	// Missing is set while the service doesn't exist.
	Missing *ServiceSince `json:"absence,omitempty"`
	// Created is when the service was created. It changes if the service is replaced between two reconciles.
	Created ServiceSince `json:"incarnation,omitzero"`
	// LastNumber is the number of the latest release.
	LastNumber int `json:"count,omitempty"`

	// ReconciledAt is when the tags were read for this state, so any move of a tag that the state lacks came later.
	ReconciledAt time.Time `json:"looked_at,omitzero"`
	// DeploymentEpoch changes when a deployment starts or takes over, which forces a save. ECR has no time for a re-tag, so
	// we date one from ReconciledAt; that must not be older than the last deployment.
	DeploymentEpoch string `json:"landmark,omitempty"`
	// Status is where the service stands, for people.
	Status reason.Reason `json:"status,omitzero"`
	// StatusSince is when Status got its code.
	StatusSince time.Time `json:"status_since,omitzero"`
	// ConfigSums has a hash of each of the service's config keys, as of the last reconcile.
	ConfigSums map[string]string `json:"config_sums,omitempty"`
	// LastFailure is the latest failure or rollback, until something else goes live.
	LastFailure *reason.Reason `json:"ending,omitempty"`
	// Problems lists all that needs a person and holds up no release. It is kept apart so that a busy Status doesn't hide
	// it.
	Problems []reason.Reason `json:"problems,omitempty"`

	// LiveImages holds the image references of the live revision, and MissingImages those that can't be pulled any more.
	LiveImages    []string `json:"pulls,omitempty"`
	MissingImages []string `json:"gone,omitempty"`
	// TargetGroup is the last target group that held the live tasks. It is forgotten once the tasks and its routes are gone.
	TargetGroup string `json:"target_group,omitempty"`

	// ConfigVersion is the registry's version from when it last changed or dropped the service. The registry writes it here, so
	// that a reconcile which began under an older config can store nothing.
	ConfigVersion int64 `json:"config_version,omitempty"`

	// FormerNames has the names under which the earlier part of the history is stored, the oldest first.
	FormerNames []FormerName `json:"formerly,omitempty"`
	// MovedTo is the service's new name. It is set only in the stub that a rename leaves under the old name.
	MovedTo string `json:"moved_to,omitempty"`
}

// clone copies the fields that decisions change in place. Decisions replace the other fields whole.
func (s State) clone() State {
	s.Watches, s.OutsideChanges, s.RevisionHistory = maps.Clone(s.Watches), maps.Clone(s.OutsideChanges), slices.Clone(s.RevisionHistory)
	if s.Current != nil {
		s.Current = new(*s.Current)
	}
	if s.Manual != nil {
		s.Manual = new(*s.Manual)
	}
	if s.Preparing != nil {
		s.Preparing = new(*s.Preparing)
		s.Preparing.Tasks = slices.Clone(s.Preparing.Tasks)
	}
	if s.Promotion != nil {
		s.Promotion = new(*s.Promotion)
	}
	s.Jobs, s.ScanWaits = maps.Clone(s.Jobs), maps.Clone(s.ScanWaits)
	return s
}

// AtRest reports whether nothing is under way, so that only a change at AWS could call for anything.
func (s State) AtRest() bool {
	return !s.ReconciledAt.IsZero() && s.Phase() == PhaseIdle && s.Preparing == nil && s.Manual == nil && len(s.ManualQueue) == 0 && len(s.Outbox) == 0 &&
		!slices.ContainsFunc(slices.Collect(maps.Values(s.Watches)), func(w Watch) bool { return w.Status == imageWaiting })
}

// Deployments returns the ids of the deployments that the state is following.
func (s State) Deployments() []string {
	var ids []string
	for _, r := range []*Release{s.Current, s.RollingBack} {
		if r != nil && r.DeploymentID != "" {
			ids = append(ids, r.DeploymentID)
		}
	}
	if s.OutsideDeployment != "" {
		ids = append(ids, s.OutsideDeployment)
	}
	return ids
}

// LastLive returns the revision that was live at the last reconcile, or is empty.
func (s State) LastLive() string {
	if serving := s.Serving(); serving != nil {
		return serving.Revision
	}
	return ""
}

// ServiceSince is a service's AWS name and a time: when it was created, or first found missing.
type ServiceSince struct {
	Name  string    `json:"name"`
	Since time.Time `json:"since"`
}

// Watch is the last image that a rule picked, and what became of it.
type Watch struct {
	// Image is zero while the rule picks none.
	Image  Image       `json:"image,omitzero"`
	Status ImageStatus `json:"standing"`
	// Since is the earliest time at which the tag can have moved to the image.
	Since time.Time `json:"since,omitzero"`
	// EventSeen is set once the push event for this image has arrived. After that, no event changes Since.
	EventSeen bool `json:"announced,omitempty"`
	// SupersededAt is when the deployment that superseded the image began.
	SupersededAt time.Time `json:"overruled_at,omitzero"`
	Approval
	// Reason is the failure, the rollback or the doubt that keeps the image from being live.
	Reason *reason.Reason `json:"why,omitempty"`
	// FailedWith names the other parts of the release that the image failed in. A fix for one of them retries the image
	// once, and sets RetriedWithFix.
	FailedWith     []string `json:"failed_with,omitempty"`
	RetriedWithFix bool     `json:"passenger,omitempty"`
	// TagHistory is set for a rule that ranks tags.
	TagHistory *TagHistory `json:"ladder,omitempty"`
}

// TemplateState records which templates of the task definition family have been handled.
type TemplateState struct {
	// Family is empty until the service has been seen running.
	Family string `json:"family,omitempty"`
	// HandledUpTo is the revision up to which no template waits.
	HandledUpTo int `json:"cleared,omitempty"`
	// Suspect is a template that failed beside a new image. Either may be to blame, so from then on
	// it only rolls out alone.
	Suspect int `json:"suspect,omitempty"`
	// Approved is the number of the template that a person has approved.
	Approved int `json:"approved,omitempty"`
	Approval

	// Newest is the template that matches Terraform's code, and Waiting the one that waited at the last reconcile.
	Newest  int `json:"newest,omitempty"`
	Waiting int `json:"waiting,omitempty"`
	// SearchedTo is the lowest revision that has been ruled out as Newest, or 1 once the search is over.
	SearchedTo int `json:"searched_to,omitempty"`
	// DiffPaths holds the paths at which Newest and the live revision differ. DiffKey identifies the inputs of that
	// comparison.
	DiffPaths []string `json:"differs,omitempty"`
	DiffKey   string   `json:"compared,omitempty"`
	// RefusedEdits holds a hash of each edit that was rolled back or failed alone, until Newest and the live revision agree
	// on its setting.
	RefusedEdits []string `json:"refused,omitempty"`
}

// StartBackoff remembers a start that had no effect, so that a retry of the same plan registers no second revision, and a
// lasting refusal is retried ever more rarely.
type StartBackoff struct {
	Fingerprint string        `json:"fingerprint"`
	Revision    string        `json:"revision,omitempty"`
	Refusals    int           `json:"refusals,omitempty"`
	NotBefore   time.Time     `json:"not_before,omitzero"`
	Reason      reason.Reason `json:"reason,omitzero"`
}

// Image is one image in ECR or an AMI, and the tag by which it was picked.
type Image struct {
	Repository imageref.Repository `json:"repository"`
	Tag        string              `json:"tag"`
	Digest     string              `json:"digest"`
	// Rule is the key of the rule that the image is for, if its tag doesn't show that.
	Rule string `json:"rule,omitempty"`
}

func (i Image) String() string {
	if i.Repository == imageref.AMIs {
		return strings.Trim(i.Tag+"@"+i.Digest, "@")
	}
	if i.Tag == "" {
		return i.Repository.Name + "@" + imageref.Short(i.Digest)
	}
	return fmt.Sprintf("%s:%s@%s", i.Repository.Name, i.Tag, imageref.Short(i.Digest))
}

func (i Image) same(other Image) bool {
	return i.Repository == other.Repository && i.Digest == other.Digest
}

// migrate brings a state that an earlier cutover stored into the present form.
func (d *decider) migrate() {
	if at := d.State.OverriddenAt; !at.IsZero() {
		d.updateOutsideChanges(d.service.Rules(), func(i *OutsideChange) { i.RequestedAt = later(i.RequestedAt, at) })
		d.State.OverriddenAt = time.Time{}
	}
	if status := d.State.Status; status.Code == reason.DeploymentFailed && d.State.LastFailure == nil && len(d.State.Problems) == 0 {
		d.State.LastFailure = &status
	}
}
