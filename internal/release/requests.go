package release

import (
	"slices"
	"time"

	"github.com/cutover/cutover/internal/reason"
)

// noteImages turns each move of a watched tag into a request.
func (d *draft) noteImages() {
	var watches map[string]Watch
	for _, rule := range d.service.Rules() {
		if watches == nil {
			watches = map[string]Watch{}
		}
		watches[rule.Key()] = d.noteImage(rule.Key())
	}
	d.State.Watches = watches
}

func (d *draft) noteImage(key string) Watch {
	watch, known := d.State.Watches[key]
	candidate := d.seen.Candidates[key]
	switch {
	case candidate.Unfit != "":
		d.Notes = append(d.Notes, reason.New(reason.NotRunnable, "%s %s", candidate.Image, candidate.Unfit))
		if !known {
			watch.Standing = noted
		}
		if watch.Image.Digest != candidate.Image.Digest {
			return watch
		}
		// The very image that was picked has been archived. Once restored it is a request again.
		if watch.Standing == waiting {
			d.end(watch.request(), Skipped, d.Notes[len(d.Notes)-1])
			return Watch{Standing: noted}
		}
		return watch
	case !known:
		watch = Watch{Image: candidate.Image, Standing: noted, Since: candidate.PushedAt}
	case candidate.Image.Digest != watch.Image.Digest:
		watch = d.move(watch, candidate)
	}
	if watch.Image.Digest == "" {
		return Watch{Standing: noted}
	}
	if push := d.seen.Push; push != nil && slices.Contains(push.Rules, key) {
		watch = watch.hear(*push, d.seen.Now)
	}
	// A service that is created, or created again, starts on whatever image its Terraform names.
	if d.created() && (watch.Standing == noted || watch.Standing == shipped || watch.Standing == overruled) {
		watch.Standing, watch.Since = waiting, d.State.Absence.Since
	}
	if !known && !d.firstSight && watch.Standing == noted {
		d.Notes = append(d.Notes, reason.New(reason.FirstSeen, "began to watch %s, and did not deploy it", watch.Image))
	}
	return watch
}

// move replaces a watch whose tag now names another image, or none.
func (d *draft) move(old Watch, to Candidate) Watch {
	switch {
	case old.Standing != waiting:
	case to.Image.Digest == "":
		d.end(old.request(), Skipped, reason.New(reason.TagRemoved, "%s was untagged or deleted while it waited", old.Image))
	default:
		d.end(old.request(), Superseded, reason.New(reason.Superseded, "%s was superseded by %s", old.Image, to.Image))
	}
	return Watch{Image: to.Image, Standing: waiting, Since: later(to.PushedAt, d.State.LookedAt)}
}

// hear takes in a push event. It tells what ECR can't: that the tag moved since cutover was
// installed, and when.
func (w Watch) hear(push Push, now time.Time) Watch {
	own := push.Digest == w.Image.Digest
	if w.Announced || !own && w.Standing != noted {
		return w
	}
	// The event's time is cut to the second.
	at := push.Time.Add(time.Second)
	if push.Time.IsZero() || at.After(now) {
		at = now
	}
	// An event from before the move is a stray one, from an earlier move to the same digest.
	w.Announced = own && !at.Before(w.Since)
	w.Since = later(w.Since, at)
	if w.Standing == noted || w.Standing == overruled && w.Since.After(w.OverruledAt) {
		w.Standing = waiting
	}
	return w
}

func (w Watch) request() Release {
	return Release{Images: []Image{w.Image}, RequestedAt: w.Since}
}

func (d *draft) waitingRules() []Rule {
	return slices.DeleteFunc(d.service.Rules(), func(r Rule) bool { return d.State.Watches[r.Key()].Standing != waiting })
}

// created reports whether the very service that was absent now exists. One that appears because its
// name was corrected in the config has been running all along.
func (d *draft) created() bool {
	return d.seen.Live.Exists && d.State.Absence != nil && d.State.Absence.Name == d.service.address()
}

func (d *draft) noteAbsence() {
	switch {
	case d.seen.Live.Exists:
		d.State.Absence = nil
	case d.State.Absence == nil || d.State.Absence.Name != d.service.address():
		d.State.Absence = &Absence{Name: d.service.address(), Since: d.seen.Now}
	}
}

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
	if d.seen.Family.Template == nil {
		// The newest stays open: it is read anyway, and Terraform adds a tag in place.
		t.Cleared = max(t.Cleared, d.seen.Family.Latest-1)
	}
}

// waitingTemplate returns the template that has yet to be released.
func (d *draft) waitingTemplate() *Revision {
	template := d.seen.Family.Template
	if template == nil || template.Number <= d.State.Template.Cleared {
		return nil
	}
	if current := d.State.Current; current != nil && current.Template != nil && current.Template.Number >= template.Number {
		return nil
	}
	return template
}

func (d *draft) dropTemplate(template *Revision, outcome Outcome, why reason.Reason) {
	d.State.Template.Cleared = template.Number
	d.end(Release{Template: &Template{template.Family, template.Number}, RequestedAt: template.Registered}, outcome, why)
}

// yieldToOthers drops whatever was waiting when someone else's deployment began, if that succeeded.
func (d *draft) yieldToOthers() {
	overruling := func(since time.Time) (last Deployment, found bool) {
		for _, other := range d.seen.History {
			if other.Status == DeploymentSucceeded && d.service.isForeign(other) && other.Created.After(since) && other.Created.After(last.Created) {
				last, found = other, true
			}
		}
		return last, found
	}
	for _, rule := range d.waitingRules() {
		watch := d.State.Watches[rule.Key()]
		if other, ok := overruling(watch.Since); ok {
			d.end(watch.request(), Superseded, reason.New(reason.Superseded, "%s was superseded by deployment %s, which someone else started later", watch.Image, other.ID))
			watch.Standing, watch.OverruledAt = overruled, other.Created
			d.State.Watches[rule.Key()] = watch
		}
	}
	if template := d.waitingTemplate(); template != nil {
		if other, ok := overruling(template.Registered); ok {
			d.dropTemplate(template, Superseded, reason.New(reason.Superseded, "template %s:%d was superseded by deployment %s, which someone else started later", template.Family, template.Number, other.ID))
		}
	}
}

// dropWhatIsLive ends the requests that would change nothing.
func (d *draft) dropWhatIsLive() {
	live := d.seen.Live.Revision
	for _, rule := range d.waitingRules() {
		if watch := d.State.Watches[rule.Key()]; rule.isLive(watch.Image, live) {
			d.end(watch.request(), Skipped, reason.New(reason.AlreadyLive, "%s is already live", watch.Image))
			watch.Standing = shipped
			d.State.Watches[rule.Key()] = watch
		}
	}
	if template := d.waitingTemplate(); template != nil && template.ID == live.ID {
		d.dropTemplate(template, Skipped, reason.New(reason.AlreadyLive, "template %s:%d is already live", template.Family, template.Number))
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
