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

// prompt is why a service is looked at. The zero value is a deployment's change.
type prompt struct {
	sweep   bool
	push    *release.Push
	command *trigger.Command
	// hurry is for a push to ECR. It spends calls that may prove needless on fewer round trips in a row.
	hurry bool
	// stopped is the task that an event says has stopped, or is empty.
	stopped string
	// listed is what a sweep's glance has read already, if that took long.
	listed *listed
}

// lookBack is how long before a push its look is likely to ask for deployments.
const lookBack = 30 * time.Second

func (why prompt) cue(service release.Service, state release.State) ObserveOptions {
	cue := ObserveOptions{Deployments: state.Deployments(), StoppedTasks: state.FailedTasks()}
	if why.stopped != "" {
		cue.StoppedTasks = append(cue.StoppedTasks, why.stopped)
	}
	if why.hurry && !service.ObserveOnly() && state.CanStartAtOnce(*why.push) {
		moved := slices.MaxFunc([]time.Time{why.push.Time, state.ReconciledAt}, time.Time.Compare)
		cue.Prefetch = &Prefetch{Revision: state.LastLive(), HistorySince: moved.Add(-lookBack)}
	}
	return cue
}

// observe reads what a decision needs. The state has been read already, and must be the older.
func (r *Reconciler) observe(ctx context.Context, service release.Service, state release.State, why prompt) (release.Observation, Workload, error) {
	seen := release.Observation{Now: r.Clock.Now(), Push: why.push, Revisions: map[string]release.Revision{}}
	if why.listed.suits(state) {
		seen.Now, seen.Listings = why.listed.at, why.listed.listings
	}
	var (
		target        Workload
		cue           = why.cue(service, state)
		early, vetted release.Needs
	)
	err := parallel.Do(
		func() error {
			if cue.Prefetch != nil {
				// After a failure it is read again, if it is needed.
				lease, err := r.lease(ctx, state.LeaseNames(service.Name, seen.Now))
				seen.Lease, early.Lease = lease, err == nil
			}
			return nil
		},
		func() error {
			if cue.Prefetch != nil {
				vetted = r.preflightAhead(ctx, service, &seen)
			}
			return nil
		},
		func() (err error) {
			if seen.Listings == nil {
				seen.Listings, err = r.listings(ctx, service, state, why)
			}
			return err
		},
		func() (err error) {
			if target, err = r.Platform.Observe(ctx, service, cue); err != nil {
				return err
			}
			seen.Live = target.Live()
			seen.Family, err = family(ctx, target, state)
			return err
		},
	)
	seen.Took(early)
	seen.Took(vetted)
	seen.Push = named(seen.Push, seen.Listings)
	if err == nil && why.command != nil {
		seen.Command, err = r.resolve(ctx, service, target, *why.command)
	}
	for err == nil {
		needs := release.Needed(service, state, seen)
		if needs.None() {
			break
		}
		err = r.read(ctx, service, state, target, needs, &seen)
		seen.Took(needs)
	}
	return seen, target, err
}

// named fills in the tag of a push whose event had none, as an AMI's hasn't.
func named(push *release.Push, listings map[string]release.Listing) *release.Push {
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

func family(ctx context.Context, glance Summary, state release.State) (release.Family, error) {
	if live := glance.Live(); live.Exists {
		return glance.Family(ctx, state.TemplatesHandledUpTo(live.Revision))
	}
	return release.Family{}, nil
}

func (r *Reconciler) listings(ctx context.Context, service release.Service, state release.State, why prompt) (map[string]release.Listing, error) {
	defer dispatch.EndLongRead(ctx)
	rules := service.Rules()
	found := make([]release.Listing, len(rules))
	err := parallel.Each(rules, len(rules), func(i int, rule release.Rule) (err error) {
		// A person's command is about all that there is, and may take its time.
		if tags, all := rule.TagsToList(state, why.push, why.sweep || why.command != nil); all {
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

func (r *Reconciler) read(ctx context.Context, service release.Service, state release.State, target Workload, needs release.Needs, seen *release.Observation) error {
	var reads []func() error
	instances := seen.InstancesOf(needs.VerdictsOf)
	when := func(needed bool, read func() error) {
		if needed {
			reads = append(reads, read)
		}
	}
	when(!needs.HistorySince.IsZero(), func() (err error) { seen.History, err = target.History(ctx, needs.HistorySince); return err })
	when(needs.AllTags, func() (err error) {
		seen.Listings, err = r.listings(ctx, service, release.State{}, prompt{sweep: true})
		return err
	})
	when(needs.Lease, func() (err error) {
		seen.Lease, err = r.lease(ctx, state.LeaseNames(service.Name, seen.Now))
		return err
	})
	when(needs.RunningDigests, func() (err error) { seen.RunningDigests, err = target.RunningDigests(ctx); return err })
	when(needs.Preflight, func() (err error) { seen.Preflight, err = target.Preflight(ctx); return err })
	when(needs.Dependencies, func() error { return r.readMissing(ctx, service, seen) })
	when(len(needs.Firewalls) > 0, func() error { return r.readFirewalls(ctx, service, needs.Firewalls, seen) })
	when(needs.RoutesTo != "", func() (err error) { seen.Routed, err = r.Routes.Routed(ctx, needs.RoutesTo); return err })
	when(len(needs.Revisions) > 0, func() error {
		read, err := parallel.Gather(needs.Revisions, func(name string) (map[string]release.Revision, error) {
			revision, err := target.Revision(ctx, name)
			return map[string]release.Revision{name: revision}, err
		})
		maps.Copy(seen.Revisions, read)
		return err
	})
	when(needs.VerdictsOf != "", func() (err error) {
		seen.CheckResults, err = r.verdicts(ctx, service, needs.VerdictsOf, instances)
		return err
	})
	when(len(needs.Images) > 0, func() error {
		gone, err := r.gone(ctx, needs.Images)
		seen.Gone = slices.Concat(seen.Gone, gone)
		return err
	})
	when(needs.ProgressOf != "", func() error {
		// Without it a bad release only takes longer to fail, so the rest of the look goes on.
		progress, err := target.Progress(ctx, needs.ProgressOf)
		if err != nil {
			reason.New(reason.ServiceError, "%v", err).Log(ctx, r.Log, slog.String("service", service.Name))
			return nil
		}
		seen.Progress = progress
		return nil
	})
	when(needs.LastCrashOf != "", func() (err error) {
		// It only adds to a reason, which must not keep the release from ending.
		if seen.LastCrash, err = target.LastCrash(ctx, state.Current.Revision, state.Current.ClaimedAt); err != nil {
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
