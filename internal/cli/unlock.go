package cli

import (
	"encoding/json"
	"fmt"

	"github.com/cutover/cutover/internal/aws/lambda"
	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/controller/guard"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
)

type unlockCommand struct {
	Service string `arg:"" help:"The service's name in the config."`
	changeFlags
}

// Help is the long part of --help.
func (unlockCommand) Help() string {
	return `A Terraform apply that fails leaves its lease, and releases wait for that.
Make sure that the apply has ended: one that still runs is unguarded from then on.

Examples:

    cutover unlock api --reason "the apply failed"`
}

func (c unlockCommand) Run(s *session) error {
	req, err := c.newRequest(s, trigger.Command{Op: string(release.OpReconcile), Service: c.Service})
	if err == nil {
		err = req.confirm("A Terraform apply that still runs could then undo a release of %s.", c.Service)
	}
	if err != nil {
		return err
	}
	var answer guard.Answer
	payload, err := json.Marshal(guard.Request{Op: guard.OpUnlock, Service: c.Service, By: req.By, Note: req.Note})
	if err == nil {
		payload, err = lambda.New(req.Account.Config).Invoke(s.ctx, install.GuardFunction(req.InForce.Name), payload)
	}
	if err == nil {
		err = json.Unmarshal(payload, &answer)
	}
	switch {
	case err != nil:
		return err
	case !answer.OK:
		return fmt.Errorf("nothing was changed: %s", answer.Message)
	case answer.Ended > 0:
		// Ask for a reconcile, so that a waiting release starts at once. If this call fails, the next sweep starts the
		// release.
		_, _ = req.send(req.Command)
	}
	return s.show(unlockView{c.Service, answer.Ended})
}

// unlockView says how many leases were ended. Scripts rely on its field names.
type unlockView struct {
	Service string `json:"service"`
	Ended   int    `json:"ended"`
}

func (v unlockView) draw(screen *term.Screen) {
	text := "Terraform's lease is ended"
	if v.Ended == 0 {
		text = "Terraform holds no lease"
	}
	screen.Labeled(term.Good.Of(v.Service+":"), 2, term.Plain.Of(text))
}
