package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/cli/explain"
	"github.com/cutover/cutover/internal/cli/query"
	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/reconcile"
	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/shared/record"
)

// serviceView is the full status of one service. Scripts rely on its field names.
type serviceView struct {
	summaryView
	Traffic []trafficView `json:"traffic"`
	// DeploymentID and Step describe the running deployment, whoever started it. With none, Step is that of Preparing.
	DeploymentID string       `json:"deployment_id"`
	Step         string       `json:"step"`
	Waiting      *releaseView `json:"waiting"`
	// Withheld says why images wait at their own gates, such as the scan's.
	Withheld []reasonView `json:"withheld"`
	// Analysis is that of the release that is deploying or being rolled back. It is null until its traffic shifts.
	Analysis *analysisView `json:"analysis"`
	relationsView

	live, deployment, queued, mixed string
	// watched is set for --watch, which lists the analysis's last minutes.
	watched bool
}

type trafficView struct {
	TargetGroup string `json:"target_group"`
	Percent     int    `json:"percent"`
}

func readService(s *session, in *installation, name string, watched bool) (drawable, error) {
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
		Traffic:     viewTraffic(live), Waiting: viewRelease(&decision.Next), Withheld: []reasonView{}, watched: watched,
		Step: describeTaskStep(service, decision.State.Preparing),
	}
	if view.StatusSince.Equal(preview.Observed.Now) {
		// Only this preview has found the status.
		view.StatusSince = time.Time{}
	}
	if view.Waiting != nil {
		view.Waiting.reasonView = view.reasonView
		if decision.Next.Number != 0 {
			view.queued = decision.Queued.Subject()
		}
		if r := decision.State.Preparing; r != nil && r.Outcome == "" && r.Subject() == view.Waiting.Subject {
			view.Waiting = nil
		}
	}
	for _, digest := range slices.Sorted(maps.Keys(decision.Withheld)) {
		view.Withheld = append(view.Withheld, viewReason(decision.Withheld[digest]))
	}
	view.Withheld = slices.Compact(view.Withheld)
	view.labels = explain.Input{Service: preview.Service, Observed: preview.Observed, Decision: decision}.Labels()
	in.LookUpTags(s.ctx, view.labels, slices.Concat(liveImages(service, live), decision.Next.Images, upstreamImages(preview)))
	if view.relationsView, err = readRelations(s.ctx, in, service, decision.State); err != nil {
		return nil, err
	}
	running, deploying := preview.Observed.ActiveDeployment()
	if accepted := decision.State.Accepted; accepted != nil && (deploying || accepted.Revision != preview.Observed.Live.Revision.ID) {
		view.jobsOn = fmt.Sprintf("the images of revision %d", accepted.Number)
	}
	if r := cmp.Or(decision.State.Current, decision.State.RollingBack); r != nil && r.Analysis != nil {
		found, err := readAnalysis(s.ctx, in, service, *r)
		if err != nil {
			return nil, err
		}
		view.Analysis = &found
	}
	// Show mixed instances separately, because the status gives priority to a waiting release, which may wait for a
	// long time.
	if mixed := preview.Observed.Live.MixedInstances; mixed != nil && view.Code != mixed.Code {
		view.mixed, view.NeedsPerson = mixed.Text+". "+advice(name, mixed.NextStep()).Content, view.NeedsPerson || view.urgency != busy
	}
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
			whose = fmt.Sprintf("release %d: %s", view.Running.Number, view.Running.describe())
		}
		view.deployment = fmt.Sprintf("%s since %s UTC, %s", running.ID, running.Created.Format(time.TimeOnly), whose)
		if view.urgency == idle && (view.Code != reason.RolledBack || !running.Rollback) {
			view.reasonView, view.urgency = viewReason(reason.New(reason.Deploying, "deployment %s is running", running.ID)), busy
			view.StatusSince = running.Created
			if running.Pause != "" {
				view.reasonView, view.urgency = viewReason(reason.New(reason.Paused, "deployment %s is running; %s", running.ID, running.Pause)), needsPerson
			}
		}
	}
	return view, nil
}

// liveImages returns the live images that are in the repositories of the service's rules.
func liveImages(service config.Service, live record.Record) (images []release.Image) {
	for _, image := range live.Images {
		ref := imageref.Parse(image)
		if repository, inECR := ref.ECR(); inECR && slices.ContainsFunc(service.ImageRules(), func(rule config.Image) bool { return rule.Repository.Name == ref.Repository }) {
			images = append(images, release.Image{Repository: repository, Digest: ref.Digest})
		}
	}
	return images
}

// upstreamImages returns the images of the upstream's last two releases, as they would be named in this side's registry.
func upstreamImages(p reconcile.Preview) (images []release.Image) {
	if p.Decision.State.Promotion == nil {
		return nil
	}
	periods := p.Decision.State.Promotion.Proof.Periods
	for _, rule := range p.Service.Rules() {
		for _, period := range periods[max(0, len(periods)-2):] {
			for _, image := range period.Images {
				if rule.From != nil && rule.Repository.Name == image.Repository.Name {
					images = append(images, release.Image{Repository: p.Observed.Listings[rule.Key()].Repository, Tag: image.Tag, Digest: image.Digest})
				}
			}
		}
	}
	return images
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
	screen = screen.Rewording(v.labels.Apply)
	since := ""
	if !v.StatusSince.IsZero() {
		since = "  since " + formatTime(v.StatusSince) + " UTC"
	}
	screen.Line(term.Bold.Of(v.Service), term.Plain.Of("  "), v.urgency.style().Of(string(v.Code)), term.Dim.Of(since))
	screen.Labeled(term.Text{}, 2, term.Plain.Of(v.Reason))
	screen.Line()
	field(screen, "Next", advice(v.Service, v.Next))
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
	if r := v.Preparing; r != nil && r.EndedAt.IsZero() {
		field(screen, "Preparing", term.Plain.Of(fmt.Sprintf("release %d: %s", r.Number, r.describe())))
	} else if r != nil {
		field(screen, "Dropped", term.Plain.Of(fmt.Sprintf("release %d, whose task is left to finish: %s", r.Number, r.describe())))
	}
	field(screen, "Step", term.Busy.Of(v.Step))
	if v.Waiting != nil {
		field(screen, "Waiting", term.Warn.Of(v.Waiting.describe()))
	}
	field(screen, "Then", term.Plain.Of(v.queued))
	for _, why := range v.Withheld {
		if why.Reason != v.Reason {
			field(screen, "Withheld", term.Warn.Of(why.Reason))
		}
	}
	if v.Code != reason.Held {
		field(screen, "Hold", term.Warn.Of(v.Holds.String()))
	}
	drawHolders(screen, v.Holds)
	v.drawRelations(screen)
	v.drawAnalysis(screen)
}

// drawAnalysis lists, for --watch, as many of the latest window's minutes as a small terminal has room for.
func (v serviceView) drawAnalysis(screen *term.Screen) {
	const otherLines, fewest, most = 26, 3, 15
	rows := min(max(cmp.Or(screen.Height, math.MaxInt)-otherLines, fewest), most)
	switch {
	case v.Analysis == nil:
	case !v.watched:
		v.Analysis.draw(screen, 0, 0)
	case len(v.Analysis.Bake.Minutes) > 0:
		v.Analysis.draw(screen, 0, rows)
	default:
		v.Analysis.draw(screen, rows, 0)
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
