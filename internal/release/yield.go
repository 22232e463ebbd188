package release

import (
	"slices"
	"time"

	"github.com/cutover/cutover/internal/reason"
	"github.com/cutover/cutover/shared/event"
)

// overruling returns the last word that a person or another tool has had since a time: a deployment
// that succeeded, or a rollback.
func (d *draft) overruling(since time.Time) (what string, at time.Time) {
	if d.State.OverruledAt.After(since) {
		what, at = "a rollback or an emergency deployment", d.State.OverruledAt
	}
	for _, other := range d.seen.attributed() {
		if d.stands(other) && (d.service.overrules(other) || d.wasOrdered(other)) && other.Created.After(later(since, at)) {
			what, at = "deployment "+other.ID+", which someone started later", other.Created
		}
	}
	return what, at
}

// yieldToOthers drops whatever was waiting when someone else had their word.
func (d *draft) yieldToOthers() {
	for _, rule := range d.waitingRules() {
		watch := d.State.Watches[rule.Key()]
		if what, at := d.overruling(watch.Since); what != "" && (!d.idle() || d.waitingOrder() != nil || !rule.isLive(watch.Image, d.seen.Live.Revision)) {
			d.end(watch.request(), Superseded, reason.New(reason.Superseded, "%s was superseded by %s", watch.Image, what))
			watch.Standing, watch.OverruledAt = overruled, at
			d.State.Watches[rule.Key()] = watch
		}
	}
	if template := d.waitingTemplate(); template != nil {
		if what, _ := d.overruling(template.Registered); what != "" {
			d.dropTemplate(template, Superseded, reason.New(reason.Superseded, "template %s was superseded by %s", template, what))
		}
	}
	if order := d.waitingOrder(); order != nil {
		for _, other := range d.seen.attributed() {
			if other.Status == DeploymentSucceeded && d.service.isForeign(other) && other.Created.After(order.RequestedAt) {
				d.dropOrder(Superseded, order.supersededBy("deployment "+other.ID+", which someone started later"))
				break
			}
		}
	}
}

// dropWhatIsLive ends the requests that would change nothing.
func (d *draft) dropWhatIsLive() {
	live := d.seen.Live.Revision
	if order := d.waitingOrder(); order != nil && order.Kind == KindRollback && !d.seen.Live.Stranded && len(d.State.Served) > 0 && d.State.Served[len(d.State.Served)-1].restores(*order.Template) {
		// Stopping the running deployment was all that it took, or nothing was needed.
		order.Restores = d.imagesOf(live.Containers)
		r := d.dropOrder(Succeeded, reason.New(reason.RolledBack, "%s is done", order.Subject()))
		d.announce(event.RolledBack, r, r.Reason)
	}
	if d.waitingOrder() != nil {
		// What is live is about to change.
		return
	}
	for _, rule := range d.waitingRules() {
		if watch := d.State.Watches[rule.Key()]; rule.isLive(watch.Image, live) {
			d.end(watch.request(), Skipped, reason.New(reason.AlreadyLive, "%s is already live", watch.Image))
			watch.Standing = shipped
			d.State.Watches[rule.Key()] = watch
		}
	}
	if template := d.waitingTemplate(); template != nil && template.ID == live.ID {
		d.dropTemplate(template, Skipped, reason.New(reason.AlreadyLive, "template %s is already live", template))
	}
}

// stands reports whether a deployment has succeeded for good. One of ours may yet fail its checks, or have done so.
func (d *draft) stands(deployment Deployment) bool {
	own, waits := d.unverified()
	return deployment.Status == DeploymentSucceeded && !slices.Contains(d.State.Reverted, deployment.ID) && (!waits || own.ID != deployment.ID)
}

// wasOrdered tells of a deployment that has no mark to say so, that a person asked cutover for it.
func (d *draft) wasOrdered(deployment Deployment) bool {
	return !deployment.Made.IsZero() && slices.ContainsFunc(d.State.Served, func(s Served) bool {
		return s.Release != nil && s.Release.DeploymentID == deployment.ID && s.Release.ordered() && !s.Release.Unchecked()
	})
}
