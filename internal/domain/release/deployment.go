package release

import (
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/ownertoken"
	"github.com/cutover/cutover/internal/domain/reason"
)

// Deployment is anyone's deployment of the service.
type Deployment struct {
	ID     string
	Owner  ownertoken.Owner
	Status DeploymentStatus
	// Error is the platform's message about a failure.
	Error string
	// ExternalCause is why the deployment failed, if that was no fault of what it deployed. Its release then waits again, so
	// the platform's Preflight must block it for as long as the cause lasts.
	ExternalCause *reason.Reason
	// Rollback is set if the platform created this deployment to undo another.
	Rollback bool
	// Restart is set if the deployment changes nothing that a release would: it creates the service, or runs the same
	// revision with other service settings.
	Restart bool
	// Unlisted is set if only the service shows that the deployment runs, so that nothing is known of whose it is.
	Unlisted bool
	// CarriedOn is set if a restart has replaced the deployment and continued it. Tasks that had the traffic then keep it, and a
	// rollback leads to those.
	CarriedOn bool
	Checks    CheckMode
	// TasksPending is set if the deployment has succeeded before all its tasks are known to run, as ECS's early success
	// allows.
	TasksPending bool
	// Pause says what a person must do for a paused deployment to go on. It is empty otherwise.
	Pause string
	// Instances holds the ids of the deployment's instances that are in service, under ChecksPerInstance.
	Instances []string
	// ReportID is the id that the hook stores its reports under, if that differs from ID.
	ReportID string
	// Revision is what the deployment deploys. It is empty if the platform doesn't say.
	Revision string
	// RollbackDue is set if the deployment failed and the platform has yet to start its rollback.
	RollbackDue bool
	// RollbackID is the id of the deployment that undoes this one.
	RollbackID     string
	Created, Ended time.Time
}

// CheckMode is how a deployment's checks get run.
type CheckMode int

const (
	// ChecksByHook means that the platform calls the hook, and waits for its answer before it shifts the traffic.
	ChecksByHook CheckMode = iota
	// ChecksOnRequest means that the platform calls no hook, and gives the new tasks traffic at once. cutover must
	// request the checks itself.
	ChecksOnRequest
	// ChecksPerInstance means that the platform calls the hook for each new instance, and puts the instance in service
	// even if no answer comes. cutover must request the checks for each instance that has no report.
	ChecksPerInstance
)

// DeploymentStatus is a platform's status, reduced to the three cases that decisions tell apart.
type DeploymentStatus int

// A stopped deployment counts as failed.
const (
	DeploymentRunning DeploymentStatus = iota
	DeploymentSucceeded
	DeploymentFailed
)

// find returns the first known deployment that matches. Live.Deployments comes first: the service was read after them, so a
// deployment that ended in between must still count as running.
func (o Observation) find(match func(Deployment) bool) (Deployment, bool) {
	for i, d := range slices.Concat(o.Live.Deployments, o.history) {
		if i >= len(o.Live.Deployments) && d.Created.After(o.Now) {
			// The history was read after the service, which may not yet show the effects of a deployment that began during
			// this reconcile.
			d.Status = DeploymentRunning
		}
		if match(d) {
			return d, true
		}
	}
	return Deployment{}, false
}

func (o Observation) deployment(id string) (Deployment, bool) {
	return o.find(func(d Deployment) bool { return d.ID == id })
}

// rollbackGrace is how long a failed deployment's rollback may take to appear. Starting a
// deployment in that gap would take its place and leave the traffic where the failure left it.
const rollbackGrace = time.Minute

// ActiveDeployment returns the deployment that keeps another from starting.
func (o Observation) ActiveDeployment() (Deployment, bool) { return o.find(o.isActive) }

func (o Observation) isActive(d Deployment) bool {
	// A deployment that ended during this reconcile may have done so after the service and its tasks were read.
	return d.Status == DeploymentRunning || o.Live.HasExtraTasks && d.Ended.After(o.Now) ||
		d.RollbackDue && o.Live.HasExtraTasks && o.Now.Before(d.Ended.Add(rollbackGrace))
}

// successorGrace is how long a deployment that has replaced another may take to be listed.
const successorGrace = 30 * time.Second

// mayBeCarriedOn reports whether a deployment that seems to have failed may only have been replaced by a restart
// which is not listed yet. That would carry it on, and put its revision live with nobody to check it.
func (o Observation) mayBeCarriedOn(d Deployment) bool {
	if d.Status != DeploymentFailed || d.Revision == "" || d.RollbackID != "" || !o.Now.Before(d.Ended.Add(successorGrace)) {
		return false
	}
	_, followed := o.find(func(next Deployment) bool {
		return next.Revision != "" && next.Revision != d.Revision && next.Created.After(d.Created)
	})
	return !followed
}
