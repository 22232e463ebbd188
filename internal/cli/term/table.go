package term

import (
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
)

const (
	gap = 2
	// narrowest is the least that a column is cut to.
	narrowest = 12
)

// Table writes rows in columns. To fit a terminal it cuts the widest column but the first, which
// names the row.
func (s *Screen) Table(header []string, rows [][]Text) {
	top := make([]Text, len(header))
	for i, name := range header {
		top[i] = Dim.Of(name)
	}
	rows = append([][]Text{top}, rows...)
	widths := make([]int, len(header))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], runewidth.StringWidth(safe(cell.Words)))
		}
	}
	total := gap * (len(widths) - 1)
	for _, width := range widths {
		total += width
	}
	for ; s.Width > 0 && total > s.Width && len(widths) > 1 && slices.Max(widths[1:]) > narrowest; total-- {
		widths[1+slices.Index(widths[1:], slices.Max(widths[1:]))]--
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			words := runewidth.Truncate(safe(cell.Words), widths[i], "…")
			line.WriteString(s.paint(cell.Tone, words) + strings.Repeat(" ", widths[i]+gap-runewidth.StringWidth(words)))
		}
		s.write(line.String())
	}
}
