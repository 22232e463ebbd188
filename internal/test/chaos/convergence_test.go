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
			free = max(free, old.ended, old.short.to, old.answered())
		}
		free = max(free, c.reconfigured, c.probePause(d))
		if n := len(c.denials); n >= 3 {
			// A start that keeps being refused is tried ever more rarely.
			free = max(free, c.denials[n-1]+min(2*time.Minute<<min(n-3, 4), 15*time.Minute))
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

// checkEndings wants every release filed as what it came to, and announced on every channel.
func (c *checker) checkEndings() {
	for _, command := range c.commands {
		if command.release != 0 && !c.observed && !slices.ContainsFunc(c.filings, func(f filing) bool { return f.release == command.release }) {
			c.fail("filed", "the order of release %d never ended", command.release)
		}
	}
	for _, d := range c.deployments {
		if d.claim == nil {
			continue
		}
		outcome, news := "failed", "failed"
		// ECS shows someone's retry in the middle of the rollback as the same deployment going on.
		wentOn := slices.ContainsFunc(c.deployments, func(retry *deployment) bool { return retry.retries && retry.replaced == d && retry.succeeded }) &&
			slices.ContainsFunc(c.filings, func(f filing) bool { return f.deployment == d.id && f.outcome == "succeeded" })
		if !c.failed(d) || wentOn {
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

// checkDropped wants a history entry for each new image that cutover knew of, and a cause for each order that was superseded.
func (c *checker) checkDropped() {
	for _, p := range c.pushes {
		known := !p.again && slices.ContainsFunc(c.looks, func(l look) bool { return l.saw[p.rule] == p.image })
		if known && !c.observed && !slices.ContainsFunc(c.filings, func(f filing) bool { return f.images[p.rule] == p.image }) {
			c.fail("filed", "the history lacks the push at %s", p.at)
		}
	}
	for _, f := range c.filings {
		if f.outcome != "superseded" {
			continue
		}
		// Only cutover's own rollback has a revision that is no template, and no command.
		rollback, ordered := f.template != 0 && !slices.ContainsFunc(c.templates, func(t template) bool { return t.number == f.template }), moment(0)
		if i := slices.IndexFunc(c.commands, func(command *command) bool { return command.release == f.release }); i >= 0 {
			if rollback = c.commands[i].op == "rollback"; !c.commands[i].joins {
				ordered = c.commands[i].during.from
			}
			c.checkReplaced(c.commands[i], f)
		} else if !rollback {
			continue
		}
		if !slices.ContainsFunc(c.commands, func(later *command) bool {
			return later.release > f.release && later.during.to <= f.at && (later.urgent() || !rollback)
		}) &&
			!slices.ContainsFunc(c.deployments, func(d *deployment) bool {
				return d.claim == nil && !d.undoes && !d.restarts && d.succeeded && d.ended > ordered && d.ended < f.at
			}) {
			c.fail("order lost", "nothing had the right to supersede release %d", f.release)
		}
	}
}

// checkReplaced wants a later change to each image of a manual deployment that was superseded and left to nobody.
func (c *checker) checkReplaced(order *command, f filing) {
	for rule, image := range order.images {
		ordered := slices.ContainsFunc(c.commands, func(later *command) bool {
			return later.release > order.release && later.op == "deploy" && later.names(rule)
		})
		changed := slices.ContainsFunc(c.words(rule), func(w word) bool { return !w.unsure && w.to > order.during.from && w.from <= f.at })
		if image != "" && !f.inDoubt && !ordered && !changed {
			c.fail("order lost", "release %d was superseded, and nobody had changed its image since", f.release)
		}
	}
}
