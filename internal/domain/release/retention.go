package release

import (
	"cmp"
	"time"
)

// Retention is what cutover may still need of a service's revisions.
type Retention struct {
	// Needed are those that the state names, however old.
	Needed []string
	// Since is when the oldest can have been made whose release is still in the history, for a rollback to name.
	Since time.Time
	// Spare is that of an earlier try at the same plan, which started nothing. It may be empty.
	Spare string
}

// retentionSlack is in days. A release's time in the history counts from its end, and DynamoDB deletes late.
const retentionSlack = 7

// Retain is for after an attempt on a claim, which is given as the plan had it.
func Retain(service Service, state State, claimed Release) Retention {
	keep := Retention{Spare: claimed.Revision, Since: claimed.ClaimedAt.AddDate(0, 0, -cmp.Or(service.HistoryDays, defaultHistoryDays)-retentionSlack)}
	for _, served := range state.Served {
		keep.Needed = append(keep.Needed, served.Revision)
	}
	for _, order := range state.Orders() {
		keep.Needed = append(keep.Needed, order.Base)
	}
	for _, r := range []*Release{state.Current, state.Undoing} {
		if r == nil {
			continue
		}
		if keep.Needed = append(keep.Needed, r.Revision); r.Template != nil {
			keep.Needed = append(keep.Needed, r.Template.String())
		}
	}
	return keep
}
