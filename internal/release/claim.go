package release

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/reason"
)

// Creating a deployment has no idempotency token. So a release is claimed in the state first; its
// holder may create the deployment only within StartWindow; and nobody else tries before the claim
// has expired and a search for its mark has found nothing.
const (
	// StartWindow is at least the deploy function's timeout.
	StartWindow = time.Minute
	// ClaimLife leaves a further minute for a request in flight to land and be listed.
	ClaimLife = StartWindow + time.Minute
)

// A refused start is tried again at each look a few times, and then ever more rarely.
const (
	promptRefusals = 3
	longestPause   = 15 * time.Minute
)

func (d *draft) claim(plan *Plan) {
	d.State.Count++
	r := &plan.Release
	r.Number, r.ClaimedAt = d.State.Count, d.seen.Now
	r.Mark = fmt.Sprintf("%s%d.%d]", d.service.markPrefix(), r.Number, r.ClaimedAt.Unix())
	if setback := d.State.Setback; setback != nil && setback.Fingerprint == r.Fingerprint {
		r.Revision = setback.Revision
	}
	for key, watch := range d.State.Watches {
		if watch.Standing == waiting && slices.Contains(r.Images, watch.Image) {
			watch.Standing = taken
			d.State.Watches[key] = watch
		}
	}
	d.State.Current, d.Start = new(*r), plan
}

// followCurrent finds out what became of the current release.
func (d *draft) followCurrent() {
	current := d.State.Current
	if current == nil {
		return
	}
	deployment, found := d.seen.find(func(other Deployment) bool {
		if current.DeploymentID != "" {
			return other.ID == current.DeploymentID
		}
		return !other.Rollback && strings.HasPrefix(other.Description, current.Mark)
	})
	expired := !d.seen.Now.Before(current.ClaimedAt.Add(ClaimLife))
	switch {
	case found:
		if current.DeploymentID == "" {
			d.confirm(deployment.ID, deployment.Created)
		}
		if deployment.Status != DeploymentRunning {
			d.finish(deployment)
		}
	case !expired:
	case current.DeploymentID == "":
		if current.Revision != "" {
			d.State.Setback = &Setback{Fingerprint: current.Fingerprint, Revision: current.Revision}
		}
		d.giveBack()
	default:
		d.finish(Deployment{Status: DeploymentFailed, Error: "it no longer exists"})
	}
}

func (d *draft) confirm(deploymentID string, at time.Time) {
	d.State.Current.DeploymentID, d.State.Current.StartedAt = deploymentID, at
	d.State.Setback = nil
}

func (d *draft) finish(deployment Deployment) {
	r := *d.State.Current
	r.EndedAt = deployment.Ended
	d.State.Current = nil
	succeeded := deployment.Status == DeploymentSucceeded
	if why := cmp.Or(r.Stopping, d.seen.Objection); why != nil && !succeeded {
		deployment.Error = why.Text
		r.Cause, r.Stopping = why.Code, nil
	}
	if r.Cause == reason.ScaledToZero {
		// Nothing was found wrong with it, so it waits like any other release of such a service.
		d.settleTaken(waiting)
		d.end(r, Skipped, reason.New(reason.ScaledToZero, "release %d (%s) waits again: %s", r.Number, r.Subject(), deployment.Error))
		d.requeued = true
		return
	}
	if t := &d.State.Template; r.Template != nil && r.Template.Family == t.Family {
		if succeeded || len(r.Images) == 0 {
			t.Cleared = max(t.Cleared, r.Template.Number)
		} else {
			t.Suspect = r.Template.Number
		}
	}
	if succeeded {
		d.settleTaken(shipped)
		d.end(r, Succeeded, reason.New(reason.Deployed, "release %d is live: %s", r.Number, r.Subject()))
		return
	}
	d.settleTaken(failed)
	if _, busy := d.seen.occupant(); !busy && d.seen.Live.Exists && d.seen.Live.Revision.ID == r.Revision {
		deployment.Error += " (it was not rolled back, and its tasks are the live ones)"
	}
	d.end(r, Failed, reason.New(reason.DeploymentFailed, "release %d (%s) failed as deployment %s: %s", r.Number, r.Subject(), r.DeploymentID, deployment.Error))
}

// giveBack undoes a claim that started nothing.
func (d *draft) giveBack() {
	r := *d.State.Current
	d.State.Current = nil
	if d.State.Count == r.Number {
		d.State.Count--
	}
	watches := slices.Collect(maps.Values(d.State.Watches))
	for _, image := range r.Images {
		if !slices.ContainsFunc(watches, func(w Watch) bool { return w.Image == image }) {
			d.end(Release{Images: []Image{image}, RequestedAt: r.RequestedAt}, Superseded, reason.New(reason.Superseded, "%s was superseded before it could start", image))
		}
	}
	d.settleTaken(waiting)
}

func (d *draft) settleTaken(standing Standing) {
	for key, watch := range d.State.Watches {
		if watch.Standing == taken {
			watch.Standing = standing
			d.State.Watches[key] = watch
		}
	}
}

// Attempt is what came of acting on a claim.
type Attempt struct {
	// Mark is the claim's.
	Mark string
	At   time.Time
	// Revision is set once one is registered, and DeploymentID once the deployment is created.
	Revision, DeploymentID string
	// Hindrance is set where no deployment was created for certain. With the code StartRefused,
	// trying again at once is unlikely to help.
	Hindrance *reason.Reason
}

// Attempted brings the state up to date with an attempt. With neither a deployment nor a hindrance
// the outcome is in doubt, and the claim stays.
func Attempted(state State, attempt Attempt) Decision {
	d := newDraft(Service{}, state, Observation{Now: attempt.At})
	current := d.State.Current
	if current == nil || current.Mark != attempt.Mark {
		return d.Decision
	}
	current.Revision = attempt.Revision
	d.Changed = true
	switch {
	case current.DeploymentID != "":
		// Another invocation found the mark first.
	case attempt.DeploymentID != "":
		d.confirm(attempt.DeploymentID, attempt.At)
		d.State.Status = deployingStatus(*current)
	case attempt.Hindrance != nil:
		d.noteSetback(*current, attempt)
		d.giveBack()
	}
	return d.Decision
}

func (d *draft) noteSetback(r Release, attempt Attempt) {
	setback := Setback{Fingerprint: r.Fingerprint, Revision: r.Revision, Reason: *attempt.Hindrance}
	if last := d.State.Setback; last != nil && last.Fingerprint == r.Fingerprint {
		setback.Refusals = last.Refusals
	}
	if attempt.Hindrance.Code == reason.StartRefused {
		setback.Refusals++
		if extra := setback.Refusals - promptRefusals; extra >= 0 {
			setback.NotBefore = attempt.At.Add(min(2*time.Minute<<min(extra, 4), longestPause))
		}
		if r.Template != nil && len(r.Images) > 0 {
			d.State.Template.Suspect = r.Template.Number
		}
	}
	d.State.Setback, d.State.Status = &setback, setback.Reason
}
