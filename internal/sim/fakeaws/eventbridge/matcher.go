package eventbridge

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// matcher tests one leaf value of an event.
type matcher func(value) bool

func anyOf(matchers []matcher) matcher {
	return func(v value) bool { return slices.ContainsFunc(matchers, func(m matcher) bool { return m(v) }) }
}

func compileMatcher(v value) (matcher, error) {
	operator, operand, isOperation := splitOperator(v)
	switch {
	case !isOperation:
		return compileExact(v)
	case operator == "exists" && operand == true:
		return func(value) bool { return true }, nil
	case operator == "anything-but":
		return compileAnythingBut(operand)
	}
	return compileStringMatcher(operator, operand)
}

// splitOperator returns the key and value of an object with exactly one key, such as {"prefix": "a"}.
func splitOperator(v value) (operator string, operand value, ok bool) {
	object, _ := v.(map[string]value)
	if len(object) != 1 {
		return "", nil, false
	}
	operator = slices.Collect(maps.Keys(object))[0]
	return operator, object[operator], true
}

func compileExact(want value) (matcher, error) {
	switch want.(type) {
	case map[string]value, []value:
		return nil, errors.New("a match is a string, a number, true, false, null or an object with one operator")
	}
	return func(v value) bool { return v == want }, nil
}

func compileAnythingBut(operand value) (_ matcher, err error) {
	compile := compileExact
	if operator, inner, ok := splitOperator(operand); ok {
		operand, compile = inner, func(v value) (matcher, error) { return compileStringMatcher(operator, v) }
	}
	list, isList := operand.([]value)
	if !isList {
		list = []value{operand}
	}
	if len(list) == 0 {
		return nil, errors.New("anything-but has an empty array")
	}
	matchers := make([]matcher, len(list))
	for i, v := range list {
		if matchers[i], err = compile(v); err != nil {
			return nil, err
		}
	}
	excluded := anyOf(matchers)
	return func(v value) bool { return !excluded(v) }, nil
}

func compileStringMatcher(operator string, operand value) (matcher, error) {
	want, isText := operand.(string)
	var test func(string) bool
	switch operator {
	case "prefix":
		test = func(s string) bool { return strings.HasPrefix(s, want) }
	case "suffix":
		test = func(s string) bool { return strings.HasSuffix(s, want) }
	case "equals-ignore-case":
		test = func(s string) bool { return strings.EqualFold(s, want) }
	case "wildcard":
		expression, err := compileWildcard(want)
		if err != nil {
			return nil, err
		}
		test = expression.MatchString
	}
	if test == nil || !isText {
		return nil, fmt.Errorf("the simulator has no operator %q that takes %v", operator, operand)
	}
	return func(v value) bool {
		s, ok := v.(string)
		return ok && test(s)
	}, nil
}

var wildcardToken = regexp.MustCompile(`(?s)\\.?|\*+|[^\\*]+`)

func compileWildcard(glob string) (*regexp.Regexp, error) {
	var expression strings.Builder
	for _, token := range wildcardToken.FindAllString(glob, -1) {
		switch {
		case token == "*":
			expression.WriteString(".*")
		case token == `\*` || token == `\\`:
			expression.WriteString(token)
		case token[0] == '*' || token[0] == '\\':
			return nil, fmt.Errorf("the wildcard %q may not contain %s", glob, token)
		default:
			expression.WriteString(regexp.QuoteMeta(token))
		}
	}
	return regexp.Compile("(?s)^" + expression.String() + "$")
}
