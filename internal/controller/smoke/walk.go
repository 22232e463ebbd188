package smoke

import (
	"fmt"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"
)

// maxJSONSteps bounds a path such as $..*..*, whose work multiplies with each segment.
const maxJSONSteps = 1_000_000

// eachJSON shows visit the values that a path selects, until it objects to one. count is how many it saw.
func (r *response) eachJSON(path *jsonpath.Path, visit func(node) *remark) (count int, instead *remark) {
	if r.partial {
		return 0, &remark{words: "a body of over 1 MB, too much to read as JSON"}
	}
	if !r.parsed {
		r.document, r.jsonProblem = parseJSON(r.body)
		r.parsed = true
	}
	if r.jsonProblem != "" {
		return 0, new(r.excerpt().after(r.jsonProblem + " in "))
	}
	w := walk{root: r.document, visit: visit}
	instead = w.from(r.document, path.Query().Segments())
	return w.count, instead
}

// walk applies the library's selectors depth first. Its own Select builds every list of nodes whole, and copies it
// again at each level of a descendant segment.
type walk struct {
	root         node
	visit        func(node) *remark
	count, steps int
}

func (w *walk) from(n node, segments []*spec.Segment) *remark {
	if w.steps++; w.steps > maxJSONSteps {
		return &remark{words: fmt.Sprintf("JSON that takes the path over %d steps", maxJSONSteps)}
	}
	if len(segments) == 0 {
		w.count++
		return w.visit(n)
	}
	for _, selector := range segments[0].Selectors() {
		if instead := w.among(selector, n, segments[1:]); instead != nil {
			return instead
		}
	}
	if segments[0].IsDescendant() {
		return w.among(spec.Wildcard(), n, segments)
	}
	return nil
}

// among walks on from each child of n that the selector takes.
func (w *walk) among(selector spec.Selector, n node, segments []*spec.Segment) *remark {
	for _, child := range selector.Select(n.value, w.root.value) {
		if instead := w.from(node{child}, segments); instead != nil {
			return instead
		}
	}
	return nil
}
