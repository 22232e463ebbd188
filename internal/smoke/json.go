package smoke

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/theory/jsonpath"

	"github.com/cutover/cutover/internal/config"
)

// Decoded JSON can take forty times the room of its text, and a descendant selector's work grows with the depth.
const (
	maxJSONValues  = 50_000
	maxJSONObjects = 10_000
	maxJSONDepth   = 100
)

// node is a JSON value, as encoding/json and the JSONPath library hold one.
type node struct{ value any }

// parseJSON returns a document, or else words for what the text is.
func parseJSON(text []byte) (document node, problem string) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if !utf8.Valid(text) {
		return node{}, "invalid UTF-8"
	}
	if !json.Valid(text) {
		return node{}, "invalid JSON"
	}
	count, objects, depth, inString := 0, 0, 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == ',':
			count++
		case c == '{':
			count, objects, depth = count+1, objects+1, depth+1
		case c == '[':
			count, depth = count+1, depth+1
		case c == ']' || c == '}':
			depth--
		}
		if count > maxJSONValues || objects > maxJSONObjects || depth > maxJSONDepth {
			return node{}, fmt.Sprintf("JSON of over %d values, %d objects or %d levels", maxJSONValues, maxJSONObjects, maxJSONDepth)
		}
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&document.value) != nil {
		return node{}, "invalid JSON"
	}
	return document, ""
}

func (n node) scalar() bool {
	switch n.value.(type) {
	case string, json.Number, bool:
		return true
	}
	return false
}

// text is a string's content, and anything else as JSON.
func (n node) text() string {
	if text, ok := n.value.(string); ok {
		return text
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(n.value) // it was decoded from JSON
	return strings.TrimSpace(out.String())
}

// number reads a JSON number exactly enough to tell 64-bit ids apart.
func number(text string) (*big.Float, bool) {
	const longest, bits = 100, 512
	if len(text) > longest || !json.Valid([]byte(text)) {
		return nil, false
	}
	parsed, _, err := big.ParseFloat(text, 10, bits, big.ToNearestEven)
	return parsed, err == nil
}

// equals reads text as the node's own kind.
func (n node) equals(text string) bool {
	if own, ok := n.value.(string); ok {
		return own == text
	}
	other, problem := parseJSON([]byte(text))
	if _, ok := n.value.(bool); ok {
		return strings.EqualFold(n.text(), text)
	}
	return problem == "" && same(n.value, other.value)
}

func same(a, b any) bool {
	switch a := a.(type) {
	case json.Number:
		other, _ := b.(json.Number)
		order, ok := node{a}.compare(string(other))
		return a == other || ok && order == 0
	case []any:
		other, ok := b.([]any)
		return ok && slices.EqualFunc(a, other, same)
	case map[string]any:
		other, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, other, same)
	}
	return a == b
}

func (n node) compare(text string) (order int, ok bool) {
	own, ownOK := number(n.text())
	other, otherOK := number(text)
	if !ownOK || !otherOK {
		return 0, false
	}
	return own.Cmp(other), true
}

func (n node) contains(text string) bool {
	switch value := n.value.(type) {
	case string:
		return strings.Contains(value, text)
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return node{item}.equals(text) })
	case map[string]any:
		_, found := value[text]
		return found
	}
	return false
}

// comparison is one key of a config.JSONCheck.
type comparison struct {
	words, with string
	show        func(string) string
	escape      escaper
	holds       func(n node, with string) bool
}

func comparisonsOf(j config.JSONCheck) []comparison {
	var all []comparison
	if j.Equals != nil {
		all = append(all, comparison{"equal to", *j.Equals, quote, verbatim, node.equals})
	}
	if j.NotEquals != nil {
		all = append(all, comparison{"not equal to", *j.NotEquals, quote, verbatim, func(n node, with string) bool { return !n.equals(with) }})
	}
	for _, c := range []comparison{
		{"containing", j.Contains, quote, verbatim, node.contains},
		{"matching", j.Matches, quotePattern, inRegex, func(n node, with string) bool {
			matched, err := regexp.MatchString(with, n.text())
			return err == nil && matched
		}},
		{"at least", j.AtLeast, strings.TrimSpace, verbatim, func(n node, with string) bool {
			order, ok := n.compare(with)
			return ok && order >= 0
		}},
		{"at most", j.AtMost, strings.TrimSpace, verbatim, func(n node, with string) bool {
			order, ok := n.compare(with)
			return ok && order <= 0
		}},
	} {
		if c.with != "" {
			all = append(all, c)
		}
	}
	return all
}

func jsonConditions(j config.JSONCheck, facts Facts) ([]condition, error) {
	path, err := jsonpath.Parse(j.Path)
	if err != nil {
		return nil, err
	}
	// every asks that each selected value holds, and that there is one unless none is wanted.
	every := func(wanted string, noneWanted bool, holds func(node, values) bool) condition {
		return condition{wanted, func(r *response, v values) *remark {
			count, instead := r.eachJSON(path, func(n node) *remark {
				if holds(n, v) {
					return nil
				}
				return r.showNode(n)
			})
			if instead == nil && count == 0 && !noneWanted {
				return new(r.excerpt().after("nothing there, in "))
			}
			return instead
		}}
	}
	if j.Exists != nil && !*j.Exists {
		return []condition{every("nothing at "+j.Path, true, func(node, values) bool { return false })}, nil
	}
	var conditions []condition
	for _, c := range comparisonsOf(j) {
		wanted := fmt.Sprintf("%s %s %s", j.Path, c.words, c.show(facts.show(c.with)))
		conditions = append(conditions, every(wanted, false, func(n node, v values) bool { return c.holds(n, v.fill(c.with, c.escape)) }))
	}
	if len(conditions) == 0 {
		conditions = append(conditions, every("a value at "+j.Path, false, func(node, values) bool { return true }))
	}
	return conditions, nil
}
