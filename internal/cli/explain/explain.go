// Package explain says what has become of an image, a revision or an order, and why. It does no I/O.
package explain

import (
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
)

// Stage is how far something has come. The values are part of the command's JSON.
type Stage string

// The stages. Only the first three lead on to another.
const (
	Waiting   Stage = "waiting"
	Deploying Stage = "deploying"
	// Shifted: it has all the traffic and has passed every check, and the old tasks are still kept.
	Shifted Stage = "shifted"
	Live    Stage = "live"
	// Replaced: it went live, and a later change has taken its place.
	Replaced   Stage = "replaced"
	Superseded Stage = "superseded"
	Failed     Stage = "failed"
	RolledBack Stage = "rolled_back"
	// Never: nothing will deploy it.
	Never Stage = "never"
)

// Status is a stage, and the reason for it.
type Status struct {
	Stage  Stage
	Reason reason.Reason
	// Release is the one that carries it, if any does.
	Release *release.Release
	// Tentative marks a Never that an event or a replica which is on its way could yet overturn.
	Tentative bool
}

// Input is a service as a look finds it.
type Input struct {
	Service  release.Service
	Observed release.Observation
	Decision release.Decision
	// History has the oldest first, and may lack releases that are too early to matter. It is read after the state, so that no release falls between the two.
	History []release.Release
}

// Releases returns all that there are, the newest first: those that wait or run, and then those that ended.
func (s Input) Releases() []release.Release {
	var all []release.Release
	if s.Decision.Next.Subject() != "" {
		all = append(all, s.Decision.Next)
	}
	for _, parked := range s.Decision.State.ManualQueue {
		all = append(all, parked.Release)
	}
	if current := s.Decision.State.Current; current != nil {
		all = append(all, *current)
	}
	return append(all, s.ended()...)
}

// ended has the newest first, and includes what this look is the first to see the end of.
func (s Input) ended() []release.Release {
	all := slices.Clone(s.History)
	for _, r := range s.Decision.Ended {
		if !slices.ContainsFunc(s.History, func(stored release.Release) bool { return stored.Number == r.Number }) {
			all = append(all, r)
		}
	}
	for _, r := range s.Decision.Amended {
		if i := slices.IndexFunc(all, func(stored release.Release) bool { return stored.Number == r.Number }); i >= 0 {
			all[i] = r
		}
	}
	slices.SortStableFunc(all, func(a, b release.Release) int { return b.Number - a.Number })
	return all
}

// subject is whatever is asked about.
type subject struct {
	name string
	// in reports whether a release carries it, and replacedBy whether a later one that succeeded ends its time.
	in, replacedBy func(release.Release) bool
	live           bool
	// servedAs reports whether it was part of a revision that served.
	servedAs func(release.ServedRevision) bool
}

// OfRelease follows an order by its number.
func OfRelease(s Input, number int) Status {
	name := fmt.Sprint("release ", number)
	fate, known := s.trace(subject{name: name, in: func(r release.Release) bool { return r.Number == number }, replacedBy: anyRelease,
		servedAs: func(served release.ServedRevision) bool {
			return served.Release != nil && served.Release.Number == number
		}})
	if !known {
		return never(reason.CommandRefused, "the history has no %s", name)
	}
	return fate
}

func anyRelease(release.Release) bool { return true }

// trace finds the subject in the state or the history.
func (s Input) trace(it subject) (fate Status, known bool) {
	fate, known = s.follow(it)
	return s.unlessMixed(fate), known
}

// unlessMixed keeps what is live on paper from passing for live while a failed deployment's instances
// serve, and gives that deployment's release the next step that mends them.
func (s Input) unlessMixed(fate Status) Status {
	mixed := s.Observed.Live.MixedInstances
	if mixed != nil && (fate.Stage == Live || fate.Stage == Failed && fate.Release != nil && fate.Release.Number == s.lastDeployed()) {
		fate.Stage, fate.Reason = Failed, *mixed
	}
	return fate
}

// lastDeployed is the number of the last release that had a deployment, or zero.
func (s Input) lastDeployed() int {
	for _, r := range s.ended() {
		if r.DeploymentID != "" {
			return r.Number
		}
	}
	return 0
}

func (s Input) follow(it subject) (fate Status, known bool) {
	if current := s.Decision.State.Current; current != nil && it.in(*current) {
		return s.underWay(*current), true
	}
	if waiting := s.Decision.Next; waiting.Subject() != "" && it.in(waiting) {
		return s.waiting(&waiting), true
	}
	for _, parked := range s.Decision.State.ManualQueue {
		if it.in(parked.Release) {
			return s.waiting(&parked.Release), true
		}
	}
	if fate, touched := s.inRollback(it); touched {
		return fate, true
	}
	if s.queued(it) {
		return s.waiting(nil), true
	}
	ended := s.ended()
	i := slices.IndexFunc(ended, it.in)
	_, busy := s.Observed.ActiveDeployment()
	switch {
	case i >= 0 && ended[i].Cause == reason.Superseded && !it.live:
		return Status{Stage: Superseded, Reason: reason.New(reason.Superseded, "%s", ended[i].Reason.Text), Release: &ended[i]}, true
	// Until its rollback is through, a release that failed may still pass for live.
	case i >= 0 && ended[i].Outcome == release.Failed && (!it.live || busy || s.Decision.Next.Kind == release.KindRollback || s.Observed.Live.Revision.ID == ended[i].Revision):
		return Status{Stage: Failed, Reason: ended[i].Reason, Release: &ended[i]}, true
	case it.live && (i < 0 || ended[i].Outcome != release.Succeeded):
		return Status{Stage: Live, Reason: reason.New(reason.AlreadyLive, "%s is live", it.name)}, true
	case i < 0 && slices.ContainsFunc(s.Decision.State.RevisionHistory, it.servedAs):
		return Status{Stage: Replaced, Reason: reason.New(reason.Superseded, "%s was live, and has been replaced", it.name)}, true
	case i < 0:
		return Status{}, false
	}
	fate = Status{Stage: Never, Reason: ended[i].Reason, Release: &ended[i]}
	switch {
	case ended[i].Reason.Code == reason.MaybeSuperseded:
	case ended[i].Outcome == release.Superseded:
		fate.Stage = Superseded
	case ended[i].Outcome == release.Succeeded, ended[i].Reason.Code == reason.AlreadyLive:
		fate.Stage = Live
		if !it.live {
			s.sequel(&fate, it, ended)
		}
	}
	return fate, true
}

// inRollback is for what a rollback that waits or runs is bringing back, or getting rid of.
func (s Input) inRollback(it subject) (fate Status, touched bool) {
	state := s.Decision.State
	rollback := &s.Decision.Next
	if rollback.Kind != release.KindRollback {
		rollback = state.Current
	}
	if rollback == nil || rollback.Kind != release.KindRollback || rollback.Stopping != nil || len(state.RevisionHistory) == 0 {
		return Status{}, false
	}
	restored := slices.ContainsFunc(state.RevisionHistory, func(served release.ServedRevision) bool { return served.Ref == *rollback.Base && it.servedAs(served) }) ||
		slices.ContainsFunc(s.History, func(r release.Release) bool { return r.RevisionNumber() == rollback.Base.Number && it.in(r) })
	switch serves := it.servedAs(state.RevisionHistory[len(state.RevisionHistory)-1]); {
	case restored && !serves && rollback == state.Current:
		return s.underWay(*rollback), true
	case restored && !serves:
		return s.waiting(rollback), true
	case serves && !restored && !state.RevisionHistory[len(state.RevisionHistory)-1].Failed:
		return Status{Stage: RolledBack, Reason: reason.New(reason.RolledBack, "%s went live, and %s is rolling it back with release %d", it.name, rollback.By, rollback.Number)}, true
	}
	return Status{}, false
}

// queued reports whether the subject waits behind a person's order, which hides all else that waits.
func (s Input) queued(it subject) bool {
	return s.Decision.Queued.Subject() != "" && it.in(s.Decision.Queued)
}

func (s Input) waiting(r *release.Release) Status {
	if s.Service.ObserveOnly() {
		return Status{Stage: Never, Release: r, Reason: reason.New(reason.ObserveOnly, "the service is in mode: observe, so cutover only notes %s", s.Decision.Next.Subject())}
	}
	return Status{Stage: Waiting, Release: r, Reason: s.Decision.State.Status}
}

func (s Input) underWay(r release.Release) Status {
	fate := Status{Stage: Deploying, Release: &r, Reason: r.Status()}
	if status := s.Decision.State.Status; status.Code == reason.Paused {
		fate.Reason = status
	}
	if r.DeploymentID != "" && r.Stopping == nil && s.Observed.Progress.Baking {
		fate.Stage = Shifted
	}
	return fate
}

// sequel tells what came after a release that went live.
func (s Input) sequel(fate *Status, it subject, ended []release.Release) {
	own := *fate.Release
	for _, later := range slices.Backward(ended) {
		if later.Outcome != release.Succeeded || later.DeploymentID == "" || later.Number == own.Number || later.EndedAt.Before(own.EndedAt) {
			continue
		}
		if later.Kind == release.KindRollback && own.Kind != release.KindRollback && later.Base.Number < own.RevisionNumber() {
			fate.Stage, fate.Reason = RolledBack, reason.New(reason.RolledBack, "%s went live, and %s rolled it back with release %d", it.name, later.By, later.Number)
			if own.RolledBack != nil {
				fate.Reason = own.RolledBackReason()
			}
			return
		}
		if it.replacedBy(later) {
			fate.Stage, fate.Reason = Replaced, reason.New(reason.Superseded, "%s went live, and release %d has replaced it: %s", it.name, later.Number, later.Subject())
			return
		}
	}
	if own.RolledBack != nil {
		fate.Stage, fate.Reason = RolledBack, own.RolledBackReason()
		return
	}
	if current := s.Decision.State.Current; current != nil && current.Revision == s.Observed.Live.Revision.ID && it.replacedBy(*current) {
		fate.Stage, fate.Reason = Replaced, reason.New(reason.Superseded, "%s went live, and release %d is replacing it: %s", it.name, current.Number, current.Subject())
	}
	// A revision that no release of ours registered is someone else's.
	if live := s.Observed.Live.Revision; live.ID != own.Revision && own.DeploymentID != "" && s.Decision.State.Current == nil &&
		!slices.ContainsFunc(ended, func(r release.Release) bool { return r.Revision == live.ID }) {
		fate.Stage, fate.Reason = Replaced, reason.New(reason.Superseded, "%s went live, and someone has since deployed %s", it.name, live)
	}
}

func never(code reason.Code, format string, args ...any) Status {
	return Status{Stage: Never, Reason: reason.New(code, format, args...)}
}
