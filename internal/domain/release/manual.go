package release

import (
	"slices"

	"github.com/cutover/cutover/internal/domain/reason"
)

// ManualRelease is a deployment or a rollback that a person asked for. It goes before all that waits.
type ManualRelease struct {
	Release
	// BaseID is the revision to copy, or empty for the live one.
	BaseID string `json:"base,omitempty"`
	// Preempts ends the running deployment to make way.
	Preempts bool `json:"now,omitempty"`
}

// stopReason is the reason of a release that the order takes the place of.
func (o ManualRelease) stopReason() *reason.Reason {
	return new(reason.New(reason.StoppedByPerson, "%s stopped it for %s", o.By, o.Subject()))
}

func (d *decider) requestManual(c Command) *ManualRelease {
	manual := &ManualRelease{
		Release:  Release{Kind: KindDeploy, Images: c.Images, Containers: c.Containers, By: c.By, Note: c.Note, Emergency: c.Emergency, RequestedAt: d.observed.Now, Network: c.Network},
		Preempts: c.Preempts || c.Emergency,
	}
	if c.Op == OpRollback {
		manual.Kind, manual.Preempts = KindRollback, true
		c.Base = d.rollbackTarget(c.Base)
		manual.Undoes, d.Warning = d.describeUndone(c.Base.Ref)
	}
	if c.Base != nil {
		manual.BaseID, manual.Base = c.Base.Revision, new(c.Base.Ref)
	}
	if manual.SkipsChecks() {
		// Whatever was asked for before would undo it, even if its event has yet to come.
		for _, rule := range d.overrideRulesOf(*manual) {
			// The order ships this push, which must not go down in the history as superseded.
			if watch := d.watch(rule); watch.Status == imageWaiting && slices.ContainsFunc(c.Images, watch.Image.same) {
				watch.Status, watch.SupersededAt = imageSuperseded, d.observed.Now
				d.setWatch(rule, watch)
			}
		}
	}
	d.enqueue(manual)
	return manual
}

// maxManualQueue bounds the state.
const maxManualQueue = 10

// ManualReleases returns those that have yet to start, in their turn.
func (s State) ManualReleases() []ManualRelease {
	if s.Manual == nil {
		return slices.Clone(s.ManualQueue)
	}
	return append([]ManualRelease{*s.Manual}, s.ManualQueue...)
}

// enqueue drops the orders that a new one replaces, and gives it its turn among the rest. An urgent one goes first,
// but a rollback is a safeguard, which no checked deployment passes.
func (d *decider) enqueue(manual *ManualRelease) {
	d.State.LastNumber++
	manual.Number = d.State.LastNumber
	var queue []ManualRelease
	for _, old := range d.State.ManualReleases() {
		passes := manual.Preempts && (manual.SkipsChecks() || !old.SkipsChecks())
		switch claimed := d.State.Current != nil && d.State.Current.Number == old.Number; {
		case claimed && (passes || d.replaces(*manual, old)):
			// It ends with its claim, or with its deployment.
			d.supersede(old, manual.Subject(), d.surePartsOf(*manual))
		case d.replaces(*manual, old):
			d.end(old.Release, Superseded, d.supersede(old, manual.Subject(), d.surePartsOf(*manual)))
		default:
			queue = append(queue, old)
		}
	}
	turn := len(queue)
	if manual.Preempts {
		turn = slices.IndexFunc(append(slices.Clip(queue), ManualRelease{}), func(old ManualRelease) bool { return manual.SkipsChecks() || !old.SkipsChecks() })
	}
	waited := d.State.Manual != nil && len(queue) > 0 && queue[0].Number == d.State.Manual.Number
	queue = slices.Insert(queue, turn, *manual)
	if d.State.Manual = nil; turn == 0 || waited {
		d.State.Manual, queue = new(queue[0]), queue[1:]
	}
	d.State.ManualQueue = append([]ManualRelease(nil), queue...)
}

// replaces reports whether an order makes an earlier one pointless, or would go first and be undone by it.
// cutover's own rollback takes nothing from a person.
func (d *decider) replaces(manual, old ManualRelease) bool {
	if manual.By == byCutover && manual.Kind == KindRollback {
		return false
	}
	if old.Kind == KindRollback {
		return manual.SkipsChecks()
	}
	changed, all := d.partsOf(manual), d.partsOf(old)
	left := without(all, func(part string) bool { return slices.Contains(changed, part) })
	return len(left) == 0 || manual.Preempts && len(left) < len(all)
}

// partsOf names the things that an order may change.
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

// surePartsOf leaves out what a rollback is not known to change.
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

// dequeueManual gives the next order its turn once the one before has ended, so that it can't stop that.
func (d *decider) dequeueManual() {
	if current := d.State.Current; len(d.State.ManualQueue) > 0 && d.State.Manual == nil && (current == nil || !current.isManual()) {
		d.State.Manual, d.State.ManualQueue = new(d.State.ManualQueue[0]), append([]ManualRelease(nil), d.State.ManualQueue[1:]...)
	}
}

// waitingManual returns the order that has yet to be claimed.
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

// pendingRollback returns the rollback that waits or runs, if nothing has been ordered in its place.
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
