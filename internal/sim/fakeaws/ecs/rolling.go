package ecs

import "slices"

// roll makes one pass of a rolling update towards the PRIMARY deployment, and reports whether the update is done.
func (svc *service) roll() bool {
	desired, target := *svc.DesiredCount, svc.primary()
	minHealthy := percentRoundedUp(desired, svc.config.MinimumHealthyPercent)
	maxTasks := desired * svc.config.MaximumPercent / 100

	// List the old tasks in the order in which they stop: unhealthy tasks first, then from the newest deployment back.
	var unhealthy, healthy []*task
	gone := true
	for _, d := range slices.Backward(svc.nonPrimary()) {
		for _, t := range d.replicas.desiredRunning() {
			switch {
			case t.healthy():
				healthy = append(healthy, t)
			case d == svc.lastGood:
				unhealthy = append(unhealthy, t)
			default:
				t.stopWithoutReplacing()
			}
		}
		// Of the old deployments, only the last good one replaces the tasks that it loses, and only until the new tasks
		// are healthy.
		if d != svc.lastGood || target.healthy() >= desired {
			d.resize(len(d.replicas.desiredRunning()))
		}
		gone = gone && len(d.replicas.tasks) == 0
	}

	ready, old := target.healthy(), slices.Concat(unhealthy, healthy)
	for len(old) > 0 {
		replaced, overMaximum := ready+len(old) > desired, desired+len(old) > maxTasks
		if canStop := len(old) > len(healthy) || ready+len(old) > minHealthy; !canStop || !replaced && !overMaximum {
			break
		}
		old[0].stopWithoutReplacing()
		old = old[1:]
	}
	target.resize(min(desired, max(maxTasks-len(old), target.replicas.desired)))
	if early := svc.config.Early; early.Enable {
		return (gone || early.SourceServiceRevisionCleanup == "DEFERRED") && ready >= min(max(percentRoundedUp(desired, early.HealthyPercent), 1), desired)
	}
	return gone && ready == desired
}

// cleaningUp reports whether a deployment that met its earlySuccessCriteria has left old tasks to replace.
func (svc *service) cleaningUp() bool {
	return len(svc.deployments) > 1 && svc.primary().state == completed
}

// stopWithoutReplacing stops the task and lowers its replica set's desired count by one.
func (t *task) stopWithoutReplacing() {
	t.replicas.desired--
	t.scaleIn()
}
