package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/cli/query"
	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/shared/record"
)

// serviceView is the full status of one service. Scripts rely on its field names.
type serviceView struct {
	summaryView
	Traffic []trafficView `json:"traffic"`
	// DeploymentID and Step describe the running deployment, whoever started it.
	DeploymentID string       `json:"deployment_id"`
	Step         string       `json:"step"`
	Waiting      *releaseView `json:"waiting"`

	live, deployment, queued, mixed string
}

type trafficView struct {
	TargetGroup string `json:"target_group"`
	Percent     int    `json:"percent"`
}

func readService(s *session, in *installation, name string) (drawable, error) {
	service, err := s.service(name)
	if err != nil {
		return nil, err
	}
	preview, live, err := in.Detail(s.ctx, service)
	if err != nil {
		return nil, err
	}
	decision := preview.Decision
	view := serviceView{
		summaryView: viewSummary(query.ServiceState{Service: service, State: decision.State, Record: &live}),
		Traffic:     viewTraffic(live), Waiting: viewRelease(&decision.Next),
	}
	if view.Waiting != nil {
		view.Waiting.reasonView = view.reasonView
		if decision.Next.Number != 0 {
			view.queued = decision.Queued.Subject()
		}
	}
	// Show mixed instances separately, because the status gives priority to a waiting release, which may wait for a
	// long time.
	if mixed := preview.Observed.Live.MixedInstances; mixed != nil && view.Code != mixed.Code {
		view.mixed, view.NeedsPerson = mixed.Text+". "+mixed.NextStep(), view.NeedsPerson || view.urgency != busy
	}
	running, deploying := preview.Observed.ActiveDeployment()
	// Leave the revision out during a deployment, when the platforms differ on whether the old or the new revision is
	// the service's.
	if revision := preview.Observed.Live.Revision; revision.ID != "" && !deploying {
		view.live = fmt.Sprintf("%s, %d wanted", revision, preview.Observed.Live.Desired)
	}
	if deploying {
		view.DeploymentID, view.Step = running.ID, describeStep(preview.Observed.Progress())
		whose := "which cutover did not start"
		if running.Rollback {
			whose = "a rollback"
		} else if view.Running != nil && cmp.Or(view.Running.DeploymentID, running.ID) == running.ID {
			whose = fmt.Sprintf("release %d: %s", view.Running.Number, view.Running.Subject)
		}
		view.deployment = fmt.Sprintf("%s since %s UTC, %s", running.ID, running.Created.Format(time.TimeOnly), whose)
		if view.urgency == idle && (view.Code != reason.RolledBack || !running.Rollback) {
			view.reasonView, view.urgency = viewReason(reason.New(reason.Deploying, "deployment %s is running", running.ID)), busy
			if running.Pause != "" {
				view.reasonView, view.urgency = viewReason(reason.New(reason.Paused, "deployment %s is running; %s", running.ID, running.Pause)), needsPerson
			}
		}
	}
	return view, nil
}

func viewTraffic(live record.Record) []trafficView {
	var (
		forward record.Forward
		total   int
	)
	_ = json.Unmarshal([]byte(live.ProductionForward), &forward) // The text is empty if no route forwards to the service.
	for _, group := range forward.TargetGroups {
		total += group.Weight
	}
	all := []trafficView{}
	for _, group := range forward.TargetGroups {
		all = append(all, trafficView{group.Name, (100*group.Weight + total/2) / max(total, 1)})
	}
	return all
}

func (v serviceView) draw(screen *term.Screen) {
	screen.Line(term.Bold.Of(v.Service), term.Plain.Of("  "), v.urgency.style().Of(string(v.Code)))
	screen.Labeled(term.Text{}, 2, term.Plain.Of(v.Reason))
	screen.Line()
	field(screen, "Next", advice(v.Next))
	if v.Mode == config.ModeObserve {
		field(screen, "Mode", term.Plain.Of("observe: cutover records, and starts nothing"))
	}
	field(screen, "Revision", term.Plain.Of(v.live))
	label := "Live"
	for _, name := range slices.Sorted(maps.Keys(v.Record.Images)) {
		ref := imageref.Parse(v.Record.Images[name])
		field(screen, label, term.Plain.Of(name+": "+strings.TrimLeft(strings.Replace(ref.Repository+":"+v.version(ref), ":@", "@", 1), ":@")))
		label = ""
	}
	if serving := v.Serving; serving != nil && v.live != "" && !serving.Since.IsZero() {
		field(screen, "Since", term.Plain.Of(formatTime(serving.Since)+" UTC, "+serving.Why))
	}
	for _, problem := range v.otherProblems() {
		field(screen, "Problem", term.Bad.Of(problem.Reason))
	}
	field(screen, "Mixed", term.Bad.Of(v.mixed))
	v.drawTraffic(screen)
	field(screen, "Running", term.Plain.Of(v.deployment))
	field(screen, "Step", term.Busy.Of(v.Step))
	if v.Waiting != nil {
		field(screen, "Waiting", term.Warn.Of(v.Waiting.Subject))
		field(screen, "Then", term.Plain.Of(v.queued))
	}
	if v.Code != reason.Held {
		field(screen, "Hold", term.Warn.Of(v.Holds.String()))
	}
}

func (v serviceView) drawTraffic(screen *term.Screen) {
	const cells = 20
	label, width := "Traffic", 0
	for _, group := range v.Traffic {
		width = max(width, len(group.TargetGroup))
	}
	for _, group := range v.Traffic {
		filled, style := (group.Percent*cells+99)/100, term.Busy
		if group.TargetGroup == v.Record.ActiveTargetGroupName {
			style = term.Good
		}
		screen.Line(term.Dim.Of(fmt.Sprintf("  %-*s", labelWidth-2, label)), term.Plain.Of(fmt.Sprintf("%-*s %3d%% ", width, group.TargetGroup, group.Percent)),
			style.Of(strings.Repeat("█", filled)), term.Dim.Of(strings.Repeat("░", cells-filled)))
		label = ""
	}
	switch {
	case len(v.Traffic) > 0:
	case v.Record.IdleTargetGroupARN != "":
		field(screen, label, term.Bad.Of("no route forwards to "+v.Record.ActiveTargetGroupName))
	case v.Record.ActiveTargetGroupName != "":
		field(screen, label, term.Plain.Of("target group "+v.Record.ActiveTargetGroupName))
	}
}
