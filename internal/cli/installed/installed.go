// Package installed reads the config that an installation's functions go by, and compares a local file with it.
package installed

import (
	"context"
	"log/slog"
	"maps"
	"slices"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/registry"
	"github.com/cutover/cutover/internal/install"
)

// Installation is what an installation's table says about its config. The zero value means that nothing is installed.
type Installation struct {
	install.Manifest
	// InForce has the services of the installed file, and the registered ones. It is nil if the config is Unknown and there
	// is no local file.
	InForce *config.Config
	// Unknown is set if the functions are of a release that stores only digests, and no local file matches those. InForce
	// then has the local file's version of the installed services.
	Unknown bool
}

// Has reports whether the functions know a service.
func (i Installation) Has(service string) bool {
	_, inFile := i.Services[service]
	return inFile || i.registered(service)
}

func (i Installation) registered(service string) bool {
	return i.InForce != nil && i.InForce.Services[service].Registration != nil
}

// Drift compares a local file with what is in force. terraform/service takes a whole file too, so a service of the file may
// be in force as a registered one.
func (i Installation) Drift(file *config.Config) install.Drift {
	drift, local := i.Manifest.Drift(file), install.ManifestOf(file).Services
	registered := map[string]config.Service{}
	drift.Added = slices.DeleteFunc(drift.Added, func(name string) bool {
		if i.registered(name) {
			registered[name] = i.InForce.Services[name]
		}
		return i.registered(name)
	})
	for name, digest := range install.ManifestOf(&config.Config{Services: registered}).Services {
		if digest != local[name] {
			drift.Changed = append(drift.Changed, name)
		}
	}
	slices.Sort(drift.Changed)
	if len(registered) > 0 && len(i.Services) == 0 {
		// The file is the input of terraform/service, and the installation's own settings come from elsewhere.
		drift.Settings = false
	}
	return drift
}

// Store reads an installation's table.
type Store interface {
	registry.Reader
	LoadManifest(ctx context.Context) (install.Manifest, error)
	LoadInstalled(ctx context.Context) (install.Manifest, error)
}

// Loader reads an installation as often as a command polls. While nothing has changed, that costs two small reads at most.
type Loader struct {
	Store Store
	// File is the local file, or nil.
	File *config.Config

	configs *registry.Loader
}

// Load returns the installation as it is now.
func (l *Loader) Load(ctx context.Context) (Installation, error) {
	manifest, err := l.Store.LoadManifest(ctx)
	switch {
	case err != nil || !manifest.Installed():
		return Installation{}, err
	case l.configs != nil && manifest.Drift(l.configs.File).None():
	case l.File != nil && manifest.Drift(l.File).None():
		l.use(l.File)
	default:
		if manifest, err = l.Store.LoadInstalled(ctx); err != nil || !manifest.Installed() {
			return Installation{}, err
		}
		if manifest.Config == nil {
			return Installation{Manifest: manifest, InForce: l.guess(manifest), Unknown: true}, nil
		}
		l.use(manifest.Config)
	}
	inForce, err := l.configs.Load(ctx)
	if err != nil {
		return Installation{}, err
	}
	return Installation{Manifest: manifest, InForce: inForce}, nil
}

func (l *Loader) use(file *config.Config) {
	l.configs = &registry.Loader{File: file, Store: l.Store, Log: slog.New(slog.DiscardHandler)}
}

// guess returns the local file without the services that are not installed.
func (l *Loader) guess(manifest install.Manifest) *config.Config {
	if l.File == nil {
		return nil
	}
	cfg := *l.File
	cfg.RegisteredServices, cfg.Services = false, maps.Clone(cfg.Services)
	maps.DeleteFunc(cfg.Services, func(name string, _ config.Service) bool { return manifest.Services[name] == "" })
	return &cfg
}
