package release

import (
	"fmt"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
)

// Op is what a command asks for.
type Op string

// Look changes nothing by itself: it only has the service looked at now.
const (
	OpReconcile Op = "look"
	OpHold      Op = "hold"
	OpResume    Op = "resume"
	OpApprove   Op = "approve"
	OpReject    Op = "reject"
	OpDeploy    Op = "deploy"
	OpRollback  Op = "rollback"
)

// Command is a person's word, with what it names looked up.
type Command struct {
	// ID makes a repeat harmless.
	ID string
	Op Op
	// By is who the person says they are.
	By, Note string
	// Subject, if set, is what the person saw waiting, or where they saw that a rollback would lead. The
	// command applies to nothing else.
	Subject string

	Images []Image
	// Containers says which rules the image is for, or is empty.
	Containers []string
	// Base is the revision to deploy or roll back to. Nil is the live one, or the last that served.
	Base                *ServedRevision
	Network             Network
	Preempts, Emergency bool
	// All has a resume lift every hold.
	All bool
}

// Network replaces a service's subnets or security groups, where it isn't empty.
type Network struct {
	Subnets        []string `json:"subnets,omitempty"`
	SecurityGroups []string `json:"security_groups,omitempty"`
}

func (n Network) isSet() bool { return len(n.Subnets)+len(n.SecurityGroups) > 0 }

// CommandResult is what came of a command.
type CommandResult struct {
	ID       string    `json:"id"`
	At       time.Time `json:"at,omitzero"`
	Accepted bool      `json:"accepted"`
	// Release is the number that an order was given.
	Release int           `json:"release,omitempty"`
	Reason  reason.Reason `json:"reason"`
}

func withNote(note string) string {
	if note == "" {
		return ""
	}
	return ": " + note
}

// commandResultsKept covers a caller's retries, and is how many commands the history shows.
const commandResultsKept = 20

func (d *decider) applyCommand() {
	c := d.observed.Command
	if c == nil || c.Op == OpReconcile {
		return
	}
	if i := slices.IndexFunc(d.State.CommandResults, func(a CommandResult) bool { return a.ID == c.ID }); i >= 0 {
		d.CommandResult = &d.State.CommandResults[i]
		return
	}
	if refusal := d.refusal(*c); refusal != "" {
		d.recordResult(CommandResult{ID: c.ID, Reason: reason.New(reason.CommandRefused, "%s", refusal)})
		return
	}
	result := CommandResult{ID: c.ID, Accepted: true}
	var done string
	switch c.Op {
	case OpHold:
		d.hold(Hold{By: c.By, Note: c.Note, At: d.observed.Now})
		done = "put the service on hold"
	case OpResume:
		done = d.resume(*c)
	case OpApprove:
		done = "approved " + d.wanted()
		d.approve(Approval{c.By, c.Note})
	case OpReject:
		if d.wanted() == "" {
			done = "dismissed what had been dropped"
			d.dismiss()
			break
		}
		done = "rejected " + d.wanted()
		d.reject(reason.New(reason.Rejected, "%s %s%s", c.By, done, withNote(c.Note)))
	case OpRollback, OpDeploy:
		// Stopping a rollback would bring back what it is getting rid of, so a second joins the first.
		if first := d.pendingRollback(); first != nil && c.Op == OpRollback && c.Base == nil {
			result.Release, done = first.Number, "joined "+first.Subject()+", which is under way"
			d.overrideRules(d.rulesOverriddenBy(*first))
			break
		}
		manual := d.requestManual(*c)
		result.Release, done = manual.Number, "ordered "+manual.Subject()
		d.abandonChecks()
	}
	result.Reason = reason.New(reason.CommandDone, "%s %s%s", c.By, done, withNote(c.Note))
	if d.Warning != "" {
		result.Reason.Text += "; " + d.Warning
	}
	d.recordResult(result)
}

// recordResult remembers an answer, even a refusal: its cause may have passed by the time of a repeat.
func (d *decider) recordResult(result CommandResult) {
	result.At = d.observed.Now
	d.State.CommandResults, d.CommandResult = appendKeeping(d.State.CommandResults, result, commandResultsKept), &result
	d.Notes = append(d.Notes, result.Reason)
}

// refuseIfDropped turns the answer to an order that was dropped at once into a refusal.
func (d *decider) refuseIfDropped() {
	if d.CommandResult == nil {
		return
	}
	for _, ended := range d.Ended {
		if ended.Number == d.CommandResult.Release && ended.Outcome != Succeeded {
			d.CommandResult = &CommandResult{ID: d.CommandResult.ID, At: d.CommandResult.At, Release: ended.Number, Reason: ended.Reason}
			d.State.CommandResults = slices.Clone(d.State.CommandResults)
			d.State.CommandResults[slices.IndexFunc(d.State.CommandResults, func(a CommandResult) bool { return a.ID == d.CommandResult.ID })] = *d.CommandResult
		}
	}
}

func (d *decider) refusal(c Command) string {
	deploys, judges := c.Op == OpDeploy || c.Op == OpRollback, c.Op == OpApprove || c.Op == OpReject
	switch {
	case c.Op == OpReject && c.Subject == "" && d.wanted() == "" && d.State.HasDropped():
	case judges && d.wanted() == "":
		return "nothing waits"
	case judges && c.Subject != "" && c.Subject != d.wanted():
		return fmt.Sprintf("what waits is now %s, not %s", d.wanted(), c.Subject)
	case judges && c.Subject == "" && d.State.ApprovalRequestedFor != "" && d.State.ApprovalRequestedFor != d.wanted():
		return fmt.Sprintf("what waits is now %s, not %s, which approval was asked for", d.wanted(), d.State.ApprovalRequestedFor)
	case c.Op == OpApprove && !d.needsApproval():
		return "the service needs no approval"
	case c.Op == OpHold || c.Op == OpResume:
		return d.State.Holds().refusal(c)
	case deploys && d.service.ObserveOnly():
		return withNextStep(reason.New(reason.ObserveOnly, "the service is in mode: observe, so cutover starts nothing"))
	case deploys && !d.observed.Live.Exists:
		return withNextStep(reason.New(reason.ServiceAbsent, "the service does not exist"))
	case deploys && d.observed.Live.Blocker != nil:
		return withNextStep(*d.observed.Live.Blocker)
	case c.Op == OpDeploy && !c.Emergency && len(d.State.ManualQueue) >= maxManualQueue:
		return fmt.Sprintf("%d deployments wait already; reject those that are no longer wanted", len(d.State.ManualReleases()))
	case c.Op == OpRollback && c.Base != nil && c.Base.Revision == "" && d.historyIndexOf(c.Base.Ref) < 0:
		return fmt.Sprintf("%s has not served lately; name a release that cutover history lists", c.Base.Ref)
	case c.Op == OpRollback && d.pendingRollback() != nil:
	case c.Op == OpRollback && c.Base == nil && d.defaultRollbackTarget() == nil:
		return "cutover knows of no earlier revision to return to; name a release with --to, or an image with cutover deploy"
	case c.Op == OpRollback && c.Base == nil && c.Subject != "" && c.Subject != d.defaultRollbackTarget().Ref.String():
		return fmt.Sprintf("a rollback now leads to %s, not %s", d.defaultRollbackTarget().Ref, c.Subject)
	}
	return ""
}

// withNextStep keeps a cause's next step in a refusal, whose own code has none to offer.
func withNextStep(cause reason.Reason) string { return cause.Text + ". " + cause.NextStep() }
