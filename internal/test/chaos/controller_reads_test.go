package chaos

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/reconcile"
	"github.com/cutover/cutover/internal/domain/ownertoken"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/shared/record"
)

// The controller at the ports, as its adapter reads it.

const rollbackSuffix = "/rollback"

// described is the service at one moment.
type described struct {
	fleets          []fleet
	wanted, settled fleet
	// last is the newest deployment that is listed.
	last string
}

func (c *controller) describeService() described {
	s := described{wanted: *c.wanted, settled: *c.fleets[0]}
	for _, f := range c.fleets {
		s.fleets = append(s.fleets, *f)
	}
	if i := slices.IndexFunc(s.fleets, func(f fleet) bool { return !f.inProgress && !f.failed }); i >= 0 {
		s.settled = s.fleets[i]
	} else if slices.ContainsFunc(s.fleets, func(f fleet) bool { return f.failed }) {
		s.settled = s.wanted
	}
	for _, id := range c.list(func(*update) bool { return true }) {
		s.last = id
	}
	return s
}

func (c *controller) list(match func(*update) bool) (ids []string) {
	for _, u := range c.updates {
		if u.listed <= c.now && match(u) {
			ids = append(ids, u.id)
		}
	}
	return ids
}

func (c *controller) listSince(ctx context.Context, since time.Time) (ids []string, err error) {
	err = c.read(ctx, "ListDeployments", func() {
		ids = c.list(func(u *update) bool { return epoch.Add(u.created).Unix() >= since.Unix()-1 })
	})
	return ids, err
}

func (c *controller) describeUpdates(ctx context.Context, ids []string) (found []update, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	err = c.read(ctx, "GetDeployments", func() {
		for _, u := range c.updates {
			if slices.Contains(ids, u.id) {
				found = append(found, *u)
			}
		}
	})
	return found, err
}

// chain is an update and those that carried it on.
type chain struct {
	release.Deployment
	latest update
}

func (c *controller) readChains(ctx context.Context, ids []string) (all []chain, err error) {
	own, err := c.describeUpdates(ctx, ids)
	if i := slices.IndexFunc(own, func(u update) bool { return u.status == stopped }); err == nil && i >= 0 {
		var later []string
		if later, err = c.listSince(ctx, epoch.Add(own[i].created)); err == nil {
			own, err = c.describeUpdates(ctx, append(later, ids...))
		}
	}
	for _, u := range own {
		number := u.entry.revision
		if last := len(all) - 1; last < 0 || all[last].latest.status != stopped || all[last].latest.entry.revision != number || u.created > all[last].latest.ended+time.Minute {
			d := release.Deployment{ID: u.id, Created: epoch.Add(u.created), Revision: revisionARN + strconv.Itoa(number), Restart: u.source == number}
			if !c.strategy.shifts() {
				d.Checks = release.ChecksOnRequest
			}
			if !d.Restart {
				d.Owner = ownertoken.FromRevision(c.revisions[number-1].mark, d.Created, release.ClaimTTL)
			}
			all = append(all, chain{Deployment: d})
		}
		all[len(all)-1].latest = u
	}
	return all, err
}

// asDeployments shows a rollback as a deployment of its own.
func (t *serviceTarget) asDeployments(chains []chain) (all []release.Deployment) {
	for _, ch := range chains {
		d, u := ch.Deployment, ch.latest
		undo := release.Deployment{ID: d.ID + rollbackSuffix, Rollback: true, Created: epoch.Add(u.turned)}
		switch u.status {
		case updating:
		case updated:
			d.Status, d.Ended = release.DeploymentSucceeded, epoch.Add(u.ended)
			if wanted := t.service.wanted; wanted.revision == u.entry.revision {
				d.TasksPending = d.Checks == release.ChecksOnRequest && len(wanted.running) < desired
			} else {
				d.TasksPending = wanted.created.Before(d.Created)
			}
		case stopped:
			d.Status, d.Ended = release.DeploymentFailed, epoch.Add(u.ended)
		case rolledBack:
			undo.Status, undo.Ended = release.DeploymentSucceeded, epoch.Add(u.ended)
			fallthrough
		case rollingBack:
			d.Status, d.Ended, d.RollbackID = release.DeploymentFailed, undo.Created, undo.ID
		}
		if all = append(all, d); d.RollbackID != "" {
			all = append(all, undo)
		}
	}
	return all
}

type serviceTarget struct {
	taskTarget
	c       *controller
	service described
	chains  []chain
}

func (c *controller) glance(ctx context.Context) (*serviceTarget, error) {
	t := &serviceTarget{taskTarget: taskTarget{target{w: c.world}}, c: c}
	return t, c.read(ctx, "DescribeService", func() {
		s := c.describeService()
		t.service = s
		t.live = release.Live{Exists: true, Desired: desired, Revision: c.describe(s.settled.revision), Generation: s.settled.id, HasExtraTasks: len(s.fleets) > 1 || s.wanted.inProgress}
		if s.wanted.inProgress {
			t.live.PendingTasks = desired - len(s.wanted.running)
		}
	})
}

func (c *controller) Summaries(ctx context.Context, services []release.Service) (map[string]reconcile.Summary, error) {
	t, err := c.glance(ctx)
	t.keepOnlyNames()
	return map[string]reconcile.Summary{services[0].Name: t}, err
}

func (c *controller) Observe(ctx context.Context, _ release.Service, cue reconcile.ObserveOptions) (reconcile.Workload, error) {
	early := target{w: c.world}
	early.readAhead(ctx, cue.Prefetch)
	t, err := c.glance(ctx)
	t.newest, t.suspects = early.newest, cue.StoppedTasks
	var running []string
	if err == nil {
		err = c.read(ctx, "ListRunning", func() {
			if running = c.list(func(u *update) bool { return u.ended == 0 }); c.busy() && len(running) == 0 {
				c.reach("deployment not yet listed")
			}
		})
	}
	if err == nil {
		t.chains, err = c.readChains(ctx, append(running, cue.Deployments...))
	}
	t.live.Deployments = t.asDeployments(t.chains)
	if wanted := t.service.wanted; err == nil && wanted.inProgress && !slices.ContainsFunc(t.live.Deployments, func(d release.Deployment) bool { return d.Status == release.DeploymentRunning }) {
		t.live.Deployments = append(t.live.Deployments, release.Deployment{ID: wanted.id, Created: wanted.created})
	}
	return t, err
}

func (t *serviceTarget) History(ctx context.Context, since time.Time) ([]release.Deployment, error) {
	ids, err := t.c.listSince(ctx, since)
	if err != nil {
		return nil, err
	}
	chains, err := t.c.readChains(ctx, ids)
	return t.asDeployments(chains), err
}

func (t *serviceTarget) find(id string) (update, bool) {
	if i := slices.IndexFunc(t.chains, func(ch chain) bool { return ch.ID == id }); i >= 0 {
		return t.chains[i].latest, true
	}
	return update{}, false
}

func (t *serviceTarget) Progress(ctx context.Context, id string) (progress release.Progress, err error) {
	u, listed := t.find(id)
	switch rolls, ok := t.c.strategy.(*rolling); {
	case !listed || u.told || strings.HasSuffix(id, rollbackSuffix):
	case ok:
		err = t.c.read(ctx, "Progress", func() { progress.Startup = t.withCrashes(rolls.launch(u.fleet), u.entry) })
	case !u.baking:
		err = t.c.read(ctx, "Progress", func() { progress.Startup = t.withCrashes(release.TaskStartup{Desired: desired}, u.entry) })
	default:
		progress.Baking, progress.MustBake = u.baking, true
	}
	return progress, err
}

func (t *serviceTarget) Register(ctx context.Context, plan release.Plan) (string, error) {
	return t.register(ctx, plan, plan.Release.OwnerToken)
}

func (t *serviceTarget) Start(ctx context.Context, _ release.Plan, revision string) (string, error) {
	var (
		c      = t.c
		wanted fleet
		reread moment
		began  = c.now
	)
	if err := c.read(ctx, callReread, func() { wanted, reread = *c.wanted, c.now }); err != nil {
		return "", fmt.Errorf("%w: %w", fault.ErrUnsent, err)
	}
	if wanted.id != t.service.wanted.id || wanted.inProgress {
		c.reach("start called off by the last read")
		return "", fault.ErrBusy
	}
	// The SDK sends nothing once the context's deadline has passed.
	if deadline, ok := ctx.Deadline(); ok && c.now-began >= time.Until(deadline) {
		return "", context.DeadlineExceeded
	}
	return "", c.read(ctx, callCreate, func() {
		by := c.claims[caller(ctx)]
		d := c.updateService(revisionNumber(revision), by, false)
		if d.reread = reread; d.replaced != nil {
			c.reach("start that replaces someone's deployment")
		}
		if by.reverts {
			c.reach("rollback ordered by cutover")
		}
	})
}

func (t *serviceTarget) Stop(ctx context.Context, id string) error {
	seen, listed := t.find(id)
	if !listed {
		return nil
	}
	return t.c.read(ctx, "Stop", func() {
		if u := t.c.updates[len(t.c.updates)-1]; u.id == seen.id && u.status == updating && !u.told {
			t.c.stop(u)
		}
	})
}

func (c *controller) Snapshot(ctx context.Context, _ config.Service) (routing.Snapshot, error) {
	var service described
	began := c.now
	if err := c.read(ctx, "DescribeService", func() { service, caller(ctx).observed = c.describeService(), span{began, c.now} }); err != nil {
		return routing.Snapshot{}, err
	}
	wanted, settled := service.wanted, service.settled
	s := routing.Snapshot{Exists: true, ServiceGroupARN: groupARNs[0], TaskDefinitionARN: revisionARN + strconv.Itoa(wanted.revision), SingleTargetGroup: !c.strategy.shifts()}
	s.TaskSets = []routing.TaskSet{{GroupARN: groupARNs[settled.group], Primary: true, Images: c.taskImages(settled.revision)}}
	if wanted.inProgress {
		s.RunningDeployment = cmp.Or(service.last, wanted.id)
	} else {
		s.TaskSets[0].DeploymentID = service.last
	}
	if s.SingleTargetGroup {
		return s, nil
	}
	if s.Pair = groupARNs; wanted.id != settled.id {
		s.TaskSets = append(s.TaskSets, routing.TaskSet{GroupARN: groupARNs[1-settled.group], DeploymentID: s.RunningDeployment, Images: c.taskImages(wanted.revision)})
	}
	err := c.read(ctx, "DescribeRules", func() { s.Production, caller(ctx).observed = []record.Forward{forwardTo(c.routed)}, span{began, c.now} })
	return s, err
}
