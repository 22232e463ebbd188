package infra

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// What Fn::Sub fills in. It takes a third of the room of the Fn::Join that a CDK token becomes,
// without which 100 services would not fit in a template.
const (
	partitionVariable = "${AWS::Partition}"
	regionVariable    = "${AWS::Region}"
	accountVariable   = "${AWS::AccountId}"
)

// atLongest fills the variables in with the longest values that they take.
var atLongest = strings.NewReplacer(partitionVariable, "aws-us-gov", regionVariable, "us-isof-south-1", accountVariable, "111122223333")

// document is one IAM policy.
type document []grant

// merged allows just what the grants do, and names each resource once for each set of terms.
// It drops a grant that the config gives nothing to apply to: IAM refuses an empty list.
func merged(grants []grant) []grant {
	type scope struct{ terms, resource string }
	actions, bare := map[scope][]string{}, map[string]grant{}
	for _, g := range grants {
		if slices.ContainsFunc(g.when, func(c condition) bool { return len(c.values) == 0 }) {
			continue
		}
		terms := grant{but: g.but, denies: g.denies}
		for _, c := range g.when {
			terms = terms.only(c.operator, c.key, sortedSet(c.values)...)
		}
		key := fmt.Sprint(terms)
		bare[key] = terms
		for _, resource := range sortedSet(g.resources) {
			actions[scope{key, resource}] = append(actions[scope{key, resource}], g.actions...)
		}
	}
	statements := map[string]grant{}
	for s, allowed := range actions {
		g := bare[s.terms]
		g.actions = sortedSet(allowed)
		key := strings.Join(g.actions, " ") + " if " + s.terms
		statements[key] = g.with(append(statements[key].resources, s.resource)...)
	}
	var all []grant
	for _, key := range slices.Sorted(maps.Keys(statements)) {
		slices.Sort(statements[key].resources)
		all = append(all, statements[key])
	}
	return all
}

// with is the same grant on other resources.
func (g grant) with(resources ...string) grant {
	g.resources = resources
	return g
}

// room is how many of g's resources the document can take before it passes the limit.
func (d document) room(g grant, limit int) int {
	size := append(slices.Clip(d), g.with(g.resources[0])).size()
	for i, resource := range g.resources {
		if i > 0 {
			size += len(atLongest.Replace(resource)) + len(`,""`)
		}
		if size > limit {
			return i
		}
	}
	return len(g.resources)
}

// size is what IAM counts at most: the characters of the JSON, without white space.
func (d document) size() int {
	text, _ := json.Marshal(d.render(func(s string) any { return atLongest.Replace(s) })) // Strings always marshal.
	return len(text)
}

// render gives the document as the CDK takes it, with each ARN as value makes it.
func (d document) render(value func(string) any) map[string]any {
	values := func(texts []string) []any {
		all := make([]any, len(texts))
		for i, text := range texts {
			all[i] = value(text)
		}
		return all
	}
	var statements []any
	for _, g := range d {
		statement := map[string]any{"Effect": "Allow", "Action": g.actions, "Resource": values(g.resources)}
		if g.denies {
			statement["Effect"] = "Deny"
		}
		if g.but != nil {
			delete(statement, "Resource")
			statement["NotResource"] = values(g.but)
		}
		conditions := map[string]map[string]any{}
		for _, c := range g.when {
			if conditions[c.operator] == nil {
				conditions[c.operator] = map[string]any{}
			}
			conditions[c.operator][c.key] = values(c.values)
		}
		if len(conditions) > 0 {
			statement["Condition"] = conditions
		}
		statements = append(statements, statement)
	}
	return map[string]any{"Version": "2012-10-17", "Statement": statements}
}

// substituted can trust a ${ to be ours, as the config refuses it in every name.
func substituted(text string) any {
	if strings.Contains(text, "${") {
		return map[string]any{"Fn::Sub": text}
	}
	return text
}
