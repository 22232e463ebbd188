package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/cli/aws/account"
	"github.com/cutover/cutover/internal/cli/explain"
	"github.com/cutover/cutover/internal/cli/query"
	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/lib/fault"
)

// pollInterval is long enough that the pipelines of all services can wait at once and stay within AWS's quotas.
const pollInterval = 3 * time.Second

// isTransient reports whether an error came from AWS and may be gone at the next poll.
func isTransient(err error) bool {
	return account.FromAWS(err) && !fault.Permanent(err)
}

// waitFlags set how far, and for how long, a command follows a release.
type waitFlags struct {
	Until   string          `default:"complete" enum:"shifted,complete" help:"shifted: it has all the traffic and passed every check. complete: the old tasks or instances are gone too."`
	Timeout config.Duration `default:"2h" placeholder:"DURATION" help:"When to give up waiting (default: ${default}). The release goes on."`
}

const (
	// maxEventDelay is how long a wait allows for an event, or an image that ECR is replicating, to arrive.
	maxEventDelay = time.Minute
	// maxOutage is how long AWS calls may keep failing before a wait gives up.
	maxOutage = 2 * time.Minute
)

// follow polls until the wait is over, and prints each step to stderr. It then prints the outcome, and returns an error
// with the outcome's exit code.
func (f waitFlags) follow(s *session, in *installation, question query.Question) error {
	began := in.Clock.Now()
	lastAnswered, lastPrinted := began, ""
	printStep := func(now time.Time, words string) {
		s.progress.Labeled(term.Dim.Of(fmt.Sprintf("%6s", formatDuration(now.Sub(began)))), 8, term.Plain.Of(words))
	}
	question.RecentOnly = true
	for {
		answer, err := ask(s, in, &question)
		now := in.Clock.Now()
		if err != nil && (s.ctx.Err() != nil || !isTransient(err) || now.Sub(lastAnswered) >= min(maxOutage, time.Duration(f.Timeout))) {
			return explainInterrupt(s, err)
		}
		update := "AWS did not answer; trying again"
		if err == nil {
			view := viewStage(answer)
			if code, over := f.exitCode(answer, began, now); over && answer.Provisional {
				question.RecentOnly = false
				continue
			} else if over {
				return printOutcome(s, view, code, now.Sub(began))
			}
			lastAnswered, update = now, cmp.Or(view.Step, view.Reason)
			if view.Step != "" && !strings.Contains(lastPrinted, view.Reason) {
				printStep(now, view.Reason)
			}
			if answer.Tentative {
				update += "; waiting in case it is on its way"
			}
			if line := view.Reason + update; line == lastPrinted {
				update = ""
			} else {
				lastPrinted = line
			}
		}
		if update != "" {
			printStep(now, update)
		}
		if err := s.clock.Sleep(s.ctx, pollInterval); err != nil {
			return explainInterrupt(s, err)
		}
	}
}

// ask answers a question by the config that is in force now.
func ask(s *session, in *installation, question *query.Question) (query.Answer, error) {
	err := in.refresh(s.ctx)
	if err == nil {
		_, err = s.service(question.Service)
	}
	if err != nil {
		return query.Answer{}, err
	}
	return in.Ask(s.ctx, question)
}

// explainInterrupt replaces the error after Ctrl-C with a message that the release goes on, so that nobody thinks they
// have stopped the deployment.
func explainInterrupt(s *session, err error) error {
	if s.ctx.Err() != nil {
		return exitError{exitInterrupted, errors.New("stopped waiting; the release goes on, unless you run cutover rollback")}
	}
	return err
}

// exitCode reports whether the wait is over, and if so with which exit code.
func (f waitFlags) exitCode(a query.Answer, began, now time.Time) (code int, over bool) {
	late := now.Sub(began) >= time.Duration(f.Timeout)
	switch a.Stage {
	case explain.Live:
		return exitOK, true
	case explain.Shifted:
		if f.Until == "shifted" {
			return exitOK, true
		}
	case explain.Replaced:
		// A release that ended during the wait counts as a success: it may have gone live and been replaced between two
		// polls.
		if a.Release != nil && !a.Release.EndedAt.Before(began) {
			return exitOK, true
		}
		return exitSuperseded, true
	case explain.Superseded:
		return exitSuperseded, true
	case explain.Failed, explain.RolledBack, explain.Never:
		if !a.Tentative || late || now.Sub(began) >= maxEventDelay {
			return exitFailed, true
		}
	}
	return exitPending, late
}

// printOutcome prints how a wait ended. It returns an error with the exit code, unless that is exitOK.
func printOutcome(s *session, view stageView, code int, took time.Duration) error {
	if s.JSON || code == exitOK {
		if err := s.show(view); err != nil || code == exitOK {
			return err
		}
	}
	message := view.Reason
	if code == exitPending {
		message = fmt.Sprintf("still %s after %s: %s", view.Stage, formatDuration(took), message)
	}
	return exitError{code, errorWithNextStep(message, view.Next)}
}
