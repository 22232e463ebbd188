package release

import (
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
)

// ProbeBackoff records a release that failed only because its checks could not be sent. That is no fault of its images or
// its template, so they wait again for a few more tries.
type ProbeBackoff struct {
	Subject string    `json:"subject"`
	Tries   int       `json:"tries"`
	At      time.Time `json:"at"`
}

const (
	maxProbeTries = 4
	// firstProbeBackoff doubles with each try. Lambda takes some minutes to make an inactive function ready.
	firstProbeBackoff = 5 * time.Minute
)

// backOffProbe counts the failed try and requeues the release's parts, instead of blaming them.
func (d *decider) backOffProbe(r Release) {
	next := ProbeBackoff{Subject: r.Subject(), Tries: 1, At: d.observed.Now}
	if last := d.State.ProbeBackoff; last != nil && last.Subject == next.Subject {
		next.Tries += last.Tries
	}
	d.State.ProbeBackoff, d.State.LastFailure = &next, &r.Reason
	d.applyToAll(onRequeued)
	d.keepUnstarted(r)
}

// probeBackoffGate spaces out the tries of a release whose checks could not be sent, and ends them after a few. A
// release of any other change has tries of its own.
func (d *decider) probeBackoffGate(plan Plan) *reason.Reason {
	last, r := d.State.ProbeBackoff, plan.Release
	if last == nil || r.isManual() || last.Subject != r.Subject() {
		return nil
	}
	switch next := last.At.Add(firstProbeBackoff << (last.Tries - 1)); {
	case last.Tries < maxProbeTries && !d.observed.Now.Before(next):
		return nil
	case !d.allApproved():
		// Approving the rest would make another release, which could start at once.
		return new(d.awaitingApproval())
	case last.Tries >= maxProbeTries:
		return new(reason.New(reason.ProbeUnreachable, "%s for a person, as its checks could not be sent in any of %d tries", d.next().WaitsPhrase(), last.Tries))
	default:
		return new(reason.New(reason.AwaitingProbe, "%s until %s for try %d of %d, as its checks could not be sent", r.WaitsPhrase(), next.Format(time.RFC3339), last.Tries+1, maxProbeTries))
	}
}
