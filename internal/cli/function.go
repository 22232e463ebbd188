package cli

import (
	"fmt"
	"os"

	"github.com/cutover/cutover/internal/handler"
	"github.com/cutover/cutover/internal/handler/deploy"
	"github.com/cutover/cutover/internal/handler/guard"
	"github.com/cutover/cutover/internal/handler/hook"
	"github.com/cutover/cutover/internal/handler/probe"
	"github.com/cutover/cutover/internal/handler/record"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/sim/server"
)

// functionCommand is how an installed cutover, with no binaries beside it, gives the simulator its functions.
type functionCommand struct {
	Binary string `arg:""`
}

var wirings = map[string]handler.Factory{
	install.BinaryDeploy: deploy.New,
	install.BinaryGuard:  guard.New,
	install.BinaryHook:   hook.New,
	install.BinaryProbe:  probe.New,
	install.BinaryRecord: record.New,
}

func (c functionCommand) Run(*session) error {
	wire, ok := wirings[c.Binary]
	if !ok {
		return usagef("there is no function %q", c.Binary)
	}
	if os.Getenv("AWS_LAMBDA_RUNTIME_API") == "" {
		return usagef("only the simulator runs this command")
	}
	server.ServeFunction(wire)
	return nil
}

// selfAsFunctions returns the command line that starts this program as a function.
func selfAsFunctions() (func(binary string) []string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find this program, to start it as each function: %w", err)
	}
	return func(binary string) []string { return []string{self, "function", binary} }, nil
}
