package chaos

import (
	"slices"
)

// This file has the checker's rules for promotion. Methods of the journal are called on staging's.

// pass is a release that passed its checks and its analysis.
type pass struct {
	*deployment
	at moment
}

// passesOf returns the passes of some images before a time, the oldest first.
func (j *journal) passesOf(wanted images, before moment) (all []pass) {
	for _, d := range j.deployments {
		if d.claim == nil || d.claim.urgent || d.faulted || d.runs.images != wanted {
			continue
		}
		p := pass{d, max(d.ended, d.checkedAt)}
		if retry := j.wentOnAs(d); retry != nil {
			p.at = retry.ended
		} else if j.failed(d) {
			continue
		}
		if p.at < before {
			all = append(all, p)
		}
	}
	return all
}

// stretchesOf returns the spans in which some images had the traffic, until others had all of it. Someone else's deployment ends a
// span only if staging had stored a reconcile that saw it by knownAt.
func (j *journal) stretchesOf(wanted images, knownAt moment) (all []span) {
	serves := false
	for _, d := range j.deployments {
		at := d.shifted
		if at == 0 && d.succeeded {
			at = d.ended
		}
		switch {
		case at == 0:
		case d.runs.images == wanted && !serves:
			all, serves = append(all, span{j.reconcileAround(at), forever}), true
		case d.runs.images != wanted && serves && (d.claim != nil || j.sawForeign(d, knownAt)):
			all[len(all)-1].to, serves = at, false
		}
	}
	return all
}

// reconcileAround returns the start of the stored reconcile that was running at a time, or else that time. A reconcile dates what it
// finds from its start.
func (j *journal) reconcileAround(at moment) moment {
	if i := slices.IndexFunc(j.reconciles, func(l storedReconcile) bool { return l.during.contains(at) }); i >= 0 {
		return j.reconciles[i].during.from
	}
	return at
}

func (j *journal) sawForeign(d *deployment, by moment) bool {
	return !d.platformRollback && !d.isRestart && !d.isRetry && slices.ContainsFunc(j.reconciles, func(l storedReconcile) bool {
		sawRun := !d.succeeded && !l.busy && l.during.from > d.created+listingLag && l.during.to < d.ended
		sawLive := d.succeeded && l.during.from > d.ended && j.wasIdle(l) && j.liveAt(l.during.to) == d.runs
		return l.during.to < by && (sawRun || sawLive)
	})
}

// isVoid reports whether an emergency, or a rollback of the pass's images, was accepted after the pass and before a time.
func (j *journal) isVoid(p pass, before moment) bool {
	return slices.ContainsFunc(j.commands, func(c *command) bool {
		refused := slices.ContainsFunc(j.endedReleases, func(f endedRelease) bool { return f.release == c.release && f.at == c.during.to })
		undoes := c.op == "rollback" && c.base.images != p.runs.images && !slices.ContainsFunc(j.served(c.during), func(live content) bool { return live.images != p.runs.images })
		return c.during.from > p.at && c.during.to < before && !refused && (c.emergency || undoes)
	})
}

// checkProven fails a release unless all its images together have passed in staging, and then served there for the soak.
func (c *checker) checkProven(d *deployment, manual *command) {
	staging, during, soak := c.upstreamJournal, d.claim.during, c.soak
	if manual != nil && manual.skipsSoak {
		soak = 0
	}
	passes := staging.passesOf(d.runs.images, during.to)
	switch valid := slices.DeleteFunc(slices.Clone(passes), func(p pass) bool { return staging.isVoid(p, during.from) }); {
	case manual == nil && c.promotesByHand:
		c.fail("proven", "%s went by itself, and the rule is manual", d.id)
	case len(passes) == 0:
		c.fail("proven", "%s runs %v, which never passed together in staging", d.id, d.runs)
	case len(valid) == 0:
		c.fail("void", "%s runs %v, which staging had voided", d.id, d.runs)
	case !slices.ContainsFunc(staging.stretchesOf(d.runs.images, during.from), func(s span) bool { return max(s.from, valid[0].at)+soak <= min(s.to, during.to) }):
		c.fail("soak", "%s runs %v, which had not served for the soak without a break", d.id, d.runs)
	}
}

// checkTakenOnce fails an automatic promotion that repeats an earlier one, undoes a later change in production, or was proven before
// production was installed.
func (c *checker) checkTakenOnce(d *deployment, before []*deployment) {
	if !c.promotes || d.claim.images == (images{}) {
		return
	}
	staging := c.upstreamJournal
	passes := staging.passesOf(d.runs.images, d.claim.during.to)
	tries := slices.DeleteFunc(slices.Clone(before), func(old *deployment) bool {
		return !c.automatic(old) || old.claim.images == images{} || old.runs.images != d.runs.images || c.failedOnlyByProbe(old)
	})
	if len(tries) >= len(passes) {
		c.fail("once", "%s repeats a promotion", d.id)
		return
	}
	// Whatever staging deploys next may make a soak begin again, and so end later.
	last := passes[len(passes)-1]
	if next := staging.successor(last.deployment); next != nil && next.created < d.claim.during.to || staging.wentOnAs(last.deployment) != nil {
		return
	}
	if last.at+c.soak < c.reconciles[0].during.from {
		c.fail("install", "%s was proven before production was installed", d.id)
	}
	for rule, image := range d.claim.images {
		if image != "" {
			c.checkNotSuperseded(d, rule, last.at, false)
		}
	}
}

// checkArrival checks that a downstream service ends on what its upstream has settled on.
func (c *checker) checkArrival() {
	switch {
	case c.upstreamJournal == nil || c.endsObserveOnly:
	case !c.promotes:
		c.checkFollowerArrived()
	case !c.promotesByHand:
		c.checkPromotionArrived()
	}
}

func (c *checker) checkPromotionArrived() {
	staging := c.upstreamJournal
	wanted := staging.liveAt(giveUpAt).images
	passes := staging.passesOf(wanted, giveUpAt)
	if len(passes) == 0 {
		return
	}
	last, provenAt := passes[len(passes)-1], passes[0].at+c.soak
	stored := slices.IndexFunc(staging.endedReleases, func(f endedRelease) bool { return f.deployment == last.id })
	if stored < 0 {
		c.fail("stored", "staging's history lacks %s", last.id)
		return
	}
	storedAt := staging.endedReleases[stored].at
	// Staging vouches for a release only if it found that live, and no emergency or rollback of it was pending then or later.
	if slices.ContainsFunc(staging.deployments, func(d *deployment) bool { return d.claim == nil && d.created > last.created && d.created < storedAt }) ||
		slices.ContainsFunc(staging.commands, func(manual *command) bool {
			return manual.urgent() && (manual.emergency || manual.base.images != wanted) &&
				!slices.ContainsFunc(staging.endedReleases, func(f endedRelease) bool { return f.release == manual.release && f.at < last.created })
		}) ||
		slices.ContainsFunc(staging.deployments, func(d *deployment) bool {
			return d.created > last.created && d.liveSince() != 0 && d.runs.images != wanted
		}) {
		return
	}
	// Images that staging has gone back to become new again only by a release that brings them.
	for _, d := range staging.deployments {
		if d.created > passes[0].created && d.claim != nil && !staging.failed(d) && d.runs.images != wanted &&
			!slices.ContainsFunc(passes, func(p pass) bool { return p.created > d.created && p.claim.images != images{} }) {
			return
		}
	}
	arrived := slices.ContainsFunc(c.served(span{passes[0].at, giveUpAt}), func(live content) bool { return live.images == wanted })
	tried := slices.ContainsFunc(c.deployments, func(d *deployment) bool {
		if d.claim == nil || !c.failed(d) {
			return false
		}
		// An earlier promotion's task may fail on an image that the later one has too.
		shares := d.claim.images[app] == wanted[app] || wanted[sidecar] != "" && d.claim.images[sidecar] == wanted[sidecar]
		return d.runs.images == wanted || d.failedTask && shares && d.ended > provenAt
	})
	switch named := len(c.alerts) > 0; {
	case arrived, provenAt <= c.reconciles[0].during.from, c.mayBeDropped(app, passes[0].at, named), c.mayBeDropped(sidecar, passes[0].at, named):
	case tried && named, c.mayBeBlocked(wanted[app]), c.mayBeBlocked(wanted[sidecar]):
	default:
		c.fail("promotion lost", "staging has proven %v by %s, which never went live", last.runs, last.id)
	}
}

// lastStoredBy returns when a reconcile was last stored before a time.
func (j *journal) lastStoredBy(by moment) (at moment) {
	for _, l := range j.reconciles {
		if l.during.to < by {
			at = l.during.to
		}
	}
	return at
}

// upstreamReadyFor returns by when the upstream service had let a deployment go.
func (j *journal) upstreamReadyFor(d *deployment) moment {
	if j.upstreamJournal == nil {
		return 0
	}
	return max(j.upstreamReadyAt, j.upstreamJournal.lastStoredBy(d.created)+j.soak)
}
