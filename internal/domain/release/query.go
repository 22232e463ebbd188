package release

import (
	"cmp"
	"slices"
	"time"
)

// clockMargin covers the difference between our clock and the platform's.
const clockMargin = 10 * time.Second

// longestDeployment is how far back to look for the deployment before another.
const longestDeployment = time.Hour

// Needs is what Decide must know beyond the first readings. An idle service needs nothing.
type Needs struct {
	// HistorySince, unless zero, asks for the deployments created since then.
	HistorySince time.Time
	Lease        bool
	// AllTags asks for complete listings.
	AllTags bool
	// RunningDigests asks which digest each live container runs.
	RunningDigests bool
	Preflight      bool
	// ProgressOf and VerdictsOf each name a deployment, and RoutesTo a target group, or are empty.
	ProgressOf, VerdictsOf, RoutesTo string
	// LastCrashOf names the deployment of the current release, which has just failed, or is empty.
	LastCrashOf string
	// Revisions names task definitions, or versions of a launch template.
	Revisions []string
	// Images asks which of these are gone from ECR.
	Images []Image
	// Dependencies asks whether the checks' secrets and functions exist.
	Dependencies bool
	// Firewalls asks for the security groups between the probe and each of these.
	Firewalls []Placement
}

// None reports whether nothing is needed.
func (n Needs) None() bool {
	return n.HistorySince.IsZero() && !n.Lease && !n.AllTags && !n.RunningDigests && !n.Preflight && n.LastCrashOf == "" &&
		n.ProgressOf == "" && n.VerdictsOf == "" && n.RoutesTo == "" && len(n.Revisions) == 0 && len(n.Images) == 0 && !n.Dependencies && len(n.Firewalls) == 0
}

// Needed says what else to observe. One reading may call for another, so the caller reads what is
// asked for, notes that with Observation.Took, and asks again until nothing is needed.
func Needed(service Service, state State, observed Observation) Needs {
	if needs := neededToPlan(service, state, observed).beyond(observed.taken); !needs.None() {
		return needs
	}
	// Only now can the decision be made, which notes what it lacks where it would use it.
	d := newDecider(service, state, observed)
	d.syncState()
	d.applyRequests()
	return d.lacks.beyond(observed.taken)
}

// revision returns one that has been read, or else asks for it. One that is deleted is known, as the zero value.
func (d *decider) revision(name string) (revision Revision, known bool) {
	if live := d.observed.Live.Revision; name == live.ID && len(live.Containers) > 0 {
		return live, true
	}
	if revision, known = d.observed.Revisions[name]; !known && !slices.Contains(d.lacks.Revisions, name) {
		d.lacks.Revisions = append(d.lacks.Revisions, name)
	}
	return revision, known
}

func neededToPlan(service Service, state State, observed Observation) Needs {
	d := newDecider(service, state, observed)
	d.syncState()
	needs := Needs{VerdictsOf: d.toJudge()}
	d.applyCommand()
	d.retryImagesWithFixes()
	needs.HistorySince = d.historyStart(state.Current)

	manual := d.waitingManual()
	for _, o := range d.State.ManualReleases() {
		if o.BaseID != "" && (d.State.Current == nil || d.State.Current.Number != o.Number) {
			d.revision(o.BaseID)
		}
	}
	// These readings decide what waits, and so what else is needed.
	needs.Revisions, needs.RunningDigests = d.lacks.Revisions, d.lacks.RunningDigests
	if active, busy := observed.ActiveDeployment(); busy && (d.State.Current != nil || manual != nil) {
		needs.ProgressOf = active.ID
	}
	if d.wanted() != "" && observed.Live.Exists && observed.Live.Blocker == nil {
		needs.Lease = true
		needs.Preflight = d.idle() || observed.Progress.Baking && (service.EndBakeEarly || manual != nil)
		needs.AllTags = d.idle() && d.needsAllTags
		needs.RunningDigests = needs.RunningDigests || d.idle() && d.keepsMovingTag()
	}
	return needs
}

// toJudge names the deployment whose verdicts matter now, or is empty.
func (d *decider) toJudge() (id string) {
	if own, waits := d.unverified(); waits {
		return own.ID
	}
	for _, ended := range d.Ended {
		if ended.DeploymentID != "" {
			own, _ := d.observed.deployment(ended.DeploymentID)
			id = cmp.Or(own.ReportID, ended.DeploymentID)
		}
	}
	return id
}

// historyStart is from when deployments bear on what waits, or on the release that was current
// before this look. It is zero where none does.
func (d *decider) historyStart(current *Release) (start time.Time) {
	reach := func(t time.Time) {
		if t = t.Add(-clockMargin); start.IsZero() || t.Before(start) {
			start = t
		}
	}
	if current != nil && current.DeploymentID == "" {
		reach(current.ClaimedAt)
	}
	for _, rule := range d.waitingRules() {
		reach(d.watch(rule).Since)
	}
	if template := d.waitingTemplate(); template != nil {
		reach(template.Registered)
	}
	if manual := d.waitingManual(); manual != nil {
		reach(manual.RequestedAt)
	}
	for _, manual := range d.State.ManualQueue {
		reach(manual.RequestedAt)
	}
	if since := start; !since.IsZero() {
		for _, other := range d.observed.History {
			// Only what went before can tell whether an inherited mark is borrowed.
			if claimed, ok := claimedAt(other.Description); ok && other.Revision != "" && other.Created.After(since) {
				reach(claimed)
			}
			// Nor can anything else tell what someone's deployment changed.
			if other.Status == DeploymentSucceeded && d.service.isForeign(other) && other.Created.After(since) {
				reach(since.Add(-longestDeployment))
			}
		}
	}
	return start
}

// beyond leaves out what has been taken already.
func (n Needs) beyond(taken Needs) Needs {
	unless := func(id, had string) string {
		if id == had {
			return ""
		}
		return id
	}
	if !taken.HistorySince.IsZero() && !n.HistorySince.Before(taken.HistorySince) {
		n.HistorySince = time.Time{}
	}
	n.Lease = n.Lease && !taken.Lease
	n.AllTags = n.AllTags && !taken.AllTags
	n.RunningDigests = n.RunningDigests && !taken.RunningDigests
	n.Preflight = n.Preflight && !taken.Preflight
	n.ProgressOf = unless(n.ProgressOf, taken.ProgressOf)
	n.VerdictsOf = unless(n.VerdictsOf, taken.VerdictsOf)
	n.LastCrashOf = unless(n.LastCrashOf, taken.LastCrashOf)
	n.RoutesTo = unless(n.RoutesTo, taken.RoutesTo)
	n.Revisions = slices.DeleteFunc(slices.Clone(n.Revisions), func(name string) bool { return slices.Contains(taken.Revisions, name) })
	n.Images = slices.DeleteFunc(slices.Clone(n.Images), func(image Image) bool { return slices.Contains(taken.Images, image) })
	n.Dependencies = n.Dependencies && !taken.Dependencies
	n.Firewalls = slices.DeleteFunc(slices.Clone(n.Firewalls), func(at Placement) bool { return at.among(taken.Firewalls) })
	return n
}

// Took notes that the observation now holds what was needed.
func (o *Observation) Took(n Needs) {
	t := &o.taken
	if !n.HistorySince.IsZero() {
		t.HistorySince = n.HistorySince
	}
	t.Lease = t.Lease || n.Lease
	t.AllTags = t.AllTags || n.AllTags
	t.RunningDigests = t.RunningDigests || n.RunningDigests
	t.Preflight = t.Preflight || n.Preflight
	t.ProgressOf = cmp.Or(n.ProgressOf, t.ProgressOf)
	t.VerdictsOf = cmp.Or(n.VerdictsOf, t.VerdictsOf)
	t.LastCrashOf = cmp.Or(n.LastCrashOf, t.LastCrashOf)
	t.RoutesTo = cmp.Or(n.RoutesTo, t.RoutesTo)
	t.Revisions = slices.Concat(t.Revisions, n.Revisions)
	t.Images = slices.Concat(t.Images, n.Images)
	t.Dependencies = t.Dependencies || n.Dependencies
	t.Firewalls = slices.Concat(t.Firewalls, n.Firewalls)
}
