package release

import (
	"maps"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
)

// A person's deployment is replaced only by a later change to the same things. One that is dropped for any other cause
// needs a person, since no tag or template remains to ask for it again.

// DroppedDeploys is a person's deployment that failed or did not go, though they may still want it.
type DroppedDeploy struct {
	// Parts names what it would have changed, and nothing has changed since.
	Parts       []string      `json:"parts,omitempty"`
	RequestedAt time.Time     `json:"requested_at"`
	Reason      reason.Reason `json:"why"`
}

func (d *decider) keepDropped(manual ManualRelease, parts []string, why reason.Reason) {
	if manual.Kind == KindDeploy {
		d.State.DroppedDeploys = appendKeeping(d.State.DroppedDeploys, DroppedDeploy{parts, manual.RequestedAt, why}, maxManualQueue)
	}
}

// keepUnstarted is for a release that could not start, or be checked.
func (d *decider) keepUnstarted(r Release) {
	manual := ManualRelease{Release: r}
	d.keepDropped(manual, d.partsOf(manual), reason.New(reason.DeployDropped, "cutover deploy of %s was dropped: %s", r.Subject(), r.Reason.Text))
}

// resolveDropped takes in a change to some parts that was asked for at a time.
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

// supersede words the end of an order for a later change, and keeps the parts that this is not known to have replaced.
func (d *decider) supersede(manual ManualRelease, by string, replaced []string) reason.Reason {
	why := manual.supersededBy(by)
	if left := without(d.partsOf(manual), func(part string) bool { return slices.Contains(replaced, part) }); len(left) > 0 && manual.Kind == KindDeploy {
		why = reason.New(reason.MaybeSuperseded, "%s not deployed, as that might undo %s", manual.withVerb("was", "were"), by)
		d.keepDropped(manual, left, why)
	}
	return why
}

// dropSupersededManual drops the waiting order if someone has since deployed, unless they are known to have left its parts alone.
// A rollback would undo whatever they changed.
func (d *decider) dropSupersededManual() {
	manual := d.waitingManual()
	if manual == nil {
		return
	}
	others := slices.DeleteFunc(slices.Clone(d.observed.attributedHistory()), func(other Deployment) bool {
		return other.Status != DeploymentSucceeded || !d.service.isForeign(other) || !other.Created.After(manual.RequestedAt)
	})
	if len(others) == 0 {
		return
	}
	var replaced []string
	if manual.Kind == KindDeploy && len(d.partsOf(*manual)) > 0 {
		if !d.idle() {
			// Only what is live at rest shows what they changed, and the order can't start before that.
			return
		}
		var yields bool
		if replaced, yields = d.partsChangedByOthers(*manual, others[0].Created); !yields {
			return
		}
	}
	d.endManual(Superseded, d.supersede(*manual, "deployment "+others[0].ID+", which someone started later", replaced))
	d.advanceManualQueue()
}

// advanceManualQueue is for an order that has just ended. The next goes before whatever else waits, unless it must yield too.
func (d *decider) advanceManualQueue() {
	d.dequeueManual()
	d.dropSupersededManual()
}

// partsChangedByOthers returns the parts of an order that others have surely changed since a time, and whether they may
// have changed any. Nothing tells whose a change to the network is.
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
		if served.Release != nil || served.Failed || !served.Since.After(since) {
			continue
		}
		if i == 0 {
			return nil, false
		}
		before, _ := d.revision(d.State.RevisionHistory[i-1].Revision)
		after, _ := d.revision(served.Revision)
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

// dismiss takes a person's word that nothing which was dropped is wanted.
func (d *decider) dismiss() {
	d.State.DroppedDeploys = nil
	for key, watch := range d.State.Watches {
		if watch.droppedInDoubt() {
			watch.Reason = nil
			d.State.Watches[key] = watch
		}
	}
}
