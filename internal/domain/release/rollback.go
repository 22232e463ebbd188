package release

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/lib/phrase"
)

// rollbackTarget returns where a rollback leads, given the revision that the person named, if any. It prefers the revision
// history's entry, since an earlier rollback's copy of the revision holds the digests.
func (d *decider) rollbackTarget(named *ServedRevision) *ServedRevision {
	if named == nil {
		return d.defaultRollbackTarget()
	}
	if i := d.historyIndexOf(named.Ref); i >= 0 {
		return &ServedRevision{Revision: d.State.RevisionHistory[i].Revision, Ref: named.Ref, Release: d.State.RevisionHistory[i].Release}
	}
	return named
}

// deploymentToUndo returns the active deployment that began after the serving release. The service may have been read
// before that release's own deployment ended, and a rollback that took it for another would lead to the release itself.
func (d *decider) deploymentToUndo() (Deployment, bool) {
	var own Deployment
	if serving := d.State.Serving(); serving != nil && serving.Release != nil {
		own, _ = d.observed.deployment(serving.Release.DeploymentID)
	}
	return d.observed.find(func(other Deployment) bool {
		return d.observed.isActive(other) && (own.Status != DeploymentSucceeded || other.ID != own.ID && !other.Created.Before(own.Ended))
	})
}

// describeUndone says what a rollback to the target gets rid of, with a warning if that never failed.
func (d *decider) describeUndone(target RevisionRef) (what, warning string) {
	serving := d.State.Serving()
	running, busy := d.deploymentToUndo()
	switch current := d.State.Current; {
	case current != nil:
		return current.title(), ""
	case busy && !running.Restart && !running.Rollback:
		return "deployment " + running.ID, ""
	case serving == nil || serving.restores(target):
		return "", ""
	case serving.Failed:
		return serving.title(), ""
	}
	dropped := []string{serving.title()}
	if i := d.historyIndexOf(target); i >= 0 {
		dropped = nil
		for _, served := range slices.Backward(d.State.RevisionHistory[i+1:]) {
			if !served.Failed {
				dropped = append(dropped, served.title())
			}
		}
	}
	warning = "it drops " + phrase.List(dropped) + ", which never failed"
	if failure := d.State.LastFailure; failure != nil && failure.Code == reason.DeploymentFailed {
		warning += "; the release that last failed is not live, and needs no rollback"
	}
	if p := d.State.Preparing; p != nil && p.Outcome == "" {
		warning += fmt.Sprintf("; release %d is still at its before_deploy tasks, and `cutover reject` drops that one alone", p.Number)
	}
	return serving.title(), warning
}

// warnOfTarget adds to the warning if a rollback leads to a release that was rolled back, or found worse than the one before it.
func (d *decider) warnOfTarget(r *Release) {
	switch {
	case r != nil && r.RolledBack != nil:
		d.Warning += fmt.Sprintf("; it returns to %s, which %s had rolled back", r.title(), r.RolledBack.By)
	case r != nil && r.Analysis.Failed():
		d.Warning += "; it returns to " + r.title() + r.Analysis.doubts()
	}
	d.Warning = strings.TrimPrefix(d.Warning, "; ")
}

func (s ServedRevision) title() string {
	if s.Release != nil {
		return s.Release.title()
	}
	return s.String()
}

// restore sets a rollback's plan to run the digests that served, in the network that they served in.
func (d *decider) restore(plan *Plan) error {
	var pins map[string]string
	if i := d.historyIndexOf(*plan.Release.Base); i >= 0 {
		pins = d.State.RevisionHistory[i].PinnedImages
		if j := slices.IndexFunc(d.State.RevisionHistory[i:], func(s ServedRevision) bool { return s.Network.isSet() }); j >= 0 {
			plan.Network = d.State.RevisionHistory[i+j].Network
		}
	}
	for _, container := range plan.Base.Containers {
		ref, pin := imageref.Parse(container.Image), pins[container.Name]
		watching := d.rulesWhere(func(rule Rule) bool { return d.listing(rule).Repository.Holds(ref) })
		moves := ref.Follows("latest") || slices.ContainsFunc(watching, func(rule Rule) bool { return rule.Tag != "" && ref.Follows(rule.Tag) })
		switch {
		case pin != "" && (len(watching) > 0 || d.tagHasMoved(container, pin, moves)):
			plan.Images[container.Name] = pin
		case pin == "" && len(watching) > 0 && moves:
			return fmt.Errorf("its container %s names the tag %s, and cutover never saw which digest that ran; name the image to `cutover deploy --emergency`",
				container.Name, cmp.Or(ref.Tag, "latest"))
		}
	}
	return nil
}

// tagHasMoved reports whether the tag of a container that no rule watches may now name the very image that is being rolled
// back. Otherwise a rollback leaves such a container as it was written.
func (d *decider) tagHasMoved(container Container, pin string, moves bool) bool {
	return slices.ContainsFunc(d.observed.Live.Revision.Containers, func(live Container) bool {
		digest := imageref.Parse(cmp.Or(d.State.Serving().PinnedImages[live.Name], live.Image)).Digest
		return live.Name == container.Name && (moves || live.Image == container.Image) && digest != "" && digest != imageref.Parse(pin).Digest
	})
}

// recordRollback records a rollback by cutover that has finished. It must run before the revision history is cut back.
func (d *decider) recordRollback(r Release) {
	serving, i := d.State.Serving(), d.historyIndexOf(*r.Base)
	rollback := Rollback{By: r.By, At: r.EndedAt, Release: r.Number}
	from := len(d.State.RevisionHistory)
	switch {
	case i >= 0:
		from = i + 1
	case serving != nil && r.Base.Number < serving.Ref.Number:
		from = slices.IndexFunc(d.State.RevisionHistory, func(s ServedRevision) bool { return s.Ref.Number > r.Base.Number })
	}
	d.markRolledBack(from, rollback)
	if r.By == byCutover {
		// After an automatic rollback, the status keeps the original failure. It only adds any other image that the rollback
		// took out of service.
		for _, rule := range d.rulesUndoneBy(r) {
			if watch := d.watch(rule); watch.Status == imageDeployed && watch.Reason == nil && d.ranLast(rule, watch.Image) {
				watch.Reason = new(reason.New(reason.DeploymentFailed, "%s is no longer live, as %s had to go back past it", watch.Image, r.title()))
				d.setWatch(rule, watch)
			}
		}
		return
	}
	if r.Revision != "" && serving != nil {
		for _, undone := range d.State.RevisionHistory[min(from, len(d.State.RevisionHistory)-1):] {
			d.refuseEditsBetween(r.Revision, undone.Revision)
		}
	}
	if failure := d.State.LastFailure; r.DeploymentID == "" && r.Undoes == "" && (failure == nil || failure.Code == reason.RolledBack) {
		// The rollback had nothing to undo.
		return
	}
	text := fmt.Sprintf("%s rolled back %s at %s%s", r.By, cmp.Or(r.Undoes, "to "+r.Base.String()), r.EndedAt.Format(time.RFC3339), withNote(r.Note))
	d.explainRollback(d.rulesOverriddenBy(r), text+d.crashOf(r.Undoes))
}

// ranLast reports whether the last revision to have served ran the image.
func (d *decider) ranLast(rule Rule, image Image) bool {
	revision := d.revision(d.State.LastLive())
	return rule.isLive(image, revision)
}

// recordForeignRollback records that someone has put an earlier revision back without cutover.
func (d *decider) recordForeignRollback(before, now ServedRevision, changed []Rule) {
	d.markRolledBack(slices.IndexFunc(d.State.RevisionHistory, func(s ServedRevision) bool { return s.Ref.Number > now.Ref.Number }), Rollback{By: "someone outside cutover", At: d.observed.Now})
	d.refuseEditsBetween(now.Revision, before.Revision)
	d.explainRollback(changed, fmt.Sprintf("someone outside cutover rolled back %s, as found at %s", before.title(), d.observed.Now.Format(time.RFC3339)))
}

// markRolledBack marks the releases in the revision history, from an index on, as rolled back. It skips those that were
// rollbacks themselves.
func (d *decider) markRolledBack(from int, rollback Rollback) {
	for i := from; i < len(d.State.RevisionHistory); i++ {
		if r := d.State.RevisionHistory[i].Release; r != nil && r.RolledBack == nil && !r.goesBack() {
			undone := *r
			undone.RolledBack = &rollback
			d.State.RevisionHistory[i].Release = &undone
			d.amend(undone)
			d.noteFollowerRollback(undone)
		}
	}
}

// explainRollback records the rollback as the last failure, and as the reason of each watched image that it took out of
// service.
func (d *decider) explainRollback(changed []Rule, text string) {
	d.State.LastFailure = new(reason.New(reason.RolledBack, "%s", text))
	for _, rule := range changed {
		// If the rollback may not have changed this rule's image, the image's own failure stays its reason.
		answered := !d.State.OutsideChanges[rule.source()].Unsure
		if watch := d.watch(rule); watch.Status == imageDeployed || watch.Status == imageFailed && answered {
			if watch.Reason, watch.FailedWith = d.State.LastFailure, nil; rule.isLive(watch.Image, d.observed.Live.Revision) {
				watch.Reason = nil
			}
			d.setWatch(rule, watch)
		}
	}
}
