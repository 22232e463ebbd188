package cli

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/cli/explain"
	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
)

// changeFlags are the flags of every command that changes something.
type changeFlags struct {
	Reason string `placeholder:"TEXT" help:"Why, for the history and for whoever looks next."`
	By     string `placeholder:"NAME" help:"The name to show for you (default: your AWS user or session name). The history also has the caller as AWS knows it."`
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
	// Caller is not sent. It lets a preview decide as the function will, once that has verified who is asking.
	command.By, command.Caller = cmp.Or(strings.TrimSpace(f.By), in.CallerName()), in.Caller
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

// replyView is the deploy function's reply. Scripts rely on its field names.
type replyView struct {
	Service  string `json:"service"`
	Accepted bool   `json:"accepted"`
	// Release is the release number given to a deploy or a rollback.
	Release int `json:"release"`
	// Held is set if a rollback has also put the service on hold.
	Held bool `json:"held,omitempty"`
	reasonView
	Status reasonView `json:"status"`

	labels explain.Labels
}

// labels returns the service's labels. They only make a message clearer, so a failed read leaves them empty.
func (req *request) labels() explain.Labels {
	state, _, _ := req.Store.LoadState(req.session.ctx, req.Service)
	return explain.NewLabels(req.InForce.Services[req.Service], state)
}

func (req *request) view(reply trigger.Reply) replyView {
	view := replyView{req.Service, reply.Accepted, reply.Release, reply.Held, viewReason(reply.Reason), viewReason(reply.Status), req.labels()}
	if reply.Status.Code == reason.GroupBusy && (req.Now || req.Emergency || req.Op == string(release.OpRollback)) {
		// The usual advice for a busy service is to do what this request already does.
		view.Status.Next = ""
	}
	return view
}

func (v replyView) draw(screen *term.Screen) {
	screen = screen.Rewording(v.labels.Apply)
	screen.Labeled(term.Good.Of(v.Service+":"), 2, term.Plain.Of(v.Reason))
	field(screen, "Now", term.Plain.Of(v.Status.Reason))
	field(screen, "Next", advice(v.Service, v.Status.Next))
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
	return errorWithNextStep(reply.Reason.Text, advice(req.Service, reply.Reason.NextStep()).Content)
}

// submit sends the request and prints the reply.
func (req *request) submit() error {
	reply, err := req.send(req.Command)
	if err != nil {
		return err
	}
	return req.report(reply)
}
