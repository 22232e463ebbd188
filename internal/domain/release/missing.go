package release

import (
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/routing"
)

// wasJustCreated reports whether the service that was missing now exists. A service that appears only because its name was
// corrected in the config doesn't count: it has been running all along.
func (d *decider) wasJustCreated() bool {
	return d.observed.Live.Exists && d.State.Missing != nil && d.State.Missing.Name == d.service.Address()
}

// syncRecreation detects a service that was deleted and created again between two reconciles, and treats it as having been
// missing.
func (d *decider) syncRecreation() {
	if !d.observed.Live.Exists {
		return
	}
	old, now := d.State.Created, ServiceSince{Name: d.service.Address(), Since: d.observed.Live.Created}
	if d.State.Missing == nil && old.Name == now.Name && !old.Since.IsZero() && now.Since.After(old.Since) {
		d.State.Missing = &now
	}
	if old.Name != now.Name || !old.Since.Equal(now.Since) {
		d.State.Created = now
	}
}

func (d *decider) syncMissing() {
	switch {
	case d.observed.Live.Exists:
		d.State.Missing, d.State.TargetGroup = nil, d.observed.Live.TargetGroup
	case d.State.Missing == nil || d.State.Missing.Name != d.service.Address():
		d.State.Missing = &ServiceSince{Name: d.service.Address(), Since: d.observed.Now}
	}
}

// RoutedQuery asks whether any load balancer forwards to a target group.
type RoutedQuery struct {
	returns[bool]
	TargetGroupARN string
}

// lostAfter lets an apply replace a service, or destroy it and then its routes, without an alarm.
const lostAfter = 2 * time.Minute

// lostProblem returns a problem if a service that was live is gone, while a load balancer still sends users to it.
func (d *decider) lostProblem() *reason.Reason {
	missing, group := d.State.Missing, d.State.TargetGroup
	if missing == nil || group == "" || missing.Name != d.State.Created.Name || d.observed.Now.Sub(missing.Since) < lostAfter {
		return nil
	}
	if !read(d, RoutedQuery{TargetGroupARN: group}) {
		d.State.TargetGroup = ""
		return nil
	}
	return new(reason.New(reason.ServiceLost, "%s was live and has been gone since %s, yet a load balancer still forwards to its target group %s",
		missing.Name, missing.Since.Format(time.RFC3339), routing.GroupName(group)))
}
