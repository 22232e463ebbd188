package chaos

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/reconcile"
	"github.com/cutover/cutover/internal/domain/ownertoken"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/lib/fault"
)

// The group at the ports, as its adapter reads it.

// listedRefresh is a refresh at one moment.
type listedRefresh struct {
	// own is the refresh, and then its rollback if it had one.
	own     []release.Deployment
	target  int
	running bool
}

// listRefreshes puts the oldest first.
func (g *autoScaling) listRefreshes() (all []listedRefresh) {
	for _, r := range g.refreshes {
		d := release.Deployment{ID: r.id, Created: epoch.Add(r.created), Restart: r.target == 0}
		if r.target != 0 {
			d.Revision, d.Checks = revisionARN+strconv.Itoa(r.target), release.ChecksPerInstance
		}
		if r.ended != 0 {
			d.Status, d.Ended = release.DeploymentFailed, epoch.Add(r.ended)
		}
		if r.succeeded {
			d.Status = release.DeploymentSucceeded
		}
		own := []release.Deployment{d}
		if r.undo != nil {
			own = append(own, release.Deployment{ID: r.undo.id, Rollback: true, Created: d.Ended})
			if own[0].RollbackID = r.undo.id; r.status == reversed {
				own[1].Status, own[1].Ended = release.DeploymentSucceeded, epoch.Add(r.undo.ended)
			}
		}
		all = append(all, listedRefresh{own, r.target, r.running()})
	}
	return all
}

type refreshTarget struct {
	target
	g         *autoScaling
	refreshes []listedRefresh
	// serving holds the instances in service, by version.
	serving map[int][]string
}

func (t *refreshTarget) readGroup(ctx context.Context) error {
	return t.g.read(ctx, "DescribeGroup", func() {
		g := t.g
		t.live = release.Live{Exists: true, Desired: desired, Revision: g.describe(g.version), Generation: strconv.Itoa(g.version)}
		t.serving = map[int][]string{}
		for _, i := range g.instances {
			t.serving[i.version] = g.serving(i.version)
		}
	})
}

func (g *autoScaling) Summaries(ctx context.Context, services []release.Service) (map[string]reconcile.Summary, error) {
	t := &refreshTarget{target: target{w: g.world}, g: g}
	err := t.readGroup(ctx)
	t.keepOnlyNames()
	return map[string]reconcile.Summary{services[0].Name: t}, err
}

func (g *autoScaling) Observe(ctx context.Context, _ release.Service, cue reconcile.ObserveOptions) (reconcile.Workload, error) {
	t := &refreshTarget{target: target{w: g.world}, g: g}
	err := g.read(ctx, callRefreshes, func() { t.refreshes = g.listRefreshes() })
	if err == nil {
		err = t.readGroup(ctx)
	}
	if err != nil {
		return nil, err
	}
	if n := len(t.refreshes); n > 0 {
		last := t.refreshes[n-1]
		t.live.FailedWithoutRollback = !last.running && last.target != t.live.Revision.Number && len(t.serving[last.target]) > 0 && last.own[0].Status == release.DeploymentFailed
		if t.live.FailedWithoutRollback {
			g.reach("stranded instances")
		}
	}
	t.live.Deployments = t.deployments(func(r listedRefresh) bool { return r.running || slices.Contains(cue.Deployments, r.own[0].ID) })
	// A version never changes, so one call stands for all that read one.
	return t, g.read(ctx, "Version", func() {})
}

// deployments takes the first refresh to a version of ours for ours.
func (t *refreshTarget) deployments(wanted func(listedRefresh) bool) (all []release.Deployment) {
	for i, r := range t.refreshes {
		if !wanted(r) {
			continue
		}
		own := slices.Clone(r.own)
		own[0].Instances = t.serving[r.target]
		first := r.target != 0 && !slices.ContainsFunc(t.refreshes[:i], func(earlier listedRefresh) bool { return earlier.target == r.target })
		if first && !t.g.revisions[r.target-1].template {
			own[0].Owner = ownertoken.Owner{Installation: installation, ClaimedAt: t.g.revisions[r.target-1].registered}
		}
		all = append(all, own...)
	}
	return all
}

func (t *refreshTarget) History(ctx context.Context, since time.Time) ([]release.Deployment, error) {
	found := t.deployments(func(r listedRefresh) bool { return !r.own[0].Created.Before(since.Truncate(time.Second)) })
	if len(found) == 0 {
		return nil, nil
	}
	return found, t.g.read(ctx, "Version", func() {})
}

// Family passes over a template that differs from the live version only in its AMI, unless a refresh may yet change that.
func (t *refreshTarget) Family(ctx context.Context, above int) (release.Family, error) {
	family, err := t.target.Family(ctx, above)
	if family.HidesNoOps = true; err != nil || family.Template == nil {
		return family, err
	}
	sameAs := func(version int) bool {
		return t.g.revisions[version-1].settings == t.g.revisions[family.Template.Number-1].settings
	}
	mayChange := slices.ContainsFunc(t.refreshes, func(r listedRefresh) bool { return r.running && r.target != 0 && !sameAs(r.target) })
	if live := t.live.Revision.Number; family.Template.Number != live && sameAs(live) && !mayChange {
		t.g.reach("version with nothing to ship")
		family.Template, family.NoOpTemplate = nil, family.Template
	}
	return family, err
}

func (t *refreshTarget) Preflight(ctx context.Context) (release.Preflight, error) {
	return release.Preflight{}, t.g.read(ctx, "Ground", func() {})
}

func (t *refreshTarget) Progress(context.Context, string) (release.Progress, error) {
	return release.Progress{Step: "replacing the instances"}, nil
}

// Register makes a version for each claim, since that is all that its refresh is known by.
func (t *refreshTarget) Register(ctx context.Context, plan release.Plan) (string, error) {
	return t.register(ctx, plan, "")
}

func (t *refreshTarget) Start(ctx context.Context, _ release.Plan, revision string) (string, error) {
	var id string
	err := t.g.park(ctx, callCreate, func() error {
		if t.g.busy() {
			t.g.reach("refresh refused as busy")
			return fault.ErrBusy
		}
		r := t.g.begin(revisionNumber(revision), t.g.claims[caller(ctx)], false)
		if id = r.id; r.claim.reverts {
			t.g.reach("refresh undone by cutover")
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return id, nil
}

// Stop reads first, because its call names only the group.
func (t *refreshTarget) Stop(ctx context.Context, id string) error {
	var (
		g     = t.g
		found bool
	)
	err := g.read(ctx, callRefreshes, func() { r := g.active(); found = r != nil && r.id == id && r.status != reversing })
	if err != nil || !found {
		return err
	}
	return g.read(ctx, "Stop", func() {
		switch r := g.active(); {
		case r == nil || r.status != refreshing:
		case r.target == 0:
			g.cancel()
		default:
			g.reach("stopped refresh")
			g.reverse(r)
		}
	})
}

// Snapshot reads the refreshes first, or one that ended in between would leave its old version looking steady.
func (g *autoScaling) Snapshot(ctx context.Context, _ config.Service) (routing.Snapshot, error) {
	var (
		launches  routing.LaunchTemplate
		refreshes []listedRefresh
		began     = g.now
	)
	err := g.read(ctx, callRefreshes, func() { refreshes = g.listRefreshes() })
	if err == nil {
		err = g.read(ctx, "DescribeGroup", func() { launches.Version, launches.Image = g.version, g.revisions[g.version-1].images[app] })
	}
	if err == nil {
		err = g.read(ctx, "Version", func() { launches.LatestImage = g.revisions[len(g.revisions)-1].images[app] })
	}
	caller(ctx).observed = span{began, g.now}
	instances := routing.TaskSet{GroupARN: groupARNs[0], Primary: true, Images: map[string]string{release.InstanceContainer: launches.Image}}
	s := routing.Snapshot{Exists: true, SingleTargetGroup: true, LaunchTemplate: &launches}
	for _, r := range refreshes {
		if r.running {
			s.RunningDeployment = r.own[0].ID
		} else if r.target == launches.Version {
			instances.DeploymentID = r.own[0].ID
		}
	}
	s.TaskSets = []routing.TaskSet{instances}
	return s, err
}
