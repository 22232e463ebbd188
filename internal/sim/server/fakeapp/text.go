package fakeapp

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// filler stands wherever any text will do.
const filler = "simulated"

// textNeeds is what one text must contain and match.
type textNeeds struct{ pieces, patterns []string }

func (t *textNeeds) add(piece, pattern string) {
	if piece != "" {
		t.pieces = append(t.pieces, piece)
	}
	if pattern != "" {
		t.patterns = append(t.patterns, pattern)
	}
}

func (t textNeeds) metBy(text string) bool {
	return !slices.ContainsFunc(t.pieces, func(piece string) bool { return !strings.Contains(text, piece) }) &&
		!slices.ContainsFunc(t.patterns, func(pattern string) bool {
			matched, _ := regexp.MatchString(pattern, text) // a wrong pattern matches nothing
			return !matched
		})
}

// parts are texts that each meet one need. A pattern that is tied to an end of the text has its part there.
func (t textNeeds) parts(n int) []string {
	parts, last := slices.Clone(t.pieces), []string{}
	for _, pattern := range t.patterns {
		switch part := Sample(pattern, n); {
		case strings.HasPrefix(pattern, "^"):
			parts = slices.Insert(parts, 0, part)
		case strings.HasSuffix(pattern, "$"):
			last = append(last, part)
		default:
			parts = append(parts, part)
		}
	}
	return append(parts, last...)
}

// text returns the plain text if that meets the needs, and else its best attempt.
func (t textNeeds) text(plain string, n int) string {
	parts := t.parts(n)
	candidates := slices.Concat([]string{plain, strings.Join(parts, " "), strings.Join(parts, "")}, parts)
	// A pattern with a free middle, such as ^<html>.*</html>$, takes the other parts there.
	for i, part := range parts {
		others := strings.Join(slices.Delete(slices.Clone(parts), i, i+1), " ")
		for at := range len(part) {
			candidates = append(candidates, part[:at]+others+part[at:])
		}
	}
	if i := slices.IndexFunc(candidates, t.metBy); i >= 0 {
		return candidates[i]
	}
	return candidates[1]
}

// within adds to a JSON object or array what it lacks of the needs. The additions go first in an
// object, where a later member of the same name wins, and last in an array.
func (t textNeeds) within(document string) string {
	if t.metBy(document) || !strings.ContainsAny(document[:1], "{[") {
		return document
	}
	for i, part := range t.parts(1) {
		if strings.Contains(document, part) {
			continue
		}
		for _, form := range []string{`%[2]s`, `%[2]s0`, `%[2]s:0`, `%[2]s"`, `"%[2]s`, `"%[2]s"`, `"note%d":%s`, `"note%d":"%s"`} {
			addition := fmt.Sprintf(form, i+1, part)
			grown := "{" + addition + "," + document[1:]
			if document == "{}" {
				grown = "{" + addition + "}"
			} else if document[0] == '[' {
				grown = document[:len(document)-1] + ",{" + addition + "}]"
			}
			if json.Valid([]byte(grown)) {
				document = grown
				break
			}
		}
	}
	return document
}
