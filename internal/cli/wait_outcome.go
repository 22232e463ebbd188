package cli

import (
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/cli/explain"
	"github.com/cutover/cutover/internal/cli/query"
	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/domain/reason"
)

// exitCode returns the exit code that an answer calls for. It is exitPending if the answer may yet change.
func (w *waiter) exitCode(a query.Answer) int {
	switch a.Stage {
	case explain.Live:
		return exitOK
	case explain.Shifted:
		if w.Until == "shifted" {
			return exitOK
		}
	case explain.Replaced:
		// A release that ended during the wait counts as a success: it may have gone live and been replaced between two
		// polls.
		if a.Release != nil && !a.Release.EndedAt.Before(w.began) {
			return exitOK
		}
		return exitSuperseded
	case explain.Superseded:
		return exitSuperseded
	case explain.Failed, explain.RolledBack, explain.Never:
		if !a.Tentative || w.isLate() || w.elapsed() >= maxEventDelay {
			return exitFailed
		}
	}
	return exitPending
}

// withShiftVerdict keeps a release from counting as shifted while the last minutes of its shift could still roll it back.
func withShiftVerdict(a query.Answer) query.Answer {
	accepted := a.Input.Decision.State.Accepted
	if r := a.Release; a.Stage == explain.Shifted && r != nil && r.Analysis != nil && accepted != nil && accepted.Revision != r.Revision {
		if a.Stage = explain.Deploying; a.Reason.Code == reason.Deploying {
			a.Reason.Text = fmt.Sprintf("release %d has all the traffic, and waits for the analysis of the last minutes of its shift: %s", r.Number, r.Subject())
		}
	}
	return a
}

// withJobs takes back a success while one of the service's jobs is not on the live images.
func withJobs(a query.Answer) query.Answer {
	if a.Stage != explain.Live && a.Stage != explain.Shifted {
		return a
	}
	state := a.Input.Decision.State
	if i := slices.IndexFunc(state.Problems, func(p reason.Reason) bool { return p.Code == reason.JobBehind }); i >= 0 {
		a.Stage, a.Reason = explain.Never, reason.New(reason.JobBehind, "%s; but %s", a.Reason.Text, state.Problems[i].Text)
		return a
	}
	for _, job := range a.Input.Service.Jobs {
		if !state.Jobs[job.Family].BehindSince.IsZero() {
			a.Stage, a.Reason = explain.Deploying, reason.New(reason.UpdatingJob, "the job %s is being moved to the live images", job.Family)
			break
		}
	}
	return a
}

// nextStep says what a person can do, and in which service if that is not the one that they named.
func (a *awaited) nextStep() string {
	service, next := a.question.Service, viewStage(a.answer).Next
	if !isOnItsWay(a.answer.Stage) || a.blocked {
		for status := a.answer.Status; status.Ahead != nil; status = *status.Ahead {
			service, next = status.GoesFirstTo, status.Ahead.Reason.NextStep()
		}
	}
	if next = advice(service, next).Content; next != "" && (a.leader != nil || service != a.question.Service) {
		return "For " + service + ": " + next
	}
	return next
}

// isBlocked reports whether a release is on its way, and gets no further until a person acts.
func isBlocked(a explain.Status) bool {
	if a.Ahead != nil {
		return isBlocked(*a.Ahead)
	}
	if !isOnItsWay(a.Stage) {
		return false
	}
	switch a.Reason.Code {
	case reason.Held, reason.AwaitingApproval, reason.AwaitingPromotion, reason.Paused, reason.ScaledToZero:
		return true
	case reason.AwaitingCapacity, reason.ChecksDelayed, reason.RoleNotReady, reason.ServiceError, reason.SoakNeverEnds:
		// These deserve a person's attention, but often pass without it.
		return false
	}
	// A deployment that is being stopped for a fault ends by itself.
	return a.Stage == explain.Waiting && a.Reason.NeedsPerson()
}

func isOnItsWay(stage explain.Stage) bool {
	return stage == explain.Waiting || stage == explain.Preparing || stage == explain.Deploying || stage == explain.Shifted
}

// waitView is the output of wait. Scripts rely on its field names.
type waitView struct {
	stageView
	// Blocked is set if only a person can let the release go on.
	Blocked  bool     `json:"blocked"`
	Warnings []string `json:"warnings"`
	// Followers is filled in with --followers. It has an entry for each follower and image that was waited for.
	Followers []stageView `json:"followers,omitempty"`
}

func (v waitView) draw(screen *term.Screen) {
	v.stageView.draw(screen)
	for _, follower := range v.Followers {
		screen.Labeled(follower.style().Of(string(follower.Stage)), labelWidth, term.Plain.Of(follower.Service+": "+follower.labels.Apply(follower.Reason)))
	}
}

// printOutcome prints how a wait ended. It returns an error with the exit code, unless that is exitOK.
func (w *waiter) printOutcome(decisive *awaited) error {
	view := waitView{stageView: viewStage(w.root.answer), Blocked: decisive.blocked && decisive.code == exitPending, Warnings: append([]string{}, w.warnings...)}
	for _, follower := range w.root.all()[1:] {
		if !follower.unaffected {
			view.Followers = append(view.Followers, viewStage(follower.answer))
		}
	}
	if w.s.JSON || decisive.code == exitOK {
		if err := w.s.show(view); err != nil || decisive.code == exitOK {
			return err
		}
	}
	stage := viewStage(decisive.answer)
	message := stage.labels.Apply(stage.Reason)
	switch {
	case view.Blocked && w.ExitIfBlocked:
		message = "stopped waiting, as this needs a person: " + message
	case decisive.code == exitPending:
		message = fmt.Sprintf("still %s after %s: %s", stage.Stage, formatDuration(w.elapsed()), message)
	}
	if decisive.leader != nil {
		message = fmt.Sprintf("%s is %s, but not its follower %s: %s", view.Service, view.Stage, stage.Service, message)
	}
	return exitError{decisive.code, errorWithNextStep(message, decisive.nextStep())}
}
