package cli

import (
	"log/slog"
	"slices"

	"github.com/cutover/cutover/internal/aws/preflight"
	"github.com/cutover/cutover/internal/aws/store"
	"github.com/cutover/cutover/internal/cli/aws/account"
	"github.com/cutover/cutover/internal/cli/query"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/reconcile"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/platform"
)

// installation is the deployed stack that the config describes, in the user's account.
type installation struct {
	account.Account
	query.Reader
	config *config.Config
	drift  install.Drift
}

// installation connects to AWS and reads the stack's manifest. It fails if the stack is not installed in the account.
func (s *session) installation() (*installation, error) {
	cfg, err := s.config()
	if err != nil {
		return nil, err
	}
	a, err := s.connect(cfg)
	if err != nil {
		return nil, err
	}
	table := store.New(a.Config, cfg.Name)
	manifest, err := table.LoadManifest(s.ctx)
	if err != nil {
		return nil, err
	}
	if !manifest.Installed() {
		return nil, usagef("account %s has no stack %q in %s; check --region and --profile, or deploy the stack", a.ID, cfg.Name, a.Region)
	}
	platform := platform.New(a.Config)
	reconciler := &reconcile.Reconciler{
		Config: cfg, Store: table, Registry: platform.Images, Platform: platform, Routes: platform.Routes, Resolvers: preflight.New(a.Config).Resolvers(),
		Clock: a.Clock, Log: slog.New(slog.DiscardHandler),
	}
	return &installation{
		Account: a, config: cfg, drift: manifest.Drift(cfg),
		Reader: query.Reader{Reconciler: reconciler, Store: table, Routes: platform},
	}, nil
}

// installed connects to the installation and looks up a service. It fails if the config or the installed stack lacks
// the service, and warns if their settings for it differ.
func (s *session) installed(name string) (*installation, config.Service, error) {
	service, err := s.service(name)
	if err != nil {
		return nil, service, err
	}
	in, err := s.installation()
	switch {
	case err != nil:
	case slices.Contains(in.drift.Added, name):
		err = usagef("%s is in %s, but not in the installed stack; deploy the stack", name, s.Config)
	case slices.Contains(in.drift.Changed, name):
		s.warn("%s differs from the installed config for %s, so what is shown may not be what the stack does", s.Config, name)
	}
	return in, service, err
}
