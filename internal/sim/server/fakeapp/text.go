package fakeapp

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// filler is used wherever a check accepts any text.
const filler = "simulated"

// textConstraints are the substrings that a text must contain, and the patterns that it must match.
type textConstraints struct{ substrings, patterns []string }

func (t *textConstraints) add(substring, pattern string) {
	if substring != "" {
		t.substrings = append(t.substrings, substring)
	}
	if pattern != "" {
		t.patterns = append(t.patterns, pattern)
	}
}

func (t textConstraints) metBy(text string) bool {
	return !slices.ContainsFunc(t.substrings, func(substring string) bool { return !strings.Contains(text, substring) }) &&
		!slices.ContainsFunc(t.patterns, func(pattern string) bool {
			matched, _ := regexp.MatchString(pattern, text) // An invalid pattern matches nothing.
			return !matched
		})
}

// parts returns one text for each constraint. The part for a pattern that is anchored to the start or the end comes
// first or last.
func (t textConstraints) parts(n int) []string {
	parts, last := slices.Clone(t.substrings), []string{}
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

// text returns plain if that meets the constraints. Otherwise it tries combinations of the parts, and returns its best
// attempt.
func (t textConstraints) text(plain string, n int) string {
	parts := t.parts(n)
	candidates := slices.Concat([]string{plain, strings.Join(parts, " "), strings.Join(parts, "")}, parts)
	// Also try the other parts inside each part, for patterns such as ^<html>.*</html>$.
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

// extendJSON adds to a JSON object or array whatever it lacks to meet the constraints. In an object the additions go
// first, so that an existing member of the same name wins. In an array they go last.
func (t textConstraints) extendJSON(document string) string {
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
