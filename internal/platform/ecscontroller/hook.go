package ecscontroller

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/aws/ecs"
	"github.com/cutover/cutover/internal/aws/elb"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/hook"
	"github.com/cutover/cutover/internal/platform/ecstasks"
)

func (p *Platform) lookUp(ctx context.Context, name config.ECS, id string) (*ecs.Service, deployment, error) {
	service, err := p.ECS.RequireService(ctx, name)
	if err != nil {
		return nil, deployment{}, err
	}
	all, err := p.read(ctx, name, service, []string{id})
	if err != nil {
		return nil, deployment{}, err
	}
	i := slices.IndexFunc(all, func(d deployment) bool { return d.ID == id })
	if i < 0 {
		return nil, deployment{}, fmt.Errorf("service %s has no deployment %.40q", name.Service, id)
	}
	return service, all[i], nil
}

// Exempt implements hook.Stages.
func (p *Platform) Exempt(ctx context.Context, c config.Service, id string) (string, error) {
	service, d, err := p.lookUp(ctx, c.ECS, id)
	switch {
	case err != nil:
		return "", err
	case d.RollbackID != "" || d.Owner.SkipsChecks:
		return "a rollback or an emergency is never held up by checks", nil
	case d.first && len(service.Rollouts) <= 1:
		return "the deployment creates the service, so there are no old tasks to keep the traffic", nil
	case service.LoadBalancer.TargetGroupARN == "" && len(c.Checks) == 0:
		return "the service has neither checks nor a health check to run", nil
	}
	return "", nil
}

// NewTasks implements hook.TaskFinder.
func (p *Platform) NewTasks(ctx context.Context, c config.Service, via config.CheckVia, id string) (hook.Tasks, error) {
	service, d, err := p.lookUp(ctx, c.ECS, id)
	if err != nil {
		return hook.Tasks{}, err
	}
	rollout, found := service.RolloutOf(d.Revision)
	if !found {
		return hook.Tasks{}, fmt.Errorf("service %s no longer has the tasks of deployment %s", c.ECS.Service, id)
	}
	wanted := ecstasks.Deployment{Name: c.ECS, Set: rollout.TaskSet, Grace: service.GracePeriod, Rolling: d.strategy.Rolling}
	for _, balancer := range service.LoadBalancers {
		entry := ecstasks.Entry{LoadBalancer: balancer}
		entry.TargetGroupARN = cmp.Or(d.target.GroupFor(balancer.TargetGroupARN, balancer.AlternateARN), balancer.TargetGroupARN)
		if via == config.ViaTestListener && !wanted.Rolling {
			entry.TestListener = elb.ListenerOf(balancer.TestRule)
		}
		wanted.Entries = append(wanted.Entries, entry)
	}
	return p.Find(ctx, wanted)
}
