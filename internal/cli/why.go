package cli

import (
	"github.com/cutover/cutover/internal/cli/explain"
	"github.com/cutover/cutover/internal/cli/query"
	"github.com/cutover/cutover/internal/cli/term"
)

type whyCommand struct {
	Service string `arg:"" help:"The service's name in the config."`
	Image   string `arg:"" help:"A tag or a digest, alone or after its repository; or an AMI's id or name."`
}

// Help is the long part of --help.
func (whyCommand) Help() string {
	return `It exits 0 whatever became of the image. For an exit code that tells, use ` + "`cutover wait`." + `

Examples:

    cutover why api v1.4.2
    cutover why api shop/api:latest --json`
}

// stageView is the output of why and wait. Scripts rely on its field names.
type stageView struct {
	Service string        `json:"service"`
	Stage   explain.Stage `json:"stage"`
	reasonView
	Step    string       `json:"step"`
	Release *releaseView `json:"release"`

	labels explain.Labels
	// nextIn is the service in which the next step is to be taken.
	nextIn string
}

func viewStage(a query.Answer) stageView {
	v := stageView{Service: a.Input.Service.Name, Stage: a.Stage, reasonView: viewReason(a.Reason), Release: viewRelease(a.Release), labels: a.Labels}
	v.nextIn = v.Service
	for status := a.Status; status.Ahead != nil && status.Ahead.Reason.Code == a.Reason.Code; status = *status.Ahead {
		v.nextIn = status.GoesFirstTo
	}
	switch a.Stage {
	case explain.Preparing:
		v.Step = describeTaskStep(a.Input.Service.Service, a.Release)
	case explain.Deploying, explain.Shifted:
		v.Step = describeStep(a.Input.Observed.Progress())
	case explain.Failed:
		// Use the release view's reason, whose code is the cause of the failure.
		if a.Release != nil && a.Release.Reason == a.Reason {
			v.reasonView = v.Release.reasonView
		}
	}
	return v
}

func (v stageView) style() term.Style {
	switch v.Stage {
	case explain.Live, explain.Shifted:
		return term.Good
	case explain.Preparing, explain.Deploying:
		return term.Busy
	case explain.Failed, explain.RolledBack, explain.Never:
		return term.Bad
	}
	return term.Warn
}

func (v stageView) draw(screen *term.Screen) {
	screen = screen.Rewording(v.labels.Apply)
	screen.Labeled(v.style().Of(string(v.Stage)), labelWidth, term.Plain.Of(v.Reason))
	field(screen, "Step", term.Plain.Of(v.Step))
	if v.Release != nil && v.Release.Returns {
		field(screen, "Why", term.Plain.Of(v.Release.Note))
	}
	field(screen, "Next", advice(v.nextIn, v.Next))
}

func (c whyCommand) Run(s *session) error {
	in, service, err := s.installed(c.Service)
	if err != nil {
		return err
	}
	image, err := parseImage(service, c.Image)
	if err != nil {
		return err
	}
	answer, err := in.Ask(s.ctx, &query.Question{Service: service.Name, Image: image.name, Repository: image.repository})
	if err != nil {
		return err
	}
	return s.show(viewStage(answer))
}
