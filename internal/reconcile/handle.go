package reconcile

import (
	"cmp"
	"context"

	"github.com/cutover/cutover/internal/fleet"
	"github.com/cutover/cutover/internal/reason"
	"github.com/cutover/cutover/internal/release"
	"github.com/cutover/cutover/internal/trigger"
	"github.com/cutover/cutover/shared/config"
)

// Handle looks at the services that an event concerns. It fails only where a repeat could help.
func (r *Reconciler) Handle(ctx context.Context, event trigger.Trigger, home Home) error {
	if push, ok := event.(trigger.Push); ok {
		return r.handlePush(ctx, push, home)
	}
	return fleet.Handle(ctx, r.Log, r.Config, event, func(ctx context.Context, service config.Service) error {
		return r.reconcile(ctx, r.service(service), nil)
	})
}

// Home is where the installation runs. What isn't known is empty.
type Home struct{ Account, Region string }

func (r *Reconciler) handlePush(ctx context.Context, push trigger.Push, home Home) error {
	why := reason.New(reason.UnknownService, "no service in cutover.yaml watches repository %.256q of account %.20q in %.30q", push.Repository, push.Account, push.Region)
	var services []config.Service
	pushes := map[string]*release.Push{}
	for _, service := range fleet.All(r.Config) {
		var keys []string
		for _, rule := range r.service(service).Rules() {
			switch {
			case !isFrom(push, rule.Repository, home):
			case rule.Tag == push.Tag:
				keys = append(keys, rule.Key())
			default:
				why = reason.New(reason.TagNotWatched, "no service watches the tag %.300q of %s", push.Tag, push.Repository)
			}
		}
		if len(keys) > 0 {
			services = append(services, service)
			pushes[service.Name] = &release.Push{Rules: keys, Digest: push.Digest, Time: push.Time}
		}
	}
	if len(services) == 0 {
		why.Log(ctx, r.Log)
		return nil
	}
	return fleet.Each(ctx, r.Log, services, func(ctx context.Context, service config.Service) error {
		return r.reconcile(ctx, r.service(service), pushes[service.Name])
	})
}

// isFrom tells a repository from its namesakes, whose events a shared bus may bring.
func isFrom(push trigger.Push, repository config.Repository, home Home) bool {
	agree := func(a, b string) bool { return a == b || a == "" || b == "" }
	return push.Repository == repository.Name &&
		agree(push.Account, cmp.Or(repository.Account, home.Account)) &&
		agree(push.Region, cmp.Or(repository.Region, home.Region))
}

func (r *Reconciler) service(service config.Service) release.Service {
	return release.Service{Service: service, Installation: r.Config.Name, HasNetwork: r.Config.Network != nil}
}
