package release

import (
	"cmp"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
)

// A rolling update calls no hook and waits for none. So the checks are asked for once its tasks run,
// and the release stays the current one until they have held, even if the deployment has ended. An instance
// refresh does call the hook, but goes on without an answer, so checks are asked for whenever one of its
// instances serves without a report.

// byCutover is who orders the rollback of a release that failed after its deployment had ended.
const byCutover = "cutover"

// unverified returns the current release's deployment, if it is cutover that must see to its checks.
func (d *decider) unverified() (Deployment, bool) {
	current := d.State.Current
	if current == nil || current.SkipsChecks() {
		return Deployment{}, false
	}
	deployment, found := d.ownDeployment()
	// ECS may finish before it acts on a stop, and tasks that keep failing are no better for that.
	condemned := deployment.Status == DeploymentSucceeded && current.Stopping != nil && current.Stopping.Code == reason.TasksFailing
	return deployment, found && (deployment.ByInstance || deployment.Unhooked && (len(d.service.Checks) > 0 || condemned)) && deployment.Status != DeploymentFailed
}

// verify asks for the checks, and acts on what they found.
func (d *decider) verify(deployment Deployment) {
	current, verdicts := d.State.Current, d.observed.CheckResults
	judged, ended := !verdicts.CheckedAt.IsZero(), deployment.Status == DeploymentSucceeded
	empty := deployment.ByInstance && len(deployment.Instances) == 0
	current.Stopping = cmp.Or(current.Stopping, verdicts.Failure)
	switch {
	case !empty || !ended || current.Stopping != nil:
	case d.observed.Live.Desired == 0:
		current.Stopping = new(reason.New(reason.ScaledToZero, "the group was scaled to zero, so there was no instance to check"))
	default:
		// Reports are found by instance, so with none left there is no objection either.
		current.Stopping = new(reason.New(reason.HookSilent, "none of its instances is in service to show that it passed the checks"))
	}
	_, busy := d.observed.ActiveDeployment()

	switch launch := d.observed.Progress.Startup; {
	case current.Stopping != nil:
		// While the service is being changed, there is no telling whether its tasks will stay.
		if ended && !busy {
			d.revert(deployment)
		}
	case judged && ended:
		d.finish(deployment)
	case judged || empty:
		current.forgetAsks()
	default:
		ready := ended && !d.awaitsTheRest(deployment) || deployment.ByInstance || launch != nil && len(launch.RunningSince) >= launch.Desired
		if current.Stopping = d.awaitChecks(ready); current.Stopping != nil {
			d.verify(deployment)
		}
	}
}

// awaitsTheRest puts the checks off until all the tasks of a deployment that has ended run. Its owner has told ECS
// that some are enough, so in the end those are checked.
func (d *decider) awaitsTheRest(deployment Deployment) bool {
	return deployment.TasksPending && d.observed.Now.Sub(deployment.Ended) < cmp.Or(time.Duration(d.service.CapacityWait), elasticCapacityWait)
}

// revert fails a release whose deployment has succeeded, and orders the way back.
func (d *decider) revert(deployment Deployment) {
	current, order := d.State.Current, d.waitingOrder()
	if back := d.lastServed(); back != nil && d.observed.Live.Revision.ID == current.Revision && (order == nil || !order.SkipsChecks()) {
		// Unlike a person's, it overrules nothing: a fix that waits still goes, after it.
		var why string
		switch current.Stopping.Code {
		case reason.StoppedByPerson:
			why = " was stopped before it had passed its checks"
		case reason.TasksFailing:
			why = " has tasks that keep failing"
		default:
			why = " failed its checks"
		}
		d.enqueue(&ManualRelease{
			Release: Release{Kind: KindRollback, Base: new(back.Ref), By: byCutover, Note: current.Subject() + why, Undoes: current.title(), RequestedAt: d.observed.Now},
			BaseID:  back.Revision, Preempts: true,
		})
	}
	// Far more than can fail while one request waits, as each failure takes a request of its own.
	const revertedKept = 20
	deployment.Status, d.State.FailedAfterSuccess = DeploymentFailed, appendKeeping(d.State.FailedAfterSuccess, deployment.ID, revertedKept)
	d.finish(deployment)
}

// abandonChecks lets an urgent order pass a release that has only its checks left to wait for. An order that
// a gate holds up leaves them to run, or the unchecked tasks would serve for as long as it waits.
func (d *decider) abandonChecks() {
	deployment, waits := d.unverified()
	if order := d.waitingOrder(); waits && deployment.Status == DeploymentSucceeded && order != nil && order.Preempts && (order.SkipsChecks() || d.gate() == nil) {
		d.State.Current.Stopping, d.RequestChecks = cmp.Or(d.State.Current.Stopping, order.stops()), false
		revision := d.State.Current.Revision
		d.revert(deployment)
		// A restart may be running, and by the time that it ends no look would know that this revision has failed.
		if d.idle() || d.observed.Live.Revision.ID == revision {
			d.serveLive()
		}
	}
}
