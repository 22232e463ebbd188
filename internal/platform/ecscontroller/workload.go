// Package ecscontroller is the platform of services that ECS deploys itself: by rolling updates, or
// blue/green, canary and linear. It gives the reconciler, the recorder and the hook what each asks for.
package ecscontroller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/aws/ecs"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/reconcile"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/internal/lib/parallel"
	"github.com/cutover/cutover/internal/platform/ecstasks"
)

// Platform is ECS with the load balancers that it drives.
type Platform struct{ ecstasks.Finder }

// workload is a service as Observe found it.
type workload struct {
	*Platform
	ecs.Workload
	config release.Service
	// deployments holds the deployments that Observe read.
	deployments []deployment
}

func (p *Platform) newWorkload(c release.Service) *workload {
	return &workload{Platform: p, Workload: ecs.Workload{Client: p.ECS, Name: c.ECS}, config: c}
}

// summarize fills in what DescribeServices alone shows.
func (w *workload) summarize(service *ecs.Service) {
	if service == nil {
		return
	}
	w.SetService(service, service.StableRollout().TaskSet)
	wanted := service.TargetRollout()
	w.Observed.FailedWithoutRollback = wanted.Failed && wanted.ID != w.Tasks.ID
	if w.Observed.HasExtraTasks = len(service.Rollouts) > 1 || wanted.InProgress; wanted.InProgress {
		w.Observed.PendingTasks = wanted.Desired - wanted.Running
	}
}

// Summaries implements reconcile.Platform.
func (p *Platform) Summaries(ctx context.Context, configs []release.Service) (map[string]reconcile.WorkloadSummary, error) {
	services, err := p.ECS.Services(ctx, ecs.Names(release.Configs(configs)))
	summaries := map[string]reconcile.WorkloadSummary{}
	for _, c := range configs {
		w := p.newWorkload(c)
		w.summarize(services[c.ECS])
		summaries[c.Name] = w
	}
	return summaries, err
}

// Observe implements reconcile.Platform. The order of its reads doesn't matter: the service itself
// says whether it is being changed, so no revision that is about to be replaced passes for idle.
func (p *Platform) Observe(ctx context.Context, c release.Service, options reconcile.ObserveOptions) (reconcile.Workload, error) {
	w := p.newWorkload(c)
	w.StoppedTasks = options.StoppedTasks
	var service *ecs.Service
	err := parallel.Do(
		func() (err error) { service, err = p.ECS.Service(ctx, c.ECS); return err },
		func() error { w.Prefetch(ctx, options.Prefetch); return nil },
	)
	if err != nil {
		return nil, err
	}
	if w.summarize(service); service == nil {
		return w, nil
	}
	err = parallel.Do(
		func() error { return w.ReadLiveRevision(ctx) },
		func() error { w.PrefetchTasks(ctx); return nil },
		func() error { return w.readDeployments(ctx, options.Deployments) },
	)
	w.Observed.Blocker = cmp.Or(wrongController(c.ECS, service), w.WrongFamily())
	return w, err
}

func wrongController(name config.ECS, service *ecs.Service) *reason.Reason {
	switch service.Controller {
	case ecs.ByECS:
		return nil
	case ecs.ByCodeDeploy:
		return new(reason.New(reason.WrongController, `CodeDeploy deploys service %s; add "codedeploy: {application: NAME, deployment_group: NAME}" to its config`, name.Service))
	}
	return new(reason.New(reason.WrongController, "service %s has the %s deployment controller, which cutover can't drive", name.Service, service.Controller))
}

func (w *workload) readDeployments(ctx context.Context, known []string) error {
	if w.Service.Controller != ecs.ByECS {
		return nil
	}
	running, err := w.ECS.RunningDeployments(ctx, w.Name)
	if err != nil {
		return err
	}
	// The state may still follow a deployment of CodeDeploy's, from before the service moved.
	known = slices.DeleteFunc(slices.Clone(known), isCodeDeploys)
	if w.deployments, err = w.read(ctx, w.Name, w.Service, append(running, known...)); err != nil {
		return err
	}
	w.Observed.Deployments = w.describe(w.deployments)
	isRunning := func(d release.Deployment) bool { return d.Status == release.DeploymentRunning }
	// ECS lists a deployment only some time after it has begun, and keeps none for a Classic Load Balancer.
	if wanted := w.Service.TargetRollout(); wanted.InProgress && !neverStarted(w.Service) && !slices.ContainsFunc(w.Observed.Deployments, isRunning) {
		w.Observed.Deployments = append(w.Observed.Deployments, release.Deployment{ID: wanted.ID, Created: wanted.Created, Unlisted: true})
	}
	return nil
}

func isCodeDeploys(id string) bool {
	return len(id) == len("d-ABCDEFGHI") && strings.HasPrefix(id, "d-")
}

// Register implements reconcile.Workload. An ECS deployment has no description, so the owner token goes on the revision. A
// revision from an earlier claim therefore can't be reused.
func (w *workload) Register(ctx context.Context, plan release.Plan) (string, error) {
	if plan.TasksRevision != "" {
		return plan.TasksRevision, w.ECS.SetOwnerToken(ctx, plan.TasksRevision, plan.Release.OwnerToken)
	}
	return w.ECS.Register(ctx, plan, plan.Release.OwnerToken)
}

// Start implements reconcile.Workload. ECS names the deployment only later, so it is found by its owner token.
func (w *workload) Start(ctx context.Context, plan release.Plan, revision string) (string, error) {
	// Unlike CodeDeploy, ECS would replace a running deployment with ours. Reading the service again leaves only a moment
	// for that to happen.
	now, err := w.ECS.Service(ctx, w.Name)
	switch {
	case err != nil:
		return "", fmt.Errorf("%w: %w", fault.ErrUnsent, err)
	case now == nil || now.TargetRollout().ID != w.Service.TargetRollout().ID:
		return "", fault.ErrBusy
	case now.TargetRollout().InProgress && !neverStarted(now):
		// A deployment has begun since, and is being rolled back to the same tasks.
		return "", fault.ErrBusy
	}
	return "", w.ECS.Deploy(ctx, w.Name, now, revision, plan)
}

// Stop implements reconcile.Workload.
func (w *workload) Stop(ctx context.Context, id string) error {
	d, listed := w.find(id)
	if !listed {
		// ECS doesn't list the deployment yet, so a later reconcile stops it.
		return nil
	}
	return w.ECS.RollBack(ctx, w.Service, d.latest.ID)
}

func (w *workload) find(id string) (deployment, bool) {
	i := slices.IndexFunc(w.deployments, func(d deployment) bool { return d.ID == id })
	if i < 0 {
		return deployment{}, false
	}
	return w.deployments[i], true
}
