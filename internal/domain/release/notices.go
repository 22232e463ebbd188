package release

import (
	"fmt"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/shared/event"
)

// Notice is news that is stored with the decision that made it, and removed once it has been sent.
// So it is neither lost with a function that dies, nor in the way of a deployment.
type Notice struct {
	Event event.Release `json:"event"`
	// Sent lists the channels that have had it.
	Sent []string `json:"sent,omitempty"`
}

const (
	outboxLimit = 20
	noticeTTL   = 6 * time.Hour
	// resendAfter leaves the first try to the invocation that made the notice.
	resendAfter = 45 * time.Second

	stuckAfter = 15 * time.Minute
	// slowStartAfter is half of the hour that the platform gives new tasks.
	slowStartAfter = 30 * time.Minute
)

func (d *decider) announce(news event.State, r Release, why reason.Reason) {
	d.State.NoticeCount++
	e := event.Release{
		Format: event.Format, ID: fmt.Sprintf("%s/%s/%d.%d", d.service.Installation, d.service.Name, d.observed.Now.Unix(), d.State.NoticeCount),
		Time: d.observed.Now.Truncate(time.Second), Installation: d.service.Installation, Service: d.service.Name, State: news,
		Release: r.Number, Kind: string(r.Kind), By: r.By, Note: r.Note, Emergency: r.Emergency, Images: r.EventImages(),
		DeploymentID: r.DeploymentID, Code: string(why.Code), Reason: why.Text, Next: why.NextStep(),
	}
	if r.Cause != "" && news == event.Failed {
		e.Code, e.Next = string(r.Cause), reason.Reason{Code: r.Cause}.NextStep()
	}
	if r.Base != nil {
		e.Template = r.Base.String()
	}
	d.State.Outbox = appendKeeping(d.State.Outbox, Notice{Event: e}, outboxLimit)
}

// EventImages returns the release's images in their public form, and never nil.
func (r Release) EventImages() []event.Image { return PublicImages(r.Images) }

// PublicImages is never nil.
func PublicImages(all []Image) []event.Image {
	images := make([]event.Image, len(all))
	for i, image := range all {
		images[i] = event.Image{Repository: image.Repository.Name, Tag: image.Tag, Digest: image.Digest}
	}
	return images
}

// Blocked is a status that only a person can mend, and how long it has lasted.
type Blocked struct {
	Code    reason.Code `json:"code"`
	Since   time.Time   `json:"since"`
	Alerted bool        `json:"told,omitempty"`
}

// announceApprovalWait announces a wait for approval as it begins.
func (d *decider) announceApprovalWait() {
	status, next := d.State.Status, d.next()
	if status.Code == reason.AwaitingApproval && d.State.ApprovalRequestedFor != next.Subject() {
		d.State.ApprovalRequestedFor = next.Subject()
		d.announce(event.AwaitingApproval, next, status)
	}
	if next.Subject() == "" {
		d.State.ApprovalRequestedFor = ""
	}
}

// announceIfStuck announces a trouble once it has lasted.
func (d *decider) announceIfStuck(before reason.Reason) {
	status, next := d.State.Status, d.next()

	timeout := stuckAfter
	if current := d.State.Current; current != nil && d.startsSlowly(*current) {
		status, next, timeout = reason.New(reason.SlowStart, "the tasks of release %d have not come up in %s", current.Number, slowStartAfter), *current, 0
	} else if current != nil && current.ChecksDelayed && current.Stopping == nil {
		status, next = current.Status(), *current
	} else if status.Code == reason.Starting && before.Code != reason.Starting && d.State.StartBackoff != nil {
		// Another try at a start that keeps failing is no progress.
		return
	} else if next.Subject() == "" || !status.NeedsPerson() || d.service.ObserveOnly() {
		d.State.Blocked = nil
		return
	}
	blocked := Blocked{Code: status.Code, Since: d.observed.Now}
	if old := d.State.Blocked; old != nil && old.Code == status.Code {
		blocked = *old
	}
	if !blocked.Alerted && d.observed.Now.Sub(blocked.Since) >= timeout {
		blocked.Alerted = true
		d.announce(event.Stuck, next, status)
	}
	d.State.Blocked = &blocked
}

// DueNotices returns the notices that this invocation should send: those that it made itself, after the
// state that it began with, and those that someone else should have sent by now.
func DueNotices(before, after State, now time.Time) []Notice {
	return slices.DeleteFunc(slices.Clone(after.Outbox), func(n Notice) bool {
		inherited := slices.ContainsFunc(before.Outbox, func(old Notice) bool { return old.Event.ID == n.Event.ID })
		return inherited && now.Sub(n.Event.Time) < resendAfter
	})
}

// MarkSent takes in which channels the notices have now reached, and drops those that have reached
// all, or are too old to be news.
func MarkSent(state State, sent []Notice, channels []string, now time.Time) Decision {
	d := Decision{State: state.clone()}
	d.State.Outbox = nil
	for _, notice := range state.Outbox {
		if i := slices.IndexFunc(sent, func(n Notice) bool { return n.Event.ID == notice.Event.ID }); i >= 0 && len(sent[i].Sent) > len(notice.Sent) {
			notice.Sent, d.Changed = sent[i].Sent, true
		}
		if now.Sub(notice.Event.Time) < noticeTTL && slices.ContainsFunc(channels, func(c string) bool { return !slices.Contains(notice.Sent, c) }) {
			d.State.Outbox = append(d.State.Outbox, notice)
		} else {
			d.Changed = true
		}
	}
	return d
}
