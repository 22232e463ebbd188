package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/sim/server"
)

type simPushCommand struct {
	Service string `arg:"" help:"The service's name in the config."`
	Tag     string `arg:"" optional:"" help:"The image's tag, or the AMI's name. By default, the next that the service's rule takes."`

	Bad        bool   `xor:"quality" help:"Push an image that runs, but fails a check."`
	Crash      bool   `xor:"quality" help:"Push an image whose tasks exit at once."`
	Repository string `placeholder:"NAME" help:"Which of the service's repositories. By default, the first that takes the tag."`
}

// Help is the long part of --help.
func (simPushCommand) Help() string {
	return `Stands in for docker push, and prints the new image's digest. For an Auto Scaling group it registers an AMI, and prints its id. It finds the simulator by the environment that cutover sim printed, and talks to nothing but a loopback address.

Examples:

    cutover sim push api
    cutover sim push api --bad
    cutover sim push web 1.9.0
    cutover wait api --image "$(cutover sim push api)"`
}

// simPushView is the JSON output of cutover sim push.
type simPushView struct {
	Service    string   `json:"service"`
	Repository string   `json:"repository"`
	Tags       []string `json:"tags"`
	Digest     string   `json:"digest"`
	Image      string   `json:"image"`
	Kind       string   `json:"kind"`
	Notes      []string `json:"notes"`
}

func (c simPushCommand) Run(s *session) error {
	req := server.PushRequest{Service: c.Service, Tag: c.Tag, Repository: c.Repository, Behavior: server.Good}
	if c.Bad {
		req.Behavior = server.Bad
	} else if c.Crash {
		req.Behavior = server.Crashing
	}
	pushed, err := server.Push(s.ctx, os.Getenv(server.EndpointVariable), req)
	switch _, refused := errors.AsType[server.Refusal](err); {
	case refused:
		return usageError(err)
	case errors.Is(err, server.ErrNotRunning):
		return exitError{exitNoAWS, err}
	case err != nil:
		return err
	}
	image, message := pushed.URI+"@"+pushed.Digest, fmt.Sprintf("Pushed a %s image to %s as %s.", req.Behavior, pushed.Repository, strings.Join(pushed.Tags, " and "))
	if pushed.Repository == "" {
		image, message = pushed.Digest, fmt.Sprintf("Registered a %s AMI as %s.", req.Behavior, pushed.Tags[0])
	}
	s.progress.Paragraph(term.Plain.Of(message))
	for _, note := range pushed.Notes {
		s.progress.Paragraph(term.Plain.Of(note))
	}
	if s.JSON {
		return printJSON(s, simPushView{
			Service: c.Service, Repository: pushed.Repository, Tags: pushed.Tags, Digest: pushed.Digest,
			Image: image, Kind: string(req.Behavior), Notes: append([]string{}, pushed.Notes...),
		})
	}
	s.out.Line(term.Plain.Of(pushed.Digest))
	return nil
}
