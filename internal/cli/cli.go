// Package cli is the cutover command.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/alecthomas/kong"
)

// The exit codes, which scripts rely on.
const (
	exitFine   = 0
	exitFailed = 1
	exitUsage  = 2
)

type commands struct {
	Config string `default:"cutover.yaml" placeholder:"FILE" help:"The config file (default: ${default})."`
	JSON   bool   `help:"Print the result as JSON, and progress to stderr."`

	Check    checkCommand    `cmd:"" help:"Run a service's checks against a URL, without AWS."`
	Demo     demoCommand     `cmd:"" help:"Watch cutover deploy in a simulated AWS account."`
	Version  versionCommand  `cmd:"" help:"Print the version."`
	Function functionCommand `cmd:"" hidden:"" help:"Serve one of the Lambda functions."`
}

// session is what every command runs with.
type session struct {
	ctx            context.Context
	stdout, stderr io.Writer
	json           bool
	configPath     string
}

func printJSON[T any](s *session, value T) error {
	encoder := json.NewEncoder(s.stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// usageError is a fault in the command line or the config.
type usageError struct{ error }

// Run runs a command line and returns its exit code.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var (
		line   commands
		helped bool
	)
	parser := kong.Must(&line, kong.Name("cutover"), kong.Writers(stdout, stderr), kong.Exit(func(int) { helped = true }),
		kong.Description("Deploy ECS services on an image push, without fighting Terraform."))
	parsed, err := parser.Parse(args)
	if helped {
		return exitFine
	}
	if err != nil {
		err = usageError{fmt.Errorf("%w (see cutover --help)", err)}
	} else {
		err = parsed.Run(&session{ctx: ctx, stdout: stdout, stderr: stderr, json: line.JSON, configPath: line.Config})
	}
	if err == nil {
		return exitFine
	}
	fmt.Fprintln(stderr, "cutover:", err)
	if _, ok := errors.AsType[usageError](err); ok {
		return exitUsage
	}
	return exitFailed
}
