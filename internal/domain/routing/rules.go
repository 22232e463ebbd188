package routing

import (
	"slices"
	"strings"

	"github.com/cutover/cutover/shared/record"
)

// Rule is one of a listener's rules. The default has no conditions.
type Rule struct {
	// Priority is a number, or "default".
	ARN, Priority string
	Conditions    []Condition
	// Interception is the type of an action that may answer in the targets' place, such as authenticate-oidc.
	Interception string
	// Forward is nil where the load balancer answers by itself.
	Forward *record.Forward
}

// Condition holds where its field matches any of its wildcards or regular expressions.
type Condition struct {
	// Field is the load balancer's word for it, such as host-header. Header goes with http-header.
	Field, Header      string
	Wildcards, Regexes []string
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

// OnlyTo reports whether the rule forwards, and gives all of its weight to some of the groups.
func (r Rule) OnlyTo(groups ...string) bool {
	if r.Forward == nil {
		return false
	}
	weighted := slices.DeleteFunc(slices.Clone(r.Forward.TargetGroups), func(g record.TargetGroup) bool { return g.Weight == 0 })
	return len(weighted) > 0 && !slices.ContainsFunc(weighted, func(g record.TargetGroup) bool { return !slices.Contains(groups, g.ARN) })
}

// ForwardOf is what one rule forwards, if it exists and does.
func ForwardOf(rules []Rule, arn string) []record.Forward {
	return Forwards(slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool { return r.ARN != arn }))
}

// UnattachedGroup names a group of the pair that is on neither the production nor the test rule, at any weight. ECS rolls
// a deployment back for that. It says so only of Application Load Balancers, so others are not judged.
func (s Snapshot) UnattachedGroup() string {
	if !strings.Contains(s.ProductionRule, ":listener-rule/app/") {
		return ""
	}
	for _, arn := range s.Pair {
		if len(Snapshot{Pair: []string{arn}}.ours(slices.Concat(s.Production, s.Test))) == 0 {
			return GroupName(arn)
		}
	}
	return ""
}
