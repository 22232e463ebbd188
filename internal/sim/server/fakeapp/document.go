package fakeapp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"

	"github.com/cutover/cutover/internal/config"
)

// maxArrayLength keeps a path such as $[99999999] from exhausting the memory.
const maxArrayLength = 10_000

// node is a value in a JSON document that is being built. It gains members and items as JSONPath queries select them.
type node struct {
	members map[string]*node
	items   []*node
	// fromEnd is set if a path has a negative index into the items. Extra items must then go at the front, so that the
	// index still selects the same item.
	fromEnd bool
	// wants are the comparisons that this value must pass. literal is the JSON that a filter expects it to equal.
	wants   []config.JSONCheck
	literal string
}

// document builds JSON that passes the given JSON checks. Their variables must already be filled in.
func document(wants []config.JSONCheck) string {
	root := &node{}
	// Wildcards go last, so that they also cover what the other paths add.
	for _, wild := range []bool{false, true} {
		for _, want := range wants {
			if strings.Contains(want.Path, "*") == wild && (want.Exists == nil || *want.Exists) {
				for _, n := range root.ensurePath(want.Path) {
					n.wants = append(n.wants, want)
				}
			}
		}
	}
	if root.members == nil && root.items == nil && root.wants == nil {
		return "{}"
	}
	return root.text()
}

func (n *node) ensurePath(path string) []*node {
	parsed, err := jsonpath.Parse(path)
	if err != nil {
		return nil
	}
	reached := []*node{n}
	for _, segment := range parsed.Query().Segments() {
		var next []*node
		for _, parent := range reached {
			for _, selector := range segment.Selectors() {
				next = append(next, parent.step(selector)...)
			}
		}
		reached = next
	}
	return reached
}

func (n *node) step(selector spec.Selector) []*node {
	switch selector := selector.(type) {
	case spec.Name:
		return []*node{n.member(string(selector))}
	case spec.Index:
		return n.item(int(selector))
	case spec.SliceSelector:
		n.item(selector.Start())
		from, to := selector.Bounds(len(n.items))
		if selector.Step() < 0 {
			from, to = from+1, to+1
		}
		return n.items[min(from, to):to]
	case *spec.FilterSelector:
		return []*node{n.filtered(selector)}
	}
	if n.members != nil {
		return slices.Collect(maps.Values(n.members))
	}
	n.item(0)
	return n.items
}

func (n *node) member(name string) *node {
	if n.members == nil {
		n.members = map[string]*node{}
	}
	if n.members[name] == nil {
		n.members[name] = &node{}
	}
	return n.members[name]
}

func (n *node) item(index int) []*node {
	length := max(index+1, -index)
	if length > maxArrayLength {
		return nil
	}
	n.fromEnd = n.fromEnd || index < 0
	for len(n.items) < length {
		n.items = append(n.items, &node{})
	}
	return []*node{n.items[(index+len(n.items))%len(n.items)]}
}

var comparison = regexp.MustCompile(`^@(\S*) (==|!=|<=|>=|<|>) (.+)$`)

// filtered finds or adds an item that passes a filter. It understands comparisons with a literal, and tests that a
// member exists. The JSONPath library doesn't export an expression's parts, so they are parsed from its text.
func (n *node) filtered(filter *spec.FilterSelector) *node {
	for _, item := range n.items {
		if filter.Eval(decode(item.text()), nil) {
			return item
		}
	}
	item := &node{}
	n.items = append(n.items, item)
	first, _, _ := strings.Cut(filter.String()[1:], " || ")
	for term := range strings.SplitSeq(first, " && ") {
		term = strings.Trim(term, "()")
		parts := comparison.FindStringSubmatch(term)
		if parts == nil {
			if path, isTest := strings.CutPrefix(term, "@"); isTest {
				item.ensurePath("$" + path)
			}
			continue
		}
		literal := parts[3]
		if bound, err := strconv.ParseFloat(literal, 64); err == nil && (parts[2] == "<" || parts[2] == ">") {
			literal = strconv.FormatFloat(bound+map[string]float64{"<": -1, ">": 1}[parts[2]], 'f', -1, 64)
		}
		for _, place := range item.ensurePath("$" + parts[1]) {
			if parts[2] == "!=" {
				place.wants = append(place.wants, config.JSONCheck{NotEquals: new(strings.Trim(literal, `"`))})
			} else if json.Valid([]byte(literal)) {
				place.literal = literal
			}
		}
	}
	return item
}

// decode parses JSON into the untyped form that the JSONPath library takes.
func decode(text string) (value any) {
	_ = json.Unmarshal([]byte(text), &value) // Invalid JSON gives nil, in which a path selects nothing.
	return value
}

func (n *node) text() string {
	var parts []string
	for _, want := range n.wants {
		if want.Contains != "" && n.members != nil {
			n.member(want.Contains)
		} else if want.Contains != "" && n.items != nil {
			parts = append(parts, valueOf(want.Contains))
		}
	}
	switch {
	case n.members != nil:
		for _, name := range slices.Sorted(maps.Keys(n.members)) {
			parts = append(parts, quote(name)+":"+n.members[name].text())
		}
		return "{" + strings.Join(parts, ",") + "}"
	case n.items != nil:
		at := 0
		if n.fromEnd {
			at = len(parts)
		}
		for i, item := range n.items {
			parts = slices.Insert(parts, at+i, item.text())
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	return cmp.Or(n.literal, scalar(n.wants))
}

func scalar(wants []config.JSONCheck) string {
	var (
		constraints textConstraints
		others      []string
		least, most []float64
	)
	for _, want := range wants {
		if want.Equals != nil {
			return valueOf(*want.Equals)
		}
		if want.NotEquals != nil {
			others = append(others, *want.NotEquals)
		}
		constraints.add(want.Contains, want.Matches)
		if bound, err := strconv.ParseFloat(strings.TrimSpace(want.AtLeast), 64); err == nil {
			least = append(least, bound)
		}
		if bound, err := strconv.ParseFloat(strings.TrimSpace(want.AtMost), 64); err == nil {
			most = append(most, bound)
		}
	}
	var candidates []string
	for n := range len(others) + 1 {
		switch step := float64(n); {
		case len(least) > 0:
			candidates = append(candidates, strconv.FormatFloat(slices.Max(least)+step, 'f', -1, 64))
		case len(most) > 0:
			candidates = append(candidates, strconv.FormatFloat(slices.Min(most)-step, 'f', -1, 64))
		default:
			candidates = append(candidates, constraints.text(filler+strings.Repeat("-", n), n+1))
		}
	}
	chosen := candidates[max(0, slices.IndexFunc(candidates, func(text string) bool { return !slices.Contains(others, text) }))]
	if len(least)+len(most) > 0 {
		return chosen
	}
	return quote(chosen)
}

// valueOf returns a text unchanged if it is a JSON number, boolean, null, array or object, and otherwise quotes it as a
// JSON string.
func valueOf(text string) string {
	if json.Valid([]byte(text)) && !strings.HasPrefix(text, `"`) && text == strings.TrimSpace(text) {
		return text
	}
	return quote(text)
}

func quote(text string) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	return strings.TrimSpace(out.String())
}
