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
type serviceDeployment struct {
	arn     string
	service *service
	config  deploymentConfig
	target  *deployment
	sources []*deployment

	status, reason, stage                       string
	createdAt, startedAt, updatedAt, finishedAt wire.Epoch
	rollback                                    *rollback
	breakerTripped                              bool

	// The remaining fields are for the blue/green, canary and linear strategies. operations is the queue of work still
	// to do, with the current operation first.
	operations           []operation
	pairs                []groupPair
	percent, testPercent float64
	pauses               []*pause
}

type rollback struct {
	Reason      string     `json:"reason"`
	StartedAt   wire.Epoch `json:"startedAt"`
	RevisionARN string     `json:"serviceRevisionArn,omitempty"`
}

func (svc *service) newServiceDeployment(target *deployment) *serviceDeployment {
	sd := &serviceDeployment{
		arn:     svc.childARN("service-deployment", svc.ecs.cloud.ID(cloud.Upper+"abcdefghijklmnopqrstuvwxyz_-", 21)),
		service: svc, config: svc.config, target: target, sources: svc.nonPrimary(), createdAt: svc.ecs.now(),
	}
	sd.setStatus(pending, "")
	return sd
}

func (sd *serviceDeployment) now() time.Time { return sd.service.ecs.cloud.Now() }

func (sd *serviceDeployment) ended() bool { return !sd.finishedAt.IsZero() }

func (sd *serviceDeployment) listed() bool { return sd.now().Sub(sd.createdAt.Time) >= listingDelay }

func (sd *serviceDeployment) setStatus(status, reason string) {
	sd.status, sd.reason = status, reason
	sd.notifyWatchers("", sd.percent)
}

func (sd *serviceDeployment) notifyWatchers(stage string, percent float64) {
	svc := sd.service
	sd.updatedAt = svc.ecs.now()
	for _, watcher := range svc.ecs.watchers {
		watcher(Step{
			Cluster: svc.cluster.Name, Service: svc.Name, DeploymentARN: sd.arn, TaskDefinition: sd.target.requested.TaskDefinition,
			Strategy: sd.config.Strategy, Stage: stage, Status: sd.status, Reason: sd.reason, Percent: percent,
		})
	}
}

func (sd *serviceDeployment) end(status, reason string) {
	sd.finishedAt, sd.stage, sd.operations = sd.service.ecs.now(), "", nil
	sd.setStatus(status, reason)
}

// advance makes whatever progress is due at this tick.
func (sd *serviceDeployment) advance() {
	svc := sd.service
	switch b := sd.config.Breaker; {
	case sd.status == pending:
		if sd.now().Sub(sd.createdAt.Time) >= beginDelay {
			sd.begin()
		}
	case sd.status == rollbackRequested && (sd.config.shiftsTraffic() || sd.breakerTripped || sd.now().Sub(sd.rollback.StartedAt.Time) >= svc.ecs.rollbackLag):
		sd.beginRollback()
	case sd.status == rollbackRequested:
		if svc.roll() {
			sd.rollback = nil
			sd.succeed()
		}
	case b.Enable && svc.primary().replicas.failures >= b.threshold(*svc.DesiredCount):
		sd.tripBreaker()
	case sd.config.shiftsTraffic():
		sd.runOperations()
	case svc.roll():
		sd.succeed()
	}
}

func (sd *serviceDeployment) begin() {
	sd.startedAt = sd.service.ecs.now()
	sd.setStatus(inProgress, "")
	sd.target.emitStateChange()
	if sd.config.shiftsTraffic() {
		sd.beginStages()
	} else {
		sd.service.chooseRollingGroups(sd.target)
	}
}

func (sd *serviceDeployment) succeed() {
	svc := sd.service
	d := svc.primary()
	d.setState(completed, "ECS deployment "+d.id+" completed.")
	svc.lastGood = d
	svc.addEvent("(deployment %s) deployment completed.", d.id)
	svc.addEvent("has reached a steady state.")
	if sd.rollback != nil {
		sd.end(rollbackSuccessful, sd.reason)
	} else {
		if svc.ecs.cloud.Facts.SwapsTargetGroups {
			d.swapGroups()
		}
		sd.end(successful, "")
	}
	d.emitStateChange()
}

// tripBreaker fails the deployment as the circuit breaker does. It is the only failure for which AWS promises an event.
func (sd *serviceDeployment) tripBreaker() {
	d := sd.service.primary()
	sd.breakerTripped = true
	sd.halt(d, "ECS deployment circuit breaker: tasks failed to start.")
	sd.service.addEvent("(deployment %s) deployment failed: tasks failed to start.", d.id)
	d.emitStateChange()
	if sd.config.Breaker.Rollback {
		sd.fail("the circuit breaker threshold was exceeded")
	} else {
		sd.end(stopped, "Service deployment failed because the circuit breaker threshold was exceeded.")
	}
}

// halt marks a deployment FAILED, after which the deployment starts no tasks.
func (sd *serviceDeployment) halt(d *deployment, reason string) {
	if d.state != failed {
		d.setState(failed, reason)
	}
	d.replicas.halted = true
}

// fail requests a rollback. If a rollback has already been requested, it ends the service deployment as
// ROLLBACK_FAILED.
func (sd *serviceDeployment) fail(cause string) {
	if sd.rollback != nil {
		reason := "Service deployment rollback failed because " + cause + "."
		sd.halt(sd.service.primary(), reason)
		sd.end(rollbackFailed, reason)
		return
	}
	reason := "Service deployment rolled back because " + cause + "."
	sd.rollback, sd.operations = &rollback{Reason: reason, StartedAt: sd.service.ecs.now()}, nil
	if good := sd.service.lastGood; good != nil {
		sd.rollback.RevisionARN = good.revisionARN()
	}
	sd.setStatus(rollbackRequested, reason)
}

func (sd *serviceDeployment) beginRollback() {
	svc, good := sd.service, sd.service.lastGood
	sd.halt(sd.target, sd.reason)
	if good == nil {
		sd.end(rollbackFailed, "No rollback candidate was found to run the rollback.")
		return
	}
	reason := "ECS deployment rolling back to deploymentId " + good.id + "."
	if sd.breakerTripped {
		reason = "ECS deployment circuit breaker: rolling back to deploymentId " + good.id + "."
	}
	good.setState(inProgress, reason)
	good.replicas.failures, good.replicas.halted = 0, false
	svc.makePrimary(good)
	svc.addEvent("rolling back to deployment %s.", good.id)
	sd.setStatus(rollbackInProgress, sd.reason)
	good.emitStateChange()
	if sd.config.shiftsTraffic() {
		sd.operations = sd.rollbackOperations()
	}
}
