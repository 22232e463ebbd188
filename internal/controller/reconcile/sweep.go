package reconcile

import (
	"context"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/dispatch"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/metrics"
	"github.com/cutover/cutover/internal/lib/parallel"
)

func (r *Reconciler) sweep(ctx context.Context) {
	dispatch.Sweep{Name: install.BinaryDeploy, Config: r.Config, Cursors: r.Store, Log: r.Log, Prepare: r.prepare, HasLongRead: ranksTags}.Run(ctx)
	metrics.Put(ctx, r.Log, r.Config.Name, "", metrics.DeploySweeps, 1)
}

// prepare glances at many services with few calls. Most have nothing new, and need no closer look.
func (r *Reconciler) prepare(ctx context.Context, services []config.Service) dispatch.Work {
	var (
		states  map[string]release.State
		glances map[string]Summary
	)
	full := make([]release.Service, len(services))
	for i, service := range services {
		full[i] = release.NewService(r.Config, service)
	}
	err := parallel.Do(
		func() (err error) { states, err = r.Store.LoadStates(ctx, services); return err },
		func() (err error) { glances, err = r.Platform.Summaries(ctx, full); return err },
	)
	return func(ctx context.Context, service config.Service) error {
		why := prompt{sweep: true}
		if glance := glances[service.Name]; err == nil && glance != nil && r.quiet(ctx, release.NewService(r.Config, service), states[service.Name], glance, &why) {
			return nil
		}
		decision, err := r.reconcile(ctx, release.NewService(r.Config, service), why)
		if trouble := decision.State.Blocked; trouble != nil && trouble.Alerted || decision.State.Status.Code == reason.ServiceLost {
			metrics.Put(ctx, r.Log, r.Config.Name, service.Name, metrics.Stuck, 1)
		}
		return err
	}
}

// quiet asks for a decision on the glance. Only one that changes nothing is believed. It leaves in the
// prompt what a closer look need not read again.
func (r *Reconciler) quiet(ctx context.Context, service release.Service, state release.State, glance Summary, why *prompt) bool {
	live := glance.Live()
	if !state.AtRest() || live.HasExtraTasks {
		return false
	}
	seen := release.Observation{Now: r.Clock.Now(), Live: live}
	err := parallel.Do(
		func() (err error) {
			if seen.Listings, err = r.listings(ctx, service, state, *why); err == nil && ranksTags(service.Service) {
				why.listed = &listed{state, seen.Now, seen.Listings}
			}
			return err
		},
		func() (err error) { seen.Family, err = family(ctx, glance, state); return err },
	)
	if err != nil {
		return false
	}
	needs := release.Needed(service, state, seen)
	if len(needs.Images) > 0 {
		// A live image that the listings lack, as after a rollback, costs one call and no closer look.
		seen.Gone, err = r.gone(ctx, needs.Images)
		seen.Took(release.Needs{Images: needs.Images})
		needs = release.Needed(service, state, seen)
	}
	return err == nil && needs.None() && !release.Decide(service, state, seen).Changed
}
