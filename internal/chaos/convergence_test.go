package chaos

import (
	"slices"
	"time"
)

// The checker's rules for the end of a history.

const claimExpiry = 2 * time.Minute

// checkPace finds a release that started late though the group was free and the gates open.
func (c *checker) checkPace() {
	for i, d := range c.deployments {
		free := calmFrom + claimExpiry
		for _, o := range c.outages {
			if o.everyone && o.from < d.created {
				free = max(free, o.to+claimExpiry)
			}
		}
		for _, old := range c.deployments[:i] {
			free = max(free, old.ended, old.answered())
		}
		for _, command := range c.commands {
			if command.during.to < d.created {
				free = max(free, command.during.to)
			}
		}
		if d.claim != nil && d.created > free+2*sweepEvery {
			c.fail("pace", "%s started at %s, and could have at %s", d.id, d.created, free)
		}
	}
}

// overruled reports whether a person may have had the last word on a request.
func (c *checker) overruled(asked moment) bool {
	return c.commanded("reject", span{asked, giveUpAt}) ||
		slices.ContainsFunc(c.words(), func(word span) bool { return word.from > asked }) ||
		slices.ContainsFunc(c.commands, func(command *command) bool { return command.urgent() && command.during.to > asked }) ||
		// A retry carries on the deployment that was being rolled back, and so has its word if that was someone's.
		slices.ContainsFunc(c.deployments, func(d *deployment) bool {
			return d.retries && d.succeeded && d.replaced.claim == nil && !d.replaced.restarts && d.replaced.created > asked
		})
}

// lastWanted is the last push that no other stood in the way of.
func (c *checker) lastWanted() *push {
	for i, p := range slices.Backward(c.pushes) {
		beaten := p.rank < firstRank || slices.ContainsFunc(c.pushes[:i], func(old *push) bool {
			return old.rank > p.rank && !c.onlyFailed(old.image, p.at)
		})
		if !c.ranked || !beaten {
			return p
		}
	}
	return nil
}

// onlyFailed reports whether cutover knew by a time that an image had failed, and it never served.
func (c *checker) onlyFailed(image string, by moment) bool {
	return !slices.ContainsFunc(c.deployments, func(d *deployment) bool { return (d.took() != 0 || d.succeeded) && d.runs.image == image }) &&
		slices.ContainsFunc(c.filings, func(f filing) bool {
			return f.image == image && f.outcome == "failed" && f.at < by && !slices.ContainsFunc(c.commands, func(c *command) bool { return c.release == f.release })
		})
}

func (c *checker) checkLastPush() {
	p := c.lastWanted()
	if p == nil || c.served(span{giveUpAt, giveUpAt})[0].image == p.image {
		return
	}
	asked := p.at
	if p.again {
		// Looks that overlap the push may have seen either side of it.
		var last look
		for _, l := range c.looks {
			if l.during.from < p.at && (l.during.to < p.at || l.saw != p.image) {
				last = l
			}
		}
		if last.saw == p.image {
			// A tag that moves away and back between two looks has not moved.
			return
		}
		unseen := slices.ContainsFunc(c.pushes, func(old *push) bool { return old != p && old.image == p.image && old.at > last.during.from })
		if !p.heard || unseen {
			// ECR keeps no time for a re-tag, and moves that no look told apart count as the first.
			asked = last.during.from
		}
	}
	tried := slices.ContainsFunc(c.deployments, func(d *deployment) bool {
		// An order for the same image is its one try.
		return d.claim != nil && d.claim.image == p.image && d.claim.during.to > p.at && c.failed(d)
	})
	// Someone's deployment that is replaced in its bake never succeeds, and yet may keep the traffic.
	displaced := slices.ContainsFunc(c.deployments, func(ours *deployment) bool {
		return ours.claim != nil && ours.claim.image == p.image && ours.created > p.at && ours.succeeded && slices.ContainsFunc(c.deployments, func(d *deployment) bool {
			return d.claim == nil && !d.undoes && d.created > ours.ended && d.runs == c.served(span{giveUpAt, giveUpAt})[0]
		})
	})
	if !tried && !displaced && !c.overruled(asked) {
		c.fail("push lost", "the push at %s is not live", p.at)
	}
}

func (c *checker) checkLastTemplate() {
	if len(c.templates) == 0 {
		return
	}
	t := c.templates[len(c.templates)-1]
	tried := slices.ContainsFunc(c.deployments, func(d *deployment) bool {
		return c.unaided(d) && d.claim.template == t.number && d.claim.image == "" && c.failed(d)
	})
	if c.served(span{giveUpAt, giveUpAt})[0].settings != t.settings && !tried && !c.overruled(t.at) {
		c.fail("template lost", "template %d is not live", t.number)
	}
}

// checkEndings wants every release filed as what it came to, and announced on every channel.
func (c *checker) checkEndings() {
	for _, command := range c.commands {
		if command.release != 0 && !slices.ContainsFunc(c.filings, func(f filing) bool { return f.release == command.release }) {
			c.fail("filed", "the order of release %d never ended", command.release)
		}
	}
	for _, d := range c.deployments {
		if d.claim == nil {
			continue
		}
		outcome, news := "failed", "failed"
		if !c.failed(d) {
			outcome, news = "succeeded", "succeeded"
			if c.rollsBack(d) {
				news = "rolled_back"
			}
		}
		if !slices.ContainsFunc(c.filings, func(f filing) bool { return f.deployment == d.id && f.outcome == outcome }) {
			c.fail("filed", "the history lacks that %s %s", d.id, outcome)
		}
		c.checkFiledRevision(d)
		for _, channel := range c.channels {
			if !c.notices[notice{channel, d.id, "started"}] || !c.notices[notice{channel, d.id, news}] {
				c.fail("announced", "the %s has not heard all about %s", channel, d.id)
			}
		}
	}
}

// checkFiledRevision matters to a rollback, which goes to the revision that the history names. That
// may be missing only where someone else's deployment had followed before cutover could read it.
func (c *checker) checkFiledRevision(d *deployment) {
	for _, f := range c.filings {
		followed := slices.ContainsFunc(c.deployments, func(next *deployment) bool { return next.created > d.created && next.created < f.at })
		if f.deployment == d.id && d.succeeded && f.revision != d.revision && (f.revision != 0 || !followed) {
			c.fail("filed revision", "the history gives %s the revision %d, not %d", d.id, f.revision, d.revision)
		}
	}
}
