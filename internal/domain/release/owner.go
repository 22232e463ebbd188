package release

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const orderedMark, uncheckedMark = " ordered", " unchecked"

// mark starts the description of a release's deployment.
func (s Service) mark(r Release) string {
	mark := fmt.Sprintf("%s%s %d.%d", s.markPrefix(), s.Name, r.Number, r.ClaimedAt.Unix())
	switch {
	case r.SkipsChecks():
		mark += orderedMark + uncheckedMark
	case r.isManual():
		mark += orderedMark
	}
	return mark + "]"
}

// markPrefix leaves out the service's name, which may have changed since a deployment began.
func (s Service) markPrefix() string { return "[cutover " + s.Installation + "/" }

func markOf(description string) string {
	mark, _, _ := strings.Cut(description, "]")
	return mark
}

// claimedAt returns the time in a description's mark.
func claimedAt(description string) (time.Time, bool) {
	words := strings.Fields(markOf(description))
	if len(words) < 3 {
		return time.Time{}, false
	}
	_, digits, _ := strings.Cut(words[2], ".")
	seconds, err := strconv.ParseInt(digits, 10, 64)
	return time.Unix(seconds, 0), err == nil
}

// Inherited is the description of a deployment that has none of its own, and bears the mark of its
// revision. Anyone may deploy that revision again, or copy it, so only one that began under the claim does.
func Inherited(mark string, created time.Time) string {
	claimed, ok := claimedAt(mark)
	if age := created.Sub(claimed); !ok || age < -clockMargin || age > ClaimTTL+clockMargin {
		return ""
	}
	return mark
}

// made reports whether a deployment that bears no mark is this release's, by when its revision was made.
func (r Release) made(d Deployment) bool {
	// Both times are AWS's, to within whole seconds and the correction of our clock. No earlier
	// release can have made a revision, started it and ended in so short a time.
	const margin = 3 * time.Second
	return d.Made.After(r.ClaimedAt.Add(-margin))
}

// borrowsMark reports whether an earlier deployment inherited the same mark. A claim starts only one, so
// this is someone else's, of that revision or of a copy.
func (o Observation) borrowsMark(d Deployment) bool {
	_, found := o.find(func(first Deployment) bool {
		return first.Revision != "" && first.Description != "" && first.Description == d.Description && first.Created.Before(d.Created)
	})
	return found
}

// attributedHistory returns the history without its borrowed marks, the oldest first.
func (o Observation) attributedHistory() []Deployment {
	history := slices.Clone(o.History)
	for i, d := range history {
		if o.borrowsMark(d) {
			history[i].Description = ""
		}
	}
	slices.SortFunc(history, func(a, b Deployment) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return history
}

// SkipsChecks reports whether it is a rollback or an emergency that a person ordered.
func (d Deployment) SkipsChecks() bool {
	return strings.HasSuffix(markOf(d.Description), uncheckedMark)
}

// isForeign reports whether someone had the service run something else, without cutover.
func (s Service) isForeign(d Deployment) bool {
	return !d.Rollback && !d.Restart && d.Made.IsZero() && !strings.HasPrefix(d.Description, s.markPrefix())
}

// overrules reports whether a person or another tool asked for the deployment. A rollback or an
// emergency has had its word when it was ordered, so a fix pushed while it waited still deploys.
func (s Service) overrules(d Deployment) bool {
	return s.isForeign(d) || !d.Rollback && !d.Restart && strings.HasSuffix(markOf(d.Description), orderedMark)
}

// replaces reports whether someone's deployment is what ended another, on a platform that lets it.
func (s Service) replaces(d, ended Deployment) bool {
	return s.isForeign(d) && d.Revision != "" && d.ID != ended.ID && ended.RollbackID == "" && d.Created.Sub(ended.Ended).Abs() <= clockMargin
}
