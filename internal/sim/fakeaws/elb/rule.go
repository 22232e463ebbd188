package elb

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const (
	maxPriority     = 50000
	defaultPriority = maxPriority + 1
)

type rule struct {
	resource
	listener   *listener
	priority   int
	conditions []condition
	appliedAction
	// lagging holds the earlier actions that the nodes may still apply, oldest first.
	lagging []supersededAction
}

type ruleInput struct {
	ARN        string `query:"RuleArn"`
	Listener   string `query:"ListenerArn"`
	Priority   int
	Conditions []condition
	Actions    actions
	Transforms []struct{}
	Tags       keyValues
}

type ruleDescription struct {
	ARN        string `xml:"RuleArn"`
	Priority   string
	IsDefault  bool
	Conditions wire.List[condition]
	Actions    actions
}

type rulesOutput struct {
	Rules      wire.List[ruleDescription]
	NextMarker string `xml:",omitempty"`
}

func rulesResponse(rules ...*rule) (out rulesOutput) {
	for _, r := range rules {
		d := ruleDescription{ARN: r.arn, Priority: strconv.Itoa(r.priority), Conditions: r.conditions, Actions: r.action.asList()}
		if r.priority == defaultPriority {
			d.Priority, d.IsDefault = "default", true
		}
		out.Rules = append(out.Rules, d)
	}
	return out
}

func (s *Service) handleRules() {
	wire.HandleQuery(s.api, "CreateRule", s.createRule)
	wire.HandleQuery(s.api, "DescribeRules", s.describeRules)
	wire.HandleQuery(s.api, "ModifyRule", s.modifyRule)
	wire.HandleQuery(s.api, "DeleteRule", s.deleteRule)
	wire.HandleQuery(s.api, "SetRulePriorities", s.setRulePriorities)
}

func (r *rule) forwardsTo() []weightedGroup { return r.action.groups() }

// setAction must be the only code that assigns a rule's action, because it keeps each target group's list of rules up
// to date.
func (s *Service) setAction(r *rule, a action) {
	for _, old := range r.forwardsTo() {
		if g, ok := s.groups.byARN[old.ARN]; ok {
			g.rules = without(g.rules, r)
		}
	}
	r.action = a
	r.credit = make([]int, len(r.forwardsTo()))
	for _, weighted := range r.forwardsTo() {
		if g, ok := s.groups.byARN[weighted.ARN]; ok {
			g.rules = append(g.rules, r)
		}
	}
}

func (s *Service) addRule(l *listener, priority int, a action) *rule {
	r := &rule{resource: resource{arn: s.childARN(l.ARN, ruleKind)}, listener: l, priority: priority}
	s.setAction(r, a)
	s.rules.add(r)
	l.rules = append(l.rules, r)
	l.sortRules()
	return r
}

func (s *Service) removeRule(r *rule) {
	s.setAction(r, action{})
	s.rules.remove(r)
	r.listener.rules = without(r.listener.rules, r)
}

func (l *listener) sortRules() {
	slices.SortFunc(l.rules, func(a, b *rule) int { return cmp.Compare(a.priority, b.priority) })
}

func priorityInUse(priority int) error {
	return wire.Errorf("PriorityInUse", "Priority '%d' is currently in use", priority)
}

func (in ruleInput) checkTransforms() error {
	if len(in.Transforms) > 0 {
		return invalid("the simulator does not implement rule transforms")
	}
	return nil
}

func (b *loadBalancer) supportsRules() bool {
	return b.Type == application || b.IPAddressType == "dualstack"
}

func (s *Service) createRule(in ruleInput) (out rulesOutput, _ error) {
	l, err := s.listeners.get(in.Listener)
	if err != nil {
		return out, err
	}
	if !l.balancer.supportsRules() {
		return out, misconfigured("Rules can be added only to the listeners of Application Load Balancers and dual-stack Network Load Balancers")
	}
	a, err := s.completeAction(in.Actions, l.balancer, l.Protocol)
	if err := cmp.Or(
		inRange("priority", &in.Priority, 1, maxPriority), completeConditions(in.Conditions, l.balancer.Type),
		in.checkTransforms(), checkTags(nil, in.Tags), err,
	); err != nil {
		return out, err
	}
	if slices.ContainsFunc(l.rules, func(r *rule) bool { return r.priority == in.Priority }) {
		return out, priorityInUse(in.Priority)
	}
	r := s.addRule(l, in.Priority, a)
	r.conditions, r.tags = in.Conditions, in.Tags
	return rulesResponse(r), nil
}

func (s *Service) describeRules(in struct {
	paging
	Listener string   `query:"ListenerArn"`
	ARNs     []string `query:"RuleArns"`
}) (out rulesOutput, _ error) {
	if countTrue(in.Listener != "", len(in.ARNs) > 0) != 1 {
		return out, invalid("You must specify either listener rule ARNs or a listener ARN")
	}
	found, err := findAll(in.ARNs, s.rules.get)
	if err != nil {
		return out, err
	}
	if in.Listener != "" {
		l, err := s.listeners.get(in.Listener)
		if err != nil {
			return out, err
		}
		if !l.balancer.supportsRules() && s.cloud.Facts.NoRulesOnIPv4NLB {
			return out, wire.Errorf("UnsupportedProtocol", "The listener has no rules")
		}
		found = l.rules
	}
	found, marker, err := page(found, in.paging)
	out = rulesResponse(found...)
	out.NextMarker = marker
	return out, err
}

// editableRule finds a rule, but rejects a default rule, which changes only through ModifyListener.
func (s *Service) editableRule(arn string) (*rule, error) {
	r, err := s.rules.get(arn)
	if err == nil && r.priority == defaultPriority {
		return nil, wire.Errorf("OperationNotPermitted", "Default rule '%s' cannot be modified or deleted", arn)
	}
	return r, err
}

func (s *Service) modifyRule(in ruleInput) (out rulesOutput, _ error) {
	r, err := s.editableRule(in.ARN)
	if err := cmp.Or(err, in.checkTransforms()); err != nil {
		return out, err
	}
	conditions := r.conditions
	if len(in.Conditions) > 0 {
		if err := completeConditions(in.Conditions, r.listener.balancer.Type); err != nil {
			return out, err
		}
		conditions = in.Conditions
	}
	if len(in.Actions) > 0 {
		a, err := s.completeAction(in.Actions, r.listener.balancer, r.listener.Protocol)
		if err != nil {
			return out, err
		}
		s.changeAction(r, a)
	}
	r.conditions = conditions
	return rulesResponse(r), nil
}

func (s *Service) deleteRule(in ruleInput) (none, error) {
	r, err := s.editableRule(in.ARN)
	if err == nil {
		s.removeRule(r)
	}
	return none{}, err
}

// setRulePriorities checks for conflicts as if all the changes had been made, so that two rules can swap priorities.
func (s *Service) setRulePriorities(in struct{ RulePriorities []ruleInput }) (out rulesOutput, _ error) {
	var moved []*rule
	wanted := map[*rule]int{}
	for _, change := range in.RulePriorities {
		r, err := s.editableRule(change.ARN)
		if err := cmp.Or(err, inRange("priority", &change.Priority, 1, maxPriority)); err != nil {
			return out, err
		}
		moved, wanted[r] = append(moved, r), change.Priority
	}
	for _, r := range moved {
		for _, other := range r.listener.rules {
			if other != r && cmp.Or(wanted[other], other.priority) == wanted[r] {
				return out, priorityInUse(wanted[r])
			}
		}
	}
	for _, r := range moved {
		r.priority = wanted[r]
		r.listener.sortRules()
	}
	return rulesResponse(moved...), nil
}
