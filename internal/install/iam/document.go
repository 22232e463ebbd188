package iam

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Document is one IAM policy. It marshals to IAM's own JSON format.
type Document []statement

// statement is one IAM statement.
type statement struct {
	actions, resources []string
	conditions         []condition
	// notResources becomes NotResource. The resources are then anyResource, and are not written.
	notResources []string
	deny         bool
	// principal is set in a trust policy, which has no resources.
	principal string
}

type condition struct {
	operator, key string
	values        []string
}

func allow(resources []string, actions ...string) statement {
	return statement{actions: actions, resources: resources}
}

// when returns the statement with one more condition.
func (s statement) when(operator, key string, values ...string) statement {
	s.conditions = append(slices.Clip(s.conditions), condition{operator, key, values})
	return s
}

// on returns the same statement for other resources.
func (s statement) on(resources ...string) statement {
	s.resources = resources
	return s
}

// merge returns a document with the same effect as the statements, which names each resource once for each set of
// conditions. It drops a statement that has no resources, or a condition without values, because IAM refuses an empty list.
func merge(statements []statement) Document {
	type scope struct{ terms, resource string }
	actions, byTerms := map[scope][]string{}, map[string]statement{}
	for _, s := range statements {
		if slices.ContainsFunc(s.conditions, func(c condition) bool { return len(c.values) == 0 }) {
			continue
		}
		// The terms are all of a statement but its actions and resources.
		terms := statement{notResources: s.notResources, deny: s.deny}
		for _, c := range s.conditions {
			terms = terms.when(c.operator, c.key, sortedSet(c.values)...)
		}
		key := fmt.Sprint(terms)
		byTerms[key] = terms
		for _, resource := range sortedSet(s.resources) {
			actions[scope{key, resource}] = append(actions[scope{key, resource}], s.actions...)
		}
	}
	merged := map[string]statement{}
	for scope, allowed := range actions {
		s := byTerms[scope.terms]
		s.actions = sortedSet(allowed)
		key := strings.Join(s.actions, " ") + " if " + scope.terms
		merged[key] = s.on(append(merged[key].resources, scope.resource)...)
	}
	var all Document
	for _, key := range slices.Sorted(maps.Keys(merged)) {
		slices.Sort(merged[key].resources)
		all = append(all, merged[key])
	}
	return all
}

// roomFor returns how many of the statement's resources the document can take without exceeding limit characters.
func (d Document) roomFor(s statement, limit int) int {
	size := append(slices.Clip(d), s.on(s.resources[0])).size()
	for i, resource := range s.resources {
		if i > 0 {
			size += len(longestValues.Replace(resource)) + len(`,""`)
		}
		if size > limit {
			return i
		}
	}
	return len(s.resources)
}

// size is the most that IAM will count for the document: the characters of its JSON, without white space.
func (d Document) size() int { return len(longestValues.Replace(d.String())) }

// String returns the document in IAM's JSON format.
func (d Document) String() string {
	type jsonStatement struct {
		Effect                string
		Principal             map[string]string `json:",omitempty"`
		Action                []string
		Resource, NotResource []string                       `json:",omitzero"`
		Condition             map[string]map[string][]string `json:",omitempty"`
	}
	var statements []jsonStatement
	for _, s := range d {
		out := jsonStatement{"Allow", nil, s.actions, nil, s.notResources, map[string]map[string][]string{}}
		if s.deny {
			out.Effect = "Deny"
		}
		if s.principal != "" {
			out.Principal = map[string]string{"AWS": s.principal}
		} else if s.notResources == nil {
			out.Resource = append([]string{}, s.resources...)
		}
		for _, c := range s.conditions {
			if out.Condition[c.operator] == nil {
				out.Condition[c.operator] = map[string][]string{}
			}
			out.Condition[c.operator][c.key] = c.values
		}
		statements = append(statements, out)
	}
	text, _ := json.Marshal(statements) // Strings always marshal.
	return `{"Version":"2012-10-17","Statement":` + string(text) + "}"
}

// MarshalJSON writes what String returns.
func (d Document) MarshalJSON() ([]byte, error) { return []byte(d.String()), nil }

// sortedSet sorts values and drops duplicates, so that the policies don't depend on the order in which a map was read.
func sortedSet(values []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}
