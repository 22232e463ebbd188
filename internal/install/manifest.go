package install

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"

	"github.com/cutover/cutover/internal/config"
)

// Manifest tells which config is installed, without holding it. It is stored, so its field names are
// part of the table's format. The zero value is no installation.
type Manifest struct {
	// Settings is a digest of all but the services, and Services has one for each.
	Settings string            `json:"settings,omitempty"`
	Services map[string]string `json:"services,omitempty"`
	// Former has the names that have left the config, the latest last. One may come back as another.
	Former []string `json:"former,omitempty"`
}

// formerKept is as many as an installation can have at once.
const formerKept = 500

// RemovedNames returns the names that are, or have been, installed and that the config lacks, the latest last.
func (m Manifest) RemovedNames(cfg *config.Config) []string {
	names := slices.DeleteFunc(slices.Concat(m.Former, slices.Sorted(maps.Keys(m.Services))), func(name string) bool {
		_, configured := cfg.Services[name]
		return configured
	})
	return names[max(0, len(names)-formerKept):]
}

// ManifestOf describes a config.
func ManifestOf(cfg *config.Config) Manifest {
	settings := *cfg
	settings.Services = nil
	m := Manifest{Settings: digest(settings), Services: map[string]string{}}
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

// Drift is how a local config differs from the installed one. Its lists are of services, sorted.
type Drift struct {
	Settings                bool
	Added, Changed, Removed []string
}

// None reports whether they are the same.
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
