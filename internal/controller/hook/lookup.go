package hook

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/retry"
	"github.com/cutover/cutover/internal/lib/role"
)

// Configs gives the installation's config as it is now, with the registered services.
type Configs interface {
	Load(ctx context.Context) (*config.Config, error)
}

// Roles assumes the role that a context names.
type Roles interface {
	Assume(ctx context.Context) error
}

// errNoRegistry says that the table could not be read, so that it is unknown whether a service is registered.
var errNoRegistry = errors.New("the registered services can't be read")

// lookup is the result of searching for the service that a call is about.
type lookup struct {
	// hook is a copy of the hook, with the config that has the service.
	hook    *Hook
	service config.Service
	// unknown is set if the installation has no such service.
	unknown *reason.Reason
}

// find looks in the file first, so that trouble with the table can't affect the file's services. It never falls back on an
// older copy of the registry, since that could have weaker checks than the release was started with.
func (h *Hook) find(ctx context.Context, by func(*config.Config) (config.Service, *reason.Reason)) (lookup, error) {
	found := lookup{hook: h}
	if h.SetupError != nil {
		return found, h.SetupError
	}
	if found.service, found.unknown = by(h.Config); found.unknown == nil || !h.Config.RegisteredServices {
		return found, nil
	}
	ctx, cancel := context.WithTimeout(ctx, longCallTimeout)
	defer cancel()
	cfg, err := h.Configs.Load(ctx)
	if err != nil {
		return lookup{hook: h}, fmt.Errorf("%w: %w", errNoRegistry, err)
	}
	found.hook = new(*h)
	found.hook.Config = cfg
	found.service, found.unknown = by(cfg)
	return found, nil
}

// registryRetries waits for the table for most of the hook's 15 minutes. CodeDeploy doesn't call a hook twice.
var registryRetries = retry.Policy{Tries: 120, Pause: 5 * time.Second, Fixed: true, Retryable: func(err error) bool { return errors.Is(err, errNoRegistry) }}

// newRoleRetries outlasts the time that IAM takes to spread a new role.
var newRoleRetries = retry.Policy{Tries: 12, Pause: 5 * time.Second, Fixed: true}

// asService returns a context in which the checks of a registered service read secrets and invoke functions only as that
// service's own role.
func (h *Hook) asService(ctx context.Context, service config.Service) (context.Context, error) {
	if service.Registration == nil {
		return ctx, nil
	}
	ctx = role.With(ctx, role.Role{ARN: service.Registration.ChecksRole, ExternalID: install.ExternalID(h.Config.Name, service.Name)})
	if service.Registration.ChecksRole == "" {
		return ctx, nil
	}
	return ctx, retry.Do(ctx, h.LocalClock, newRoleRetries, func() error { return h.Roles.Assume(ctx) })
}
