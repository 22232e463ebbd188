package demo

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/cutover/cutover/internal/reason"
	"github.com/cutover/cutover/internal/sandbox"
	"github.com/cutover/cutover/internal/sim/codedeploy"
	"github.com/cutover/cutover/internal/sim/lambda"
)

// narrator passes on what the functions log and what CodeDeploy does, as it happens.
type narrator struct {
	box *sandbox.Sandbox
	// rollingBack is only touched by steps, which come one at a time.
	rollingBack bool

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
	n.box.WatchLogs(n.logged)
	n.box.WatchSteps(n.stepped)
}

// speakers names the function behind each reason that belongs in the story.
var speakers = map[reason.Code]string{
	reason.FirstSeen: "deploy", reason.Deploying: "deploy", reason.GroupBusy: "deploy", reason.Superseded: "deploy",
	reason.Deployed: "deploy", reason.DeploymentFailed: "deploy",
	reason.ChecksPassed: "hook", reason.CheckFailed: "hook", reason.NoTasks: "hook",
}

func (n *narrator) logged(raw lambda.Line) {
	line := sandbox.ParseLogLine(raw.Text)
	if speaker, ok := speakers[line.Code]; ok {
		n.line(speaker, "%s", line.Message)
	}
	if line.Level == "ERROR" {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.errors = append(n.errors, fmt.Errorf("%s logged an error: %s", raw.Function, line.Message))
	}
}

var stepWords = map[codedeploy.Step]string{
	{Event: "Install", Status: "Succeeded"}:         "the new tasks run, with no traffic yet",
	{Event: "AllowTraffic", Status: "Succeeded"}:    "production traffic has moved",
	{Event: "BeforeAllowTraffic", Status: "Failed"}: "stopped before any traffic moved",
}

func (n *narrator) stepped(step codedeploy.Step) {
	id := step.DeploymentID
	step.DeploymentID = ""
	switch {
	case step == codedeploy.Step{Status: "Failed"}:
		n.rollingBack = true
	case n.rollingBack && step == codedeploy.Step{Status: "Succeeded"}:
		n.rollingBack = false
		n.line("CodeDeploy", "its rollback %s is done; the old tasks kept all the traffic", id)
	case !n.rollingBack && stepWords[step] != "":
		n.line("CodeDeploy", "%s: %s", id, stepWords[step])
	}
}

func (n *narrator) heading(format string, args ...any) {
	n.mu.Lock()
	defer n.mu.Unlock()
	fmt.Fprintf(n.out, "\n"+format+"\n", args...)
}

func (n *narrator) line(speaker, format string, args ...any) {
	n.mu.Lock()
	defer n.mu.Unlock()
	seconds := int(n.box.Now().Sub(n.began).Seconds())
	fmt.Fprintf(n.out, "  %2d:%02d  %-10s  %s\n", seconds/60, seconds%60, speaker, fmt.Sprintf(format, args...))
}

// trouble returns the errors that the functions logged.
func (n *narrator) trouble() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return errors.Join(n.errors...)
}
