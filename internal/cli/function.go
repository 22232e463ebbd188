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
	"github.com/cutover/cutover/internal/handler/registry"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/sim/server"
)

// functionCommand runs one of the Lambda functions in this process. The simulator starts the functions this way,
// because an installed cutover has no function binaries beside it.
type functionCommand struct {
	Binary string `arg:""`
}

var factories = map[string]handler.Factory{
	install.BinaryDeploy:   deploy.New,
	install.BinaryGuard:    guard.New,
	install.BinaryHook:     hook.New,
	install.BinaryProbe:    probe.New,
	install.BinaryRecord:   record.New,
	install.BinaryRegistry: registry.New,
}

func (c functionCommand) Run(*session) error {
	factory, ok := factories[c.Binary]
	if !ok {
		return usagef("there is no function %q", c.Binary)
	}
	if os.Getenv("AWS_LAMBDA_RUNTIME_API") == "" {
		return usagef("only the simulator runs this command")
	}
	server.ServeFunction(factory)
	return nil
}

// functionCommandLine returns a builder of the command line that starts this program as a Lambda function.
func functionCommandLine() (func(binary string) []string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find this program, to start it as each function: %w", err)
	}
	return func(binary string) []string { return []string{self, "function", binary} }, nil
}
