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

// pollEvery leaves room in AWS's quotas for a whole fleet's pipelines to wait at once.
const pollEvery = 3 * time.Second

// transient reports whether an error of AWS's may be gone at the next look.
func transient(err error) bool {
	return account.FromAWS(err) && !fault.Permanent(err)
}

// patience is how far, and how long, to follow a release.
type patience struct {
	Until   string          `default:"complete" enum:"shifted,complete" help:"shifted: it has all the traffic and passed every check. complete: the old tasks or instances are gone too."`
	Timeout config.Duration `default:"2h" placeholder:"DURATION" help:"When to give up waiting (default: ${default}). The release goes on."`
}

const (
	// eventTime is how long an event or a replica may be on its way.
	eventTime = time.Minute
	// outageTime is how long AWS may fail to answer before a wait gives up.
	outageTime = 2 * time.Minute
)

// follow tells of each step on stderr, prints where it ends, and gives that its exit code.
func (p patience) follow(s *session, in *installation, question query.Question) error {
	began := in.Clock.Now()
	heard, told := began, ""
	tell := func(now time.Time, words string) {
		s.progress.Hang(term.Dim.Of(fmt.Sprintf("%6s", span(now.Sub(began)))), 8, term.Plain.Of(words))
	}
	question.RecentOnly = true
	for {
		answer, err := in.Ask(s.ctx, &question)
		now := in.Clock.Now()
		if err != nil && (s.ctx.Err() != nil || !transient(err) || now.Sub(heard) >= min(outageTime, time.Duration(p.Timeout))) {
			return stillGoing(s, err)
		}
		news := "AWS did not answer; trying again"
		if err == nil {
			view := viewFate(answer)
			if code, over := p.ending(answer, began, now); over && answer.Provisional {
				question.RecentOnly = false
				continue
			} else if over {
				return finish(s, view, code, now.Sub(began))
			}
			heard, news = now, cmp.Or(view.Step, view.Reason)
			if view.Step != "" && !strings.Contains(told, view.Reason) {
				tell(now, view.Reason)
			}
			if answer.Tentative {
				news += "; waiting in case it is on its way"
			}
			if line := view.Reason + news; line == told {
				news = ""
			} else {
				told = line
			}
		}
		if news != "" {
			tell(now, news)
		}
		if err := s.clock.Sleep(s.ctx, pollEvery); err != nil {
			return stillGoing(s, err)
		}
	}
}

// stillGoing makes sure that nobody takes Ctrl-C for a way to stop a deployment.
func stillGoing(s *session, err error) error {
	if s.ctx.Err() != nil {
		return exitError{exitInterrupted, errors.New("stopped waiting; the release goes on, unless you run cutover rollback")}
	}
	return err
}

// ending reports whether the wait is over, and with which exit code.
func (p patience) ending(a query.Answer, began, now time.Time) (code int, over bool) {
	late := now.Sub(began) >= time.Duration(p.Timeout)
	switch a.Stage {
	case explain.Live:
		return exitFine, true
	case explain.Shifted:
		if p.Until == "shifted" {
			return exitFine, true
		}
	case explain.Replaced:
		// It may have come and gone between two looks.
		if a.Release != nil && !a.Release.EndedAt.Before(began) {
			return exitFine, true
		}
		return exitSuperseded, true
	case explain.Superseded:
		return exitSuperseded, true
	case explain.Failed, explain.RolledBack, explain.Never:
		if !a.Tentative || late || now.Sub(began) >= eventTime {
			return exitFailed, true
		}
	}
	return exitPending, late
}

// finish prints where a wait has ended, and returns its exit code as an error.
func finish(s *session, view fateView, code int, took time.Duration) error {
	if s.JSON || code == exitFine {
		if err := s.show(view); err != nil || code == exitFine {
			return err
		}
	}
	message := view.Reason
	if code == exitPending {
		message = fmt.Sprintf("still %s after %s: %s", view.Stage, span(took), message)
	}
	return exitError{code, withNext(message, view.Next)}
}
