package reconcile

import (
	"log/slog"
	"context"

	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/parallel"
	"github.com/cutover/cutover/internal/reason"
	"github.com/cutover/cutover/internal/release"
)

// observe reads what a decision needs. The state has been read already, and must be the older.
func (r *Reconciler) observe(ctx context.Context, service release.Service, state release.State, push *release.Push) (release.Observation, Target, error) {
	seen := release.Observation{Now: r.Clock.Now(), Push: push}
	var target Target
	err := parallel.Do(
		func() (err error) { seen.Candidates, err = r.candidates(ctx, service.Rules()); return err },
		func() (err error) {
			var deploymentID string
			if state.Current != nil {
				deploymentID = state.Current.DeploymentID
			}
			if target, err = r.Platform.Observe(ctx, service, deploymentID); err != nil {
				return err
			}
			if seen.Live = target.Live(); seen.Live.Exists {
				seen.Family, err = target.Family(ctx, state.TemplateFloor(seen.Live.Revision))
			}
			return err
		},
	)
	if err != nil {
		return seen, nil, err
	}

	var reads []func() error
	needs := release.Needed(service, state, seen)
	if !needs.HistorySince.IsZero() {
		reads = append(reads,
			func() (err error) { seen.History, err = target.History(ctx, needs.HistorySince); return err },
			func() (err error) { seen.Lease, _, err = r.Store.LoadLease(ctx, service.Name); return err },
		)
	}
	if needs.RunningDigests {
		reads = append(reads, func() (err error) { seen.RunningDigests, err = target.RunningDigests(ctx); return err })
	}
	if needs.Ground {
		reads = append(reads, func() (err error) { seen.Ground, err = target.Ground(ctx); return err })
	}
	if needs.ProgressOf != "" {
		reads = append(reads, func() error {
			// Without it a bad release only takes longer to fail, so the rest of the look goes on.
			progress, err := target.Progress(ctx, needs.ProgressOf)
			if err != nil {
				reason.New(reason.ServiceError, "%v", err).Log(ctx, r.Log, slog.String("service", service.Name))
				return nil
			}
			seen.Progress = progress
			return nil
		})
	}
	if needs.ObjectionTo != "" {
		reads = append(reads, func() (err error) { seen.Objection, err = r.objection(ctx, needs.ObjectionTo); return err })
	}
	err = parallel.Do(reads...)
	return seen, target, err
}

// objection returns a hook's reason for failing a deployment. CodeDeploy's own error doesn't have it.
func (r *Reconciler) objection(ctx context.Context, deploymentID string) (*reason.Reason, error) {
	for _, event := range []string{install.BeforeAllowTraffic, install.AfterAllowTraffic} {
		report, err := r.Store.Report(ctx, deploymentID, event)
		if err != nil || report == nil {
			return nil, err
		}
		if !report.Passed {
			return &report.Reason, nil
		}
	}
	return nil, nil
}

func (r *Reconciler) candidates(ctx context.Context, rules []release.Rule) (map[string]release.Candidate, error) {
	found := make([]release.Candidate, len(rules))
	err := parallel.Each(rules, len(rules), func(i int, rule release.Rule) (err error) {
		found[i], err = r.Registry.Candidate(ctx, rule)
		return err
	})
	candidates := map[string]release.Candidate{}
	for i, rule := range rules {
		candidates[rule.Key()] = found[i]
	}
	return candidates, err
}
