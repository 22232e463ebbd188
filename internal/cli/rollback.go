package cli

import (
	"cmp"
	"strings"

	"github.com/cutover/cutover/internal/cli/query"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/release"
)

type rollbackCommand struct {
	Service string  `arg:"" help:"The service's name in the config."`
	To      *string `placeholder:"RELEASE" help:"Where to return to: a release's number, or its revision, image or deployment as cutover prints them."`
	releaseFlags
}

// Help is the long part of --help.
func (rollbackCommand) Help() string {
	return `It stops a running deployment, or else returns to the last release that served. Once that is done, another goes further back; until then it joins the first. It runs no checks, passes freezes, holds and approval, and waits at most 60 s for a Terraform apply. It stays rolled back until a later push.

Examples:

    cutover rollback api
    cutover rollback api --to shop/api:v1.4.2
    cutover rollback api --to 12 --reason "errors since 13" --wait`
}

func (c rollbackCommand) Run(s *session) error {
	if c.To != nil && strings.Trim(*c.To, " 0") == "" {
		return usagef("--to is %s; write a number that cutover history lists", cmp.Or(strings.TrimSpace(*c.To), "empty"))
	}
	req, err := c.newRequest(s, trigger.Command{Op: string(release.OpRollback), Service: c.Service})
	if err == nil && c.To != nil {
		err = req.setRollbackTarget(*c.To)
	}
	if err != nil {
		return err
	}
	return c.run(req)
}

func (req *request) setRollbackTarget(name string) error {
	history, err := req.HistoryUntil(req.session.ctx, req.Service, func(p query.History) bool { return p.IsConclusive(name) })
	if err != nil {
		return err
	}
	to, err := history.Destination(name)
	if err != nil {
		return usagef("--to %v", err)
	}
	if req.To, req.TaskDefinition = to.Release, to.Revision.Number; req.To == 0 {
		// An older stack may not support a rollback to a revision. With Subject set, it refuses the command instead of
		// rolling back to somewhere else.
		req.Subject = to.Revision.String()
	}
	return nil
}
