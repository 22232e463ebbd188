package reconcile

import (
	"context"
	"errors"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/fault"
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

var errConfigChanged = errors.New("the service's config has just changed")

// reload returns a service as it is registered now, or the zero value if it has been dropped.
func (r *Reconciler) reload(ctx context.Context, name string) (release.Service, error) {
	cfg, err := r.Configs.Load(ctx)
	if err != nil {
		return release.Service{}, err
	}
	return release.NewService(cfg, cfg.Services[name]), nil
}

// asService returns a context in which the platforms change a registered service only as that service's own role.
func asService(ctx context.Context, service release.Service) context.Context {
	if service.Registration == nil {
		return ctx
	}
	return role.With(ctx, role.Role{ARN: service.Registration.DeployRole, ExternalID: install.ExternalID(service.Installation, service.Name)})
}

// policySpreadTime is how long IAM may go on denying what a role's new policy allows.
const policySpreadTime = 2 * time.Minute

// isRoleNotReady reports whether a start failed because the service's role can't be assumed, or is too new to work.
func isRoleNotReady(service release.Service, err error, now time.Time) bool {
	return errors.Is(err, fault.ErrNoRole) ||
		errors.Is(err, fault.ErrDenied) && service.Registration != nil && now.Before(service.Registration.AcceptedAt.Add(policySpreadTime))
}
