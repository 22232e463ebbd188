package cli

import (
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/controller/reconcile"
	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
)

// planView is what a manual release would do. Scripts rely on its field names.
type planView struct {
	Service string `json:"service"`
	Subject string `json:"subject"`
	// From is the live revision, and Base is the revision that would be copied.
	From    string       `json:"from"`
	Base    string       `json:"base"`
	Changes []changeView `json:"changes"`
	Checked bool         `json:"checked"`
	// Ends is the running deployment that would be ended so that this release can start.
	Ends string `json:"ends"`
	// Supersedes describes the waiting releases that would be dropped.
	Supersedes string `json:"supersedes"`
	// Caution warns that a rollback would drop a release that never failed.
	Caution string `json:"caution"`
	// Fixes describes the instances left by a failed instance refresh, which this release would replace.
	Fixes string `json:"mends"`
	// Waits is the reason that the release would not start at once, or null.
	Waits *reasonView `json:"waits"`
}

type changeView struct {
	Path string  `json:"path"`
	Old  *string `json:"old"`
	New  *string `json:"new"`
	// Hidden is set if the values are masked, so that Old and New show only whether there is a value.
	Hidden bool `json:"hidden"`
}

func viewPlan(p reconcile.Preview, showValues bool) (planView, error) {
	live, plan, decision := p.Observed.Live.Revision, p.Plan, p.Decision
	view := planView{
		Service: p.Service.Name, Subject: plan.Release.Subject(), Changes: []changeView{}, Checked: !plan.Release.SkipsChecks(),
		From: live.String(), Base: plan.Base.String(), Caution: decision.Warning,
	}
	switch action := decision.Action.(type) {
	case release.Stop:
		view.Ends = action.DeploymentID
	case release.EndBake:
		view.Ends = action.DeploymentID
	}
	if mixed := p.Observed.Live.MixedInstances; mixed != nil {
		view.Fixes = mixed.Text
	}
	dropped := []string{decision.WouldSupersede.Subject()}
	for _, ended := range decision.Ended {
		if ended.Outcome == release.Superseded {
			dropped = append(dropped, ended.Subject())
		}
	}
	view.Supersedes = strings.TrimPrefix(strings.Join(dropped, " and "), " and ")
	if status := decision.State.Status; view.Ends == "" && (slices.ContainsFunc(decision.State.ManualQueue, func(m release.ManualRelease) bool { return m.Number == plan.Release.Number }) ||
		status.Code != reason.Starting && decision.Next.Number == plan.Release.Number) {
		view.Waits = new(viewReason(status))
	}
	changes, err := p.Workload.Changes(*plan)
	for _, change := range changes {
		v := changeView{Path: change.Path, Old: change.Old, New: change.New, Hidden: change.Private && !showValues}
		for _, side := range []**string{&v.Old, &v.New} {
			if v.Hidden && *side != nil {
				*side = new("(hidden)")
			}
		}
		view.Changes = append(view.Changes, v)
	}
	return view, err
}

func (v planView) draw(screen *term.Screen) {
	screen.Labeled(term.Bold.Of(v.Service+":"), 2, term.Plain.Of(v.Subject))
	field(screen, "Live", term.Plain.Of(v.From))
	field(screen, "Copies", term.Plain.Of(v.Base))
	field(screen, "Ends", term.Warn.Of(v.Ends))
	field(screen, "Drops", term.Warn.Of(v.Supersedes))
	field(screen, "Caution", term.Warn.Of(v.Caution))
	field(screen, "Fixes", term.Warn.Of(v.Fixes))
	if !v.Checked {
		field(screen, "Checks", term.Warn.Of("none"))
	}
	if v.Waits != nil {
		field(screen, "Waits", term.Warn.Of(v.Waits.Reason))
	}
	screen.Line()
	if len(v.Changes) == 0 && v.Fixes != "" {
		screen.Labeled(term.Text{}, 2, term.Plain.Of("The instances are replaced with ones of the live settings."))
	} else if len(v.Changes) == 0 {
		screen.Labeled(term.Text{}, 2, term.Plain.Of("No setting differs from the live revision."))
	}
	hidden := false
	for _, change := range v.Changes {
		screen.Labeled(term.Text{}, 2, term.Bold.Of(change.Path))
		old, now := change.sides()
		if change.Old != nil {
			screen.Labeled(term.Bad.Of("    -"), 6, term.Bad.Of(old))
		}
		if change.New != nil {
			screen.Labeled(term.Good.Of("    +"), 6, term.Good.Of(now))
		}
		hidden = hidden || change.Hidden
	}
	if hidden {
		screen.Labeled(term.Text{}, 2, term.Dim.Of("--show-values shows what is hidden."))
	}
	screen.Line()
}

// sides returns the old and new values. If they are images in the same ECR registry, it leaves out the host and
// shortens the digests.
func (c changeView) sides() (old, now string) {
	if c.Old != nil {
		old = *c.Old
	}
	if c.New != nil {
		now = *c.New
	}
	a, b := imageref.Parse(old), imageref.Parse(now)
	if _, inECR := a.ECR(); !inECR || a.Host != b.Host {
		return old, now
	}
	short := func(ref imageref.Ref) string {
		return strings.TrimSuffix(strings.TrimSuffix(ref.Repository+":"+ref.Tag, ":")+"@"+imageref.Short(ref.Digest), "@")
	}
	return short(a), short(b)
}
