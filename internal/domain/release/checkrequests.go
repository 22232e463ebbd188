package release

import (
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
)

// The hook answers an ask only through the table. So its silence counts against a release only while
// the table works, both for the hook and for deploy.

const (
	// maxCheckRequests allows for one lost event.
	maxCheckRequests = 2
	// maxReconcileGap is the time between two stored looks beyond which deploy may have missed the hook's word.
	// It allows for one missed sweep. Lambda's retries carry that word across a shorter outage.
	maxReconcileGap = 150 * time.Second
	// heartbeatInterval has every sweep leave its trace, without a write for each event.
	heartbeatInterval = 30 * time.Second
)

// AwaitsChecks reports whether the hook has been asked for a report that the release still lacks.
func (r Release) AwaitsChecks() bool { return r.CheckRequests > 0 || r.ChecksDelayed }

// awaitChecks is for a release that lacks a report. It asks once the release is ready, again when the
// hook's time is up, and returns why the release fails if the hook has stayed silent.
func (d *decider) awaitChecks(ready bool) *reason.Reason {
	current, timeout := d.State.Current, d.hookTimeout()
	overdue := d.observed.Now.Sub(current.ChecksRequestedAt) > timeout
	switch {
	case !current.AwaitsChecks():
		if !ready {
			return nil
		}
	case d.observed.Now.Sub(d.State.ReconciledAt) > maxReconcileGap:
		// The table may have been down for everyone, so the silence proves nothing.
		current.CheckRequests = 0
	case !overdue:
		return nil
	case current.CheckRequests >= maxCheckRequests:
		return new(reason.New(reason.HookSilent, "the hook gave no answer within %s, when asked %d times", timeout, maxCheckRequests))
	case current.CheckRequests > 0:
		// The last ask brought no word of the table, so that is no longer known to be the cause.
		current.ChecksDelayed = false
	}
	current.CheckRequests, current.ChecksRequestedAt, d.RequestChecks = current.CheckRequests+1, d.observed.Now, true
	return nil
}

// resetCheckRequests has the count start again, for the next instance that lacks a report.
func (r *Release) resetCheckRequests() {
	r.CheckRequests, r.ChecksRequestedAt, r.ChecksDelayed = 0, time.Time{}, false
}

// needsHeartbeat reports whether a look that changes nothing is stored all the same, so that a later one
// can tell whether the table has worked in between.
func (d *decider) needsHeartbeat() bool {
	current := d.State.Current
	return current != nil && current.AwaitsChecks() && d.observed.Now.Sub(d.State.ReconciledAt) >= heartbeatInterval
}

// RecordHookDelay takes in the hook's word that it can't use the table, after which the asks so far don't count.
// Anyone can send that word, so it passes nothing. Nor does it bring the next ask forward, which would loop.
func RecordHookDelay(state State) Decision {
	d := Decision{State: state.clone()}
	if current := d.State.Current; current != nil && current.CheckRequests > 0 && current.Stopping == nil {
		current.CheckRequests, current.ChecksDelayed, d.Changed = 0, true, true
	}
	return d
}

// explainDelay puts the cause in place of a status that only tells of the current deployment.
func (d *decider) explainDelay(status reason.Reason) reason.Reason {
	current := d.State.Current
	if current == nil || !current.ChecksDelayed || current.Stopping != nil || status.Code != reason.GroupBusy {
		return status
	}
	return reason.New(reason.ChecksDelayed, "%s: %s", status.Text, current.Status().Text)
}
