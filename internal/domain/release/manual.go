package release

import (
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
)

// ManualRelease is a deploy or a rollback that a person requested. It goes before the pushes and templates that wait.
type ManualRelease struct {
	Release
	// BaseID is the revision to copy, or empty for the live one.
	BaseID string `json:"base,omitempty"`
	// Preempts is set if the running deployment is to be ended early for this release.
	Preempts bool `json:"now,omitempty"`
	// JoinedAt is when a person last asked for this rollback again.
	JoinedAt time.Time `json:"joined_at,omitzero"`
}

// wantedAt returns the time after which someone else's deployment counts as the later change.
func (m ManualRelease) wantedAt() time.Time { return later(m.RequestedAt, m.JoinedAt) }

// stopReason is the reason given to a release that is stopped for this one.
func (m ManualRelease) stopReason() *reason.Reason {
	if m.Returns {
		return new(reason.New(reason.StoppedByPerson, "cutover stopped it, as %s", m.Note))
	}
	return new(reason.New(reason.StoppedByPerson, "%s stopped it for %s", m.By, m.Subject()))
}

func (d *decider) requestManual(c Command) *ManualRelease {
	manual := &ManualRelease{
		Release: Release{
			Kind: KindDeploy, Images: c.Images, Containers: c.Containers, By: c.By, Note: c.Note, Emergency: c.Emergency,
			Caller: c.Caller, Promotes: c.promotes, SkipsSoak: c.SkipsSoak, Returns: c.returns, SkipsTasks: c.SkipsTasks, RequestedAt: d.observed.Now, Network: c.Network,
		},
		Preempts: c.Preempts || c.Emergency,
	}
	if c.Op == OpRollback {
		manual.Kind, manual.Preempts = KindRollback, true
		c.Base = d.rollbackTarget(c.Base)
		manual.Undoes, d.Warning = d.describeUndone(c.Base.Ref)
		d.warnOfTarget(c.Base.Release)
	}
	if c.Base != nil {
		manual.BaseID, manual.Base = c.Base.Revision, new(c.Base.Ref)
	}
	if manual.SkipsChecks() {
		// Any image that was pushed before now would undo this release, even if its event has yet to arrive.
		for _, rule := range d.overrideRulesOf(*manual) {
			// This release ships the pushed image itself, so the push must not be entered in the history as superseded.
			if watch := d.watch(rule); slices.ContainsFunc(c.Images, watch.Image.same) && watch.apply(onSuperseded) {
				watch.SupersededAt = d.observed.Now
				d.setWatch(rule, watch)
			}
		}
	}
	manual.Tags = d.tagsOf(manual.Release)
	d.enqueue(manual)
	return manual
}

// maxManualQueue limits the size of the state.
const maxManualQueue = 10

// ManualReleases returns the manual releases whose deployments have yet to start, in order.
func (s State) ManualReleases() []ManualRelease {
	if s.Manual == nil {
		return slices.Clone(s.ManualQueue)
	}
	return append([]ManualRelease{*s.Manual}, s.ManualQueue...)
}

// waitingManuals is ManualReleases without the one that has been claimed.
func (s State) waitingManuals() []ManualRelease {
	return slices.DeleteFunc(s.ManualReleases(), func(m ManualRelease) bool { return s.Current != nil && s.Current.Number == m.Number })
}

// enqueue adds a manual release to the queue, and drops the earlier ones that it replaces.
func (d *decider) enqueue(manual *ManualRelease) {
	d.State.LastNumber++
	manual.Number = d.State.LastNumber
	var queue []ManualRelease
	for _, old := range d.State.ManualReleases() {
		switch claimed := d.State.Current != nil && d.State.Current.Number == old.Number; {
		case claimed && (d.passes(*manual, old) || d.replaces(*manual, old)):
			// The old release is already claimed, so it is entered in the history when its claim or its deployment ends.
			d.supersede(old, manual.Subject(), d.surePartsOf(*manual))
		case d.replaces(*manual, old):
			d.end(old.Release, Superseded, d.supersede(old, manual.Subject(), d.surePartsOf(*manual)))
		default:
			queue = append(queue, old)
		}
	}
	turn := slices.IndexFunc(queue, func(old ManualRelease) bool { return d.passes(*manual, old) })
	if turn < 0 {
		turn = len(queue)
	}
	waited := d.State.Manual != nil && len(queue) > 0 && queue[0].Number == d.State.Manual.Number
	queue = slices.Insert(queue, turn, *manual)
	if d.State.Manual = nil; turn == 0 || waited {
		d.State.Manual, queue = new(queue[0]), queue[1:]
	}
	d.State.ManualQueue = append([]ManualRelease(nil), queue...)
}

// passes reports whether a manual release goes before an earlier one. Only a release that starts at once passes a rollback or
// a return, and a checked deploy never passes an emergency.
func (d *decider) passes(manual, old ManualRelease) bool {
	switch {
	case !manual.Preempts:
		return false
	case manual.Returns:
		// A release that is passed after its claim is lost if its start fails.
		return !d.startsAtOnce(old.Release) && (d.State.Current == nil || d.State.Current.Number != old.Number)
	case old.goesBack():
		return d.startsAtOnce(manual.Release)
	}
	return manual.SkipsChecks() || !old.SkipsChecks()
}

// replaces reports whether a manual release makes an earlier one pointless, or would go first and then be undone by it. An
// automatic rollback never replaces a person's request.
func (d *decider) replaces(manual, old ManualRelease) bool {
	if manual.By == byCutover && manual.goesBack() && (!manual.Returns || !old.Returns) {
		return false
	}
	if atOnce := d.startsAtOnce(manual.Release); old.Kind == KindRollback || old.Returns && !atOnce {
		return atOnce
	}
	changed, all := d.partsOf(manual), d.partsOf(old)
	left := without(all, func(part string) bool { return slices.Contains(changed, part) })
	return len(left) == 0 || manual.Preempts && !manual.Returns && len(left) < len(all)
}

// partsOf names the things that a manual release may change.
func (d *decider) partsOf(manual ManualRelease) []string {
	parts := keysOf(d.rulesMaybeChangedBy(manual))
	if manual.Base != nil {
		parts = append(parts, templatePart)
	}
	if len(manual.Network.Subnets) > 0 {
		parts = append(parts, "subnets")
	}
	if len(manual.Network.SecurityGroups) > 0 {
		parts = append(parts, "groups")
	}
	return parts
}

// surePartsOf is partsOf, without the things that a rollback is not known to change.
func (d *decider) surePartsOf(manual ManualRelease) []string {
	if manual.Kind == KindRollback {
		return keysOf(d.rulesSurelyChangedBy(manual))
	}
	return d.partsOf(manual)
}

func keysOf(rules []Rule) (keys []string) {
	for _, rule := range rules {
		keys = append(keys, rule.Key())
	}
	return keys
}

// dequeueManual moves up the next manual release only once the previous one has ended, so that it can't preempt that one.
func (d *decider) dequeueManual() {
	if current := d.State.Current; len(d.State.ManualQueue) > 0 && d.State.Manual == nil && (current == nil || !current.isManual()) {
		d.State.Manual, d.State.ManualQueue = new(d.State.ManualQueue[0]), append([]ManualRelease(nil), d.State.ManualQueue[1:]...)
	}
}

// waitingManual returns the first manual release if it has yet to be claimed, or nil.
func (d *decider) waitingManual() *ManualRelease {
	if manual, current := d.State.Manual, d.State.Current; manual != nil && (current == nil || current.Number != manual.Number) {
		return manual
	}
	return nil
}

func (d *decider) endManual(outcome Outcome, why reason.Reason) Release {
	r := d.end(d.State.Manual.Release, outcome, why)
	d.State.Manual = nil
	return r
}

// pendingRollback returns the rollback that waits or runs, unless another manual release has been requested in its place.
func (d *decider) pendingRollback() *Release {
	r := d.State.Current
	if manual := d.State.Manual; manual != nil {
		r = &manual.Release
	}
	if r == nil || r.Kind != KindRollback || r.Stopping != nil {
		return nil
	}
	return r
}

// editManual changes the manual release of a number, wherever it waits.
func (d *decider) editManual(number int, edit func(*ManualRelease)) {
	if manual := d.State.Manual; manual != nil && manual.Number == number {
		edit(manual)
	} else if i := slices.IndexFunc(d.State.ManualQueue, func(m ManualRelease) bool { return m.Number == number }); i >= 0 {
		d.State.ManualQueue = slices.Clone(d.State.ManualQueue)
		edit(&d.State.ManualQueue[i])
	}
}

// removeManual takes the manual release of a number out of the state, wherever it waits.
func (d *decider) removeManual(number int) {
	if manual := d.State.Manual; manual != nil && manual.Number == number {
		d.State.Manual = nil
	}
	d.State.ManualQueue = append([]ManualRelease(nil), slices.DeleteFunc(slices.Clone(d.State.ManualQueue), func(m ManualRelease) bool { return m.Number == number })...)
}
