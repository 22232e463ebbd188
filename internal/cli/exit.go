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
	exitOK          = 0
	exitFailed      = 1
	exitUsage       = 2
	exitNoAWS       = 3
	exitSuperseded  = 4
	exitPending     = 5
	exitInterrupted = 130
)

// exitError is an error with its own exit code. Other errors exit with exitNoAWS if they came from an AWS call, and
// otherwise with exitFailed.
type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

// usageError marks an error as a mistake in the command line or the config.
func usageError(err error) error { return exitError{exitUsage, err} }

func usagef(format string, args ...any) error { return usageError(fmt.Errorf(format, args...)) }

// fail prints the error, if there is one, and returns the exit code.
func (s *session) fail(err error) int {
	if err == nil {
		return exitOK
	}
	code, message := s.classify(err)
	for i, line := range strings.Split(message, "\n") {
		if i == 0 {
			s.progress.Labeled(term.Bad.Of("cutover:"), 0, term.Plain.Of(line))
		} else {
			s.progress.Paragraph(term.Plain.Of(line))
		}
	}
	if s.JSON && !s.printed {
		_ = printJSON(s, struct {
			Error string `json:"error"`
		}{message}) // If stdout is closed, the exit code still reports the failure.
	}
	return code
}

// classify returns the exit code and the message for an error.
func (s *session) classify(err error) (int, string) {
	code, message := exitFailed, err.Error()
	if own, ok := errors.AsType[exitError](err); ok {
		code = own.code
	} else if s.ctx.Err() != nil {
		code, message = exitInterrupted, "interrupted"
	} else if account.FromAWS(err) {
		// Reads run in parallel, and one cause fails them all, so the first line is enough.
		message, _, _ = strings.Cut(message, "\n")
		code, message = exitNoAWS, message+adviceFor(err)
	}
	return code, message
}

func adviceFor(err error) string {
	switch {
	case account.Expired(err):
		return "; renew the AWS credentials"
	case errors.Is(err, fault.ErrDenied):
		return "; ask for the viewer policies to look, or the operator policies to change things too (policy_arns of terraform/install, or a stack's ViewerPolicies and OperatorPolicies)"
	case account.Unreachable(err):
		return "; check the network, and try again"
	}
	return "; try again"
}

// commandOf returns the subcommand that kong had recognized before the parse error, such as "cutover deploy".
func commandOf(err error) string {
	if wrong, ok := errors.AsType[*kong.ParseError](err); ok && wrong.Context != nil {
		if node := wrong.Context.Selected(); node != nil {
			return "cutover " + node.Path()
		}
	}
	return "cutover"
}

// errorWithNextStep returns an error that has the next step, if there is one, on a line of its own.
func errorWithNextStep(message, next string) error {
	if next != "" {
		message += "\n" + next
	}
	return errors.New(message)
}
