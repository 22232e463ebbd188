package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
)

// OfRevision says what became of a revision, which is the zero value if there is none of that number.
func OfRevision(s Input, number int, revision release.Revision) Status {
	words := release.WordsFor(s.Service.Service)
	it := subject{name: fmt.Sprint(words.Revision, " ", number), live: s.Observed.Live.Revision.Number == number}
	it.in = func(r release.Release) bool {
		return r.Kind != release.KindRollback && r.Base != nil && r.Base.Number == number || r.RevisionNumber() == number
	}
	it.servedAs = func(served release.ServedRevision) bool {
		return served.Ref.Number == number || served.Release != nil && it.in(*served.Release)
	}
	// A template lives on in the copies that later pushes make of it.
	it.replacedBy = func(r release.Release) bool { return r.Kind != release.KindRollback && r.Base != nil }
	fate, known := s.trace(it)
	state := s.Decision.State
	// Whatever became of it at the time, the newest template is not live while it differs from what is.
	if i := slices.IndexFunc(state.Problems, func(p reason.Reason) bool { return p.Code == reason.TemplateNotLive }); i >= 0 && number == state.Templates.Newest && (!known || fate.Stage == Live) {
		if fate.Stage, fate.Reason = Never, state.Problems[i]; len(state.Templates.RefusedEdits) > 0 {
			fate.Stage = RolledBack
		}
		return fate
	}
	if known {
		return fate
	}
	all := s.Releases()
	newer := slices.IndexFunc(all, func(r release.Release) bool { return it.replacedBy(r) && r.Base.Number > number })
	live := s.Observed.Live.Revision
	spent := revision.SettingsHash != "" && revision.SettingsHash == live.SettingsHash
	reshaping := slices.IndexFunc(all, func(r release.Release) bool { return r.Outcome == "" && r.Base != nil })
	switch {
	case revision.ID == "":
		return never(reason.NotATemplate, "there is no %s of %s", it.name, cmp.Or(live.Family, "the service"))
	case !revision.IsTemplate:
		return never(reason.NotATemplate, "%s %s", it.name, words.NoTemplate)
	case spent && reshaping < 0:
		return s.unlessMixed(Status{Stage: Live, Reason: reason.New(reason.AlreadyLive, "%s has nothing to ship: but for its image, it equals the live %s", it.name, live)})
	case newer >= 0:
		return Status{Stage: Superseded, Reason: reason.New(reason.Superseded, "%s was superseded by %s", it.name, all[newer].Base)}
	case spent:
		return Status{Stage: Waiting, Reason: reason.New(reason.GroupBusy, "%s has the live settings, which %s may yet change", it.name, all[reshaping].Subject())}
	case revision.SettingsHash != "" && live.Number < number && number < s.Observed.Family.Latest:
		// The later one had nothing to ship, so no release tells of it.
		return Status{Stage: Superseded, Reason: reason.New(reason.Superseded, "%s was superseded by a later one", it.name)}
	}
	return never(reason.NotATemplate, "%s was not the newest template above the live %s when cutover looked", it.name, words.Revision)
}
