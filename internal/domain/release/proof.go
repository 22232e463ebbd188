package release

import (
	"reflect"
	"slices"
	"time"
)

// Proof is what a service vouches for to those that promote from it. Installations of other versions read it, so it may
// only gain fields.
type Proof struct {
	// Periods holds the last few times that a checked release served, the oldest first. One that was voided is left out.
	Periods []Period `json:"periods,omitempty"`
	// Doubt is set while something is under way that may void a period.
	Doubt string `json:"doubt,omitempty"`
	// Voided says what last voided a period.
	Voided string `json:"voided,omitempty"`
	// LastRelease is the number of the last release that has served.
	LastRelease int `json:"last_release,omitempty"`
}

// Period is a time in which a release's images served without a break.
type Period struct {
	Release int `json:"release"`
	// PassedAt is when the release ended. It identifies and orders the releases.
	PassedAt time.Time        `json:"passed_at"`
	Images   []ContainerImage `json:"images"`
	Since    time.Time        `json:"since"`
	// Until is zero while the images serve.
	Until time.Time `json:"until,omitzero"`
	// Paused is set while a deployment that began at Until may be replacing the images. If it doesn't, the period goes on.
	Paused bool `json:"paused,omitempty"`
}

// Of the periodsKept, the last periodsRecent stay however short they were.
const periodsKept, periodsRecent = 6, 4

func (p Period) length(now time.Time) time.Duration {
	if p.Until.IsZero() {
		return max(0, now.Sub(p.Since))
	}
	return max(0, p.Until.Sub(p.Since))
}

// syncProof keeps State.Proof up to date. Before is what was accepted at the last reconcile.
func (d *decider) syncProof(before *Accepted) {
	accepted, stored := d.State.Accepted, d.State.Proof
	if accepted == nil {
		return
	}
	var p Proof
	if stored != nil {
		p = *stored
		p.Periods = slices.Clone(p.Periods)
	}
	images, live := d.acceptedImages(), d.observed.Live
	digests, serves := digestsOf(images), live.Exists && live.Desired > 0
	switch open := p.soaking(); {
	case open == nil:
	case !serves:
		open.end(d.observed.Now)
	case digestsOf(open.Images) != digests || d.displaced || d.displacedByOthers(stored.doubtedSince()):
		// Where no reconcile saw the deployment run, this is the earliest that it can have begun.
		open.end(later(d.State.ReconciledAt, live.Revision.Registered))
	}
	if accepted.Returned && before != nil && before.Revision != accepted.Revision {
		p.rollBack(digestsOf(d.ownImages(before.Images)), digests)
	}
	if serving := d.State.Serving(); serving != nil && serving.Revision == accepted.Revision {
		if next := d.nextPeriod(p, serving.Release, images); next != nil && p.soaking() == nil && serves {
			p.add(*next)
		}
		if serving.Release != nil {
			p.LastRelease = serving.Release.Number
		}
	}
	d.voidForRequests(&p, digests)
	if open := p.soaking(); open != nil {
		open.pause(d.challengedSince())
	}
	p.Doubt = d.doubt()
	d.State.Proof, d.ProofChanged = &p, !reflect.DeepEqual(&p, stored)
}

// lastOf returns the index of the last period with these digests, or -1.
func (p *Proof) lastOf(digests string) int {
	for i, period := range slices.Backward(p.Periods) {
		if digestsOf(period.Images) == digests {
			return i
		}
	}
	return -1
}

// voidForRequests voids what a rollback or an emergency speaks against, whether or not its deployment will succeed.
func (d *decider) voidForRequests(p *Proof, accepted string) {
	emergency := d.State.Current != nil && d.State.Current.Emergency
	for _, manual := range d.State.ManualReleases() {
		if emergency = emergency || manual.Emergency; manual.Kind != KindRollback || len(p.Periods) == 0 {
			continue
		}
		target := ServedRevision{Revision: manual.BaseID}
		if i := d.historyIndexOf(*manual.Base); i >= 0 {
			target = d.State.RevisionHistory[i]
		}
		p.rollBack(accepted, digestsOf(d.ownImages(d.imagesServed(target))))
	}
	if emergency {
		p.void("an emergency deployment", func(Period) bool { return true })
	}
}

// rollBack voids every period of the digests that a rollback leaves, and of those that have served since its target last did.
func (p *Proof) rollBack(from, to string) {
	undone := []string{from}
	for _, period := range p.Periods[p.lastOf(to)+1:] {
		undone = append(undone, digestsOf(period.Images))
	}
	p.void("a rollback", func(period Period) bool {
		digests := digestsOf(period.Images)
		return digests != to && slices.Contains(undone, digests)
	})
}

func (p *Proof) void(cause string, isVoid func(Period) bool) {
	if slices.ContainsFunc(p.Periods, isVoid) {
		p.Periods, p.Voided = append([]Period(nil), slices.DeleteFunc(p.Periods, isVoid)...), cause
	}
}

// nextPeriod returns the period that the serving images would begin. It is nil unless a release has passed with them. The
// release is the one that deployed them, or nil.
func (d *decider) nextPeriod(p Proof, r *Release, images []ContainerImage) *Period {
	_, busy := d.observed.ActiveDeployment()
	switch earlier, now := p.lastOf(digestsOf(images)), d.observed.Now; {
	case len(images) == 0 || slices.ContainsFunc(images, func(c ContainerImage) bool { return c.Digest == "" }):
	case r != nil && r.Analysis.Failed():
	case !d.State.servedLately(d.observed.Live.Revision.ID):
		// Someone replaced the release before any reconcile saw it live.
	case r != nil && !r.SkipsChecks() && r.RolledBack == nil && r.Number != p.LastRelease:
		return &Period{Release: r.Number, PassedAt: r.EndedAt, Images: images, Since: r.EndedAt}
	case busy || !d.challengedSince().IsZero() || d.observed.Live.Revision.ID != d.State.Accepted.Revision:
		// The images may not have the traffic back yet, or be about to lose it again.
	case earlier >= 0:
		return &Period{Release: p.Periods[earlier].Release, PassedAt: p.Periods[earlier].PassedAt, Images: images, Since: now}
	case r != nil && !r.SkipsChecks() && r.RolledBack == nil && p.Voided == "":
		// The service had no tasks when the release was first seen serving.
		return &Period{Release: r.Number, PassedAt: r.EndedAt, Images: images, Since: now}
	}
	return nil
}

// add makes room by dropping an old period that a later one has outlasted, as no soak would pick it, or else the oldest.
func (p *Proof) add(period Period) {
	if p.Periods = append(p.Periods, period); len(p.Periods) <= periodsKept {
		return
	}
	dropped := max(0, slices.IndexFunc(p.Periods[:len(p.Periods)-periodsRecent], func(old Period) bool {
		return slices.ContainsFunc(p.Periods, func(other Period) bool {
			return other.Since.After(old.Since) && !other.PassedAt.Before(old.PassedAt) && other.length(period.Since) >= old.length(period.Since)
		})
	}))
	p.Periods = slices.Delete(p.Periods, dropped, dropped+1)
}

func (d *decider) doubt() string {
	running, busy := d.observed.ActiveDeployment()
	switch {
	case d.State.isGoingBack():
		return "it is being rolled back"
	case busy && d.State.Current == nil && d.service.isForeign(running):
		return "someone is deploying it without cutover"
	}
	return ""
}

// proven returns the newest release that has served for the soak, and when it had first done so. It returns nil if none has.
func (p Proof) proven(soak time.Duration, now time.Time) (newest *Period, at time.Time) {
	for _, period := range p.Periods {
		if period.length(now) >= soak && (newest == nil || period.PassedAt.After(newest.PassedAt)) {
			newest, at = &period, period.Since.Add(soak)
		}
	}
	return newest, at
}

// vouchesFor reports whether the release that passed at a time has served for the soak, and has not been voided.
func (p Proof) vouchesFor(passedAt time.Time, soak time.Duration, now time.Time) bool {
	return slices.ContainsFunc(p.Periods, func(period Period) bool { return period.PassedAt.Equal(passedAt) && period.length(now) >= soak })
}

// soaking returns the period that is still open, or nil.
func (p Proof) soaking() *Period {
	if last := len(p.Periods) - 1; last >= 0 && (p.Periods[last].Until.IsZero() || p.Periods[last].Paused) {
		return &p.Periods[last]
	}
	return nil
}

// isTooBusyFor reports whether the last few periods all ended before the soak did.
func (p Proof) isTooBusyFor(soak time.Duration, now time.Time) bool {
	recent := p.Periods[max(0, len(p.Periods)-periodsRecent):]
	return len(recent) == periodsRecent && !slices.ContainsFunc(recent, func(period Period) bool { return period.length(now) >= soak })
}
