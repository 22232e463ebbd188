package cli

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/cutover/cutover/internal/cli/term"
)

type historyCommand struct {
	Service string `arg:"" help:"The service's name in the config."`
	Limit   uint   `short:"n" default:"20" placeholder:"N" help:"How many releases to list, or 0 for all (default: ${default})."`
}

// Help is the long part of --help.
func (historyCommand) Help() string {
	return `The newest comes first, and the last 20 commands follow. Deployments that cutover did not start are not releases, and are not listed.

Examples:

    cutover history api
    cutover history api --limit 0 --json`
}

type historyView struct {
	Service  string         `json:"service"`
	Releases []*releaseView `json:"releases"`
	Commands []commandView  `json:"commands"`

	// more is set if --limit left releases out.
	more bool
}

type commandView struct {
	At   time.Time `json:"at"`
	Text string    `json:"text"`
}

func (c historyCommand) Run(s *session) error {
	in, service, err := s.installed(c.Service)
	if err != nil {
		return err
	}
	limit := int(min(c.Limit, math.MaxInt32))
	if limit > 0 {
		// Read one extra release to find out whether there are more.
		limit++
	}
	history, err := in.History(s.ctx, service.Name, limit)
	if err != nil {
		return err
	}
	view := historyView{Service: service.Name, Releases: []*releaseView{}, Commands: []commandView{}}
	for _, answer := range history.Commands {
		view.Commands = append(view.Commands, commandView{answer.At, answer.Reason.Text})
	}
	for i, r := range history.Releases {
		if c.Limit > 0 && uint(i) >= c.Limit {
			view.more = true
		} else {
			view.Releases = append(view.Releases, viewRelease(&r))
		}
	}
	return s.show(view)
}

const minuteLayout = "2006-01-02 15:04"

func (h historyView) draw(screen *term.Screen) {
	h.drawReleases(screen)
	for i, command := range h.Commands {
		if i == 0 {
			screen.Line()
			screen.Line(term.Dim.Of("LATEST COMMANDS"))
		}
		screen.Labeled(term.Plain.Of(command.At.UTC().Format(minuteLayout)), len(minuteLayout)+2, term.Plain.Of(command.Text))
	}
}

func (h historyView) drawReleases(screen *term.Screen) {
	if len(h.Releases) == 0 {
		screen.Paragraph(term.Plain.Of(h.Service + " has had no release yet."))
		return
	}
	var rows [][]term.Text
	for _, r := range h.Releases {
		what := r.describe()
		if r.RolledBackBy != "" {
			what += fmt.Sprintf("; %s rolled it back at %s", r.RolledBackBy, r.RolledBackAt.UTC().Format(minuteLayout))
		}
		if r.Emergency {
			what = "emergency: " + what
		}
		at := cmp.Or(r.StartedAt, r.EndedAt, r.RequestedAt)
		rows = append(rows, []term.Text{term.Plain.Of(strconv.Itoa(r.Number)), term.Plain.Of(at.UTC().Format(minuteLayout)), outcomeText(r.Outcome), term.Plain.Of(what)})
	}
	screen.Table([]string{"#", "WHEN (UTC)", "OUTCOME", "WHAT"}, rows)
	if h.more {
		screen.Paragraph(term.Dim.Of("--limit 0 lists the earlier ones too."))
	}
}
