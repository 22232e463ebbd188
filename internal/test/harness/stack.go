package harness

import (
	"github.com/cutover/cutover/internal/aws/store"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloudformation"
)

// Install synthesizes the stack of a cutover.yaml, and creates or updates it. The functions run under the stack's roles. Config
// and Table then belong to this installation.
func (r *Harness) Install(yaml string) {
	r.T.Helper()
	r.Must(r.TryInstall(yaml))
}

// TryInstall is Install for an update that may fail, which is then rolled back.
func (r *Harness) TryInstall(yaml string) error {
	r.T.Helper()
	return r.InstallUnless(yaml, nil)
}

// InstallUnless is TryInstall that calls before ahead of each resource. An error from before cancels the update.
func (r *Harness) InstallUnless(yaml string, before func(logicalID string) error) error {
	r.T.Helper()
	cfg, err := config.Parse("cutover.yaml", []byte(yaml))
	r.Must(err)
	deployment, err := synthesize(yaml, cfg)
	r.Must(err)
	deployment.Before = before
	if err = r.Stack(cfg.Name).Deploy(r.T.Context(), deployment); err == nil {
		r.Config, r.Table = cfg, store.New(r.User, cfg.Name)
	}
	if r.virtualHooks {
		r.replaceHooks()
	}
	return err
}

// Stack returns an installation's stack, which is empty until something is deployed to it.
func (r *Harness) Stack(name string) *cloudformation.Stack {
	if r.stacks[name] == nil {
		r.stacks[name] = cloudformation.New(r.Sim, name)
	}
	return r.stacks[name]
}

// Uninstall deletes the stack that was installed last.
func (r *Harness) Uninstall() {
	r.T.Helper()
	r.Must(r.stacks[r.Config.Name].Delete(r.T.Context()))
}

// Grant restricts a caller to the policies that the last installed stack has for a kind of person: Terraform, Viewer or
// Operator.
func (r *Harness) Grant(caller, who string) { r.stacks[r.Config.Name].Grant(caller, who) }
