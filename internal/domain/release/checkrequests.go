package release

import (
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
)

// The hook answers a request for checks only by writing a report to the table. So its silence counts against a release only
// while the table works, both for the hook and for the deploy function.

const (
	// maxCheckRequests allows for one lost event.
	maxCheckRequests = 2
	// maxReconcileGap is the time between two stored reconciles beyond which the table may have been down. It allows for one
	// missed sweep. In a shorter outage, Lambda's retries still deliver the hook's ChecksDelayed event.
	maxReconcileGap = 150 * time.Second
	// heartbeatInterval is short enough that every sweep writes the state, and long enough that not every event does.
	heartbeatInterval = 30 * time.Second
)

// AwaitsChecks reports whether the hook has been asked for a report that the release still lacks.
func (r Release) AwaitsChecks() bool { return r.CheckRequests > 0 || r.ChecksDelayed }

// awaitChecks handles a release that has no report yet. It requests the checks once the tasks are ready, and again when the
// hook's time is up. If the hook stays silent, it returns why the release fails.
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
		// The hook did not report trouble with the table after the last request, so that is no longer the known cause.
		current.ChecksDelayed = false
	}
	current.CheckRequests, current.ChecksRequestedAt, d.Action = current.CheckRequests+1, d.observed.Now, RequestChecks{}
	return nil
}

// resetCheckRequests restarts the count, for the next instance that lacks a report.
func (r *Release) resetCheckRequests() {
	r.CheckRequests, r.ChecksRequestedAt, r.ChecksDelayed = 0, time.Time{}, false
}

// needsHeartbeat reports whether to store a reconcile that changed nothing, so that a later one can tell that the table was
// working.
func (d *decider) needsHeartbeat() bool {
	current := d.State.Current
	return current != nil && current.AwaitsChecks() && d.observed.Now.Sub(d.State.ReconciledAt) >= heartbeatInterval
}

// RecordHookDelay records the hook's event that it can't use the table, so the requests so far don't count as ignored.
// Anyone can send that event, so it never passes a release. It doesn't trigger a new request either, which would loop.
func RecordHookDelay(state State) Decision {
	d := Decision{State: state.clone()}
	if current := d.State.Current; current != nil && current.CheckRequests > 0 && current.Stopping == nil {
		current.CheckRequests, current.ChecksDelayed, d.Changed = 0, true, true
	}
	return d
}

// explainDelay adds the delayed checks to a status that only says that the next release waits for the current one.
func (d *decider) explainDelay(status reason.Reason) reason.Reason {
	current := d.State.Current
	if current == nil || !current.ChecksDelayed || current.Stopping != nil || status.Code != reason.GroupBusy {
		return status
	}
	return reason.New(reason.ChecksDelayed, "%s: %s", status.Text, current.Status().Text)
}
