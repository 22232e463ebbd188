package ecs

import "slices"

// roll makes one pass of a rolling update towards the PRIMARY deployment, and reports whether the update is done.
func (svc *service) roll() bool {
	desired, target := *svc.DesiredCount, svc.primary()
	floor := percentUp(desired, svc.strategy.MinimumHealthyPercent)
	ceiling := desired * svc.strategy.MaximumPercent / 100

	// List the old tasks in the order in which they stop: unhealthy tasks first, then from the newest deployment back.
	var sick, well []*task
	gone := true
	for _, d := range slices.Backward(svc.others()) {
		for _, t := range d.fleet.wanted() {
			switch {
			case t.healthy():
				well = append(well, t)
			case d == svc.lastGood:
				sick = append(sick, t)
			default:
				t.retire()
			}
		}
		// Of the old deployments, only the last good one replaces the tasks that it loses, and only until the new tasks
		// are healthy.
		if d != svc.lastGood || target.healthy() >= desired {
			d.resize(len(d.fleet.wanted()))
		}
		gone = gone && len(d.fleet.tasks) == 0
	}

	ready, old := target.healthy(), slices.Concat(sick, well)
	for len(old) > 0 {
		replaced, inTheWay := ready+len(old) > desired, desired+len(old) > ceiling
		if spare := len(old) > len(well) || ready+len(old) > floor; !spare || !replaced && !inTheWay {
			break
		}
		old[0].retire()
		old = old[1:]
	}
	target.resize(min(desired, max(ceiling-len(old), target.fleet.desired)))
	if early := svc.strategy.Early; early.Enable {
		return (gone || early.SourceServiceRevisionCleanup == "DEFERRED") && ready >= min(max(percentUp(desired, early.HealthyPercent), 1), desired)
	}
	return gone && ready == desired
}

// cleaningUp reports whether a deployment that met its earlySuccessCriteria has left old tasks to replace.
func (svc *service) tidying() bool {
	return len(svc.deployments) > 1 && svc.primary().state == completed
}

// stopWithoutReplacing stops the task and lowers its replica set's desired count by one.
func (t *task) retire() {
	t.fleet.desired--
	t.scaleIn()
}
