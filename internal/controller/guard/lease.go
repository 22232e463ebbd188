package guard

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/lib/retry"
)

const conflictPause = 50 * time.Millisecond

// holder is an apply that may hold a lease. Its root and run are empty if the module didn't give them.
type holder struct{ plan, root, run string }

func (r Request) holder() holder { return holder{r.Plan, r.Root, r.Run} }

// key returns the holder's name in a lease.
func (h holder) key() string { return strings.TrimRight(h.plan+"@"+h.root+"@"+h.run, "@") }

func holderOf(key string) holder {
	plan, rest, _ := strings.Cut(key, "@")
	root, run, _ := strings.Cut(rest, "@")
	return holder{plan, root, run}
}

// supersedes reports whether the other apply must have ended. Terraform locks a root module's state, so the
// applies of two runs never overlap. One run has a plan for each call of the module.
func (h holder) supersedes(other holder) bool {
	return h.root != "" && h.root == other.root && h.run != other.run
}

// beginApply ends the leases that failed applies of the same root module have left behind. It then takes a lease for this
// apply, unless the length is zero.
func (g *Guard) beginApply(ctx context.Context, service string, h holder, length time.Duration) error {
	return g.editLeases(ctx, service, func(name string, lease release.Lease) {
		maps.DeleteFunc(lease, func(key string, _ time.Time) bool { return h.supersedes(holderOf(key)) })
		// A repeated call never lengthens a lease.
		if _, held := lease[h.key()]; !held && length > 0 && name == service {
			lease[h.key()] = g.Clock.Now().Add(length).Truncate(time.Second)
		}
	})
}

func (g *Guard) endLease(ctx context.Context, service, plan string) error {
	return g.editLeases(ctx, service, func(_ string, lease release.Lease) {
		maps.DeleteFunc(lease, func(key string, _ time.Time) bool { return holderOf(key).plan == plan })
	})
}

func (g *Guard) holdsLease(ctx context.Context, service, plan string) (bool, error) {
	lease, _, err := g.Store.LoadLease(ctx, service)
	return slices.ContainsFunc(slices.Collect(maps.Keys(lease)), func(key string) bool { return holderOf(key).plan == plan }), err
}

// unlock ends every lease of the service, because a person has said that no apply is running.
func (g *Guard) unlock(ctx context.Context, request Request) (ended int, err error) {
	held := release.Lease{}
	err = g.editLeases(ctx, request.Service, func(_ string, lease release.Lease) {
		maps.Copy(held, lease)
		clear(lease)
	})
	if ended = len(held); err == nil && ended > 0 {
		g.Log.InfoContext(ctx, "a person ended Terraform's lease", "service", request.Service, "by", request.By, "note", request.Note)
	}
	return ended, err
}

// editLeases edits the service's lease, and the leases under its recent former names.
func (g *Guard) editLeases(ctx context.Context, service string, edit func(name string, lease release.Lease)) error {
	state, _, err := g.Store.LoadState(ctx, service)
	for _, name := range state.LeaseNames(service, g.Clock.Now()) {
		if err == nil {
			err = g.editLease(ctx, name, func(lease release.Lease) { edit(name, lease) })
		}
	}
	return err
}

// beingRenamed reports whether the service's state is under another name, where a claim would miss this name's lease.
func (g *Guard) beingRenamed(ctx context.Context, service config.Service, state release.State) (bool, error) {
	if state.MovedTo != "" || !state.ReconciledAt.IsZero() {
		return state.MovedTo != "", nil
	}
	installed, err := g.Store.LoadManifest(ctx)
	if err != nil {
		return false, err
	}
	for _, name := range installed.RemovedNames(g.Config) {
		former, _, err := g.Store.LoadState(ctx, name)
		// A state that moved during this request is no safer, since the caller read the new name's state before the move.
		if err != nil || former.MovedTo == service.Name && len(state.FormerNames) == 0 || release.NewService(g.Config, service).WasNamed(name, former) {
			return true, err
		}
	}
	return false, nil
}

func (g *Guard) editLease(ctx context.Context, service string, edit func(release.Lease)) error {
	return retry.OnConflict(ctx, g.Clock, conflictPause, func() error {
		stored, version, err := g.Store.LoadLease(ctx, service)
		if err != nil {
			return err
		}
		lease := release.Lease{}
		for plan, until := range stored {
			if g.Clock.Now().Before(until) {
				lease[plan] = until
			}
		}
		before := maps.Clone(lease)
		if edit(lease); maps.Equal(lease, before) {
			return nil
		}
		return g.Store.SaveLease(ctx, service, version, lease)
	})
}
