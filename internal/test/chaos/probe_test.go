package chaos

import (
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/install"
)

// This file models a probe function that can't be reached, and has the checker's rules for the releases that fail because of
// it.

func (w *world) planProbeOutage() {
	if !w.tableOnly && w.chance(.1) {
		w.probeDownUntil = []moment{2 * time.Minute, 15 * time.Minute, forever}[w.rng.IntN(3)]
	}
}

// failsToProbe reports whether a release's checks can't be sent now. If so, it stores the hook's report.
func (w *world) failsToProbe(d *deployment) bool {
	if d.probeFailed = w.now < w.probeDownUntil && d.claim != nil && !d.claim.urgent; d.probeFailed {
		key := reportKey{d.id, install.BeforeAllowTraffic}
		w.reports[key] = checkreport.Report{Service: serviceName, DeploymentID: d.id, Event: key.event, At: w.Now(), Reason: reason.New(reason.ProbeUnreachable, "the probe is down")}
	}
	return d.probeFailed
}

const maxProbeTries = 4

// failedOnlyByProbe reports whether the probe failed a release, and cutover stored that as the cause.
func (j *journal) failedOnlyByProbe(d *deployment) bool {
	return d.probeFailed && slices.Contains(j.failedByProbe, d.claim.release)
}

// probeTries counts the consecutive tries, before the given time, that had the same images and template and failed only by the
// probe.
func (j *journal) probeTries(parts *claim, before moment) (tries int, last *deployment) {
	for _, d := range j.deployments {
		switch {
		case d.created >= before || d.claim == nil:
		case j.failedOnlyByProbe(d) && d.claim.images == parts.images && d.claim.template == parts.template:
			tries, last = tries+1, d
		case j.failedOnlyByProbe(d) || d.succeeded && !j.rollsBack(d):
			tries, last = 0, nil
		}
	}
	return tries, last
}

// checkProbeBackoff fails a release that was retried too soon or too often. It returns when the backoff allowed the retry.
func (c *checker) checkProbeBackoff(d *deployment) moment {
	if !c.automatic(d) {
		return 0
	}
	tries, last := c.probeTries(d.claim, d.created)
	if tries == 0 {
		return 0
	}
	// The backoff counts from the reconcile that found the failure, which may have begun while the deployment was running.
	pause := 5 * time.Minute << (tries - 1)
	// A manual release names its image differently from a push, so cutover may count its tries separately.
	if c.commandOf(last) == nil && !slices.ContainsFunc(c.commands, func(o *command) bool { return o.op == "deploy" }) && (tries >= maxProbeTries || d.created < last.created+pause) {
		c.fail("probe loop", "%s is try %d, and the one before ended at %s", d.id, tries+1, last.ended)
	}
	return c.endedReleases[slices.IndexFunc(c.endedReleases, func(f endedRelease) bool { return f.deployment == last.id })].at + pause
}

// gaveUpOnProbe reports whether a matching release has used all its tries, and the status says that a person is needed.
func (c *checker) gaveUpOnProbe(has func(*claim) bool) bool {
	return slices.ContainsFunc(c.alerts, func(a alert) bool { return a.code == "probe_unreachable" }) &&
		slices.ContainsFunc(c.deployments, func(d *deployment) bool {
			if !c.failedOnlyByProbe(d) || !has(d.claim) {
				return false
			}
			tries, _ := c.probeTries(d.claim, d.created+1)
			return tries >= maxProbeTries
		})
}
