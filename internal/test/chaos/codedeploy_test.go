package chaos

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/reconcile"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/ownertoken"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/internal/lib/parallel"
	"github.com/cutover/cutover/shared/record"
)

// codeDeploy is a deployment group. It runs one deployment at a time, and refuses another.
type codeDeploy struct {
	*world
	rollouts []*rollout
	// sets is by target group. Primary and routed each name one of the two.
	sets            [2]*taskSet
	primary, routed int
	// occupant is the running deployment, or the failed one whose rollback has yet to appear.
	occupant *rollout
}

var group = config.CodeDeploy{Application: "shop", DeploymentGroup: serviceName}

func newCodeDeploy(w *world, service *config.Service, first int) platform {
	service.CodeDeploy, w.opaque = &group, true
	w.floating = !w.ranked && w.chance(.4)
	w.revisions[first-1].floats = w.floating
	return &codeDeploy{world: w, sets: [2]*taskSet{{"d-000", first}}}
}

func (g *codeDeploy) busy() bool { return g.occupant != nil }

func (g *codeDeploy) event() trigger.Trigger {
	return trigger.DeploymentChange{Application: group.Application, DeploymentGroup: group.DeploymentGroup}
}

func (g *codeDeploy) meddling() []func() { return nil }

func (g *codeDeploy) deployByHand() {
	if !g.busy() {
		number := g.register(g.altered(g.sets[g.primary].revision), false)
		if r := &g.revisions[number-1]; g.floating && g.chance(.5) {
			g.reach("someone's deployment of a tag")
			r.floats, r.images[app] = true, g.tags[app][0].Image.Digest
		}
		_, _ = g.create("by hand", number, nil, g.chance(.3))
	}
}

// write has nothing to do: ECS keeps Terraform from changing what such a service runs.
func (g *codeDeploy) write(*apply, int) {}

func (g *codeDeploy) steady() routes {
	return g.steadyOn(g.sets[g.primary].revision, g.routed, g.primary, forwardTo(g.routed).String())
}

type taskSet struct {
	deploymentID string
	revision     int
}

// rollout is a deployment, in the journal's terms and in CodeDeploy's.
type rollout struct {
	*deployment
	info release.Deployment
	// home is the target group that had the traffic before it.
	home int
}

func (g *codeDeploy) open(description string, runs content) *rollout {
	id := fmt.Sprintf("d-%03d", len(g.rollouts)+1)
	r := &rollout{&deployment{id: id, created: g.now, runs: runs}, release.Deployment{ID: id, Owner: ownertoken.Parse(description), Created: g.Now()}, g.primary}
	g.rollouts, g.deployments, g.occupant = append(g.rollouts, r), append(g.deployments, r.deployment), r
	g.note("deployment", id, description, runs.String())
	g.changed()
	return r
}

// create starts a deployment. A bad one crashes, or fails either before or after it gets the traffic.
func (g *codeDeploy) create(description string, number int, by *claim, doomed bool) (string, error) {
	if g.occupant != nil {
		g.reach("start in a busy group")
		return "", fault.ErrBusy
	}
	r := g.open(description, g.revisions[number-1].content)
	r.claim, r.revision, g.sets[1-r.home] = by, number, &taskSet{r.id, number}
	doomed = doomed || g.bad(r.runs)
	if doomed && g.chance(.25) {
		g.crashLoop(r.deployment, func() bool { return r.ended == 0 }, func() { g.fail(r) })
		return r.id, nil
	}
	then := func(least, most time.Duration, do func()) {
		g.after(g.between(least, most), func() {
			if r.ended == 0 {
				do()
			}
		})
	}
	then(10*time.Second, 40*time.Second, func() {
		if g.failsToProbe(r.deployment) || doomed && g.chance(.5) {
			g.fail(r)
			return
		}
		r.shifted, g.routed, g.primary = g.now, 1-r.home, 1-r.home
		g.deliver(g.refreshRecord)
		then(time.Second, 30*time.Second, func() {
			if doomed {
				g.fail(r)
			} else {
				g.succeed(r, 1-r.home)
			}
		})
	})
	return r.id, nil
}

func (g *codeDeploy) succeed(r *rollout, group int) {
	r.ended, r.succeeded, r.info.Status, r.info.Ended = g.now, true, release.DeploymentSucceeded, g.Now()
	g.sets[1-group], g.primary, g.routed, g.occupant = nil, group, group, nil
	g.note("succeeded", r.id)
	g.changed()
}

func (g *codeDeploy) fail(r *rollout) {
	r.ended, r.info.Status, r.info.Ended, r.info.RollbackDue = g.now, release.DeploymentFailed, g.Now(), true
	g.note("failed", r.id)
	g.changed()
	g.after(g.between(0, 10*time.Second), func() {
		undo := g.open("", g.revisions[g.sets[r.home].revision-1].content)
		undo.undoes, undo.info.Rollback, r.info.RollbackDue, r.info.RollbackID = true, true, false, undo.id
		g.after(g.between(2*time.Second, 15*time.Second), func() { g.succeed(undo, r.home) })
	})
}

func (g *codeDeploy) runningID() string {
	if g.occupant == nil || g.occupant.ended != 0 {
		return ""
	}
	return g.occupant.id
}

// infos describes deployments, and the rollbacks that they name.
func (g *codeDeploy) infos(ids ...string) (found []release.Deployment) {
	for _, r := range g.rollouts {
		if slices.Contains(ids, r.id) {
			found, ids = append(found, r.info), append(slices.Clip(ids), r.info.RollbackID)
		}
	}
	return found
}

type groupTarget struct {
	taskTarget
	g *codeDeploy
	// quietSince is the adapter's, and touched when the newest tasks were made.
	quietSince, touched time.Time
}

var _ reconcile.BakeEnder = (*groupTarget)(nil)

// readService returns the deployment that made the newest tasks.
func (t *groupTarget) readService() (newest string) {
	g := t.g
	set, other := g.sets[g.primary], g.sets[1-g.primary]
	t.live.Exists, t.live.Desired, t.live.Revision = true, 2, g.describe(set.revision)
	t.live.Generation, t.live.HasExtraTasks = "set-"+set.deploymentID, other != nil
	if newest = set.deploymentID; other != nil {
		newest = max(newest, other.deploymentID)
	}
	if infos := g.infos(newest); len(infos) > 0 {
		t.touched = infos[0].Created
	}
	return newest
}

func (g *codeDeploy) Observe(ctx context.Context, _ release.Service, cue reconcile.ObserveOptions) (reconcile.Workload, error) {
	t := &groupTarget{taskTarget: taskTarget{target{w: g.world, suspects: cue.StoppedTasks}}, g: g}
	var running, newest string
	t.readAhead(ctx, cue.Prefetch)
	err := g.read(ctx, "ListRunning", func() { running = g.runningID() })
	if err == nil && (running != "" || len(cue.Deployments) > 0) {
		err = g.read(ctx, "GetDeployments", func() { t.live.Deployments = g.infos(append(cue.Deployments, running)...) })
	}
	if err == nil && running == "" && cue.Prefetch != nil {
		if ids, err := g.listSince(ctx, cue.Prefetch.HistorySince); err == nil && len(ids) == 0 {
			t.quietSince = cue.Prefetch.HistorySince
		}
	}
	if err == nil {
		err = g.read(ctx, "DescribeService", func() { newest = t.readService() })
	}
	if err == nil && running == "" && t.live.HasExtraTasks && !slices.Contains(cue.Deployments, newest) {
		err = g.read(ctx, "GetDeployments", func() { t.live.Deployments = append(t.live.Deployments, g.infos(newest)...) })
	}
	return t, err
}

func (g *codeDeploy) Summaries(ctx context.Context, services []release.Service) (map[string]reconcile.Summary, error) {
	t := &groupTarget{taskTarget: taskTarget{target{w: g.world}}, g: g}
	err := g.read(ctx, "DescribeService", func() { t.readService(); t.keepOnlyNames() })
	return map[string]reconcile.Summary{services[0].Name: t}, err
}

func (g *codeDeploy) listSince(ctx context.Context, since time.Time) (ids []string, err error) {
	err = g.read(ctx, "ListDeployments", func() {
		for _, r := range g.rollouts {
			if r.info.Created.Unix() >= since.Unix() {
				ids = append(ids, r.id)
			}
		}
	})
	return ids, err
}

func (t *groupTarget) History(ctx context.Context, since time.Time) (found []release.Deployment, err error) {
	if !t.quietSince.IsZero() && !since.Before(t.quietSince) && t.touched.Before(t.quietSince) {
		t.g.reach("history read ahead")
		return nil, nil
	}
	ids, err := t.g.listSince(ctx, since)
	if err == nil && len(ids) > 0 {
		err = t.g.read(ctx, "GetDeployments", func() { found = t.g.infos(ids...) })
	}
	return found, err
}

func (t *groupTarget) Progress(ctx context.Context, id string) (progress release.Progress, err error) {
	err = t.g.read(ctx, "Progress", func() {
		if t.g.runningID() != id {
			return
		}
		if progress.Baking = t.g.occupant.shifted != 0; !progress.Baking {
			progress.Startup = t.withCrashes(release.TaskStartup{Desired: desired}, t.g.occupant.deployment)
		}
	})
	return progress, err
}

func (t *groupTarget) Start(ctx context.Context, plan release.Plan, revision string) (string, error) {
	var id string
	err := t.g.park(ctx, callCreate, func() (err error) {
		id, err = t.g.create(plan.Description(), revisionNumber(revision), t.g.claims[caller(ctx)], false)
		return err
	})
	if err != nil {
		return "", err
	}
	return id, nil
}

func (t *groupTarget) Stop(ctx context.Context, id string) error {
	return t.g.read(ctx, "Stop", func() {
		if t.g.runningID() == id {
			t.g.reach("stopped deployment")
			t.g.fail(t.g.occupant)
		}
	})
}

// EndBake lets a deployment that is going to fail do so: its checks have not passed yet.
func (t *groupTarget) EndBake(ctx context.Context, id string) error {
	return t.g.read(ctx, "EndBake", func() {
		if r := t.g.occupant; t.g.runningID() == id && r.claim != nil && !t.g.bad(r.runs) {
			t.g.reach("bake ended early")
			t.g.succeed(r, 1-r.home)
		}
	})
}

func (g *codeDeploy) Snapshot(ctx context.Context, _ config.Service) (routing.Snapshot, error) {
	s, began := routing.Snapshot{Exists: true, Pair: groupARNs}, g.now
	err := parallel.Do(
		func() error { return g.read(ctx, "ListRunning", func() { s.RunningDeployment = g.runningID() }) },
		func() error {
			return g.read(ctx, "DescribeService", func() {
				s.ServiceGroupARN, s.TaskDefinitionARN = groupARNs[g.primary], revisionARN+strconv.Itoa(g.sets[g.primary].revision)
				for i, set := range g.sets {
					if set != nil {
						images := g.taskImages(set.revision)
						s.TaskSets = append(s.TaskSets, routing.TaskSet{GroupARN: groupARNs[i], DeploymentID: set.deploymentID, Primary: i == g.primary, Images: images})
					}
				}
			})
		},
	)
	if err == nil {
		err = g.read(ctx, "DescribeRules", func() { s.Production, caller(ctx).observed = []record.Forward{forwardTo(g.routed)}, span{began, g.now} })
	}
	return s, err
}
