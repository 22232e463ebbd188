package term

import (
	"fmt"
	"io"
	"strings"
)

// Frame returns what draw would write to this screen.
func (s *Screen) Frame(draw func(*Screen)) string {
	var frame strings.Builder
	draw(&Screen{Out: &frame, Width: s.Width, Height: s.Height, Color: s.Color})
	return frame.String()
}

// Repaint replaces what a terminal shows with a frame, and a footer that stays in view.
func (s *Screen) Repaint(frame, footer string) {
	const home, clearLine, clearBelow = "\x1b[H", "\x1b[K", "\x1b[J"
	lines := strings.Split(strings.TrimRight(frame, "\n"), "\n")
	if room := max(s.Height-3, 2); len(lines) > room {
		lines = append(lines[:room-1], s.paint(Dim, fmt.Sprintf("… and %d more lines", len(lines)-room+1)))
	}
	var out strings.Builder
	out.WriteString(home)
	// Overwriting, where clearing the screen first would flicker.
	for _, line := range append(lines, "", s.paint(Dim, safe(footer))) {
		out.WriteString(clearLine + line + "\n")
	}
	_, _ = io.WriteString(s.Out, out.String()+clearBelow)
}

// TakeOver gives a terminal a blank screen to repaint. Leaving it brings back what was there.
func (s *Screen) TakeOver() (leave func()) {
	_, _ = io.WriteString(s.Out, "\x1b[?1049h")
	return func() { _, _ = io.WriteString(s.Out, "\x1b[?1049l") }
}
