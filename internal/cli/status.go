package cli

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/cutover/cutover/internal/fault"
	"github.com/cutover/cutover/internal/platform/account"
	"github.com/cutover/cutover/internal/term"
)

type statusCommand struct {
	Service string `arg:"" optional:"" help:"The service to show in full. Left out, every service gets a line."`
	Watch   bool   `short:"w" help:"Keep it up to date until Ctrl-C."`
}

// Help is the long part of --help.
func (statusCommand) Help() string {
	return `The fleet is read from the table, which is at most a minute behind. One service is read from AWS itself. With --watch and --json, each change is one line of JSON.

Examples:

    cutover status
    cutover status api --watch
    cutover status --json | jq '.services[] | select(.needs_person)'`
}

// picture is something to show, which also marshals as its JSON.
type picture interface{ draw(*term.Screen) }

func (c statusCommand) Run(s *session) error {
	look, err := c.looker(s)
	if err != nil {
		return err
	}
	if c.Watch {
		return watch(s, look)
	}
	seen, err := look()
	if err != nil {
		return err
	}
	return s.show(seen)
}

func (s *session) show(p picture) error {
	if s.JSON {
		return printJSON(s, p)
	}
	p.draw(s.out)
	return nil
}

func (c statusCommand) looker(s *session) (func() (picture, error), error) {
	if c.Service != "" {
		in, service, err := s.installed(c.Service)
		return func() (picture, error) { return lookAtService(s.ctx, in, service) }, err
	}
	in, err := s.installation()
	if err == nil && !in.drift.None() {
		s.warn("%s differs from the installed config; cutover doctor says where", s.Config)
	}
	return func() (picture, error) { return lookAtFleet(s.ctx, in) }, err
}

// pollEvery leaves room in AWS's quotas for a whole fleet's pipelines to wait at once.
const pollEvery = 3 * time.Second

// passing reports whether an error of AWS's may be gone at the next look.
func passing(err error) bool {
	return account.FromAWS(err) && !fault.Lasting(err)
}

// watch repaints a terminal. Anywhere else it writes the picture again whenever that changes.
func watch(s *session, look func() (picture, error)) error {
	repaints := s.out.Width > 0 && !s.JSON
	if repaints {
		defer s.out.TakeOver()()
	}
	var frame, shown string
	for {
		seen, err := look()
		footer := fmt.Sprintf("Read at %s UTC. Ctrl-C quits.", s.clock.Now().UTC().Format(time.TimeOnly))
		switch {
		case s.ctx.Err() != nil:
			return nil
		case err != nil && !passing(err):
			return err
		case err != nil:
			footer = "AWS did not answer, so this is out of date. Trying again."
		case s.JSON:
			line, err := json.Marshal(seen)
			if err != nil {
				return err
			}
			frame = string(line)
		default:
			frame = s.out.Frame(seen.draw)
		}
		switch {
		case repaints:
			s.out.Repaint(frame, footer)
		case err != nil:
			s.warn("%s", footer)
		case frame != shown:
			if _, err := fmt.Fprintln(s.stdout, frame); err != nil {
				return err
			}
			shown = frame
		}
		if s.clock.Sleep(s.ctx, pollEvery) != nil {
			return nil
		}
	}
}
