package cli

import (
	"encoding/json"
	"fmt"
	"time"
)

// watch repaints a terminal. Anywhere else it writes the picture again whenever that changes.
func watch(s *session, look func() (picture, error)) error {
	repaints := s.out.Width > 0 && !s.JSON
	if repaints {
		defer s.out.TakeOver()()
	}
	var frame, shown string
	for {
		seen, err := look()
		footer := fmt.Sprintf("Read at %s UTC. Ctrl-C quits.", s.clock.Now().UTC().Format(time.TimeOnly))
		switch {
		case s.ctx.Err() != nil:
			return nil
		case err != nil && !transient(err):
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
			frame = s.out.Frame(seen.draw)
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
		if s.clock.Sleep(s.ctx, pollEvery) != nil {
			return nil
		}
	}
}
