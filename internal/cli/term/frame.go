package term

import (
	"fmt"
	"io"
	"strings"
)

// Render returns the text that draw would write to this screen, without writing it.
func (s *Screen) Render(draw func(*Screen)) string {
	var frame strings.Builder
	draw(&Screen{Out: &frame, Width: s.Width, Height: s.Height, Color: s.Color})
	return frame.String()
}

// Repaint replaces the terminal's contents with a frame and a footer. It cuts a long frame short, so that the footer
// stays in view.
func (s *Screen) Repaint(frame, footer string) {
	const home, clearLine, clearBelow = "\x1b[H", "\x1b[K", "\x1b[J"
	lines := strings.Split(strings.TrimRight(frame, "\n"), "\n")
	if room := max(s.Height-3, 2); len(lines) > room {
		lines = append(lines[:room-1], s.paint(Dim, fmt.Sprintf("… and %d more lines", len(lines)-room+1)))
	}
	var out strings.Builder
	out.WriteString(home)
	// Overwrite line by line, because clearing the screen first would flicker.
	for _, line := range append(lines, "", s.paint(Dim, sanitize(footer))) {
		out.WriteString(clearLine + line + "\n")
	}
	_, _ = io.WriteString(s.Out, out.String()+clearBelow)
}

// EnterAltScreen switches the terminal to its alternate screen, which starts blank. Calling leave restores the earlier
// contents.
func (s *Screen) EnterAltScreen() (leave func()) {
	_, _ = io.WriteString(s.Out, "\x1b[?1049h")
	return func() { _, _ = io.WriteString(s.Out, "\x1b[?1049l") }
}
