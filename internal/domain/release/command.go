package release

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
)

// Op is what a command asks for.
type Op string

// These are the operations. OpReconcile changes nothing by itself: it only has the service reconciled now.
const (
	OpReconcile Op = "look"
	OpHold      Op = "hold"
	OpResume    Op = "resume"
	OpApprove   Op = "approve"
	OpReject    Op = "reject"
	OpDeploy    Op = "deploy"
	OpRollback  Op = "rollback"
	OpPromote   Op = "promote"
)

// Command is a person's command, with the images and revisions that it names looked up.
type Command struct {
	// ID is the same in each retry of a command, so that the command takes effect once.
	ID string
	Op Op
	// By is who the person says they are.
	By, Note string
	// Caller is their ARN, if AWS has verified it.
	Caller string
	// Subject, if set, is what the person saw waiting, or where they saw that a rollback would lead. The
	// command applies to nothing else.
	Subject string

	Images []Image
	// Tags maps the images' digests to all their tags.
	Tags map[string][]string
	// Containers picks the rules that the image is for. It may be empty.
	Containers []string
	// Base is the revision to deploy or roll back to. If it is nil, a deploy copies the live revision, and a rollback the
	// one that served before it.
	Base                  *ServedRevision
	Network               Network
	Preempts, Emergency   bool
	SkipsTasks, SkipsSoak bool
	// promotes is set once a promote command has become a deploy.
	promotes time.Time
	// returns is set where cutover itself has a follower go back with its leader.
	returns bool
	// Holds makes a rollback put the service on hold too.
	Holds bool
	// All makes a resume lift every hold.
	All bool
}

// Network is a service's subnets and security groups. In a request, an empty list means no change.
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
	// Release is the number that a deploy or a rollback was given.
	Release int           `json:"release,omitempty"`
	Caller  string        `json:"caller,omitempty"`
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
	var refusal string
	if c.Op == OpPromote {
		c = new(*c)
		*c, refusal = d.asDeploy(*c)
	}
	if refusal = cmp.Or(refusal, d.refusal(*c), d.unprovenRefusal(*c), d.unfollowedRefusal(*c), d.secondPersonRefusal(*c)); refusal != "" {
		d.recordResult(CommandResult{ID: c.ID, Reason: reason.New(reason.CommandRefused, "%s", refusal)})
		return
	}
	result := CommandResult{ID: c.ID, Accepted: true, Caller: c.Caller}
	var done string
	switch c.Op {
	case OpHold:
		d.hold(Hold{By: c.By, Caller: c.Caller, Note: c.Note, At: d.observed.Now})
		done = "put the service on hold"
	case OpResume:
		done = d.resume(*c)
	case OpApprove:
		done = "approved " + d.next().Subject()
		d.approve(Approval{ApprovedBy: c.By, ApprovalNote: c.Note, ApprovalCaller: c.Caller})
	case OpReject:
		if d.next().IsZero() {
			done = "dismissed what had been dropped"
			d.dismiss()
			break
		}
		done = "rejected " + d.next().Subject()
		d.reject(reason.New(reason.Rejected, "%s %s%s", c.By, done, withNote(c.Note)))
		d.dequeueManual()
	case OpRollback, OpDeploy:
		// Stopping a rollback would bring back what it is getting rid of, so a second rollback joins the first.
		if first := d.pendingRollback(); first != nil && c.Op == OpRollback && c.Base == nil {
			result.Release, done = first.Number, "joined "+first.Subject()+", which is under way"
			d.overrideRules(d.rulesOverriddenByJoining(*first))
			d.editManual(first.Number, func(manual *ManualRelease) { manual.JoinedAt = d.observed.Now })
			break
		}
		if first := d.runningReturn(); first != nil && c.Op == OpRollback && c.Base == nil {
			result.Release, done = first.Number, "joined the return to "+first.Subject()+", which is under way"
			break
		}
		manual := d.requestManual(*c)
		result.Release, done = manual.Number, "ordered "+manual.Subject()
		d.abandonChecks()
	}
	change := Change{Kind: ChangeKind(c.Op), CommandID: c.ID, By: c.By, Caller: c.Caller}
	if c.Holds {
		d.hold(Hold{By: c.By, Caller: c.Caller, Note: c.Note, At: d.observed.Now})
		done, change.Kind = done+", and put the service on hold", ChangeKind(OpHold)
	}
	result.Reason = reason.New(reason.CommandDone, "%s %s%s", c.By, done, withNote(c.Note))
	if change.Text = result.Reason.Text; result.Release == 0 || c.Holds {
		// A deploy or a rollback is in the history as a release.
		d.noteChange(change)
	}
	if d.Warning != "" {
		result.Reason.Text += "; " + d.Warning
	}
	d.recordResult(result)
}

// recordResult remembers a command's result. It keeps refusals too, or a retry could be accepted once their cause had
// passed.
func (d *decider) recordResult(result CommandResult) {
	result.At = d.observed.Now
	d.State.CommandResults, d.CommandResult = appendKeeping(d.State.CommandResults, result, commandResultsKept), &result
	d.Notes = append(d.Notes, result.Reason)
}

// completeResult tells the sender of a deploy or a rollback what else this decision has done: it may have dropped their release,
// found it needless, or superseded what waited.
func (d *decider) completeResult() {
	if d.CommandResult == nil || d.CommandResult.Release == 0 {
		return
	}
	result := *d.CommandResult
	for _, ended := range d.Ended {
		if own := ended.Number == result.Release; own && ended.Outcome != Succeeded {
			result = CommandResult{ID: result.ID, At: result.At, Release: ended.Number, Reason: ended.Reason}
			break
		} else if own && ended.Reason.Code == reason.AlreadyLive {
			result.Reason.Text += "; that is live already, so nothing changes"
		} else if ended.Outcome == Superseded {
			result.Reason.Text += "; " + ended.Reason.Text
		}
	}
	d.CommandResult, d.State.CommandResults = &result, slices.Clone(d.State.CommandResults)
	d.State.CommandResults[slices.IndexFunc(d.State.CommandResults, func(a CommandResult) bool { return a.ID == result.ID })] = result
}

func (d *decider) refusal(c Command) string {
	deploys, decides := c.Op == OpDeploy || c.Op == OpRollback, c.Op == OpApprove || c.Op == OpReject
	switch {
	case c.Op == OpReject && c.Subject == "" && d.next().IsZero() && d.State.HasDropped():
	case decides && d.next().IsZero():
		return "nothing waits"
	case decides && c.Subject != "" && c.Subject != d.next().Subject():
		return fmt.Sprintf("what waits is now %s, not %s", d.next().Subject(), c.Subject)
	case decides && c.Subject == "" && d.State.ApprovalRequestedFor != "" && d.State.ApprovalRequestedFor != d.next().Subject():
		return fmt.Sprintf("what waits is now %s, not %s, which approval was asked for", d.next().Subject(), d.State.ApprovalRequestedFor)
	case c.Op == OpApprove && !d.needsApproval():
		return "the service needs no approval"
	case c.Op == OpHold || c.Op == OpResume:
		return d.State.Holds().refusal(c)
	case c.Holds && d.State.Holds().refusal(Command{Op: OpHold, By: c.By}) != "":
		return d.State.Holds().refusal(Command{Op: OpHold, By: c.By})
	case deploys && d.service.ObserveOnly():
		return withNextStep(reason.New(reason.ObserveOnly, "the service is in mode: observe, so cutover starts nothing"))
	case deploys && !d.observed.Live.Exists:
		return withNextStep(reason.New(reason.ServiceAbsent, "the service does not exist"))
	case deploys && d.observed.Live.Blocker != nil:
		return withNextStep(*d.observed.Live.Blocker)
	case c.SkipsTasks && len(d.service.BeforeDeploy) == 0:
		return "the service has no before_deploy tasks to skip"
	case c.Op == OpDeploy && !c.Emergency && len(d.State.ManualQueue) >= maxManualQueue:
		return fmt.Sprintf("%d deployments wait already; reject those that are no longer wanted", len(d.State.ManualReleases()))
	case c.Op == OpRollback && c.Base != nil && c.Base.Revision == "" && d.historyIndexOf(c.Base.Ref) < 0:
		return fmt.Sprintf("%s has not served lately; name a release that `cutover history` lists", c.Base.Ref)
	case c.Op == OpRollback && (d.pendingRollback() != nil || d.runningReturn() != nil):
	case c.Op == OpRollback && c.Base == nil && d.defaultRollbackTarget() == nil:
		return "cutover knows of no earlier revision to return to; name a release with `--to`, or what to deploy with `cutover deploy`"
	case c.Op == OpRollback && c.Base == nil && c.Subject != "" && c.Subject != d.defaultRollbackTarget().Ref.String():
		return fmt.Sprintf("a rollback now leads to %s, not %s", d.defaultRollbackTarget().Ref, c.Subject)
	}
	return ""
}

// withNextStep returns a cause's text and next step, since the code command_refused has no next step of its own.
func withNextStep(cause reason.Reason) string { return cause.Text + ". " + cause.NextStep() }
