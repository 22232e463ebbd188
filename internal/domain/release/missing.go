package release

import (
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/routing"
)

// wasJustCreated reports whether the very service that was absent now exists. One that appears because its
// name was corrected in the config has been running all along.
func (d *decider) wasJustCreated() bool {
	return d.observed.Live.Exists && d.State.Missing != nil && d.State.Missing.Name == d.service.address()
}

// syncRecreation makes up for the look that would have found the service absent.
func (d *decider) syncRecreation() {
	if !d.observed.Live.Exists {
		return
	}
	old, now := d.State.Created, ServiceStamp{Name: d.service.address(), Since: d.observed.Live.Created}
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
	case d.State.Missing == nil || d.State.Missing.Name != d.service.address():
		d.State.Missing = &ServiceStamp{Name: d.service.address(), Since: d.observed.Now}
	}
}

// lostAfter lets an apply replace a service, or destroy it and then its routes, without an alarm.
const lostAfter = 2 * time.Minute

// lostProblem tells of a service that was live and is gone, while a load balancer still sends users to it.
func (d *decider) lostProblem() *reason.Reason {
	absence, group := d.State.Missing, d.State.TargetGroup
	if absence == nil || group == "" || absence.Name != d.State.Created.Name || d.observed.Now.Sub(absence.Since) < lostAfter {
		return nil
	}
	if d.lacks.RoutesTo = group; !d.observed.Routed {
		d.State.TargetGroup = ""
		return nil
	}
	return new(reason.New(reason.ServiceLost, "%s was live and has been gone since %s, yet a load balancer still forwards to its target group %s",
		absence.Name, absence.Since.Format(time.RFC3339), routing.GroupName(group)))
}
