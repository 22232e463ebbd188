package ecs

import (
	"slices"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const (
	schedulingDelay = time.Second
	firstBackoff    = 10 * time.Second
	longestBackoff  = 15 * time.Minute
	placementRetry  = 30 * time.Second
)

// replicaSet is the service scheduler for one deployment or task set: it keeps a number of identical tasks running. It
// knows nothing of the controller that asked for them.
type fleet struct {
	launch
	service    *service
	definition *definition
	startedBy  string
	// healthChecked has the load balancer run health checks on the tasks, and drain them for the deregistration delay.
	checked bool
	// halted keeps the set from starting any more tasks.
	halted bool
	// failures is the circuit breaker's count of tasks that could not be placed, did not start or were unhealthy.
	failures int

	desired int
	// tasks holds the tasks that are not yet STOPPED, oldest first.
	tasks     []*task
	changedAt wire.Epoch
	next      *cloud.Timer
	backoff   time.Duration
	// placementError is why the last task could not be placed. It is kept so that retries don't repeat the service
	// event.
	complaint string
}

func countTasks(tasks []*task) (runningCount, pendingCount int) {
	for _, t := range tasks {
		switch t.LastStatus {
		case running:
			runningCount++
		case pending:
			pendingCount++
		}
	}
	return runningCount, pendingCount
}

// desiredRunning returns the tasks whose desired status is RUNNING, which leaves out the tasks that are stopping.
func (f *fleet) wanted() []*task {
	return slices.DeleteFunc(slices.Clone(f.tasks), func(t *task) bool { return t.DesiredStatus != running })
}

func (f *fleet) steady() bool {
	up, starting := countTasks(f.tasks)
	return up == f.desired && starting == 0
}

// scale sets the desired count. Surplus tasks, which are the newest, begin to stop at once.
func (f *fleet) scale(desired int) {
	f.desired, f.changedAt = desired, f.service.ecs.now()
	tasks := f.wanted()
	for _, t := range tasks[min(desired, len(tasks)):] {
		t.scaleIn()
	}
	f.fillAfter(schedulingDelay)
}

func (t *task) scaleIn() {
	t.stop("ServiceSchedulerInitiated", "Scaling activity initiated by (deployment "+t.fleet.startedBy+")")
	t.fleet.service.note("has stopped 1 running tasks: (task %s).", t.id)
}

func (f *fleet) fillAfter(delay time.Duration) {
	f.next.Stop()
	f.next = f.service.ecs.cloud.After(delay, f.fill)
}

// startMissing starts tasks until the set has its desired count.
func (f *fleet) fill() {
	if f.halted {
		return
	}
	for range f.desired - len(f.wanted()) {
		h, complaint := f.place()
		if complaint != "" {
			if complaint != f.complaint {
				f.service.note("was unable to place a task because no container instance met all of its requirements. %s", complaint)
			}
			f.complaint = complaint
			f.failures++
			f.fillAfter(placementRetry)
			return
		}
		f.complaint = ""
		f.service.note("has started 1 tasks: (task %s).", f.startTask(h).id)
	}
}

// place picks the container instance with the fewest tasks that can take another, or says why none can. It returns nil
// for Fargate, which needs no instance.
func (f *fleet) place() (best *host, complaint string) {
	if f.onFargate() {
		return nil, ""
	}
	hosts := f.service.cluster.hosts
	if len(hosts) == 0 {
		return nil, "Reason: No Container Instances were found in your cluster."
	}
	for _, h := range hosts {
		if h.fits(f.definition) && (best == nil || len(h.tasks) < len(best.tasks)) {
			best = h
		}
	}
	if best == nil {
		return nil, "The closest matching (container-instance " + hosts[0].id + ") is already using a port required by your task."
	}
	return best, ""
}

// capacityProvider picks the provider for the next task. It fills each provider's base first, and then goes by weight.
func (f *fleet) capacityProvider() string {
	counts := map[string]int{}
	for _, t := range f.wanted() {
		counts[t.CapacityProvider]++
	}
	var best CapacityProvider
	for _, p := range f.Strategy {
		if counts[p.Name] < p.Base {
			return p.Name
		}
		if p.Weight > 0 && (best.Name == "" || (counts[p.Name]-p.Base)*best.Weight < (counts[best.Name]-best.Base)*p.Weight) {
			best = p
		}
	}
	return best.Name
}

func (f *fleet) taskStarted() {
	f.backoff, f.changedAt = 0, f.service.ecs.now()
	if f.steady() && f.service.running() == nil {
		f.service.note("has reached a steady state.")
	}
}

// taskFailed schedules another attempt to start tasks. The backoff doubles each time that a whole round of tasks has
// failed.
func (f *fleet) taskFailed() {
	f.failures++
	if _, starting := countTasks(f.tasks); starting > 0 {
		f.fillAfter(max(f.backoff, firstBackoff))
		return
	}
	if f.backoff == 2*firstBackoff {
		f.service.note("is unable to consistently start tasks successfully.")
	}
	f.backoff = min(max(2*f.backoff, firstBackoff), longestBackoff)
	f.fillAfter(f.backoff)
}

func (f *fleet) taskGone(t *task) {
	f.tasks = slices.DeleteFunc(f.tasks, func(o *task) bool { return o == t })
	f.changedAt = f.service.ecs.now()
	f.service.prune()
}
