package config

import (
	"encoding/json"
	"regexp/syntax"
	"strconv"
	"strings"

	"github.com/theory/jsonpath"

	"github.com/cutover/cutover/internal/config/vars"
	"github.com/cutover/cutover/internal/config/yamlfile"
)

// validateExpectations validates the keys that say what a response or a Lambda function's reply must be.
func (l *loader) validateExpectations(c *Check) {
	if l.Has(&c.Status) && len(c.Status) == 0 {
		l.Reportf(&c.Status, "status lists no code; add one, or remove the key to accept any 2xx")
	}
	l.fillPlaceholders(&c.BodyContains)
	if pattern, ok := l.fillPlaceholders(&c.BodyMatches); ok {
		l.validateRegex(l.Pos(&c.BodyMatches), pattern)
	}
	for i := range c.JSON {
		l.validateJSONCheck(&c.JSON[i])
	}
	if l.Has(&c.MaxLatency) && (c.MaxLatency < minLatency || Duration(c.MaxLatency) > MaxCheckTimeout) {
		l.Reportf(&c.MaxLatency, "max_latency is %s; write from %s to %s", c.MaxLatency, minLatency, MaxCheckTimeout)
	}
}

func (l *loader) validateJSONCheck(j *JSONCheck) {
	if !l.Has(j) {
		return
	}
	if l.Missing(&j.Path) {
		l.Reportf(j, `this comparison lacks "path"; add a JSONPath, such as "path: $.status"`)
	} else if l.Has(&j.Path) {
		l.validateJSONPath(l.Pos(&j.Path), j.Path)
	}
	l.fillPlaceholders(j.Equals)
	l.fillPlaceholders(j.NotEquals)
	l.fillPlaceholders(&j.Contains)
	if pattern, ok := l.fillPlaceholders(&j.Matches); ok {
		l.validateRegex(l.Pos(&j.Matches), pattern)
	}
	lower, hasLower := l.validateBound(&j.AtLeast)
	upper, hasUpper := l.validateBound(&j.AtMost)
	if hasLower && hasUpper && lower > upper {
		l.Reportf(&j.AtMost, "no number is at least %s and at most %s; correct one", j.AtLeast, j.AtMost)
	}
	if compares := *j != (JSONCheck{Path: j.Path, Exists: j.Exists}); compares && l.Has(j.Exists) && !*j.Exists {
		l.Reportf(j.Exists, `"exists: false" leaves nothing to compare; remove it, or the comparison`)
	}
}

// validateBound validates at_least or at_most. known is false if the field is absent or invalid, or depends on a variable.
func (l *loader) validateBound(field *string) (limit float64, known bool) {
	text, ok := l.fillPlaceholders(field)
	if !ok {
		return 0, false
	}
	limit, err := strconv.ParseFloat(text, 64)
	if err != nil || !json.Valid([]byte(text)) {
		l.Reportf(field, "%s is not a number; write one as JSON does, such as 3 or 0.5", quote(*field))
		return 0, false
	}
	return limit, text == *field
}

func (l *loader) validateRegex(pos yamlfile.Pos, pattern string) {
	// Parsing is enough. Compiling would find no more mistakes, and would expand every repetition.
	if _, err := syntax.Parse(pattern, syntax.Perl); err != nil {
		l.ReportAt(pos, "this is not a regular expression in Go's syntax: %s", quote(strings.TrimPrefix(err.Error(), "error parsing regexp: ")))
	}
}

func (l *loader) validateJSONPath(pos yamlfile.Pos, path string) {
	if !l.validateNoVariables(pos, path) {
		return
	}
	if !strings.HasPrefix(path, "$") {
		l.ReportAt(pos, "a JSONPath starts with $; write %s", quote("$."+strings.TrimPrefix(path, ".")))
	} else if _, err := jsonpath.Parse(path); err != nil {
		l.ReportAt(pos, "%s is not a JSONPath: %s", quote(path), quote(strings.TrimPrefix(err.Error(), "jsonpath: ")))
	}
}

// validateNoVariables reports a variable in a text whose variables are never filled in. It returns true if there is none.
func (l *loader) validateNoVariables(pos yamlfile.Pos, text string) bool {
	refs, _ := vars.Refs(text)
	if len(refs) > 0 {
		l.ReportAt(pos, "%s is not filled in here; select the value without it, and use the variable in a comparison", quote(refs[0].String()))
	}
	return len(refs) == 0
}

func (l *loader) validateCaptures(c *Check) {
	for _, p := range l.Entries(&c.Capture) {
		if !variableName.allows(p.Key) {
			l.ReportAt(p.Pos, "%s", variableName.errorMessage(p.Key))
		}
		capture := c.Capture[p.Key]
		switch key, pos := l.exactlyOneKey(p, []string{"json", "header", "regex"}); key {
		case "json":
			l.validateJSONPath(pos, capture.JSON)
		case "header":
			if !headerName.allows(capture.Header) {
				l.ReportAt(pos, "%s", headerName.errorMessage(capture.Header))
			}
		case "regex":
			if capture.Regex == "" {
				l.ReportAt(pos, "regex is empty; write a pattern whose first group is the value")
			} else if l.validateNoVariables(pos, capture.Regex) {
				l.validateRegex(pos, capture.Regex)
			}
		}
	}
}

// exactlyOneKey reports a map entry that does not have exactly one of the keys. It returns that key, if its value is a scalar.
// The entry may also have the keys in others.
func (l *loader) exactlyOneKey(entry yamlfile.Pair, keys []string, others ...string) (key string, pos yamlfile.Pos) {
	given, unknown := 0, len(entry.Value.Pairs)
	for _, other := range others {
		if entry.Value.Get(other) != nil {
			unknown--
		}
	}
	for _, k := range keys {
		if n := entry.Value.Get(k); n != nil {
			given++
			if n.Kind == yamlfile.Scalar {
				key, pos = k, n.Pos
			}
		}
	}
	// An unknown key has already been reported, and may be a misspelling of the missing key.
	if given > 1 || given == 0 && unknown == 0 && entry.Value.Kind == yamlfile.Mapping {
		l.ReportAt(entry.Pos, "%s needs exactly one of %s", quote(entry.Key), strings.Join(keys, ", "))
		return "", pos
	}
	return key, pos
}
