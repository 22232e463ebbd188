package cli

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/aws/lambda"
	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/fault"
)

// changeFlags are the flags of every command that changes something.
type changeFlags struct {
	Reason string `placeholder:"TEXT" help:"Why, for the history and for whoever looks next."`
	By     string `placeholder:"NAME" help:"Who you are (default: your AWS user or session name)."`
	Yes    bool   `short:"y" help:"Don't ask for confirmation."`
}

// request is a command to be sent to the deploy function. The function makes the change; the CLI never does.
type request struct {
	*installation
	trigger.Command
	session *session
	// interactive is set if the user must confirm the request: stdin is a terminal, and --yes was not given.
	interactive bool
}

// newRequest validates a command, connects to the installation, and fills in the command's id, author and note.
func (f changeFlags) newRequest(s *session, command trigger.Command) (*request, error) {
	if _, err := s.service(command.Service); err != nil {
		return nil, err
	}
	// Collapse whitespace, because a pasted reason may contain line breaks.
	command.ID, command.By, command.Note = rand.Text(), cmp.Or(strings.TrimSpace(f.By), "?"), strings.Join(strings.Fields(f.Reason), " ")
	if problem := command.Validate(); problem != "" {
		return nil, usagef("%s", problem)
	}
	in, _, err := s.installed(command.Service)
	if err != nil {
		return nil, err
	}
	command.By = cmp.Or(strings.TrimSpace(f.By), in.CallerName())
	return &request{installation: in, Command: command, session: s, interactive: !f.Yes && s.stdin != nil && term.IsTerminal(s.stdin)}, nil
}

var errUnchanged = errors.New("nothing was changed")

// confirm asks the user to confirm an interactive request, and returns an error unless they answer yes.
func (req *request) confirm(format string, args ...any) error {
	if !req.interactive {
		return nil
	}
	s := req.session
	s.progress.Paragraph(term.Bold.Of(fmt.Sprintf(format, args...)))
	fmt.Fprintf(s.stderr, "This is account %s, in %s. Go ahead? [y/N] ", req.Account.ID, req.Region)
	typed := make(chan string, 1)
	go func() {
		line, err := bufio.NewReader(s.stdin).ReadString('\n')
		if err != nil {
			line = ""
			fmt.Fprintln(s.stderr)
		}
		typed <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-typed:
		if slices.Contains([]string{"y", "yes"}, answer) {
			return nil
		}
		return errUnchanged
	case <-s.ctx.Done():
		fmt.Fprintln(s.stderr)
		return exitError{exitInterrupted, errUnchanged}
	}
}

// replyTimeout covers two whole runs of the deploy function, because the SDK may retry the call.
const replyTimeout = 2*install.DeployTimeout + 10*time.Second

// send invokes the deploy function with the command, which takes effect completely or not at all. Ctrl-C doesn't cancel
// the call, so that the user always learns which of the two happened.
func (req *request) send(command trigger.Command) (trigger.Reply, error) {
	var reply trigger.Reply
	if req.session.ctx.Err() != nil {
		return reply, exitError{exitInterrupted, errUnchanged}
	}
	payload, err := json.Marshal(command)
	if err != nil {
		return reply, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(req.session.ctx), replyTimeout)
	defer cancel()
	payload, err = lambda.New(req.Account.Config).Invoke(ctx, install.DeployFunction(req.InForce.Name), payload)
	if err == nil {
		err = json.Unmarshal(payload, &reply)
	}
	if err != nil && !fault.HadNoEffect(err) {
		err = exitError{exitNoAWS, fmt.Errorf("%w; see whether it took effect with cutover status %s", err, req.Service)}
	}
	return reply, err
}

// replyView is the deploy function's reply. Scripts rely on its field names.
type replyView struct {
	Service  string `json:"service"`
	Accepted bool   `json:"accepted"`
	// Release is the release number given to a deploy or a rollback.
	Release int `json:"release"`
	reasonView
	Status reasonView `json:"status"`
}

func (req *request) view(reply trigger.Reply) replyView {
	view := replyView{req.Service, reply.Accepted, reply.Release, viewReason(reply.Reason), viewReason(reply.Status)}
	if reply.Status.Code == reason.GroupBusy && (req.Now || req.Emergency || req.Op == string(release.OpRollback)) {
		// The usual advice for a busy service is to do what this request already does.
		view.Status.Next = ""
	}
	return view
}

func (v replyView) draw(screen *term.Screen) {
	screen.Labeled(term.Good.Of(v.Service+":"), 2, term.Plain.Of(v.Reason))
	field(screen, "Now", term.Plain.Of(v.Status.Reason))
	field(screen, "Next", advice(v.Status.Next))
}

// report prints a reply, and returns an error if the command was refused.
func (req *request) report(reply trigger.Reply) error {
	if reply.Accepted || req.session.JSON {
		if err := req.session.show(req.view(reply)); err != nil || reply.Accepted {
			return err
		}
	}
	if reply.Reason.Code == reason.CommandRefused {
		return fmt.Errorf("nothing was changed: %s", reply.Reason.Text)
	}
	return errorWithNextStep(reply.Reason.Text, reply.Reason.NextStep())
}

// submit sends the request and prints the reply.
func (req *request) submit() error {
	reply, err := req.send(req.Command)
	if err != nil {
		return err
	}
	return req.report(reply)
}
