package release

import (
	"slices"

	"github.com/cutover/cutover/internal/domain/reason"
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
		for _, rule := range d.overruleFor(*order) {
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

// mostParked bounds the state.
const mostParked = 10

// Orders returns those that have yet to start, in their turn.
func (s State) Orders() []Order {
	if s.Order == nil {
		return slices.Clone(s.Parked)
	}
	return append([]Order{*s.Order}, s.Parked...)
}

// enqueue drops the orders that a new one replaces, and gives it its turn among the rest. An urgent one goes first,
// but a rollback is a safeguard, which no checked deployment passes.
func (d *draft) enqueue(order *Order) {
	d.State.Count++
	order.Number = d.State.Count
	var queue []Order
	for _, old := range d.State.Orders() {
		passes := order.Now && (order.Unchecked() || !old.Unchecked())
		switch claimed := d.State.Current != nil && d.State.Current.Number == old.Number; {
		case claimed && (passes || d.replaces(*order, old)):
			// It ends with its claim, or with its deployment.
			d.supersede(old, order.Subject(), d.surePartsOf(*order))
		case d.replaces(*order, old):
			d.end(old.Release, Superseded, d.supersede(old, order.Subject(), d.surePartsOf(*order)))
		default:
			queue = append(queue, old)
		}
	}
	turn := len(queue)
	if order.Now {
		turn = slices.IndexFunc(append(slices.Clip(queue), Order{}), func(old Order) bool { return order.Unchecked() || !old.Unchecked() })
	}
	waited := d.State.Order != nil && len(queue) > 0 && queue[0].Number == d.State.Order.Number
	queue = slices.Insert(queue, turn, *order)
	if d.State.Order = nil; turn == 0 || waited {
		d.State.Order, queue = new(queue[0]), queue[1:]
	}
	d.State.Parked = append([]Order(nil), queue...)
}

// replaces reports whether an order makes an earlier one pointless, or would go first and be undone by it.
// cutover's own rollback takes nothing from a person.
func (d *draft) replaces(order, old Order) bool {
	if order.By == byCutover && order.Kind == KindRollback {
		return false
	}
	if old.Kind == KindRollback {
		return order.Unchecked()
	}
	changed, all := d.partsOf(order), d.partsOf(old)
	left := without(all, func(part string) bool { return slices.Contains(changed, part) })
	return len(left) == 0 || order.Now && len(left) < len(all)
}

// partsOf names the things that an order may change.
func (d *draft) partsOf(order Order) []string {
	parts := keysOf(d.changedBy(order))
	if order.Template != nil {
		parts = append(parts, templatePart)
	}
	if len(order.Network.Subnets) > 0 {
		parts = append(parts, "subnets")
	}
	if len(order.Network.SecurityGroups) > 0 {
		parts = append(parts, "groups")
	}
	return parts
}

// surePartsOf leaves out what a rollback is not known to change.
func (d *draft) surePartsOf(order Order) []string {
	if order.Kind == KindRollback {
		return keysOf(d.surelyChangedBy(order))
	}
	return d.partsOf(order)
}

func keysOf(rules []Rule) (keys []string) {
	for _, rule := range rules {
		keys = append(keys, rule.Key())
	}
	return keys
}

// unpark gives the next order its turn once the one before has ended, so that it can't stop that.
func (d *draft) unpark() {
	if current := d.State.Current; len(d.State.Parked) > 0 && d.State.Order == nil && (current == nil || !current.ordered()) {
		d.State.Order, d.State.Parked = new(d.State.Parked[0]), append([]Order(nil), d.State.Parked[1:]...)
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
