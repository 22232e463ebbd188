package install

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"

	"github.com/cutover/cutover/internal/config"
)

// Manifest identifies the installed config by digests. It is stored, so its JSON names are part of the table's format. The zero
// value means that nothing is installed.
type Manifest struct {
	// Settings is a digest of the config without its services, and Services has a digest for each service.
	Settings string            `json:"settings,omitempty"`
	Services map[string]string `json:"services,omitempty"`
	// Former lists the names of services that were removed from the config, oldest first. It is kept because the same AWS
	// service may be added again under another name.
	Former []string `json:"former,omitempty"`
	// RegisteredServices is the config's key of that name.
	RegisteredServices bool `json:"registered_services,omitempty"`
	// ByHand is set if no installer keeps the manifest, so that the sweep must.
	ByHand bool `json:"by_hand,omitempty"`

	// Config is stored with the manifest, for a command that has no file. Loading the manifest leaves it nil.
	Config *config.Config `json:"-"`
}

// formerKept limits Former to as many services as an installation can have at once.
const formerKept = 500

// RemovedNames returns the names of the services that are or were installed and that cfg lacks, oldest first.
func (m Manifest) RemovedNames(cfg *config.Config) []string {
	names := slices.DeleteFunc(slices.Concat(m.Former, slices.Sorted(maps.Keys(m.Services))), func(name string) bool {
		_, configured := cfg.Services[name]
		return configured
	})
	return names[max(0, len(names)-formerKept):]
}

// ManifestOf computes the digests of a config's file. It leaves out registered services.
func ManifestOf(cfg *config.Config) Manifest {
	cfg = cfg.FileOnly()
	settings := *cfg
	settings.Services = nil
	m := Manifest{Settings: digest(settings), Services: map[string]string{}, RegisteredServices: cfg.RegisteredServices, Config: cfg}
	for name, service := range cfg.Services {
		m.Services[name] = digest(service)
	}
	return m
}

func digest[T any](value T) string {
	text, _ := json.Marshal(value) // A config always marshals.
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// Installed reports whether there is an installation.
func (m Manifest) Installed() bool { return m.Settings != "" }

// Drift is how a local config differs from the installed config. Its lists hold sorted service names.
type Drift struct {
	Settings                bool
	Added, Changed, Removed []string
}

// None reports whether the two configs are the same.
func (d Drift) None() bool { return !d.Settings && len(d.Added)+len(d.Changed)+len(d.Removed) == 0 }

// Drift compares a local config with the installed one.
func (m Manifest) Drift(cfg *config.Config) Drift {
	local := ManifestOf(cfg)
	d := Drift{Settings: local.Settings != m.Settings}
	for _, name := range slices.Sorted(maps.Keys(local.Services)) {
		if installed, ok := m.Services[name]; !ok {
			d.Added = append(d.Added, name)
		} else if installed != local.Services[name] {
			d.Changed = append(d.Changed, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.Services)) {
		if _, ok := local.Services[name]; !ok {
			d.Removed = append(d.Removed, name)
		}
	}
	return d
}
