package reconcile

import (
	"context"
	"slices"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/release"
)

// Preview is what a reconcile would observe and decide. None of it is stored or acted on.
type Preview struct {
	Service  release.Service
	Observed release.Observation
	Workload Workload
	Decision release.Decision
	// Reply is the reply that the command would get.
	Reply trigger.Reply
	// Plan is set for a deployment or a rollback that would be accepted, even if it must wait.
	Plan *release.Plan

	observer *observer
}

// Preview only reads, so it needs neither a Notifier nor the deploy function's role. The command may be nil.
func (r *Reconciler) Preview(ctx context.Context, name string, command *trigger.Command) (Preview, error) {
	var (
		p   Preview
		err error
	)
	if p.Service, err = r.serviceOf(name); err == nil {
		err = r.decideConsistently(ctx, &p, command)
	}
	if p.Reply, err = reply(p.Decision, err); err != nil || !p.Reply.Accepted {
		return p, err
	}
	for p.Reply.Release != 0 {
		plan, why, missing := release.DryRun(p.Service, p.observer.state, p.Observed)
		if len(missing) == 0 {
			if p.Plan = plan; why.Code != "" {
				p.Reply.Accepted, p.Reply.Reason = false, why
			}
			break
		}
		if err := p.Fetch(ctx, missing...); err != nil {
			return p, err
		}
	}
	// A decision has no use for the progress of someone else's deployment, but a person has.
	if active, busy := p.Observed.ActiveDeployment(); busy && p.Observed.Progress() == (release.Progress{}) {
		progress, err := p.Workload.Progress(ctx, active.ID)
		p.Observed = p.Observed.With(release.NewAnswer(release.ProgressQuery{DeploymentID: active.ID}, progress))
		p.observer.observed = p.Observed
		return p, err
	}
	return p, nil
}

// Fetch adds the answers to further queries to the preview's observation.
func (p *Preview) Fetch(ctx context.Context, queries ...release.Query) error {
	err := p.observer.fetch(ctx, queries...)
	p.Observed = p.observer.observed
	return err
}

// decideConsistently starts again if the deploy function has started a release while the service was being read. Its
// deployment would otherwise pass for someone else's, and the release would seem to wait for it.
func (r *Reconciler) decideConsistently(ctx context.Context, p *Preview, command *trigger.Command) error {
	const maxTries = 3
	req, decide := request{sweep: true, command: command}, release.Decide
	if command == nil {
		decide = release.Preview
	}
	state, version, err := r.Store.LoadState(ctx, p.Service.Name)
	for try := 1; err == nil; try++ {
		o := r.newObserver(p.Service, state, req)
		if err = o.observe(ctx, req, nil); err == nil {
			p.Decision, err = o.decide(ctx, decide)
		}
		p.observer, p.Observed, p.Workload = o, o.observed, o.workload
		if active, busy := p.Observed.ActiveDeployment(); err != nil || !busy || slices.Contains(state.Deployments(), active.ID) || try == maxTries {
			break
		}
		before := version
		if state, version, err = r.Store.LoadState(ctx, p.Service.Name); version == before {
			break
		}
	}
	if err != nil {
		p.Decision = release.Decision{}
	}
	return err
}
