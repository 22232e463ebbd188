package codedeploy

import (
	"fmt"
	"time"
)

// These are the lifecycle events of an ECS deployment, in order.
const (
	beforeInstall         = "BeforeInstall"
	install               = "Install"
	afterInstall          = "AfterInstall"
	allowTestTraffic      = "AllowTestTraffic"
	afterAllowTestTraffic = "AfterAllowTestTraffic"
	beforeAllowTraffic    = "BeforeAllowTraffic"
	allowTraffic          = "AllowTraffic"
	afterAllowTraffic     = "AfterAllowTraffic"
)

const (
	startDelay = 2 * time.Second
	// stepTime is how long a step takes if it has nothing to wait for. It is also the gap between steps.
	stepTime      = 500 * time.Millisecond
	installPoll   = 15 * time.Second
	eventTimeout  = time.Hour
	rollbackDelay = 3 * time.Second
)

func (d *deployment) start() {
	d.StartTime = d.codeDeploy.now()
	d.setStatus(inProgress)
	d.emitStateChange("START")
	if d.rollbackOf == nil {
		if errorInfo := d.prepare(); errorInfo != nil {
			d.fail(errorInfo)
			return
		}
	}
	events := []string{beforeInstall, install, afterInstall}
	if d.pair().Test.listener() != "" {
		events = append(events, allowTestTraffic, afterAllowTestTraffic)
	}
	d.target = d.newTarget(append(events, beforeAllowTraffic, allowTraffic, afterAllowTraffic))
	d.after(stepTime, d.beginEvent)
}

// prepare parses the AppSpec, and finds the ECS service and the target groups. AWS makes these checks only after
// CreateDeployment has returned the id.
func (d *deployment) prepare() *errorInformation {
	var err error
	if d.spec, err = parseAppSpec(d.appSpecText); err != nil {
		return &errorInformation{"INVALID_REVISION", "The deployment failed because the AppSpec file that specifies the deployment configuration is missing or has an invalid configuration: " + err.Error()}
	}
	var ok bool
	if d.service, ok = d.codeDeploy.ecs.CodeDeployService(d.serviceRef.Cluster, d.serviceRef.Service); !ok {
		return &errorInformation{"INVALID_ECS_SERVICE", fmt.Sprintf("The ECS service %s was not found in cluster %s, or is not active.", d.serviceRef.Service, d.serviceRef.Cluster)}
	}
	d.weighted = d.routing.Type != allAtOnce || d.codeDeploy.cloud.Facts.WeightedAllAtOnce
	return d.findEnvironments()
}

func (d *deployment) beginEvent() {
	e := d.target.Events[d.eventIndex]
	d.setEventStatus(e, inProgress)
	switch e.Name {
	case install:
		d.install()
	case allowTestTraffic:
		if d.route(d.pair().Test.listener(), 100) {
			d.after(stepTime, d.endEvent)
		}
	case allowTraffic:
		d.shift()
	default:
		d.callHook(e)
	}
}

func (d *deployment) endEvent() {
	d.setEventStatus(d.target.Events[d.eventIndex], succeeded)
	d.advance()
}

// advance moves on from a lifecycle event that has succeeded.
func (d *deployment) advance() {
	d.eventIndex++
	switch {
	case d.eventIndex == len(d.target.Events):
		d.after(stepTime, d.bake)
	case d.target.Events[d.eventIndex].Name == beforeAllowTraffic && d.rollbackOf == nil && d.BlueGreen.Ready.Action == "STOP_DEPLOYMENT":
		d.after(stepTime, d.awaitContinue)
	default:
		d.after(stepTime, d.beginEvent)
	}
}

func (d *deployment) install() {
	if d.rollbackOf != nil {
		d.after(stepTime, d.endEvent)
		return
	}
	// Delete any task set that an earlier deployment left behind, or its tasks would share green's target group.
	for _, leftover := range d.service.ActiveTaskSets() {
		leftover.Delete()
	}
	replacement := d.spec.replacement
	replacement.DeploymentID, replacement.LoadBalancer.TargetGroupARN = d.ID, d.green.groupARN
	var err error
	if d.green.taskSet, err = d.service.CreateTaskSet(replacement); err != nil {
		d.fail(ecsUpdateError(err.Error()))
		return
	}
	// Only a canary or linear deployment adds green to the production listener this early, at weight 0.
	if d.routing.Type == allAtOnce || d.route(d.pair().Production.listener(), 0) {
		d.after(installPoll, d.awaitTasks)
	}
}

func (d *deployment) awaitTasks() {
	switch {
	case d.green.taskSet.Info().Steady:
		d.endEvent()
	case d.codeDeploy.cloud.Now().Sub(d.target.Events[d.eventIndex].Start.Time) >= eventTimeout:
		d.fail(&errorInformation{"TIMEOUT", "The deployment timed out while waiting for the replacement task set to become healthy. This time out period is 60 minutes."})
	default:
		d.after(installPoll, d.awaitTasks)
	}
}

func (d *deployment) awaitContinue() {
	d.setTargetStatus(ready)
	d.setStatus(ready)
	d.emitStateChange("READY")
	d.after(minutes(d.BlueGreen.Ready.Minutes), func() {
		d.abort(stopped, &errorInformation{"TIMEOUT", "The deployment was stopped because traffic was not rerouted within the wait time."}, d.AutoRollback.covers(onStop))
	})
}

func (d *deployment) resume() {
	d.setTargetStatus(inProgress)
	d.setStatus(inProgress)
	d.after(stepTime, d.beginEvent)
}

// shift moves the next increment of production traffic to green.
func (d *deployment) shift() {
	percent, interval := d.routing.nextShift(d.percent)
	if !d.route(d.pair().Production.listener(), percent) {
		return
	}
	if d.percent = percent; percent < 100 {
		d.after(interval, d.shift)
		return
	}
	if !d.codeDeploy.cloud.Facts.LatePrimary {
		d.promote()
	}
	d.after(stepTime, d.endEvent)
}

func (d *deployment) promote() {
	d.green.taskSet.MakePrimary()
	if !d.codeDeploy.cloud.Facts.LateServiceUpdate {
		d.service.FollowPrimary()
	}
}

// bake keeps the original task set for the termination wait. The deployment target has succeeded, but the deployment
// stays InProgress, so the group can't start another.
func (d *deployment) bake() {
	d.promote()
	d.setTargetStatus(succeeded)
	wait := stepTime
	if terminate := d.BlueGreen.Terminate; d.rollbackOf == nil && terminate.Action == "TERMINATE" && terminate.Minutes > 0 {
		wait = minutes(terminate.Minutes)
	}
	d.after(wait, d.succeed)
}

func (d *deployment) succeed() {
	if d.blue.taskSet != nil && (d.rollbackOf != nil || d.BlueGreen.Terminate.Action == "TERMINATE") {
		d.blue.taskSet.Delete()
	}
	d.group.lastSuccessful = d
	d.end(succeeded, "SUCCESS")
}
