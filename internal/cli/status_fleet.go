package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/controller/dispatch"

	"github.com/cutover/cutover/internal/cli/explain"
	"github.com/cutover/cutover/internal/cli/query"
	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/shared/record"
)

// summaryView is the status of one service, as the list of all services shows it. Scripts rely on its field names.
type summaryView struct {
	Service string      `json:"service"`
	Mode    config.Mode `json:"mode"`
	reasonView
	NeedsPerson bool           `json:"needs_person"`
	Record      *record.Record `json:"record"`
	// Problems lists what needs a person's attention but blocks no release.
	Problems []reasonView `json:"problems"`
	Serving  *servingView `json:"serving"`
	// Hold is the oldest of Holds.
	Hold    *release.Hold `json:"hold"`
	Holds   release.Holds `json:"holds"`
	Running *releaseView  `json:"running"`
	// Preparing is the release whose before_deploy tasks have begun, until its deployment starts.
	Preparing *releaseView `json:"preparing"`
	// StatusSince is when the status got its code. It is left out if that is unknown.
	StatusSince time.Time `json:"status_since,omitzero"`
	Follows     string    `json:"follows"`

	urgency urgency
	state   release.State
	config  config.Service
	labels  explain.Labels
}

func viewSummary(s query.ServiceState) summaryView {
	status := s.State.Status
	switch {
	case status.Code == "":
		status = reason.New(reason.FirstSeen, "no sweep has seen the service yet")
	// When there is nothing to deploy, only the record shows that traffic goes to the wrong target group.
	case s.Record != nil && s.Record.Status == record.Mismatch && urgencyOf(status) == idle:
		status = routing.Mismatch(*s.Record)
	}
	v := summaryView{
		Service: s.Service.Name, Mode: s.Service.Mode, reasonView: viewReason(status), Problems: []reasonView{}, Record: s.Record, Serving: viewServing(s.State.Serving()),
		Hold: s.State.Hold, Holds: append(release.Holds{}, s.State.Holds()...), Running: viewRelease(s.State.Current), urgency: urgencyOf(status), state: s.State,
		Follows: s.Service.Follows, config: s.Service, labels: explain.NewLabels(s.Service, s.State),
	}
	if status.Code == s.State.Status.Code {
		v.StatusSince = s.State.StatusSince
	}
	if r := s.State.Preparing; r != nil && (v.Running == nil || v.Running.Number != r.Number) {
		if v.Preparing = viewRelease(r); r.Outcome == "" {
			v.Preparing.reasonView = v.reasonView
		}
	}
	for _, problem := range s.State.Problems {
		v.Problems = append(v.Problems, viewReason(problem))
	}
	v.NeedsPerson = v.urgency == needsPerson || len(v.Problems) > 0
	return v
}

// otherProblems returns the problems that the status text doesn't already mention.
func (v summaryView) otherProblems() []reasonView {
	return slices.DeleteFunc(slices.Clone(v.Problems), func(p reasonView) bool { return strings.Contains(v.Reason, p.Reason) })
}

// rank is the service's overall urgency. Unlike the urgency field, it also counts the problems.
func (v summaryView) rank() urgency {
	if v.NeedsPerson {
		return needsPerson
	}
	return v.urgency
}

// servingView is the revision that last had all the traffic with no deployment running.
type servingView struct {
	Revision string `json:"revision"`
	// Release is zero if cutover didn't deploy the revision.
	Release int       `json:"release"`
	Since   time.Time `json:"since,omitzero"`
	Why     string    `json:"why"`
}

func viewServing(s *release.ServedRevision) *servingView {
	if s == nil {
		return nil
	}
	v := &servingView{Revision: s.Ref.String(), Since: s.Since}
	switch r := viewRelease(s.Release); {
	case r != nil:
		v.Release, v.Since, v.Why = r.Number, cmp.Or(r.ShiftedAt, r.EndedAt), fmt.Sprintf("release %d: %s", r.Number, r.describe())
	case s.Failed:
		v.Why = "its release failed, and was not rolled back"
	case s.Since.IsZero():
		v.Why = "it was live when cutover began to keep track"
	default:
		v.Why = "someone deployed it without cutover"
	}
	return v
}

// tagOf returns the tag by which cutover picked an image, or else the tag in the reference.
func (v summaryView) tagOf(ref imageref.Ref) string {
	var known []release.Image
	if v.state.Current != nil {
		known = append(known, v.state.Current.Images...)
	}
	for _, served := range slices.Backward(v.state.RevisionHistory) {
		known = append(known, served.Images...)
	}
	for _, key := range slices.Sorted(maps.Keys(v.state.Watches)) {
		known = append(known, v.state.Watches[key].Image)
	}
	if i := slices.IndexFunc(known, func(image release.Image) bool { return ref.Digest != "" && image.Digest == ref.Digest }); i >= 0 {
		return known[i].Tag
	}
	return ref.Tag
}

// version formats an image as its tag and the start of its digest.
func (v summaryView) version(ref imageref.Ref) string {
	if ref.Digest == "" {
		return cmp.Or(ref.Tag, "latest")
	}
	return v.tagOf(ref) + "@" + imageref.Short(ref.Digest)
}

// liveVersions lists the versions of the live images that the service watches, which leaves out sidecars. If it watches
// none of them, it lists them all.
func (v summaryView) liveVersions() string {
	if v.Record == nil {
		return ""
	}
	var watched, others []string
	for _, name := range slices.Sorted(maps.Keys(v.Record.Images)) {
		ref := imageref.Parse(v.Record.Images[name])
		if imageref.AMIs.Holds(ref) || slices.ContainsFunc(v.config.ImageRules(), func(image config.Image) bool { return image.Repository.Name == ref.Repository }) {
			watched = append(watched, v.version(ref))
		} else {
			others = append(others, path.Base(ref.Repository)+":"+v.version(ref))
		}
	}
	return v.labels.Apply(cmp.Or(strings.Join(slices.Compact(watched), " "), strings.Join(others, " ")))
}

type fleetView struct {
	Services []summaryView `json:"services"`

	config *config.Config
	region string
}

// fleet returns every service that the installation or the local file has.
func (in *installation) fleet() *config.Config {
	services := maps.Clone(in.InForce.Services)
	for _, name := range in.drift.Added {
		services[name] = in.file.Services[name]
	}
	for _, name := range in.drift.Removed {
		// The table has a service's status even where nothing has its config.
		if in.Unknown {
			services[name] = config.Service{Name: name}
		}
	}
	return &config.Config{Name: in.name, Services: services}
}

func readFleet(ctx context.Context, in *installation) (drawable, error) {
	view := fleetView{Services: []summaryView{}, config: in.fleet(), region: in.Region}
	states, err := in.States(ctx, dispatch.All(view.config))
	for _, state := range states {
		if slices.Contains(in.drift.Added, state.Service.Name) {
			state.State.Status, state.State.StatusSince = reason.New(reason.UnknownService, "it is in the local file, but not in the installation"), time.Time{}
		}
		view.Services = append(view.Services, viewSummary(state))
	}
	return view, err
}

// maxReasons is how many services' reasons are printed above the table on a terminal.
const maxReasons = 4

// draw prints the most urgent services first, because a small window cuts off the end.
func (f fleetView) draw(screen *term.Screen) {
	services := slices.Clone(f.Services)
	slices.SortStableFunc(services, func(a, b summaryView) int { return cmp.Compare(a.rank(), b.rank()) })
	summary := []term.Text{term.Bold.Of(f.config.Name), term.Plain.Of(" in " + f.region + ":")}
	var counts [idle + 1]int
	for _, v := range services {
		counts[v.rank()]++
	}
	for u, words := range []string{"for you to look at", "waiting", "deploying", "at rest"} {
		if counts[u] > 0 {
			summary = append(summary, urgency(u).style().Of(fmt.Sprintf("  %d %s", counts[u], words)))
		}
	}
	screen.Line(summary...)

	active := services[:len(services)-counts[idle]]
	for i, v := range active {
		if i == maxReasons && screen.Height > 0 {
			screen.Paragraph(term.Dim.Of(fmt.Sprintf("For the other %d, run `cutover status SERVICE`.", len(active)-i)))
			break
		}
		if i == 0 {
			screen.Line()
		}
		words := v.Reason
		if v.urgency < busy {
			words = strings.TrimSuffix(words, ".") + ". " + advice(v.Service, v.Next).Content
		}
		for _, problem := range v.otherProblems() {
			words = strings.TrimSuffix(strings.TrimSpace(words), ".") + ". Also, " + problem.Reason
		}
		screen.Labeled(v.rank().style().Of(v.Service+":"), 2, term.Plain.Of(v.labels.Apply(words)))
	}

	var rows [][]term.Text
	for _, v := range services {
		row := []term.Text{term.Plain.Of(v.Service), v.urgency.style().Of(string(v.Code)), {}, {}, {}}
		if v.Mode == config.ModeObserve && v.urgency == idle {
			row[1] = term.Dim.Of(string(reason.ObserveOnly))
		}
		if v.Record != nil {
			row[2], row[3] = term.Plain.Of(v.liveVersions()), term.Plain.Of(v.Record.ActiveTargetGroupName)
		}
		if !v.StatusSince.IsZero() {
			row[4] = term.Plain.Of(v.StatusSince.UTC().Format("Jan 02 15:04"))
		}
		rows = append(rows, row)
	}
	screen.Line()
	screen.Table([]string{"SERVICE", "STATUS", "LIVE", "TARGET GROUP", "SINCE (UTC)"}, rows)
}
