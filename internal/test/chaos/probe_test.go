package chaos

import (
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/install"
)

// A probe that can't be reached, and the checker's rules for the releases that fail by it.

func (w *world) planProbeOutage() {
	if !w.tableOnly && w.chance(.1) {
		w.unprobedUntil = []moment{2 * time.Minute, 15 * time.Minute, forever}[w.rng.IntN(3)]
	}
}

// failsToProbe files the hook's report on a release whose checks are due now, if they can't be sent.
func (w *world) failsToProbe(d *deployment) bool {
	if d.unprobed = w.now < w.unprobedUntil && d.claim != nil && !d.claim.urgent; d.unprobed {
		key := reportKey{d.id, install.BeforeAllowTraffic}
		w.reports[key] = checkreport.Report{Service: serviceName, DeploymentID: d.id, Event: key.event, At: w.Now(), Reason: reason.New(reason.ProbeUnreachable, "the probe is down")}
	}
	return d.unprobed
}

const mostProbeTries = 4

// excused reports whether cutover found that only the probe had failed a release.
func (j *journal) excused(d *deployment) bool {
	return d.unprobed && slices.Contains(j.unprobed, d.claim.release)
}

// probeTries counts the tries in a row that had failed by the probe with the same parts as a release, before it.
func (j *journal) probeTries(parts *claim, before moment) (tries int, last *deployment) {
	for _, d := range j.deployments {
		switch {
		case d.created >= before || d.claim == nil:
		case j.excused(d) && d.claim.images == parts.images && d.claim.template == parts.template:
			tries, last = tries+1, d
		case j.excused(d) || d.succeeded && !j.rollsBack(d):
			tries, last = 0, nil
		}
	}
	return tries, last
}

// probePause returns when a release could go again, and fails one that went too soon or too often.
func (c *checker) probePause(d *deployment) moment {
	if !c.unaided(d) {
		return 0
	}
	tries, last := c.probeTries(d.claim, d.created)
	if tries == 0 {
		return 0
	}
	// The pause counts from the look that found the failure, which may have begun while the deployment ran.
	pause := 5 * time.Minute << (tries - 1)
	// An order names its image in other words than a push does, so its tries may be counted apart.
	if c.order(last) == nil && !slices.ContainsFunc(c.commands, func(o *command) bool { return o.op == "deploy" }) && (tries >= mostProbeTries || d.created < last.created+pause) {
		c.fail("probe loop", "%s is try %d, and the one before ended at %s", d.id, tries+1, last.ended)
	}
	return c.filings[slices.IndexFunc(c.filings, func(f filing) bool { return f.deployment == last.id })].at + pause
}

// gaveUpOnProbe reports whether the last release has had all its tries, and the status needs a person for it.
func (c *checker) gaveUpOnProbe(has func(*claim) bool) bool {
	return slices.ContainsFunc(c.alerts, func(a alert) bool { return a.code == "probe_unreachable" }) &&
		slices.ContainsFunc(c.deployments, func(d *deployment) bool {
			if !c.excused(d) || !has(d.claim) {
				return false
			}
			tries, _ := c.probeTries(d.claim, d.created+1)
			return tries >= mostProbeTries
		})
}
