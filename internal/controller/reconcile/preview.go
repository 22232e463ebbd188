package reconcile

import (
	"context"
	"slices"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
)

// Preview is what a look would find and decide. Nothing of it is stored or acted on.
type Preview struct {
	Service  release.Service
	Observed release.Observation
	Workload Workload
	Decision release.Decision
	// Reply is the one that the command would get.
	Reply trigger.Reply
	// Plan is set for a deployment or a rollback that would be accepted, even if it must wait.
	Plan *release.Plan
}

// Preview only reads, so it needs neither a Notifier nor the deploy function's role. The command may be nil.
func (r *Reconciler) Preview(ctx context.Context, name string, command *trigger.Command) (Preview, error) {
	var (
		p     Preview
		state release.State
		err   error
	)
	if p.Service, err = r.serviceOf(name); err == nil {
		state, err = r.observeConsistently(ctx, &p, command)
	}
	switch {
	case err != nil:
	case command == nil:
		p.Decision = release.Preview(p.Service, state, p.Observed)
	default:
		p.Decision = release.Decide(p.Service, state, p.Observed)
	}
	if p.Reply, err = reply(p.Decision, err); err != nil || !p.Reply.Accepted {
		return p, err
	}
	if p.Reply.Release != 0 {
		var why reason.Reason
		if p.Plan, why = release.DryRun(p.Service, state, p.Observed); why.Code != "" {
			p.Reply.Accepted, p.Reply.Reason = false, why
		}
	}
	// A decision has no use for the step of someone else's deployment, but a person has.
	if running, busy := p.Observed.ActiveDeployment(); busy && p.Observed.Progress == (release.Progress{}) {
		p.Observed.Progress, err = p.Workload.Progress(ctx, running.ID)
	}
	return p, err
}

// observeConsistently looks again if the deploy function has started a release meanwhile. Its deployment would otherwise
// pass for someone else's, and the release would seem to wait for it.
func (r *Reconciler) observeConsistently(ctx context.Context, p *Preview, command *trigger.Command) (release.State, error) {
	const mostLooks = 3
	state, version, err := r.Store.LoadState(ctx, p.Service.Name)
	for look := 1; err == nil; look++ {
		p.Observed, p.Workload, err = r.observe(ctx, p.Service, state, request{sweep: true, command: command})
		if running, busy := p.Observed.ActiveDeployment(); err != nil || !busy || slices.Contains(state.Deployments(), running.ID) || look == mostLooks {
			break
		}
		before := version
		if state, version, err = r.Store.LoadState(ctx, p.Service.Name); version == before {
			break
		}
	}
	return state, err
}
