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

// This file implements the product's interfaces for the ECS controller, with the same calls as the real adapter.

const rollbackSuffix = "/rollback"

// serviceView is the service as DescribeServices showed it.
type serviceView struct {
	generations     []generation
	wanted, settled generation
	// last is the id of the newest deployment that ECS lists.
	last string
}

func (c *ecsController) describeService() serviceView {
	s := serviceView{wanted: *c.wanted, settled: *c.generations[0]}
	for _, f := range c.generations {
		s.generations = append(s.generations, *f)
	}
	if i := slices.IndexFunc(s.generations, func(f generation) bool { return !f.inProgress && !f.failed }); i >= 0 {
		s.settled = s.generations[i]
	} else if slices.ContainsFunc(s.generations, func(f generation) bool { return f.failed }) {
		s.settled = s.wanted
	}
	for _, id := range c.list(func(*update) bool { return true }) {
		s.last = id
	}
	return s
}

func (c *ecsController) list(match func(*update) bool) (ids []string) {
	for _, u := range c.updates {
		if u.listed <= c.now && match(u) {
			ids = append(ids, u.id)
		}
	}
	return ids
}

func (c *ecsController) listSince(ctx context.Context, since time.Time) (ids []string, err error) {
	err = c.call(ctx, "ListDeployments", func() {
		ids = c.list(func(u *update) bool { return epoch.Add(u.created).Unix() >= since.Unix()-1 })
	})
	return ids, err
}

func (c *ecsController) describeUpdates(ctx context.Context, ids []string) (found []update, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	err = c.call(ctx, "GetDeployments", func() {
		for _, u := range c.updates {
			if slices.Contains(ids, u.id) {
				found = append(found, *u)
			}
		}
	})
	return found, err
}

// updateChain is an update, together with the restarts that continued it.
type updateChain struct {
	release.Deployment
	latest update
}

func (c *ecsController) readChains(ctx context.Context, ids []string) (all []updateChain, err error) {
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
				d.Owner = ownertoken.FromRevision(c.revisions[number-1].ownerToken, d.Created, release.ClaimTTL)
			}
			all = append(all, updateChain{Deployment: d})
		}
		all[len(all)-1].latest = u
	}
	return all, err
}

// asDeployments shows a rollback as a deployment of its own.
func (t *controllerWorkload) asDeployments(chains []updateChain) (all []release.Deployment) {
	for _, ch := range chains {
		d, u := ch.Deployment, ch.latest
		d.CarriedOn = u.id != d.ID
		rollback := release.Deployment{ID: d.ID + rollbackSuffix, Rollback: true, Created: epoch.Add(u.rollbackAt)}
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
			rollback.Status, rollback.Ended = release.DeploymentSucceeded, epoch.Add(u.ended)
			fallthrough
		case rollingBack:
			d.Status, d.Ended, d.RollbackID = release.DeploymentFailed, rollback.Created, rollback.ID
		}
		if all = append(all, d); d.RollbackID != "" {
			all = append(all, rollback)
		}
	}
	return all
}

type controllerWorkload struct {
	ecsWorkload
	c       *ecsController
	service serviceView
	chains  []updateChain
}

func (c *ecsController) readService(ctx context.Context) (*controllerWorkload, error) {
	t := &controllerWorkload{ecsWorkload: ecsWorkload{workload{w: c.world}}, c: c}
	return t, c.call(ctx, "DescribeService", func() {
		s := c.describeService()
		t.service = s
		t.live = release.Live{Exists: true, Desired: desired, Revision: c.describe(s.settled.revision), Generation: s.settled.id, HasExtraTasks: len(s.generations) > 1 || s.wanted.inProgress}
		if s.wanted.inProgress {
			t.live.PendingTasks = desired - len(s.wanted.running)
		}
	})
}

func (c *ecsController) Summaries(ctx context.Context, services []release.Service) (map[string]reconcile.WorkloadSummary, error) {
	t, err := c.readService(ctx)
	t.keepOnlyNames()
	return map[string]reconcile.WorkloadSummary{services[0].Name: t}, err
}

func (c *ecsController) Observe(ctx context.Context, _ release.Service, options reconcile.ObserveOptions) (reconcile.Workload, error) {
	early := workload{w: c.world}
	early.prefetch(ctx, options.Prefetch)
	t, err := c.readService(ctx)
	t.newest, t.stoppedTasks = early.newest, options.StoppedTasks
	var running []string
	if err == nil {
		err = c.call(ctx, "ListRunning", func() {
			if running = c.list(func(u *update) bool { return u.ended == 0 }); c.busy() && len(running) == 0 {
				c.reach("deployment not yet listed")
			}
		})
	}
	if err == nil {
		t.chains, err = c.readChains(ctx, append(running, options.Deployments...))
	}
	t.live.Deployments = t.asDeployments(t.chains)
	if wanted := t.service.wanted; err == nil && wanted.inProgress && !slices.ContainsFunc(t.live.Deployments, func(d release.Deployment) bool { return d.Status == release.DeploymentRunning }) {
		t.live.Deployments = append(t.live.Deployments, release.Deployment{ID: wanted.id, Created: wanted.created, Unlisted: true})
	}
	return t, err
}

func (t *controllerWorkload) History(ctx context.Context, since time.Time) ([]release.Deployment, error) {
	ids, err := t.c.listSince(ctx, since)
	if err != nil {
		return nil, err
	}
	chains, err := t.c.readChains(ctx, ids)
	return t.asDeployments(chains), err
}

func (t *controllerWorkload) find(id string) (update, bool) {
	if i := slices.IndexFunc(t.chains, func(ch updateChain) bool { return ch.ID == id }); i >= 0 {
		return t.chains[i].latest, true
	}
	return update{}, false
}

func (t *controllerWorkload) Progress(ctx context.Context, id string) (progress release.Progress, err error) {
	u, listed := t.find(id)
	switch rolls, ok := t.c.strategy.(*rolling); {
	case !listed || u.stopRequested || strings.HasSuffix(id, rollbackSuffix):
	case ok:
		err = t.c.call(ctx, "Progress", func() { progress.Startup = t.withCrashes(rolls.startup(u.generation), u.entry) })
	case !u.baking:
		err = t.c.call(ctx, "Progress", func() { progress.Startup = t.withCrashes(release.TaskStartup{Desired: desired}, u.entry) })
	default:
		progress.Baking, progress.MustBake = u.baking, true
	}
	if listed && !u.stopRequested && u.entry.shifting != 0 && (u.shifting || u.baking) {
		progress.Groups, progress.Shifting = groupPair(u.generation.group), u.shifting
	}
	return progress, err
}

func (t *controllerWorkload) Register(ctx context.Context, plan release.Plan) (string, error) {
	if name := plan.TasksRevision; name != "" {
		return name, t.c.call(ctx, "Register", func() { t.c.revisions[revisionNumber(name)-1].ownerToken = plan.Release.OwnerToken })
	}
	return t.register(ctx, plan, plan.Release.OwnerToken)
}

func (t *controllerWorkload) Start(ctx context.Context, _ release.Plan, revision string) (string, error) {
	var (
		c          = t.c
		wanted     generation
		lastReadAt moment
		began      = c.now
	)
	if err := c.call(ctx, callReread, func() { wanted, lastReadAt = *c.wanted, c.now }); err != nil {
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
	return "", c.call(ctx, callStart, func() {
		by := c.claims[caller(ctx)]
		d := c.updateService(revisionNumber(revision), by, false)
		if d.lastReadAt = lastReadAt; d.replaced != nil {
			c.reach("start that replaces someone's deployment")
		}
		if by.autoRollback {
			c.reach("automatic rollback")
		}
	})
}

func (t *controllerWorkload) Stop(ctx context.Context, id string) error {
	seen, listed := t.find(id)
	if !listed {
		return nil
	}
	return t.c.call(ctx, "Stop", func() {
		if u := t.c.updates[len(t.c.updates)-1]; u.id == seen.id && u.status == updating && !u.stopRequested {
			t.c.stop(u)
		}
	})
}

func (c *ecsController) Snapshot(ctx context.Context, _ config.Service) (routing.Snapshot, error) {
	var service serviceView
	began := c.now
	if err := c.call(ctx, "DescribeService", func() { service, caller(ctx).routesRead = c.describeService(), span{began, c.now} }); err != nil {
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
	err := c.call(ctx, "DescribeRules", func() {
		s.Production, caller(ctx).routesRead = []record.Forward{forwardTo(c.routed)}, span{began, c.now}
	})
	return s, err
}
