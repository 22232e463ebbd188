package ecs

import (
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const (
	successful         = "SUCCESSFUL"
	rollbackRequested  = "ROLLBACK_REQUESTED"
	rollbackInProgress = "ROLLBACK_IN_PROGRESS"
	rollbackSuccessful = "ROLLBACK_SUCCESSFUL"
	rollbackFailed     = "ROLLBACK_FAILED"

	// A new service deployment is unknown to the API for listingDelay, and is PENDING for beginDelay.
	listingDelay = 2 * time.Second
	beginDelay   = 3 * time.Second
)

// Step reports a change of status or lifecycle stage in a service deployment.
type Step struct {
	Cluster, Service string
	// DeploymentARN is the service deployment's ARN, and TaskDefinition is the revision that it set out to deploy.
	DeploymentARN, TaskDefinition string
	// Strategy is ROLLING, BLUE_GREEN, CANARY or LINEAR.
	Strategy string
	// Stage is the lifecycle stage that begins. It is empty if the step is a change of status.
	Stage string
	// Status is the service deployment's status, such as IN_PROGRESS or ROLLBACK_SUCCESSFUL, and Reason is its
	// statusReason.
	Status, Reason string
	// Percent is the new tasks' share of production traffic. In PRODUCTION_TRAFFIC_SHIFT it is the share that they are
	// about to get.
	Percent float64
}

// Watch registers a function that is called, with the lock held, at every step. The caller holds the lock.
func (s *Service) Watch(watcher func(Step)) { s.watchers = append(s.watchers, watcher) }

// serviceDeployment is what DescribeServiceDeployments shows: the change to a target deployment, and the rollback if
// that change fails.
type rollout struct {
	arn      string
	service  *service
	strategy strategy
	target   *deployment
	sources  []*deployment

	status, reason, stage                       string
	createdAt, startedAt, updatedAt, finishedAt wire.Epoch
	rollback                                    *rollback
	tripped                                     bool

	// The remaining fields are for the blue/green, canary and linear strategies. operations is the queue of work still
	// to do, with the current operation first.
	moves         []move
	pairs         []pair
	percent, test float64
	pauses        []*pause
}

type rollback struct {
	Reason      string     `json:"reason"`
	StartedAt   wire.Epoch `json:"startedAt"`
	RevisionARN string     `json:"serviceRevisionArn,omitempty"`
}

func (svc *service) newRollout(target *deployment) *rollout {
	r := &rollout{
		arn:     svc.childARN("service-deployment", svc.ecs.cloud.ID(cloud.Upper+"abcdefghijklmnopqrstuvwxyz_-", 21)),
		service: svc, strategy: svc.strategy, target: target, sources: svc.others(), createdAt: svc.ecs.now(),
	}
	r.setStatus(pending, "")
	return r
}

func (r *rollout) now() time.Time { return r.service.ecs.cloud.Now() }

func (r *rollout) ended() bool { return !r.finishedAt.IsZero() }

func (r *rollout) listed() bool { return r.now().Sub(r.createdAt.Time) >= listingDelay }

func (r *rollout) setStatus(status, reason string) {
	r.status, r.reason = status, reason
	r.tell("", r.percent)
}

func (r *rollout) tell(stage string, percent float64) {
	svc := r.service
	r.updatedAt = svc.ecs.now()
	for _, watcher := range svc.ecs.watchers {
		watcher(Step{
			Cluster: svc.cluster.Name, Service: svc.Name, DeploymentARN: r.arn, TaskDefinition: r.target.asked.TaskDefinition,
			Strategy: r.strategy.Strategy, Stage: stage, Status: r.status, Reason: r.reason, Percent: percent,
		})
	}
}

func (r *rollout) end(status, reason string) {
	r.finishedAt, r.stage, r.moves = r.service.ecs.now(), "", nil
	r.setStatus(status, reason)
}

// advance makes whatever progress is due at this tick.
func (r *rollout) advance() {
	svc := r.service
	switch b := r.strategy.Breaker; {
	case r.status == pending:
		if r.now().Sub(r.createdAt.Time) >= beginDelay {
			r.begin()
		}
	case r.status == rollbackRequested && (r.strategy.native() || r.tripped || r.now().Sub(r.rollback.StartedAt.Time) >= svc.ecs.rollbackLag):
		r.beginRollback()
	case r.status == rollbackRequested:
		if svc.roll() {
			r.rollback = nil
			r.succeed()
		}
	case b.Enable && svc.primary().fleet.failures >= b.threshold(*svc.DesiredCount):
		r.trip()
	case r.strategy.native():
		r.makeMove()
	case svc.roll():
		r.succeed()
	}
}

func (r *rollout) begin() {
	r.startedAt = r.service.ecs.now()
	r.setStatus(inProgress, "")
	r.target.announce()
	if r.strategy.native() {
		r.beginNative()
	} else {
		r.service.placeRolling(r.target)
	}
}

func (r *rollout) succeed() {
	svc := r.service
	d := svc.primary()
	d.setState(completed, "ECS deployment "+d.id+" completed.")
	svc.lastGood = d
	svc.note("(deployment %s) deployment completed.", d.id)
	svc.note("has reached a steady state.")
	if r.rollback != nil {
		r.end(rollbackSuccessful, r.reason)
	} else {
		if svc.ecs.cloud.Facts.SwapsTargetGroups {
			d.swapGroups()
		}
		r.end(successful, "")
	}
	d.announce()
}

// tripBreaker fails the deployment as the circuit breaker does. It is the only failure for which AWS promises an event.
func (r *rollout) trip() {
	d := r.service.primary()
	r.tripped = true
	r.halt(d, "ECS deployment circuit breaker: tasks failed to start.")
	r.service.note("(deployment %s) deployment failed: tasks failed to start.", d.id)
	d.announce()
	if r.strategy.Breaker.Rollback {
		r.fail("the circuit breaker threshold was exceeded")
	} else {
		r.end(stopped, "Service deployment failed because the circuit breaker threshold was exceeded.")
	}
}

// halt marks a deployment FAILED, after which the deployment starts no tasks.
func (r *rollout) halt(d *deployment, reason string) {
	if d.state != failed {
		d.setState(failed, reason)
	}
	d.fleet.halted = true
}

// fail requests a rollback. If a rollback has already been requested, it ends the service deployment as
// ROLLBACK_FAILED.
func (r *rollout) fail(cause string) {
	if r.rollback != nil {
		reason := "Service deployment rollback failed because " + cause + "."
		r.halt(r.service.primary(), reason)
		r.end(rollbackFailed, reason)
		return
	}
	reason := "Service deployment rolled back because " + cause + "."
	r.rollback, r.moves = &rollback{Reason: reason, StartedAt: r.service.ecs.now()}, nil
	if good := r.service.lastGood; good != nil {
		r.rollback.RevisionARN = good.revisionARN()
	}
	r.setStatus(rollbackRequested, reason)
}

func (r *rollout) beginRollback() {
	svc, good := r.service, r.service.lastGood
	r.halt(r.target, r.reason)
	if good == nil {
		r.end(rollbackFailed, "No rollback candidate was found to run the rollback.")
		return
	}
	reason := "ECS deployment rolling back to deploymentId " + good.id + "."
	if r.tripped {
		reason = "ECS deployment circuit breaker: rolling back to deploymentId " + good.id + "."
	}
	good.setState(inProgress, reason)
	good.fleet.failures, good.fleet.halted = 0, false
	svc.makePrimary(good)
	svc.note("rolling back to deployment %s.", good.id)
	r.setStatus(rollbackInProgress, r.reason)
	good.announce()
	if r.strategy.native() {
		r.moves = r.movesBack()
	}
}
