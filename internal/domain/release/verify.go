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
	keepsCrashing := deployment.Status == DeploymentSucceeded && current.Stopping != nil && current.Stopping.Code == reason.TasksFailing
	return deployment, found && (deployment.ByInstance || deployment.Unhooked && (len(d.service.Checks) > 0 || keepsCrashing)) && deployment.Status != DeploymentFailed
}

// verify asks for the checks, and acts on what they found.
func (d *decider) verify(deployment Deployment) {
	current, results := d.State.Current, d.observed.CheckResults
	judged, ended := !results.CheckedAt.IsZero(), deployment.Status == DeploymentSucceeded
	empty := deployment.ByInstance && len(deployment.Instances) == 0
	current.Stopping = cmp.Or(current.Stopping, results.Failure)
	switch {
	case !empty || !ended || current.Stopping != nil:
	case d.observed.Live.Desired == 0:
		current.Stopping = new(reason.New(reason.ScaledToZero, "the group was scaled to zero, so there was no instance to check"))
	default:
		// Reports are found by instance, so with none left there is no objection either.
		current.Stopping = new(reason.New(reason.HookSilent, "none of its instances is in service to show that it passed the checks"))
	}
	_, busy := d.observed.ActiveDeployment()

	switch startup := d.observed.Progress.Startup; {
	case current.Stopping != nil:
		// While the service is being changed, there is no telling whether its tasks will stay.
		if ended && !busy {
			d.failAfterSuccess(deployment)
		}
	case judged && ended:
		d.finish(deployment)
	case judged || empty:
		current.resetCheckRequests()
	default:
		ready := ended && !d.awaitsPendingTasks(deployment) || deployment.ByInstance || startup != nil && len(startup.RunningSince) >= startup.Desired
		if current.Stopping = d.awaitChecks(ready); current.Stopping != nil {
			d.verify(deployment)
		}
	}
}

// awaitsPendingTasks puts the checks off until all the tasks of a deployment that has ended run. Its owner has told ECS
// that some are enough, so in the end those are checked.
func (d *decider) awaitsPendingTasks(deployment Deployment) bool {
	return deployment.TasksPending && d.observed.Now.Sub(deployment.Ended) < cmp.Or(time.Duration(d.service.CapacityWait), elasticCapacityWait)
}

// failAfterSuccess fails a release whose deployment has succeeded, and orders the way back.
func (d *decider) failAfterSuccess(deployment Deployment) {
	current, manual := d.State.Current, d.waitingManual()
	if rollback := d.defaultRollbackTarget(); rollback != nil && d.observed.Live.Revision.ID == current.Revision && (manual == nil || !manual.SkipsChecks()) {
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
			Release: Release{Kind: KindRollback, Base: new(rollback.Ref), By: byCutover, Note: current.Subject() + why, Undoes: current.title(), RequestedAt: d.observed.Now},
			BaseID:  rollback.Revision, Preempts: true,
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
	if manual := d.waitingManual(); waits && deployment.Status == DeploymentSucceeded && manual != nil && manual.Preempts && (manual.SkipsChecks() || d.gate() == nil) {
		d.State.Current.Stopping, d.RequestChecks = cmp.Or(d.State.Current.Stopping, manual.stopReason()), false
		revision := d.State.Current.Revision
		d.failAfterSuccess(deployment)
		// A restart may be running, and by the time that it ends no look would know that this revision has failed.
		if d.idle() || d.observed.Live.Revision.ID == revision {
			d.recordLiveRevision()
		}
	}
}
