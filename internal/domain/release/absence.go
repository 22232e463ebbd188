package release

import (
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/routing"
)

// created reports whether the very service that was absent now exists. One that appears because its
// name was corrected in the config has been running all along.
func (d *draft) created() bool {
	return d.seen.Live.Exists && d.State.Absence != nil && d.State.Absence.Name == d.service.address()
}

// noteReplacement makes up for the look that would have found the service absent.
func (d *draft) noteReplacement() {
	if !d.seen.Live.Exists {
		return
	}
	old, now := d.State.Incarnation, Spell{Name: d.service.address(), Since: d.seen.Live.Created}
	if d.State.Absence == nil && old.Name == now.Name && !old.Since.IsZero() && now.Since.After(old.Since) {
		d.State.Absence = &now
	}
	if old.Name != now.Name || !old.Since.Equal(now.Since) {
		d.State.Incarnation = now
	}
}

func (d *draft) noteAbsence() {
	switch {
	case d.seen.Live.Exists:
		d.State.Absence, d.State.TargetGroup = nil, d.seen.Live.TargetGroup
	case d.State.Absence == nil || d.State.Absence.Name != d.service.address():
		d.State.Absence = &Spell{Name: d.service.address(), Since: d.seen.Now}
	}
}

// lostAfter lets an apply replace a service, or destroy it and then its routes, without an alarm.
const lostAfter = 2 * time.Minute

// lost tells of a service that was live and is gone, while a load balancer still sends users to it.
func (d *draft) lost() *reason.Reason {
	absence, group := d.State.Absence, d.State.TargetGroup
	if absence == nil || group == "" || absence.Name != d.State.Incarnation.Name || d.seen.Now.Sub(absence.Since) < lostAfter {
		return nil
	}
	if d.lacks.RoutesTo = group; !d.seen.Routed {
		d.State.TargetGroup = ""
		return nil
	}
	return new(reason.New(reason.ServiceLost, "%s was live and has been gone since %s, yet a load balancer still forwards to its target group %s",
		absence.Name, absence.Since.Format(time.RFC3339), routing.GroupName(group)))
}
