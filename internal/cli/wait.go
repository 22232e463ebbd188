package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/fate"
	"github.com/cutover/cutover/internal/inquiry"
	"github.com/cutover/cutover/internal/term"
)

type waitCommand struct {
	Service        string  `arg:"" help:"The service's name in the config."`
	Image          *string `xor:"what" required:"" placeholder:"TAG|DIGEST" help:"The image, alone or after its repository."`
	TaskDefinition *string `xor:"what" required:"" aliases:"launch-template-version" placeholder:"N" help:"The revision that Terraform registered, by its number or ARN. For a group, --launch-template-version says the same."`
	patience
}

// patience is how far, and how long, to follow a release.
type patience struct {
	Until   string          `default:"complete" enum:"shifted,complete" help:"shifted: it has all the traffic and passed every check. complete: the old tasks are gone too."`
	Timeout config.Duration `default:"2h" placeholder:"DURATION" help:"When to give up waiting (default: ${default}). The release goes on."`
}

// Help is the long part of --help.
func (waitCommand) Help() string {
	return `A tag stands for the image that it names when the wait begins. Exits 0 once it is live, 1 if it failed, was rolled back or will never deploy, 4 if it was superseded, and 5 on time-out.

Examples:

    cutover wait api --image "$GITHUB_SHA" --until shifted --timeout 20m
    cutover wait api --task-definition 42`
}

func (c waitCommand) Run(s *session) error {
	service, err := s.service(c.Service)
	if err != nil {
		return err
	}
	question := inquiry.Question{Service: service.Name}
	if c.Image != nil {
		var image imageArgument
		image, err = parseImage(service, *c.Image)
		question.Image, question.Repository = image.name, image.repository
	} else {
		question.Revision, err = parseRevision(service, *c.TaskDefinition)
	}
	if err != nil {
		return err
	}
	in, _, err := s.installed(c.Service)
	if err != nil {
		return err
	}
	return c.follow(s, in, question)
}

const (
	// eventTime is how long an event or a replica may be on its way.
	eventTime = time.Minute
	// outageTime is how long AWS may fail to answer before a wait gives up.
	outageTime = 2 * time.Minute
)

// follow tells of each step on stderr, prints where it ends, and gives that its exit code.
func (p patience) follow(s *session, in *installation, question inquiry.Question) error {
	began := in.Clock.Now()
	heard, told := began, ""
	for {
		answer, err := in.Ask(s.ctx, &question)
		now := in.Clock.Now()
		if err != nil && (s.ctx.Err() != nil || !passing(err) || now.Sub(heard) >= min(outageTime, time.Duration(p.Timeout))) {
			return stillGoing(s, err)
		}
		news := "AWS did not answer; trying again"
		if err == nil {
			view := viewFate(answer)
			if code, over := p.verdict(answer, began, now); over {
				return finish(s, view, code, now.Sub(began))
			}
			heard, news = now, cmp.Or(view.Step, view.Reason)
			if view.Step != "" && !strings.Contains(told, view.Reason) {
				s.progress.Hang(term.Dim.Of(fmt.Sprintf("%6s", span(now.Sub(began)))), 8, term.Plain.Of(view.Reason))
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
			s.progress.Hang(term.Dim.Of(fmt.Sprintf("%6s", span(now.Sub(began)))), 8, term.Plain.Of(news))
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

func (p patience) verdict(a inquiry.Answer, began, now time.Time) (code int, over bool) {
	late := now.Sub(began) >= time.Duration(p.Timeout)
	switch a.Stage {
	case fate.Live:
		return exitFine, true
	case fate.Shifted:
		if p.Until == "shifted" {
			return exitFine, true
		}
	case fate.Replaced:
		// It may have come and gone between two looks.
		if a.Release != nil && !a.Release.EndedAt.Before(began) {
			return exitFine, true
		}
		return exitSuperseded, true
	case fate.Superseded:
		return exitSuperseded, true
	case fate.Failed, fate.RolledBack, fate.Never:
		if !a.Tentative || late || now.Sub(began) >= eventTime {
			return exitFailed, true
		}
	}
	return exitPending, late
}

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

// withNext is an error that has a next step on a line of its own.
func withNext(message, next string) error {
	if step := advice(next).Words; step != "" {
		message += "\n" + step
	}
	return errors.New(message)
}
