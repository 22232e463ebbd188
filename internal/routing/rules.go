package routing

import (
	"regexp"
	"slices"
	"strings"

	"github.com/cutover/cutover/shared/record"
)

// Rule is one of a listener's rules. The default has no conditions.
type Rule struct {
	ARN        string
	Conditions []Condition
	// Forward is nil where the load balancer answers by itself.
	Forward *record.Forward
}

// Condition holds where its field matches any of its wildcards or regular expressions.
type Condition struct {
	// Field is the load balancer's word for it, such as host-header. Header goes with http-header.
	Field, Header      string
	Wildcards, Regexes []string
}

// The fields that a request can be matched on from here.
const (
	hostField   = "host-header"
	pathField   = "path-pattern"
	methodField = "http-request-method"
	headerField = "http-header"
	queryField  = "query-string"
)

// Request is what rules look at.
type Request struct {
	Method, Host, Path string
	Header             func(name string) []string
	// Query holds key=value pairs.
	Query []string
}

// Forwards returns what the rules forward, in their order.
func Forwards(rules []Rule) []record.Forward {
	var forwards []record.Forward
	for _, rule := range rules {
		if rule.Forward != nil {
			forwards = append(forwards, *rule.Forward)
		}
	}
	return forwards
}

func (r Rule) onlyTo(group string) bool { return r.Forward != nil && share(*r.Forward, group) == 1 }

// HostFor returns a Host that the first rule to the group accepts, which is empty if any will do,
// and whether there is such a rule.
func HostFor(rules []Rule, group string) (host string, found bool) {
	i := slices.IndexFunc(rules, func(r Rule) bool { return r.onlyTo(group) })
	if i < 0 {
		return "", false
	}
	for _, c := range rules[i].Conditions {
		if c.Field == hostField && len(c.Wildcards) > 0 {
			return strings.NewReplacer("*", "x", "?", "x").Replace(c.Wildcards[0]), true
		}
	}
	return "", true
}

// Reaches reports whether the listener sends the request to the group and nowhere else.
func Reaches(rules []Rule, request Request, group string) bool {
	for _, rule := range rules {
		// A condition on the source address can't be judged here. The safe guess is the one that
		// leads away from the group: that it holds for others' rules. On the group's own rule it
		// is taken to hold too, since a request that it turned away would not get our answers.
		if !slices.ContainsFunc(rule.Conditions, func(c Condition) bool { return !c.holds(request) }) {
			return rule.onlyTo(group)
		}
	}
	return false
}

func (c Condition) holds(request Request) bool {
	var values []string
	flags := "(?i)"
	switch c.Field {
	case hostField:
		values = []string{request.Host}
	case pathField:
		values, flags = []string{request.Path}, ""
	case methodField:
		values, flags = []string{request.Method}, ""
	case headerField:
		values = request.Header(c.Header)
	case queryField:
		values = request.Query
	default:
		return true
	}
	patterns := slices.Clone(c.Regexes)
	for _, wildcard := range c.Wildcards {
		patterns = append(patterns, "^"+strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(wildcard))+"$")
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		re, err := regexp.Compile(flags + pattern)
		return err == nil && slices.ContainsFunc(values, re.MatchString)
	})
}

// ForwardOf is what one rule forwards, if it exists and does.
func ForwardOf(rules []Rule, arn string) []record.Forward {
	return Forwards(slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool { return r.ARN != arn }))
}
