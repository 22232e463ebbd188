package release

import (
	"cmp"

	"github.com/cutover/cutover/internal/domain/reason"
)

// TemplatesHandledUpTo returns the revision number above which a template could be waiting.
func (s State) TemplatesHandledUpTo(live Revision) int {
	if s.Templates.Family != live.Family {
		return live.Number
	}
	if s.ReconciledAt.IsZero() {
		return max(s.Templates.HandledUpTo, live.Number)
	}
	return s.Templates.HandledUpTo
}

// syncTemplates advances HandledUpTo past the revisions that need no release.
func (d *decider) syncTemplates() {
	live, t := d.observed.Live, &d.State.Templates
	if live.Revision.Family == "" {
		return
	}
	if t.Family != live.Revision.Family {
		*t = TemplateState{Family: live.Revision.Family, HandledUpTo: live.Revision.Number, RefusedEdits: t.RefusedEdits}
	}
	d.syncNewestTemplate()
	if d.State.Missing != nil || d.firstReconcile {
		// The revision that the service came back on has shipped.
		t.HandledUpTo = max(t.HandledUpTo, live.Revision.Number)
	}
	// A launch template version is hidden as a no-op while its settings are live, and a rollback may yet take those settings
	// away.
	inDoubt := d.observed.Family.HidesImageOnly && (d.State.Current != nil || d.State.Manual != nil)
	if d.observed.Family.Template == nil && !inDoubt {
		// The newest revision stays unhandled: it is read anyway, and Terraform may add the template tag to it in place.
		t.HandledUpTo = max(t.HandledUpTo, d.observed.Family.Latest-1)
	}
	// This version differs from the live one only in its AMI. It is marked handled, or it would look like a pending change
	// once the live settings change. A version that was created during this reconcile is left, as it may undo a deployment
	// that we have not seen yet.
	if noOp := d.observed.Family.ImageOnlyTemplate; noOp != nil && noOp.Number > t.HandledUpTo && !inDoubt && d.idle() && noOp.Registered.Before(d.observed.Now.Add(-clockMargin)) {
		t.HandledUpTo = noOp.Number
		d.Notes = append(d.Notes, nothingToShip(*noOp, live.Revision))
	}
}

func nothingToShip(template, live Revision) reason.Reason {
	return reason.New(reason.AlreadyLive, "template %s has nothing to ship: but for its image, it equals the live %s", template, live)
}

// syncNewestTemplate records which template is the newest, and ends the request of an older one that was waiting.
func (d *decider) syncNewestTemplate() {
	t, newest := &d.State.Templates, cmp.Or(d.observed.Family.Template, d.observed.Family.ImageOnlyTemplate)
	if name := (&RevisionRef{Family: t.Family, Number: t.Waiting}); t.Waiting > t.HandledUpTo && (newest == nil || newest.Number < t.Waiting) {
		d.end(Release{Kind: KindTemplate, Base: name}, Skipped, reason.New(reason.NotATemplate, "template %s was deregistered or deleted while it waited", name))
	} else if t.Waiting > t.HandledUpTo && newest.Number > t.Waiting {
		d.end(Release{Kind: KindTemplate, Base: name}, Superseded, reason.New(reason.Superseded, "template %s was superseded by template %s", name, newest))
	}
	if newest != nil && newest.Number != t.Newest {
		t.Newest, t.SearchedTo, t.DiffPaths = newest.Number, 1, nil
	}
}

func (d *decider) saveWaitingTemplate() {
	if !d.observed.Live.Exists {
		return
	}
	d.State.Templates.Waiting = 0
	if template := d.waitingTemplate(); template != nil {
		d.State.Templates.Waiting = template.Number
	}
}

// waitingTemplate returns the template that has yet to be released.
func (d *decider) waitingTemplate() *Revision {
	template := d.observed.Family.Template
	if template == nil || template.Number <= d.State.Templates.HandledUpTo {
		return nil
	}
	if current := d.State.Current; current != nil && d.carriesTemplate(*current) && current.Base.Number >= template.Number {
		return nil
	}
	return template
}

func (d *decider) dropTemplate(template *Revision, outcome Outcome, why reason.Reason) {
	d.State.Templates.HandledUpTo = template.Number
	d.end(Release{Kind: KindTemplate, Base: template.ref(), RequestedAt: template.Registered}, outcome, why)
}

func (d *decider) carriesTemplate(r Release) bool {
	return !r.isManual() && r.Base != nil && r.Base.Family == d.State.Templates.Family
}
