// Package release decides what to deploy for a service, and why. It does no I/O: the caller
// observes, calls Decide, stores the new state and only then acts.
package release

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/imageref"
	"github.com/cutover/cutover/internal/reason"
)

// State is all that cutover remembers of a service between invocations. It is stored as JSON, so
// its field names are part of the table's format. The zero value is a service never seen.
type State struct {
	// Watches is keyed by Rule.Key.
	Watches  map[string]Watch `json:"watches,omitempty"`
	Template Templates        `json:"template,omitzero"`
	// Current is the release that is being started or deployed.
	Current *Release `json:"current,omitempty"`
	// Setback is the last start that came to nothing.
	Setback *Setback `json:"setback,omitempty"`
	// Absence is set while the service doesn't exist.
	Absence *Absence `json:"absence,omitempty"`
	// Count is the number of the latest release.
	Count int `json:"count,omitempty"`

	// LookedAt is when the tags were read for this state, so any move not in it came later.
	LookedAt time.Time `json:"looked_at,omitzero"`
	// Landmark changes with every deployment. That forces a write, which keeps LookedAt recent
	// enough to tell whether a move came before or after the deployment.
	Landmark string `json:"landmark,omitempty"`
	// Status is where the service stands, for people.
	Status reason.Reason `json:"status,omitzero"`
}

func (s State) clone() State {
	s.Watches = maps.Clone(s.Watches)
	if s.Current != nil {
		s.Current = new(*s.Current)
	}
	return s
}

// Absence says which service was looked for in vain, and from when.
type Absence struct {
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
}

// Standing is what became of a watch's image.
type Standing string

const (
	// noted: it was there when cutover first looked.
	noted   Standing = "noted"
	waiting Standing = "waiting"
	// taken: it is part of the current release.
	taken     Standing = "taken"
	shipped   Standing = "shipped"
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

// Image is one image in ECR, and the tag by which it was picked.
type Image struct {
	Repository imageref.Repository `json:"repository"`
	Tag        string              `json:"tag"`
	Digest     string              `json:"digest"`
}

func (i Image) String() string {
	return fmt.Sprintf("%s:%s@%s", i.Repository.Name, i.Tag, imageref.Short(i.Digest))
}

// Outcome is how a release ended.
type Outcome string

// The outcomes.
const (
	Succeeded  Outcome = "succeeded"
	Failed     Outcome = "failed"
	Superseded Outcome = "superseded"
	Skipped    Outcome = "skipped"
)

// Release is one change that was asked for: new images, a template, or both.
type Release struct {
	Number   int       `json:"number"`
	Images   []Image   `json:"images,omitempty"`
	Template *Template `json:"template,omitempty"`
	// Mark is in the description of its deployment, the only way to find one whose reply was lost.
	Mark string `json:"mark,omitempty"`
	// Fingerprint identifies the plan, and Revision is the task definition registered for it.
	Fingerprint  string `json:"fingerprint,omitempty"`
	Revision     string `json:"revision,omitempty"`
	DeploymentID string `json:"deployment_id,omitempty"`

	// Stopping is why cutover is stopping the deployment, if it is.
	Stopping *reason.Reason `json:"stopping,omitempty"`

	RequestedAt time.Time `json:"requested_at,omitzero"`
	ClaimedAt   time.Time `json:"claimed_at,omitzero"`
	StartedAt   time.Time `json:"started_at,omitzero"`
	EndedAt     time.Time `json:"ended_at,omitzero"`

	Outcome Outcome       `json:"outcome,omitempty"`
	Reason  reason.Reason `json:"reason,omitzero"`
	// Cause is the code of what made it fail, where cutover knows.
	Cause reason.Code `json:"cause,omitempty"`
}

// Template names the revision that Terraform registered for a release to copy.
type Template struct {
	Family string `json:"family"`
	Number int    `json:"number"`
}

// Subject says what the release changes.
func (r Release) Subject() string {
	var parts []string
	for _, image := range r.Images {
		parts = append(parts, image.String())
	}
	if r.Template != nil {
		parts = append(parts, fmt.Sprintf("template %s:%d", r.Template.Family, r.Template.Number))
	}
	return strings.Join(parts, " and ")
}
