package chaos

import (
	"slices"
	"time"
)

// The checker's account of who may replace a request: only someone who later changes the same thing.

// theSettings stands beside app and sidecar for the third thing that can change.
const theSettings = 2

func (c content) differs(other content, thing int) bool {
	if thing == theSettings {
		return c.settings != other.settings
	}
	return c.images[thing] != other.images[thing]
}

func (j *journal) liveAt(at moment) content { return j.served(span{at, at})[0] }

// word is someone's change to a thing. It is said in the span from its start to when a look could know of it.
type word struct {
	span
	// binds is set where nothing that waited may undo it. Any other only excuses a request that was dropped.
	binds bool
	// by is set for someone else's deployment, which cutover knows only by what it finds live.
	by *deployment
	// unsure is set where it did not change the thing, and cutover can't tell. What it drops for that, it must name.
	unsure bool
}

func (j *journal) words(thing int) (all []word) {
	for _, d := range j.deployments {
		order := j.order(d)
		switch {
		case d.undoes || d.restarts || d.took() == 0:
		case d.claim == nil && d.runs.differs(j.liveAt(d.took()-1), thing):
			first := d.origin(thing)
			all = append(all, word{span: span{first.created, d.took()}, binds: d.succeeded && !d.retries && !j.copies(first, thing), by: d})
		case d.claim == nil && d.displaces(thing):
			all = append(all, word{span: span{d.created, d.took()}})
		case d.claim == nil && j.obscures(d) && slices.ContainsFunc(j.served(span{j.lastCalmLook(d.created), d.created}), func(old content) bool { return old.differs(d.runs, thing) }):
			// It gets the blame for what another changed since the last look with nothing under way.
			all = append(all, word{span: span{d.created, d.took()}, unsure: thing != theSettings})
		case order != nil && order.op == "deploy" && order.names(thing) && !j.failed(d):
			// A template that came while the order waited is the later word.
			if thing == theSettings {
				all = append(all, word{span: span{order.during.to, d.ended}})
			} else if !order.urgent() {
				all = append(all, word{span: span{d.created, d.ended}, binds: true})
			}
		}
	}
	for _, c := range j.commands {
		switch {
		case thing == theSettings:
		case c.emergency && c.names(thing):
			all = append(all, word{span: c.during, binds: true})
		case c.op == "rollback" && slices.ContainsFunc(j.commands, func(first *command) bool { return first.release == c.release && j.mayUndo(first, thing) }):
			// One that joins another says the same again.
			all = append(all, word{span: c.during, binds: j.undoes(c, thing), unsure: !j.undoesKnown(c, thing)})
		}
	}
	return all
}

// obscures reports whether the platform hides what ran before a deployment: it names no revisions, or it has kept
// tasks whose own deployment it shows as stopped.
func (j *journal) obscures(d *deployment) bool {
	return j.opaque || slices.ContainsFunc(j.deployments, func(old *deployment) bool { return old.kept > j.lastCalmLook(d.created) && old.kept <= d.created })
}

// origin returns the first of others' deployments that replaced one another as they ran, and had the same of a thing.
func (d *deployment) origin(thing int) *deployment {
	if old := d.replaced; old != nil && old.claim == nil && !old.runs.differs(d.runs, thing) {
		return old.origin(thing)
	}
	return d
}

// copies reports whether someone's deployment may only carry on what another had that had just ended.
func (j *journal) copies(d *deployment, thing int) bool {
	return slices.ContainsFunc(j.deployments, func(old *deployment) bool {
		return old.created < d.created && !old.succeeded && (d.created-old.ended).Abs() <= clockDoubt && !old.runs.differs(d.runs, thing)
	})
}

// over returns when a deployment had ended, and so had the platform's rollback of it.
func (j *journal) over(d *deployment) moment {
	if next := slices.Index(j.deployments, d) + 1; !d.succeeded && next < len(j.deployments) && j.deployments[next].undoes {
		return j.deployments[next].ended
	}
	return d.ended
}

// displaces reports whether it took the place of a running deployment, or of several in a row, that had something else.
func (d *deployment) displaces(thing int) bool {
	return d.replaced != nil && (d.replaced.runs.differs(d.runs, thing) || d.replaced.displaces(thing))
}

func (c *command) names(thing int) bool {
	if thing == theSettings {
		return c.revision != 0
	}
	return c.images[thing] != ""
}

// mayUndo reports whether a rollback leads away from an image that was live or on its way. Nobody knows what
// someone else's deployment holds, nor what a failed refresh has left in service.
func (j *journal) mayUndo(c *command, rule int) bool { return j.leadsAway(c, rule, true) }

// undoesKnown is mayUndo without the benefit of that doubt.
func (j *journal) undoesKnown(c *command, rule int) bool {
	return slices.ContainsFunc(j.commands, func(first *command) bool { return first.release == c.release && j.leadsAway(first, rule, false) })
}

func (j *journal) leadsAway(c *command, rule int, inDoubt bool) bool {
	overtakes := slices.ContainsFunc(j.commands, func(old *command) bool {
		return old.op == "rollback" && old.release != 0 && old.release < c.release && old.base.differs(c.base, rule) &&
			!slices.ContainsFunc(j.filings, func(f filing) bool { return f.release == old.release && f.at < c.during.from })
	})
	return overtakes || c.claimed[rule] != "" || slices.ContainsFunc(j.served(c.during), func(live content) bool { return live.differs(c.base, rule) }) ||
		slices.ContainsFunc(j.deployments, func(d *deployment) bool {
			open := !d.undoes && d.created < c.during.to && (j.over(d) > c.during.from || j.untagged && !d.succeeded)
			if d.claim != nil {
				open = d.claim.during.from < c.during.to && !slices.ContainsFunc(j.filings, func(f filing) bool { return f.deployment == d.id && f.at < c.during.from }) || open
			}
			return open && (d.claim == nil && inDoubt || d.claim != nil && d.claim.images[rule] != "" || d.runs.differs(c.base, rule))
		})
}

// undoes reports whether a rollback surely replaces a rule's image.
func (j *journal) undoes(c *command, rule int) bool {
	return !slices.ContainsFunc(j.served(c.during), func(live content) bool { return !live.differs(c.base, rule) })
}

// checkYields allows a second, since events carry whole ones. It also allows for a change that others made and
// took back between two looks with nothing under way. What was ordered yields only to those outside cutover.
func (c *checker) checkYields(d *deployment, thing int, asked moment, ordered bool) {
	for _, w := range c.words(thing) {
		if !w.binds || ordered && w.by == nil || asked+time.Second >= w.from || w.to > d.claim.during.from {
			continue
		}
		cameBack := func(old content) bool {
			return slices.ContainsFunc(c.served(d.claim.during), func(live content) bool { return !old.differs(live, thing) })
		}
		if w.by != nil && slices.ContainsFunc(c.served(span{c.lastCalmLook(w.from), w.from}), cameBack) {
			continue
		}
		// A start that was claimed before their change, and landed after it, has replaced it already.
		if slices.ContainsFunc(c.deployments, func(late *deployment) bool {
			return late != d && w.by != nil && late.claim != nil && late.claim.during.from < w.from && late.created > w.from && late.took() != 0 && late.runs.differs(w.by.runs, thing)
		}) {
			continue
		}
		c.fail("yields", "%s was asked for at %s, and undid what someone did at %s", d.id, asked, w.from)
	}
}

func (j *journal) lastCalmLook(before moment) (at moment) {
	for _, l := range j.looks {
		if l.during.to < before && !l.busy && !slices.ContainsFunc(j.deployments, func(d *deployment) bool { return d.created < l.during.to && d.ended > l.during.from }) {
			at = l.during.from
		}
	}
	return at
}

// overruled reports whether a person may have had the last word on a request. Named says whether a status names it.
func (c *checker) overruled(thing int, asked moment, named bool) bool {
	return c.commanded("reject", span{asked, giveUpAt}) || slices.ContainsFunc(c.words(thing), func(w word) bool {
		if w.unsure && !named {
			return false
		}
		if w.by == nil && c.urgentAt(w.span) {
			return w.to > asked
		}
		return w.from > asked
	})
}

func (c *checker) urgentAt(during span) bool {
	return slices.ContainsFunc(c.commands, func(command *command) bool { return command.during == during })
}
