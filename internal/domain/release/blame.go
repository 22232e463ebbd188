package release

import (
	"slices"

	"github.com/cutover/cutover/internal/domain/reason"
)

// When a release of several parts fails, any of them may be to blame. A template gets one more try alone. An image
// goes as a passenger with a later fix for another part, once. If that fails too, the fix is tried without it.

// templatePart stands in Watch.FailedWith for the template. Every rule's source has a colon or a space.
const templatePart = "template"

// blame settles what becomes of each part of a release that has failed.
func (d *draft) blame(r Release) {
	if r.Cause == reason.ProbeUnreachable {
		d.excuse(r)
		return
	}
	stopped := r.Cause == reason.StoppedByPerson || r.Cause == reason.Superseded
	back := d.State.Order
	undone := r.Cause == reason.StoppedByPerson && back != nil && back.Kind == KindRollback && back.By != byCutover
	if r.Cause != reason.Superseded {
		d.State.Ending = &r.Reason
	}

	if keys := keysOf(d.rulesWhere(r.Covers)); !stopped && len(keys) > 0 {
		// No watch keeps the failure of an image that a person named.
		d.keepDropped(Order{Release: r}, keys, r.Reason)
	}

	var parts []string
	switch t := &d.State.Template; {
	case r.Template == nil || r.Kind == KindRollback || r.Template.Family != t.Family:
	case undone || !stopped && len(r.Images) == 0:
		if d.tookTemplate(r) || r.Template.Number == t.Newest {
			t.Cleared = max(t.Cleared, r.Template.Number)
		}
		if serving := d.State.Serving(); serving != nil {
			d.refuse(serving.Revision, r.Template.String())
		}
	case d.tookTemplate(r):
		t.Suspect, parts = r.Template.Number, []string{templatePart}
	}

	rules, burdened := d.service.Rules(), false
	for _, rule := range rules {
		if r.Covers(rule) {
			parts = append(parts, rule.source())
		}
		watch := d.State.Watches[rule.Key()]
		burdened = burdened || watch.Standing == taken && watch.Passenger
	}
	for key, watch := range d.State.Watches {
		if watch.Standing != taken {
			continue
		}
		watch.Standing, watch.Why = failed, &r.Reason
		switch {
		case watch.Passenger || undone:
		case burdened && !stopped:
			watch.Standing, watch.Why = waiting, nil
		default:
			watch.FailedWith = without(parts, func(part string) bool { return isKeyOf(key, part) })
		}
		d.State.Watches[key] = watch
	}
}

// without returns a new list, or nil in place of an empty one, which is how that is loaded.
func without(list []string, unwanted func(string) bool) []string {
	return append([]string(nil), slices.DeleteFunc(slices.Clone(list), unwanted)...)
}

// acquitTemplate is for a template that has shipped, so that a later one is no fix for what failed beside it.
func (d *draft) acquitTemplate() {
	for key, watch := range d.State.Watches {
		watch.FailedWith = without(watch.FailedWith, func(part string) bool { return part == templatePart })
		d.State.Watches[key] = watch
	}
}

// rejoinPassengers has a fix that waits take along the images that failed beside what it replaces.
func (d *draft) rejoinPassengers() {
	if !d.settled() {
		return
	}
	var fixed []string
	for _, rule := range d.waitingRules() {
		if !d.State.Watches[rule.Key()].Passenger {
			fixed = append(fixed, rule.source())
		}
	}
	if t := d.State.Template; t.Newest > t.Suspect && (d.waitingTemplate() != nil || d.seen.Family.Spent != nil) {
		fixed = append(fixed, templatePart)
	}
	d.rejoin(fixed)
}

func (d *draft) rejoin(fixed []string) {
	for _, rule := range d.service.Rules() {
		watch := d.State.Watches[rule.Key()]
		exists := slices.ContainsFunc(d.seen.Listings[rule.Key()].Images, func(c Candidate) bool { return c.Image.same(watch.Image) && c.Unfit == "" })
		wanted := watch.Standing == failed && !d.State.Interventions[rule.source()].OrderedAt.After(watch.Since)
		if wanted && exists && slices.ContainsFunc(watch.FailedWith, func(part string) bool { return slices.Contains(fixed, part) }) {
			// The approval that it had was for another release.
			d.State.Watches[rule.Key()] = Watch{Image: watch.Image, Standing: waiting, Since: d.seen.Now, Announced: true, Passenger: true, Ladder: watch.Ladder}
		}
	}
}
