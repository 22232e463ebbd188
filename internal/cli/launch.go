package cli

import (
	"fmt"

	"github.com/cutover/cutover/internal/cli/query"
	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
)

// launch is what deploy and rollback share: both order a release.
type launch struct {
	signature
	DryRun     bool `xor:"dry" help:"Show what would change, and change nothing."`
	ShowValues bool `help:"Show what that diff hides, as it may be secret."`
	Wait       bool `xor:"dry" help:"Follow the release, and exit as cutover wait does."`
	patience
}

func (l launch) run(o *order) error {
	s := o.session
	if l.DryRun || o.asks {
		if proceed, err := l.preview(o); !proceed {
			return err
		}
	}
	reply, err := o.send(o.Command)
	if err != nil {
		return err
	}
	if o.Op == string(release.OpRollback) && reply.Accepted {
		reply.Status = o.outwaitLease(reply.Status)
	}
	if !l.Wait || !reply.Accepted {
		return o.report(reply)
	}
	s.progress.Say(term.Plain.Of(fmt.Sprintf("%s, as release %d", reply.Reason.Text, reply.Release)))
	return l.follow(s, o.installation, query.Question{Service: o.Service, Release: reply.Release})
}

// preview shows what the order would do, and reports whether to go on and give it.
func (l launch) preview(o *order) (bool, error) {
	s := o.session
	preview, err := o.Reconciler.Preview(s.ctx, o.Service, &o.Command)
	switch {
	case err != nil:
		return false, err
	case !preview.Reply.Accepted:
		return false, o.report(preview.Reply)
	case preview.Plan == nil && l.DryRun:
		return false, fmt.Errorf("release %d is rolling back already; to go further, name a release with --to", preview.Reply.Release)
	case preview.Plan == nil:
		// It only joins that rollback. Should that end first, it is refused.
		if current := preview.Decision.State.Current; current != nil && current.Base != nil {
			o.Subject = current.Base.String()
		}
		return true, nil
	}
	plan, err := viewPlan(preview, l.ShowValues)
	if err != nil {
		return false, err
	}
	if l.DryRun {
		return false, s.show(plan)
	}
	plan.draw(s.progress)
	o.pin(preview.Plan.Release)
	err = o.confirm("This changes what %s runs.", o.Service)
	return err == nil, err
}

// pin keeps the order to what the person agreed to, whatever moved while they read it.
func (o *order) pin(agreed release.Release) {
	if len(agreed.Images) > 0 {
		o.Image = agreed.Images[0].Tag + "@" + agreed.Images[0].Digest
	}
	if agreed.Kind == release.KindRollback {
		o.Subject = agreed.Base.String()
	}
}

// outwaitLease has the service looked at until a rollback is past Terraform's lease. Left to the
// sweep, that could take a minute longer. The order stands whatever goes wrong here.
func (o *order) outwaitLease(status reason.Reason) reason.Reason {
	s := o.session
	if status.Code == reason.TerraformLease {
		s.progress.Say(term.Warn.Of("A Terraform apply is changing the routes. Giving it 60 s at most."))
	}
	for status.Code == reason.TerraformLease && s.clock.Sleep(s.ctx, pollEvery) == nil {
		reply, err := o.send(trigger.Command{Op: string(release.OpReconcile), Service: o.Service})
		if err != nil {
			break
		}
		status = reply.Status
	}
	return status
}
