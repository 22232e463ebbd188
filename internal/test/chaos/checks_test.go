package chaos

import (
	"slices"
	"time"
)

// The checker's rules for releases that have checks to pass.

// checksPatience is how long cutover waits for checks that it has asked for.
func (d *deployment) checksPatience() time.Duration {
	const lastRounds, slack = 40 * time.Second, 2 * time.Minute
	if d.byInstance {
		return checkTimeout + lastRounds + slack
	}
	// A task that starts late has a timeout of its own.
	return 2*checkTimeout + lastRounds + slack
}

// answered returns when cutover had no more reason to wait for the checks that it asked for.
func (d *deployment) answered() moment {
	if len(d.asks) == 0 {
		return 0
	}
	if d.byInstance {
		return d.asks[len(d.asks)-1] + d.checksPatience()
	}
	return firstOf(d.checked, d.asks[len(d.asks)-1]+d.checksPatience())
}

// doubted reports whether, by a time, an instance had failed, or none was left to show that it passed.
func (d *deployment) doubted(by moment) bool {
	return d.emptied != 0 && d.emptied < by || d.refused != 0 && d.refused < by
}

// lapsed reports whether an instance had failed or gone unchecked by the end of the refresh, and that still held at a time.
func (d *deployment) lapsed(at moment) bool {
	return slices.ContainsFunc(d.lapses, func(l *span) bool { return l.from < d.ended && l.holds(at) })
}

// failed reports whether a release failed, which it may have though its deployment succeeded. One that
// passed its checks can only have been given up: after a second ask, for a person in a hurry, or for a doubt.
func (j *journal) failed(d *deployment) bool {
	switch {
	case !d.succeeded || d.due && !d.passed:
		return true
	case !d.due:
		return false
	}
	return slices.ContainsFunc(j.filings, func(f filing) bool {
		hurried := slices.ContainsFunc(j.commands, func(c *command) bool {
			return (c.urgent() || c.now) && c.release > d.claim.release && c.during.to <= f.at
		})
		return f.deployment == d.id && f.outcome == "failed" && (hurried || len(d.asks) > 1 || d.doubted(f.at))
	})
}

func (c *checker) checkVerdicts() {
	for i, d := range c.deployments {
		// The rest of its tasks are no longer to be expected once another deployment has begun.
		if len(d.asks) > 0 && d.short.holds(d.asks[0]) && (i+1 == len(c.deployments) || c.deployments[i+1].created > d.asks[0]) {
			c.fail("all tasks", "the checks of %s were asked for before all its tasks ran", d.id)
		}
		for _, a := range c.applies {
			judged := !d.byInstance && d.passed && d.checked < a.during.from ||
				slices.ContainsFunc(c.filings, func(f filing) bool { return f.deployment == d.id && f.at < a.during.from })
			if d.due && d.succeeded && d.ended < a.examined && !judged {
				c.fail("apply waits", "the apply at %s began while %s could still fail its checks", a.during.from, d.id)
			}
		}
		for _, f := range c.filings {
			if d.due && f.deployment == d.id && f.outcome == "succeeded" && (!d.passed || d.checked > f.at || d.lapsed(f.at)) {
				c.fail("checked", "%s counts as succeeded, and its checks had not passed", d.id)
			}
		}
	}
}

// checkStops lets no order cut a release short while a hold keeps that order from starting.
func (c *checker) checkStops() {
	for _, f := range c.filings {
		if slices.Contains(c.stopped, f.release) && !slices.ContainsFunc(c.commands, func(order *command) bool {
			free := len(c.holders(order.during.to)) == 0 || c.commanded("resume", span{order.during.to, f.at})
			return order.during.to <= f.at && (order.urgent() || order.now && free)
		}) {
			c.fail("stopped", "release %d was stopped, and no urgent order could start", f.release)
		}
	}
}

// checkRevert wants a failed release behind a rollback that nobody ordered, and none ahead of it.
func (c *checker) checkRevert(d *deployment, before []*deployment) {
	good, cause := []content{c.first}, false
	for _, old := range before {
		switch {
		case old.took() == 0:
		case old.due && old.succeeded && c.failed(old):
			cause = true
		default:
			good = append(good, old.runs)
		}
	}
	if !cause {
		c.fail("requested", "%s rolls back, and no release had failed", d.id)
	} else if !slices.Contains(good, d.runs) {
		c.fail("rollback", "%s rolls back to something that never served, or that failed", d.id)
	}
}

// checkLastVerdict excuses a release only if its one rollback failed, or a person rejected that or
// put something unchecked in its place. The status must then need a person.
func (c *checker) checkLastVerdict() {
	for i, d := range slices.Backward(c.deployments) {
		if d.took() == 0 {
			continue
		}
		tried := slices.ContainsFunc(c.deployments[i+1:], c.rollsBack)
		overruled := slices.ContainsFunc(c.commands, func(command *command) bool {
			return d.due && command.release > d.claim.release && command.urgent()
		})
		switch {
		case !d.due || d.passed && (!d.doubted(forever) && len(d.lapses) == 0 || !c.failed(d)):
		case !tried && !overruled && !c.commanded("reject", span{d.ended, giveUpAt}):
			c.fail("failed is live", "%s did not pass its checks, and is live", d.id)
		case len(c.alerts) == 0:
			c.fail("failed is unnamed", "%s did not pass its checks, is live, and no status needs a person", d.id)
		}
		return
	}
}
