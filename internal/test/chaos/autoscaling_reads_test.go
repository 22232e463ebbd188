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

// This file implements the product's interfaces for an Auto Scaling group, with the same calls as the real adapter.

// listedRefresh is a refresh as DescribeInstanceRefreshes showed it.
type listedRefresh struct {
	// deployments has the refresh, and then its rollback if it had one.
	deployments    []release.Deployment
	desiredVersion int
	running        bool
}

// listRefreshes returns the oldest refresh first.
func (g *autoScaling) listRefreshes() (all []listedRefresh) {
	for _, r := range g.refreshes {
		d := release.Deployment{ID: r.id, Created: epoch.Add(r.created), Restart: r.desiredVersion == 0}
		if r.desiredVersion != 0 {
			d.Revision, d.Checks = revisionARN+strconv.Itoa(r.desiredVersion), release.ChecksPerInstance
		}
		if r.ended != 0 {
			d.Status, d.Ended = release.DeploymentFailed, epoch.Add(r.ended)
		}
		if r.succeeded {
			d.Status = release.DeploymentSucceeded
		}
		own := []release.Deployment{d}
		if r.rollback != nil {
			own = append(own, release.Deployment{ID: r.rollback.id, Rollback: true, Created: d.Ended})
			if own[0].RollbackID = r.rollback.id; r.status == refreshRolledBack {
				own[1].Status, own[1].Ended = release.DeploymentSucceeded, epoch.Add(r.rollback.ended)
			}
		}
		all = append(all, listedRefresh{own, r.desiredVersion, r.running()})
	}
	return all
}

type autoScalingWorkload struct {
	workload
	g         *autoScaling
	refreshes []listedRefresh
	// serving has the ids of the instances in service, by version.
	serving map[int][]string
}

func (t *autoScalingWorkload) readGroup(ctx context.Context) error {
	return t.g.call(ctx, "DescribeGroup", func() {
		g := t.g
		t.live = release.Live{Exists: true, Desired: desired, Revision: g.describe(g.version), Generation: strconv.Itoa(g.version)}
		t.serving = map[int][]string{}
		for _, i := range g.instances {
			t.serving[i.version] = g.serving(i.version)
		}
	})
}

func (g *autoScaling) Summaries(ctx context.Context, services []release.Service) (map[string]reconcile.WorkloadSummary, error) {
	t := &autoScalingWorkload{workload: workload{w: g.world}, g: g}
	err := t.readGroup(ctx)
	t.keepOnlyNames()
	return map[string]reconcile.WorkloadSummary{services[0].Name: t}, err
}

func (g *autoScaling) Observe(ctx context.Context, _ release.Service, options reconcile.ObserveOptions) (reconcile.Workload, error) {
	t := &autoScalingWorkload{workload: workload{w: g.world}, g: g}
	err := g.call(ctx, callRefreshes, func() { t.refreshes = g.listRefreshes() })
	if err == nil {
		err = t.readGroup(ctx)
	}
	if err != nil {
		return nil, err
	}
	if n := len(t.refreshes); n > 0 {
		last := t.refreshes[n-1]
		t.live.FailedWithoutRollback = !last.running && last.desiredVersion != t.live.Revision.Number && len(t.serving[last.desiredVersion]) > 0 && last.deployments[0].Status == release.DeploymentFailed
		if t.live.FailedWithoutRollback {
			g.reach("instances left by a failed refresh")
		}
	}
	t.live.Deployments = t.deployments(func(r listedRefresh) bool {
		return r.running || slices.Contains(options.Deployments, r.deployments[0].ID)
	})
	// A launch template version never changes, so one call stands for all the calls that read versions.
	return t, g.call(ctx, "Version", func() {})
}

// deployments treats the first refresh to a version that cutover created as cutover's own.
func (t *autoScalingWorkload) deployments(wanted func(listedRefresh) bool) (all []release.Deployment) {
	for i, r := range t.refreshes {
		if !wanted(r) {
			continue
		}
		own := slices.Clone(r.deployments)
		own[0].Instances = t.serving[r.desiredVersion]
		first := r.desiredVersion != 0 && !slices.ContainsFunc(t.refreshes[:i], func(earlier listedRefresh) bool { return earlier.desiredVersion == r.desiredVersion })
		if first && !t.g.revisions[r.desiredVersion-1].isTemplate {
			own[0].Owner = ownertoken.Owner{Installation: installation, ClaimedAt: t.g.revisions[r.desiredVersion-1].registered}
		}
		all = append(all, own...)
	}
	return all
}

func (t *autoScalingWorkload) History(ctx context.Context, since time.Time) ([]release.Deployment, error) {
	found := t.deployments(func(r listedRefresh) bool { return !r.deployments[0].Created.Before(since.Truncate(time.Second)) })
	if len(found) == 0 {
		return nil, nil
	}
	return found, t.g.call(ctx, "Version", func() {})
}

// Family skips a template that differs from the live version only in its AMI, unless a running refresh may still change the
// live settings.
func (t *autoScalingWorkload) Family(ctx context.Context, above int) (release.Family, error) {
	family, err := t.workload.Family(ctx, above)
	if family.HidesImageOnly = true; err != nil || family.Template == nil {
		return family, err
	}
	sameAs := func(version int) bool {
		return t.g.revisions[version-1].settings == t.g.revisions[family.Template.Number-1].settings
	}
	mayChange := slices.ContainsFunc(t.refreshes, func(r listedRefresh) bool { return r.running && r.desiredVersion != 0 && !sameAs(r.desiredVersion) })
	if live := t.live.Revision.Number; family.Template.Number != live && sameAs(live) && !mayChange {
		t.g.reach("version that changes only the AMI")
		family.Template, family.ImageOnlyTemplate = nil, family.Template
	}
	return family, err
}

func (t *autoScalingWorkload) Preflight(ctx context.Context) (release.Preflight, error) {
	return release.Preflight{}, t.g.call(ctx, "GetPreflight", func() {})
}

func (t *autoScalingWorkload) Progress(context.Context, string) (release.Progress, error) {
	return release.Progress{Step: "replacing the instances"}, nil
}

// Register creates a version for each claim, because a refresh can be recognized only by its version.
func (t *autoScalingWorkload) Register(ctx context.Context, plan release.Plan) (string, error) {
	return t.register(ctx, plan, "")
}

func (t *autoScalingWorkload) Start(ctx context.Context, _ release.Plan, revision string) (string, error) {
	var id string
	err := t.g.fallibleCall(ctx, callStart, func() error {
		if t.g.busy() {
			t.g.reach("refresh refused as busy")
			return fault.ErrBusy
		}
		r := t.g.startRefresh(revisionNumber(revision), t.g.claims[caller(ctx)], false)
		if id = r.id; r.claim.autoRollback {
			t.g.reach("refresh undone by cutover")
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return id, nil
}

// Stop reads the refreshes first, because the call that stops one names only the group.
func (t *autoScalingWorkload) Stop(ctx context.Context, id string) error {
	var (
		g     = t.g
		found bool
	)
	err := g.call(ctx, callRefreshes, func() { r := g.active(); found = r != nil && r.id == id && r.status != refreshRollingBack })
	if err != nil || !found {
		return err
	}
	return g.call(ctx, "Stop", func() {
		switch r := g.active(); {
		case r == nil || r.status != refreshInProgress:
		case r.desiredVersion == 0:
			g.cancel()
		default:
			g.reach("stopped refresh")
			g.rollBack(r)
		}
	})
}

// Snapshot reads the refreshes before the group. Otherwise a refresh that ended between the reads would leave the old version
// looking steady.
func (g *autoScaling) Snapshot(ctx context.Context, _ config.Service) (routing.Snapshot, error) {
	var (
		launches  routing.LaunchTemplate
		refreshes []listedRefresh
		began     = g.now
	)
	err := g.call(ctx, callRefreshes, func() { refreshes = g.listRefreshes() })
	if err == nil {
		err = g.call(ctx, "DescribeGroup", func() { launches.Version, launches.Image = g.version, g.revisions[g.version-1].images[app] })
	}
	if err == nil {
		err = g.call(ctx, "Version", func() { launches.LatestImage = g.revisions[len(g.revisions)-1].images[app] })
	}
	caller(ctx).routesRead = span{began, g.now}
	instances := routing.TaskSet{GroupARN: groupARNs[0], Primary: true, Images: map[string]string{release.InstanceContainer: launches.Image}}
	s := routing.Snapshot{Exists: true, SingleTargetGroup: true, LaunchTemplate: &launches}
	for _, r := range refreshes {
		if r.running {
			s.RunningDeployment = r.deployments[0].ID
		} else if r.desiredVersion == launches.Version {
			instances.DeploymentID = r.deployments[0].ID
		}
	}
	s.TaskSets = []routing.TaskSet{instances}
	return s, err
}
