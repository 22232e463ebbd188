package codedeploy

import (
	"context"
	"slices"

	"github.com/cutover/cutover/internal/aws/ecs"
	"github.com/cutover/cutover/internal/aws/elb"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/lib/parallel"
)

// Snapshots implements platform.Platform.
func (p *Platform) Snapshots(ctx context.Context, configs []config.Service, withImages bool) (map[string]routing.Snapshot, error) {
	var (
		services map[config.ECS]*ecs.Service
		groups   map[config.CodeDeploy]*Group
		running  map[string][]string
	)
	groupNames := make([]config.CodeDeploy, len(configs))
	for i, c := range configs {
		groupNames[i] = *c.CodeDeploy
	}
	err := parallel.Do(
		func() (err error) { services, err = p.ecs.Services(ctx, ecs.Names(configs)); return err },
		func() (err error) { groups, err = p.groups(ctx, groupNames); return err },
		func() (err error) {
			running, err = parallel.Gather(configs, func(c config.Service) (map[string][]string, error) {
				ids, err := p.RunningDeployments(ctx, c.CodeDeploy)
				return map[string][]string{c.Name: ids}, err
			})
			return err
		},
	)
	if err != nil {
		return nil, err
	}

	var (
		inUse     []*Group
		revisions []string
	)
	for _, c := range configs {
		if g := groups[*c.CodeDeploy]; services[c.ECS] != nil && g.deploys(c.ECS) {
			inUse = append(inUse, g)
		}
		for _, set := range taskSets(services[c.ECS]) {
			if withImages {
				revisions = append(revisions, set.TaskDefinition)
			}
		}
	}
	var (
		found  routes
		images map[string]map[string]string
	)
	err = parallel.Do(
		func() (err error) { found, err = p.routes(ctx, inUse); return err },
		func() (err error) { images, err = p.ecs.Images(ctx, revisions); return err },
	)

	snapshots := map[string]routing.Snapshot{}
	for _, c := range configs {
		s := found.snapshot(c.ECS, services[c.ECS], groups[*c.CodeDeploy], images)
		if len(running[c.Name]) > 0 {
			s.RunningDeployment = slices.Min(running[c.Name])
		}
		snapshots[c.Name] = s
	}
	return snapshots, err
}

func taskSets(service *ecs.Service) []ecs.TaskSet {
	switch {
	case service == nil:
		return nil
	case len(service.TaskSets) == 0:
		return []ecs.TaskSet{service.Primary()}
	}
	return service.TaskSets
}

// routes holds the listener rules and target groups of some deployment groups.
type routes struct {
	// rules is keyed by listener, and targetGroups by name.
	rules        map[string][]routing.Rule
	targetGroups map[string]reachability.TargetGroup
}

// routes reads each listener once, however many groups share it.
func (p *Platform) routes(ctx context.Context, groups []*Group) (routes, error) {
	var listeners, names []string
	for _, g := range groups {
		listeners, names = append(listeners, g.ProductionListener, g.TestListener), append(names, g.TargetGroups...)
	}
	var found routes
	err := parallel.Do(
		func() (err error) { found.rules, err = p.elb.RulesByListener(ctx, listeners); return err },
		func() (err error) {
			found.targetGroups, err = p.elb.TargetGroups(ctx, slices.Compact(slices.Sorted(slices.Values(names)))...)
			return err
		},
	)
	return found, err
}

func (r routes) snapshot(name config.ECS, service *ecs.Service, g *Group, images map[string]map[string]string) routing.Snapshot {
	if service == nil {
		return routing.Snapshot{}
	}
	s := routing.Snapshot{Exists: true, ServiceGroupARN: service.LoadBalancer.TargetGroupARN, TaskDefinitionARN: service.TaskDefinition, MovedToECS: service.Controller == ecs.ByECS}
	for _, set := range taskSets(service) {
		s.TaskSets = append(s.TaskSets, routing.TaskSet{GroupARN: set.LoadBalancer.TargetGroupARN, DeploymentID: set.DeploymentID, Primary: set.Primary, Images: images[set.TaskDefinition]})
	}
	if !g.deploys(name) {
		return s
	}
	s.Production, s.Test, s.HasTestListener = routing.Forwards(r.rules[g.ProductionListener]), routing.Forwards(r.rules[g.TestListener]), g.TestListener != ""
	for _, name := range g.TargetGroups {
		if found, ok := r.targetGroups[name]; ok {
			s.Pair = append(s.Pair, found.ARN)
		}
	}
	s.Routes = elb.RoutesTo(s.Pair, slices.Concat(r.rules[g.ProductionListener], r.rules[g.TestListener]))
	return s
}
