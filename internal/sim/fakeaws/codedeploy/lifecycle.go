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
	d.emit("START")
	if d.undoes == nil {
		if why := d.prepare(); why != nil {
			d.fail(why)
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
func (d *deployment) prepare() *problem {
	var err error
	if d.spec, err = parseAppSpec(d.text); err != nil {
		return &problem{"INVALID_REVISION", "The deployment failed because the AppSpec file that specifies the deployment configuration is missing or has an invalid configuration: " + err.Error()}
	}
	var ok bool
	if d.service, ok = d.codeDeploy.ecs.Deployable(d.names.Cluster, d.names.Service); !ok {
		return &problem{"INVALID_ECS_SERVICE", fmt.Sprintf("The ECS service %s was not found in cluster %s, or is not active.", d.names.Service, d.names.Cluster)}
	}
	d.weighted = d.routing.Type != allAtOnce || d.codeDeploy.cloud.Facts.WeightedAllAtOnce
	return d.findSides()
}

func (d *deployment) beginEvent() {
	e := d.target.Events[d.event]
	d.setEvent(e, inProgress)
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
	d.setEvent(d.target.Events[d.event], succeeded)
	d.advance()
}

// advance moves on from a lifecycle event that has succeeded.
func (d *deployment) advance() {
	d.event++
	switch {
	case d.event == len(d.target.Events):
		d.after(stepTime, d.bake)
	case d.target.Events[d.event].Name == beforeAllowTraffic && d.undoes == nil && d.BlueGreen.Ready.Action == "STOP_DEPLOYMENT":
		d.after(stepTime, d.awaitGoAhead)
	default:
		d.after(stepTime, d.beginEvent)
	}
}

func (d *deployment) install() {
	if d.undoes != nil {
		d.after(stepTime, d.endEvent)
		return
	}
	// Delete any task set that an earlier deployment left behind, or its tasks would share green's target group.
	for _, spare := range d.service.Spares() {
		spare.Delete()
	}
	replacement := d.spec.replacement
	replacement.DeploymentID, replacement.LoadBalancer.TargetGroupARN = d.ID, d.green.groupARN
	var err error
	if d.green.tasks, err = d.service.CreateTaskSet(replacement); err != nil {
		d.fail(ecsProblem(err.Error()))
		return
	}
	// Only a canary or linear deployment adds green to the production listener this early, at weight 0.
	if d.routing.Type == allAtOnce || d.route(d.pair().Production.listener(), 0) {
		d.after(installPoll, d.awaitTasks)
	}
}

func (d *deployment) awaitTasks() {
	switch {
	case d.green.tasks.Info().Steady:
		d.endEvent()
	case d.codeDeploy.cloud.Now().Sub(d.target.Events[d.event].Start.Time) >= eventTimeout:
		d.fail(&problem{"TIMEOUT", "The deployment timed out while waiting for the replacement task set to become healthy. This time out period is 60 minutes."})
	default:
		d.after(installPoll, d.awaitTasks)
	}
}

func (d *deployment) awaitGoAhead() {
	d.setTarget(ready)
	d.setStatus(ready)
	d.emit("READY")
	d.after(minutes(d.BlueGreen.Ready.Minutes), func() {
		d.abort(stopped, &problem{"TIMEOUT", "The deployment was stopped because traffic was not rerouted within the wait time."}, d.AutoRollback.covers(onStop))
	})
}

func (d *deployment) goAhead() {
	d.setTarget(inProgress)
	d.setStatus(inProgress)
	d.after(stepTime, d.beginEvent)
}

// shift moves the next increment of production traffic to green.
func (d *deployment) shift() {
	percent, hold := d.routing.after(d.percent)
	if !d.route(d.pair().Production.listener(), percent) {
		return
	}
	if d.percent = percent; percent < 100 {
		d.after(hold, d.shift)
		return
	}
	if !d.codeDeploy.cloud.Facts.LatePrimary {
		d.promote()
	}
	d.after(stepTime, d.endEvent)
}

func (d *deployment) promote() {
	d.green.tasks.MakePrimary()
	if !d.codeDeploy.cloud.Facts.ServiceTrails {
		d.service.FollowPrimary()
	}
}

// bake keeps the original task set for the termination wait. The deployment target has succeeded, but the deployment
// stays InProgress, so the group can't start another.
func (d *deployment) bake() {
	d.promote()
	d.setTarget(succeeded)
	wait := stepTime
	if terminate := d.BlueGreen.Terminate; d.undoes == nil && terminate.Action == "TERMINATE" && terminate.Minutes > 0 {
		wait = minutes(terminate.Minutes)
	}
	d.after(wait, d.succeed)
}

func (d *deployment) succeed() {
	if d.blue.tasks != nil && (d.undoes != nil || d.BlueGreen.Terminate.Action == "TERMINATE") {
		d.blue.tasks.Delete()
	}
	d.group.lastSuccessful = d
	d.end(succeeded, "SUCCESS")
}
