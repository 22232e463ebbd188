package release

import (
	"slices"

	"github.com/cutover/cutover/internal/reason"
)

// Order is a deployment or a rollback that a person asked for. It goes before all that waits.
type Order struct {
	Release
	// Base is the revision to copy, or empty for the live one.
	Base string `json:"base,omitempty"`
	// Now ends the running deployment to make way.
	Now bool `json:"now,omitempty"`
}

// stops is the reason of a release that the order takes the place of.
func (o Order) stops() *reason.Reason {
	return new(reason.New(reason.StoppedByPerson, "%s stopped it for %s", o.By, o.Subject()))
}

func (d *draft) placeOrder(c Command) *Order {
	order := &Order{
		Release: Release{Kind: KindDeploy, Images: c.Images, Containers: c.Containers, By: c.By, Note: c.Note, Emergency: c.Emergency, RequestedAt: d.seen.Now, Network: c.Network},
		Now:     c.Now || c.Emergency,
	}
	if c.Op == OpRollback {
		order.Kind, order.Now = KindRollback, true
		c.Base = d.wayBack(c.Base)
		order.Undoes, d.Caution = d.undoing(c.Base.Name)
	}
	if c.Base != nil {
		order.Base, order.Template = c.Base.Revision, new(c.Base.Name)
	}
	if order.Unchecked() {
		// Whatever was asked for before would undo it, even if its event has yet to come.
		rules := d.changedBy(*order)
		d.overrule(rules)
		for _, rule := range rules {
			// The order ships this push, which must not go down in the history as superseded.
			if watch := d.State.Watches[rule.Key()]; watch.Standing == waiting && slices.ContainsFunc(c.Images, watch.Image.same) {
				watch.Standing, watch.OverruledAt = overruled, d.seen.Now
				d.State.Watches[rule.Key()] = watch
			}
		}
	}
	d.enqueue(order)
	return order
}

// enqueue replaces the orders that wait. But a rollback is a safeguard, so a checked deployment waits behind it,
// and cutover's own rollback takes nothing from a person.
func (d *draft) enqueue(order *Order) {
	old, automatic := d.waitingOrder(), order.By == byCutover && order.Kind == KindRollback
	if parked := d.State.Parked; parked != nil && !automatic {
		d.end(parked.Release, Superseded, parked.supersededBy(order.Subject()))
		d.State.Parked = nil
	}
	slot := &d.State.Order
	switch {
	case d.State.Order != nil && d.State.Order.Kind == KindRollback && !order.Unchecked():
		slot = &d.State.Parked
	case old != nil && automatic:
		d.State.Parked = old
	case old != nil:
		d.dropOrder(Superseded, old.supersededBy(order.Subject()))
	}
	d.State.Count++
	order.Number, *slot = d.State.Count, order
}

// unpark gives a parked deployment its turn once the rollback has ended, so that it can't stop that.
func (d *draft) unpark() {
	if parked := d.State.Parked; parked != nil && d.State.Order == nil && d.rollingBack() == nil {
		d.State.Order, d.State.Parked = new(*parked), nil
	}
}

// waitingOrder returns the order that has yet to be claimed.
func (d *draft) waitingOrder() *Order {
	if order, current := d.State.Order, d.State.Current; order != nil && (current == nil || current.Number != order.Number) {
		return order
	}
	return nil
}

func (d *draft) dropOrder(outcome Outcome, why reason.Reason) Release {
	r := d.end(d.State.Order.Release, outcome, why)
	d.State.Order = nil
	return r
}

// rollingBack returns the rollback that waits or runs, if nothing has been ordered in its place.
func (d *draft) rollingBack() *Release {
	r := d.State.Current
	if order := d.State.Order; order != nil {
		r = &order.Release
	}
	if r == nil || r.Kind != KindRollback || r.Stopping != nil {
		return nil
	}
	return r
}
