package release

import (
	"cmp"
	"slices"
	"time"
)

// clockMargin covers the difference between our clock and the platform's.
const clockMargin = 10 * time.Second

// Needs is what Decide must know beyond the first readings. An idle service needs nothing.
type Needs struct {
	// HistorySince, unless zero, asks for the deployments created since then.
	HistorySince time.Time
	Lease        bool
	// AllTags asks for complete listings.
	AllTags bool
	// RunningDigests asks which digest each live container runs.
	RunningDigests bool
	Ground         bool
	// ProgressOf and VerdictsOf each name a deployment, and Revision a task definition, or are empty.
	ProgressOf, VerdictsOf, Revision string
	// Images asks which of these are gone from ECR.
	Images []Image
}

// None reports whether nothing is needed.
func (n Needs) None() bool {
	return n.HistorySince.IsZero() && !n.Lease && !n.AllTags && !n.RunningDigests && !n.Ground &&
		n.ProgressOf == "" && n.VerdictsOf == "" && n.Revision == "" && len(n.Images) == 0
}

// Needed says what else to observe. One reading may call for another, so the caller reads what is
// asked for, notes that with Observation.Took, and asks again until nothing is needed.
func Needed(service Service, state State, seen Observation) Needs {
	var needs Needs
	reach := func(t time.Time) {
		if t = t.Add(-clockMargin); needs.HistorySince.IsZero() || t.Before(needs.HistorySince) {
			needs.HistorySince = t
		}
	}
	before := state.Current
	if before != nil && before.DeploymentID == "" {
		reach(before.ClaimedAt)
	}
	d := newDraft(service, state, seen)
	d.catchUp()
	for _, ended := range d.Ended {
		if ended.DeploymentID != "" {
			own, _ := seen.find(func(other Deployment) bool { return other.ID == ended.DeploymentID })
			needs.VerdictsOf = cmp.Or(own.JudgedAs, ended.DeploymentID)
		}
	}
	if own, waits := d.unverified(); waits {
		needs.VerdictsOf = own.ID
	}
	d.obey()
	for _, rule := range d.waitingRules() {
		reach(d.State.Watches[rule.Key()].Since)
	}
	if template := d.waitingTemplate(); template != nil {
		reach(template.Registered)
	}
	if order := d.waitingOrder(); order != nil {
		reach(order.RequestedAt)
		needs.Revision = order.Base
	}
	if since := needs.HistorySince; !since.IsZero() {
		for _, other := range seen.History {
			// Only what went before can tell whether an inherited mark is borrowed.
			if claimed, ok := claimedAt(other.Description); ok && other.Revision != "" && other.Created.After(since) {
				reach(claimed)
			}
		}
	}
	if occupant, busy := seen.Occupant(); busy && (d.State.Current != nil || d.waitingOrder() != nil) {
		needs.ProgressOf = occupant.ID
	}
	if d.wanted() != "" && seen.Live.Exists && seen.Live.Obstacle == nil {
		needs.Lease, needs.Ground = true, d.idle() || seen.Progress.Baking && (service.EndBakeEarly || d.waitingOrder() != nil)
		needs.AllTags = d.idle() && d.unranked
		needs.RunningDigests = d.idle() && d.keepsMovingTag()
	}
	if needs = needs.beyond(seen.taken); !needs.None() {
		return needs
	}
	// Only now can the plan be known, and with it the images that it carries over.
	d = newDraft(service, state, seen)
	d.catchUp()
	d.conclude()
	return Needs{Images: d.plannedImages}.beyond(seen.taken)
}

func (n Needs) beyond(taken Needs) Needs {
	if !taken.HistorySince.IsZero() && !n.HistorySince.Before(taken.HistorySince) {
		n.HistorySince = time.Time{}
	}
	n.Lease, n.RunningDigests, n.Ground = n.Lease && !taken.Lease, n.RunningDigests && !taken.RunningDigests, n.Ground && !taken.Ground
	n.AllTags = n.AllTags && !taken.AllTags
	for need, had := range map[*string]string{&n.ProgressOf: taken.ProgressOf, &n.VerdictsOf: taken.VerdictsOf, &n.Revision: taken.Revision} {
		if *need == had {
			*need = ""
		}
	}
	n.Images = slices.DeleteFunc(slices.Clone(n.Images), func(image Image) bool { return slices.Contains(taken.Images, image) })
	return n
}

// Took notes that the observation now holds what was needed.
func (o *Observation) Took(n Needs) {
	t := &o.taken
	if !n.HistorySince.IsZero() {
		t.HistorySince = n.HistorySince
	}
	t.Lease, t.RunningDigests, t.Ground = t.Lease || n.Lease, t.RunningDigests || n.RunningDigests, t.Ground || n.Ground
	t.ProgressOf, t.VerdictsOf, t.Revision = cmp.Or(n.ProgressOf, t.ProgressOf), cmp.Or(n.VerdictsOf, t.VerdictsOf), cmp.Or(n.Revision, t.Revision)
	t.AllTags = t.AllTags || n.AllTags
	t.Images = slices.Concat(t.Images, n.Images)
}
