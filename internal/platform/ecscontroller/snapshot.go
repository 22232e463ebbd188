package ecscontroller

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/cutover/cutover/internal/aws/ecs"
	"github.com/cutover/cutover/internal/aws/elb"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/lib/parallel"
)

// Snapshots implements platform.Platform.
func (p *Platform) Snapshots(ctx context.Context, configs []config.Service, withImages bool) (map[string]routing.Snapshot, error) {
	services, err := p.ECS.Services(ctx, ecs.Names(configs))
	if err != nil {
		return nil, err
	}
	return p.snapshots(ctx, configs, services, withImages)
}

// shifts reports whether the service has two target groups, and a rule that ECS weighs them in. It may
// have them under rolling updates too, as when it has gone back to those.
func shifts(service *ecs.Service) bool {
	return service.Controller == ecs.ByECS && service.LoadBalancer.AlternateARN != "" && service.LoadBalancer.ProductionRule != ""
}

// related holds the resources that the services refer to. Its images are keyed by task definition, and its rules by
// listener.
type related struct {
	images    map[string]map[string]string
	rules     map[string][]routing.Rule
	revisions map[string]ecs.ServiceRevision
}

func (p *Platform) snapshots(ctx context.Context, configs []config.Service, services map[config.ECS]*ecs.Service, withImages bool) (map[string]routing.Snapshot, error) {
	var (
		taskDefinitions, listeners []string
		revisions                  [][]string
	)
	for _, c := range configs {
		service := services[c.ECS]
		if service == nil {
			continue
		}
		for _, rollout := range append(slices.Clone(service.Rollouts), service.StableRollout()) {
			if withImages {
				taskDefinitions = append(taskDefinitions, rollout.TaskDefinition)
			}
		}
		if shifts(service) {
			for _, balancer := range service.LoadBalancers {
				listeners = append(listeners, elb.ListenerOf(balancer.ProductionRule), elb.ListenerOf(balancer.TestRule))
			}
			// The stack may read the revisions only of a service that its config gives to this controller.
			if c.Platform() == config.PlatformECS {
				revisions = append(revisions, service.Revisions)
			}
		}
	}
	var found related
	err := parallel.Do(
		func() (err error) { found.images, err = p.ECS.Images(ctx, taskDefinitions); return err },
		func() (err error) { found.rules, err = p.ELB.RulesByListener(ctx, listeners); return err },
		func() (err error) {
			found.revisions, err = parallel.Gather(revisions, func(arns []string) (map[string]ecs.ServiceRevision, error) { return p.ECS.ServiceRevisions(ctx, arns) })
			return err
		},
	)
	snapshots := map[string]routing.Snapshot{}
	for _, c := range configs {
		if service := services[c.ECS]; service != nil {
			snapshots[c.Name] = found.snapshot(service)
		}
	}
	return snapshots, err
}

func (r related) snapshot(service *ecs.Service) routing.Snapshot {
	s := r.snapshotOf(service, service.LoadBalancer)
	for i, balancer := range service.LoadBalancers {
		if i > 0 && shifts(service) && balancer.AlternateARN != "" {
			s.OtherLoadBalancers = append(s.OtherLoadBalancers, r.snapshotOf(service, balancer))
		}
	}
	return s
}

// snapshotOf describes the service as one of its load balancers sees it.
func (r related) snapshotOf(service *ecs.Service, served ecs.LoadBalancer) routing.Snapshot {
	settled := service.StableRollout()
	s := routing.Snapshot{Exists: true, ServiceGroupARN: served.TargetGroupARN, TaskDefinitionARN: service.TaskDefinition, ByECS: service.Controller == ecs.ByECS}
	if wanted := service.TargetRollout(); wanted.InProgress {
		s.RunningDeployment = cmp.Or(service.LastDeployment, wanted.ID)
	}
	live := routing.TaskSet{GroupARN: cmp.Or(settled.LoadBalancer.TargetGroupARN, served.TargetGroupARN), Primary: true, Images: r.images[settled.TaskDefinition]}
	if s.RunningDeployment == "" && settled.Primary {
		live.DeploymentID = service.LastDeployment
	}
	if !shifts(service) {
		// A CodeDeploy service does shift traffic, but only its deployment group could name the listeners.
		s.TaskSets, s.SingleTargetGroup = []routing.TaskSet{live}, service.Controller == ecs.ByECS
		return s
	}

	s.Pair, s.ProductionRule = []string{served.TargetGroupARN, served.AlternateARN}, served.ProductionRule
	s.Production = routing.ForwardOf(r.rules[elb.ListenerOf(served.ProductionRule)], served.ProductionRule)
	// The test rule is left out of the status, as where ECS leaves it after a deployment is its own affair.
	s.Test = routing.ForwardOf(r.rules[elb.ListenerOf(served.TestRule)], served.TestRule)
	for _, arn := range []string{served.ProductionRule, served.TestRule} {
		named := slices.DeleteFunc(slices.Clone(r.rules[elb.ListenerOf(arn)]), func(rule routing.Rule) bool { return rule.ARN != arn })
		s.Routes = append(s.Routes, elb.RoutesTo(s.Pair, named)...)
	}
	own := maps.Clone(r.revisions)
	maps.DeleteFunc(own, func(arn string, revision ecs.ServiceRevision) bool {
		return !slices.Contains(service.Revisions, arn) || revision.GroupFor(s.Pair...) == ""
	})
	oldestFirst := slices.SortedFunc(maps.Values(own), func(a, b ecs.ServiceRevision) int { return a.Created.Compare(b.Created) })
	if s.RunningDeployment == "" {
		// Of two service revisions with the same task definition, the newer has taken over.
		slices.Reverse(oldestFirst)
	}
	i := slices.IndexFunc(oldestFirst, func(revision ecs.ServiceRevision) bool { return revision.TaskDefinition == settled.TaskDefinition })
	if i >= 0 {
		live.GroupARN = oldestFirst[i].GroupFor(s.Pair...)
	} else {
		// Guessing could make Terraform "repair" a rule that is right.
		live.GroupARN = s.MostWeightedGroup()
	}
	s.TaskSets = []routing.TaskSet{live}
	// The rollouts are newest first. During a rollback the target is the settled one, and the other may still have the traffic.
	if j := slices.IndexFunc(service.Rollouts, func(other ecs.Rollout) bool { return other.ID != settled.ID }); s.RunningDeployment != "" && j >= 0 {
		other := routing.TaskSet{GroupARN: s.Pair[1-max(slices.Index(s.Pair, live.GroupARN), 0)], Images: r.images[service.Rollouts[j].TaskDefinition]}
		if service.Rollouts[j].Primary {
			other.DeploymentID = s.RunningDeployment
		}
		s.TaskSets = append(s.TaskSets, other)
	}
	return s
}
