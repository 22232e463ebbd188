package ecscontroller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/aws/ecs"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/lib/parallel"
)

// deployment is the rolling out of one task definition. A change to any other setting of the service
// meanwhile, such as Terraform makes, replaces ECS's deployment with a new one, which carries it on.
type deployment struct {
	release.Deployment
	// latest is the last of ECS's own.
	latest ecs.Deployment
	// target says which target groups its tasks are in, where ECS shifts traffic between two.
	target ecs.ServiceRevision
	// strategy is the latest's.
	strategy ecs.Strategy
	// first is set where it created the service.
	first bool
}

// History implements reconcile.Target.
func (t *workload) History(ctx context.Context, since time.Time) ([]release.Deployment, error) {
	if t.Service == nil || t.Service.Controller != ecs.ByECS {
		return nil, nil
	}
	ids, err := t.ECS.DeploymentsSince(ctx, t.Name, since)
	if err != nil {
		return nil, err
	}
	all, err := t.read(ctx, t.Name, t.Service, ids)
	return t.describe(all), err
}

// read returns the deployments of some ids, the oldest first.
func (p *Platform) read(ctx context.Context, name config.ECS, service *ecs.Service, ids []string) ([]deployment, error) {
	own, err := p.ECS.Deployments(ctx, service, ids)
	if i := slices.IndexFunc(own, isStopped); err == nil && i >= 0 {
		// Another may have carried it on.
		var later []string
		if later, err = p.ECS.DeploymentsSince(ctx, name, own[i].Created); err == nil {
			own, err = p.ECS.Deployments(ctx, service, append(later, ids...))
		}
	}
	if err != nil {
		return nil, err
	}
	var arns []string
	for _, d := range own {
		arns = append(append(arns, d.Target), d.Sources...)
	}
	revisions, err := p.ECS.ServiceRevisions(ctx, arns)
	if err != nil {
		return nil, err
	}
	tokens, err := parallel.Gather(own, func(d ecs.Deployment) (map[string]string, error) {
		if revisions[d.Target].TaskDefinition == "" {
			return nil, fmt.Errorf("ECS does not say what deployment %s deploys", d.ID)
		}
		revision, err := p.ECS.RevisionIfAny(ctx, revisions[d.Target].TaskDefinition)
		return map[string]string{d.ID: revision.OwnerToken}, err
	})
	if err != nil {
		return nil, err
	}

	var all []deployment
	for _, d := range own {
		target := revisions[d.Target]
		if last := len(all) - 1; last < 0 || !isStopped(all[last].latest) || all[last].Revision != target.TaskDefinition || d.Created.After(all[last].latest.Ended.Add(time.Minute)) {
			all = append(all, newDeployment(d, revisions, tokens[d.ID]))
		}
		all[len(all)-1].carriedOnBy(d, target, service)
	}
	return all, nil
}

func isStopped(d ecs.Deployment) bool {
	return d.Status == types.ServiceDeploymentStatusStopped || d.Status == types.ServiceDeploymentStatusStopRequested
}

func newDeployment(d ecs.Deployment, revisions map[string]ecs.ServiceRevision, token string) deployment {
	begun := deployment{Deployment: release.Deployment{ID: d.ID, Created: d.Created, Revision: revisions[d.Target].TaskDefinition}, first: len(d.Sources) == 0}
	if !begun.first {
		replaced := slices.MaxFunc(d.Sources, func(a, b string) int { return revisions[a].Created.Compare(revisions[b].Created) })
		if revisions[replaced].TaskDefinition == begun.Revision {
			begun.Restart = true
			return begun
		}
	}
	begun.Description = release.Inherited(token, d.Created)
	begun.Restart = begun.first && begun.Description == ""
	return begun
}

func (d *deployment) carriedOnBy(latest ecs.Deployment, target ecs.ServiceRevision, service *ecs.Service) {
	d.latest, d.target, d.strategy = latest, target, *cmp.Or(latest.Strategy, &service.Strategy)
	d.Status, d.Ended, d.Error = release.DeploymentFailed, latest.Ended, cmp.Or(latest.Reason, string(latest.Status))
	switch latest.Status {
	case types.ServiceDeploymentStatusSuccessful:
		d.Status, d.Error = release.DeploymentSucceeded, ""
	case types.ServiceDeploymentStatusStopped:
	case types.ServiceDeploymentStatusRollbackInProgress, types.ServiceDeploymentStatusRollbackSuccessful, types.ServiceDeploymentStatusRollbackFailed:
		d.Ended, d.RollbackID = latest.RollbackBegan, d.ID+rollbackSuffix
	default:
		// One whose rollback is only requested may still succeed.
		if neverStarted(service) && service.TargetRollout().TaskDefinition == d.Revision {
			d.Error = "its tasks keep failing, and the service has never had any to return to"
		} else {
			d.Status, d.Ended, d.Error = release.DeploymentRunning, time.Time{}, ""
		}
	}
}

// neverStarted reports whether a service keeps failing to start its first tasks, as one does that Terraform
// created before there was an image. ECS would try for ever, so the next release must take over.
func neverStarted(service *ecs.Service) bool {
	const tries = 3
	return service.TargetRollout().Failures >= tries && !slices.ContainsFunc(service.Rollouts, func(r ecs.Rollout) bool { return !r.InProgress && !r.Failed }) &&
		(len(service.Rollouts) == 1 || service.Rollouts[0].Primary)
}

// ECS rolls back within a deployment, where the reconciler expects a second.
const rollbackSuffix = "/rollback"

// skipsHook reports whether ECS doesn't have the hook check a deployment. A blue/green one is not started
// without the hook, but whoever carries it on may have taken that off.
func (t *workload) skipsHook(d deployment) bool {
	return d.strategy.Rolling || d.latest.ID != d.ID && t.missingStage(d.strategy) != ""
}

// mayLackTasks reports whether some of a deployment's tasks are still to start. That is unknown if the
// service was read before the deployment began.
func mayLackTasks(wanted ecs.Rollout, d deployment) bool {
	if wanted.TaskDefinition != d.Revision {
		return wanted.Created.Before(d.Created)
	}
	return wanted.Running < wanted.Desired
}

func (t *workload) describe(deployments []deployment) []release.Deployment {
	var all []release.Deployment
	for _, d := range deployments {
		if d.Unhooked = t.skipsHook(d); !d.Unhooked {
			d.ReportID = d.latest.ID
		}
		d.TasksPending = d.Status == release.DeploymentSucceeded && mayLackTasks(t.Service.TargetRollout(), d)
		d.Pause = t.pauseOf(d.latest)
		all = append(all, d.Deployment)
		if d.RollbackID == "" {
			continue
		}
		rollback := release.Deployment{ID: d.RollbackID, Rollback: true, Created: d.Ended}
		switch d.latest.Status {
		case types.ServiceDeploymentStatusRollbackSuccessful:
			rollback.Status, rollback.Ended = release.DeploymentSucceeded, d.latest.Ended
		case types.ServiceDeploymentStatusRollbackFailed:
			rollback.Status, rollback.Ended, rollback.Error = release.DeploymentFailed, d.latest.Ended, d.latest.Reason
		default:
		}
		all = append(all, rollback)
	}
	return all
}
