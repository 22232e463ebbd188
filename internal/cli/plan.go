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

// planView is what an order would do. Scripts rely on its field names.
type planView struct {
	Service string `json:"service"`
	Subject string `json:"subject"`
	// From is the live revision, and Base the one that would be copied.
	From    string       `json:"from"`
	Base    string       `json:"base"`
	Changes []changeView `json:"changes"`
	Checked bool         `json:"checked"`
	// Ends is the running deployment that would be ended to make way.
	Ends string `json:"ends"`
	// Supersedes is what waits, and would be dropped.
	Supersedes string `json:"supersedes"`
	// Caution is for a rollback that would drop a release which never failed.
	Caution string `json:"caution"`
	// Mends tells of the instances that a failed refresh has left, which would be replaced.
	Mends string `json:"mends"`
	// Waits is why it would not start at once, or null.
	Waits *reasonView `json:"waits"`
}

type changeView struct {
	Path string  `json:"path"`
	Old  *string `json:"old"`
	New  *string `json:"new"`
	// Hidden says that Old and New tell only whether there is a value.
	Hidden bool `json:"hidden"`
}

func viewPlan(p reconcile.Preview, showValues bool) (planView, error) {
	live, plan, decision := p.Observed.Live.Revision, p.Plan, p.Decision
	view := planView{
		Service: p.Service.Name, Subject: plan.Release.Subject(), Changes: []changeView{}, Checked: !plan.Release.SkipsChecks(),
		From: live.String(), Base: plan.Base.String(), Ends: decision.Stop + decision.EndBake, Caution: decision.Warning,
	}
	if mixed := p.Observed.Live.MixedInstances; mixed != nil {
		view.Mends = mixed.Text
	}
	dropped := []string{decision.WouldSupersede.Subject()}
	for _, ended := range decision.Ended {
		if ended.Outcome == release.Superseded {
			dropped = append(dropped, ended.Subject())
		}
	}
	view.Supersedes = strings.TrimPrefix(strings.Join(dropped, " and "), " and ")
	if status := decision.State.Status; view.Ends == "" && (slices.ContainsFunc(decision.State.ManualQueue, func(o release.ManualRelease) bool { return o.Number == plan.Release.Number }) ||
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
	screen.Hang(term.Bold.Of(v.Service+":"), 2, term.Plain.Of(v.Subject))
	field(screen, "Live", term.Plain.Of(v.From))
	field(screen, "Copies", term.Plain.Of(v.Base))
	field(screen, "Ends", term.Warn.Of(v.Ends))
	field(screen, "Drops", term.Warn.Of(v.Supersedes))
	field(screen, "Caution", term.Warn.Of(v.Caution))
	field(screen, "Mends", term.Warn.Of(v.Mends))
	if !v.Checked {
		field(screen, "Checks", term.Warn.Of("none"))
	}
	if v.Waits != nil {
		field(screen, "Waits", term.Warn.Of(v.Waits.Reason))
	}
	screen.Line()
	if len(v.Changes) == 0 && v.Mends != "" {
		screen.Hang(term.Text{}, 2, term.Plain.Of("The instances are replaced with ones of the live settings."))
	} else if len(v.Changes) == 0 {
		screen.Hang(term.Text{}, 2, term.Plain.Of("No setting differs from the live revision."))
	}
	hidden := false
	for _, change := range v.Changes {
		screen.Hang(term.Text{}, 2, term.Bold.Of(change.Path))
		old, now := change.sides()
		if change.Old != nil {
			screen.Hang(term.Bad.Of("    -"), 6, term.Bad.Of(old))
		}
		if change.New != nil {
			screen.Hang(term.Good.Of("    +"), 6, term.Good.Of(now))
		}
		hidden = hidden || change.Hidden
	}
	if hidden {
		screen.Hang(term.Text{}, 2, term.Dim.Of("--show-values shows what is hidden."))
	}
	screen.Line()
}

// sides shortens two images of one registry to what tells them apart.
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
