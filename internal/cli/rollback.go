package cli

import (
	"github.com/cutover/cutover/internal/release"
	"github.com/cutover/cutover/internal/trigger"
)

type rollbackCommand struct {
	Service string `arg:"" help:"The service's name in the config."`
	To      *int   `placeholder:"RELEASE" help:"The release to return to, as cutover history numbers it."`
	launch
}

// Help is the long part of --help.
func (rollbackCommand) Help() string {
	return `It stops a running deployment, or else returns to the last release that served. Once that is done, another goes further back; until then it joins the first. It runs no checks, passes freezes, holds and approval, and waits at most 60 s for a Terraform apply. It stays rolled back until a later push.

Examples:

    cutover rollback api
    cutover rollback api --to 12 --reason "errors since 13" --wait`
}

func (c rollbackCommand) Run(s *session) error {
	command := trigger.Command{Op: string(release.OpRollback), Service: c.Service}
	if c.To != nil {
		if command.To = *c.To; command.To < 1 {
			return usagef("--to is %d; write a number that cutover history lists", command.To)
		}
	}
	o, err := c.draft(s, command)
	if err != nil {
		return err
	}
	return c.run(o)
}
