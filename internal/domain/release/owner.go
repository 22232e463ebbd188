package release

import (
	"cmp"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/ownertoken"
)

func (s Service) ownerToken(r Release) string {
	owner := ownertoken.Owner{Installation: s.Installation, ClaimedAt: r.ClaimedAt, Manual: r.isManual(), SkipsChecks: r.SkipsChecks()}
	return ownertoken.Format(owner, s.Name, r.Number)
}

// started reports whether the release's claim started a deployment that has this owner.
func (r Release) started(owner ownertoken.Owner) bool {
	if owner.Token != "" {
		return owner.Token == r.OwnerToken
	}
	// With no token, the revision's creation time decides. Both times are AWS's, to within whole seconds and the
	// correction of our clock. No earlier release can create a revision, deploy it and end within the margin.
	const margin = 3 * time.Second
	return owner.ClaimedAt.After(r.ClaimedAt.Add(-margin))
}

// tokenReused reports whether an earlier deployment carries the same token. A claim starts only one deployment, so
// the later one is someone else's deployment of that revision, or of a copy of it.
func (o Observation) tokenReused(d Deployment) bool {
	_, found := o.find(func(first Deployment) bool {
		return first.Owner.TokenOnRevision && first.Owner.Token == d.Owner.Token && first.Created.Before(d.Created)
	})
	return found
}

// attributedHistory returns the deployment history, oldest first, with no owner on those that only reuse a token.
func (o Observation) attributedHistory() []Deployment {
	history := slices.Clone(o.history)
	for i, d := range history {
		if o.tokenReused(d) {
			history[i].Owner = ownertoken.Owner{}
		}
	}
	slices.SortFunc(history, func(a, b Deployment) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return history
}

// isForeign reports whether a person or another tool used the deployment to change what the service runs.
func (s Service) isForeign(d Deployment) bool {
	return !d.Rollback && !d.Restart && d.Owner.Installation != s.Installation
}

// isOverride reports whether a deployment supersedes the requests that were waiting when it began. Foreign and manual
// deployments do. A rollback or an emergency doesn't: it superseded what was waiting when it was requested, so that an
// image pushed between the request and the start still deploys.
func (d *decider) isOverride(deployment Deployment) bool {
	owner := deployment.Owner
	if r := d.releaseOf(deployment); r != nil && owner.Token == "" {
		owner.Manual, owner.SkipsChecks = r.isManual(), r.SkipsChecks()
	}
	return d.service.isForeign(deployment) || !deployment.Rollback && !deployment.Restart && owner.Manual && !owner.SkipsChecks
}

// replaces reports whether a foreign deployment ended another by taking its place, as ECS's own controller allows.
func (s Service) replaces(d, ended Deployment) bool {
	return s.isForeign(d) && d.Revision != "" && d.ID != ended.ID && ended.RollbackID == "" && d.Created.Sub(ended.Ended).Abs() <= clockMargin
}
