package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/cutover/cutover/internal/function"
	"github.com/cutover/cutover/internal/function/deploy"
	"github.com/cutover/cutover/internal/function/guard"
	"github.com/cutover/cutover/internal/function/hook"
	"github.com/cutover/cutover/internal/function/record"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/playground"
)

// functionCommand is how an installed cutover, with no binaries beside it, gives the simulator its functions.
type functionCommand struct {
	Binary string `arg:""`
}

var wirings = map[string]function.Wire{
	install.BinaryDeploy: deploy.Wire,
	install.BinaryGuard:  guard.Wire,
	install.BinaryHook:   hook.Wire,
	install.BinaryRecord: record.Wire,
}

func (c functionCommand) Run(*session) error {
	wire, ok := wirings[c.Binary]
	if !ok {
		return usageError(fmt.Errorf("there is no function %q", c.Binary))
	}
	if os.Getenv("AWS_LAMBDA_RUNTIME_API") == "" {
		return usageError(errors.New("only the simulator runs this command"))
	}
	function.Serve(playground.Unpaced(wire))
	return nil
}
