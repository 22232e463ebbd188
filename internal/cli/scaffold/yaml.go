package scaffold

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// line is a line of YAML, so many levels deep. With no text it is blank.
type line struct {
	depth int
	text  string
}

func deeper(lines []line) []line {
	lines = slices.Clone(lines)
	for i := range lines {
		lines[i].depth++
	}
	return lines
}

// style is how a file is laid out.
type style struct {
	// margin is the top level's indentation, and step each further level's.
	margin, step int
	lineEnd      string
}

var plainStyle = style{step: 2, lineEnd: "\n"}

// A list item's keys line up with the first, whatever the step.
const (
	firstKey = "- "
	laterKey = "  "
)

func (s style) render(lines []line) string {
	var out strings.Builder
	for _, l := range lines {
		if l.text != "" {
			out.WriteString(strings.Repeat(" ", s.margin+l.depth*s.step) + l.text)
		}
		out.WriteString(s.lineEnd)
	}
	return out.String()
}

func comment(depth int, text string) []line {
	const width = 88
	var lines []line
	for word := range strings.FieldsSeq(oneLine(text)) {
		if last := len(lines) - 1; last >= 0 && len(lines[last].text)+len(word) < width {
			lines[last].text += " " + word
		} else {
			lines = append(lines, line{depth, "# " + word})
		}
	}
	return lines
}

// reviewComment starts with a word that can be searched for.
func reviewComment(depth int, text string) []line { return comment(depth, "REVIEW: "+text) }

// oneLine keeps a text from leaving its comment.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}

var (
	bare = regexp.MustCompile(`^[A-Za-z/][A-Za-z0-9_./-]*$`)
	// Some of these are text to cutover, but not to the YAML 1.1 of other tools.
	keywords = []string{"true", "false", "null", "yes", "no", "on", "off", "y", "n"}
)

// scalar writes a text so that every YAML reader takes it for that text.
func scalar(text string) string {
	switch {
	case bare.MatchString(text) && !slices.Contains(keywords, strings.ToLower(text)):
		return text
	case strings.Contains(text, `\`) && !strings.Contains(text, "'") && oneLine(text) == text:
		return "'" + text + "'"
	}
	return strconv.Quote(text)
}

func list(texts []string) string {
	items := make([]string, len(texts))
	for i, text := range texts {
		items[i] = scalar(text)
	}
	return "[" + strings.Join(items, ", ") + "]"
}
