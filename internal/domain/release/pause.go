package release

import (
	"strings"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/shared/event"
)

// An ECS pause hook is a gate that the service's owner set up. So it counts as a wait for approval, and not as being stuck.

// pause says what the running deployment waits for. It is empty if the deployment is not paused.
func (d *decider) pause() string {
	running, _ := d.observed.ActiveDeployment()
	return running.Pause
}

// explainPause adds the pause to a status that only says that a deployment is running.
func (d *decider) explainPause(status reason.Reason) reason.Reason {
	if _, stops := d.Action.(Stop); stops || d.pause() == "" || status.Code != reason.Deploying && status.Code != reason.GroupBusy {
		return status
	}
	return reason.New(reason.Paused, "%s; %s", status.Text, d.pause())
}

// announcePause announces a pause when it begins to hold up a release.
func (d *decider) announcePause(before reason.Reason) {
	if d.State.Status.Code != reason.Paused || strings.HasSuffix(before.Text, d.pause()) {
		return
	}
	held := d.next()
	if d.State.Current != nil {
		held = *d.State.Current
	}
	d.announce(event.AwaitingApproval, held, d.State.Status)
}

// startsSlowly reports whether a release's tasks are long overdue. The time until the end of a pause doesn't count.
func (d *decider) startsSlowly(r Release) bool {
	startup := d.progress().Startup
	return startup != nil && !startup.Complete && d.pause() == "" && d.observed.Now.Sub(later(r.StartedAt, startup.Resumed)) >= slowStartAfter
}
