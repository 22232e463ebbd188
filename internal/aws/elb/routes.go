package elb

import (
	"slices"

	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/shared/record"
)

// RoutesTo returns the ARN of each rule that forwards to any of the target groups, at any weight. A default rule is part of its
// listener, so the listener's ARN is returned for it.
func RoutesTo(groups []string, rules []routing.Rule) []string {
	var arns []string
	for _, rule := range rules {
		switch {
		case rule.Forward == nil || !slices.ContainsFunc(rule.Forward.TargetGroups, func(g record.TargetGroup) bool { return slices.Contains(groups, g.ARN) }):
		case rule.Priority == "default":
			arns = append(arns, ListenerOf(rule.ARN))
		default:
			arns = append(arns, rule.ARN)
		}
	}
	return arns
}
