package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
)

// labelWidth is the margin in which a field's name stands.
const labelWidth = 12

// field writes a named paragraph, unless it is empty.
func field(screen *term.Screen, name string, text term.Text) {
	if text.Words != "" {
		screen.Hang(term.Dim.Of("  "+name), labelWidth, text)
	}
}

// advice is a next step, where there is anything to say.
func advice(next string) term.Text {
	if next == (reason.Reason{Code: reason.UpToDate}).NextStep() {
		next = ""
	}
	return term.Plain.Of(next)
}

// urgency ranks where a service stands, for a person who must pick what to look at.
type urgency int

const (
	needsPerson urgency = iota
	waits
	busy
	atRest
)

func urgencyOf(status reason.Reason) urgency {
	switch status.Code {
	case reason.UpToDate, reason.FirstSeen, reason.ObserveOnly, reason.RolledBack:
		return atRest
	case reason.Starting, reason.Deploying, reason.GroupBusy, reason.StoppedByPerson:
		return busy
	case reason.AwaitingApproval, reason.Paused:
		return needsPerson
	}
	if status.NeedsPerson() {
		return needsPerson
	}
	return waits
}

func (u urgency) tone() term.Tone {
	return [...]term.Tone{term.Bad, term.Warn, term.Busy, term.Good}[u]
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

// span is a duration in its two largest units.
func span(d time.Duration) string {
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

// stamp is in UTC, as are the times inside reasons and logs.
func stamp(t time.Time) string { return t.UTC().Format(time.DateTime) }

// stepOf says what a running deployment is doing.
func stepOf(progress release.Progress) string {
	parts := []string{progress.Step}
	if launch := progress.Startup; launch != nil {
		parts = append(parts, fmt.Sprintf("%d of %d running", len(launch.RunningSince), launch.Desired))
		if launch.Failures > 0 {
			parts = append(parts, fmt.Sprintf("%d failed (%s)", launch.Failures, launch.LastFailure))
		}
		if launch.PlacementError != "" && launch.Placed < launch.Desired {
			parts = append(parts, launch.PlacementError)
		}
	}
	return strings.Join(parts, ", ")
}
