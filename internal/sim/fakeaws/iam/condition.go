package iam

import (
	"slices"
	"strconv"
	"strings"
)

type matcher func(pattern, value string) bool

func (match matcher) oneOf(patterns []string, value string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return match(pattern, value) })
}

func equal(pattern, value string) bool { return pattern == value }

// like matches as StringLike does: * stands for any text, including slashes, and ? for one character.
func like(pattern, value string) bool {
	p, v := []rune(pattern), []rune(value)
	i, j, star, resume := 0, 0, -1, 0
	for j < len(v) {
		switch {
		case i < len(p) && p[i] == '*':
			i, star, resume = i+1, i, j
		case i < len(p) && (p[i] == '?' || p[i] == v[j]):
			i, j = i+1, j+1
		case star >= 0:
			resume++
			i, j = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(string(p[i:]), "*") == ""
}

func likeAction(pattern, value string) bool {
	return like(strings.ToLower(pattern), strings.ToLower(value))
}

// likeARN matches the six parts of an ARN separately, so that a wildcard cannot match across two parts.
func likeARN(pattern, value string) bool {
	const parts = 6
	return pattern == "*" || slices.EqualFunc(strings.SplitN(pattern, ":", parts), strings.SplitN(value, ":", parts), like)
}

type operator struct {
	match                                  matcher
	negated, all, anyValue, ifExists, null bool
}

// operators holds the condition operators that are simulated. As in IAM, ArnEquals takes wildcards just as ArnLike
// does.
var operators = map[string]operator{
	"StringEquals": {match: equal}, "StringNotEquals": {match: equal, negated: true},
	"StringLike": {match: like}, "StringNotLike": {match: like, negated: true},
	"ArnEquals": {match: likeARN}, "ArnNotEquals": {match: likeARN, negated: true},
	"ArnLike": {match: likeARN}, "ArnNotLike": {match: likeARN, negated: true},
	"Bool": {match: strings.EqualFold}, "Null": {match: strings.EqualFold, null: true},
}

func parseOperator(name string) (operator, bool) {
	name, all := strings.CutPrefix(name, "ForAllValues:")
	name, anyValue := strings.CutPrefix(name, "ForAnyValue:")
	name, ifExists := strings.CutSuffix(name, "IfExists")
	o, ok := operators[name]
	o.all, o.anyValue, o.ifExists = all, anyValue, ifExists
	return o, ok
}

func (o operator) holds(wanted, values []string) bool {
	if o.null {
		return o.match.oneOf(wanted, strconv.FormatBool(len(values) == 0))
	}
	if len(values) == 0 {
		return o.ifExists || o.all || o.negated && !o.anyValue
	}
	passes := func(value string) bool { return o.match.oneOf(wanted, value) != o.negated }
	if o.all {
		return !slices.ContainsFunc(values, func(value string) bool { return !passes(value) })
	}
	return slices.ContainsFunc(values, passes)
}
