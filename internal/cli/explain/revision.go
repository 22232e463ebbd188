package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
)

// OfRevision says what became of a revision, which is the zero value if there is none of that number.
func OfRevision(s Scene, number int, revision release.Revision) Fate {
	words := release.WordsFor(s.Service.Service)
	it := subject{name: fmt.Sprint(words.Revision, " ", number), live: s.Seen.Live.Revision.Number == number}
	it.in = func(r release.Release) bool {
		return r.Kind != release.KindRollback && r.Template != nil && r.Template.Number == number || r.RevisionNumber() == number
	}
	it.servedAs = func(served release.Served) bool {
		return served.Name.Number == number || served.Release != nil && it.in(*served.Release)
	}
	// A template lives on in the copies that later pushes make of it.
	it.replacedBy = func(r release.Release) bool { return r.Kind != release.KindRollback && r.Template != nil }
	fate, known := s.trace(it)
	state := s.Decision.State
	// Whatever became of it at the time, the newest template is not live while it differs from what is.
	if i := slices.IndexFunc(state.Problems, func(p reason.Reason) bool { return p.Code == reason.TemplateNotLive }); i >= 0 && number == state.Template.Newest && (!known || fate.Stage == Live) {
		if fate.Stage, fate.Reason = Never, state.Problems[i]; len(state.Template.Refused) > 0 {
			fate.Stage = RolledBack
		}
		return fate
	}
	if known {
		return fate
	}
	all := s.Releases()
	newer := slices.IndexFunc(all, func(r release.Release) bool { return it.replacedBy(r) && r.Template.Number > number })
	live := s.Seen.Live.Revision
	spent := revision.Shape != "" && revision.Shape == live.Shape
	reshaping := slices.IndexFunc(all, func(r release.Release) bool { return r.Outcome == "" && r.Template != nil })
	switch {
	case revision.ID == "":
		return never(reason.NotATemplate, "there is no %s of %s", it.name, cmp.Or(live.Family, "the service"))
	case !revision.IsTemplate:
		return never(reason.NotATemplate, "%s %s", it.name, words.NoTemplate)
	case spent && reshaping < 0:
		return s.unlessMixed(Fate{Stage: Live, Reason: reason.New(reason.AlreadyLive, "%s has nothing to ship: but for its image, it equals the live %s", it.name, live)})
	case newer >= 0:
		return Fate{Stage: Superseded, Reason: reason.New(reason.Superseded, "%s was superseded by %s", it.name, all[newer].Template)}
	case spent:
		return Fate{Stage: Waiting, Reason: reason.New(reason.GroupBusy, "%s has the live settings, which %s may yet change", it.name, all[reshaping].Subject())}
	case revision.Shape != "" && live.Number < number && number < s.Seen.Family.Latest:
		// The later one had nothing to ship, so no release tells of it.
		return Fate{Stage: Superseded, Reason: reason.New(reason.Superseded, "%s was superseded by a later one", it.name)}
	}
	return never(reason.NotATemplate, "%s was not the newest template above the live %s when cutover looked", it.name, words.Revision)
}
