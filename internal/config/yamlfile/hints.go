package yamlfile

import (
	"strings"
	"unicode/utf8"
)

var (
	// errorPrefix matches what yaml/v3 puts before the cause. The line in it is unreliable: see errorLine.
	errorPrefix   = lazyRegexp(`^yaml: (?:line \d+: )?`)
	unknownAnchor = lazyRegexp(`^unknown anchor '(.*)' referenced$`)
	anchorInText  = lazyRegexp(`&([^\s\[\]{},]+)`)
	bareStar      = lazyRegexp(`(?:[:-] |[\[,]) *\*(?:[ ,\]}]|$)`)
	// bareVariable matches an unquoted value that holds ${NAME}, and captures the value and the name.
	bareVariable = lazyRegexp(`(?:: |[\[,]) *((?:[^\s"',\[\]{}][^"',\[\]{}:]*?)?\$\{([^}]*))`)
)

// reportSyntax reports the parser's error on the given line. It names the usual mistakes itself, because the parser's
// messages seldom do.
func (d *Document) reportSyntax(text string, number int, err error) {
	lines := strings.Split(text, "\n")
	line := lines[number-1]
	at := func(offset int) Pos { return Pos{number, utf8.RuneCountInString(line[:max(offset, 0)]) + 1} }
	cause := unmask(errorPrefix().ReplaceAllString(err.Error(), ""), false)
	control := strings.IndexFunc(line, func(r rune) bool { return r < ' ' })
	alias, variable := unknownAnchor().FindStringSubmatch(cause), bareVariable().FindStringSubmatchIndex(line)
	inBrackets := strings.Contains(cause, "','")
	switch {
	case !utf8.ValidString(line) || strings.Contains(line, "\x00"):
		d.ReportAt(at(strings.IndexAny(line, "\x00\uFFFD")), "this is not UTF-8 text; save the file as UTF-8")
	case control >= 0:
		d.ReportAt(at(control), "control character %U is not allowed; remove it", line[control])
	case strings.Contains(cause, "max depth"):
		d.reportTooDeep(at(0))
	case alias != nil:
		d.reportUnknownAnchor(at(strings.Index(line, "*"+alias[1])), alias[1], lines[:number])
	case strings.Contains(cause, "alphabetic") && bareStar().MatchString(line):
		star := bareStar().FindStringIndex(line)
		d.ReportAt(at(strings.LastIndexByte(line[:star[1]], '*')),
			`YAML reads a bare * as an alias, not a wildcard; write the exact name, or "*" in quotes for the character itself`)
	case inBrackets && variable != nil && strings.Contains(line[variable[4]:variable[5]], "."):
		// A name with a dot, such as image.tag, is one of the variables that checks may use.
		d.ReportAt(at(variable[2]), "inside { } or [ ], YAML takes a variable's braces for its own; put quotes around the whole value")
	case inBrackets && variable != nil:
		d.ReportAt(at(variable[2]), "%s", NoVariables)
	case d.reportNoBreakSpaces(lines), d.reportJoinedKey(lines, number):
	default:
		content := strings.TrimLeft(line, " ")
		d.ReportAt(at(len(line)-len(content)), "this is not valid YAML (%s); %s", cause, syntaxAdvice(text, content, cause))
	}
}

// syntaxAdvice guesses how to fix the line that the parser refused.
func syntaxAdvice(text, line, cause string) string {
	switch {
	case strings.HasPrefix(line, "```"):
		return "remove the Markdown fence lines"
	case strings.HasPrefix(line, "//") || strings.HasPrefix(text, "//"):
		return "start a comment with #"
	case strings.Contains(cause, "cannot start any token") || strings.Contains(cause, "alphabetic"):
		return "put quotes around a value that starts with *, &, %, @ or `"
	case strings.Contains(cause, "escape") || strings.Contains(cause, "hexdecimal"):
		return "put single quotes around a value that has backslashes"
	case strings.Count(line, ": ") > 1 && !strings.ContainsAny(line, "{[#"):
		return "put single quotes around a value that has a colon and a space, or give each key its own line"
	case strings.Contains(cause, "expected ':'") || strings.Contains(cause, "mapping values"):
		return "put a colon and a space after each key, and check the indentation here and on the line above"
	}
	return "check the indentation, brackets and quotes here and on the lines around"
}

// reportUnknownAnchor reports an alias that has no anchor, and suggests the nearest anchor in the lines above.
func (d *Document) reportUnknownAnchor(pos Pos, name string, above []string) {
	var anchors []string
	for _, match := range anchorInText().FindAllStringSubmatch(strings.Join(above, "\n"), -1) {
		anchors = append(anchors, match[1])
	}
	advice := "define it further up, or put quotes around a value that starts with *"
	if near := Nearest(name, anchors); near != "" && near != name {
		advice = "did you mean " + Quote("*"+near) + "?"
	}
	d.ReportAt(pos, "no anchor %s comes before this alias; %s", Quote("&"+name), advice)
}

// reportNoBreakSpaces reports the no-break spaces that copying from a web page leaves in indentation and after keys.
func (d *Document) reportNoBreakSpaces(lines []string) (found bool) {
	for i, line := range lines {
		before, _, has := strings.Cut(line, "\u00a0")
		if has && (strings.Trim(before, " -") == "" || strings.Index(before, ":") == len(before)-1) {
			d.ReportAt(Pos{i + 1, utf8.RuneCountInString(before) + 1}, "this is a no-break space (U+00A0); replace it with a plain space")
			found = true
		}
	}
	return found
}

// NoVariables is the message for a value that is written as ${NAME}.
const NoVariables = "variables such as ${NAME} are not expanded; write the value itself, or fill in the file first with a tool such as envsubst"

// reportJoinedKey finds key:value on the line that the parser refused, or on the one before, which it runs on from.
func (d *Document) reportJoinedKey(lines []string, refused int) bool {
	for number, tries := refused, 2; number > 0 && tries > 0; number-- {
		line := lines[number-1]
		entry := strings.TrimLeft(line, " -")
		if entry == "" || entry[0] == '#' {
			continue
		}
		tries--
		key, value, _ := strings.Cut(entry, ":")
		// A URL and an ARN are values that look the same.
		if !isWord(key) || key == "arn" || value == "" || value[0] == ' ' || value[0] == '\t' || strings.HasPrefix(value, "//") {
			continue
		}
		value, _, _ = strings.Cut(value, " #")
		d.ReportAt(Pos{number, utf8.RuneCountInString(line[:len(line)-len(entry)]) + 1},
			"a key needs a space after its colon; write %s", Quote(key+": "+strings.TrimSpace(value)))
		return true
	}
	return false
}

func isWord(text string) bool {
	return text != "" && strings.Trim(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-") == ""
}

// reportCommas refuses names that were meant as a list. A name may hold a comma, so an entry of a real list is refused
// only for a comma and a space.
func (d *Document) reportCommas(key string, n *Node, inList bool) bool {
	if n.Kind != Scalar || !strings.Contains(n.Text, ",") || inList && !strings.Contains(n.Text, ", ") {
		return false
	}
	var names []string
	for name := range strings.SplitSeq(n.Text, ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	list := Quote(key + ": [" + strings.Join(names, ", ") + "]")
	if inList {
		d.ReportAt(n.Pos, "this entry holds several names; give each its own entry, as in %s", list)
	} else {
		d.ReportAt(n.Pos, "commas make a list only inside brackets; write %s", list)
	}
	return true
}
