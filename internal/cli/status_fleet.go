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

	"github.com/cutover/cutover/internal/cli/query"
	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/shared/record"
)

// standingView is where one service stands. Scripts rely on its field names.
type standingView struct {
	Service string      `json:"service"`
	Mode    config.Mode `json:"mode"`
	reasonView
	NeedsPerson bool           `json:"needs_person"`
	Record      *record.Record `json:"record"`
	// Problems has all that needs a person and holds up no release.
	Problems []reasonView `json:"problems"`
	Serving  *servingView `json:"serving"`
	// Hold is the oldest of Holds.
	Hold    *release.Hold `json:"hold"`
	Holds   release.Holds `json:"holds"`
	Running *releaseView  `json:"running"`

	urgency urgency
	state   release.State
}

func viewStanding(s query.ServiceState) standingView {
	status := s.State.Status
	switch {
	case status.Code == "":
		status = reason.New(reason.FirstSeen, "no sweep has seen the service yet")
	// With nothing to deploy, only the record notices that users are being sent astray.
	case s.Record != nil && s.Record.Status == record.Mismatch && urgencyOf(status) == atRest:
		status = routing.Mismatch(*s.Record)
	}
	v := standingView{
		Service: s.Service.Name, Mode: s.Service.Mode, reasonView: viewReason(status), Problems: []reasonView{}, Record: s.Record, Serving: viewServing(s.State.Serving()),
		Hold: s.State.Hold, Holds: append(release.Holds{}, s.State.Holds()...), Running: viewRelease(s.State.Current), urgency: urgencyOf(status), state: s.State,
	}
	for _, problem := range s.State.Problems {
		v.Problems = append(v.Problems, viewReason(problem))
	}
	v.NeedsPerson = v.urgency == needsPerson || len(v.Problems) > 0
	return v
}

// otherProblems returns those that the status's own text leaves out.
func (v standingView) otherProblems() []reasonView {
	return slices.DeleteFunc(slices.Clone(v.Problems), func(p reasonView) bool { return strings.Contains(v.Reason, p.Reason) })
}

// rank is the urgency of the whole, where urgency is that of the status alone.
func (v standingView) rank() urgency {
	if v.NeedsPerson {
		return needsPerson
	}
	return v.urgency
}

// servingView is the revision that last had all the traffic with no deployment running.
type servingView struct {
	Revision string `json:"revision"`
	// Release is zero where cutover didn't deploy it.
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
		v.Release, v.Since, v.Why = r.Number, cmp.Or(r.ShiftedAt, r.EndedAt), fmt.Sprintf("release %d: %s", r.Number, r.byWhom())
	case s.Failed:
		v.Why = "its release failed, and was not rolled back"
	case s.Since.IsZero():
		v.Why = "it was live when cutover began to keep track"
	default:
		v.Why = "someone deployed it without cutover"
	}
	return v
}

// tagOf is the tag by which cutover picked an image, if it did.
func (v standingView) tagOf(ref imageref.Ref) string {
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

// version is an image's tag and the start of its digest.
func (v standingView) version(ref imageref.Ref) string {
	if ref.Digest == "" {
		return cmp.Or(ref.Tag, "latest")
	}
	return v.tagOf(ref) + "@" + imageref.Short(ref.Digest)
}

// liveVersions leaves out sidecars, unless the service watches nothing that it runs.
func (v standingView) liveVersions(service config.Service) string {
	var watched, others []string
	for _, name := range slices.Sorted(maps.Keys(v.Record.Images)) {
		ref := imageref.Parse(v.Record.Images[name])
		if imageref.AMIs.Holds(ref) || slices.ContainsFunc(service.Images, func(image config.Image) bool { return image.Repository.Name == ref.Repository }) {
			watched = append(watched, v.version(ref))
		} else {
			others = append(others, path.Base(ref.Repository)+":"+v.version(ref))
		}
	}
	return cmp.Or(strings.Join(slices.Compact(watched), " "), strings.Join(others, " "))
}

type fleetView struct {
	Services []standingView `json:"services"`

	config *config.Config
	region string
}

func lookAtFleet(ctx context.Context, in *installation) (picture, error) {
	standings, err := in.Services(ctx)
	view := fleetView{Services: []standingView{}, config: in.config, region: in.Region}
	for _, standing := range standings {
		if slices.Contains(in.drift.Added, standing.Service.Name) {
			standing.State.Status = reason.New(reason.UnknownService, "it is not in the installed stack")
		}
		view.Services = append(view.Services, viewStanding(standing))
	}
	return view, err
}

// mostTold is how many services' reasons fit above the table.
const mostTold = 4

// draw puts what matters most first, as a small window cuts off the end.
func (f fleetView) draw(screen *term.Screen) {
	services := slices.Clone(f.Services)
	slices.SortStableFunc(services, func(a, b standingView) int { return cmp.Compare(a.rank(), b.rank()) })
	summary := []term.Text{term.Bold.Of(f.config.Name), term.Plain.Of(" in " + f.region + ":")}
	var counts [atRest + 1]int
	for _, v := range services {
		counts[v.rank()]++
	}
	for u, words := range []string{"for you to look at", "waiting", "deploying", "at rest"} {
		if counts[u] > 0 {
			summary = append(summary, urgency(u).tone().Of(fmt.Sprintf("  %d %s", counts[u], words)))
		}
	}
	screen.Line(summary...)

	restless := services[:len(services)-counts[atRest]]
	for i, v := range restless {
		if i == mostTold && screen.Height > 0 {
			screen.Say(term.Dim.Of(fmt.Sprintf("cutover status SERVICE tells of the other %d.", len(restless)-i)))
			break
		}
		if i == 0 {
			screen.Line()
		}
		words := v.Reason
		if v.urgency < busy {
			words = strings.TrimSuffix(words, ".") + ". " + advice(v.Next).Words
		}
		for _, problem := range v.otherProblems() {
			words = strings.TrimSuffix(strings.TrimSpace(words), ".") + ". Also, " + problem.Reason
		}
		screen.Hang(v.rank().tone().Of(v.Service+":"), 2, term.Plain.Of(words))
	}

	var rows [][]term.Text
	for _, v := range services {
		row := []term.Text{term.Plain.Of(v.Service), v.urgency.tone().Of(string(v.Code)), {}, {}}
		if v.Mode == config.ModeObserve && v.urgency == atRest {
			row[1] = term.Dim.Of(string(reason.ObserveOnly))
		}
		if v.Record != nil {
			row[2], row[3] = term.Plain.Of(v.liveVersions(f.config.Services[v.Service])), term.Plain.Of(v.Record.ActiveTargetGroupName)
		}
		rows = append(rows, row)
	}
	screen.Line()
	screen.Table([]string{"SERVICE", "STATUS", "LIVE", "TARGET GROUP"}, rows)
}
