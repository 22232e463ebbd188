package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
)

type showCommand struct {
	Service string `arg:"" help:"The service's name in the config."`
	Release *int   `arg:"" optional:"" help:"The release's number, as cutover history lists it. Left out, the newest."`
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

	// revisionName is Revision as it is displayed, with a launch template's name in place of its id.
	revisionName string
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
			return usagef("%s has no release %d; cutover history %[1]s lists them", service.Name, *c.Release)
		}
	}
	view := showView{Service: service.Name, releaseView: viewRelease(shown), Reports: []reportView{}}
	view.revisionName = view.Revision
	if service.ASG != nil {
		view.revisionName = history.VersionName(view.Revision)
	}
	if view.DeploymentID == "" {
		return s.show(view)
	}
	reports, err := in.Store.Reports(s.ctx, view.DeploymentID)
	if err != nil {
		return err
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
	return s.show(view)
}

func (v showView) draw(screen *term.Screen) {
	screen.Line(term.Bold.Of(fmt.Sprintf("%s, release %d", v.Service, v.Number)), term.Plain.Of("  "), outcomeText(v.Outcome))
	field(screen, "What", term.Plain.Of(v.what))
	field(screen, "By", term.Plain.Of(v.By))
	field(screen, "Note", term.Plain.Of(v.Note))
	if v.Emergency {
		field(screen, "Emergency", term.Warn.Of("it passed by the checks, freezes, holds and approval"))
	}
	field(screen, "Approved", term.Plain.Of(strings.TrimSuffix(v.ApprovedBy+": "+v.ApprovalNote, ": ")))
	field(screen, "Revision", term.Plain.Of(v.revisionName))
	field(screen, "Result", term.Plain.Of(v.Reason))
	field(screen, "Next", advice(v.Next))
	v.drawTimeline(screen)
	for _, report := range mergePassing(v.Reports) {
		if len(report.Results) > 0 || !report.Passed {
			report.draw(screen)
		}
	}
}

func (v showView) drawTimeline(screen *term.Screen) {
	screen.Line()
	screen.Line(term.Bold.Of("Timeline (UTC)"))
	ended := v.Outcome
	if v.RolledBackBy != "" {
		ended = string(release.Succeeded)
	}
	var last time.Time
	for _, step := range []struct {
		at   time.Time
		what string
	}{{v.RequestedAt, "asked for"}, {v.StartedAt, "started as " + v.DeploymentID}, {v.CheckedAt, "checked"}, {v.ShiftedAt, "traffic shifted"}, {v.EndedAt, ended},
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
	screen.Line()
	heading := "Checks"
	if r.When == config.AfterShift {
		heading += " after the shift"
	}
	screen.Line(term.Bold.Of(heading))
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
