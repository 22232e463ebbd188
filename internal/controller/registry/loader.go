package registry

import (
	"context"
	"log/slog"
	"sync"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reason"
)

// Reader reads the configs that are in force.
type Reader interface {
	// RegistryVersion is one small read. It is zero if nothing was ever registered.
	RegistryVersion(ctx context.Context) (int64, error)
	// LoadRegistry returns entries that are at least as new as the version that it returns.
	LoadRegistry(ctx context.Context) (config.Registry, error)
}

// Loader gives one list of an installation's services: those of its file, and those that registered themselves.
type Loader struct {
	File  *config.Config
	Store Reader
	Log   *slog.Logger

	mu   sync.Mutex
	last *config.Config
}

// Load returns the config as it is now. That costs one round trip, or none if the installation accepts no registered
// services. Only a warm function whose copy is out of date needs two.
func (l *Loader) Load(ctx context.Context) (*config.Config, error) {
	if !l.File.RegisteredServices {
		return l.File, nil
	}
	l.mu.Lock()
	last := l.last
	l.mu.Unlock()
	if last != nil {
		if version, err := l.Store.RegistryVersion(ctx); err != nil {
			return nil, err
		} else if version == last.Registry.Version {
			return last, nil
		}
	}
	registry, err := l.Store.LoadRegistry(ctx)
	if err != nil {
		return nil, err
	}
	for _, err := range registry.Unreadable {
		reason.New(reason.ServiceError, "%v", err).Log(ctx, l.Log)
	}
	cfg := l.File.With(registry)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last = cfg
	return cfg, nil
}
