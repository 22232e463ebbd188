package smoke

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/theory/jsonpath"

	"github.com/cutover/cutover/internal/config"
)

// comparison is one operator of a config.JSONCheck, such as equals, with its operand.
type comparison struct {
	verb, operand string
	show          func(string) string
	escape        escaper
	holds         func(n node, operand string) bool
}

func comparisonsOf(j config.JSONCheck) []comparison {
	var all []comparison
	if j.Equals != nil {
		all = append(all, comparison{"equal to", *j.Equals, quote, verbatim, node.equals})
	}
	if j.NotEquals != nil {
		all = append(all, comparison{"not equal to", *j.NotEquals, quote, verbatim, func(n node, operand string) bool { return !n.equals(operand) }})
	}
	for _, c := range []comparison{
		{"containing", j.Contains, quote, verbatim, node.contains},
		{"matching", j.Matches, quotePattern, inRegex, func(n node, operand string) bool {
			matched, err := regexp.MatchString(operand, n.text())
			return err == nil && matched
		}},
		{"at least", j.AtLeast, strings.TrimSpace, verbatim, func(n node, operand string) bool {
			order, ok := n.compare(operand)
			return ok && order >= 0
		}},
		{"at most", j.AtMost, strings.TrimSpace, verbatim, func(n node, operand string) bool {
			order, ok := n.compare(operand)
			return ok && order <= 0
		}},
	} {
		if c.operand != "" {
			all = append(all, c)
		}
	}
	return all
}

func jsonConditions(j config.JSONCheck, variables Variables) ([]condition, error) {
	path, err := jsonpath.Parse(j.Path)
	if err != nil {
		return nil, err
	}
	// every builds a condition that must hold for each selected value. Unless noneWanted is set, the path must select a value.
	every := func(wanted string, noneWanted bool, holds func(node, values) bool) condition {
		return condition{wanted, func(r *response, v values) *message {
			count, mismatch := r.eachJSON(path, func(n node) *message {
				if holds(n, v) {
					return nil
				}
				return r.showNode(n)
			})
			if mismatch == nil && count == 0 && !noneWanted {
				return new(r.excerpt().withPrefix("nothing there, in "))
			}
			return mismatch
		}}
	}
	if j.Exists != nil && !*j.Exists {
		return []condition{every("nothing at "+j.Path, true, func(node, values) bool { return false })}, nil
	}
	var conditions []condition
	for _, c := range comparisonsOf(j) {
		wanted := fmt.Sprintf("%s %s %s", j.Path, c.verb, c.show(variables.show(c.operand)))
		conditions = append(conditions, every(wanted, false, func(n node, v values) bool { return c.holds(n, v.fill(c.operand, c.escape)) }))
	}
	if len(conditions) == 0 {
		conditions = append(conditions, every("a value at "+j.Path, false, func(node, values) bool { return true }))
	}
	return conditions, nil
}
