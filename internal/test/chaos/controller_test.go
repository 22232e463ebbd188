package chaos

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/cutover/cutover/internal/controller/trigger"
)

// controller is ECS deploying a service itself. It refuses no update, and the newest replaces one that runs.
type controller struct {
	*world
	strategy strategy
	// fleets is oldest first. Wanted is the one that ECS works towards, and good the one that it would return to.
	fleets       []*fleet
	wanted, good *fleet
	updates      []*update
	// author is the deployment that last changed the service's task definition.
	author *deployment
	// routed is the target group that has the traffic.
	routed int
}

// strategy is how new tasks take over.
type strategy interface {
	shifts() bool
	// run takes an update to its end, unless another replaces it first.
	run(u *update)
}

const (
	desired = 2
	// listingLag is the longest that ECS takes to list a deployment.
	listingLag = 4 * time.Second
)

// fleet is one version of the service's tasks.
type fleet struct {
	id                 string
	revision, group    int
	created            time.Time
	running            []time.Time
	inProgress, failed bool
}

// update is a service deployment. One that carries another on shares its entry in the journal.
type update struct {
	entry *deployment
	id    string
	fleet *fleet
	// source is the revision of the newest tasks that it found.
	source          int
	status          updateStatus
	doomed, baking  bool
	created, listed moment
	// told is set once its rollback has been requested.
	told bool
	// turned is when its rollback began, and undo is the journal's entry for that.
	turned, ended moment
	undo          *deployment
}

type updateStatus int

const (
	updating updateStatus = iota
	updated
	stopped
	rollingBack
	rolledBack
)

func newController(w *world, first int) *controller {
	f := &fleet{id: "ecs-svc/0", revision: first, created: epoch}
	return &controller{world: w, fleets: []*fleet{f}, wanted: f, good: f}
}

func (c *controller) event() trigger.Trigger { return trigger.ServiceChange{ServiceName: ecsName} }

var ecsName = trigger.ServiceName{Cluster: "shop", Service: serviceName}

func (c *controller) busy() bool { return c.wanted.inProgress }

func (c *controller) steady() routes {
	if !c.strategy.shifts() {
		return c.steadyOn(c.good.revision, 0, 0, "")
	}
	return c.steadyOn(c.good.revision, c.routed, 0, forwardTo(c.routed).String())
}

// updateService is never refused. With the service's own revision it restarts the tasks.
func (c *controller) updateService(number int, by *claim, doomed bool) *deployment {
	id := fmt.Sprintf("sd-%03d", len(c.updates)+1)
	u := &update{id: id, source: c.fleets[len(c.fleets)-1].revision, doomed: doomed, created: c.now, listed: c.now + c.between(0, listingLag)}
	u.entry = &deployment{id: id, created: c.now, runs: c.revisions[number-1].content, revision: number, claim: by, restarts: number == u.source && number == c.wanted.revision}
	if last := len(c.updates) - 1; last >= 0 {
		u.listed = max(u.listed, c.updates[last].listed)
		if c.busy() {
			c.replace(c.updates[last], u)
		}
	}
	if u.entry.id == id {
		c.deployments = append(c.deployments, u.entry)
	}
	if number != c.wanted.revision {
		c.author = u.entry
	}
	u.fleet = &fleet{id: "ecs-svc/" + strconv.Itoa(len(c.updates)+1), revision: number, created: c.Now(), inProgress: true}
	c.updates, c.fleets, c.wanted = append(c.updates, u), append(c.fleets, u.fleet), u.fleet
	c.note("deployment", id, "of", u.entry.id, "revision", strconv.Itoa(number), c.revisions[number-1].mark, u.entry.runs.String())
	c.changed()
	c.strategy.run(u)
	if by != nil {
		c.provoke(.05, 15*time.Second, c.restart)
		c.disturb(u.entry)
	}
	return u.entry
}

// replace stops the running update for another.
func (c *controller) replace(old, next *update) {
	switch {
	case old.status == rollingBack:
		if next.entry.revision == c.wanted.revision {
			c.reach("restart during a rollback")
		}
		old.undo.ended, next.entry.replaced, next.entry.restarts = c.now, old.entry, false
		next.entry.retries = next.entry.revision == old.entry.revision
	case next.entry.revision == old.entry.revision:
		if next.entry, next.doomed = old.entry, old.doomed; old.entry.claim != nil {
			c.reach("release carried on by a restart")
		}
	default:
		if old.entry.ended, next.entry.replaced = c.now, old.entry; old.entry.claim != nil {
			c.reach("release replaced by someone's deployment")
		}
	}
	if old.status == updating && old.baking {
		// Tasks that have all the traffic keep it, and a rollback then leads to them.
		c.reach("replaced in its bake")
		c.good, old.entry.kept = old.fleet, firstOf(old.entry.kept, c.now)
	}
	if c.strategy.shifts() {
		c.fleets, c.routed = []*fleet{c.good}, c.good.group
	}
	old.status, old.ended = stopped, c.now
}

// then takes an update's next step, if it is still on its way.
func (c *controller) then(u *update, least, most time.Duration, do func()) {
	c.after(c.between(least, most), func() {
		if u.status == updating {
			do()
		}
	})
}

func (c *controller) succeed(u *update) {
	u.status, u.entry.ended, u.entry.succeeded = updated, c.now, true
	if u.told {
		c.reach("success after a stop")
	}
	c.note("succeeded", u.id)
	c.settle(u)
}

// stop may take so long to begin the rollback that the update succeeds first.
func (c *controller) stop(u *update) {
	c.reach("stopped deployment")
	if u.told = true; c.chance(.5) {
		c.rollBack(u)
	} else {
		c.then(u, time.Second, 40*time.Second, func() { c.rollBack(u) })
	}
}

// rollBack is ECS's answer both to a failure and to being told to stop.
func (c *controller) rollBack(u *update) {
	c.reach("rollback within a deployment")
	u.status, u.turned, u.entry.ended = rollingBack, c.now, c.now
	u.undo = &deployment{id: u.id + rollbackSuffix, created: c.now, runs: c.revisions[c.good.revision-1].content, undoes: true}
	u.fleet.inProgress, u.fleet.failed, c.good.inProgress = false, true, true
	c.wanted, c.author, c.deployments = c.good, u.undo, append(c.deployments, u.undo)
	c.note("failed", u.id)
	c.provoke(.12, 2*time.Second, c.restart)
	c.provoke(.15, 30*time.Second, c.deployByHand)
	c.changed()
	c.after(c.between(2*time.Second, 20*time.Second), func() {
		if u.status == rollingBack {
			u.status, u.undo.ended, u.undo.succeeded = rolledBack, c.now, true
			c.note("rolled back", u.id)
			c.settle(u)
		}
	})
}

func (c *controller) settle(u *update) {
	u.ended, c.wanted.inProgress = c.now, false
	c.fleets, c.good, c.routed = []*fleet{c.wanted}, c.wanted, c.wanted.group
	c.changed()
}

// deployByHand copies the service's revision, at times with its tags, or deploys an earlier one again.
func (c *controller) deployByHand() {
	number := c.wanted.revision
	earlier := slices.DeleteFunc(slices.Clone(c.updates), func(u *update) bool { return u.entry.revision == number })
	if len(earlier) > 0 && c.chance(.4) {
		if number = earlier[c.rng.IntN(len(earlier))].entry.revision; c.revisions[number-1].mark != "" {
			c.reach("marked revision deployed again")
		}
	} else {
		mark := c.revisions[number-1].mark
		if number = c.register(c.altered(number), false); mark != "" && c.chance(.5) {
			c.reach("copied mark")
			c.revisions[number-1].mark = mark
		}
	}
	c.updateService(number, nil, c.chance(.3))
}

func (c *controller) restart() { c.updateService(c.wanted.revision, nil, false) }

// meddling adds a forced deployment, and more of what ECS, unlike CodeDeploy, never refuses.
func (c *controller) meddling() []func() {
	return []func(){c.restart, c.deployByHand, c.applyRoutes}
}

// write takes the worst case: that Terraform sends the task definition along with what it changes.
func (c *controller) write(a *apply, planned int) {
	if planned == c.wanted.revision {
		c.reach("restart by an apply")
	} else {
		c.reach("apply that undoes a later change")
		a.undid = c.author
	}
	c.updateService(planned, nil, false)
}
