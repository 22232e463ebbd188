package cli

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
)

// labelWidth is the width of the left margin, in which field names are printed.
const labelWidth = 12

// field prints a name and its text, or nothing if the text is empty.
func field(screen *term.Screen, name string, text term.Text) {
	if text.Content != "" {
		screen.Labeled(term.Dim.Of("  "+name), labelWidth, text)
	}
}

// serviceCommand matches the start of a command that needs nothing but a service, or that has a placeholder for one.
var serviceCommand = regexp.MustCompile("(`cutover (?:status|history|show|rollback|resume|approve|reject|unlock|promote))(`| --)|(`cutover deploy) SERVICE\\b")

// advice returns a next step to print, with the service's name in its commands. It is empty for the step of a service that is
// up to date, where there is nothing to do.
func advice(service, next string) term.Text {
	if next == (reason.Reason{Code: reason.UpToDate}).NextStep() {
		next = ""
	}
	return term.Plain.Of(serviceCommand.ReplaceAllString(next, "${1}${3} "+service+"${2}"))
}

// urgency ranks a service's status by how much it needs attention. The most urgent comes first.
type urgency int

const (
	needsPerson urgency = iota
	waits
	busy
	idle
)

func urgencyOf(status reason.Reason) urgency {
	switch status.Code {
	case reason.UpToDate, reason.FirstSeen, reason.ObserveOnly, reason.RolledBack:
		return idle
	case reason.Starting, reason.Deploying, reason.GroupBusy, reason.StoppedByPerson, reason.RunningTask, reason.UpdatingJob:
		return busy
	case reason.AwaitingApproval, reason.Paused:
		return needsPerson
	}
	if status.NeedsPerson() {
		return needsPerson
	}
	return waits
}

func (u urgency) style() term.Style {
	return [...]term.Style{term.Bad, term.Warn, term.Busy, term.Good}[u]
}

func outcomeText(outcome string) term.Text {
	switch release.Outcome(outcome) {
	case release.Succeeded:
		return term.Good.Of(outcome)
	case release.Failed, rolledBack:
		return term.Bad.Of(outcome)
	case release.Superseded, release.Skipped, release.Rejected:
		return term.Dim.Of(outcome)
	}
	return term.Busy.Of(outcome)
}

// formatDuration formats a duration in its two largest units, such as 3m05s.
func formatDuration(d time.Duration) string {
	const day = 24 * time.Hour
	switch d = max(d.Round(time.Second), 0); {
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	case d < day:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%dd%02dh", d/day, d%day/time.Hour)
}

// formatTime formats a time in UTC, to match the times in reasons and logs.
func formatTime(t time.Time) string { return t.UTC().Format(time.DateTime) }

// who returns the name that a person gave, and beside it who AWS says they are. What cutover did by itself has no caller.
func who(by, caller string) string {
	if by == "" || by == "cutover" && caller == "" {
		return by
	}
	return by + " (" + verification(caller) + ")"
}

func verification(caller string) string {
	if caller == "" {
		return "unverified"
	}
	return "verified as " + caller
}

// shortCaller returns the last part of a caller's ARN, such as assumed-role/Deployer/alice.
func shortCaller(arn string) string { return arn[strings.LastIndex(arn, ":")+1:] }

// fields prints a name beside the first of its texts, and the others below that.
func fields(screen *term.Screen, name string, texts []term.Text) {
	for _, text := range texts {
		field(screen, name, text)
		name = ""
	}
}

func drawHolders(screen *term.Screen, holds release.Holds) {
	var holders []term.Text
	for _, hold := range holds {
		holders = append(holders, term.Plain.Of(who(hold.By, hold.Caller)))
	}
	fields(screen, "Held by", holders)
}

// describeStep says what a running deployment is doing, including how many of its tasks have started.
func describeStep(progress release.Progress) string {
	parts := []string{progress.Step}
	if startup := progress.Startup; startup != nil {
		parts = append(parts, fmt.Sprintf("%d of %d running", len(startup.RunningSince), startup.Desired))
		if startup.Failures > 0 {
			parts = append(parts, fmt.Sprintf("%d failed (%s)", startup.Failures, startup.LastFailure))
		}
		if startup.PlacementError != "" && startup.Placed < startup.Desired {
			parts = append(parts, startup.PlacementError)
		}
	}
	return strings.Join(parts, ", ")
}
