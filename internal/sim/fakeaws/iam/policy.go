package iam

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Policy is an identity policy. Get one from ParsePolicy.
type Policy struct {
	statements []statement
	text       string
}

type statement struct {
	Sid, Effect           string
	Action, NotAction     list[string]
	Resource, NotResource list[string]
	// Condition maps an operator to its condition keys, and each key to its values.
	Condition map[string]map[string]list[string]
}

// list is a JSON array that a policy may also write as its only element, without brackets.
type list[T any] []T

func (l *list[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		data = fmt.Appendf(nil, "[%s]", data)
	}
	return decodeStrictly(data, (*[]T)(l))
}

func decodeStrictly[T any](data []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// ParsePolicy parses a policy document. It rejects any element that the simulator can't evaluate, because ignoring the
// element would change what is allowed.
func ParsePolicy(text []byte) (Policy, error) {
	var document struct {
		Version, ID string
		Statement   list[statement]
	}
	if err := decodeStrictly(text, &document); err != nil {
		return Policy{}, fmt.Errorf("malformed policy: %w", err)
	}
	for i, s := range document.Statement {
		if err := s.validate(); err != nil {
			return Policy{}, fmt.Errorf("malformed policy: statement %d: %w", i+1, err)
		}
	}
	return Policy{document.Statement, string(text)}, nil
}

var wildcardInType = regexp.MustCompile(`^arn(:[^:]*){4}:[^/:]*[*?][^/:]*/`)

// withLiteralTypes returns the policy without the Resource entries that have a wildcard in their resource type.
func (p Policy) withLiteralTypes() Policy {
	literal := Policy{text: p.text}
	for _, s := range p.statements {
		s.Resource = slices.DeleteFunc(slices.Clone(s.Resource), wildcardInType.MatchString)
		if len(s.Resource)+len(s.NotResource) > 0 {
			literal.statements = append(literal.statements, s)
		}
	}
	return literal
}

func (s statement) validate() error {
	switch {
	case s.Effect != "Allow" && s.Effect != "Deny":
		return fmt.Errorf("the effect %q is neither Allow nor Deny", s.Effect)
	case (len(s.Action) == 0) == (len(s.NotAction) == 0):
		return errors.New("give either Action or NotAction")
	case (len(s.Resource) == 0) == (len(s.NotResource) == 0):
		return errors.New("give either Resource or NotResource")
	}
	for name := range s.Condition {
		if _, ok := parseOperator(name); !ok {
			return fmt.Errorf("the simulator does not implement the operator %s", name)
		}
	}
	return nil
}

// Request is one action on one resource, for IAM to evaluate. An API call may need several.
type Request struct {
	Action, Resource string
	// Keys holds the values of the condition keys that are present in the request context.
	Keys map[string][]string
}

// Decision is the result of evaluating a Request.
type Decision int

// These are the results of IAM's policy evaluation logic.
const (
	ImplicitDeny Decision = iota
	Allow
	ExplicitDeny
)

// Evaluate allows a request if some statement allows it and no statement denies it.
func Evaluate(policies []Policy, r Request) Decision {
	decision := ImplicitDeny
	for _, policy := range policies {
		for _, s := range policy.statements {
			if !s.applies(r) {
				continue
			}
			if s.Effect == "Deny" {
				return ExplicitDeny
			}
			decision = Allow
		}
	}
	return decision
}

func (s statement) applies(r Request) bool {
	if !covers(s.Action, s.NotAction, r.Action, likeAction) || !covers(s.Resource, s.NotResource, r.Resource, likeARN) {
		return false
	}
	for name, keys := range s.Condition {
		operator, _ := parseOperator(name) // ParsePolicy has checked it
		for key, wanted := range keys {
			if !operator.holds(wanted, r.values(key)) {
				return false
			}
		}
	}
	return true
}

func (r Request) values(key string) []string {
	for name, values := range r.Keys {
		if strings.EqualFold(name, key) {
			return values
		}
	}
	return nil
}

func covers(only, except []string, value string, match matcher) bool {
	if len(only) > 0 {
		return match.oneOf(only, value)
	}
	return !match.oneOf(except, value)
}

// grantedActions lists the actions that the policy allows on any resource, under any condition.
func (p Policy) grantedActions() []string {
	var actions []string
	for _, s := range p.statements {
		if s.Effect == "Allow" {
			actions = slices.Concat(actions, s.Action)
			if len(s.NotAction) > 0 {
				actions = append(actions, "*")
			}
		}
	}
	return actions
}
