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

// signature is what every command that changes something takes.
type signature struct {
	Reason string `placeholder:"TEXT" help:"Why, for the history and for whoever looks next."`
	By     string `placeholder:"NAME" help:"Who you are (default: your AWS user or session name)."`
	Yes    bool   `short:"y" help:"Don't ask for confirmation."`
}

// order is a command on its way to the deploy function, which alone changes anything.
type order struct {
	*installation
	trigger.Command
	session *session
	// asks is set where a person must confirm it.
	asks bool
}

// draft checks a command and connects.
func (g signature) draft(s *session, command trigger.Command) (*order, error) {
	if _, err := s.service(command.Service); err != nil {
		return nil, err
	}
	// A pasted reason may have line breaks.
	command.ID, command.By, command.Note = rand.Text(), cmp.Or(strings.TrimSpace(g.By), "?"), strings.Join(strings.Fields(g.Reason), " ")
	if problem := command.Validate(); problem != "" {
		return nil, usagef("%s", problem)
	}
	in, _, err := s.installed(command.Service)
	if err != nil {
		return nil, err
	}
	command.By = cmp.Or(strings.TrimSpace(g.By), in.CallerName())
	return &order{installation: in, Command: command, session: s, asks: !g.Yes && s.stdin != nil && term.IsTerminal(s.stdin)}, nil
}

var errUnchanged = errors.New("nothing was changed")

// confirm fails unless the person says yes, or need not.
func (o *order) confirm(format string, args ...any) error {
	if !o.asks {
		return nil
	}
	s := o.session
	s.progress.Say(term.Bold.Of(fmt.Sprintf(format, args...)))
	fmt.Fprintf(s.stderr, "This is account %s, in %s. Go ahead? [y/N] ", o.Account.ID, o.Region)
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

// replyTime covers the function's whole run, and one more for the SDK's retry.
const replyTime = 2*install.DeployTimeout + 10*time.Second

// send hands the command over in one call, which takes effect whole or not at all. Ctrl-C doesn't cut
// that short, so that the person always learns which.
func (o *order) send(command trigger.Command) (trigger.Reply, error) {
	var reply trigger.Reply
	if o.session.ctx.Err() != nil {
		return reply, exitError{exitInterrupted, errUnchanged}
	}
	payload, err := json.Marshal(command)
	if err != nil {
		return reply, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(o.session.ctx), replyTime)
	defer cancel()
	payload, err = lambda.New(o.Config).Invoke(ctx, install.DeployFunction(o.config.Name), payload)
	if err == nil {
		err = json.Unmarshal(payload, &reply)
	}
	if err != nil && !fault.HadNoEffect(err) {
		err = exitError{exitNoAWS, fmt.Errorf("%w; see whether it took effect with cutover status %s", err, o.Service)}
	}
	return reply, err
}

// replyView is the deploy function's answer. Scripts rely on its field names.
type replyView struct {
	Service  string `json:"service"`
	Accepted bool   `json:"accepted"`
	// Release is the number that a deployment or a rollback was given.
	Release int `json:"release"`
	reasonView
	Status reasonView `json:"status"`
}

func (o *order) view(reply trigger.Reply) replyView {
	view := replyView{o.Service, reply.Accepted, reply.Release, viewReason(reply.Reason), viewReason(reply.Status)}
	if reply.Status.Code == reason.GroupBusy && (o.Now || o.Emergency || o.Op == string(release.OpRollback)) {
		// The usual advice is to do what has just been done.
		view.Status.Next = ""
	}
	return view
}

func (v replyView) draw(screen *term.Screen) {
	screen.Hang(term.Good.Of(v.Service+":"), 2, term.Plain.Of(v.Reason))
	field(screen, "Now", term.Plain.Of(v.Status.Reason))
	field(screen, "Next", advice(v.Status.Next))
}

// report prints a reply, and fails if it is a refusal.
func (o *order) report(reply trigger.Reply) error {
	if reply.Accepted || o.session.JSON {
		if err := o.session.show(o.view(reply)); err != nil || reply.Accepted {
			return err
		}
	}
	if reply.Reason.Code == reason.CommandRefused {
		return fmt.Errorf("nothing was changed: %s", reply.Reason.Text)
	}
	return withNext(reply.Reason.Text, reply.Reason.NextStep())
}

// submit sends the order and reports on it.
func (o *order) submit() error {
	reply, err := o.send(o.Command)
	if err != nil {
		return err
	}
	return o.report(reply)
}
