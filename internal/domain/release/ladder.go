package release

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/tagpolicy"
)

// Ladder is what a rule that ranks tags has dealt with. An image is a request once, when it is first
// seen, and only if it outranks what is live. So one that failed, or was tagged far too high by
// mistake, stands in the way of no later one.
type Ladder struct {
	// All that ranks up to Floor and was pushed before FloorAt is dealt with, and so is all in Seen.
	Floor   *Rung     `json:"floor,omitempty"`
	FloorAt time.Time `json:"floor_at"`
	Seen    []Rung    `json:"seen,omitempty"`
	// Below makes an exception for a new tag on an old image, which a rollback may leave above what is live.
	Below *Below `json:"below,omitempty"`
	// Picked is the watch's image.
	Picked Rung `json:"picked,omitzero"`
	// Deferred is the best image that can't be judged yet.
	Deferred Rung   `json:"deferred,omitzero"`
	Filter   Filter `json:"filter,omitzero"`
	// ListedAt and Landmark are as the state's, but of the last look at every tag.
	ListedAt time.Time `json:"listed_at"`
	Landmark string    `json:"landmark,omitempty"`
}

// Rung is a tag on a digest.
type Rung struct {
	Tag      string    `json:"tag"`
	Digest   string    `json:"digest"`
	PushedAt time.Time `json:"pushed_at,omitzero"`
}

func (r Rung) is(other Rung) bool { return r.Tag == other.Tag && r.Digest == other.Digest }

// seenLimit bounds the state where images pile up undeployed.
const seenLimit = 100

// climb is one look at a rule that ranks tags.
type climb struct {
	*draft
	Ladder
	watch   Watch
	policy  *tagpolicy.Policy
	listing Listing
	// rungs holds the listing's candidates, the best first. Other looks share it.
	rungs []Rung
	// unjudged holds those that this look has put off.
	unjudged []Rung
	// live is the best of what is known to be live, or nil.
	live *Rung
	// shipped is a release above the floor that has succeeded, or nil. Someone may have replaced it before any look found it live.
	shipped *Rung
}

func (d *draft) newClimb(rule Rule) *climb {
	watch := d.State.Watches[rule.Key()]
	c := &climb{draft: d, watch: watch, policy: rule.policy(), listing: d.seen.Listings[rule.Key()]}
	if c.rungs = c.listing.ranked; c.rungs == nil {
		c.rungs = rank(c.policy, c.listing)
	}
	if push := d.seen.Push; push != nil && c.policy.Refuse(push.Tag) == "" {
		for _, candidate := range c.listing.Images {
			if candidate.Unfit != "" && candidate.Image.Tag == push.Tag {
				d.Notes = append(d.Notes, reason.New(reason.NotRunnable, "%s %s", candidate.Image, candidate.Unfit))
			}
		}
	}
	if watch.Ladder != nil {
		c.Ladder = *watch.Ladder
		c.Seen = slices.Clone(c.Seen)
	}
	c.findLive(rule)
	if watch.Standing == shipped && c.Picked.Tag != "" && c.policy.Refuse(c.Picked.Tag) == "" && (c.Floor == nil || c.compare(c.Picked, *c.Floor) > 0) {
		c.shipped = new(c.Picked)
	}
	return c
}

func (d *draft) noteRanked(rule Rule) Watch {
	c := d.newClimb(rule)
	_, known := d.State.Watches[rule.Key()]
	if !known {
		c.takeStock()
	} else if !c.Filter.equal(rule.filter()) {
		c.refilter(rule)
	}
	c.Filter = rule.filter()
	c.forgetWhatIsGone()
	c.considerWhatIsNew()
	c.watch = d.reopen(rule, c.watch)
	c.dropIfOvertaken()
	if c.watch.Standing == waiting && c.live == nil && !c.listing.Complete && c.Landmark != d.State.Landmark {
		d.unranked = true
	}
	c.raiseFloor()
	c.noteBelow()
	// A tag that is put off moved before this look, and must not later pass for newer than it is.
	if c.listing.Complete && c.Deferred.Tag == "" && (c.ListedAt.IsZero() || c.Landmark != d.State.Landmark) {
		c.ListedAt, c.Landmark = d.seen.Now, d.State.Landmark
	}
	// An empty list is loaded as nil, and would count as a change at every look.
	if len(c.Seen) == 0 {
		c.Seen = nil
	}
	c.watch.Ladder = &c.Ladder
	return c.watch
}

func (c *climb) compare(a, b Rung) int {
	return c.policy.Compare(tagpolicy.Tagged{Tag: a.Tag, PushedAt: a.PushedAt}, tagpolicy.Tagged{Tag: b.Tag, PushedAt: b.PushedAt})
}

func (c *climb) image(r Rung) Image {
	return Image{Repository: c.listing.Repository, Tag: r.Tag, Digest: r.Digest}
}

func (c *climb) findLive(rule Rule) {
	known := [][]Rung{c.rungs, c.Seen}
	if c.Floor != nil {
		known = append(known, []Rung{*c.Floor})
	}
	for _, container := range rule.containers(c.listing.Repository, c.seen.Live.Revision) {
		ref := imageref.Parse(container.Image)
		for _, rungs := range known {
			for _, rung := range rungs {
				if (rung.Digest == ref.Digest || ref.Follows(rung.Tag)) && (c.live == nil || c.compare(rung, *c.live) > 0) {
					c.live = new(rung)
				}
			}
		}
	}
}

// takeStock counts all that is there as dealt with, but for the push that prompted the look.
func (c *climb) takeStock() {
	c.watch, c.FloorAt = Watch{Standing: noted}, c.seen.Now
	c.Seen = slices.DeleteFunc(slices.Clone(c.rungs), func(r Rung) bool { return c.seen.Push != nil && c.seen.Push.Tag == r.Tag })
	if len(c.Seen) == 0 {
		return
	}
	if c.Picked = c.Seen[0]; c.live != nil && c.compare(*c.live, c.Picked) > 0 {
		c.Picked = *c.live
	}
	c.watch.Image, c.watch.Since = c.image(c.Picked), c.Picked.PushedAt
	c.setFloor(*cmp.Or(c.live, &c.Picked))
}

// refilter counts the tags that the config has only now let in as dealt with, and drops a floor that
// it now leaves out. What waits goes on waiting if it still fits.
func (c *climb) refilter(rule Rule) {
	old, err := rule.policyWith(c.Filter)
	seen, regrouped := setOf(c.Seen), c.Filter.ByEveryGroup != rule.filter().ByEveryGroup
	for _, rung := range c.rungs {
		// What the floor covered under another ranking may now rank above it.
		reranked := regrouped && !rung.PushedAt.After(c.FloorAt) && !rung.is(c.Deferred)
		if (err != nil || old.Refuse(rung.Tag) != "" || reranked) && seen.add(rung) {
			c.Seen = append(c.Seen, rung)
			if c.Floor == nil || c.compare(rung, *c.Floor) > 0 {
				c.Notes = append(c.Notes, reason.New(reason.FirstSeen, "the changed rule lets in %s, which was there before and is not deployed", c.image(rung)))
			}
		}
	}
	if c.Floor != nil && c.policy.Refuse(c.Floor.Tag) != "" {
		// Without a floor, all that it covered must be listed.
		for _, rung := range c.rungs {
			if !rung.PushedAt.After(c.FloorAt) && seen.add(rung) {
				c.Seen = append(c.Seen, rung)
			}
		}
		c.Floor, c.Below = nil, nil
	}
}

func (c *climb) setFloor(floor Rung) {
	c.Floor, c.FloorAt = &floor, c.seen.Now
	c.keepBelow()
	c.Seen = slices.DeleteFunc(c.Seen, func(r Rung) bool { return c.compare(r, floor) <= 0 && !r.PushedAt.After(c.FloorAt) })
}

// gone reports whether the listing shows that the tag no longer names the digest.
func (c *climb) gone(r Rung) bool { return c.covers(r) && !slices.ContainsFunc(c.rungs, r.is) }

func (c *climb) covers(r Rung) bool {
	return c.listing.Complete || slices.Contains(c.listing.Asked, r.Tag)
}

// forgetWhatIsGone makes a tag that is removed and pushed again a new request.
func (c *climb) forgetWhatIsGone() {
	unlisted := setOf(c.Seen)
	for _, rung := range c.rungs {
		delete(unlisted, rung.name())
	}
	c.Seen = slices.DeleteFunc(c.Seen, func(r Rung) bool { return unlisted[r.name()] && c.covers(r) })
	if c.gone(c.Deferred) {
		c.Deferred = Rung{}
	}
	if c.watch.Standing != waiting || !c.gone(c.Picked) || slices.ContainsFunc(c.rungs, func(r Rung) bool { return r.Tag == c.Picked.Tag }) {
		return
	}
	// The image may have another tag, which then speaks for it.
	c.Seen = slices.DeleteFunc(c.Seen, func(r Rung) bool { return r.Digest == c.Picked.Digest })
	c.watch, c.Picked = c.move(c.watch, Image{}, time.Time{}), Rung{}
}

func (c *climb) considerWhatIsNew() {
	seen, depth := setOf(c.Seen), c.depth()
	for i, rung := range c.rungs {
		if seen[rung.name()] || !c.isNew(rung, i >= depth) {
			continue
		}
		if c.consider(rung); !c.isPutOff(rung) {
			seen.add(rung)
		}
	}
}

// depth is how many of the rungs could be new by their rank alone. The rest are under both the floor and Below.
func (c *climb) depth() int {
	if c.Floor == nil || c.Below != nil && c.Below.DownTo == nil {
		return len(c.rungs)
	}
	return sort.Search(len(c.rungs), func(i int) bool {
		return c.compare(c.rungs[i], *c.Floor) <= 0 && (c.Below == nil || c.compare(c.rungs[i], *c.Below.DownTo) <= 0)
	})
}

// isNew is for a rung that is not in Seen. One that is deep needs no comparing.
func (c *climb) isNew(r Rung, deep bool) bool {
	push := c.seen.Push
	if c.Floor == nil || r.is(c.Deferred) || !deep && (c.compare(r, *c.Floor) > 0 || c.missedBelow(r)) {
		return true
	}
	// An old digest keeps its first push's time, so only an event can tell of a new tag on it.
	retagged := push != nil && push.Tag == r.Tag && push.Digest == r.Digest && push.Time.After(c.FloorAt)
	return !r.is(*c.Floor) && (r.Tag == c.Floor.Tag || r.PushedAt.After(c.FloorAt) || retagged)
}

func (c *climb) consider(r Rung) {
	bar, standing := cmp.Or(c.live, c.shipped, c.Floor), c.watch.Standing
	order := c.compare(r, c.Picked)
	lower := order < 0 || order == 0 && r.Tag != c.Picked.Tag && r.PushedAt.Before(c.Picked.PushedAt)
	switch {
	case r.Digest == c.watch.Image.Digest && (standing == waiting || standing == taken), c.live != nil && r.Digest == c.live.Digest && standing != waiting && c.idle():
		// Another name for the same image.
	case bar != nil && c.compare(r, *bar) < 0 && c.live == nil && !c.listing.Complete:
		// After a rollback the floor is above what is live. Only a look at every tag can tell.
		c.putOff(r, "deploys only if the next sweep finds a lower one live", *bar)
		return
	case standing == taken && lower && (c.Floor == nil || c.compare(r, *c.Floor) > 0):
		c.putOff(r, "deploys only if that fails", c.Picked)
		return
	case c.live != nil && c.compare(r, *c.live) < 0 && !c.idle():
		// While a deployment runs, or its rollback is due, what is live may not stay so.
		c.putOff(r, "deploys only if that is rolled back", *c.live)
		return
	case bar != nil && c.compare(r, *bar) < 0:
		c.outrank(r, *bar)
	case (standing == waiting || standing == taken) && lower:
		c.outrank(r, c.Picked)
	default:
		c.watch, c.Picked = c.move(c.watch, c.image(r), later(r.PushedAt, c.ListedAt)), r
	}
	c.Seen = append(c.Seen, r)
	if r.is(c.Deferred) {
		c.Deferred = Rung{}
	}
}

func (c *climb) putOff(r Rung, fate string, above Rung) {
	c.unjudged = append(c.unjudged, r)
	c.Notes = append(c.Notes, reason.New(reason.Outranked, "%s ranks below %s, and %s", c.image(r), above.Tag, fate))
	if c.Deferred.Tag == "" || c.compare(r, c.Deferred) > 0 {
		c.Deferred = r
	}
}

func (c *climb) outrank(r, by Rung) {
	c.end(requestFor(c.image(r), r.PushedAt), Superseded, reason.New(reason.Outranked, "%s ranks below %s", c.image(r), by.Tag))
}

// dropIfOvertaken drops a waiting image where someone has deployed a higher one by hand.
func (c *climb) dropIfOvertaken() {
	if back := c.rollingBack(); back != nil && back.By == byCutover {
		// What is live has failed its checks, and is about to go.
		return
	}
	if c.watch.Standing == waiting && c.idle() && c.live != nil && c.live.Digest != c.Picked.Digest && c.compare(c.Picked, *c.live) < 0 {
		c.outrank(c.Picked, *c.live)
		c.watch.Standing = failed
	}
}

func (c *climb) raiseFloor() {
	// While a deployment runs, what is live may yet be rolled back.
	if c.live != nil && c.idle() && (c.Floor == nil || c.compare(*c.live, *c.Floor) > 0 || c.live.Tag == c.Floor.Tag && !c.live.is(*c.Floor)) {
		c.setFloor(*c.live)
	} else if c.shipped != nil && (c.live == nil || !c.idle()) {
		c.setFloor(*c.shipped)
	}
	if len(c.Seen) > seenLimit {
		c.Seen = sorted(c.policy, c.Seen)
	}
	if len(c.Seen) > seenLimit {
		if floor := c.Seen[seenLimit]; c.Floor == nil || c.compare(floor, *c.Floor) > 0 {
			c.setFloor(floor)
		} else {
			c.setFloor(*c.Floor)
		}
	}
}
