package reconcile

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/controller/dispatch"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/lib/parallel"
)

// request is why a service is looked at. The zero value is a deployment's change.
type request struct {
	sweep   bool
	push    *release.Push
	command *trigger.Command
	// prefetch is for a push to ECR. It spends calls that may prove needless on fewer round trips in a row.
	prefetch bool
	// stoppedTask is the task that an event says has stopped, or is empty.
	stoppedTask string
	// listed is what a sweep's glance has read already, if that took long.
	listed *earlyListings
}

// lookBack is how long before a push its look is likely to ask for deployments.
const lookBack = 30 * time.Second

func (req request) cue(service release.Service, state release.State) ObserveOptions {
	cue := ObserveOptions{Deployments: state.Deployments(), StoppedTasks: state.FailedTasks()}
	if req.stoppedTask != "" {
		cue.StoppedTasks = append(cue.StoppedTasks, req.stoppedTask)
	}
	if req.prefetch && !service.ObserveOnly() && state.CanStartAtOnce(*req.push) {
		moved := slices.MaxFunc([]time.Time{req.push.Time, state.ReconciledAt}, time.Time.Compare)
		cue.Prefetch = &Prefetch{Revision: state.LastLive(), HistorySince: moved.Add(-lookBack)}
	}
	return cue
}

// observe reads what a decision needs. The state has been read already, and must be the older.
func (r *Reconciler) observe(ctx context.Context, service release.Service, state release.State, req request) (release.Observation, Workload, error) {
	observed := release.Observation{Now: r.Clock.Now(), Push: req.push, Revisions: map[string]release.Revision{}}
	if req.listed.validFor(state) {
		observed.Now, observed.Listings = req.listed.at, req.listed.listings
	}
	var (
		workload      Workload
		cue           = req.cue(service, state)
		early, vetted release.Needs
	)
	err := parallel.Do(
		func() error {
			if cue.Prefetch != nil {
				// After a failure it is read again, if it is needed.
				lease, err := r.lease(ctx, state.LeaseNames(service.Name, observed.Now))
				observed.Lease, early.Lease = lease, err == nil
			}
			return nil
		},
		func() error {
			if cue.Prefetch != nil {
				vetted = r.preflightAhead(ctx, service, &observed)
			}
			return nil
		},
		func() (err error) {
			if observed.Listings == nil {
				observed.Listings, err = r.listings(ctx, service, state, req)
			}
			return err
		},
		func() (err error) {
			if workload, err = r.Platform.Observe(ctx, service, cue); err != nil {
				return err
			}
			observed.Live = workload.Live()
			observed.Family, err = family(ctx, workload, state)
			return err
		},
	)
	observed.Took(early)
	observed.Took(vetted)
	observed.Push = withTag(observed.Push, observed.Listings)
	if err == nil && req.command != nil {
		observed.Command, err = r.resolve(ctx, service, workload, *req.command)
	}
	for err == nil {
		needs := release.Needed(service, state, observed)
		if needs.None() {
			break
		}
		err = r.read(ctx, service, state, workload, needs, &observed)
		observed.Took(needs)
	}
	return observed, workload, err
}

// withTag fills in the tag of a push whose event had none, as an AMI's hasn't.
func withTag(push *release.Push, listings map[string]release.Listing) *release.Push {
	if push == nil || push.Tag != "" {
		return push
	}
	filled := *push
	for _, candidate := range listings[push.Rules[0]].Images {
		if candidate.Image.Digest == push.Digest {
			filled.Tag = candidate.Image.Tag
		}
	}
	return &filled
}

func family(ctx context.Context, summary Summary, state release.State) (release.Family, error) {
	if live := summary.Live(); live.Exists {
		return summary.Family(ctx, state.TemplatesHandledUpTo(live.Revision))
	}
	return release.Family{}, nil
}

func (r *Reconciler) listings(ctx context.Context, service release.Service, state release.State, req request) (map[string]release.Listing, error) {
	defer dispatch.EndLongRead(ctx)
	rules := service.Rules()
	found := make([]release.Listing, len(rules))
	err := parallel.Each(rules, len(rules), func(i int, rule release.Rule) (err error) {
		// A person's command is about all that there is, and may take its time.
		if tags, all := rule.TagsToList(state, req.push, req.sweep || req.command != nil); all {
			if found[i], err = r.Registry.ListAll(ctx, rule); err == nil {
				found[i] = r.rankings.Rank(rule, found[i])
			}
		} else {
			found[i], err = r.Registry.List(ctx, rule, tags)
		}
		return err
	})
	listings := map[string]release.Listing{}
	for i, rule := range rules {
		listings[rule.Key()] = found[i]
	}
	return listings, err
}

// lease returns the applies that hold any of the names.
func (r *Reconciler) lease(ctx context.Context, names []string) (release.Lease, error) {
	all := release.Lease{}
	for _, name := range names {
		lease, _, err := r.Store.LoadLease(ctx, name)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, lease)
	}
	return all, nil
}

func (r *Reconciler) read(ctx context.Context, service release.Service, state release.State, workload Workload, needs release.Needs, observed *release.Observation) error {
	var reads []func() error
	instances := observed.InstancesOf(needs.VerdictsOf)
	when := func(needed bool, read func() error) {
		if needed {
			reads = append(reads, read)
		}
	}
	when(!needs.HistorySince.IsZero(), func() (err error) { observed.History, err = workload.History(ctx, needs.HistorySince); return err })
	when(needs.AllTags, func() (err error) {
		observed.Listings, err = r.listings(ctx, service, release.State{}, request{sweep: true})
		return err
	})
	when(needs.Lease, func() (err error) {
		observed.Lease, err = r.lease(ctx, state.LeaseNames(service.Name, observed.Now))
		return err
	})
	when(needs.RunningDigests, func() (err error) { observed.RunningDigests, err = workload.RunningDigests(ctx); return err })
	when(needs.Preflight, func() (err error) { observed.Preflight, err = workload.Preflight(ctx); return err })
	when(needs.Dependencies, func() error { return r.readMissing(ctx, service, observed) })
	when(len(needs.Firewalls) > 0, func() error { return r.readFirewalls(ctx, service, needs.Firewalls, observed) })
	when(needs.RoutesTo != "", func() (err error) { observed.Routed, err = r.Routes.Routed(ctx, needs.RoutesTo); return err })
	when(len(needs.Revisions) > 0, func() error {
		read, err := parallel.Gather(needs.Revisions, func(name string) (map[string]release.Revision, error) {
			revision, err := workload.Revision(ctx, name)
			return map[string]release.Revision{name: revision}, err
		})
		maps.Copy(observed.Revisions, read)
		return err
	})
	when(needs.VerdictsOf != "", func() (err error) {
		observed.CheckResults, err = r.checkResults(ctx, service, needs.VerdictsOf, instances)
		return err
	})
	when(len(needs.Images) > 0, func() error {
		gone, err := r.gone(ctx, needs.Images)
		observed.Gone = slices.Concat(observed.Gone, gone)
		return err
	})
	when(needs.ProgressOf != "", func() error {
		// Without it a bad release only takes longer to fail, so the rest of the look goes on.
		progress, err := workload.Progress(ctx, needs.ProgressOf)
		if err != nil {
			reason.New(reason.ServiceError, "%v", err).Log(ctx, r.Log, slog.String("service", service.Name))
			return nil
		}
		observed.Progress = progress
		return nil
	})
	when(needs.LastCrashOf != "", func() (err error) {
		// It only adds to a reason, which must not keep the release from ending.
		if observed.LastCrash, err = workload.LastCrash(ctx, state.Current.Revision, state.Current.ClaimedAt); err != nil {
			reason.New(reason.ServiceError, "%v", err).Log(ctx, r.Log, slog.String("service", service.Name))
		}
		return nil
	})
	return parallel.Do(reads...)
}

func (r *Reconciler) gone(ctx context.Context, images []release.Image) ([]release.Image, error) {
	var gone []release.Image
	for _, image := range images {
		found, err := r.Registry.Find(ctx, image)
		if err != nil {
			return nil, err
		}
		if found == nil || found.NotRunnable != "" {
			gone = append(gone, image)
		}
	}
	return gone, nil
}
