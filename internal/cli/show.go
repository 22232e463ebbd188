package cli

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/cli/explain"
	"github.com/cutover/cutover/internal/cli/query"
	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/phrase"
	"github.com/cutover/cutover/shared/event"
)

type showCommand struct {
	Service string `arg:"" help:"The service's name in the config."`
	Release *int   `arg:"" optional:"" help:"The release's number, as the history lists it. Left out, the newest."`

	ShowValues bool `help:"Show the values that a template changed in variables, commands and user data."`
}

// Help is the long part of --help.
func (showCommand) Help() string {
	return `Examples:

    cutover show api
    cutover show api 12 --json`
}

// showView is a release with its check reports. Scripts rely on its field names.
type showView struct {
	Service string `json:"service"`
	*releaseView
	Reports []reportView `json:"reports"`
	Tasks   []taskView   `json:"tasks"`
	revisionsView

	// revisionName is Revision as it is displayed, with a launch template's name in place of its id.
	revisionName string
	// holds keeps a release that has yet to start from doing so.
	holds release.Holds
	// judged is set if the release could have had an analysis.
	judged bool
	labels explain.Labels
}

type reportView struct {
	When   config.When `json:"when"`
	At     time.Time   `json:"at"`
	Passed bool        `json:"passed"`
	reasonView
	Results  []checkreport.Result `json:"results"`
	Omitted  int                  `json:"omitted"`
	Failures int                  `json:"failures"`
}

func (c showCommand) Run(s *session) error {
	in, service, err := s.installed(c.Service)
	if err != nil {
		return err
	}
	history, err := in.History(s.ctx, service.Name, 1)
	if err != nil {
		return err
	}
	if len(history.Releases) == 0 {
		return usagef("%s has had no release yet", service.Name)
	}
	shown := &history.Releases[0]
	if c.Release != nil && *c.Release != shown.Number {
		if shown, err = in.Release(s.ctx, service.Name, *c.Release); err != nil {
			return err
		} else if shown == nil {
			return usagef("%s has no release %d; `cutover history %[1]s` lists them", service.Name, *c.Release)
		}
	}
	view, err := c.read(s, in, service, history, shown)
	if err != nil {
		return err
	}
	return s.show(view)
}

// read gathers all that is known of a release. Of the history it needs only the state.
func (c showCommand) read(s *session, in *installation, service config.Service, history query.History, shown *release.Release) (view showView, err error) {
	view = showView{Service: service.Name, releaseView: viewRelease(shown), Reports: []reportView{}, Tasks: []taskView{}}
	view.judged = service.ASG == nil && shown.DeploymentID != "" && !shown.SkipsChecks()
	if state := history.State; shown.Outcome == "" && shown.ClaimedAt.IsZero() {
		view.holds = state.Holds()
		if first := state.Manual; first != nil && first.Number == shown.Number || first == nil && len(shown.Tasks) > 0 {
			view.reasonView = viewReason(state.Status)
		}
	}
	for _, run := range shown.Tasks {
		view.Tasks = append(view.Tasks, viewTask(run, in.Region))
	}
	if view.Analysis, err = readAnalysis(s.ctx, in, service, *shown); err != nil {
		return view, err
	}
	view.revisionsView = c.readRevisions(s.ctx, in, service, history.State, *shown)
	view.labels = explain.NewLabels(service, history.State)
	if view.labels.AddReleases(*shown); shown.Kind == release.KindRollback {
		// The release that it returned to is no longer in the state.
		recent, err := in.HistoryUntil(s.ctx, service.Name, func(query.History) bool { return true })
		if err != nil {
			return view, err
		}
		view.labels.AddReleases(recent.Releases...)
	}
	in.LookUpTags(s.ctx, view.labels, slices.Concat(shown.Images, shown.Restores))
	for _, images := range [][]event.Image{view.Images, view.Restores} {
		for i, image := range images {
			if len(image.OtherTags) == 0 {
				images[i].OtherTags = view.labels.Tags(image.Digest, image.Tag)
			}
		}
	}
	view.revisionName = view.Revision
	if service.ASG != nil {
		view.revisionName = history.VersionName(view.Revision)
	}
	if view.DeploymentID == "" {
		return view, nil
	}
	reports, err := in.Store.Reports(s.ctx, view.DeploymentID)
	if err != nil {
		return view, err
	}
	for _, r := range reports {
		// The stored release gets these times only when it ends, so take them from the reports.
		when, at := config.BeforeShift, &view.CheckedAt
		if r.Event == install.AfterAllowTraffic {
			when, at = config.AfterShift, &view.ShiftedAt
		}
		if r.At.After(*at) {
			*at = r.At
		}
		view.Reports = append(view.Reports, reportView{when, r.At, r.Passed, viewReason(r.Reason), append([]checkreport.Result{}, r.Results...), r.Omitted, r.Failures})
	}
	return view, nil
}

func (v showView) draw(screen *term.Screen) {
	screen = screen.Rewording(v.labels.Apply)
	screen.Line(term.Bold.Of(fmt.Sprintf("%s, release %d", v.Service, v.Number)), term.Plain.Of("  "), outcomeText(v.Outcome))
	field(screen, "What", term.Plain.Of(v.what))
	if !v.Returns {
		field(screen, "By", term.Plain.Of(who(v.By, v.Caller)))
		field(screen, "Note", term.Plain.Of(v.Note))
	}
	if v.Emergency {
		field(screen, "Emergency", term.Warn.Of("it skipped the checks, and any freeze, hold or approval"))
	}
	field(screen, "Skipped", term.Warn.Of(phrase.List(v.skipped())))
	field(screen, "Approved", term.Plain.Of(strings.TrimSuffix(who(v.ApprovedBy, v.ApprovalCaller)+": "+v.ApprovalNote, ": ")))
	drawHolders(screen, v.holds)
	field(screen, "Revision", term.Plain.Of(v.revisionName))
	if v.EndedAt.IsZero() {
		field(screen, "Now", term.Plain.Of(v.Reason))
	} else {
		field(screen, "Result", term.Plain.Of(v.Reason))
	}
	field(screen, "Next", advice(v.Service, v.Next))
	v.drawLinks(screen)
	v.drawChanges(screen)
	v.drawTimeline(screen)
	v.drawScan(screen)
	if len(v.Tasks) > 0 {
		section(screen, "Tasks before the deployment")
	}
	for _, task := range v.Tasks {
		task.draw(screen)
	}
	for _, report := range mergePassing(v.Reports) {
		if len(report.Results) > 0 || !report.Passed {
			report.draw(screen)
		}
	}
	if v.judged {
		section(screen, "Live traffic")
		v.Analysis.draw(screen, math.MaxInt, math.MaxInt)
	}
}

func section(screen *term.Screen, heading string) {
	screen.Line()
	screen.Line(term.Bold.Of(heading))
}

func (v showView) drawScan(screen *term.Screen) {
	if v.Scan == nil {
		return
	}
	section(screen, "Scan")
	if v.Scan.Skipped {
		field(screen, "Skipped", term.Warn.Of("an emergency does not wait for the scan, so its findings were not read"))
		return
	}
	field(screen, "Result", term.Plain.Of("no finding blocked the release"))
	list := func(name, why string, findings []release.Finding) {
		var texts []term.Text
		for _, finding := range findings {
			texts = append(texts, term.Warn.Of(finding.String()+", "+why))
		}
		fields(screen, name, texts)
	}
	list("Existing", "which the live image had too", v.Scan.Existing)
	list("Excepted", "which the config lets through", v.Scan.Excepted)
}

func (v showView) drawTimeline(screen *term.Screen) {
	section(screen, "Timeline (UTC)")
	var tasksBegan time.Time
	if len(v.Tasks) > 0 {
		tasksBegan = v.Tasks[0].StartedAt
	}
	ended := v.Outcome
	if v.RolledBackBy != "" {
		ended = string(release.Succeeded)
	}
	var last time.Time
	for _, step := range []struct {
		at   time.Time
		what string
	}{{v.RequestedAt, "asked for"}, {tasksBegan, "tasks began"},
		{v.StartedAt, "started as " + v.DeploymentID}, {v.CheckedAt, "checked"}, {v.ShiftedAt, "traffic shifted"}, {v.EndedAt, ended},
		{v.RolledBackAt, "rolled back by " + v.RolledBackBy}} {
		if step.at.IsZero() {
			continue
		}
		took := ""
		if !last.IsZero() {
			took = "+" + formatDuration(step.at.Sub(last))
		}
		screen.Line(term.Plain.Of("  "+formatTime(step.at)), term.Dim.Of(fmt.Sprintf("  %-8s", took)), term.Plain.Of(step.what))
		last = step.at
	}
}

// mergePassing merges the passing reports of each side of the shift, because an instance refresh has a report for every
// instance.
func mergePassing(reports []reportView) (all []reportView) {
	for _, r := range reports {
		if i := slices.IndexFunc(all, func(other reportView) bool { return other.When == r.When && other.Passed && r.Passed }); i >= 0 {
			all[i].Results, all[i].Omitted = slices.Concat(all[i].Results, r.Results), all[i].Omitted+r.Omitted
			all[i].Failures += r.Failures
		} else {
			all = append(all, r)
		}
	}
	return all
}

// draw prints each failure in full, and one line for each check that passed.
func (r reportView) draw(screen *term.Screen) {
	const indent = 8
	heading := "Checks"
	if r.When == config.AfterShift {
		heading += " after the shift"
	}
	section(screen, heading)
	var passed []string
	tasks, tries, failures := map[string]int{}, map[string]int{}, map[string]int{}
	explained := r.Passed
	for _, result := range r.Results {
		switch {
		case result.Skipped:
			screen.Labeled(term.Dim.Of("  gone"), indent, term.Plain.Of(result.String()))
		case !result.Passed:
			screen.Labeled(term.Bad.Of("  FAIL"), indent, term.Plain.Of(result.String()))
			explained = explained || r.Reason == result.String()
		default:
			tries[result.Check], failures[result.Check] = tries[result.Check]+result.Tries, failures[result.Check]+result.Failures
			if tasks[result.Check]++; tasks[result.Check] == 1 {
				passed = append(passed, result.Check)
			}
		}
	}
	for _, check := range passed {
		text := fmt.Sprintf("%s (×%d)", check, tasks[check])
		if failures[check] > 0 {
			text += fmt.Sprintf(", after %d of %d tries failed", failures[check], tries[check])
		}
		screen.Labeled(term.Good.Of("  ok"), indent, term.Plain.Of(text))
	}
	// Some failures, such as a crashed task, are only in the report's reason and not in any result.
	if !explained {
		screen.Labeled(term.Bad.Of("  FAIL"), indent, term.Plain.Of(r.Reason))
	}
	if r.Omitted > 0 {
		screen.Labeled(term.Text{}, indent, term.Dim.Of(fmt.Sprintf("%d more results were not kept", r.Omitted)))
	}
}
