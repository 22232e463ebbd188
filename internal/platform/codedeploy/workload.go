package codedeploy

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/aws/ecs"
	"github.com/cutover/cutover/internal/aws/elb"
	"github.com/cutover/cutover/internal/controller/reconcile"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/internal/lib/parallel"
)

// workload is a service as Observe found it.
type workload struct {
	*Platform
	ecs.Workload
	config release.Service
	group  *Group
	early  early
}

var _ reconcile.BakeEnder = (*workload)(nil)

// Observe implements reconcile.Platform. It reads the deployments before the service. The other way
// round, one that ended in between would leave us copying the revision that it had just replaced.
func (p *Platform) Observe(ctx context.Context, service release.Service, options reconcile.ObserveOptions) (reconcile.Workload, error) {
	t := &workload{Platform: p, Workload: ecs.Workload{Client: p.ecs, Name: service.ECS, StoppedTasks: options.StoppedTasks}, config: service}
	var idle, ahead bool
	err := parallel.Do(
		func() (err error) { t.group, err = p.Group(ctx, service.CodeDeploy); return err },
		func() (err error) { idle, err = t.readDeployments(ctx, options.Deployments); return err },
		func() error { ahead = t.ReadAhead(ctx, options.Prefetch); return nil },
	)
	if err != nil {
		return nil, err
	}
	err = parallel.Do(
		func() error { return t.readService(ctx, idle, options.Deployments) },
		func() error {
			// If the first prefetch failed, AWS may be throttling, and more guesses would only use up its quotas.
			if ahead && idle && t.group.deploys(service.ECS) {
				t.early = t.readEarly(ctx, options.Prefetch.HistorySince)
			}
			return nil
		},
	)
	if err != nil {
		return nil, err
	}
	if t.group != nil && service.ThroughListener() {
		t.Observed.ListenerLag = install.ListenerLag(service.Service, elb.IsNetworkListener(t.group.TestListener))
	}
	if t.Observed.Blocker = t.notForECS(); t.Observed.Blocker == nil && t.Observed.Exists {
		t.Observed.Blocker = t.blocker()
	}
	return t, t.attributeRefusals(ctx)
}

// notForECS returns a blocker for a deployment group of another compute platform. It is checked first, as there may be no
// ECS service at all.
func (t *workload) notForECS() *reason.Reason {
	if t.group == nil {
		return nil
	}
	if why := install.ComputePlatformAdvice(string(t.group.ComputePlatform)); why != "" {
		return new(reason.New(reason.WrongDeploymentGroup, "deployment group %s/%s %s", t.config.CodeDeploy.Application, t.config.CodeDeploy.DeploymentGroup, why))
	}
	return nil
}

// Summaries implements reconcile.Platform.
func (p *Platform) Summaries(ctx context.Context, configs []release.Service) (map[string]reconcile.Summary, error) {
	services, err := p.ecs.Services(ctx, ecs.Names(release.Configs(configs)))
	summaries := map[string]reconcile.Summary{}
	for _, c := range configs {
		t := &workload{Platform: p, Workload: ecs.Workload{Client: p.ecs, Name: c.ECS}}
		t.summarize(services[c.ECS])
		summaries[c.Name] = t
	}
	return summaries, err
}

// summarize fills in what DescribeServices alone shows.
func (t *workload) summarize(service *ecs.Service) {
	if service != nil {
		t.SetService(service, service.Primary())
		t.Observed.HasExtraTasks = len(service.TaskSets) > 1
	}
}

// readDeployments reads the running deployments and the known ones, and reports whether none is running.
func (t *workload) readDeployments(ctx context.Context, known []string) (idle bool, err error) {
	running, err := t.RunningDeployments(ctx, t.config.CodeDeploy)
	if err != nil {
		return false, err
	}
	t.Observed.Deployments, err = t.deployments(ctx, slices.Concat(running, known))
	return len(running) == 0, err
}

func (t *workload) readService(ctx context.Context, idle bool, known []string) error {
	service, err := t.ecs.Service(ctx, t.config.ECS)
	if err != nil || service == nil {
		return err
	}
	t.summarize(service)
	if idle && t.Observed.HasExtraTasks {
		if err := t.readLastDeployment(ctx, known); err != nil {
			return err
		}
	}
	return t.ReadLiveRevision(ctx)
}

// readLastDeployment reads the deployment that started the newest tasks, unless it is known.
// Between its failure and its rollback nothing is listed as running, yet nothing may start.
func (t *workload) readLastDeployment(ctx context.Context, known []string) error {
	id := slices.MaxFunc(t.Service.TaskSets, func(a, b ecs.TaskSet) int { return a.Created.Compare(b.Created) }).DeploymentID
	if slices.Contains(known, id) || !strings.HasPrefix(id, "d-") {
		return nil
	}
	last, err := t.deployments(ctx, []string{id})
	if errors.Is(err, fault.ErrNotFound) {
		return nil
	}
	t.Observed.Deployments = append(t.Observed.Deployments, last...)
	return err
}

func (t *workload) blocker() *reason.Reason {
	name, group := t.config.ECS, t.config.CodeDeploy
	switch {
	case t.Service.Controller == ecs.ByECS:
		return new(reason.New(reason.WrongController, "ECS itself deploys service %s; remove its codedeploy key from cutover.yaml", name.Service))
	case t.Service.Controller != ecs.ByCodeDeploy:
		return new(reason.New(reason.WrongController, "service %s has the %s deployment controller, which cutover can't drive", name.Service, t.Service.Controller))
	case t.container().Container == "":
		return new(reason.New(reason.WrongController, "service %s has no load balancer", name.Service))
	case t.group == nil:
		return new(reason.New(reason.NoDeploymentGroup, "CodeDeploy has no deployment group %s in application %s", group.DeploymentGroup, group.Application))
	case !t.group.deploys(name):
		return new(reason.New(reason.WrongDeploymentGroup, "deployment group %s/%s deploys %s/%s, not %s/%s",
			group.Application, group.DeploymentGroup, t.group.Cluster, t.group.Service, name.Cluster, name.Service))
	}
	return t.WrongFamily()
}

// container is the container and port that get the traffic.
func (t *workload) container() ecs.LoadBalancer {
	if live := t.Service.Primary().LoadBalancer; live.Container != "" {
		return live
	}
	return t.Service.LoadBalancer
}

func (t *workload) History(ctx context.Context, since time.Time) ([]release.Deployment, error) {
	if t.nothingSince(since) {
		return nil, nil
	}
	ids, err := t.listSince(ctx, t.config.CodeDeploy, since)
	if err != nil {
		return nil, err
	}
	return t.deployments(ctx, ids)
}

func (t *workload) Register(ctx context.Context, plan release.Plan) (string, error) {
	if plan.Release.Revision != "" {
		return plan.Release.Revision, nil
	}
	return t.ecs.Register(ctx, plan, "")
}
