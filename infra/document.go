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

// merged allows just what the grants do, and names each resource once for each condition.
// It drops a grant that the config gives nothing to apply to: IAM refuses an empty list.
func merged(grants []grant) []grant {
	type scope struct {
		when, resource string
		denies         bool
	}
	actions, conditions := map[scope][]string{}, map[string]*condition{}
	for _, g := range grants {
		var when string
		if g.when != nil {
			if len(g.when.values) == 0 {
				continue
			}
			c := &condition{g.when.operator, g.when.key, sortedSet(g.when.values)}
			when = c.operator + " " + c.key + " " + strings.Join(c.values, " ")
			conditions[when] = c
		}
		for _, resource := range sortedSet(g.resources) {
			actions[scope{when, resource, g.denies}] = append(actions[scope{when, resource, g.denies}], g.actions...)
		}
	}
	statements := map[string]grant{}
	for s, allowed := range actions {
		allowed = sortedSet(allowed)
		key := fmt.Sprint(strings.Join(allowed, " "), " if ", s.when, " ", s.denies)
		statements[key] = grant{allowed, append(statements[key].resources, s.resource), conditions[s.when], s.denies}
	}
	var all []grant
	for _, key := range slices.Sorted(maps.Keys(statements)) {
		slices.Sort(statements[key].resources)
		all = append(all, statements[key])
	}
	return all
}

// pack fills documents of the given sizes in turn, splitting a statement by its resources.
// It reports false if they are not enough.
func pack(grants []grant, sizes []int) ([]document, bool) {
	documents := []document{nil}
	for _, g := range grants {
		for len(g.resources) > 0 {
			last := len(documents) - 1
			if last == len(sizes) {
				return nil, false
			}
			part := g
			part.resources = g.resources[:documents[last].room(g, sizes[last])]
			if len(part.resources) > 0 {
				documents[last] = append(documents[last], part)
			}
			if g.resources = g.resources[len(part.resources):]; len(g.resources) > 0 {
				documents = append(documents, nil)
			}
		}
	}
	return documents, true
}

// room is how many of g's resources the document can take before it passes the limit.
func (d document) room(g grant, limit int) int {
	// The first resource has no comma before it.
	size := append(slices.Clip(d), grant{actions: g.actions, when: g.when, denies: g.denies}).size() - 1
	for i, resource := range g.resources {
		if size += len(atLongest.Replace(resource)) + len(`,""`); size > limit {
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
		if g.when != nil {
			statement["Condition"] = map[string]any{g.when.operator: map[string]any{g.when.key: values(g.when.values)}}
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
