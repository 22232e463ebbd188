package cli

import (
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/cli/explain"
	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/domain/analysis"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/lib/phrase"
)

// stepIndent is the width of the margin in which a step's time is printed.
const stepIndent = 8

// print writes one line of progress. A follower's lines start with its name.
func (w *waiter) print(a *awaited, text term.Text) {
	if text.Content = a.answer.Labels.Apply(text.Content); a.leader != nil {
		text.Content = a.question.Service + ": " + text.Content
	}
	w.s.progress.Labeled(term.Dim.Of(fmt.Sprintf("%6s", formatDuration(w.elapsed()))), stepIndent, text)
}

// once prints a line, unless it is empty or has been printed for that service before.
func (w *waiter) once(a *awaited, text term.Text) {
	if text.Content != "" && !a.said[text.Content] {
		a.said[text.Content] = true
		w.print(a, text)
	}
}

func (w *waiter) warn(a *awaited, format string, args ...any) {
	if text := a.question.Service + ": " + fmt.Sprintf(format, args...); !slices.Contains(w.warnings, text) {
		w.warnings = append(w.warnings, text)
		w.s.warn("%s", text)
	}
}

// narrate prints what has happened in a service since the last poll.
func (w *waiter) narrate(a *awaited) {
	if a.unaffected {
		w.once(a, term.Plain.Of("it has no container for "+a.question.Repository+", so there is nothing to wait for"))
		return
	}
	// The tasks that have ended came before the present step, and the one that runs belongs under it.
	w.narrateTasks(a, func(task release.TaskRun) bool { return task.Outcome != "" })
	if a.code == exitPending {
		w.narrateStep(a)
	}
	w.narrateTasks(a, func(task release.TaskRun) bool { return task.Outcome == "" })
	if r := a.answer.Release; r != nil {
		w.narrateAnalysis(a, *r)
		if r.Scan != nil && len(r.Scan.Existing) > 0 {
			var ids []string
			for _, finding := range r.Scan.Existing {
				ids = append(ids, finding.ID)
			}
			w.warn(a, "the scan found %s, which did not block the release, as the live image had the same", phrase.List(slices.Compact(ids)))
		}
	}
	if live := a.answer.Input.Observed.Live; a.answer.Stage == explain.Live && live.Exists && live.Desired == 0 {
		w.warn(a, "the service is scaled to zero, so no %s runs this", release.WordsFor(a.answer.Input.Service.Service).Unit)
	}
}

func (w *waiter) narrateStep(a *awaited) {
	view := viewStage(a.answer)
	if a.answer.Reason.Code == reason.RunningTask && view.Step != "" {
		// The step says the same, and more.
		view.Reason = fmt.Sprintf("release %d is running its before_deploy tasks: %s", view.Release.Number, view.Release.Subject)
	}
	if a.answer.Tentative {
		view.Reason += "; waiting in case it is on its way"
	}
	if view.Reason != a.lastReason {
		a.lastReason = view.Reason
		w.print(a, term.Plain.Of(view.Reason))
	}
	if view.Step != "" && view.Step != a.lastStep {
		a.lastStep = view.Step
		w.print(a, term.Plain.Of(view.Step))
	}
	if a.blocked && !w.ExitIfBlocked {
		w.once(a, term.Warn.Of("This needs a person. "+a.nextStep()))
		w.once(w.root, term.Dim.Of(fmt.Sprintf("The wait goes on, for %s in all. `--exit-if-blocked` would end it here.", w.Timeout)))
	}
}

func (w *waiter) narrateAnalysis(a *awaited, r release.Release) {
	if r.Analysis == nil {
		return
	}
	view := viewAnalysis(r)
	for _, stretch := range []struct {
		name release.Stretch
		windowView
	}{{release.InShift, view.Shift}, {release.InBake, view.Bake}} {
		switch {
		case stretch.Verdict == notJudged:
		case stretch.Verdict == analysis.Fail && r.Stopping == nil && r.Outcome != release.Failed && r.RolledBack == nil:
			w.warn(a, "in the %s, the traffic of release %d was worse than the old tasks': %s. It was not rolled back. If no other outage explains it, run `cutover rollback %s`.",
				stretch.name, r.Number, stretch.Reason, a.question.Service)
		default:
			w.once(a, term.Plain.Of(fmt.Sprintf("analysis of the %s: %s", stretch.name, stretch.verdict().Content)))
		}
	}
}
