package release

import (
	"cmp"
	"time"
)

// Retention is what cutover may still need of a service's revisions.
type Retention struct {
	// Needed holds the revisions that the state names, however old.
	Needed []string
	// Since is the earliest that a revision can have been created if its release is still in the history, where a rollback
	// could name it.
	Since time.Time
	// Spare is the revision of an earlier try at the same plan, which started nothing. It may be empty.
	Spare string
}

// retentionSlack is in days. A release's time in the history counts from its end, and DynamoDB deletes late.
const retentionSlack = 7

// RetentionFor returns the revisions to keep after a start. Claimed is the release as its plan had it.
func RetentionFor(service Service, state State, claimed Release) Retention {
	keep := Retention{Spare: claimed.Revision, Since: claimed.ClaimedAt.AddDate(0, 0, -cmp.Or(service.HistoryDays, defaultHistoryDays)-retentionSlack)}
	for _, served := range state.RevisionHistory {
		keep.Needed = append(keep.Needed, served.Revision)
	}
	for _, manual := range state.ManualReleases() {
		keep.Needed = append(keep.Needed, manual.BaseID)
	}
	for _, r := range []*Release{state.Current, state.RollingBack} {
		if r == nil {
			continue
		}
		if keep.Needed = append(keep.Needed, r.Revision); r.Base != nil {
			keep.Needed = append(keep.Needed, r.Base.String())
		}
	}
	return keep
}
