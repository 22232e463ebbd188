package release

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/imageref"
	"github.com/cutover/cutover/internal/reason"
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
	// Template is the revision to copy, where that is not the live one.
	Template *Template `json:"template,omitempty"`
	// Network is an order's.
	Network Network `json:"network,omitzero"`
	// By is who the person behind an order says they are, and Note why they gave it.
	By        string `json:"by,omitempty"`
	Note      string `json:"note,omitempty"`
	Emergency bool   `json:"emergency,omitempty"`
	Approval

	// Mark is in the description of its deployment, the only way to find one whose reply was lost.
	Mark string `json:"mark,omitempty"`
	// Fingerprint identifies the plan, and Revision is the task definition registered for it.
	Fingerprint  string `json:"fingerprint,omitempty"`
	Revision     string `json:"revision,omitempty"`
	DeploymentID string `json:"deployment_id,omitempty"`
	// Stopping is why cutover is stopping the deployment, if it is.
	Stopping *reason.Reason `json:"stopping,omitempty"`
	// ChecksAsked counts how often the hook was asked to check it, the last time at ChecksAskedAt.
	ChecksAsked   int       `json:"checks_asked,omitempty"`
	ChecksAskedAt time.Time `json:"checks_asked_at,omitzero"`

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
}

// Template names a revision for a release to copy.
type Template struct {
	Family string `json:"family"`
	Number int    `json:"number"`
}

func (t Template) String() string { return fmt.Sprintf("%s:%d", t.Family, t.Number) }

func (r Revision) name() *Template { return &Template{r.Family, r.Number} }

func (r Release) ordered() bool { return r.Kind == KindDeploy || r.Kind == KindRollback }

// RevisionNumber is that of the revision registered for the release, or zero.
func (r Release) RevisionNumber() int {
	number, _ := strconv.Atoi(r.Revision[strings.LastIndex(r.Revision, ":")+1:])
	return number
}

// Unchecked reports whether the release skips the checks and every gate, and shifts all at once.
func (r Release) Unchecked() bool { return r.Kind == KindRollback || r.Emergency }

// Subject says what the release changes.
func (r Release) Subject() string {
	var parts []string
	for _, image := range r.Images {
		parts = append(parts, image.String())
	}
	switch {
	case r.Kind == KindRollback && r.Template != nil:
		return "the rollback to " + r.Template.String()
	case r.Kind == KindDeploy && r.Template != nil:
		parts = append(parts, "revision "+r.Template.String())
	case r.Template != nil:
		parts = append(parts, "template "+r.Template.String())
	case r.Kind == KindDeploy && len(parts) == 0 && !r.Network.given():
		return "the live revision"
	}
	if r.Network.given() {
		parts = append(parts, "the network settings "+strings.Join(slices.Concat(r.Network.Subnets, r.Network.SecurityGroups), ", "))
	}
	return strings.Join(parts, " and ")
}

// Served is a revision that had all the traffic with no deployment running.
type Served struct {
	Revision string   `json:"revision"`
	Name     Template `json:"name"`
	// Pins maps container name to the image that it ran, where the revision names a watched tag,
	// which has moved on since.
	Pins map[string]string `json:"pins,omitempty"`
	// Images are those of its images that cutover knew a tag of.
	Images []Image `json:"images,omitempty"`
	// Network is the one that it ran in, where a later release replaced that.
	Network Network `json:"network,omitzero"`
	// Failed is set where its release failed and was not undone at once. No rollback leads to it.
	Failed bool `json:"failed,omitempty"`
	// Release is nil where cutover didn't deploy it.
	Release *Release `json:"release,omitempty"`
}

const (
	// servedDepth is the live revision, and four for rollbacks in a row.
	servedDepth        = 5
	defaultHistoryDays = 90
	// endedLimit keeps a decision within one transaction's 100 items.
	endedLimit = 80
)

// end files a release in the history. One that has no number yet gets it now.
func (d *draft) end(r Release, outcome Outcome, why reason.Reason) Release {
	if r.Number == 0 {
		if len(d.Ended) >= endedLimit {
			d.Notes = append(d.Notes, why)
			return r
		}
		d.State.Count++
		r.Number = d.State.Count
	}
	if r.EndedAt.IsZero() {
		r.EndedAt = d.seen.Now
	}
	r.Outcome, r.Reason = outcome, why
	if outcome != Succeeded || r.DeploymentID == "" {
		r.ExpiresAt = d.expiry(r)
	}
	d.Ended = append(d.Ended, r)
	return r
}

func (d *draft) expiry(r Release) time.Time {
	return r.EndedAt.AddDate(0, 0, cmp.Or(d.service.HistoryDays, defaultHistoryDays))
}

// noteServed keeps up with revisions that went live without cutover.
func (d *draft) noteServed() {
	served, live := d.State.Served, d.seen.Live.Revision
	if d.idle() && live.ID != "" && (len(served) == 0 || served[len(served)-1].Revision != live.ID) {
		failed := slices.ContainsFunc(d.Ended, func(r Release) bool { return r.Outcome == Failed && r.Revision == live.ID })
		d.serve(Served{Revision: live.ID, Name: *live.name(), Failed: failed}, len(served))
	}
}

// serve puts a revision on top of the first keep that served.
func (d *draft) serve(top Served, keep int) {
	old := d.State.Served
	top.Images = d.liveImages(top.Release)
	from := max(0, keep+1-servedDepth)
	for _, gone := range slices.Concat(old[:from], old[keep:]) {
		if gone.Release != nil {
			retired := *gone.Release
			retired.ExpiresAt = d.expiry(retired)
			d.Retired = append(d.Retired, retired)
		}
	}
	d.State.Served = append(slices.Clone(old[from:keep]), top)
}

// liveImages names the live revision's images by the tags that they were picked by.
func (d *draft) liveImages(by *Release) []Image {
	var known, live []Image
	if by != nil {
		known = slices.Clone(by.Images)
	}
	for _, served := range slices.Backward(d.State.Served) {
		known = append(known, served.Images...)
	}
	for _, rule := range d.service.Rules() {
		known = append(known, d.State.Watches[rule.Key()].Image)
	}
	for _, image := range known {
		runs := func(c Container) bool { return image.Digest != "" && imageref.Parse(c.Image).Digest == image.Digest }
		if slices.ContainsFunc(d.seen.Live.Revision.Containers, runs) && !slices.ContainsFunc(live, image.same) {
			live = append(live, image)
		}
	}
	return live
}

// restores reports whether the entry is a revision, or the copy of it that a rollback made.
func (s Served) restores(name Template) bool {
	return s.Name == name || s.Release != nil && s.Release.Kind == KindRollback && *s.Release.Template == name
}
