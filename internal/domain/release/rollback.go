package release

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reason"
)

// wayBack returns where a rollback leads, given what the person named, if anything. A revision that has served
// lately is taken from there, since an earlier rollback's copy of it holds the digests.
func (d *draft) wayBack(named *Served) *Served {
	if named == nil {
		return d.lastServed()
	}
	if i := d.servedAs(named.Name); i >= 0 {
		return &Served{Revision: d.State.Served[i].Revision, Name: named.Name}
	}
	return named
}

// undoing says what a rollback to the target gets rid of, and cautions where that never failed.
func (d *draft) undoing(target Template) (what, caution string) {
	serving := d.State.Serving()
	running, busy := d.seen.Occupant()
	switch current := d.State.Current; {
	case current != nil:
		return current.title(), ""
	case busy && !running.Restart && !running.Rollback:
		return "deployment " + running.ID, ""
	case serving == nil || serving.restores(target):
		return "", ""
	case serving.Failed:
		return serving.title(), ""
	}
	caution = "it drops " + serving.title() + ", which never failed"
	if ending := d.State.Ending; ending != nil && ending.Code == reason.DeploymentFailed {
		caution += ", and not the later release that did, which is no longer live"
	}
	return serving.title(), caution
}

func (s Served) title() string {
	if s.Release != nil {
		return s.Release.title()
	}
	return s.String()
}

// restore has a rollback's plan run the digests that served, in the network that they served in.
func (d *draft) restore(plan *Plan) error {
	var pins map[string]string
	if i := d.servedAs(*plan.Release.Template); i >= 0 {
		pins = d.State.Served[i].Pins
		if j := slices.IndexFunc(d.State.Served[i:], func(s Served) bool { return s.Network.given() }); j >= 0 {
			plan.Network = d.State.Served[i+j].Network
		}
	}
	for _, container := range plan.Base.Containers {
		ref, pin := imageref.Parse(container.Image), pins[container.Name]
		watching := d.rulesWhere(func(rule Rule) bool { return d.seen.Listings[rule.Key()].Repository.Holds(ref) })
		moves := ref.Follows("latest") || slices.ContainsFunc(watching, func(rule Rule) bool { return rule.Tag != "" && ref.Follows(rule.Tag) })
		switch {
		case pin != "" && (len(watching) > 0 || d.hasMovedOn(container, pin, moves)):
			plan.Images[container.Name] = pin
		case pin == "" && len(watching) > 0 && moves:
			return fmt.Errorf("its container %s names the tag %s, and cutover never saw which digest that ran; name the image to cutover deploy --emergency",
				container.Name, cmp.Or(ref.Tag, "latest"))
		}
	}
	return nil
}

// hasMovedOn is for a container that no rule watches, and that a rollback leaves as it was written unless its tag
// may now name the very image that is being rolled back.
func (d *draft) hasMovedOn(container Container, pin string, moves bool) bool {
	return slices.ContainsFunc(d.seen.Live.Revision.Containers, func(live Container) bool {
		digest := imageref.Parse(cmp.Or(d.State.Serving().Pins[live.Name], live.Image)).Digest
		return live.Name == container.Name && (moves || live.Image == container.Image) && digest != "" && digest != imageref.Parse(pin).Digest
	})
}

// noteRollback takes in a rollback of cutover's that is done, before the way back is cut short.
func (d *draft) noteRollback(r Release) {
	serving, i := d.State.Serving(), d.servedAs(*r.Template)
	back := Rollback{By: r.By, At: r.EndedAt, Release: r.Number}
	from := len(d.State.Served)
	switch {
	case i >= 0:
		from = i + 1
	case serving != nil && r.Template.Number < serving.Name.Number:
		from = slices.IndexFunc(d.State.Served, func(s Served) bool { return s.Name.Number > r.Template.Number })
	}
	d.markRolledBack(from, back)
	if r.By == byCutover {
		// The failure that it answers is what people need to know of, and any image that it had to go back past.
		for _, rule := range d.undoneBy(r) {
			if watch := d.State.Watches[rule.Key()]; watch.Standing == shipped && watch.Why == nil && d.ranLast(rule, watch.Image) {
				watch.Why = new(reason.New(reason.DeploymentFailed, "%s is no longer live, as %s had to go back past it", watch.Image, r.title()))
				d.State.Watches[rule.Key()] = watch
			}
		}
		return
	}
	if r.Revision != "" && serving != nil {
		for _, undone := range d.State.Served[min(from, len(d.State.Served)-1):] {
			d.refuse(r.Revision, undone.Revision)
		}
	}
	if ending := d.State.Ending; r.DeploymentID == "" && r.Undoes == "" && (ending == nil || ending.Code == reason.RolledBack) {
		// It had nothing to undo.
		return
	}
	text := fmt.Sprintf("%s rolled back %s at %s%s", r.By, cmp.Or(r.Undoes, "to "+r.Template.String()), r.EndedAt.Format(time.RFC3339), because(r.Note))
	d.explainRollback(d.overruledBy(r), text+d.crashOf(r.Undoes))
}

// ranLast reports whether the last revision to have served ran the image.
func (d *draft) ranLast(rule Rule, image Image) bool {
	revision, _ := d.revision(d.State.LastLive())
	return rule.isLive(image, revision)
}

// noteForeignRollback takes in that someone has put an earlier revision back.
func (d *draft) noteForeignRollback(before, now Served, changed []Rule) {
	d.markRolledBack(slices.IndexFunc(d.State.Served, func(s Served) bool { return s.Name.Number > now.Name.Number }), Rollback{By: "someone outside cutover", At: d.seen.Now})
	d.refuse(now.Revision, before.Revision)
	d.explainRollback(changed, fmt.Sprintf("someone outside cutover rolled back %s, as found at %s", before.title(), d.seen.Now.Format(time.RFC3339)))
}

// markRolledBack amends the releases that served from an index on. An earlier rollback is not undone by a later one.
func (d *draft) markRolledBack(from int, back Rollback) {
	for i := from; i < len(d.State.Served); i++ {
		if r := d.State.Served[i].Release; r != nil && r.RolledBack == nil && r.Kind != KindRollback {
			undone := *r
			undone.RolledBack = &back
			d.State.Served[i].Release = &undone
			d.amend(undone)
		}
	}
}

// explainRollback keeps the rollback in the status, and with each rule's image that it has taken out of service.
func (d *draft) explainRollback(changed []Rule, text string) {
	d.State.Ending = new(reason.New(reason.RolledBack, "%s", text))
	for _, rule := range changed {
		// A rollback that may have had nothing to do with the rule is no answer to its failure.
		answered := !d.State.Interventions[rule.source()].Unsure
		if watch := d.State.Watches[rule.Key()]; watch.Standing == shipped || watch.Standing == failed && answered {
			if watch.Why, watch.FailedWith = d.State.Ending, nil; rule.isLive(watch.Image, d.seen.Live.Revision) {
				watch.Why = nil
			}
			d.State.Watches[rule.Key()] = watch
		}
	}
}
