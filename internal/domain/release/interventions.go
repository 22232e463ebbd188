package release

import (
	"cmp"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reason"
)

// A change is replaced only by a later change to the same thing. So cutover notes which rules' images, and whether
// the settings, each deployment by a person or another tool has changed.

// Intervention is the last that people have had to say about one rule's image.
type Intervention struct {
	// OrderedAt is when a rollback or an emergency that changes the image was ordered.
	OrderedAt time.Time `json:"ordered_at,omitzero"`
	// Unsure is set where that rollback changes the image only if someone's deployment that it undoes had done so.
	Unsure bool `json:"unsure,omitempty"`
	// ChangedAt is a time by which the last other deployment that changed it had begun. Later ones left it alone.
	ChangedAt time.Time `json:"changed_at,omitzero"`
}

func (d *draft) intervene(rules []Rule, note func(*Intervention)) {
	for _, rule := range rules {
		if d.State.Interventions == nil {
			d.State.Interventions = map[string]Intervention{}
		}
		last := d.State.Interventions[rule.source()]
		note(&last)
		d.State.Interventions[rule.source()] = last
	}
}

func (d *draft) overrule(rules []Rule) {
	d.intervene(rules, func(i *Intervention) { i.OrderedAt = d.seen.Now })
}

// overruleFor has a rollback or an emergency overrule the rules that it may change, and returns them.
func (d *draft) overruleFor(order Order) []Rule {
	rules := d.changedBy(order)
	d.overrule(rules)
	d.intervene(rules, func(i *Intervention) { i.Unsure = true })
	d.intervene(d.surelyChangedBy(order), func(i *Intervention) { i.Unsure = false })
	return rules
}

func (d *draft) rulesWhere(match func(Rule) bool) []Rule {
	return slices.DeleteFunc(d.service.Rules(), func(rule Rule) bool { return !match(rule) })
}

// overruledBy returns the rules whose images a rollback that has been ordered changes.
func (d *draft) overruledBy(rollback Release) []Rule {
	if rollback.By == byCutover {
		// It overruled nothing when it was ordered, and what it undoes is still the last to have served.
		return d.undoneBy(rollback)
	}
	return d.rulesWhere(func(rule Rule) bool {
		return !d.State.Interventions[rule.source()].OrderedAt.Before(rollback.RequestedAt)
	})
}

// undoneBy returns the rules whose images differ between what serves and where a rollback leads.
func (d *draft) undoneBy(rollback Release) []Rule {
	i := d.servedAs(*rollback.Template)
	if i < 0 {
		return d.service.Rules()
	}
	return d.differing(*d.State.Serving(), d.State.Served[i])
}

// changedBy returns the rules whose images an order may replace. A rollback replaces those of the deployment that it
// stops too, and nobody knows what someone else's holds.
func (d *draft) changedBy(order Order) []Rule {
	running, busy := d.seen.Occupant()
	if order.Kind == KindRollback && d.ownInFlight() == nil && (busy && !running.Restart || d.seen.Live.Stranded) {
		return d.service.Rules()
	}
	return d.surelyChangedBy(order)
}

// ownInFlight returns the release that is deploying, or that is being rolled back unless someone has replaced its rollback.
func (d *draft) ownInFlight() *Release {
	if running, busy := d.seen.Occupant(); d.State.Current != nil || busy && d.service.isForeign(running) {
		return d.State.Current
	}
	return d.State.Undoing
}

func (d *draft) surelyChangedBy(order Order) []Rule {
	if order.Kind != KindRollback {
		return d.rulesWhere(order.Covers)
	}
	target, serving, current := Served{Revision: order.Base}, d.State.Serving(), d.ownInFlight()
	if i := d.servedAs(*order.Template); i >= 0 {
		target = d.State.Served[i]
	}
	if serving == nil {
		return d.service.Rules()
	}
	differing := d.differing(*serving, target)
	if current != nil && current.Kind == KindRollback {
		differing = append(differing, d.undoneBy(*current)...)
	}
	return d.rulesWhere(func(rule Rule) bool {
		return current != nil && current.Covers(rule) || slices.ContainsFunc(differing, rule.is)
	})
}

// differing returns the rules whose containers ran other images in one revision than in the other. Where either has
// been deleted, that is all of them.
func (d *draft) differing(a, b Served) []Rule {
	first, _ := d.revision(a.Revision)
	second, _ := d.revision(b.Revision)
	return d.rulesWhere(func(rule Rule) bool {
		return first.ID == "" || second.ID == "" || !slices.Equal(d.ran(rule, first, a.Pins), d.ran(rule, second, b.Pins))
	})
}

// ran returns the digests that a rule's containers ran, or their references where no digest is known.
func (d *draft) ran(rule Rule, revision Revision, pins map[string]string) (images []string) {
	for _, c := range rule.containers(d.seen.Listings[rule.Key()].Repository, revision) {
		images = append(images, cmp.Or(imageref.Parse(cmp.Or(pins[c.Name], c.Image)).Digest, c.Image))
	}
	slices.Sort(images)
	return slices.Compact(images)
}

// noteChanged takes in that someone has chosen the images of these rules, which ends the rules' failures.
func (d *draft) noteChanged(rules []Rule, at time.Time) {
	d.intervene(rules, func(i *Intervention) { i.ChangedAt = later(i.ChangedAt, at) })
	for _, rule := range rules {
		if watch, known := d.State.Watches[rule.Key()]; known {
			watch.Why, watch.FailedWith = nil, nil
			d.State.Watches[rule.Key()] = watch
		}
	}
}

func sourcesOf(rules []Rule) (sources []string) {
	for _, rule := range rules {
		sources = append(sources, rule.source())
	}
	return sources
}

func (d *draft) noteManualDeploy(r Release) {
	rules := d.rulesWhere(r.Covers)
	at := r.StartedAt.Add(clockMargin)
	if r.Unchecked() {
		// An emergency had its word when it was ordered. Others' deployments since then must not get the blame for its change.
		at = r.RequestedAt
	}
	d.noteChanged(rules, at)
	d.rejoin(sourcesOf(rules))
	if serving := d.State.Serving(); serving != nil && r.Revision != "" && r.Template != nil && r.Template.Number < min(d.State.Template.Newest, serving.Name.Number) {
		// Going back to an earlier revision undoes the edits since, as a rollback does.
		d.refuse(r.Revision, serving.Revision)
	}
	if template := d.waitingTemplate(); template != nil && r.Template != nil && r.Template.Number != template.Number && template.Registered.Before(r.RequestedAt) {
		d.dropTemplate(template, Superseded, reason.New(reason.Superseded, "template %s was superseded by %s", template, r.title()))
	}
}

// noteForeign takes in a revision that went live without cutover. The one before it is nil at first sight.
func (d *draft) noteForeign(before *Served, now Served) {
	if before == nil {
		d.noteChanged(d.service.Rules(), d.seen.Now)
		return
	}
	rules := d.differing(*before, now)
	d.noteChanged(rules, d.seen.Now)
	d.answerDropped(keysOf(rules), d.seen.Now)
	old, _ := d.revision(before.Revision)
	d.reshaped = old.ID == "" || len(d.changes(old, d.seen.Live.Revision)) > 0
	if now.Name.Family == before.Name.Family && now.Name.Number < before.Name.Number && d.State.Absence == nil {
		d.noteForeignRollback(*before, now, rules)
		return
	}
	// A copy that keeps the image which failed is no fix for it.
	d.rejoin(sourcesOf(slices.DeleteFunc(rules, func(rule Rule) bool {
		watch := d.State.Watches[rule.Key()]
		return watch.Standing == failed && rule.isLive(watch.Image, d.seen.Live.Revision)
	})))
	d.State.Ending = nil
}

// displaced returns what waits and will be superseded once the waiting order has shipped.
func (d *draft) displaced() Release {
	order, all := d.waitingOrder(), Release{Kind: KindPush}
	if order == nil {
		return all
	}
	for _, rule := range d.waitingRules() {
		if image := d.State.Watches[rule.Key()].Image; order.Covers(rule) && !slices.ContainsFunc(order.Images, image.same) {
			all.Images = append(all.Images, image)
		}
	}
	if template := d.waitingTemplate(); template != nil && order.Kind == KindDeploy && order.Template != nil && order.Template.Number != template.Number {
		all.Template = template.name()
	}
	return all
}
