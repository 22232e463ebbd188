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
	Hold    bool    `help:"Also put the service on hold, so that no later push deploys until someone resumes it."`
	releaseFlags
}

// Help is the long part of --help.
func (rollbackCommand) Help() string {
	return `It stops a running deployment, or else returns to the last release that served. A second rollback joins the first while that runs, and afterwards goes further back. It runs no tasks and no checks, and undoes no migration. No freeze, hold or approval stops it, and it waits at most 60 s for a Terraform apply. Followers and jobs go back too. The next push deploys as usual, unless you add --hold.

Examples:

    cutover rollback api
    cutover rollback api --hold --reason "errors since 14:05"
    cutover rollback api --to shop/api:v1.4.2
    cutover rollback api --to 12 --reason "errors since 13" --wait`
}

func (c rollbackCommand) Run(s *session) error {
	if c.To != nil && strings.Trim(*c.To, " 0") == "" {
		return usagef("--to is %s; write a number that `cutover history %s` lists", cmp.Or(strings.TrimSpace(*c.To), "empty"), c.Service)
	}
	req, err := c.newRequest(s, trigger.Command{Op: string(release.OpRollback), Service: c.Service, Hold: c.Hold})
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
	for _, rule := range release.NewService(req.InForce, req.InForce.Services[req.Service]).Rules() {
		if err == nil {
			break
		}
		// The history also shows image tags that only ECR knows.
		if _, found, _ := req.Reconciler.Registry.Lookup(req.session.ctx, rule, name); found != nil {
			if byDigest, unknown := history.Destination(found.Image.Digest); unknown == nil {
				to, err = byDigest, nil
			}
		}
	}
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
