package routing

import (
	"slices"
	"strings"

	"github.com/cutover/cutover/shared/record"
)

// Rule is one of a listener's rules. The default rule has no conditions. A Rule is sent to the probe as JSON, inside a
// reachability.Call, so its field names and those of Condition must not change.
type Rule struct {
	// Priority is a number, or "default".
	ARN, Priority string
	Conditions    []Condition
	// Interception is the type of an action that may answer instead of the targets, such as authenticate-oidc.
	Interception string
	// Forward is nil if the load balancer answers by itself.
	Forward *record.Forward
}

// Condition is a rule's condition. It holds if its field matches any of its wildcards or regular expressions.
type Condition struct {
	// Field is the condition's field in the ELB API, such as host-header. Header is the header's name for http-header.
	Field, Header      string
	Wildcards, Regexes []string
}

// Forwards returns the rules' forward actions, in order.
func Forwards(rules []Rule) []record.Forward {
	var forwards []record.Forward
	for _, rule := range rules {
		if rule.Forward != nil {
			forwards = append(forwards, *rule.Forward)
		}
	}
	return forwards
}

// OnlyTo reports whether the rule forwards, and gives all of its weight to the given target groups.
func (r Rule) OnlyTo(groups ...string) bool {
	if r.Forward == nil {
		return false
	}
	weighted := slices.DeleteFunc(slices.Clone(r.Forward.TargetGroups), func(g record.TargetGroup) bool { return g.Weight == 0 })
	return len(weighted) > 0 && !slices.ContainsFunc(weighted, func(g record.TargetGroup) bool { return !slices.Contains(groups, g.ARN) })
}

// ForwardOf returns the forward action of the rule with that ARN, if the rule exists and forwards.
func ForwardOf(rules []Rule, arn string) []record.Forward {
	return Forwards(slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool { return r.ARN != arn }))
}

// UnattachedGroup names a target group of the pair that is on neither the production nor the test rule, at any weight. ECS
// rolls a deployment back for that. AWS documents this only for Application Load Balancers, so other load balancers are not
// checked.
func (s Snapshot) UnattachedGroup() string {
	if !strings.Contains(s.ProductionRule, ":listener-rule/app/") {
		return ""
	}
	for _, arn := range s.Pair {
		if len(Snapshot{Pair: []string{arn}}.forwardsToPair(slices.Concat(s.Production, s.Test))) == 0 {
			return GroupName(arn)
		}
	}
	return ""
}
