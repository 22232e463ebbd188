package release

import (
	"maps"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/shared/event"
)

// Creating a deployment has no idempotency token. So a release is claimed in the state first; its
// holder may create the deployment only within StartWindow; and nobody else tries before the claim
// has expired and a search for its mark has found nothing.
const (
	// StartWindow is the longest that the holder can live.
	StartWindow = install.DeployTimeout
	// ClaimTTL leaves a further minute for a request in flight to land and be listed.
	ClaimTTL = StartWindow + time.Minute
)

// A refused start is tried again at each look a few times, and then ever more rarely.
const (
	refusalsBeforeBackoff = 3
	maxStartBackoff       = 15 * time.Minute
	// maxRollbackRefusals is for cutover's own rollback, which nobody would order again. It holds up all else meanwhile.
	maxRollbackRefusals = 7
)

func (d *decider) claim(plan *Plan) {
	r := &plan.Release
	if r.Number == 0 {
		d.State.LastNumber++
		r.Number = d.State.LastNumber
	}
	r.ClaimedAt = d.observed.Now
	for _, ended := range d.Ended {
		// A slow look may find a release ended that had barely begun at the look's time. Its refresh would pass for this one's.
		r.ClaimedAt = later(r.ClaimedAt, ended.EndedAt)
	}
	r.OwnerToken = d.service.mark(*r)
	if r.Kind == KindRollback {
		r.Restores = d.imagesOf(plan.Containers())
	}
	d.saveRollbackInfo(*plan)
	if backoff := d.State.StartBackoff; backoff != nil && backoff.Fingerprint == r.Fingerprint {
		r.Revision = backoff.Revision
	}
	for _, rule := range d.service.Rules() {
		if watch := d.watch(rule); watch.Status == imageWaiting && r.Covers(rule) && slices.ContainsFunc(r.Images, watch.Image.same) {
			watch.Status = imageInRelease
			d.setWatch(rule, watch)
		}
	}
	d.State.Current, d.Start = new(*r), plan
	// Only its deployment will tell whether the platform waits for the checks, and that may end before the next look.
	d.State.Current.Unverified = !r.SkipsChecks() && d.service.MayRequestChecks()
}

func (d *decider) confirm(deploymentID string, at time.Time) {
	current := d.State.Current
	current.DeploymentID, current.StartedAt = deploymentID, at
	d.State.StartBackoff, d.State.Blocked = nil, nil
	if manual := d.State.Manual; manual != nil && manual.Number == current.Number {
		d.State.Manual = nil
	}
	d.announce(event.Started, *current, current.Status())
}

// abandonClaim undoes a claim that started nothing.
func (d *decider) abandonClaim() {
	r := *d.State.Current
	d.State.Current, r.Unverified = nil, false
	if r.isManual() {
		if manual := d.State.Manual; manual == nil || manual.Number != r.Number {
			why := reason.New(reason.Superseded, "%s superseded before it could start", r.withVerb("was", "were"))
			if i := slices.IndexFunc(d.State.DroppedDeploys, func(dropped DroppedDeploy) bool { return dropped.RequestedAt.Equal(r.RequestedAt) }); i >= 0 {
				why = d.State.DroppedDeploys[i].Reason
			}
			d.end(r, Superseded, why)
		}
		d.settleTaken(imageWaiting)
		return
	}
	if d.State.LastNumber == r.Number {
		d.State.LastNumber--
	}
	watches := slices.Collect(maps.Values(d.State.Watches))
	for _, image := range r.Images {
		if !slices.ContainsFunc(watches, func(w Watch) bool { return w.Image == image }) {
			d.end(requestFor(image, r.RequestedAt), Superseded, reason.New(reason.Superseded, "%s was superseded before it could start", image))
		}
	}
	d.settleTaken(imageWaiting)
}

func (d *decider) settleTaken(status ImageStatus) {
	for key, watch := range d.State.Watches {
		if watch.Status == imageInRelease {
			watch.Status = status
			d.State.Watches[key] = watch
		}
	}
}

// StartResult is what came of acting on a claim.
type StartResult struct {
	// OwnerToken is the claim's.
	OwnerToken string
	At         time.Time
	// Revision is set once one is registered, and DeploymentID once the deployment is created.
	Revision, DeploymentID string
	// StartError is set where no deployment was created for certain. With the code StartRefused,
	// trying again at once is unlikely to help.
	StartError *reason.Reason
}

// RecordStart brings the state up to date with an attempt. With neither a deployment nor a hindrance
// the outcome is in doubt, and the claim stays.
func RecordStart(service Service, state State, result StartResult) Decision {
	d := newDecider(service, state, Observation{Now: result.At})
	current := d.State.Current
	if current == nil || current.OwnerToken != result.OwnerToken {
		return d.Decision
	}
	current.Revision = result.Revision
	d.Changed = true
	switch {
	case current.DeploymentID != "":
		// Another invocation found the mark first.
	case result.DeploymentID != "":
		d.confirm(result.DeploymentID, result.At)
		d.State.Status = current.Status()
	case result.StartError != nil:
		d.backOff(*current, result)
		d.abandonClaim()
		givesUp := result.StartError.Code == reason.StartRefused && (current.By != byCutover || d.State.StartBackoff.Refusals >= maxRollbackRefusals)
		if manual := d.State.Manual; manual != nil && manual.Number == current.Number && givesUp {
			r := d.endManual(Failed, *result.StartError)
			d.announce(event.Failed, r, r.Reason)
			d.keepUnstarted(r)
		}
	}
	return d.Decision
}

func (d *decider) backOff(r Release, result StartResult) {
	backoff := StartBackoff{Fingerprint: r.Fingerprint, Revision: r.Revision, Reason: *result.StartError}
	if last := d.State.StartBackoff; last != nil && last.Fingerprint == r.Fingerprint {
		backoff.Refusals = last.Refusals
	}
	if result.StartError.Code == reason.StartRefused {
		backoff.Refusals++
		if extra := backoff.Refusals - refusalsBeforeBackoff; extra >= 0 {
			backoff.NotBefore = result.At.Add(min(2*time.Minute<<min(extra, 4), maxStartBackoff))
		}
		if d.carriesTemplate(r) && len(r.Images) > 0 {
			d.State.Templates.Suspect = r.Base.Number
		}
	}
	d.State.StartBackoff, d.State.Status = &backoff, backoff.Reason
}
