package chaos

import (
	"slices"
	"strings"
)

// The checker's rules for images: which may deploy, how often, and which must be live at the end.

// try is a release that a push went in. One that rides is a passenger.
type try struct {
	*deployment
	rides bool
}

func (j *journal) ranks(rule int) bool { return j.ranked && rule == app }

func (j *journal) pushesOf(rule int) []*push {
	return slices.DeleteFunc(slices.Clone(j.pushes), func(p *push) bool { return p.rule != rule })
}

// shortName is enough of a digest, or all of an AMI's id, to find it in a message.
func shortName(image string) string {
	if hex, ok := strings.CutPrefix(image, "sha256:"); ok {
		return hex[:7]
	}
	return image
}

func (c *checker) checkImage(d *deployment, rule int) {
	during, image := d.claim.during, d.runs.images[rule]
	live := c.served(during)
	during.from -= d.claim.ahead
	if d.claim.images[rule] == "" {
		if !slices.ContainsFunc(live, func(l content) bool { return l.images[rule] == image }) {
			c.fail("keeps", "%s changed an image unasked", d.id)
		}
		return
	}
	var (
		asks   []*push
		latest *push
		tagged bool
		pushes = c.pushesOf(rule)
	)
	for i, p := range pushes {
		if p.image == image && p.at <= during.to {
			tagged = tagged || c.ranks(rule) || i == len(pushes)-1 || pushes[i+1].at > during.from
			if !c.used[p] {
				asks = append(asks, p)
			}
			if len(c.tries[p]) > 0 {
				latest = p
			}
		}
	}
	if !tagged {
		c.fail("requested", "%s runs an image that no tag asked for", d.id)
		return
	}
	if c.excused(d) {
		// It has used up no push.
		return
	}
	if len(asks) == 0 {
		c.checkRepeat(d, latest)
		asks = []*push{latest}
	} else {
		for i, p := range asks {
			if c.used[p] = i == 0 || p.at <= during.from; c.used[p] {
				c.tries[p] = []try{{deployment: d}}
			}
		}
	}
	c.checkApproved(d, asks[0].at)
	c.checkYields(d, rule, asks[len(asks)-1].at, false)
	if c.ranks(rule) {
		c.checkRank(d, asks[0], live)
	}
}

// checkRepeat lets an image that failed go again if it had carried a passenger, or as a passenger itself, once.
func (c *checker) checkRepeat(d *deployment, p *push) {
	last := c.tries[p][len(c.tries[p])-1]
	rides := !c.carried(last.deployment, p.rule)
	if !c.failed(last.deployment) || last.rides || rides && !c.mayBeFixed(last.deployment, p.rule, d.claim.during.to) {
		c.fail("once", "%s repeats a push that has had its deployment", d.id)
	}
	c.tries[p] = append(c.tries[p], try{d, rides})
}

// carried reports whether a release had the other rule's image as a passenger.
func (c *checker) carried(d *deployment, rule int) bool {
	return slices.ContainsFunc(c.pushesOf(1-rule), func(p *push) bool { return slices.Contains(c.tries[p], try{d, true}) })
}

// mayBeFixed reports whether, by a time, anyone had offered something else for another part of a release.
func (c *checker) mayBeFixed(failure *deployment, rule int, by moment) bool {
	other, claim := 1-rule, failure.claim
	return claim.template != 0 && slices.ContainsFunc(c.templates, func(t template) bool { return t.number > claim.template && t.at < by }) ||
		claim.images[other] != "" && (slices.ContainsFunc(c.pushesOf(other), func(p *push) bool { return p.at < by && p.image != claim.images[other] }) ||
			slices.ContainsFunc(c.words(other), func(w word) bool { return w.to > claim.during.from && w.from < by }))
}

func (c *checker) checkRank(d *deployment, p *push, live []content) {
	if !slices.ContainsFunc(live, func(l content) bool { rank, known := c.rank(l.images[app]); return !known || rank <= p.rank }) {
		c.fail("forwards", "%s ranks below what was live", d.id)
	}
	if slices.ContainsFunc(live, func(l content) bool { _, known := c.rank(l.images[app]); return known }) {
		return
	}
	// What is live has no rank, so the last release stands in for it.
	for _, last := range slices.Backward(c.deployments) {
		if last.claim == nil || last.created >= d.created {
			continue
		}
		if rank, known := c.rank(last.claim.images[app]); known && rank > p.rank && p.at < last.created && !c.failed(last) && c.order(last) == nil {
			c.fail("forwards", "%s was pushed before %s, and ranks below it", d.id, last.id)
		}
		return
	}
}

// lastWanted is the last push that no other stood in the way of.
func (c *checker) lastWanted(rule int) *push {
	pushes := c.pushesOf(rule)
	for i, p := range slices.Backward(pushes) {
		if !c.ranks(rule) || p.rank > firstRank && !slices.ContainsFunc(pushes[:i], func(old *push) bool { return old.rank > p.rank && !c.onlyFailed(old.image, p.at) }) {
			return p
		}
	}
	return nil
}

// onlyFailed reports whether cutover knew by a time that an image had failed, and it never served or went again.
func (c *checker) onlyFailed(image string, by moment) bool {
	return !slices.ContainsFunc(c.deployments, func(d *deployment) bool { return (d.took() != 0 || d.succeeded) && d.runs.images[app] == image }) &&
		!slices.ContainsFunc(c.filings, func(f filing) bool { return f.images[app] == image && f.at >= by }) &&
		slices.ContainsFunc(c.filings, func(f filing) bool {
			return f.images[app] == image && f.outcome == "failed" && !slices.ContainsFunc(c.commands, func(c *command) bool { return c.release == f.release })
		})
}

// askedAt is the earliest time that cutover can take a push to be from. It may not be able to tell that there was one.
func (c *checker) askedAt(p *push) (at moment, noticed bool) {
	if !p.again {
		return p.at, true
	}
	// Looks that overlap the push may have seen either side of it.
	var last look
	for _, l := range c.looks {
		if l.during.from < p.at && (l.during.to < p.at || l.saw[p.rule] != p.image) {
			last = l
		}
	}
	if !p.heard || slices.ContainsFunc(c.pushes, func(old *push) bool { return old != p && old.image == p.image && old.at > last.during.from }) {
		// ECR keeps no time for a re-tag, and moves that no look told apart count as the first.
		at = last.during.from
	} else {
		at = p.at
	}
	// A tag that moves away and back between two looks has not moved.
	return at, last.saw[p.rule] != p.image
}

func (c *checker) checkLastPush(rule int) {
	p, live := c.lastWanted(rule), c.liveAt(giveUpAt)
	if p == nil || live.images[rule] == p.image || c.observed {
		return
	}
	asked, noticed := c.askedAt(p)
	named := slices.ContainsFunc(c.alerts, func(a alert) bool { return strings.Contains(a.text, shortName(p.image)) })
	// A later image of the rule ends a doubt, even one that ranks lower.
	pushes := c.pushesOf(rule)
	if !noticed || c.overruled(rule, asked, named || p != pushes[len(pushes)-1]) || c.displaced(p) {
		return
	}
	if named && c.gaveUpOnProbe(func(parts *claim) bool { return parts.images[rule] == p.image }) {
		return
	}
	var last *deployment
	for _, d := range c.deployments {
		// An order for the same image is its one try.
		tried := d.claim != nil && d.claim.images[rule] == p.image
		// If it was live already, it has its try in any release that builds on a revision which had failed with it.
		kept := d.claim != nil && d.runs.images[rule] == p.image && slices.ContainsFunc(c.deployments, func(old *deployment) bool {
			return old.claim != nil && old.created < d.created && old.runs.images[rule] == p.image && c.failed(old)
		})
		if (tried || kept && last == nil) && d.claim.during.to > p.at && c.failed(d) && !c.excused(d) {
			last = d
		}
	}
	switch tries := c.tries[p]; {
	case last == nil:
		c.fail("push lost", "the push at %s is not live", p.at)
	case c.ranks(rule) && c.gaveWay(last):
	case !named:
		c.fail("push unnamed", "the push at %s failed as %s, and no status that needs a person names it", p.at, last.id)
	case len(tries) > 0 && tries[len(tries)-1].deployment == last && !tries[len(tries)-1].rides:
		c.checkInnocent(p, last)
	}
}

// gaveWay reports whether a lower tag had its turn once a higher one had failed.
func (c *checker) gaveWay(failure *deployment) bool {
	return slices.ContainsFunc(c.filings, func(f filing) bool {
		return f.at > failure.ended && f.outcome != "superseded" && f.images[app] != "" && f.images[app] != failure.claim.images[app]
	})
}

// displaced reports whether someone's deployment, whenever it began, took the place of an image that had been live.
func (c *checker) displaced(p *push) bool {
	return slices.ContainsFunc(c.words(p.rule), func(w word) bool {
		return w.by != nil && w.to > p.at && c.liveAt(w.to - 1).images[p.rule] == p.image
	})
}

// checkInnocent is for an image whose last try failed, and that has never been a passenger.
func (c *checker) checkInnocent(p *push, failure *deployment) {
	if c.cutShort(failure) {
		return
	}
	if c.carried(failure, p.rule) {
		c.fail("innocent", "the push at %s failed with a passenger, and was not tried without it", p.at)
	}
	other := 1 - p.rule
	for _, fix := range c.deployments {
		if !c.unaided(fix) || fix.created <= failure.created || c.failed(fix) {
			continue
		}
		if failure.claim.images[other] != "" && fix.claim.images[other] != "" && !c.repeats(fix, other) {
			c.fail("innocent", "the push at %s did not go with %s, the fix for what it failed with", p.at, fix.id)
		}
	}
}

// repeats reports whether a release's image had gone in an earlier one.
func (c *checker) repeats(d *deployment, rule int) bool {
	return slices.ContainsFunc(c.deployments, func(old *deployment) bool {
		return old.claim != nil && old.created < d.created && !c.excused(old) && old.claim.images[rule] == d.claim.images[rule]
	})
}

// cutShort reports whether a person may have stopped a release, or put a deployment of their own in its place.
func (c *checker) cutShort(d *deployment) bool {
	filed := giveUpAt
	if i := slices.IndexFunc(c.filings, func(f filing) bool { return f.deployment == d.id }); i >= 0 {
		filed = c.filings[i].at
	}
	return slices.ContainsFunc(c.deployments, func(other *deployment) bool {
		return other.replaced == d || other.claim == nil && !other.undoes && (other.created-d.ended).Abs() <= clockDoubt
	}) || slices.ContainsFunc(c.commands, func(command *command) bool {
		return (command.urgent() || command.now) && command.release > d.claim.release && command.during.to <= filed
	})
}
