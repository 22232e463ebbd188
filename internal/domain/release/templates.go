package release

import (
	"cmp"

	"github.com/cutover/cutover/internal/domain/reason"
)

// TemplateFloor is the revision above which to look for a template.
func (s State) TemplateFloor(live Revision) int {
	if s.Template.Family != live.Family {
		return live.Number
	}
	if s.LookedAt.IsZero() {
		return max(s.Template.Cleared, live.Number)
	}
	return s.Template.Cleared
}

// noteFamily moves the floor past revisions that are no templates.
func (d *draft) noteFamily() {
	live, t := d.seen.Live, &d.State.Template
	if live.Revision.Family == "" {
		return
	}
	if t.Family != live.Revision.Family {
		*t = Templates{Family: live.Revision.Family, Cleared: live.Revision.Number, Refused: t.Refused}
	}
	d.noteNewest()
	if d.State.Absence != nil || d.firstSight {
		// The revision that the service came back on has shipped.
		t.Cleared = max(t.Cleared, live.Revision.Number)
	}
	// A group's template is passed over while its settings are live, and a rollback may yet take them away.
	inDoubt := d.service.ASG != nil && (d.State.Current != nil || d.State.Order != nil)
	if d.seen.Family.Template == nil && !inDoubt {
		// The newest stays open: it is read anyway, and Terraform adds a tag in place.
		t.Cleared = max(t.Cleared, d.seen.Family.Latest-1)
	}
	// Left open, it would pass for a request whenever other settings go live. One that was made during
	// this look may be the answer to a deployment that the look has missed.
	if spent := d.seen.Family.Spent; spent != nil && spent.Number > t.Cleared && !inDoubt && d.idle() && spent.Registered.Before(d.seen.Now.Add(-clockMargin)) {
		t.Cleared = spent.Number
		d.Notes = append(d.Notes, nothingToShip(*spent, live.Revision))
	}
}

func nothingToShip(template, live Revision) reason.Reason {
	return reason.New(reason.AlreadyLive, "template %s has nothing to ship: but for its image, it equals the live %s", template, live)
}

// noteNewest keeps up with which template says what Terraform's code says, and files the one that waited before it.
func (d *draft) noteNewest() {
	t, newest := &d.State.Template, cmp.Or(d.seen.Family.Template, d.seen.Family.Spent)
	if name := (&Template{Family: t.Family, Number: t.Waiting}); t.Waiting > t.Cleared && (newest == nil || newest.Number < t.Waiting) {
		d.end(Release{Kind: KindTemplate, Template: name}, Skipped, reason.New(reason.NotATemplate, "template %s was deregistered or deleted while it waited", name))
	} else if t.Waiting > t.Cleared && newest.Number > t.Waiting {
		d.end(Release{Kind: KindTemplate, Template: name}, Superseded, reason.New(reason.Superseded, "template %s was superseded by template %s", name, newest))
	}
	if newest != nil && newest.Number != t.Newest {
		t.Newest, t.SearchedTo, t.Differs = newest.Number, 1, nil
	}
}

func (d *draft) noteWaitingTemplate() {
	if !d.seen.Live.Exists {
		return
	}
	d.State.Template.Waiting = 0
	if template := d.waitingTemplate(); template != nil {
		d.State.Template.Waiting = template.Number
	}
}

// waitingTemplate returns the template that has yet to be released.
func (d *draft) waitingTemplate() *Revision {
	template := d.seen.Family.Template
	if template == nil || template.Number <= d.State.Template.Cleared {
		return nil
	}
	if current := d.State.Current; current != nil && d.tookTemplate(*current) && current.Template.Number >= template.Number {
		return nil
	}
	return template
}

func (d *draft) dropTemplate(template *Revision, outcome Outcome, why reason.Reason) {
	d.State.Template.Cleared = template.Number
	d.end(Release{Kind: KindTemplate, Template: template.name(), RequestedAt: template.Registered}, outcome, why)
}

func (d *draft) tookTemplate(r Release) bool {
	return !r.ordered() && r.Template != nil && r.Template.Family == d.State.Template.Family
}
