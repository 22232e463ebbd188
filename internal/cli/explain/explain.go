// Package explain says what has become of an image, a revision or a release, and why. It does no I/O.
package explain

import (
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
)

// Stage is how far an image, a revision or a release has got. The values are part of the CLI's JSON output.
type Stage string

// The stages. Only the first four are in progress.
const (
	Waiting Stage = "waiting"
	// Preparing means that its release is running its before_deploy tasks.
	Preparing Stage = "preparing"
	Deploying Stage = "deploying"
	// Shifted means that it has all the traffic and has passed every check, and that the old tasks are still kept.
	Shifted Stage = "shifted"
	Live    Stage = "live"
	// Replaced means that it went live, and that a later change has taken its place.
	Replaced   Stage = "replaced"
	Superseded Stage = "superseded"
	Failed     Stage = "failed"
	RolledBack Stage = "rolled_back"
	// Never means that nothing will deploy it.
	Never Stage = "never"
)

// Status is a stage, with the reason for it.
type Status struct {
	Stage  Stage
	Reason reason.Reason
	// Release is the release that carries the image or revision, or nil.
	Release *release.Release
	// Tentative is set on a Never that could still change, because an event or a replicated image may be on its way.
	Tentative bool
	// GoesFirstTo names a service of this installation that must take the image first. See Behind.
	GoesFirstTo string
	// Ahead is the image's status in that service, once Behind has been applied.
	Ahead *Status
}

// Input is what a preview of a reconcile observed and decided for a service, with the service's history.
type Input struct {
	Service  release.Service
	Observed release.Observation
	Decision release.Decision
	// History is oldest first, and may lack releases that are too early to matter. It must be read after the state, or
	// a release that ends between the two reads would be in neither.
	History []release.Release
}

// Releases returns all known releases, newest first: the waiting releases, the running release, and then the ended
// releases.
func (in Input) Releases() []release.Release {
	var all []release.Release
	if !in.Decision.Next.IsZero() {
		all = append(all, in.Decision.Next)
	}
	for _, manual := range in.Decision.State.ManualQueue {
		all = append(all, manual.Release)
	}
	if current := in.Decision.State.Current; current != nil {
		all = append(all, *current)
	}
	return append(all, in.ended()...)
}

// ended returns the ended releases, newest first. It includes the endings and amendments that this preview found, which
// are not stored yet.
func (in Input) ended() []release.Release {
	all := slices.Clone(in.History)
	for _, r := range in.Decision.Ended {
		if !slices.ContainsFunc(in.History, func(stored release.Release) bool { return stored.Number == r.Number }) {
			all = append(all, r)
		}
	}
	for _, r := range in.Decision.Amended {
		if i := slices.IndexFunc(all, func(stored release.Release) bool { return stored.Number == r.Number }); i >= 0 {
			all[i] = r
		}
	}
	slices.SortStableFunc(all, func(a, b release.Release) int { return b.Number - a.Number })
	return all
}

// subject is the image, revision or release that is asked about.
type subject struct {
	name string
	// carriedBy reports whether a release carries the subject, and replacedBy whether a later successful release
	// replaces it.
	carriedBy, replacedBy func(release.Release) bool
	live                  bool
	// servedAs reports whether the subject was part of a revision that served.
	servedAs func(release.ServedRevision) bool
	// digest is set for an image that has one.
	digest string
}

// OfRelease returns the status of the release with that number.
func OfRelease(in Input, number int) Status {
	name := fmt.Sprint("release ", number)
	status, known := in.statusOf(subject{name: name, carriedBy: func(r release.Release) bool { return r.Number == number }, replacedBy: anyRelease,
		servedAs: func(served release.ServedRevision) bool {
			return served.Release != nil && served.Release.Number == number
		}})
	if !known {
		return never(reason.CommandRefused, "the history has no %s", name)
	}
	return status
}

func anyRelease(release.Release) bool { return true }

// statusOf looks for the subject in the state and the history, and reports whether it is in either.
func (in Input) statusOf(subj subject) (status Status, known bool) {
	status, known = in.findStatus(subj)
	return in.checkMixedInstances(status), known
}

// checkMixedInstances corrects a status while instances from a failed instance refresh are still serving. The group's
// settings then don't describe what runs, so nothing counts as live. The failed release gets the same reason, whose
// next step says how to replace the instances.
func (in Input) checkMixedInstances(status Status) Status {
	mixed := in.Observed.Live.MixedInstances
	if mixed != nil && (status.Stage == Live || status.Stage == Failed && status.Release != nil && status.Release.Number == in.lastDeployed()) {
		status.Stage, status.Reason = Failed, *mixed
	}
	return status
}

// lastDeployed returns the number of the last ended release that had a deployment, or zero.
func (in Input) lastDeployed() int {
	for _, r := range in.ended() {
		if r.DeploymentID != "" {
			return r.Number
		}
	}
	return 0
}

func (in Input) findStatus(subj subject) (status Status, known bool) {
	if current := in.Decision.State.Current; current != nil && subj.carriedBy(*current) {
		return in.running(*current), true
	}
	if r := in.Decision.State.Preparing; r != nil && r.Outcome == "" && subj.carriedBy(*r) {
		return in.preparing(subj, r), true
	}
	if waiting := in.Decision.Next; !waiting.IsZero() && subj.carriedBy(waiting) {
		return in.waiting(subj, &waiting), true
	}
	for _, manual := range in.Decision.State.ManualQueue {
		if subj.carriedBy(manual.Release) {
			return in.waiting(subj, &manual.Release), true
		}
	}
	if status, affected := in.inRollback(subj); affected {
		return status, true
	}
	if status, affected := in.inReturn(subj); affected {
		return status, true
	}
	if in.queued(subj) {
		return in.waiting(subj, nil), true
	}
	ended := in.ended()
	i := slices.IndexFunc(ended, subj.carriedBy)
	_, busy := in.Observed.ActiveDeployment()
	switch {
	case i >= 0 && ended[i].Cause == reason.Superseded && !subj.live:
		return Status{Stage: Superseded, Reason: reason.New(reason.Superseded, "%s", ended[i].Reason.Text), Release: &ended[i]}, true
	case i >= 0 && ended[i].Cause == reason.Superseded && !busy:
		return Status{Stage: Live, Reason: reason.New(reason.AlreadyLive, "%s is live, though someone cut its release %d short", subj.name, ended[i].Number)}, true
	// A failed release may still appear to be live until its rollback has finished.
	case i >= 0 && ended[i].Outcome == release.Failed && (!subj.live ||
		ended[i].DeploymentID != "" && (busy || in.Decision.Next.Kind == release.KindRollback || in.Observed.Live.Revision.ID == ended[i].Revision)):
		return Status{Stage: Failed, Reason: ended[i].Reason, Release: &ended[i]}, true
	case subj.live && (i < 0 || ended[i].Outcome != release.Succeeded || ended[i].RolledBack != nil):
		return Status{Stage: Live, Reason: reason.New(reason.AlreadyLive, "%s is live", subj.name)}, true
	case i < 0 && slices.ContainsFunc(in.Decision.State.RevisionHistory, subj.servedAs):
		return Status{Stage: Replaced, Reason: reason.New(reason.Superseded, "%s was live, and has been replaced", subj.name)}, true
	case i < 0:
		return Status{}, false
	}
	status = Status{Stage: Never, Reason: ended[i].Reason, Release: &ended[i]}
	switch {
	case ended[i].Reason.Code == reason.MaybeSuperseded:
	case ended[i].Outcome == release.Superseded:
		status.Stage = Superseded
	case ended[i].Outcome == release.Succeeded, ended[i].Reason.Code == reason.AlreadyLive:
		status.Stage = Live
		if !subj.live {
			in.applyLaterChanges(&status, subj, ended)
		}
	}
	return status, true
}

// inRollback returns the status of a subject that a waiting or running rollback is restoring or removing.
func (in Input) inRollback(subj subject) (status Status, affected bool) {
	state := in.Decision.State
	rollback := &in.Decision.Next
	if rollback.Kind != release.KindRollback {
		rollback = state.Current
	}
	if rollback == nil || rollback.Kind != release.KindRollback || rollback.Stopping != nil || len(state.RevisionHistory) == 0 {
		return Status{}, false
	}
	restored := slices.ContainsFunc(state.RevisionHistory, func(served release.ServedRevision) bool { return served.Ref == *rollback.Base && subj.servedAs(served) }) ||
		slices.ContainsFunc(in.History, func(r release.Release) bool { return r.RevisionNumber() == rollback.Base.Number && subj.carriedBy(r) })
	switch serves := subj.servedAs(state.RevisionHistory[len(state.RevisionHistory)-1]); {
	case restored && !serves && rollback == state.Current:
		return in.running(*rollback), true
	case restored && !serves:
		return in.waiting(subj, rollback), true
	case serves && !restored && !state.RevisionHistory[len(state.RevisionHistory)-1].Failed:
		return Status{Stage: RolledBack, Reason: reason.New(reason.RolledBack, "%s went live, and %s is rolling it back with release %d", subj.name, rollback.By, rollback.Number)}, true
	}
	return Status{}, false
}

// inReturn returns the status of an image that a follower is leaving, as its leader has.
func (in Input) inReturn(subj subject) (status Status, affected bool) {
	serving := in.Decision.State.Serving()
	for _, r := range []*release.Release{in.Decision.State.Current, &in.Decision.Next} {
		if r != nil && r.Returns && subj.digest != "" && subj.replacedBy(*r) && serving != nil && subj.servedAs(*serving) {
			return returned(subj, *r, "is rolling"), true
		}
	}
	return Status{}, false
}

func returned(subj subject, r release.Release, verb string) Status {
	return Status{Stage: RolledBack, Reason: reason.New(reason.RolledBack, "%s went live, and release %d %s it back, as %s", subj.name, r.Number, verb, r.Note)}
}

// queued reports whether the subject waits behind a manual release, in which case Decision.Next doesn't show it.
func (in Input) queued(subj subject) bool {
	return !in.Decision.Queued.IsZero() && subj.carriedBy(in.Decision.Queued)
}

func (in Input) waiting(subj subject, r *release.Release) Status {
	if in.Service.ObserveOnly() {
		return Status{Stage: Never, Release: r, Reason: reason.New(reason.ObserveOnly, "the service is in mode: observe, so cutover only notes %s", in.Decision.Next.Subject())}
	}
	why, prepared := in.Decision.State.Status, in.Decision.State.Preparing
	// A hold says more than a wait that will end by itself.
	if withheld, found := in.Decision.Withheld[subj.digest]; found && (r == nil || !r.SkipsChecks()) && (withheld.NeedsPerson() || why.Code != reason.Held) {
		why = withheld
	} else if why.Code == reason.RunningTask && prepared != nil && prepared.Outcome == "" && !subj.carriedBy(*prepared) {
		why = reason.New(reason.GroupBusy, "%s waits its turn, as %s", subj.name, why.Text)
	}
	return Status{Stage: Waiting, Release: r, Reason: why}
}

// preparing returns the status of a release whose tasks have begun. Between two tasks, or after the last, any gate may keep it waiting.
func (in Input) preparing(subj subject, r *release.Release) Status {
	status := in.waiting(subj, r)
	if code := status.Reason.Code; status.Stage == Waiting && (in.Decision.State.RunningTask() != nil || code == reason.RunningTask || code == reason.AwaitingCapacity) {
		status.Stage = Preparing
	}
	return status
}

func (in Input) running(r release.Release) Status {
	status := Status{Stage: Deploying, Release: &r, Reason: r.Status()}
	if stored := in.Decision.State.Status; stored.Code == reason.Paused {
		status.Reason = stored
	}
	if r.Phase() == release.PhaseDeploying && in.Observed.Progress().Baking {
		status.Stage = Shifted
	}
	return status
}

// applyLaterChanges updates the status of a release that went live, if it has since been rolled back or replaced.
func (in Input) applyLaterChanges(status *Status, subj subject, ended []release.Release) {
	own := *status.Release
	for _, later := range slices.Backward(ended) {
		if later.Outcome != release.Succeeded || later.DeploymentID == "" || later.Number == own.Number || later.EndedAt.Before(own.EndedAt) {
			continue
		}
		if later.Kind == release.KindRollback && own.Kind != release.KindRollback && later.Base.Number < own.RevisionNumber() {
			status.Stage, status.Reason = RolledBack, reason.New(reason.RolledBack, "%s went live, and %s rolled it back with release %d", subj.name, later.By, later.Number)
			if own.RolledBack != nil {
				status.Reason = own.RolledBackReason()
			}
			return
		}
		if later.Returns && (subj.digest != "" && subj.replacedBy(later) || own.RolledBack != nil && own.RolledBack.Release == later.Number) {
			status.Stage, status.Reason = RolledBack, returned(subj, later, "rolled").Reason
			return
		}
		if subj.replacedBy(later) {
			status.Stage, status.Reason = Replaced, reason.New(reason.Superseded, "%s went live, and release %d has replaced it: %s", subj.name, later.Number, later.Subject())
			return
		}
	}
	if own.RolledBack != nil {
		status.Stage, status.Reason = RolledBack, own.RolledBackReason()
		return
	}
	if current := in.Decision.State.Current; current != nil && current.Revision == in.Observed.Live.Revision.ID && subj.replacedBy(*current) {
		status.Stage, status.Reason = Replaced, reason.New(reason.Superseded, "%s went live, and release %d is replacing it: %s", subj.name, current.Number, current.Subject())
	}
	// If no release registered the live revision, someone deployed it without cutover.
	if live := in.Observed.Live.Revision; live.ID != own.Revision && own.DeploymentID != "" && in.Decision.State.Current == nil &&
		!slices.ContainsFunc(ended, func(r release.Release) bool { return r.Revision == live.ID }) {
		status.Stage, status.Reason = Replaced, reason.New(reason.Superseded, "%s went live, and someone has since deployed %s", subj.name, live)
	}
}

func never(code reason.Code, format string, args ...any) Status {
	return Status{Stage: Never, Reason: reason.New(code, format, args...)}
}
