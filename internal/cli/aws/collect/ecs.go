package collect

import (
	"cmp"
	"fmt"

	"github.com/cutover/cutover/internal/aws/ecs"
	"github.com/cutover/cutover/internal/cli/doctor"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/parallel"
)

func (s *survey) readServices() {
	batches := parallel.Batches(s.onECS(), ecs.ServicesPerCall, func(service doctor.Service) string { return service.Config.ECS.Cluster })
	each(len(batches), func(i int) { s.describeServices(batches[i]) })
}

func (s *survey) describeServices(batch []doctor.Service) {
	var names []config.ECS
	for _, service := range batch {
		names = append(names, service.Config.ECS)
	}
	found, err := ecs.New(s.aws).Services(s.ctx, names)
	for _, service := range batch {
		service.ECS.Service = reading(ecsService(found[service.Config.ECS]), "ecs:DescribeServices", err)
		// One service that is out of bounds has the whole call denied.
		if u := service.ECS.Service.Err; u != nil && u.Denied && len(batch) > 1 {
			s.describeServices([]doctor.Service{service})
		}
	}
}

// ecsService converts the adapter's service to the type of package doctor, which may not import an adapter.
func ecsService(from *ecs.Service) *doctor.ECSService {
	if from == nil {
		return nil
	}
	live, strategy := from.StableRollout(), from.Strategy
	service := &doctor.ECSService{
		Controller: from.Controller, Desired: from.Desired, Grace: from.GracePeriod, Revisions: from.Revisions,
		Live: doctor.Attachment(cmp.Or(live.LoadBalancer, from.LoadBalancer)), Running: append([]string{live.TaskDefinition}, from.DrainingRevisions...),
		Subnets: from.Placement.Subnets, SecurityGroups: from.Placement.SecurityGroups, Elastic: len(from.Placement.CapacityProviders) > 0,
		Strategy: doctor.Strategy{
			Native: from.Controller == ecs.ByECS && !strategy.Rolling, Daemon: from.Daemon, MinimumHealthy: strategy.MinimumHealthy, Maximum: strategy.Maximum,
			Breaker: doctor.AutoRollback(strategy.Breaker), Alarms: doctor.AutoRollback(strategy.Alarms),
		},
	}
	for _, balancer := range from.LoadBalancers {
		service.Attached = append(service.Attached, doctor.Attachment(balancer))
	}
	for _, hook := range strategy.Hooks {
		service.Strategy.Hooks = append(service.Strategy.Hooks, doctor.LifecycleHook(hook))
	}
	for _, set := range from.TaskSets {
		service.Running = append(service.Running, set.TaskDefinition)
	}
	for _, rollout := range from.Rollouts {
		service.Running, service.Deploying = append(service.Running, rollout.TaskDefinition), service.Deploying || rollout.InProgress
	}
	return service
}

// readHome finds the target group of a native service's live tasks.
func (s *survey) readHome(service *doctor.Service) {
	running := service.Shifting()
	if running == nil {
		return
	}
	found, err := ecs.New(s.aws).ServiceRevisions(s.ctx, running.Revisions)
	var newest ecs.ServiceRevision
	for _, revision := range found {
		// Of two with one task definition, the newer has taken over.
		if revision.TaskDefinition == running.Running[0] && len(revision.TargetGroupARNs) > 0 && !revision.Created.Before(newest.Created) {
			newest = revision
		}
	}
	service.Controller.Homes = reading(newest.TargetGroupARNs, "ecs:DescribeServiceRevisions", err)
}

func (s *survey) readRevisions(service *doctor.Service) {
	running := service.ECS.Service
	var revisions doctor.Revisions
	trouble := running.Err
	read := func(name string) *doctor.Revision {
		if trouble != nil {
			return nil
		}
		r := s.revision(name)
		trouble = r.Err
		return r.Value
	}
	family := service.Config.ECS.Family
	if running.Value != nil {
		if revisions.Live = read(running.Value.Running[0]); revisions.Live != nil {
			family = revisions.Live.Family
		} else {
			trouble = cmp.Or(trouble, &doctor.ReadError{Action: describeTaskDefinition, Cause: "ECS does not find the live revision"})
		}
	}
	// A bare family names its newest active revision.
	switch latest := read(family); {
	case latest == nil:
	case revisions.Live == nil:
		revisions.Newer = []doctor.Revision{*latest}
	case latest.Number > revisions.Live.Number:
		revisions.Newer = []doctor.Revision{*latest}
		for n := latest.Number - 1; n > max(revisions.Live.Number, latest.Number-ecs.TemplateSearchDepth); n-- {
			if r := read(fmt.Sprintf("%s:%d", family, n)); r != nil && r.Active {
				revisions.Newer = append(revisions.Newer, *r)
			}
		}
	}
	service.ECS.Revisions.Err = trouble
	if trouble == nil {
		service.ECS.Revisions.Value = revisions
	}
}

const describeTaskDefinition = "ecs:DescribeTaskDefinition"

// revision is nil where there is none of that name.
func (s *survey) revision(name string) doctor.Fetched[*doctor.Revision] {
	return once(s, describeTaskDefinition, name, func() doctor.Fetched[*doctor.Revision] {
		d, err := ecs.New(s.aws).TaskDefinition(s.ctx, name)
		if ecs.IsNoSuchRevision(err) {
			return doctor.Fetched[*doctor.Revision]{}
		}
		// Under CodeDeploy a revision bears no mark, but a Lambda function's session has its name.
		r := &doctor.Revision{Revision: d.Revision, Active: d.Active, Own: d.OwnerToken != "" || d.RegisteredBy == install.DeployFunction(s.facts.Config.Name)}
		for _, role := range d.Roles {
			r.Roles = append(r.Roles, s.facts.Account.Role(role))
		}
		return reading(r, describeTaskDefinition, err)
	})
}

// hosts are the ARNs of a cluster's active container instances.
func (s *survey) hosts(cluster string) doctor.Fetched[[]string] {
	const action = "ecs:ListContainerInstances"
	return once(s, action, cluster, func() doctor.Fetched[[]string] {
		arns, err := ecs.New(s.aws).Hosts(s.ctx, cluster)
		return reading(arns, action, err)
	})
}
