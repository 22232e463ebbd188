package release

import (
	"cmp"
	"fmt"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/shared/event"
)

// syncCurrent finds out what became of the current release.
func (d *decider) syncCurrent() {
	current := d.State.Current
	if current == nil {
		return
	}
	deployment, found := d.ownDeployment()
	expired := !d.observed.Now.Before(current.ClaimedAt.Add(ClaimTTL))
	switch {
	case found:
		if current.Phase() == PhaseStarting {
			d.confirm(deployment.ID, deployment.Created)
		}
		// If the claiming invocation died before it recorded its revision, the claim may still name the spare revision of an
		// earlier try.
		current.Revision = cmp.Or(deployment.Revision, current.Revision)
		if live := d.observed.Live.Revision; current.Revision == "" && deployment.Status == DeploymentSucceeded && current.couldHaveRegistered(live) {
			current.Revision = live.ID
		}
		if _, current.MayServeUnchecked = d.unverified(); current.MayServeUnchecked {
			d.verify(deployment)
		} else if deployment.Status != DeploymentRunning && !d.observed.mayBeCarriedOn(deployment) {
			d.finish(deployment)
		}
	case !expired:
	case current.Phase() == PhaseStarting:
		if current.Revision != "" {
			d.State.StartBackoff = &StartBackoff{Fingerprint: current.Fingerprint, Revision: current.Revision}
		}
		d.abandonClaim()
	default:
		d.finish(Deployment{Status: DeploymentFailed, Error: "it no longer exists"})
	}
}

// ownDeployment finds the current release's deployment. There must be a current release.
func (d *decider) ownDeployment() (Deployment, bool) {
	current := d.State.Current
	return d.observed.find(func(other Deployment) bool {
		if current.DeploymentID != "" {
			return other.ID == current.DeploymentID
		}
		return !other.Rollback && current.started(other.Owner) && !d.observed.tokenReused(other)
	})
}

func (d *decider) finish(deployment Deployment) {
	r, results := *d.State.Current, d.checkResults(d.State.Current.DeploymentID)
	r.CheckedAt, r.ShiftedAt, r.EndedAt = results.CheckedAt, results.ShiftedAt, deployment.Ended
	if !r.EndedAt.IsZero() {
		// A rolling update may end before its checks do.
		r.EndedAt = later(r.EndedAt, r.CheckedAt)
	}
	if deployment.CarriedOn {
		d.noteChange(Change{Kind: ChangeDeployment, Text: fmt.Sprintf("someone outside cutover had restarted the service while %s was deploying", r.title())})
	}
	d.displaced = d.displaced || r.mayChangeImages() && d.mayHaveServed(r, deployment, results)
	why := cmp.Or(r.Stopping, results.Failure)
	if r.SkipsChecks() {
		why = r.Stopping
	}
	d.State.Current, r.Stopping, r.ChecksDelayed, r.MayServeUnchecked = nil, nil, false, false
	crashes := r.Crashes
	if r.Crashes = (Crashes{}); deployment.Status == DeploymentSucceeded {
		d.succeed(r)
	} else {
		d.fail(r, deployment, why, crashes)
	}
}

// fail ends a release whose deployment has failed. Why is the reason that cutover or its hook stopped it, or nil if neither
// did.
func (d *decider) fail(r Release, deployment Deployment, why *reason.Reason, crashes Crashes) {
	if other, replaced := d.observed.find(func(other Deployment) bool { return d.service.replaces(other, deployment) }); replaced && why == nil {
		why = new(reason.New(reason.Superseded, "someone replaced it with deployment %s", other.ID))
	}
	blameless := why == nil && deployment.ExternalCause != nil
	if why = cmp.Or(why, deployment.ExternalCause); why != nil {
		deployment.Error, r.Cause = why.Text, why.Code
	}
	if r.Cause == reason.ScaledToZero && !r.isManual() {
		// Nothing was found wrong with the release, so it waits again until the service has tasks.
		d.applyToAll(onRequeued)
		d.end(r, Skipped, reason.New(reason.ScaledToZero, "%s waits again: %s", r.title(), deployment.Error))
		return
	}

	if d.idle() && d.observed.Live.Revision.ID == r.Revision && d.pendingRollback() == nil {
		deployment.Error += " (it was not rolled back, and its " + WordsFor(d.service.Service).Unit + "s are the live ones)"
	}
	deployment.Error = d.withLastCrash(deployment.Error, r, crashes)
	failure := reason.New(reason.DeploymentFailed, "%s failed as deployment %s: %s", r.title(), r.DeploymentID, deployment.Error)
	if why != nil && why.NeedsPerson() {
		failure.Cause = why.Code
	}
	r = d.end(r, Failed, failure)
	if blameless {
		d.State.LastFailure = &r.Reason
		d.applyToAll(onRequeued)
	} else {
		d.blame(r)
	}
	d.announce(event.Failed, r, r.Reason)
	if deployment.RollbackID != "" || deployment.RollbackDue {
		d.State.RollingBack = &r
		d.syncRollback()
	} else if mixed := d.observed.Live.MixedInstances; mixed != nil {
		d.announce(event.Stuck, r, *mixed)
	}
}

func (d *decider) succeed(r Release) {
	if d.carriesTemplate(r) {
		d.State.Templates.HandledUpTo = max(d.State.Templates.HandledUpTo, r.Base.Number)
		d.clearTemplateBlame()
	}
	d.applyToAll(onSucceeded)
	if r.Revision == "" {
		// Someone has already replaced the revision, so no rollback can need this release.
		r.ExpiresAt = d.expiry(Release{EndedAt: d.observed.Now})
	}
	text := fmt.Sprintf("release %d is live: %s", r.Number, r.Subject())
	if r.Undoes != "" {
		text += ", from " + r.Undoes
	}
	r = d.end(r, Succeeded, reason.New(reason.Deployed, "%s", text+r.Analysis.doubts()))

	keep := len(d.State.RevisionHistory)
	switch {
	case r.Returns:
		d.recordReturn(r)
	case r.Kind == KindRollback:
		d.recordRollback(r)
		// What was rolled back no longer counts as having served, so another rollback goes further.
		if i := d.historyIndexOf(*r.Base); i >= 0 {
			keep = i
		}
	case r.Kind == KindDeploy:
		d.recordManualDeploy(r)
		fallthrough
	default:
		d.State.LastFailure, d.State.ProbeBackoff = nil, nil
		d.resolveDropped(d.partsOf(ManualRelease{Release: r}), r.RequestedAt)
	}
	if r.Revision != "" {
		name := RevisionRef{Family: d.familyOf(r), Number: r.RevisionNumber()}
		d.pushRevision(ServedRevision{Revision: r.Revision, Ref: name, Release: &r, Since: cmp.Or(r.ShiftedAt, r.EndedAt)}, keep)
	}
	d.announce(stateAfter(r), r, r.Reason)
}

// stateAfter returns the state of the event that announces a release's success.
func stateAfter(r Release) event.State {
	if r.goesBack() {
		return event.RolledBack
	}
	return event.Succeeded
}

// familyOf returns the family of the revision that a release copied.
func (d *decider) familyOf(r Release) string {
	if r.Base != nil {
		return r.Base.Family
	}
	return cmp.Or(d.State.Templates.Family, d.observed.Live.Revision.Family)
}

// couldHaveRegistered reports whether the revision dates from between the release's claim and its start.
func (r Release) couldHaveRegistered(revision Revision) bool {
	return !revision.Registered.Before(r.ClaimedAt.Add(-clockMargin)) && !revision.Registered.After(r.StartedAt.Add(clockMargin))
}

// syncRollback follows the platform's rollback of a failed release, and announces its result once it has ended.
func (d *decider) syncRollback() {
	r := d.State.RollingBack
	if r == nil {
		return
	}
	failure, _ := d.observed.deployment(r.DeploymentID)
	rollback, found := d.observed.deployment(failure.RollbackID)
	switch {
	case found && rollback.Status == DeploymentRunning, !found && d.observed.Now.Before(r.EndedAt.Add(rollbackGrace)):
		return
	case found && rollback.Status == DeploymentSucceeded:
		d.announce(event.RolledBack, *r, reason.New(reason.RolledBack, "%s was rolled back by deployment %s", r.title(), rollback.ID))
	case found:
		d.announce(event.Stuck, *r, reason.New(reason.RollbackFailed, "the rollback of release %d, deployment %s, failed: %s", r.Number, rollback.ID, rollback.Error))
	}
	d.State.RollingBack = nil
}
