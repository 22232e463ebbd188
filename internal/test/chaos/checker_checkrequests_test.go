package chaos

import (
	"slices"
	"time"
)

// This file has the checker's rules for requesting checks, and for giving up on them.

func (c *checker) checkRequestsForChecks() {
	for _, d := range c.deployments {
		for i := 1; i < len(d.checkRequests); i++ {
			// A refresh is exempt, because checks for its next instance are requested at once. Other faults are too, because a
			// stalled reconcile stores its request late.
			if c.tableOnly && !d.perInstance && d.checkRequests[i]-d.checkRequests[i-1] < time.Minute {
				c.fail("no loop", "the checks of %s were asked for at %s, and again at %s", d.id, d.checkRequests[i-1], d.checkRequests[i])
			}
		}
		for _, f := range c.endedReleases {
			if f.deployment != d.id || !slices.Contains(c.failedAsHookSilent, f.release) || d.allReplacedAt != 0 && d.allReplacedAt < f.at {
				continue
			}
			if c.tableOnly {
				c.fail("table alone", "%s failed as hook_silent, and only the table had faults", d.id)
			}
			if n := len(d.checkRequests); n < 2 || c.sawAllReports(d, span{d.checkRequests[n-2], d.checkRequests[n-1]}) {
				c.fail("requested twice", "%s failed as hook_silent after only one request for checks", d.id)
			}
		}
	}
}

// sawAllReports reports whether a reconcile within a span found that every instance of a refresh had a report.
func (c *checker) sawAllReports(d *deployment, within span) bool {
	return d.perInstance && slices.ContainsFunc(c.reconciles, func(l storedReconcile) bool {
		lacked := slices.ContainsFunc(d.unverified, func(gap *span) bool { return gap.from <= l.during.to && gap.to >= l.during.from })
		return within.from < l.during.from && l.during.to < within.to && !lacked
	})
}
