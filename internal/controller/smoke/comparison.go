package smoke

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/theory/jsonpath"

	"github.com/cutover/cutover/internal/config"
)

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

func jsonConditions(j config.JSONCheck, facts Variables) ([]condition, error) {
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
