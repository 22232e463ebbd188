package term

import (
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
)

const (
	columnGap = 2
	// minColumnWidth is the width below which a column is never truncated.
	minColumnWidth = 12
)

// Table writes rows in aligned columns. To fit a terminal it truncates the widest columns, but never the first, which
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
			widths[i] = max(widths[i], runewidth.StringWidth(sanitize(cell.Content)))
		}
	}
	total := columnGap * (len(widths) - 1)
	for _, width := range widths {
		total += width
	}
	for ; s.Width > 0 && total > s.Width && len(widths) > 1 && slices.Max(widths[1:]) > minColumnWidth; total-- {
		widths[1+slices.Index(widths[1:], slices.Max(widths[1:]))]--
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			content := runewidth.Truncate(sanitize(cell.Content), widths[i], "…")
			line.WriteString(s.paint(cell.Style, content) + strings.Repeat(" ", widths[i]+columnGap-runewidth.StringWidth(content)))
		}
		s.write(line.String())
	}
}
