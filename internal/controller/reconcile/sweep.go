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
		states    map[string]release.State
		summaries map[string]Summary
	)
	full := make([]release.Service, len(services))
	for i, service := range services {
		full[i] = release.NewService(r.Config, service)
	}
	err := parallel.Do(
		func() (err error) { states, err = r.Store.LoadStates(ctx, services); return err },
		func() (err error) { summaries, err = r.Platform.Summaries(ctx, full); return err },
	)
	return func(ctx context.Context, service config.Service) error {
		req := request{sweep: true}
		if summary := summaries[service.Name]; err == nil && summary != nil && r.canSkip(ctx, release.NewService(r.Config, service), states[service.Name], summary, &req) {
			return nil
		}
		decision, err := r.reconcile(ctx, release.NewService(r.Config, service), req)
		if trouble := decision.State.Blocked; trouble != nil && trouble.Alerted || decision.State.Status.Code == reason.ServiceLost {
			metrics.Put(ctx, r.Log, r.Config.Name, service.Name, metrics.Stuck, 1)
		}
		return err
	}
}

// canSkip asks for a decision on the glance. Only one that changes nothing is believed. It leaves in the
// prompt what a closer look need not read again.
func (r *Reconciler) canSkip(ctx context.Context, service release.Service, state release.State, summary Summary, req *request) bool {
	live := summary.Live()
	if !state.AtRest() || live.HasExtraTasks {
		return false
	}
	observed := release.Observation{Now: r.Clock.Now(), Live: live}
	err := parallel.Do(
		func() (err error) {
			if observed.Listings, err = r.listings(ctx, service, state, *req); err == nil && ranksTags(service.Service) {
				req.listed = &earlyListings{state, observed.Now, observed.Listings}
			}
			return err
		},
		func() (err error) { observed.Family, err = family(ctx, summary, state); return err },
	)
	if err != nil {
		return false
	}
	needs := release.Needed(service, state, observed)
	if len(needs.Images) > 0 {
		// A live image that the listings lack, as after a rollback, costs one call and no closer look.
		observed.Gone, err = r.gone(ctx, needs.Images)
		observed.Took(release.Needs{Images: needs.Images})
		needs = release.Needed(service, state, observed)
	}
	return err == nil && needs.None() && !release.Decide(service, state, observed).Changed
}
