package demo

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/sim/sandbox"
)

// narrator prints what the functions log and what CodeDeploy does, as it happens.
type narrator struct {
	box *sandbox.Sandbox

	mu     sync.Mutex
	out    io.Writer
	began  time.Time
	errors []error
}

func newNarrator(out io.Writer, box *sandbox.Sandbox) *narrator {
	return &narrator{out: out, box: box}
}

func (n *narrator) begin() {
	n.began = n.box.Now()
	n.box.Watch(n.onActivity)
}

// narratedCodes are the reason codes of the log lines that the demo prints.
var narratedCodes = []reason.Code{
	reason.FirstSeen, reason.Deploying, reason.GroupBusy, reason.Superseded, reason.Deployed, reason.DeploymentFailed,
	reason.ChecksPassed, reason.CheckFailed, reason.NoTasks,
}

func (n *narrator) onActivity(activity sandbox.Activity) {
	if activity.Source == sandbox.CodeDeploy || slices.Contains(narratedCodes, activity.Code) {
		n.line(activity.Source, "%s", activity.Message)
	}
	if activity.Level == "ERROR" {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.errors = append(n.errors, fmt.Errorf("%s logged an error: %s", activity.Source, activity.Message))
	}
}

func (n *narrator) heading(format string, args ...any) {
	n.mu.Lock()
	defer n.mu.Unlock()
	fmt.Fprintf(n.out, "\n"+format+"\n", args...)
}

func (n *narrator) line(source, format string, args ...any) {
	n.mu.Lock()
	defer n.mu.Unlock()
	seconds := int(n.box.Now().Sub(n.began).Seconds())
	fmt.Fprintf(n.out, "  %2d:%02d  %-10s  %s\n", seconds/60, seconds%60, source, fmt.Sprintf(format, args...))
}

// loggedErrors returns the errors that the functions logged, joined.
func (n *narrator) loggedErrors() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return errors.Join(n.errors...)
}
