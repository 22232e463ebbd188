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
type move func() (done bool)

func (r *rollout) makeMove() {
	// The deployments that serve traffic, or are about to, follow the service's desired count.
	for _, d := range []*deployment{r.service.lastGood, r.service.primary()} {
		if d != nil && d.fleet.desired > 0 {
			d.resize(*r.service.DesiredCount)
		}
	}
	for len(r.moves) > 0 {
		// An operation that fails the service deployment clears the queue.
		if !r.moves[0]() || len(r.moves) == 0 {
			return
		}
		r.moves = r.moves[1:]
	}
	r.succeed()
}

// isFirst reports that there is no good deployment to take the traffic from, as in a new service.
func (r *rollout) first() bool { return r.service.lastGood == nil }

func (r *rollout) beginNative() {
	if len(r.service.others()) > 1 || r.first() && len(r.service.others()) > 0 {
		r.moves = r.stageOf(reconcileService, r.reconcile())
	}
	r.moves = append(r.moves, func() bool {
		if err := r.placeNative(); err != nil {
			r.fail(err.Error())
			return false
		}
		r.moves = append(r.moves, r.movesForward()...)
		return true
	})
}

func (r *rollout) movesForward() []move {
	moves := slices.Concat(
		r.stageOf(preScaleUp),
		r.stageOf(scaleUp, r.bringUp(r.target)),
		r.stageOf(postScaleUp),
	)
	if r.hasTestStages() {
		moves = slices.Concat(moves, r.shift(testShift, 100), r.stageOf(postTestShift))
	}
	percents, pause := r.increments()
	before := 0.0
	for _, percent := range percents {
		moves = slices.Concat(moves, r.stageAt(preProductionShift, before), r.shift(productionShift, percent))
		if before = percent; percent < 100 {
			moves = append(moves, r.wait(pause))
		}
	}
	bake := time.Duration(r.strategy.BakeTimeInMinutes) * time.Minute
	if r.first() {
		bake = 0
	}
	return slices.Concat(moves, r.stageOf(postProductionShift), r.stageOf(bakeTime, r.wait(bake)), r.stageOf(cleanUp, r.stopOthers))
}

func (r *rollout) movesBack() (moves []move) {
	if good := r.service.primary(); good.fleet.desired == 0 {
		moves = r.stageOf(scaleUp, r.bringUp(good))
	}
	moves = append(moves, r.shift(productionShift, 0)...)
	if r.hasTestStages() {
		moves = append(moves, r.shift(testShift, 0)...)
	}
	return append(moves, r.stageOf(cleanUp, r.stopOthers)...)
}

func (r *rollout) hasTestStages() bool {
	return !r.service.ecs.cloud.Facts.SkipsTestStages || slices.ContainsFunc(r.pairs, func(p pair) bool { return p.TestRule != "" })
}

// increments returns the new revision's production weight at each shift, and the wait after each shift but the last.
func (r *rollout) increments() (percents []float64, pause time.Duration) {
	switch how := r.strategy; {
	case r.first():
	case how.Strategy == canary && how.Canary.Percent < 100:
		percents, pause = []float64{how.Canary.Percent}, time.Duration(how.Canary.Minutes)*time.Minute
	case how.Strategy == linear:
		step := math.Round(how.Linear.Percent * 10)
		for tenths := step; tenths < 1000; tenths += step {
			percents = append(percents, tenths/10)
		}
		pause = time.Duration(how.Linear.Minutes) * time.Minute
	}
	return append(percents, 100), pause
}

// stageOf returns the operations that enter a lifecycle stage, run its hooks and then do its work.
func (r *rollout) stageOf(stage string, work ...move) []move { return r.stageAt(stage, 0, work...) }

// stageAt is stageOf for a stage whose hooks are sent the weight that the new revision has by then.
func (r *rollout) stageAt(stage string, percent float64, work ...move) []move {
	enter := once(func() { r.enter(stage, r.percent) })
	return slices.Concat([]move{enter}, r.hooks(stage, percent), work, []move{r.wait(stageTime)})
}

// shift returns the operations of TEST_TRAFFIC_SHIFT or PRODUCTION_TRAFFIC_SHIFT.
func (r *rollout) shift(stage string, percent float64) []move {
	enter, weigh := once(func() { r.enter(stage, percent) }), once(func() { r.shiftProduction(percent) })
	if stage == testShift {
		enter, weigh = once(func() { r.enter(stage, r.percent) }), once(func() { r.shiftTest(percent) })
	}
	if r.service.ecs.cloud.Facts.HooksBeforeShift {
		return slices.Concat([]move{enter}, r.hooks(stage, percent), []move{weigh, r.wait(stageTime)})
	}
	return slices.Concat([]move{enter, weigh}, r.hooks(stage, percent), []move{r.wait(stageTime)})
}

func (r *rollout) enter(stage string, percent float64) {
	// A hook can name PRE_PRODUCTION_TRAFFIC_SHIFT, but it is not a value of lifecycleStage in
	// DescribeServiceDeployments.
	if r.stage = stage; stage == preProductionShift {
		r.stage = productionShift
	}
	r.tell(stage, percent)
}

func once(do func()) move {
	return func() bool {
		do()
		return true
	}
}

// wait returns an operation that is done once the duration has passed since its first call.
func (r *rollout) wait(d time.Duration) move {
	var end time.Time
	return func() bool {
		if end.IsZero() {
			end = r.now().Add(d)
		}
		return !r.now().Before(end)
	}
}

func (r *rollout) bringUp(d *deployment) move {
	late := r.wait(stageTimeout)
	return func() bool {
		d.resize(*r.service.DesiredCount)
		if late() {
			r.fail("the SCALE_UP stage timed out")
			return false
		}
		return d.healthy() == d.fleet.desired
	}
}

func (r *rollout) stopOthers() bool { return stopAll(r.service.others()) }

// stopAll scales the deployments to zero, and reports whether all their tasks have stopped.
func stopAll(deployments []*deployment) bool {
	gone := true
	for _, d := range deployments {
		d.resize(0)
		gone = gone && len(d.fleet.tasks) == 0
	}
	return gone
}

// reconcile is the work of RECONCILE_SERVICE, which cleans up after an interrupted service deployment. If that
// deployment's new tasks had all the traffic and were not being rolled back, they stay and become the rollback target.
// Otherwise the traffic goes back to the last good tasks, and the new tasks stop.
func (r *rollout) reconcile() move {
	var losers []*deployment
	settled := false
	return func() bool {
		if !settled {
			losers, settled = r.settle(), true
		}
		return stopAll(losers)
	}
}

func (r *rollout) settle() (losers []*deployment) {
	svc := r.service
	for _, earlier := range slices.Backward(svc.rollouts) {
		if earlier.target.placed && slices.Contains(svc.others(), earlier.target) && earlier.target != svc.lastGood {
			undoing := earlier.rollback != nil && svc.lastGood != nil && svc.lastGood.healthy() > 0
			if earlier.percent == 100 && earlier.target.fleet.desired > 0 && !undoing {
				svc.lastGood, earlier.target.fleet.halted = earlier.target, false
			} else if svc.lastGood != nil {
				earlier.shiftProduction(0)
				earlier.shiftTest(0)
			}
			// A rolling update's old and new tasks serve side by side, so neither set can stop yet.
			if !earlier.strategy.native() {
				return nil
			}
			break
		}
	}
	return slices.DeleteFunc(svc.others(), func(d *deployment) bool { return d == svc.lastGood })
}
