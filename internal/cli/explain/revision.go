package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
)

// OfRevision returns the status of the revision with that number. The revision argument is the zero value if there is
// no such revision.
func OfRevision(in Input, number int, revision release.Revision) Status {
	words := release.WordsFor(in.Service.Service)
	subj := subject{name: fmt.Sprint(words.Revision, " ", number), live: in.Observed.Live.Revision.Number == number}
	subj.carriedBy = func(r release.Release) bool {
		return r.Kind != release.KindRollback && r.Base != nil && r.Base.Number == number || r.RevisionNumber() == number
	}
	subj.servedAs = func(served release.ServedRevision) bool {
		return served.Ref.Number == number || served.Release != nil && subj.carriedBy(*served.Release)
	}
	// Only another template replaces a template. A later push deploys a copy of it, so it stays live.
	subj.replacedBy = func(r release.Release) bool { return r.Kind != release.KindRollback && r.Base != nil }
	status, known := in.statusOf(subj)
	state := in.Decision.State
	// The newest template is not live while it differs from the live revision, whatever became of its release.
	if i := slices.IndexFunc(state.Problems, func(p reason.Reason) bool { return p.Code == reason.TemplateNotLive }); i >= 0 && number == state.Templates.Newest && (!known || status.Stage == Live) {
		if status.Stage, status.Reason = Never, state.Problems[i]; len(state.Templates.RefusedEdits) > 0 {
			status.Stage = RolledBack
		}
		return status
	}
	if known {
		return status
	}
	all := in.Releases()
	newer := slices.IndexFunc(all, func(r release.Release) bool { return subj.replacedBy(r) && r.Base.Number > number })
	live := in.Observed.Live.Revision
	noOp := revision.SettingsHash != "" && revision.SettingsHash == live.SettingsHash
	pendingChange := slices.IndexFunc(all, func(r release.Release) bool { return r.Outcome == "" && r.Base != nil })
	switch {
	case revision.ID == "":
		return never(reason.NotATemplate, "there is no %s of %s", subj.name, cmp.Or(live.Family, "the service"))
	case !revision.IsTemplate:
		return never(reason.NotATemplate, "%s %s", subj.name, words.NoTemplate)
	case noOp && pendingChange < 0:
		return in.checkMixedInstances(Status{Stage: Live, Reason: reason.New(reason.AlreadyLive, "%s has nothing to ship: but for its image, it equals the live %s", subj.name, live)})
	case newer >= 0:
		return Status{Stage: Superseded, Reason: reason.New(reason.Superseded, "%s was superseded by %s", subj.name, all[newer].Base)}
	case noOp:
		return Status{Stage: Waiting, Reason: reason.New(reason.GroupBusy, "%s has the live settings, which %s may yet change", subj.name, all[pendingChange].Subject())}
	case revision.SettingsHash != "" && live.Number < number && number < in.Observed.Family.Latest:
		// The later version had no change to deploy, so no release mentions it.
		return Status{Stage: Superseded, Reason: reason.New(reason.Superseded, "%s was superseded by a later one", subj.name)}
	}
	return never(reason.NotATemplate, "%s was not the newest template above the live %s when cutover looked", subj.name, words.Revision)
}
