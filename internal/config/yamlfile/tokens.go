package yamlfile

import (
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

// tokenize returns the tokens of the file's one document, mended where the library departs from YAML.
func (d *Document) tokenize(text string) (token.Tokens, bool) {
	if d.reportTabIndents(text) {
		return nil, false
	}
	// The lexer drops some tabs, and the text after others, so it never sees one.
	spaced := strings.ReplaceAll(text, "\t", " ")
	all := lexer.Tokenize(spaced)
	if spaced != text {
		d.reportTabsInValues(all, text)
	}
	tokens := joinAtColons(d.firstDocument(all))
	mendColumns(tokens, strings.Split(spaced, "\n"))
	return fillEmptyItems(tokens), true
}

// reportTabIndents reports each line that is indented with a tab, and whether there was one.
func (d *Document) reportTabIndents(text string) (found bool) {
	number := 0
	for line := range strings.Lines(text) {
		number++
		rest := strings.TrimLeft(line, " ")
		if content := strings.TrimSpace(rest); content != "" && content[0] != '#' && rest[0] == '\t' {
			d.ReportAt(Pos{number, len(line) - len(rest) + 1}, "this line is indented with a tab; YAML needs spaces")
			found = true
		}
	}
	return found
}

// reportTabsInValues finds the values that hold a tab: only they change when tabs get wider.
func (d *Document) reportTabsInValues(tokens token.Tokens, text string) {
	wide := lexer.Tokenize(strings.ReplaceAll(text, "\t", "  "))
	for i, t := range tokens[:min(len(tokens), len(wide))] {
		if t.Type != token.CommentType && t.Value != wide[i].Value {
			d.ReportAt(posOf(t), `this value has a tab in it; remove it, or write it as \t inside double quotes`)
		}
	}
}

// firstDocument returns the tokens of the first document that has any, without comments, directives or markers.
func (d *Document) firstDocument(all token.Tokens) token.Tokens {
	var (
		kept          = make(token.Tokens, 0, len(all))
		end           *token.Token
		directiveLine int
	)
	for _, t := range all {
		switch {
		case t.Type == token.CommentType || t.Position.Line == directiveLine:
		case t.Type == token.DirectiveType && len(kept) == 0:
			directiveLine = t.Position.Line
		case t.Type == token.DocumentHeaderType || t.Type == token.DocumentEndType:
			if len(kept) > 0 {
				end = t
			}
		case end != nil:
			d.ReportAt(posOf(end), "a second YAML document starts here; remove the %q and join the two", end.Value)
			return kept
		default:
			kept = append(kept, t)
		}
	}
	return kept
}

// joinAtColons undoes the lexer's split of {roles: [arn:aws:...]}. A colon with no space after it is only text.
func joinAtColons(tokens token.Tokens) token.Tokens {
	kept := tokens[:0]
	for _, t := range tokens {
		if n := len(kept); n >= 2 && kept[n-1].Type == token.MappingValueType && isPlain(kept[n-2]) && isPlain(t) &&
			strings.HasPrefix(t.Origin, t.Value) && t.Position.Line == kept[n-1].Position.Line {
			kept[n-2] = token.String(kept[n-2].Value+":"+t.Value, kept[n-2].Origin+":"+t.Origin, kept[n-2].Position)
			kept = kept[:n-1]
			continue
		}
		kept = append(kept, t)
	}
	return kept
}

func isPlain(t *token.Token) bool {
	return t.Indicator == token.NotIndicator && t.Type != token.InvalidType && t.Type != token.MergeKeyType
}

// mendColumns moves back the values that the lexer places too far right, by the spaces that end their line.
func mendColumns(tokens token.Tokens, lines []string) {
	for i, t := range tokens {
		number := t.Position.Line
		endsLine := i+1 == len(tokens) || tokens[i+1].Position.Line > number
		if !endsLine || !isPlain(t) || number < 1 || number > len(lines) {
			continue
		}
		if line := lines[number-1]; strings.HasSuffix(line, " ") && !strings.Contains(line, "#") {
			if before, found := strings.CutSuffix(strings.TrimRight(line, " "), t.Value); found {
				t.Position.Column = utf8.RuneCountInString(before) + 1
			}
		}
	}
}

// fillEmptyItems writes null after each lone dash, or the parser would take the next key for its value.
func fillEmptyItems(tokens token.Tokens) token.Tokens {
	filled := make(token.Tokens, 0, len(tokens))
	for i, t := range tokens {
		filled = append(filled, t)
		if t.Type == token.SequenceEntryType && (i+1 == len(tokens) || endsEmptyValue(tokens[i+1], t, posOf(t))) {
			pos := *t.Position
			pos.Column++
			filled = append(filled, token.New("null", " null", &pos))
		}
	}
	return filled
}
