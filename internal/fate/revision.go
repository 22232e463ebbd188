package fate

import (
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/reason"
	"github.com/cutover/cutover/internal/release"
)

// OfRevision says what became of a revision, which is the zero value if there is none of that number.
func OfRevision(s Scene, number int, revision release.Revision) Fate {
	it := subject{name: fmt.Sprint("revision ", number), live: s.Seen.Live.Revision.Number == number}
	it.in = func(r release.Release) bool {
		return r.Kind != release.KindRollback && r.Template != nil && r.Template.Number == number || r.RevisionNumber() == number
	}
	it.servedAs = func(served release.Served) bool {
		return served.Name.Number == number || served.Release != nil && it.in(*served.Release)
	}
	// A template lives on in the copies that later pushes make of it.
	it.replacedBy = func(r release.Release) bool { return r.Kind != release.KindRollback && r.Template != nil }
	if fate, known := s.trace(it); known {
		return fate
	}
	all := s.Releases()
	newer := slices.IndexFunc(all, func(r release.Release) bool { return it.replacedBy(r) && r.Template.Number > number })
	switch {
	case revision.ID == "":
		return never(reason.NotATemplate, "there is no %s", it.name)
	case !revision.IsTemplate:
		return never(reason.NotATemplate, "%s is not active, or lacks the tag cutover:template", it.name)
	case newer >= 0:
		return Fate{Stage: Superseded, Reason: reason.New(reason.Superseded, "%s was superseded by %s", it.name, all[newer].Template)}
	}
	return never(reason.NotATemplate, "%s was not a template above the live revision when cutover looked", it.name)
}
