package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/sim/server"
)

func (c simCommand) guide(s *session, sim *server.Server, builtIn bool) {
	screen := s.progress
	screen.Line()
	screen.Paragraph(term.Bold.Of(fmt.Sprintf("The simulated account %s is running, in %s.", sim.Account(), sim.Region())))
	if builtIn {
		screen.Paragraph(term.Plain.Of("There is no cutover.yaml here, so it has a built-in config, which the other commands find through CUTOVER_CONFIG."))
	}
	var (
		rows    [][]term.Text
		notes   []string
		noted   = map[string][]string{}
		example string
	)
	for _, service := range sim.Services {
		rows = append(rows, []term.Text{term.Plain.Of(service.Name), term.Plain.Of(service.URL), term.Plain.Of(service.DeployedBy)})
		for _, note := range service.Notes {
			if noted[note] = append(noted[note], service.Name); len(noted[note]) == 1 {
				notes = append(notes, note)
			}
		}
		if example == "" && service.Watches() {
			example = service.Name
		}
	}
	if len(rows) > 0 {
		screen.Line()
		screen.Table([]string{"SERVICE", "URL", "DEPLOYED BY"}, rows)
	}
	for _, note := range notes {
		who := strings.Join(noted[note], ", ")
		if len(rows) > 1 && len(noted[note]) == len(rows) {
			who = "Every service"
		}
		screen.Line()
		screen.Paragraph(term.Warn.Of(who + ": " + note))
	}

	screen.Line()
	var steps []string
	if c.EnvFile == "" {
		screen.Paragraph(term.Plain.Of("Paste the environment into another terminal (--env-file saves that), and try:"))
	} else {
		screen.Paragraph(term.Plain.Of("In another terminal, try:"))
		path, _ := filepath.Abs(c.EnvFile) // The file has just been written, so the path resolves.
		steps = []string{". " + server.Quote(path)}
	}
	if example == "" {
		steps = append(steps, "cutover status")
	} else {
		steps = append(steps, "cutover sim push "+example, "cutover status "+example+" --watch", "cutover sim push "+example+" --bad")
	}
	for _, step := range steps {
		screen.Line(term.Busy.Of("    " + step))
	}
	screen.Line()
	screen.Paragraph(term.Dim.Of(fmt.Sprintf("The clock runs at %v times real time, and stands still while a function runs, so the checks skip their pauses. Ctrl-C ends it all.", c.Speed)))
	screen.Line()
}

// logSimActivity prints the account's activity, with simulated times, until the context ends.
func logSimActivity(ctx context.Context, s *session, sim *server.Server, screen *sync.Mutex) {
	sim.Watch(func(activity sandbox.Activity) {
		// Drop what the functions log while they are being shut down.
		if ctx.Err() != nil {
			return
		}
		words := activity.Message
		if activity.Service != "" {
			words = activity.Service + ": " + words
		}
		label := fmt.Sprintf("%s  %-10s", sim.Now().Local().Format(time.TimeOnly), activity.Source)
		screen.Lock()
		defer screen.Unlock()
		s.progress.Labeled(term.Dim.Of(label), len(label)+2, map[string]term.Style{"WARN": term.Warn, "ERROR": term.Bad}[activity.Level].Of(words))
	})
}
