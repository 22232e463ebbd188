package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/analysis"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/lib/phrase"
)

// notJudged is the verdict on a window that had no analysis.
const notJudged analysis.Verdict = "not_judged"

// analysisView is what a release's live traffic has shown. Scripts rely on its field names.
type analysisView struct {
	Shift windowView `json:"shift"`
	Bake  windowView `json:"bake"`
}

type windowView struct {
	Verdict analysis.Verdict `json:"verdict"`
	Reason  string           `json:"reason"`
	// Final is false while later minutes may change the verdict.
	Final bool `json:"final"`
	// Minutes is there only in the output of show and of one service's status.
	Minutes []minuteView `json:"minutes,omitzero"`
	// LastHour is what the bake is compared with: the old tasks' hour before the release.
	LastHour *countsView `json:"last_hour,omitzero"`

	// slowAfter is zero if it is unknown.
	slowAfter time.Duration
}

type minuteView struct {
	At  time.Time  `json:"at"`
	New countsView `json:"new"`
	Old countsView `json:"old"`
	// Nearness is how near a failure the evidence stood after this minute, from 0 to 1.
	Nearness float64 `json:"nearness"`
}

// countsView is analysis.Counts with its zeros written out.
type countsView struct {
	Requests int `json:"requests"`
	Errors   int `json:"errors"`
	Timed    int `json:"timed"`
	Slow     int `json:"slow"`
}

// errorShare and slowShare are NaN if no request was counted.
func (c countsView) errorShare() float64 { return share(c.Errors, c.Requests) }
func (c countsView) slowShare() float64  { return share(c.Slow, c.Timed) }

func share(part, whole int) float64 {
	if whole <= 0 {
		return math.NaN()
	}
	return min(float64(part)/float64(whole), 1)
}

func formatShare(share float64) string {
	switch {
	case math.IsNaN(share):
		return "-"
	case share > 0 && share < 0.001:
		return "<0.1%"
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

func viewAnalysis(r release.Release) analysisView {
	a, ended := cmp.Or(r.Analysis, &release.Analysis{}), r.Outcome != ""
	view := func(w release.Window) windowView {
		v := windowView{Verdict: cmp.Or(w.Verdict, notJudged), Reason: w.Reason, Final: ended || w.Verdict == analysis.Fail}
		if a.Baseline != nil {
			v.slowAfter = time.Duration(a.Baseline.SlowAfter * float64(time.Second)).Round(time.Millisecond)
		}
		switch {
		case w.Verdict == analysis.Pass && ended && w.JudgedTo.Before(w.To):
			v.Reason += "; the release ended before the data of its last " + phrase.Count(int(w.To.Sub(w.JudgedTo).Minutes()), "minute") + " was read"
		case w.Verdict != "" && ended && w.ReadAt.IsZero():
			v.Reason = "the release ended before CloudWatch had the data of its first minute"
		case w.Verdict != "":
		case r.SkipsChecks():
			v.Reason = "a rollback or an emergency is not judged"
		case !ended:
			v.Reason = "it has had no whole minute yet"
		case r.Analysis == nil:
			v.Reason = "no traffic was seen to shift between two target groups"
		default:
			v.Reason = "it had no whole minute"
		}
		return v
	}
	v := analysisView{Shift: view(a.Shift), Bake: view(a.Bake)}
	if a.Baseline != nil && a.Bake.Verdict != "" {
		v.Bake.LastHour = new(countsView(a.Baseline.Counts))
	}
	return v
}

// readAnalysis returns a release's analysis with its minutes.
func readAnalysis(ctx context.Context, in *installation, service config.Service, r release.Release) (analysisView, error) {
	v := viewAnalysis(r)
	windows := map[release.Stretch]*windowView{release.InShift: &v.Shift, release.InBake: &v.Bake}
	for stretch, mode := range map[release.Stretch]config.AnalysisMode{release.InShift: service.Analysis.ShiftMode(), release.InBake: service.Analysis.BakeMode()} {
		w := windows[stretch]
		if w.Minutes = []minuteView{}; w.Verdict == notJudged && mode == config.AnalysisOff {
			w.Reason = fmt.Sprintf("analysis.%s is off", stretch)
		}
	}
	if r.Analysis == nil {
		return v, nil
	}
	all, err := in.Store.Evidence(ctx, r.DeploymentID)
	for _, evidence := range all {
		w := cmp.Or(windows[evidence.Stretch], &windowView{})
		for i, m := range evidence.Minutes[:min(len(evidence.Minutes), len(evidence.Nearness))] {
			w.Minutes = append(w.Minutes, minuteView{m.At, countsView(m.New), countsView(m.Old), evidence.Nearness[i]})
		}
	}
	return v, err
}

// draw prints both verdicts with their charts, and a table of at most some of the last minutes of each.
func (v analysisView) draw(screen *term.Screen, shiftRows, bakeRows int) {
	v.Shift.draw(screen, "Shift", shiftRows)
	v.Bake.draw(screen, "Bake", bakeRows)
}

func (w windowView) verdict() term.Text {
	switch {
	case w.Verdict == analysis.Fail:
		return term.Bad.Of("fail: " + w.Reason)
	case w.Verdict == analysis.Pass && w.Final:
		return term.Good.Of("pass: " + w.Reason)
	case w.Verdict == analysis.Pass:
		return term.Busy.Of("no worse so far: " + w.Reason)
	case w.Verdict == notJudged:
		return term.Dim.Of("not judged: " + w.Reason)
	}
	return term.Warn.Of("no verdict: " + w.Reason)
}

// old returns what a minute is compared with.
func (w windowView) old(m minuteView) countsView { return *cmp.Or(w.LastHour, &m.Old) }

func (w windowView) draw(screen *term.Screen, name string, rows int) {
	field(screen, name, w.verdict())
	if len(w.Minutes) == 0 {
		return
	}
	w.drawChart(screen, "errors", countsView.errorShare)
	w.drawChart(screen, "slow", countsView.slowShare)
	if rows == 0 {
		return
	}
	const layout = "%*s%-5s %8s %7s %8s %6s %8s %6s  "
	screen.Line(term.Dim.Of(fmt.Sprintf(layout+"TO A FAIL", labelWidth, "", "", "REQUESTS", "", "ERRORS", "", "SLOW", "")))
	screen.Line(term.Dim.Of(fmt.Sprintf(layout, labelWidth, "", "UTC", "new", "old", "new", "old", "new", "old")))
	for _, m := range w.Minutes[max(0, len(w.Minutes)-rows):] {
		old, oldRequests, style := w.old(m), strconv.Itoa(m.Old.Requests), term.Warn
		if w.LastHour != nil {
			oldRequests = "-"
		}
		if m.Nearness >= 1 {
			style = term.Bad
		}
		screen.Line(term.Plain.Of(fmt.Sprintf(layout, labelWidth, "", m.At.UTC().Format("15:04"), strconv.Itoa(m.New.Requests), oldRequests,
			formatShare(m.New.errorShare()), formatShare(old.errorShare()), formatShare(m.New.slowShare()), formatShare(old.slowShare()))), style.Of(term.Bar(m.Nearness, 10)))
	}
	legend := "A full bar is a fail."
	if w.slowAfter > 0 {
		legend += fmt.Sprintf(" Slow is over %s.", w.slowAfter)
	}
	if w.LastHour != nil {
		legend += " Old is the hour before the release, with " + phrase.Count(w.LastHour.Requests, "request") + "."
	}
	field(screen, "", term.Dim.Of(legend))
}

// drawChart draws one share of the last minutes, for the new and the old tasks on one scale.
func (w windowView) drawChart(screen *term.Screen, name string, of func(countsView) float64) {
	const cells, lowestTop = 15, 0.01
	var fresh, old []float64
	for _, m := range w.Minutes[max(0, len(w.Minutes)-cells):] {
		fresh, old = append(fresh, of(m.New)), append(old, of(w.old(m)))
	}
	top := slices.Max(append(slices.DeleteFunc(slices.Concat(fresh, old), math.IsNaN), lowestTop))
	screen.Line(term.Dim.Of(fmt.Sprintf("%*s%-7snew ", labelWidth, "", name)), term.Busy.Of(term.Sparkline(fresh, top)),
		term.Dim.Of("  old "), term.Plain.Of(term.Sparkline(old, top)), term.Dim.Of("  0 to "+formatShare(top)))
}
