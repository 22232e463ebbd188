package chaos

import (
	"slices"
	"time"
)

// This file has the checker's rules for superseding. Only a later change to the same part, which is an image or the settings,
// may supersede a request.

// settingsPart is the third part that can change, after app and sidecar.
const settingsPart = 2

func (c content) differs(other content, part int) bool {
	if part == settingsPart {
		return c.settings != other.settings
	}
	return c.images[part] != other.images[part]
}

func (j *journal) liveAt(at moment) content { return j.served(span{at, at})[0] }

// partChange is someone's change to a part. Its span runs from its start until a reconcile could know of it.
type partChange struct {
	span
	// supersedes is set if no request that was waiting may undo the change. Otherwise the change only permits dropping such a
	// request.
	supersedes bool
	// by is set for someone else's deployment, which cutover knows only from what it finds live.
	by *deployment
	// unsure is set if the part didn't change, but cutover can't tell. The status must name any request that is dropped because
	// of it.
	unsure bool
}

func (j *journal) changesTo(part int) (all []partChange) {
	for _, d := range j.deployments {
		manual := j.commandOf(d)
		switch {
		case d.platformRollback || d.isRestart || d.liveSince() == 0:
		case d.claim == nil && d.runs.differs(j.liveAt(d.liveSince()-1), part):
			first := d.firstWithSame(part)
			all = append(all, partChange{span: span{first.created, d.liveSince()}, supersedes: d.succeeded && !d.isRetry && !j.mayContinueFailed(first, part), by: d})
		case d.claim == nil && d.replacedDifferent(part):
			all = append(all, partChange{span: span{d.created, d.liveSince()}})
		case d.claim == nil && j.hidesPrevious(d) && slices.ContainsFunc(j.served(span{j.lastIdleReconcile(d.created), d.created}), func(old content) bool { return old.differs(d.runs, part) }):
			// cutover attributes to this deployment whatever another one changed since the last idle reconcile.
			all = append(all, partChange{span: span{d.created, d.liveSince()}, unsure: part != settingsPart})
		case manual != nil && manual.op == "deploy" && manual.names(part) && j.failed(d) && !d.runs.differs(j.liveAt(giveUpAt), part):
			// It was stopped too late, and a later release has kept what it brought.
			all = append(all, partChange{span: span{d.created, d.ended}})
		case manual != nil && manual.op == "deploy" && manual.names(part) && !j.failed(d):
			// A template that was registered while the manual release waited is the later change.
			if part == settingsPart {
				all = append(all, partChange{span: span{manual.during.to, d.ended}})
			} else if !manual.urgent() {
				// What is promoted after a promotion by hand is the newer release.
				all = append(all, partChange{span: span{d.created, d.ended}, supersedes: !manual.promotes})
			}
		}
	}
	for _, c := range j.commands {
		switch {
		case part == settingsPart:
		case c.emergency && c.names(part):
			all = append(all, partChange{span: c.during, supersedes: true})
		case c.op == "rollback" && slices.ContainsFunc(j.commands, func(first *command) bool { return first.release == c.release && j.mayUndo(first, part) }):
			// A rollback that joins an earlier one repeats the earlier one's change.
			all = append(all, partChange{span: c.during, supersedes: j.surelyUndoes(c, part), unsure: !j.knownToUndo(c, part)})
		}
	}
	return all
}

// hidesPrevious reports whether the platform hides what ran before a deployment. Either it names no revisions, or it has kept
// tasks whose own deployment it shows as stopped.
func (j *journal) hidesPrevious(d *deployment) bool {
	return j.hidesRevisions || slices.ContainsFunc(j.deployments, func(old *deployment) bool {
		return old.keptTrafficAt > j.lastIdleReconcile(d.created) && old.keptTrafficAt <= d.created
	})
}

// firstWithSame follows other people's deployments that replaced one another while running, and returns the first that had the
// same value of a part.
func (d *deployment) firstWithSame(part int) *deployment {
	if old := d.replaced; old != nil && old.claim == nil && !old.runs.differs(d.runs, part) {
		return old.firstWithSame(part)
	}
	return d
}

// mayContinueFailed reports whether someone's deployment may only be continuing one that had just ended unsuccessfully, with
// the same value of a part.
func (j *journal) mayContinueFailed(d *deployment, part int) bool {
	return slices.ContainsFunc(j.deployments, func(old *deployment) bool {
		return old.created < d.created && !old.succeeded && !old.failedTask && (d.created-old.ended).Abs() <= clockTolerance && !old.runs.differs(d.runs, part)
	})
}

// endWithRollback returns when a deployment and the platform's rollback of it had both ended.
func (j *journal) endWithRollback(d *deployment) moment {
	if next := j.successor(d); !d.succeeded && next != nil && next.platformRollback {
		return next.ended
	}
	return d.ended
}

// successor returns the deployment that followed another, or nil.
func (j *journal) successor(d *deployment) *deployment {
	for _, next := range j.deployments[slices.Index(j.deployments, d)+1:] {
		if !next.failedTask {
			return next
		}
	}
	return nil
}

// replacedDifferent reports whether d replaced a running deployment, directly or through others, that had another value of a
// part.
func (d *deployment) replacedDifferent(part int) bool {
	return d.replaced != nil && (d.replaced.runs.differs(d.runs, part) || d.replaced.replacedDifferent(part))
}

func (c *command) names(part int) bool {
	if part == settingsPart {
		return c.revision != 0
	}
	return c.images[part] != ""
}

// mayUndo reports whether a rollback may remove an image that was live or deploying. cutover can't know what someone else's
// deployment holds, or what a failed refresh has left in service, so those cases count.
func (j *journal) mayUndo(c *command, rule int) bool { return j.rollbackChanges(c, rule, true) }

// knownToUndo is like mayUndo, but doesn't count someone else's deployment just because its content is unknown.
func (j *journal) knownToUndo(c *command, rule int) bool {
	return slices.ContainsFunc(j.commands, func(first *command) bool { return first.release == c.release && j.rollbackChanges(first, rule, false) })
}

func (j *journal) rollbackChanges(c *command, rule int, assumeUnknown bool) bool {
	replacesRollback := slices.ContainsFunc(j.commands, func(old *command) bool {
		return old.op == "rollback" && old.release != 0 && old.release < c.release && old.base.differs(c.base, rule) &&
			!slices.ContainsFunc(j.endedReleases, func(f endedRelease) bool { return f.release == old.release && f.at < c.during.from })
	})
	return replacesRollback || c.claimed[rule] != "" || slices.ContainsFunc(j.served(c.during), func(live content) bool { return live.differs(c.base, rule) }) ||
		slices.ContainsFunc(j.deployments, func(d *deployment) bool {
			open := !d.platformRollback && d.created < c.during.to && (j.endWithRollback(d) > c.during.from || j.allRevisionsAreTemplates && !d.succeeded)
			if d.claim != nil {
				open = d.claim.during.from < c.during.to && !slices.ContainsFunc(j.endedReleases, func(f endedRelease) bool { return f.deployment == d.id && f.at < c.during.from }) || open
			}
			return open && !d.failedTask && (d.claim == nil && assumeUnknown || d.claim != nil && d.claim.images[rule] != "" || d.runs.differs(c.base, rule))
		})
}

// surelyUndoes reports whether a rollback certainly replaces a rule's live image.
func (j *journal) surelyUndoes(c *command, rule int) bool {
	return !slices.ContainsFunc(j.served(c.during), func(live content) bool { return !live.differs(c.base, rule) })
}

// checkNotSuperseded fails a deployment that undid a change made after it was requested. It allows one second, because events
// carry whole seconds. It also allows a change that others made and reverted between two idle reconciles. A manual release is
// superseded only by deployments from outside cutover.
func (c *checker) checkNotSuperseded(d *deployment, part int, asked moment, isManual bool) {
	for _, change := range c.changesTo(part) {
		if !change.supersedes || isManual && change.by == nil || asked+time.Second >= change.from || change.to > d.claim.during.from {
			continue
		}
		cameBack := func(old content) bool {
			found := slices.Concat(c.served(d.claim.during), c.served(c.nextIdleReconcile(change.to, d.claim.during)))
			return slices.ContainsFunc(found, func(live content) bool { return !old.differs(live, part) })
		}
		if change.by != nil && slices.ContainsFunc(c.served(span{c.lastIdleReconcile(change.from), change.from}), cameBack) {
			continue
		}
		// A start that was claimed before the change, and reached AWS after it, has already replaced it.
		if slices.ContainsFunc(c.deployments, func(late *deployment) bool {
			return late != d && change.by != nil && late.claim != nil && late.claim.during.from < change.from && late.created > change.from && late.liveSince() != 0 && late.runs.differs(change.by.runs, part)
		}) {
			continue
		}
		c.fail("undoes later change", "%s was asked for at %s, and undid what someone did at %s", d.id, asked, change.from)
	}
}

func (j *journal) lastIdleReconcile(before moment) (at moment) {
	for _, l := range j.reconciles {
		if l.during.to < before && j.wasIdle(l) {
			at = l.during.from
		}
	}
	return at
}

// nextIdleReconcile returns the first reconcile of an idle service after a time, or the given one if that came first.
func (j *journal) nextIdleReconcile(after moment, latest span) span {
	for _, l := range j.reconciles {
		if l.during.from > after && l.during.to < latest.to && j.wasIdle(l) {
			return l.during
		}
	}
	return latest
}

func (j *journal) wasIdle(l storedReconcile) bool {
	return !l.busy && !slices.ContainsFunc(j.deployments, func(d *deployment) bool { return !d.failedTask && d.created < l.during.to && d.ended > l.during.from })
}

// mayBeDropped reports whether a rejection or a later change may have ended a request. named says whether the status names the
// request.
func (c *checker) mayBeDropped(part int, asked moment, named bool) bool {
	return c.commanded("reject", span{asked, giveUpAt}) || slices.ContainsFunc(c.changesTo(part), func(change partChange) bool {
		if change.unsure && !named {
			return false
		}
		if change.by == nil && c.urgentAt(change.span) {
			return change.to > asked
		}
		return change.from > asked
	})
}

func (c *checker) urgentAt(during span) bool {
	return slices.ContainsFunc(c.commands, func(command *command) bool { return command.during == during })
}
