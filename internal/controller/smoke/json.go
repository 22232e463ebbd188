package smoke

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"
)

// These limits are needed because decoded JSON can take forty times the memory of its text, and a descendant selector's work
// grows with the depth.
const (
	maxJSONValues  = 50_000
	maxJSONObjects = 10_000
	maxJSONDepth   = 100
)

// node is a JSON value, in the form that encoding/json and the JSONPath library use.
type node struct{ value any }

// parseJSON returns the parsed document, or else a phrase that says what is wrong with the text.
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

// text returns a string's content, or any other value as JSON.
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

// number parses a JSON number with enough precision to tell 64-bit ids apart.
func number(text string) (*big.Float, bool) {
	const longest, bits = 100, 512
	if len(text) > longest || !json.Valid([]byte(text)) {
		return nil, false
	}
	parsed, _, err := big.ParseFloat(text, 10, bits, big.ToNearestEven)
	return parsed, err == nil
}

// equals compares the node with text, which it parses as a value of the node's own type.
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
