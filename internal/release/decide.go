package release

import (
	"reflect"
	"time"

	"github.com/cutover/cutover/internal/reason"
	"github.com/cutover/cutover/shared/config"
)

// Decision is the next state, and what goes with storing it.
type Decision struct {
	State State
	// Changed says whether State is worth storing.
	Changed bool
	// Ended holds the releases that ended, for the history.
	Ended []Release
	// Notes are worth a log line but change nothing.
	Notes []reason.Reason
	// Start is the deployment to start once State, which claims it, is stored.
	Start *Plan
	// Stop is the id of a deployment to stop and roll back.
	Stop string
}

// draft is a decision in the making.
type draft struct {
	Decision
	service Service
	seen    Observation
	// firstSight is set where the service has never been looked at.
	firstSight bool
	// requeued is set where a release went back to waiting after Needed was asked, so that what
	// starting it would need has not been read.
	requeued bool
}

func newDraft(service Service, state State, seen Observation) *draft {
	return &draft{Decision: Decision{State: state.clone()}, service: service, seen: seen, firstSight: state.LookedAt.IsZero()}
}

// Decide brings the state up to date with an observation, and says what to start.
func Decide(service Service, state State, seen Observation) Decision {
	d := newDraft(service, state, seen)
	d.followCurrent()
	d.stopIfStalled()
	d.noteImages()
	d.noteFamily()
	d.noteAbsence()
	d.yieldToOthers()
	d.State.Status = d.choose()

	d.State.Landmark = seen.Live.Generation
	if running, ok := seen.occupant(); ok {
		d.State.Landmark += " " + running.ID
	}
	d.Changed = !reflect.DeepEqual(d.State, state) || d.firstSight
	d.State.LookedAt = seen.Now
	return d.Decision
}

// Needs is what Decide must know beyond the first readings. An idle service needs nothing.
type Needs struct {
	// HistorySince, unless zero, asks for the deployments created since then, and for the lease.
	HistorySince time.Time
	// RunningDigests asks which digest each live container runs.
	RunningDigests bool
	Ground         bool
	// ProgressOf and ObjectionTo each name a deployment, or are empty.
	ProgressOf, ObjectionTo string
}

// Needed says what else to observe before calling Decide.
func Needed(service Service, state State, seen Observation) Needs {
	d := newDraft(service, state, seen)
	var needs Needs
	reach := func(t time.Time) {
		// The margin covers the difference between our clock and the platform's.
		if t = t.Add(-10 * time.Second); needs.HistorySince.IsZero() || t.Before(needs.HistorySince) {
			needs.HistorySince = t
		}
	}
	if current := state.Current; current != nil && current.DeploymentID == "" {
		reach(current.ClaimedAt)
		reach(current.RequestedAt)
	} else {
		// A release that has just failed may leave its template waiting again.
		d.followCurrent()
		if d.State.Current != nil {
			needs.ProgressOf = current.DeploymentID
		} else if current != nil && d.Ended[0].Outcome == Failed {
			needs.ObjectionTo = current.DeploymentID
		}
	}
	d.noteImages()
	d.noteFamily()
	for _, watch := range d.State.Watches {
		if watch.Standing == waiting {
			reach(watch.Since)
		}
	}
	if template := d.waitingTemplate(); template != nil {
		reach(template.Registered)
	}
	needs.RunningDigests = !needs.HistorySince.IsZero() && d.keepsMovingTag()
	needs.Ground = !needs.HistorySince.IsZero() && needs.ProgressOf == "" && seen.Live.Exists && seen.Live.Obstacle == nil
	return needs
}

// choose claims a release if one may start, and says where the service stands.
func (d *draft) choose() reason.Reason {
	live := d.seen.Live
	occupant, busy := d.seen.occupant()
	if live.Exists && !busy && d.State.Current == nil {
		d.dropWhatIsLive()
	}
	wanted := d.wanted()
	switch current := d.State.Current; {
	case current != nil && current.DeploymentID == "":
		return startingStatus(*current)
	case !live.Exists:
		return reason.New(reason.ServiceAbsent, "ECS has no service %s in cluster %s", d.service.ECS.Service, d.service.ECS.Cluster)
	case current != nil && current.Stopping != nil:
		return *current.Stopping
	case current != nil && wanted == "":
		return deployingStatus(*current)
	case current != nil:
		return busyStatus(wanted, current.DeploymentID)
	case live.Obstacle != nil:
		return *live.Obstacle
	case wanted == "" && d.missingRepository() != "":
		return reason.New(reason.NoRepository, "ECR has no repository %s", d.missingRepository())
	case d.firstSight && d.seen.Push == nil:
		return reason.New(reason.FirstSeen, "noted where the service stands, and deployed nothing")
	case wanted == "":
		return d.idleStatus()
	case busy:
		return busyStatus(wanted, occupant.ID)
	case live.Desired == 0 || d.requeued:
		return reason.New(reason.ScaledToZero, "%s waits: the service wants no tasks", wanted)
	}

	plan, unplaced := d.plan()
	setback := d.State.Setback
	switch {
	case plan == nil:
		return unplaced
	case d.service.Mode == config.ModeObserve:
		return reason.New(reason.ObserveOnly, "would deploy %s", plan.Release.Subject())
	case d.seen.Ground.Obstacle != nil:
		return *d.seen.Ground.Obstacle
	case d.seen.Now.Before(d.seen.Lease.Until()):
		return reason.New(reason.TerraformLease, "%s waits for a Terraform apply that is changing the routes, until %s at the latest", wanted, d.seen.Lease.Until().Format(time.RFC3339))
	case setback != nil && setback.Fingerprint == plan.Release.Fingerprint && d.seen.Now.Before(setback.NotBefore):
		return setback.Reason
	}
	d.claim(plan)
	return startingStatus(plan.Release)
}

// idleStatus keeps showing a failure until something else happens, since it waits for a person.
func (d *draft) idleStatus() reason.Reason {
	for i := len(d.Ended) - 1; i >= 0; i-- {
		if d.Ended[i].Outcome == Failed {
			return d.Ended[i].Reason
		}
	}
	if status := d.State.Status; len(d.Ended) == 0 && (status.Code == reason.DeploymentFailed || status.Code == reason.FirstSeen) {
		return status
	}
	return reason.New(reason.UpToDate, "nothing waits to be deployed")
}

func (d *draft) missingRepository() string {
	for _, rule := range d.service.Rules() {
		if d.seen.Candidates[rule.Key()].NoRepository {
			return rule.Repository.String()
		}
	}
	return ""
}

// wanted says what waits, or is empty.
func (d *draft) wanted() string {
	var all Release
	for _, rule := range d.waitingRules() {
		all.Images = append(all.Images, d.State.Watches[rule.Key()].Image)
	}
	if template := d.waitingTemplate(); template != nil {
		all.Template = &Template{template.Family, template.Number}
	}
	return all.Subject()
}

// end files a release in the history. One that was never claimed gets its number now.
func (d *draft) end(r Release, outcome Outcome, why reason.Reason) {
	if r.Number == 0 {
		d.State.Count++
		r.Number = d.State.Count
	}
	if r.EndedAt.IsZero() {
		r.EndedAt = d.seen.Now
	}
	r.Outcome, r.Reason = outcome, why
	d.Ended = append(d.Ended, r)
}

func startingStatus(r Release) reason.Reason {
	return reason.New(reason.Starting, "release %d is starting: %s", r.Number, r.Subject())
}

func deployingStatus(r Release) reason.Reason {
	return reason.New(reason.Deploying, "release %d is deploying as %s: %s", r.Number, r.DeploymentID, r.Subject())
}

func busyStatus(wanted, deploymentID string) reason.Reason {
	return reason.New(reason.GroupBusy, "%s waits for deployment %s", wanted, deploymentID)
}
