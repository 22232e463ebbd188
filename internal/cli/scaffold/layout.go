package scaffold

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cutover/cutover/internal/config/yamlfile"
)

// layout is a file's text, split at the places where new lines are inserted. Writing the file out again from a syntax tree
// would lose its formatting.
type layout struct {
	style
	// Top-level keys go between before and services, and new services between services and after.
	before, services, after string
	// empty is set if the file has no service.
	empty bool
}

var (
	linePattern = regexp.MustCompile(`[^\r\n]*(\r\n|\r|\n)|[^\r\n]+`)
	// servicesKey captures the key, and any value on its line that stands for no services.
	servicesKey = regexp.MustCompile(`^( *["']?services["']?[ \t]*:(?:[ \t]+&\S+)?[ \t]*)(\{[ \t]*\}|\[[ \t]*\]|~|null|Null|NULL)?[ \t]*(?:#[^\r\n]*)?[\r\n]*$`)
	endMarker   = regexp.MustCompile(`^(\.\.\.|---)(\s|$)`)

	errNotBlock = errors.New("its services are JSON, in braces or an alias, and not indented lines under services")
)

func layoutOf(text string, root *yamlfile.Node) (*layout, error) {
	switch {
	case !utf8.ValidString(text):
		return nil, errors.New("it is not in UTF-8")
	case root == nil || root.Kind != yamlfile.Mapping && root.Kind != yamlfile.Null:
		return nil, errNotBlock
	}
	body := strings.TrimLeft(text, "\uFEFF")
	bom := text[:len(text)-len(body)]
	lines := linePattern.FindAllString(body, -1)
	l := &layout{style: plainStyle}
	if len(lines) > 0 && lineEndOf(lines[0]) != "" {
		l.lineEnd = lineEndOf(lines[0])
	}
	first := slices.IndexFunc(lines, func(s string) bool { return hasContent(s) && !endMarker.MatchString(s) && s[0] != '%' })
	if first >= 0 {
		if strings.HasPrefix(strings.TrimSpace(lines[first]), "{") {
			return nil, errNotBlock
		}
		l.margin = indentOf(lines[first])
		l.detectStep(lines[first:])
	}

	i := slices.IndexFunc(root.Pairs, func(p yamlfile.Pair) bool { return p.Key == "services" })
	if i < 0 {
		end := len(lines)
		if first >= 0 {
			if n := slices.IndexFunc(lines[first:], endMarker.MatchString); n >= 0 {
				end = first + n
			}
		}
		l.before, l.after = bom+l.joinLines(lines[:end]), strings.Join(lines[end:], "")
		l.services, l.empty = l.render([]line{{0, "services:"}}), true
		return l, nil
	}
	key := root.Pairs[i].Pos.Line - 1
	parts := servicesKey.FindStringSubmatch(lines[key])
	if parts == nil || indentOf(lines[key]) != l.margin {
		return nil, errNotBlock
	}
	if parts[2] != "" {
		// An empty value such as {} cannot stay beside new services, so it is kept as a comment.
		lines[key] = parts[1] + "# " + lines[key][len(parts[1]):]
	}
	start, end := l.lineRange(lines, key)
	inside := lines[key+1 : end]
	if n := slices.IndexFunc(inside, hasContent); n < 0 {
		l.empty = true
	} else if strings.ContainsAny(strings.TrimSpace(inside[n])[:1], "{*") {
		return nil, errNotBlock
	}
	l.detectStep(inside)
	l.before, l.services, l.after = bom+strings.Join(lines[:start], ""), l.joinLines(lines[start:end]), strings.Join(lines[end:], "")
	return l, nil
}

// lineRange returns the lines of a top-level key: from the comments just above it to the last line that is indented below it.
func (l *layout) lineRange(lines []string, key int) (start, end int) {
	for start = key; start > 0 && indentOf(lines[start-1]) == l.margin && strings.HasPrefix(lines[start-1][l.margin:], "#"); {
		start--
	}
	if start == 0 {
		// Comments at the top of the file must stay there, because an editor looks there for its settings.
		start = key
	}
	end = key + 1
	for i := end; i < len(lines); i++ {
		if indented := indentOf(lines[i]) > l.margin; !indented && hasContent(lines[i]) {
			break
		} else if indented && strings.TrimSpace(lines[i]) != "" {
			end = i + 1
		}
	}
	return start, end
}

// detectStep sets the indentation step from the first indented line.
func (l *layout) detectStep(lines []string) {
	if i := slices.IndexFunc(lines, func(s string) bool { return hasContent(s) && indentOf(s) > l.margin }); i >= 0 {
		l.step = indentOf(lines[i]) - l.margin
	}
}

// joinLines joins lines, and adds a line ending to the last line if it has none.
func (l *layout) joinLines(lines []string) string {
	text := strings.Join(lines, "")
	if text != "" && lineEndOf(text) == "" {
		text += l.lineEnd
	}
	return text
}

func (l *layout) insert(top, services []line) string {
	if !l.empty && len(services) > 0 {
		services = slices.Concat([]line{{}}, services)
	}
	return l.before + l.render(top) + l.services + l.render(indent(services)) + l.after
}

func lineEndOf(text string) string { return text[len(strings.TrimRight(text, "\r\n")):] }

func indentOf(text string) int { return len(text) - len(strings.TrimLeft(text, " ")) }

func hasContent(text string) bool {
	text = strings.TrimSpace(text)
	return text != "" && text[0] != '#'
}
