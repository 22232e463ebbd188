package scaffold

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// line is a line of YAML and its nesting depth. A line with no text is blank.
type line struct {
	depth int
	text  string
}

func indent(lines []line) []line {
	lines = slices.Clone(lines)
	for i := range lines {
		lines[i].depth++
	}
	return lines
}

// style is a file's indentation and line ending.
type style struct {
	// margin is the indentation of the top level, and step is the indentation that each further level adds.
	margin, step int
	lineEnd      string
}

var plainStyle = style{step: 2, lineEnd: "\n"}

// These prefixes line up a list item's keys with its first key, whatever the indentation step.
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

// reviewComment returns a comment that starts with REVIEW, so that a person can search for it.
func reviewComment(depth int, text string) []line { return comment(depth, "REVIEW: "+text) }

// oneLine replaces line breaks and other unprintable characters with spaces, so that a text cannot run out of its comment.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}

var (
	plainScalar = regexp.MustCompile(`^[A-Za-z/][A-Za-z0-9_./-]*$`)
	// keywords need quotes. cutover reads most of them as strings, but tools that follow YAML 1.1 do not.
	keywords = []string{"true", "false", "null", "yes", "no", "on", "off", "y", "n"}
)

// scalar quotes a string if any YAML parser would otherwise read it as something else.
func scalar(text string) string {
	switch {
	case plainScalar.MatchString(text) && !slices.Contains(keywords, strings.ToLower(text)):
		return text
	case strings.Contains(text, `\`) && !strings.Contains(text, "'") && oneLine(text) == text:
		return "'" + text + "'"
	}
	return strconv.Quote(text)
}

func flowList(texts []string) string {
	items := make([]string, len(texts))
	for i, text := range texts {
		items[i] = scalar(text)
	}
	return "[" + strings.Join(items, ", ") + "]"
}
