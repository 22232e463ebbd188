package codedeploy

import (
	"context"
	"slices"

	"github.com/cutover/cutover/internal/parallel"
	"github.com/cutover/cutover/internal/platform/ecs"
	"github.com/cutover/cutover/internal/routing"
	"github.com/cutover/cutover/shared/config"
)

// Snapshot implements recorder.Platform.
func (p *Platform) Snapshot(ctx context.Context, name config.Service) (routing.Snapshot, error) {
	var (
		service *ecs.Service
		g       *group
		running []string
	)
	err := parallel.Do(
		func() (err error) { service, err = p.ecs.Service(ctx, name.ECS); return err },
		func() (err error) { g, err = p.group(ctx, name.CodeDeploy); return err },
		func() (err error) { running, err = p.listRunning(ctx, name.CodeDeploy); return err },
	)
	if err != nil || service == nil {
		return routing.Snapshot{}, err
	}

	s := routing.Snapshot{Exists: true, ServiceGroupARN: service.LoadBalancer.TargetGroupARN, TaskDefinitionARN: service.TaskDefinition}
	reads := []func() error{func() (err error) { s.TaskSets, err = p.taskSets(ctx, service); return err }}
	if g.deploys(name.ECS) {
		if len(running) > 0 {
			s.RunningDeployment = slices.Min(running)
		}
		s.HasTestListener = g.testListener != ""
		reads = append(reads,
			func() (err error) { s.Production, err = p.elb.Forwards(ctx, g.productionListener); return err },
			func() (err error) { s.Test, err = p.elb.Forwards(ctx, g.testListener); return err },
			func() error {
				groups, err := p.elb.TargetGroups(ctx, g.targetGroups...)
				for _, group := range groups {
					s.Pair = append(s.Pair, group.ARN)
				}
				return err
			},
		)
	}
	err = parallel.Do(reads...)
	return s, err
}

func (p *Platform) taskSets(ctx context.Context, service *ecs.Service) ([]routing.TaskSet, error) {
	sets := service.TaskSets
	if len(sets) == 0 {
		sets = []ecs.TaskSet{service.Primary()}
	}
	described := make([]routing.TaskSet, len(sets))
	return described, parallel.Each(sets, len(sets), func(i int, set ecs.TaskSet) error {
		revision, err := p.ecs.Revision(ctx, set.TaskDefinition)
		images := map[string]string{}
		for _, container := range revision.Containers {
			images[container.Name] = container.Image
		}
		described[i] = routing.TaskSet{GroupARN: set.LoadBalancer.TargetGroupARN, DeploymentID: set.DeploymentID, Primary: set.Primary, Images: images}
		return err
	})
}
