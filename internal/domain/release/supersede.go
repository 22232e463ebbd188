package release

import (
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/shared/event"
)

// lastOverride returns the last manual or foreign deployment that began in a span of time and succeeded. A span that ends at
// observed.Now is open, since AWS was read after that time. Several deployments may have ended between two reconciles, so it
// skips those that are known to have left the thing alone. Unsure is set if an earlier deployment may have made the change
// instead.
func (d *decider) lastOverride(since, until time.Time, leavesAlone func(before, other Deployment) bool) (what string, at time.Time, unsure bool) {
	// Carried is a release of ours, or an earlier deployment, that was replaced while it ran. A foreign copy of it changes
	// nothing that it had not already changed.
	var before, carried, stopped Deployment
	for _, other := range d.observed.attributedHistory() {
		carries := d.service.replaces(other, carried) && leavesAlone(carried, other)
		within := other.Created.After(since) && (until.Equal(d.observed.Now) || other.Created.Before(until))
		if within && d.hasSucceededForGood(other) && d.isOverride(other) && !carries && !leavesAlone(before, other) {
			what, at = "deployment "+other.ID+", which someone started later", other.Created
			unsure = before.Revision == "" && d.releaseOf(other) == nil && d.mayHideAnother(other, since)
		}
		if !other.Rollback {
			// Only the very next deployment can continue one, however soon a third follows.
			carried = Deployment{}
		}
		switch {
		case other.Rollback || other.Revision == "":
		case other.Status == DeploymentSucceeded:
			before, stopped = other, Deployment{}
		case other.RollbackID == "":
			if stopped = other; carries || !d.service.isForeign(other) || !other.Created.After(since) {
				carried = other
			}
		case (stopped.ID != "" || other.CarriedOn) && other.Checks == ChecksByHook:
			// Tasks that were stopped in their bake keep the traffic, so the rollback may have led to those.
			before = Deployment{}
		}
	}
	return what, at, unsure
}

// mayHideAnother reports whether a deployment may have replaced an earlier one before any reconcile saw that one live. Only
// our own deployments count, and those that began by the given time.
func (d *decider) mayHideAnother(other Deployment, by time.Time) bool {
	_, found := d.observed.find(func(earlier Deployment) bool {
		// Tasks that were stopped in their bake keep the traffic.
		served := earlier.Status == DeploymentSucceeded || earlier.Revision != "" && (earlier.RollbackID == "" || earlier.CarriedOn) && earlier.Checks != ChecksOnRequest
		wasSeenLive := slices.ContainsFunc(d.State.RevisionHistory, func(s ServedRevision) bool { return s.Since.After(earlier.Created) && !s.Since.After(other.Created) })
		return served && !wasSeenLive && !earlier.Rollback && !earlier.Restart && earlier.Created.Before(other.Created) &&
			(!earlier.Created.After(by) || !d.service.isForeign(earlier))
	})
	return found
}

// leavesImage returns a test of whether a deployment left the rule's image alone. It uses the manual release behind the
// deployment if there is one, and otherwise compares the two revisions' digests.
func (d *decider) leavesImage(rule Rule) func(before, other Deployment) bool {
	return func(before, other Deployment) bool {
		if manual := d.releaseOf(other); manual != nil {
			// A promotion by hand takes a release that is older than any that is promoted after it.
			return !manual.Covers(rule) || !manual.Promotes.IsZero()
		}
		if before.Revision == "" && other.Revision != "" {
			// The deployment before this one is unknown, and this one's image is no longer live. So it is compared with the
			// revision that served until it began.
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
	revision := d.revision(deployment.Revision)
	return slices.Equal(d.imagesRun(rule, revision, nil), d.imagesRun(rule, d.observed.Live.Revision, nil))
}

func (d *decider) leavesSettings(before, other Deployment) bool {
	old, now, known := d.revisionsOf(before, other)
	return known && len(d.changes(old, now)) == 0
}

// revisionsOf returns the revisions of two deployments. Known is false unless the platform names both, and both still exist.
func (d *decider) revisionsOf(a, b Deployment) (first, second Revision, known bool) {
	if a.Revision != "" && b.Revision != "" {
		first = d.revision(a.Revision)
		second = d.revision(b.Revision)
	}
	return first, second, first.ID != "" && second.ID != ""
}

// wantedSince returns the time after which a change to a rule's image is later than the image that waits.
func (d *decider) wantedSince(rule Rule) time.Time {
	if rule.From != nil {
		// A release is as old as its pass upstream, so it must not undo a hotfix that came during its soak.
		return d.State.Promotion.Taken
	}
	return d.watch(rule).Since
}

// dropSuperseded drops whatever was waiting when someone else changed the same thing.
func (d *decider) dropSuperseded() {
	for _, rule := range d.waitingRules() {
		watch, last, since := d.watch(rule), d.State.OutsideChanges[rule.source()], d.wantedSince(rule)
		what, at, unsure := d.lastOverride(later(since, last.RequestedAt), d.imageChangedAt(rule), d.leavesImage(rule))
		if what == "" && last.RequestedAt.After(since) {
			what, at, unsure = d.overrideRequestedAt(last.RequestedAt), last.RequestedAt, last.Unsure
		}
		if what != "" && (!d.atRest() || !rule.isLive(watch.Image, d.observed.Live.Revision)) {
			why := reason.New(reason.Superseded, "%s was superseded by %s", watch.Image, what)
			if unsure {
				why = reason.New(reason.MaybeSuperseded, "%s was not deployed, as it might undo %s", watch.Image, what)
				watch.Reason = &why
			}
			d.end(watch.request(), Superseded, why)
			watch.apply(onSuperseded)
			watch.SupersededAt = at
			d.setWatch(rule, watch)
		}
	}
	if template := d.waitingTemplate(); template != nil && d.settingsChangedByOthers && len(d.changes(d.observed.Live.Revision, *template)) > 0 {
		if what, _, _ := d.lastOverride(template.Registered, d.observed.Now, d.leavesSettings); what != "" {
			d.dropTemplate(template, Superseded, templateSuperseded(template, what))
		}
	}
	d.dropOvertakenTemplate()
	d.dropSupersededManual()
}

// overrideRequestedAt names the rollback or the emergency that was requested at a time, as far as the state still shows it.
func (d *decider) overrideRequestedAt(at time.Time) string {
	manuals := d.State.ManualReleases()
	switch i := slices.IndexFunc(manuals, func(m ManualRelease) bool { return m.wantedAt().Equal(at) }); {
	case i < 0:
		return "a rollback or an emergency deployment"
	case manuals[i].Emergency:
		return "an emergency deployment"
	}
	return "a rollback"
}

// dropOvertakenTemplate drops the waiting template for a change of settings that no reconcile saw live, because a start of our own
// landed just after it.
func (d *decider) dropOvertakenTemplate() {
	template, serving := d.waitingTemplate(), d.State.Serving()
	if template == nil || !d.idle() || serving == nil || serving.Release == nil {
		return
	}
	what, _, _ := d.lastOverride(later(template.Registered, serving.Release.ClaimedAt), serving.Release.StartedAt, func(before, other Deployment) bool {
		return !d.service.isForeign(other) || before.Revision == "" || d.leavesSettings(before, other)
	})
	if what != "" && len(d.changes(d.observed.Live.Revision, *template)) > 0 {
		d.dropTemplate(template, Superseded, templateSuperseded(template, what))
	}
}

func templateSuperseded(template *Revision, what string) reason.Reason {
	return reason.New(reason.Superseded, "template %s was superseded by %s, and which has other settings", template, what)
}

// dropWhatIsLive ends the requests that would change nothing.
func (d *decider) dropWhatIsLive() {
	d.dropNeedlessReturn()
	live := d.observed.Live.Revision
	if manual := d.waitingManual(); manual != nil && manual.Kind == KindRollback && !d.observed.Live.FailedWithoutRollback && len(d.State.RevisionHistory) > 0 && d.State.Serving().restores(*manual.Base) {
		// The rollback's target is live: either stopping the running deployment was enough, or there was nothing to undo.
		manual.Restores = d.imagesOf(live.Containers)
		why := reason.New(reason.RolledBack, "%s is done", manual.Subject())
		if manual.Undoes == "" {
			why = reason.New(reason.AlreadyLive, "%s changed nothing, as that was live already", manual.Subject())
		}
		r := d.endManual(Succeeded, why)
		if d.recordRollback(r); r.Undoes != "" {
			d.announce(event.RolledBack, r, why)
		}
		d.advanceManualQueue()
	}
	if d.waitingManual() != nil {
		// What is live is about to change.
		return
	}
	if serving := d.State.Serving(); d.State.ProbeBackoff != nil && serving != nil && serving.Failed {
		// The live revision is there only because its rollback failed, and it has yet to pass its checks.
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
			watch.apply(onFoundLive)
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

// clearLastFailure is called when a request asks for what is live. That settles the last failure, unless it is the live
// revision that failed.
func (d *decider) clearLastFailure() {
	if serving := d.State.Serving(); serving == nil || !serving.Failed {
		d.State.LastFailure = nil
	}
}

// hasSucceededForGood reports whether a deployment has succeeded, and is not one of ours that has failed its checks since or
// still could.
func (d *decider) hasSucceededForGood(deployment Deployment) bool {
	own, waits := d.unverified()
	return deployment.Status == DeploymentSucceeded && !slices.Contains(d.State.FailedAfterSuccess, deployment.ID) && (!waits || own.ID != deployment.ID)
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
