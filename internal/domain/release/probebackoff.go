package release

import (
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
)

// ProbeBackoff is a release that has failed only because its checks could not be sent. That says nothing against its
// parts, so they wait again, for a few more tries.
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

// backOffProbe stands in for blame.
func (d *decider) backOffProbe(r Release) {
	next := ProbeBackoff{Subject: r.Subject(), Tries: 1, At: d.observed.Now}
	if last := d.State.ProbeBackoff; last != nil && last.Subject == next.Subject {
		next.Tries += last.Tries
	}
	d.State.ProbeBackoff, d.State.LastFailure = &next, &r.Reason
	d.settleTaken(imageWaiting)
	d.keepUnstarted(r)
}

// awaitsProbe says why a release that has had such a failure may not go again now. Any other change has its own tries.
func (d *decider) awaitsProbe(r Release) *reason.Reason {
	last := d.State.ProbeBackoff
	if last == nil || r.isManual() || last.Subject != r.Subject() {
		return nil
	}
	if last.Tries >= maxProbeTries {
		return new(reason.New(reason.ProbeUnreachable, "%s for a person, as its checks could not be sent in any of %d tries", d.next().WaitsPhrase(), last.Tries))
	}
	if next := last.At.Add(firstProbeBackoff << (last.Tries - 1)); d.observed.Now.Before(next) {
		return new(reason.New(reason.AwaitingProbe, "%s until %s for try %d of %d, as its checks could not be sent", r.WaitsPhrase(), next.Format(time.RFC3339), last.Tries+1, maxProbeTries))
	}
	return nil
}
