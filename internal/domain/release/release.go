package release

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
)

// Outcome is how a release ended.
type Outcome string

// The outcomes.
const (
	Succeeded  Outcome = "succeeded"
	Failed     Outcome = "failed"
	Superseded Outcome = "superseded"
	Skipped    Outcome = "skipped"
	Rejected   Outcome = "rejected"
)

// Kind is what asked for a release.
type Kind string

// The last two are a person's orders.
const (
	KindPush     Kind = "push"
	KindTemplate Kind = "template"
	KindDeploy   Kind = "deploy"
	KindRollback Kind = "rollback"
)

// Release is one change that was asked for: new images, a template, both, or a person's order.
type Release struct {
	Number int     `json:"number"`
	Kind   Kind    `json:"kind"`
	Images []Image `json:"images,omitempty"`
	// RevisionRef is the revision to copy, where that is not the live one.
	Base *RevisionRef `json:"template,omitempty"`
	// Restores are the images that a rollback returns to, once that is settled.
	Restores []Image `json:"restores,omitempty"`
	// Undoes says what a rollback gets rid of.
	Undoes string `json:"undoes,omitempty"`
	// Containers says which rules an order's image is for, where their repository has several.
	Containers []string `json:"containers,omitempty"`
	// Network is an order's.
	Network Network `json:"network,omitzero"`
	// By is who the person behind an order says they are, and Note why they gave it.
	By        string `json:"by,omitempty"`
	Note      string `json:"note,omitempty"`
	Emergency bool   `json:"emergency,omitempty"`
	Approval

	// OwnerToken is in the description of its deployment, the only way to find one whose reply was lost.
	OwnerToken string `json:"mark,omitempty"`
	// Fingerprint identifies the plan, and Revision is the task definition registered for it.
	Fingerprint  string `json:"fingerprint,omitempty"`
	Revision     string `json:"revision,omitempty"`
	DeploymentID string `json:"deployment_id,omitempty"`
	// Stopping is why cutover is stopping the deployment, if it is.
	Stopping *reason.Reason `json:"stopping,omitempty"`
	// Crashes is dropped when it ends, and its reason then tells of the last.
	Crashes Crashes `json:"crashes,omitzero"`
	// Unverified is set while its tasks may serve without having passed the checks.
	Unverified bool `json:"unverified,omitempty"`
	// CheckRequests counts the asks for checks that the hook could have answered. The last ask was at ChecksRequestedAt.
	CheckRequests     int       `json:"checks_asked,omitempty"`
	ChecksRequestedAt time.Time `json:"checks_asked_at,omitzero"`
	// ChecksDelayed is set while the hook says that it can't use the table.
	ChecksDelayed bool `json:"checks_delayed,omitempty"`

	RequestedAt time.Time `json:"requested_at,omitzero"`
	ClaimedAt   time.Time `json:"claimed_at,omitzero"`
	StartedAt   time.Time `json:"started_at,omitzero"`
	CheckedAt   time.Time `json:"checked_at,omitzero"`
	ShiftedAt   time.Time `json:"shifted_at,omitzero"`
	EndedAt     time.Time `json:"ended_at,omitzero"`
	// ExpiresAt is zero while a rollback could need the release.
	ExpiresAt time.Time `json:"expires_at,omitzero"`

	Outcome Outcome       `json:"outcome,omitempty"`
	Reason  reason.Reason `json:"reason,omitzero"`
	// Cause is the code of what made it fail, where cutover knows.
	Cause reason.Code `json:"cause,omitempty"`
	// RolledBack is set on one that succeeded, and was undone later.
	RolledBack *Rollback `json:"rolled_back,omitempty"`
}

// Rollback is who undid a release, and when. Release is zero where they did it without cutover.
type Rollback struct {
	By      string    `json:"by"`
	At      time.Time `json:"at"`
	Release int       `json:"release,omitempty"`
}

// RolledBackReason tells of a release that has been rolled back.
func (r Release) RolledBackReason() reason.Reason {
	rollback := r.RolledBack
	text := fmt.Sprintf("%s went live, and %s rolled it back at %s", r.title(), rollback.By, rollback.At.Format(time.RFC3339))
	if rollback.Release != 0 {
		text += fmt.Sprint(", with release ", rollback.Release)
	}
	return reason.New(reason.RolledBack, "%s", text)
}

func (r Release) title() string { return fmt.Sprintf("release %d (%s)", r.Number, r.Subject()) }

// RevisionRef names a revision for a release to copy.
type RevisionRef struct {
	Family string `json:"family"`
	Number int    `json:"number"`
	// Rerun tells apart the times that one revision served with different images behind its tags.
	Rerun int `json:"rerun,omitempty"`
}

func (t RevisionRef) String() string { return fmt.Sprintf("%s:%d", t.Family, t.Number) }

func (r Release) isManual() bool { return r.Kind == KindDeploy || r.Kind == KindRollback }

// Covers reports whether one of the release's images is for the rule.
func (r Release) Covers(rule Rule) bool {
	return slices.ContainsFunc(r.Images, func(image Image) bool { return r.places(image, rule) })
}

func (r Release) places(image Image, rule Rule) bool {
	switch {
	case rule.Repository.Name != image.Repository.Name:
		return false
	case !r.isManual():
		return rule.WhyIgnored(image.Tag) == ""
	}
	return len(r.Containers) == 0 || len(rule.Containers) == 0 || slices.ContainsFunc(rule.Containers, func(name string) bool { return slices.Contains(r.Containers, name) })
}

// RevisionNumber is that of the revision registered for the release, or zero.
func (r Release) RevisionNumber() int {
	number, _ := strconv.Atoi(r.Revision[strings.LastIndex(r.Revision, ":")+1:])
	return number
}

// SkipsChecks reports whether the release skips the checks and every gate, and shifts all at once.
func (r Release) SkipsChecks() bool { return r.Kind == KindRollback || r.Emergency }

// Subject says what the release changes.
func (r Release) Subject() string { return strings.Join(r.changes(), " and ") }

func (r Release) changes() []string {
	var parts []string
	for _, image := range r.Images {
		parts = append(parts, image.String())
	}
	switch {
	case r.Kind == KindRollback && r.Base != nil:
		return []string{"the rollback to " + r.Base.String()}
	case r.Kind == KindDeploy && r.Base != nil:
		parts = append(parts, "revision "+r.Base.String())
	case r.Base != nil:
		parts = append(parts, "template "+r.Base.String())
	case r.Kind == KindDeploy && len(parts) == 0 && !r.Network.isSet():
		return []string{"the live revision"}
	}
	if r.Network.isSet() {
		parts = append(parts, "the network settings "+strings.Join(slices.Concat(r.Network.Subnets, r.Network.SecurityGroups), ", "))
	}
	return parts
}

// WaitsPhrase starts a sentence on what holds the release up: its Subject, and "waits" or "wait".
func (r Release) WaitsPhrase() string { return r.withVerb("waits", "wait") }

func (r Release) supersededBy(what string) reason.Reason {
	return reason.New(reason.Superseded, "%s superseded by %s", r.withVerb("was", "were"), what)
}

// withVerb is the Subject, and the form of a verb that agrees with it.
func (r Release) withVerb(one, several string) string {
	if len(r.changes()) > 1 || r.Kind == KindDeploy && r.Network.isSet() {
		return r.Subject() + " " + several
	}
	return r.Subject() + " " + one
}

// Status is where a release that has been claimed stands.
func (r Release) Status() reason.Reason {
	switch {
	case r.DeploymentID == "":
		return reason.New(reason.Starting, "release %d is starting: %s", r.Number, r.Subject())
	case r.Stopping != nil:
		return *r.Stopping
	case r.ChecksDelayed:
		return reason.New(reason.ChecksDelayed, "%s waits for its checks, as the hook could not use the table", r.title())
	case r.CheckRequests > 0:
		return reason.New(reason.Deploying, "release %d is deploying as %s, and waits for the hook's report: %s", r.Number, r.DeploymentID, r.Subject())
	}
	return reason.New(reason.Deploying, "release %d is deploying as %s: %s", r.Number, r.DeploymentID, r.Subject())
}
