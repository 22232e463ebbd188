package cli

import (
	"encoding/json"
	"fmt"
	"time"
)

// watch polls the status until Ctrl-C. On a terminal it repaints the screen. Otherwise it prints the status again
// whenever that changes.
func watch(s *session, read func() (drawable, error)) error {
	repaints := s.out.Width > 0 && !s.JSON
	if repaints {
		defer s.out.EnterAltScreen()()
	}
	var frame, shown string
	for {
		seen, err := read()
		footer := fmt.Sprintf("Read at %s UTC. Ctrl-C quits.", s.clock.Now().UTC().Format(time.TimeOnly))
		switch {
		case s.ctx.Err() != nil:
			return nil
		case err != nil && !isTransient(err):
			return err
		case err != nil:
			footer = "AWS did not answer, so this is out of date. Trying again."
		case s.JSON:
			line, err := json.Marshal(seen)
			if err != nil {
				return err
			}
			frame = string(line)
		default:
			frame = s.out.Render(seen.draw)
		}
		switch {
		case repaints:
			s.out.Repaint(frame, footer)
		case err != nil:
			s.warn("%s", footer)
		case frame != shown:
			if _, err := fmt.Fprintln(s.stdout, frame); err != nil {
				return err
			}
			shown = frame
		}
		if s.clock.Sleep(s.ctx, pollInterval) != nil {
			return nil
		}
	}
}
