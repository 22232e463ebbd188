package release

import (
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/shared/event"
)

// lastOverride returns the last deployment by a person or another tool that began in a span of time, and succeeded.
// A span that reaches to this look has no end, since the readings are later than the look's time.
// Several may have ended between two looks, so it passes over one that is known to have left the thing alone.
// It is unsure where the change may be that of an earlier one.
func (d *decider) lastOverride(since, until time.Time, leavesAlone func(before, other Deployment) bool) (what string, at time.Time, unsure bool) {
	// Carried is a release of ours, or an earlier deployment, that was replaced as it ran.
	// A copy of it changes nothing that it had not.
	var before, carried, stopped Deployment
	for _, other := range d.observed.attributedHistory() {
		carries := d.service.replaces(other, carried) && leavesAlone(carried, other)
		within := other.Created.After(since) && (until.Equal(d.observed.Now) || other.Created.Before(until))
		if within && d.hasSucceededForGood(other) && (d.service.overrules(other) || d.wasOrdered(other)) && !carries && !leavesAlone(before, other) {
			what, at = "deployment "+other.ID+", which someone started later", other.Created
			unsure = before.Revision == "" && d.releaseOf(other) == nil && d.mayHideAnother(other, since)
		}
		switch {
		case other.Rollback || other.Revision == "":
		case other.Status == DeploymentSucceeded:
			before, stopped = other, Deployment{}
		case other.RollbackID == "":
			if stopped = other; carries || !d.service.isForeign(other) || !other.Created.After(since) {
				carried = other
			}
		case stopped.ID != "" && !other.Unhooked && !other.ByInstance:
			// Tasks that were stopped in their bake keep the traffic, so the rollback may have led to those.
			before = Deployment{}
		}
	}
	return what, at, unsure
}

// mayHideAnother reports whether a deployment may have replaced, before any look had seen it live, one of ours or
// one that began by a time.
func (d *decider) mayHideAnother(other Deployment, by time.Time) bool {
	_, found := d.observed.find(func(earlier Deployment) bool {
		// Tasks that were stopped in their bake keep the traffic.
		served := earlier.Status == DeploymentSucceeded || earlier.Revision != "" && earlier.RollbackID == "" && !earlier.Unhooked
		wasSeenLive := slices.ContainsFunc(d.State.RevisionHistory, func(s ServedRevision) bool { return s.Since.After(earlier.Created) && !s.Since.After(other.Created) })
		return served && !wasSeenLive && !earlier.Rollback && !earlier.Restart && earlier.Created.Before(other.Created) &&
			(!earlier.Created.After(by) || !d.service.isForeign(earlier))
	})
	return found
}

// leavesImage goes by what a person ordered, or else by the digests that both revisions name.
func (d *decider) leavesImage(rule Rule) func(before, other Deployment) bool {
	return func(before, other Deployment) bool {
		if manual := d.releaseOf(other); manual != nil {
			return !manual.Covers(rule)
		}
		if before.Revision == "" && other.Revision != "" {
			// Nothing says what it replaced. Its image is no longer live, so it is judged by what had served until then.
			if i := slices.IndexFunc(d.State.RevisionHistory, func(s ServedRevision) bool { return s.Since.After(other.Created) }); i > 0 && !d.ranLive(rule, other) {
				before.Revision = d.State.RevisionHistory[i-1].Revision
			}
		}
		for _, served := range d.State.RevisionHistory {
			// An apply can change a group's version with no deployment at all.
			if before.Revision != "" && served.Since.After(before.Ended) && served.Since.Before(other.Created) {
				before.Revision = served.Revision
			}
		}
		old, now, known := d.revisionsOf(before, other)
		ran := d.imagesRun(rule, now, nil)
		return known && slices.Equal(d.imagesRun(rule, old, nil), ran) && !slices.ContainsFunc(ran, func(image string) bool { return strings.Contains(image, "/") })
	}
}

func (d *decider) ranLive(rule Rule, deployment Deployment) bool {
	revision, _ := d.revision(deployment.Revision)
	return slices.Equal(d.imagesRun(rule, revision, nil), d.imagesRun(rule, d.observed.Live.Revision, nil))
}

func (d *decider) leavesSettings(before, other Deployment) bool {
	old, now, known := d.revisionsOf(before, other)
	return known && len(d.changes(old, now)) == 0
}

// revisionsOf returns those of two deployments, where the platform names them and they still exist.
func (d *decider) revisionsOf(a, b Deployment) (first, second Revision, known bool) {
	if a.Revision != "" && b.Revision != "" {
		first, _ = d.revision(a.Revision)
		second, _ = d.revision(b.Revision)
	}
	return first, second, first.ID != "" && second.ID != ""
}

// dropSuperseded drops whatever was waiting when someone else changed the same thing.
func (d *decider) dropSuperseded() {
	for _, rule := range d.waitingRules() {
		watch, last := d.watch(rule), d.State.Overrides[rule.source()]
		what, at, unsure := d.lastOverride(later(watch.Since, last.RequestedAt), last.ChangedAt, d.leavesImage(rule))
		if what == "" && last.RequestedAt.After(watch.Since) {
			what, at, unsure = "a rollback or an emergency deployment", last.RequestedAt, last.Unsure
		}
		if what != "" && (!d.atRest() || !rule.isLive(watch.Image, d.observed.Live.Revision)) {
			why := reason.New(reason.Superseded, "%s was superseded by %s", watch.Image, what)
			if unsure {
				why = reason.New(reason.MaybeSuperseded, "%s was not deployed, as it might undo %s", watch.Image, what)
				watch.Reason = &why
			}
			d.end(watch.request(), Superseded, why)
			watch.Status, watch.SupersededAt = imageSuperseded, at
			d.setWatch(rule, watch)
		}
	}
	if template := d.waitingTemplate(); template != nil && d.settingsChangedByOthers && len(d.changes(d.observed.Live.Revision, *template)) > 0 {
		if what, _, _ := d.lastOverride(template.Registered, d.observed.Now, d.leavesSettings); what != "" {
			d.dropTemplate(template, Superseded, reason.New(reason.Superseded, "template %s was superseded by %s, and which has other settings", template, what))
		}
	}
	d.dropSupersededManual()
}

// dropWhatIsLive ends the requests that would change nothing.
func (d *decider) dropWhatIsLive() {
	live := d.observed.Live.Revision
	if manual := d.waitingManual(); manual != nil && manual.Kind == KindRollback && !d.observed.Live.FailedWithoutRollback && len(d.State.RevisionHistory) > 0 && d.State.Serving().restores(*manual.Base) {
		// Stopping the running deployment was all that it took, or nothing was needed.
		manual.Restores = d.imagesOf(live.Containers)
		r := d.endManual(Succeeded, reason.New(reason.RolledBack, "%s is done", manual.Subject()))
		d.recordRollback(r)
		d.announce(event.RolledBack, r, r.Reason)
		d.advanceManualQueue()
	}
	if d.waitingManual() != nil {
		// What is live is about to change.
		return
	}
	if serving := d.State.Serving(); d.State.ProbeBackoff != nil && serving != nil && serving.Failed {
		// It is live only because its rollback failed, and it has yet to pass its checks.
		return
	}
	d.dropRefusedTemplate()
	d.retryImagesWithFixes()
	for _, rule := range d.service.Rules() {
		if watch := d.watch(rule); watch.Status == imageSuperseded && rule.isLive(watch.Image, live) {
			watch.Reason = nil
			d.setWatch(rule, watch)
		}
	}
	for _, rule := range d.waitingRules() {
		if watch := d.watch(rule); rule.isLive(watch.Image, live) {
			d.end(watch.request(), Skipped, reason.New(reason.AlreadyLive, "%s is already live", watch.Image))
			watch.Status = imageDeployed
			d.clearLastFailure()
			d.resolveDropped([]string{rule.Key()}, watch.Since)
			d.setWatch(rule, watch)
		}
	}
	switch template := d.waitingTemplate(); {
	case template == nil:
	case template.ID == live.ID:
		d.dropTemplate(template, Skipped, reason.New(reason.AlreadyLive, "template %s is already live", template))
	case len(d.changes(live, *template)) == 0:
		d.dropTemplate(template, Skipped, nothingToShip(*template, live))
	}
}

// clearLastFailure is for a request that asks for what is live. That answers the last failure, unless what is live has failed.
func (d *decider) clearLastFailure() {
	if serving := d.State.Serving(); serving == nil || !serving.Failed {
		d.State.LastFailure = nil
	}
}

// hasSucceededForGood reports whether a deployment has succeeded for good. One of ours may yet fail its checks, or have done so.
func (d *decider) hasSucceededForGood(deployment Deployment) bool {
	own, waits := d.unverified()
	return deployment.Status == DeploymentSucceeded && !slices.Contains(d.State.FailedAfterSuccess, deployment.ID) && (!waits || own.ID != deployment.ID)
}

// wasOrdered tells of a deployment that has no mark to say so, that a person asked cutover for it.
func (d *decider) wasOrdered(deployment Deployment) bool {
	r := d.releaseOf(deployment)
	return !deployment.Made.IsZero() && r != nil && r.isManual() && !r.SkipsChecks()
}

// releaseOf returns the release that a deployment carried out, if that has served lately.
func (d *decider) releaseOf(deployment Deployment) *Release {
	for _, served := range d.State.RevisionHistory {
		if r := served.Release; r != nil && r.DeploymentID == deployment.ID {
			return r
		}
	}
	return nil
}
