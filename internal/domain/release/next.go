package release

import (
	"cmp"
	"time"

	"github.com/cutover/cutover/internal/domain/freeze"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/shared/event"
)

// nextAction claims a release if one may start, and says where the service stands.
func (d *decider) nextAction() reason.Reason {
	live, current, wanted := d.observed.Live, d.State.Current, d.wanted()
	switch {
	case current != nil && current.DeploymentID == "":
		return current.Status()
	case !live.Exists && d.lostProblem() != nil:
		return *d.lostProblem()
	case !live.Exists && live.Blocker == nil:
		return reason.New(reason.ServiceAbsent, "%s does not exist", d.service.address())
	case current != nil && (current.Stopping != nil || wanted == ""):
		return current.Status()
	case current == nil && live.Blocker != nil:
		return *live.Blocker
	case wanted == "" && d.missingRepository() != "":
		return reason.New(reason.NoRepository, "ECR has no repository %s", d.missingRepository())
	case d.firstReconcile && d.observed.Push == nil && d.observed.Command == nil:
		return reason.New(reason.FirstSeen, "noted where the service stands, and deployed nothing")
	case wanted == "":
		return d.idleStatus()
	}
	if closed := d.gate(); closed != nil {
		return *closed
	}
	if !d.idle() {
		return d.preempt()
	}

	plan, why := d.plan()
	backoff := d.State.StartBackoff
	switch {
	case plan == nil && d.waitingManual() != nil:
		// Someone is waiting for an answer, and the order would block all else.
		if r := d.endManual(Skipped, why); r.By == byCutover {
			d.announce(event.Stuck, r, why)
		} else if d.CommandResult == nil || d.CommandResult.Release != r.Number {
			d.keepUnstarted(r)
		}
		return why
	case plan == nil:
		return why
	case d.mayNotAct():
		return reason.New(reason.ObserveOnly, "would deploy %s", plan.Release.Subject())
	case d.observed.Preflight.Blocker != nil:
		return *d.observed.Preflight.Blocker
	case d.risk(*plan) != nil:
		return *d.risk(*plan)
	case d.awaitsProbe(plan.Release) != nil && !d.allApproved():
		// Once approved, the rest makes another release, which has its own tries.
		return reason.New(reason.AwaitingApproval, "%s for approval", d.next().WaitsPhrase())
	case d.awaitsProbe(plan.Release) != nil:
		return *d.awaitsProbe(plan.Release)
	case backoff != nil && backoff.Fingerprint == plan.Release.Fingerprint && d.observed.Now.Before(backoff.NotBefore):
		return backoff.Reason
	case d.readOnly:
		return reason.New(reason.Starting, "%s will start within a minute", plan.Release.Subject())
	}
	d.claim(plan)
	return plan.Release.Status()
}

// mayNotAct reports whether cutover may start and stop nothing. A rollback outlives a change to mode: observe.
func (d *decider) mayNotAct() bool { return d.service.ObserveOnly() && d.pendingRollback() == nil }

// rollbackLeaseWait is how long a rollback waits for Terraform's lease. With the time to the next look,
// that keeps within the minute that people are promised.
const rollbackLeaseWait = 55 * time.Second

// gate returns what people, or their Terraform, have put in the way of a start.
func (d *decider) gate() *reason.Reason {
	manual, waits := d.waitingManual(), d.next().WaitsPhrase()
	if until := d.observed.Lease.Until(); d.observed.Now.Before(until) && !d.waitedOutLease() {
		return new(reason.New(reason.TerraformLease, "%s for a Terraform apply that is changing the routes, until %s at the latest", waits, until.Format(time.RFC3339)))
	}
	if manual != nil && manual.SkipsChecks() {
		return nil
	}
	if d.State.Hold != nil {
		return new(reason.New(reason.Held, "%s: %s", waits, d.State.Holds()))
	}
	if !d.anyApproved() {
		return new(reason.New(reason.AwaitingApproval, "%s for approval", waits))
	}
	if until, i, frozen := freeze.Until(d.service.freezes(), d.observed.Now); frozen {
		return new(reason.New(reason.Frozen, "%s for %s to end, at %s", waits, cmp.Or(d.service.Freeze[i].Name, "a freeze"), until.UTC().Format(time.RFC3339)))
	}
	if d.observed.Live.Desired == 0 {
		return new(reason.New(reason.ScaledToZero, "%s: the service is scaled to zero", waits))
	}
	return nil
}

func (d *decider) waitedOutLease() bool {
	manual := d.waitingManual()
	return manual != nil && manual.Kind == KindRollback && !d.observed.Now.Before(manual.RequestedAt.Add(rollbackLeaseWait))
}

// preempt is for a release that could start but for the running deployment. It ends that early if
// the config or a person has asked to.
func (d *decider) preempt() reason.Reason {
	current, manual, waits := d.State.Current, d.waitingManual(), d.next().WaitsPhrase()
	active, _ := d.observed.ActiveDeployment()
	if current != nil {
		active = Deployment{ID: current.DeploymentID}
	}
	// Someone else's deployment that began after the order is the later word.
	urgent := manual != nil && manual.Preempts && (current != nil || active.Created.Before(manual.RequestedAt))
	mayEndBake := d.observed.Progress.Baking && !d.observed.Progress.MustBake
	undoes := urgent && manual.Kind == KindRollback && (current == nil || current.Kind != KindRollback)
	switch {
	case active.Rollback || active.Status != DeploymentRunning || d.mayNotAct():
	case urgent && !undoes && manual.Kind == KindRollback && d.observed.Progress.Baking && !mayEndBake:
		// Stopping one rollback for another would bring back what the first got rid of.
	case undoes || urgent && !mayEndBake:
		d.Stop, d.RequestChecks = active.ID, false
		if current != nil {
			current.Stopping = manual.stopReason()
			return *current.Stopping
		}
	case mayEndBake && (urgent || current != nil && d.service.EndBakeEarly):
		// The old tasks are the quickest way back, and not to be given up for a release that can't go.
		plan, why := d.plan()
		if plan == nil {
			return why
		}
		if !plan.Release.isManual() && !d.changesAnything(*plan) {
			break
		}
		d.EndBake = active.ID
		return reason.New(reason.GroupBusy, "%s for deployment %s, whose old tasks are let go early for it", waits, active.ID)
	}
	return reason.New(reason.GroupBusy, "%s for deployment %s", waits, active.ID)
}

func (d *decider) missingRepository() string {
	for _, rule := range d.service.Rules() {
		if d.listing(rule).NoRepository {
			return rule.Repository.String()
		}
	}
	return ""
}

// next is the release that waits: a person's order, or else all that has been asked for.
func (d *decider) next() Release {
	if manual := d.waitingManual(); manual != nil {
		return manual.Release
	}
	return d.queued()
}

func (d *decider) queued() Release {
	all := Release{Kind: KindTemplate}
	for _, rule := range d.waitingRules() {
		all.Kind, all.Images = KindPush, append(all.Images, d.watch(rule).Image)
	}
	if template := d.waitingTemplate(); template != nil {
		all.Base = template.ref()
	}
	return all
}

// wanted says what waits, or is empty.
func (d *decider) wanted() string { return d.next().Subject() }
