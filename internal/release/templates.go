package release

import "github.com/cutover/cutover/internal/reason"

// TemplateFloor is the revision above which to look for a template.
func (s State) TemplateFloor(live Revision) int {
	if s.Template.Family != live.Family {
		return live.Number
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
		*t = Templates{Family: live.Revision.Family, Cleared: live.Revision.Number}
	}
	if d.State.Absence != nil {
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
		d.Notes = append(d.Notes, reason.New(reason.AlreadyLive, "template %s has nothing to ship: but for its image, it equals the live %s", spent, live.Revision))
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
