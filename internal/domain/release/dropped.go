package release

import (
	"maps"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
)

// A manual deploy is superseded only by a later change to the same things. If it is dropped for any other cause, it needs a
// person, since no tag or template remains to ask for it again.

// DroppedDeploy is a manual deploy that failed or never started, and that the person may still want.
type DroppedDeploy struct {
	// Parts names what the deploy would have changed, leaving out whatever has been changed since.
	Parts       []string      `json:"parts,omitempty"`
	RequestedAt time.Time     `json:"requested_at"`
	Reason      reason.Reason `json:"why"`
}

func (d *decider) keepDropped(manual ManualRelease, parts []string, why reason.Reason) {
	if manual.Kind == KindDeploy {
		d.State.DroppedDeploys = appendKeeping(d.State.DroppedDeploys, DroppedDeploy{parts, manual.RequestedAt, why}, maxManualQueue)
	}
}

// keepUnstarted remembers a manual deploy that could not be started or checked.
func (d *decider) keepUnstarted(r Release) {
	manual := ManualRelease{Release: r}
	d.keepDropped(manual, d.partsOf(manual), reason.New(reason.DeployDropped, "the `cutover deploy` of %s was dropped: %s", r.Subject(), r.Reason.Text))
}

// resolveDropped records a change to some parts, which settles those parts of the deploys that were requested before it.
func (d *decider) resolveDropped(parts []string, at time.Time) {
	var left []DroppedDeploy
	for _, dropped := range d.State.DroppedDeploys {
		if !at.Before(dropped.RequestedAt) {
			dropped.Parts = without(dropped.Parts, func(part string) bool { return slices.Contains(parts, part) })
		}
		if len(dropped.Parts) > 0 {
			left = append(left, dropped)
		}
	}
	d.State.DroppedDeploys = left
}

// supersede returns why a later change ends a manual release. If the change is not known to have replaced all its parts, the
// rest are kept as a dropped deploy.
func (d *decider) supersede(manual ManualRelease, by string, replaced []string) reason.Reason {
	why := manual.supersededBy(by)
	if left := without(d.partsOf(manual), func(part string) bool { return slices.Contains(replaced, part) }); len(left) > 0 && manual.Kind == KindDeploy {
		why = reason.New(reason.MaybeSuperseded, "%s not deployed, as that might undo %s", manual.withVerb("was", "were"), by)
		d.keepDropped(manual, left, why)
	}
	return why
}

// dropSupersededManual drops the waiting manual release if there has been a foreign deployment since it was requested,
// unless that is known to have left its parts alone. A rollback is always dropped, as it would undo any such deployment.
func (d *decider) dropSupersededManual() {
	manual := d.waitingManual()
	if manual == nil {
		return
	}
	others := slices.DeleteFunc(slices.Clone(d.observed.attributedHistory()), func(other Deployment) bool {
		return other.Status != DeploymentSucceeded || !d.service.isForeign(other) || !other.Created.After(manual.wantedAt())
	})
	if len(others) == 0 {
		return
	}
	var replaced []string
	if manual.Kind == KindDeploy && len(d.partsOf(*manual)) > 0 {
		if !d.idle() {
			// Only an idle service shows what the foreign deployments changed, and the release can't start before then
			// anyway.
			return
		}
		var superseded bool
		if replaced, superseded = d.partsChangedByOthers(*manual, others[0].Created); !superseded {
			return
		}
	}
	d.endManual(Superseded, d.supersede(*manual, "deployment "+others[0].ID+", which someone started later", replaced))
	d.advanceManualQueue()
}

// advanceManualQueue moves up the next manual release after one has ended, and drops it too if it has been superseded.
func (d *decider) advanceManualQueue() {
	d.dequeueManual()
	d.dropSupersededManual()
}

// partsChangedByOthers returns the parts of a manual release that foreign deployments have surely changed since a time, and
// whether they may have changed any. A change to the network can't be traced to a deployment, so it is always possible.
func (d *decider) partsChangedByOthers(manual ManualRelease, since time.Time) (sure []string, maybe bool) {
	changed, known := d.partsChangedSince(since)
	judge := func(part string, leavesAlone func(before, other Deployment) bool) {
		if known && !slices.Contains(changed, part) {
			return
		}
		what, _, unsure := d.lastOverride(manual.RequestedAt, d.observed.Now, func(before, other Deployment) bool {
			return !d.service.isForeign(other) || leavesAlone(before, other)
		})
		if maybe = maybe || what != ""; what != "" && known && !unsure {
			sure = append(sure, part)
		}
	}
	for _, rule := range d.rulesWhere(manual.Covers) {
		judge(rule.Key(), d.leavesImage(rule))
	}
	if manual.Base != nil {
		judge(templatePart, d.leavesSettings)
	}
	return sure, maybe || manual.Network.isSet()
}

// partsChangedSince names the parts that revisions which went live without cutover have changed since a time.
func (d *decider) partsChangedSince(since time.Time) (parts []string, known bool) {
	for i, served := range d.State.RevisionHistory {
		if served.Release != nil && served.Release.Kind != KindRollback || served.Failed || !served.Since.After(since) {
			continue
		}
		if i == 0 || served.Release != nil {
			// A rollback's copy takes the place of the entry that it restores, which may have been someone else's.
			return nil, false
		}
		before := d.revision(d.State.RevisionHistory[i-1].Revision)
		after := d.revision(served.Revision)
		if before.ID == "" || after.ID == "" {
			return nil, false
		}
		parts = append(parts, keysOf(d.rulesThatDiffer(d.State.RevisionHistory[i-1], served))...)
		if len(d.changes(before, after)) > 0 {
			parts = append(parts, templatePart)
		}
	}
	return parts, true
}

// HasDropped reports whether an image or a manual deployment was dropped that a person may still want.
func (s State) HasDropped() bool {
	return len(s.DroppedDeploys) > 0 || slices.ContainsFunc(slices.Collect(maps.Values(s.Watches)), Watch.droppedInDoubt)
}

func (w Watch) droppedInDoubt() bool {
	return w.Reason != nil && w.Reason.Code == reason.MaybeSuperseded
}

// dismiss forgets all that was dropped, because a person has said that none of it is wanted.
func (d *decider) dismiss() {
	d.State.DroppedDeploys = nil
	for key, watch := range d.State.Watches {
		if watch.droppedInDoubt() {
			watch.Reason = nil
			d.State.Watches[key] = watch
		}
	}
}
