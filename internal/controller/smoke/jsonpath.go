package smoke

import (
	"fmt"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"
)

// maxJSONSteps bounds a path such as $..*..*, whose work multiplies with each segment.
const maxJSONSteps = 1_000_000

// eachJSON calls visit for each value that a path selects, until visit returns a mismatch. count is the number of values
// visited.
func (r *response) eachJSON(path *jsonpath.Path, visit func(node) *message) (count int, mismatch *message) {
	if r.partial {
		return 0, &message{prefix: "a body of over 1 MB, too much to read as JSON"}
	}
	if !r.parsed {
		r.document, r.jsonProblem = parseJSON(r.body)
		r.parsed = true
	}
	if r.jsonProblem != "" {
		return 0, new(r.excerpt().withPrefix(r.jsonProblem + " in "))
	}
	w := walk{root: r.document, visit: visit}
	mismatch = w.from(r.document, path.Query().Segments())
	return w.count, mismatch
}

// walk applies the JSONPath library's selectors depth first. The library's own Select builds every list of nodes in full, and
// copies it again at each level of a descendant segment.
type walk struct {
	root         node
	visit        func(node) *message
	count, steps int
}

func (w *walk) from(n node, segments []*spec.Segment) *message {
	if w.steps++; w.steps > maxJSONSteps {
		return &message{prefix: fmt.Sprintf("JSON that takes the path over %d steps", maxJSONSteps)}
	}
	if len(segments) == 0 {
		w.count++
		return w.visit(n)
	}
	for _, selector := range segments[0].Selectors() {
		if mismatch := w.intoChildren(selector, n, segments[1:]); mismatch != nil {
			return mismatch
		}
	}
	if segments[0].IsDescendant() {
		return w.intoChildren(spec.Wildcard(), n, segments)
	}
	return nil
}

// intoChildren continues the walk from each child of n that the selector selects.
func (w *walk) intoChildren(selector spec.Selector, n node, segments []*spec.Segment) *message {
	for _, child := range selector.Select(n.value, w.root.value) {
		if mismatch := w.from(node{child}, segments); mismatch != nil {
			return mismatch
		}
	}
	return nil
}
