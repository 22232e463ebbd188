package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/cutover/cutover/internal/cli/aws/account"
	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/lib/fault"
)

// The exit codes, which scripts rely on.
const (
	exitFine        = 0
	exitFailed      = 1
	exitUsage       = 2
	exitNoAWS       = 3
	exitSuperseded  = 4
	exitPending     = 5
	exitInterrupted = 130
)

// exitError is an error that has its own exit code. Any other is exitNoAWS if a call to AWS gave it,
// and else exitFailed.
type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

// usageError is a fault in the command line or the config.
func usageError(err error) error { return exitError{exitUsage, err} }

func usagef(format string, args ...any) error { return usageError(fmt.Errorf(format, args...)) }

// fail tells of an error, if there is one, and returns the exit code.
func (s *session) fail(err error) int {
	if err == nil {
		return exitFine
	}
	code, message := exitFailed, err.Error()
	if own, ok := errors.AsType[exitError](err); ok {
		code = own.code
	} else if s.ctx.Err() != nil {
		code, message = exitInterrupted, "interrupted"
	} else if account.FromAWS(err) {
		// Reads go side by side, and one cause fails them all.
		message, _, _ = strings.Cut(message, "\n")
		code, message = exitNoAWS, message+adviceOn(err)
	}
	for i, line := range strings.Split(message, "\n") {
		if i == 0 {
			s.progress.Hang(term.Bad.Of("cutover:"), 0, term.Plain.Of(line))
		} else {
			s.progress.Say(term.Plain.Of(line))
		}
	}
	if s.JSON && !s.printed {
		_ = printJSON(s, struct {
			Error string `json:"error"`
		}{message}) // the exit code says enough to a reader that has gone
	}
	return code
}

func adviceOn(err error) string {
	switch {
	case account.Expired(err):
		return "; renew the AWS credentials"
	case errors.Is(err, fault.ErrDenied):
		return "; ask for the policies in the stack's ViewerPolicies output, or OperatorPolicies to change things"
	case account.Unreachable(err):
		return "; check the network, and try again"
	}
	return "; try again"
}

// commandOf is as much of a wrong command line as was understood.
func commandOf(err error) string {
	if wrong, ok := errors.AsType[*kong.ParseError](err); ok && wrong.Context != nil {
		if node := wrong.Context.Selected(); node != nil {
			return "cutover " + node.Path()
		}
	}
	return "cutover"
}

// withNext is an error that has a next step on a line of its own.
func withNext(message, next string) error {
	if step := advice(next).Words; step != "" {
		message += "\n" + step
	}
	return errors.New(message)
}
