package reconcile

import (
	"context"
	"maps"

	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/lib/parallel"
)

// preflightAhead reads beside the service what a start will ask for, and returns what it has taken. What fails is
// read again if it is needed.
func (r *Reconciler) preflightAhead(ctx context.Context, service release.Service, observed *release.Observation) (taken release.Needs) {
	_ = parallel.Do(
		func() error {
			err := r.readMissing(ctx, service, observed)
			taken.Dependencies = err == nil
			return err
		},
		func() error {
			if !service.AlwaysCallsTasks() {
				return nil
			}
			// Observe reads the service too late for its security groups to be read within the same round trips.
			summaries, err := r.Platform.Summaries(ctx, []release.Service{service})
			summary := summaries[service.Name]
			if err != nil || summary == nil || !summary.Live().Exists {
				return err
			}
			guess := []release.Placement{summary.Live().Placement()}
			if err = r.readFirewalls(ctx, service, guess, observed); err == nil {
				taken.Firewalls = guess
			}
			return err
		},
	)
	return taken
}

func (r *Reconciler) readMissing(ctx context.Context, service release.Service, observed *release.Observation) (err error) {
	if dependencies := reachability.Dependencies(service.Service); len(dependencies) > 0 {
		observed.Missing, err = r.Dependencies.Missing(ctx, dependencies)
	}
	return err
}

func (r *Reconciler) readFirewalls(ctx context.Context, service release.Service, placements []release.Placement, observed *release.Observation) error {
	found, err := parallel.Gather(placements, func(at release.Placement) (map[string]reachability.Firewall, error) {
		firewall, err := r.Dependencies.Firewall(ctx, service, at)
		return map[string]reachability.Firewall{at.Key(): firewall}, err
	})
	if err == nil {
		maps.Copy(found, observed.Firewalls)
		observed.Firewalls = found
	}
	return err
}
