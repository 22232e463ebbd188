package release

import (
	"maps"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
)

// noteImages turns each move of a watched tag into a request.
func (d *draft) noteImages() {
	d.inheritWatches()
	// With no rule it stays nil, as it is loaded, or every look would count as a change.
	var watches map[string]Watch
	for _, rule := range d.service.Rules() {
		if watches == nil {
			watches = map[string]Watch{}
		}
		watches[rule.Key()] = d.noteImage(rule)
	}
	for _, key := range slices.Sorted(maps.Keys(d.State.Watches)) {
		if _, kept := watches[key]; !kept {
			d.handOn(d.State.Watches[key], watches)
		}
	}
	d.State.Watches = watches
}

// inheritWatches keeps what a ranking rule has dealt with when only its containers have changed.
func (d *draft) inheritWatches() {
	rules, old := d.service.Rules(), slices.Sorted(maps.Keys(d.State.Watches))
	old = slices.DeleteFunc(old, func(key string) bool { return slices.ContainsFunc(rules, func(r Rule) bool { return r.Key() == key }) })
	var inherited []string
	for _, rule := range rules {
		_, known := d.State.Watches[rule.Key()]
		if i := slices.IndexFunc(old, func(key string) bool { return isKeyOf(key, rule.source()) }); i >= 0 && !known {
			d.State.Watches[rule.Key()], inherited = d.State.Watches[old[i]], append(inherited, old[i])
		}
	}
	maps.DeleteFunc(d.State.Watches, func(key string, _ Watch) bool { return slices.Contains(inherited, key) })
}

// handOn is for the watch of a rule that the config no longer has. A new rule that picks the same image takes it
// over. Otherwise a request of it ends.
func (d *draft) handOn(old Watch, watches map[string]Watch) {
	handed := false
	for key, watch := range watches {
		if _, known := d.State.Watches[key]; !known && watch.Standing == noted && old.Image.Digest != "" && watch.Image.same(old.Image) {
			heir := old
			heir.Image, heir.Ladder = watch.Image, watch.Ladder
			watches[key], handed = heir, true
		}
	}
	if !handed && old.Standing == waiting {
		d.end(old.request(), Skipped, reason.New(reason.TagNotWatched, "%s waited, and the config no longer has its rule", old.Image))
	}
}

func (d *draft) noteImage(rule Rule) Watch {
	if rule.Tag == "" {
		return d.noteRanked(rule)
	}
	watch := d.reopen(rule, d.noteMoving(rule))
	if push := d.seen.Push; push != nil && slices.Contains(push.Rules, rule.Key()) && push.Digest != watch.Image.Digest && !slices.Contains(d.State.Overtaken, push.Digest) {
		d.State.Overtaken = appendKeeping(d.State.Overtaken, push.Digest, overtakenKept)
	}
	return watch
}

// overtakenKept covers the pipelines that may be asking what became of their push.
const overtakenKept = 20

// reopen takes in what can make a request of an image that the rule has picked already.
func (d *draft) reopen(rule Rule, watch Watch) Watch {
	if watch.Image.Digest == "" {
		return watch
	}
	// Any event proves that a moving tag has moved. Of ranked tags it speaks only for its own.
	push := d.seen.Push
	if push != nil && slices.Contains(push.Rules, rule.Key()) && slices.ContainsFunc(d.seen.Listings[rule.Key()].Images, func(c Candidate) bool {
		return c.Image.Tag == push.Tag && c.Image == watch.Image && c.Unfit == ""
	}) {
		watch = watch.hear(*push, d.seen.Now)
	}
	// A service that is created, or created again, starts on whatever image its Terraform names.
	if d.created() && (watch.Standing == noted || watch.Standing == shipped || watch.Standing == overruled) {
		watch.Standing, watch.Since, watch.Approval, watch.Why = waiting, d.State.Absence.Since, Approval{}, nil
	}
	if _, known := d.State.Watches[rule.Key()]; !known && !d.firstSight && watch.Standing == noted {
		d.Notes = append(d.Notes, reason.New(reason.FirstSeen, "began to watch %s, and did not deploy it", watch.Image))
	}
	return watch
}

func (d *draft) noteMoving(rule Rule) Watch {
	watch, known := d.State.Watches[rule.Key()]
	var candidate Candidate
	if images := d.seen.Listings[rule.Key()].Images; len(images) > 0 {
		candidate = images[0]
	}
	if candidate.Unfit != "" {
		// The tag no longer asks for anything that can run.
		d.Notes = append(d.Notes, reason.New(reason.NotRunnable, "%s %s", candidate.Image, candidate.Unfit))
		if known && watch.Standing != waiting {
			return watch
		}
		candidate = Candidate{}
	}
	switch {
	case !known:
		return Watch{Image: candidate.Image, Standing: noted, Since: candidate.PushedAt}
	case candidate.Image.Digest != watch.Image.Digest:
		return d.move(watch, candidate.Image, later(candidate.PushedAt, d.State.LookedAt))
	}
	return watch
}

// move replaces a watch whose rule now picks another image, or none.
func (d *draft) move(old Watch, to Image, since time.Time) Watch {
	switch {
	case old.Standing != waiting:
	case to.Digest == "":
		d.end(old.request(), Skipped, reason.New(reason.TagRemoved, "%s %s, while it waited", old.Image, WordsFor(d.service.Service).Withdrawn))
	default:
		d.end(old.request(), Superseded, reason.New(reason.Superseded, "%s was superseded by %s", old.Image, to))
	}
	if to.Digest == "" {
		return Watch{Standing: noted}
	}
	return Watch{Image: to, Standing: waiting, Since: since}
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
		w.Standing, w.Why = waiting, nil
	}
	return w
}

func (w Watch) request() Release { return requestFor(w.Image, w.Since) }

func requestFor(image Image, at time.Time) Release {
	return Release{Kind: KindPush, Images: []Image{image}, RequestedAt: at}
}

func (d *draft) waitingRules() []Rule {
	return d.rulesWhere(func(r Rule) bool { return d.State.Watches[r.Key()].Standing == waiting })
}
