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

// State is all that cutover remembers of a service between invocations. It is stored as JSON, so
// its field names are part of the table's format. The zero value is a service never seen.
type State struct {
	// Watches is keyed by Rule.Key.
	Watches  map[string]Watch `json:"watches,omitempty"`
	Template Templates        `json:"template,omitzero"`
	// Current is the release that is being started or deployed.
	Current *Release `json:"current,omitempty"`
	// Undoing is the failed release whose rollback is running.
	Undoing *Release `json:"undoing,omitempty"`
	// Reverted holds the last deployments that succeeded, and whose releases then failed their checks.
	Reverted []string `json:"reverted,omitempty"`
	// Served ends with the live revision.
	Served []Served `json:"served,omitempty"`

	// Overtaken holds the last digests that a moving tag had left by the time that their events came.
	Overtaken []string `json:"overtaken,omitempty"`

	// Order goes before all else. Parked has the manual deployments that wait for their turn behind it.
	Order  *Order  `json:"order,omitempty"`
	Parked []Order `json:"parked,omitempty"`
	// Dropped has the latest manual deployments that did not go, until a later change or a person answers them.
	Dropped []Dropped `json:"dropped,omitempty"`
	// Hold is the oldest, and LaterHolds has those of other holders.
	Hold       *Hold  `json:"hold,omitempty"`
	LaterHolds []Hold `json:"later_holds,omitempty"`
	// Interventions is keyed by Rule.source. OverruledAt is an OrderedAt of every rule, which migrate moves there.
	Interventions map[string]Intervention `json:"interventions,omitempty"`
	OverruledAt   time.Time               `json:"overruled_at,omitzero"`
	// Answers holds those to the latest commands.
	Answers []Answer `json:"answers,omitempty"`

	Outbox []Notice `json:"outbox,omitempty"`
	// Notices counts all that there have been.
	Notices int `json:"notices,omitempty"`
	// Asked is what approval was last asked for.
	Asked   string   `json:"asked,omitempty"`
	Trouble *Trouble `json:"trouble,omitempty"`

	// Setback is the last start that came to nothing.
	Setback  *Setback  `json:"setback,omitempty"`
	Unprobed *Unprobed `json:"unprobed,omitempty"`
	// Absence is set while the service doesn't exist.
	Absence *Spell `json:"absence,omitempty"`
	// Incarnation tells a service that was replaced between two looks from the one before.
	Incarnation Spell `json:"incarnation,omitzero"`
	// Count is the number of the latest release.
	Count int `json:"count,omitempty"`

	// LookedAt is when the tags were read for this state, so any move not in it came later.
	LookedAt time.Time `json:"looked_at,omitzero"`
	// Landmark changes with every deployment. That forces a write, which keeps LookedAt recent
	// enough to tell whether a move came before or after the deployment.
	Landmark string `json:"landmark,omitempty"`
	// Status is where the service stands, for people.
	Status reason.Reason `json:"status,omitzero"`
	// Ending is the latest failure or rollback, until something else goes live.
	Ending *reason.Reason `json:"ending,omitempty"`
	// Problems is all that needs a person and holds up no release, so that a busy Status hides none of it.
	Problems []reason.Reason `json:"problems,omitempty"`

	// Pulls are the image references of the live revision, and Gone those of them that can't be pulled any more.
	Pulls []string `json:"pulls,omitempty"`
	Gone  []string `json:"gone,omitempty"`
	// TargetGroup is the last that held the live tasks. It is forgotten once they and its routes are gone.
	TargetGroup string `json:"target_group,omitempty"`

	// Formerly has the names under which the earlier part of the history is stored, the oldest first.
	Formerly []FormerName `json:"formerly,omitempty"`
	// MovedTo is the name that took this state over. It is set only in what is left behind.
	MovedTo string `json:"moved_to,omitempty"`
}

// clone copies what decisions change in place. They replace the rest whole.
func (s State) clone() State {
	s.Watches, s.Interventions, s.Served = maps.Clone(s.Watches), maps.Clone(s.Interventions), slices.Clone(s.Served)
	if s.Current != nil {
		s.Current = new(*s.Current)
	}
	if s.Order != nil {
		s.Order = new(*s.Order)
	}
	return s
}

// AtRest reports whether nothing is under way, so that only a change at AWS could call for anything.
func (s State) AtRest() bool {
	return !s.LookedAt.IsZero() && s.Current == nil && s.Undoing == nil && s.Order == nil && len(s.Parked) == 0 && len(s.Outbox) == 0 &&
		!slices.ContainsFunc(slices.Collect(maps.Values(s.Watches)), func(w Watch) bool { return w.Standing == waiting })
}

// Deployments returns the ids of those that the state is following.
func (s State) Deployments() []string {
	var ids []string
	for _, r := range []*Release{s.Current, s.Undoing} {
		if r != nil && r.DeploymentID != "" {
			ids = append(ids, r.DeploymentID)
		}
	}
	return ids
}

// ReadyFor reports whether, for all that the state knows, the push is news and could start at once.
func (s State) ReadyFor(push Push) bool {
	return s.Current == nil && s.Hold == nil && slices.ContainsFunc(push.Rules, func(key string) bool { return s.Watches[key].Image.Digest != push.Digest })
}

// LastLive returns the revision that was live at the last look, or is empty.
func (s State) LastLive() string {
	if serving := s.Serving(); serving != nil {
		return serving.Revision
	}
	return ""
}

// Spell says which service, and from when.
type Spell struct {
	Name  string    `json:"name"`
	Since time.Time `json:"since"`
}

// Watch is the last image that a rule picked, and what became of it.
type Watch struct {
	// Image is zero while the rule picks none.
	Image    Image    `json:"image,omitzero"`
	Standing Standing `json:"standing"`
	// Since is the earliest time at which the tag can have moved to the image.
	Since time.Time `json:"since,omitzero"`
	// Announced is set once the move's own event has come, after which no event changes Since.
	Announced bool `json:"announced,omitempty"`
	// OverruledAt is when the deployment that superseded the image began.
	OverruledAt time.Time `json:"overruled_at,omitzero"`
	Approval
	// Why is the failure, the rollback or the doubt that keeps the image from being live.
	Why *reason.Reason `json:"why,omitempty"`
	// FailedWith names the other parts of the release that it failed in. A fix for one takes it along as a Passenger, once.
	FailedWith []string `json:"failed_with,omitempty"`
	Passenger  bool     `json:"passenger,omitempty"`
	// Ladder is set for a rule that ranks tags.
	Ladder *Ladder `json:"ladder,omitempty"`
}

// Standing is what became of a watch's image.
type Standing string

const (
	// noted: it was there when cutover first looked.
	noted   Standing = "noted"
	waiting Standing = "waiting"
	// taken: it is part of the current release.
	taken   Standing = "taken"
	shipped Standing = "shipped"
	// failed: it failed, or was turned down, and waits for a person.
	failed    Standing = "failed"
	overruled Standing = "overruled"
)

// Templates is how far the task definition family has been dealt with.
type Templates struct {
	// Family is empty until the service has been seen running.
	Family string `json:"family,omitempty"`
	// Cleared is the revision up to which no template waits.
	Cleared int `json:"cleared,omitempty"`
	// Suspect is a template that failed beside a new image. Either may be to blame, so from then on
	// it only rolls out alone.
	Suspect int `json:"suspect,omitempty"`
	// Approved is the template that a person has let through.
	Approved int `json:"approved,omitempty"`
	Approval

	// Newest is the template that says what Terraform's code says, and Waiting the one that waited at the last look.
	Newest  int `json:"newest,omitempty"`
	Waiting int `json:"waiting,omitempty"`
	// SearchedTo is the lowest revision that has been ruled out as Newest, or 1 once the search is over.
	SearchedTo int `json:"searched_to,omitempty"`
	// Differs has the paths at which Newest and the live revision differ, as of the comparison that Compared names.
	Differs  []string `json:"differs,omitempty"`
	Compared string   `json:"compared,omitempty"`
	// Refused has a digest of each change that was rolled back or failed alone, until Newest and the live revision agree on its setting.
	Refused []string `json:"refused,omitempty"`
}

// Setback remembers a start that had no effect, so that the same plan registers no second revision
// and a lasting refusal is not hammered.
type Setback struct {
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
func (d *draft) migrate() {
	if at := d.State.OverruledAt; !at.IsZero() {
		d.intervene(d.service.Rules(), func(i *Intervention) { i.OrderedAt = later(i.OrderedAt, at) })
		d.State.OverruledAt = time.Time{}
	}
	if status := d.State.Status; status.Code == reason.DeploymentFailed && d.State.Ending == nil && len(d.State.Problems) == 0 {
		d.State.Ending = &status
	}
}
