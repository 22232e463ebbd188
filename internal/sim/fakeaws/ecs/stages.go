package ecs

import (
	"math"
	"slices"
	"time"
)

const (
	reconcileService    = "RECONCILE_SERVICE"
	preScaleUp          = "PRE_SCALE_UP"
	scaleUp             = "SCALE_UP"
	postScaleUp         = "POST_SCALE_UP"
	testShift           = "TEST_TRAFFIC_SHIFT"
	postTestShift       = "POST_TEST_TRAFFIC_SHIFT"
	preProductionShift  = "PRE_PRODUCTION_TRAFFIC_SHIFT"
	productionShift     = "PRODUCTION_TRAFFIC_SHIFT"
	postProductionShift = "POST_PRODUCTION_TRAFFIC_SHIFT"
	bakeTime            = "BAKE_TIME"
	cleanUp             = "CLEAN_UP"

	// stageTime is the shortest time that a lifecycle stage takes. stageTimeout is how long SCALE_UP waits for healthy
	// tasks.
	stageTime    = 2 * time.Second
	stageTimeout = 24 * time.Hour
)

// operation is one piece of work in a blue/green, canary or linear deployment. It is called at each tick until it
// reports that it is done.
type operation func() (done bool)

func (sd *serviceDeployment) runOperations() {
	// The deployments that serve traffic, or are about to, follow the service's desired count.
	for _, d := range []*deployment{sd.service.lastGood, sd.service.primary()} {
		if d != nil && d.replicas.desired > 0 {
			d.resize(*sd.service.DesiredCount)
		}
	}
	for len(sd.operations) > 0 {
		// An operation that fails the service deployment clears the queue.
		if !sd.operations[0]() || len(sd.operations) == 0 {
			return
		}
		sd.operations = sd.operations[1:]
	}
	sd.succeed()
}

// isFirst reports that there is no good deployment to take the traffic from, as in a new service.
func (sd *serviceDeployment) isFirst() bool { return sd.service.lastGood == nil }

func (sd *serviceDeployment) beginStages() {
	if len(sd.service.nonPrimary()) > 1 || sd.isFirst() && len(sd.service.nonPrimary()) > 0 {
		sd.operations = sd.stageOf(reconcileService, sd.reconcile())
	}
	sd.operations = append(sd.operations, func() bool {
		if err := sd.chooseGreenGroups(); err != nil {
			sd.fail(err.Error())
			return false
		}
		sd.operations = append(sd.operations, sd.forwardOperations()...)
		return true
	})
}

func (sd *serviceDeployment) forwardOperations() []operation {
	operations := slices.Concat(
		sd.stageOf(preScaleUp),
		sd.stageOf(scaleUp, sd.scaleUpAndWait(sd.target)),
		sd.stageOf(postScaleUp),
	)
	if sd.hasTestStages() {
		operations = slices.Concat(operations, sd.shift(testShift, 100), sd.stageOf(postTestShift))
	}
	percents, pause := sd.increments()
	before := 0.0
	for _, percent := range percents {
		operations = slices.Concat(operations, sd.stageAt(preProductionShift, before), sd.shift(productionShift, percent))
		if before = percent; percent < 100 {
			operations = append(operations, sd.wait(pause))
		}
	}
	bake := time.Duration(sd.config.BakeTimeInMinutes) * time.Minute
	if sd.isFirst() {
		bake = 0
	}
	return slices.Concat(operations, sd.stageOf(postProductionShift), sd.stageOf(bakeTime, sd.wait(bake)), sd.stageOf(cleanUp, sd.stopNonPrimary))
}

func (sd *serviceDeployment) rollbackOperations() (operations []operation) {
	if good := sd.service.primary(); good.replicas.desired == 0 {
		operations = sd.stageOf(scaleUp, sd.scaleUpAndWait(good))
	}
	operations = append(operations, sd.shift(productionShift, 0)...)
	if sd.hasTestStages() {
		operations = append(operations, sd.shift(testShift, 0)...)
	}
	return append(operations, sd.stageOf(cleanUp, sd.stopNonPrimary)...)
}

func (sd *serviceDeployment) hasTestStages() bool {
	return !sd.service.ecs.cloud.Facts.SkipsTestStages || slices.ContainsFunc(sd.pairs, func(p groupPair) bool { return p.TestRule != "" })
}

// increments returns the new revision's production weight at each shift, and the wait after each shift but the last.
func (sd *serviceDeployment) increments() (percents []float64, pause time.Duration) {
	switch config := sd.config; {
	case sd.isFirst():
	case config.Strategy == canary && config.Canary.Percent < 100:
		percents, pause = []float64{config.Canary.Percent}, time.Duration(config.Canary.Minutes)*time.Minute
	case config.Strategy == linear:
		step := math.Round(config.Linear.Percent * 10)
		for tenths := step; tenths < 1000; tenths += step {
			percents = append(percents, tenths/10)
		}
		pause = time.Duration(config.Linear.Minutes) * time.Minute
	}
	return append(percents, 100), pause
}

// stageOf returns the operations that enter a lifecycle stage, run its hooks and then do its work.
func (sd *serviceDeployment) stageOf(stage string, work ...operation) []operation {
	return sd.stageAt(stage, 0, work...)
}

// stageAt is stageOf for a stage whose hooks are sent the weight that the new revision has by then.
func (sd *serviceDeployment) stageAt(stage string, percent float64, work ...operation) []operation {
	enter := once(func() { sd.enter(stage, sd.percent) })
	return slices.Concat([]operation{enter}, sd.hooks(stage, percent), work, []operation{sd.wait(stageTime)})
}

// shift returns the operations of TEST_TRAFFIC_SHIFT or PRODUCTION_TRAFFIC_SHIFT.
func (sd *serviceDeployment) shift(stage string, percent float64) []operation {
	enter, setWeights := once(func() { sd.enter(stage, percent) }), once(func() { sd.shiftProduction(percent) })
	if stage == testShift {
		enter, setWeights = once(func() { sd.enter(stage, sd.percent) }), once(func() { sd.shiftTest(percent) })
	}
	if sd.service.ecs.cloud.Facts.HooksBeforeShift {
		return slices.Concat([]operation{enter}, sd.hooks(stage, percent), []operation{setWeights, sd.wait(stageTime)})
	}
	return slices.Concat([]operation{enter, setWeights}, sd.hooks(stage, percent), []operation{sd.wait(stageTime)})
}

func (sd *serviceDeployment) enter(stage string, percent float64) {
	// A hook can name PRE_PRODUCTION_TRAFFIC_SHIFT, but it is not a value of lifecycleStage in
	// DescribeServiceDeployments.
	if sd.stage = stage; stage == preProductionShift {
		sd.stage = productionShift
	}
	sd.notifyWatchers(stage, percent)
}

func once(do func()) operation {
	return func() bool {
		do()
		return true
	}
}

// wait returns an operation that is done once the duration has passed since its first call.
func (sd *serviceDeployment) wait(d time.Duration) operation {
	var end time.Time
	return func() bool {
		if end.IsZero() {
			end = sd.now().Add(d)
		}
		return !sd.now().Before(end)
	}
}

func (sd *serviceDeployment) scaleUpAndWait(d *deployment) operation {
	timedOut := sd.wait(stageTimeout)
	return func() bool {
		d.resize(*sd.service.DesiredCount)
		if timedOut() {
			sd.fail("the SCALE_UP stage timed out")
			return false
		}
		return d.healthy() == d.replicas.desired
	}
}

func (sd *serviceDeployment) stopNonPrimary() bool { return stopAll(sd.service.nonPrimary()) }

// stopAll scales the deployments to zero, and reports whether all their tasks have stopped.
func stopAll(deployments []*deployment) bool {
	gone := true
	for _, d := range deployments {
		d.resize(0)
		gone = gone && len(d.replicas.tasks) == 0
	}
	return gone
}

// reconcile is the work of RECONCILE_SERVICE, which cleans up after an interrupted service deployment. If that
// deployment's new tasks had all the traffic and were not being rolled back, they stay and become the rollback target.
// Otherwise the traffic goes back to the last good tasks, and the new tasks stop.
func (sd *serviceDeployment) reconcile() operation {
	var toStop []*deployment
	resolved := false
	return func() bool {
		if !resolved {
			toStop, resolved = sd.resolveInterrupted(), true
		}
		return stopAll(toStop)
	}
}

func (sd *serviceDeployment) resolveInterrupted() (toStop []*deployment) {
	svc := sd.service
	for _, earlier := range slices.Backward(svc.serviceDeployments) {
		if earlier.target.groupsChosen && slices.Contains(svc.nonPrimary(), earlier.target) && earlier.target != svc.lastGood {
			rollingBack := earlier.rollback != nil && svc.lastGood != nil && svc.lastGood.healthy() > 0
			if earlier.percent == 100 && earlier.target.replicas.desired > 0 && !rollingBack {
				svc.lastGood, earlier.target.replicas.halted = earlier.target, false
			} else if svc.lastGood != nil {
				earlier.shiftProduction(0)
				earlier.shiftTest(0)
			}
			// A rolling update's old and new tasks serve side by side, so neither set can stop yet.
			if !earlier.config.shiftsTraffic() {
				return nil
			}
			break
		}
	}
	return slices.DeleteFunc(svc.nonPrimary(), func(d *deployment) bool { return d == svc.lastGood })
}
