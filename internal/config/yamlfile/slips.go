package yamlfile

import (
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml/token"
)

// reportLoneStars runs before the parser, which would take whatever follows a * for the name of an anchor.
func (d *Document) reportLoneStars(tokens token.Tokens) (found bool) {
	for i, t := range tokens {
		if t.Type != token.AliasType {
			continue
		}
		if i+1 == len(tokens) || tokens[i+1].Position.Line > t.Position.Line || !isPlain(tokens[i+1]) {
			d.ReportAt(posOf(t), `YAML reads a bare * as an alias, not a wildcard; write the exact name, or "*" in quotes for the character itself`)
			found = true
		}
	}
	return found
}

// reportVariable finds an unquoted ${NAME} inside brackets, on the line that the parser refused.
func (d *Document) reportVariable(tokens token.Tokens, line int) bool {
	brackets := 0
	for i, t := range tokens {
		switch t.Type {
		case token.MappingStartType, token.SequenceStartType:
			brackets++
		case token.MappingEndType, token.SequenceEndType:
			brackets--
		}
		if brackets <= 0 || t.Position.Line != line || !isPlain(t) {
			continue
		}
		split := strings.HasSuffix(t.Value, "$") && i+1 < len(tokens) && tokens[i+1].Type == token.MappingStartType
		if split || strings.Contains(t.Value, "${") {
			_, name, _ := strings.Cut(t.Value, "${")
			if split && i+2 < len(tokens) {
				name = tokens[i+2].Value
			}
			// Only the variables that a file may hold have a dot.
			if name, _, _ = strings.Cut(name, "}"); strings.Contains(name, ".") {
				d.ReportAt(posOf(t), "inside { } or [ ], YAML takes a variable's braces for its own; put quotes around the whole value")
			} else {
				d.ReportAt(posOf(t), "%s", NoVariables)
			}
			return true
		}
	}
	return false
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
	return text != "" && strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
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
