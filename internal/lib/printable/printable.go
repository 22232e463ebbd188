// Package printable makes untrusted bytes safe to show.
package printable

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// String makes any bytes safe for a log, a terminal and XML, by replacing unprintable characters with Go's escapes. A result
// longer than limit bytes is truncated, and ends in three dots.
func String(text string, limit int) string {
	const dots = "..."
	var out strings.Builder
	fits := 0
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		piece := text[:size]
		if r == utf8.RuneError && size == 1 || !strconv.IsPrint(r) {
			piece = strings.Trim(strconv.Quote(piece), `"`)
		}
		if out.WriteString(piece); out.Len() > limit {
			return out.String()[:fits] + dots
		}
		if out.Len()+len(dots) <= limit {
			fits = out.Len()
		}
		text = text[size:]
	}
	return out.String()
}
