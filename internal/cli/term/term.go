// Package term writes for people: in colour and to the window's width on a terminal, and plainly
// anywhere else. Whatever it is given stays text, so nothing that AWS or a colleague stored can drive
// the reader's terminal.
package term

import (
	"io"
	"math"
	"os"
	"strings"

	"github.com/mattn/go-runewidth"
	"github.com/cutover/cutover/internal/lib/printable"
	"golang.org/x/term"
)

// Tone is how a text stands out. Its value is the ANSI code.
type Tone string

// The tones.
const (
	Plain Tone = ""
	Bold  Tone = "1"
	Dim   Tone = "2"
	Bad   Tone = "31"
	Good  Tone = "32"
	Warn  Tone = "33"
	Busy  Tone = "36"
)

// Text is a piece of one line.
type Text struct {
	Tone  Tone
	Words string
}

// Of gives words the tone.
func (t Tone) Of(words string) Text { return Text{t, words} }

// Screen is where lines go.
type Screen struct {
	Out io.Writer
	// Width and Height are zero where Out is no terminal. Nothing is then wrapped or cut.
	Width, Height int
	Color         bool
}

// New finds out what out can show.
func New(out io.Writer) *Screen {
	s := &Screen{Out: out}
	if file, ok := out.(*os.File); ok && IsTerminal(file) && os.Getenv("TERM") != "dumb" {
		s.Width, s.Height, s.Color = 80, 24, os.Getenv("NO_COLOR") == ""
		if width, height, err := term.GetSize(int(file.Fd())); err == nil && width > 0 && height > 0 {
			s.Width, s.Height = width, height
		}
	}
	return s
}

// IsTerminal reports whether a person is at the other end of a file.
func IsTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func safe(words string) string { return printable.String(words, math.MaxInt) }

func (s *Screen) paint(tone Tone, words string) string {
	if !s.Color || tone == Plain || words == "" {
		return words
	}
	return "\x1b[" + string(tone) + "m" + words + "\x1b[0m"
}

func (s *Screen) write(line string) {
	_, _ = io.WriteString(s.Out, strings.TrimRight(line, " ")+"\n") // a reader that has gone is no fault of ours
}

// Line writes its parts side by side, unwrapped. With none, it is a blank line.
func (s *Screen) Line(parts ...Text) {
	var line strings.Builder
	for _, part := range parts {
		line.WriteString(s.paint(part.Tone, safe(part.Words)))
	}
	s.write(line.String())
}

// Say writes a paragraph.
func (s *Screen) Say(text Text) { s.Hang(Text{}, 0, text) }

// Hang writes a label, and beside it a paragraph that keeps to the right of the indent.
func (s *Screen) Hang(label Text, indent int, text Text) {
	name := safe(label.Words)
	margin := s.paint(label.Tone, name) + strings.Repeat(" ", max(indent-runewidth.StringWidth(name), min(len(name), 1)))
	room := math.MaxInt
	if s.Width > 0 {
		room = max(s.Width-max(indent, runewidth.StringWidth(name)+min(len(name), 1)), 20)
	}
	for _, line := range wrap(safe(text.Words), room) {
		s.write(margin + s.paint(text.Tone, line))
		margin = strings.Repeat(" ", indent)
	}
}

// wrap never splits a word, so that an ARN can be copied.
func wrap(text string, room int) []string {
	var lines []string
	for word := range strings.SplitSeq(text, " ") {
		if last := len(lines) - 1; last >= 0 && runewidth.StringWidth(lines[last])+runewidth.StringWidth(word) < room {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
