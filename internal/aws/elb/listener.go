package elb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/internal/lib/parallel"
	"github.com/cutover/cutover/shared/record"
)

// Listener returns the address and protocol at which a listener accepts requests.
func (c *Client) Listener(ctx context.Context, listenerARN string) (reachability.Listener, error) {
	listener, err := c.listener(ctx, listenerARN)
	if err != nil {
		return reachability.Listener{}, err
	}
	arn := aws.ToString(listener.LoadBalancerArn)
	out, err := c.api.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{LoadBalancerArns: []string{arn}})
	if err == nil && len(out.LoadBalancers) == 0 {
		err = fault.ErrNotFound
	}
	if err != nil {
		return reachability.Listener{}, awsapi.Wrap(err, "describe %s", arn)
	}
	balancer := out.LoadBalancers[0]
	return reachability.Listener{
		Host: aws.ToString(balancer.DNSName), Port: int(aws.ToInt32(listener.Port)), Protocol: string(listener.Protocol),
		Internal:  balancer.Scheme == types.LoadBalancerSchemeEnumInternal,
		MutualTLS: listener.MutualAuthentication != nil && aws.ToString(listener.MutualAuthentication.Mode) == "verify",
	}, nil
}

func (c *Client) listener(ctx context.Context, arn string) (types.Listener, error) {
	out, err := c.api.DescribeListeners(ctx, &elb.DescribeListenersInput{ListenerArns: []string{arn}})
	if err != nil {
		return types.Listener{}, awsapi.Wrap(err, "describe %s", arn)
	}
	if len(out.Listeners) == 0 {
		return types.Listener{}, fmt.Errorf("describe %s: %w", arn, fault.ErrNotFound)
	}
	return out.Listeners[0], nil
}

// ListenerOf returns the ARN of a rule's listener. A listener's ARN is returned unchanged: on a Network Load Balancer it stands
// for the default rule.
func ListenerOf(rule string) string {
	head, tail, isRule := strings.Cut(rule, ":listener-rule/")
	if !isRule {
		return rule
	}
	return head + ":listener/" + path.Dir(tail)
}

// IsNetworkListener reports whether a listener belongs to a Network Load Balancer.
func IsNetworkListener(listenerARN string) bool {
	return strings.Contains(listenerARN, ":listener/net/")
}

// RulesByListener returns the rules of each listener, by the listener's ARN. A listener that is named twice is read once.
func (c *Client) RulesByListener(ctx context.Context, listeners []string) (map[string][]routing.Rule, error) {
	return parallel.Gather(slices.Compact(slices.Sorted(slices.Values(listeners))), func(arn string) (map[string][]routing.Rule, error) {
		rules, err := c.Rules(ctx, arn)
		return map[string][]routing.Rule{arn: rules}, err
	})
}

// Rules returns a listener's rules in priority order, with the default rule last. It returns none if the listener doesn't
// exist.
func (c *Client) Rules(ctx context.Context, listenerARN string) ([]routing.Rule, error) {
	if listenerARN == "" {
		return nil, nil
	}
	described, err := c.describeRules(ctx, listenerARN)
	if errors.Is(err, fault.ErrNotFound) {
		return nil, nil
	}
	slices.SortStableFunc(described, func(a, b types.Rule) int { return cmp.Compare(priority(a), priority(b)) })
	rules := make([]routing.Rule, len(described))
	for i, rule := range described {
		rules[i].ARN, rules[i].Priority = cmp.Or(aws.ToString(rule.RuleArn), listenerARN), aws.ToString(rule.Priority)
		for _, c := range rule.Conditions {
			rules[i].Conditions = append(rules[i].Conditions, condition(c))
		}
		for _, action := range rule.Actions {
			if action.Type == types.ActionTypeEnumForward {
				rules[i].Forward = new(forward(action))
			} else if mayIntercept(action) {
				rules[i].Interception = string(action.Type)
			}
		}
	}
	return rules, err
}

// describeRules returns a listener's rules in no particular order. It clears the ARN of a Network Load Balancer's default rule,
// because ECS refers to that rule by the listener's ARN.
func (c *Client) describeRules(ctx context.Context, listenerARN string) ([]types.Rule, error) {
	rules, err := awsapi.Collect(ctx, elb.NewDescribeRulesPaginator(c.api, &elb.DescribeRulesInput{ListenerArn: &listenerARN, PageSize: aws.Int32(400)}),
		func(page *elb.DescribeRulesOutput) []types.Rule { return page.Rules })
	err = awsapi.Wrap(err, "describe the rules of %s", listenerARN)
	if err != nil && (!IsNetworkListener(listenerARN) || !errors.Is(err, fault.ErrRefused)) {
		return nil, err
	}
	if !IsNetworkListener(listenerARN) {
		return rules, nil
	}
	if i := slices.IndexFunc(rules, func(rule types.Rule) bool { return aws.ToBool(rule.IsDefault) }); i >= 0 {
		rules[i].RuleArn = nil
		return rules, nil
	}
	// Only a dual-stack Network Load Balancer has rules, and AWS doesn't document what DescribeRules returns for any other.
	// Build the default rule from the listener's default actions.
	listener, err := c.listener(ctx, listenerARN)
	if err != nil {
		return nil, err
	}
	return append(rules, types.Rule{IsDefault: aws.Bool(true), Priority: new("default"), Actions: listener.DefaultActions}), nil
}

// mayIntercept reports whether an action may answer a request itself, so that it never reaches a target. Only an authentication
// action that allows unauthenticated requests is known not to; an unknown action may.
func mayIntercept(action types.Action) bool {
	oidc, cognito := action.AuthenticateOidcConfig, action.AuthenticateCognitoConfig
	return (oidc == nil || oidc.OnUnauthenticatedRequest != types.AuthenticateOidcActionConditionalBehaviorEnumAllow) &&
		(cognito == nil || cognito.OnUnauthenticatedRequest != types.AuthenticateCognitoActionConditionalBehaviorEnumAllow)
}

func priority(rule types.Rule) int {
	if n, err := strconv.Atoi(aws.ToString(rule.Priority)); err == nil {
		return n
	}
	return math.MaxInt
}

func condition(c types.RuleCondition) routing.Condition {
	result := routing.Condition{Field: aws.ToString(c.Field), Wildcards: c.Values, Regexes: c.RegexValues}
	switch {
	case c.HostHeaderConfig != nil:
		result.Wildcards, result.Regexes = c.HostHeaderConfig.Values, c.HostHeaderConfig.RegexValues
	case c.PathPatternConfig != nil:
		result.Wildcards, result.Regexes = c.PathPatternConfig.Values, c.PathPatternConfig.RegexValues
	case c.HttpHeaderConfig != nil:
		result.Header = aws.ToString(c.HttpHeaderConfig.HttpHeaderName)
		result.Wildcards, result.Regexes = c.HttpHeaderConfig.Values, c.HttpHeaderConfig.RegexValues
	case c.HttpRequestMethodConfig != nil:
		result.Wildcards = c.HttpRequestMethodConfig.Values
	case c.SourceIpConfig != nil:
		result.Wildcards = sourceCIDRs(*c.SourceIpConfig)
	case c.QueryStringConfig != nil:
		for _, pair := range c.QueryStringConfig.Values {
			result.Wildcards = append(result.Wildcards, cmp.Or(aws.ToString(pair.Key), "*")+"="+aws.ToString(pair.Value))
		}
	}
	return result
}

// sourceCIDRs returns the CIDR blocks of a source-ip condition. A Network Load Balancer's rule names a whole address family in
// place of blocks.
func sourceCIDRs(c types.SourceIpConditionConfig) []string {
	switch c.IpAddressType {
	case types.SourceIpAddressTypeEnumIpv4:
		return []string{"0.0.0.0/0"}
	case types.SourceIpAddressTypeEnumIpv6:
		return []string{"::/0"}
	}
	return c.Values
}

func forward(action types.Action) record.Forward {
	var f record.Forward
	add := func(arn *string, weight *int32) {
		group := record.TargetGroup{ARN: aws.ToString(arn), Name: routing.GroupName(aws.ToString(arn)), Weight: 1}
		if weight != nil {
			group.Weight = int(*weight)
		}
		f.TargetGroups = append(f.TargetGroups, group)
	}
	if config := action.ForwardConfig; config != nil {
		for _, group := range config.TargetGroups {
			add(group.TargetGroupArn, group.Weight)
		}
		if sticky := config.TargetGroupStickinessConfig; sticky != nil {
			f.Stickiness = &record.Stickiness{Enabled: aws.ToBool(sticky.Enabled), Duration: int(aws.ToInt32(sticky.DurationSeconds))}
		}
	}
	if len(f.TargetGroups) == 0 {
		add(action.TargetGroupArn, nil)
	}
	slices.SortFunc(f.TargetGroups, func(a, b record.TargetGroup) int { return strings.Compare(a.Name, b.Name) })
	return f
}
