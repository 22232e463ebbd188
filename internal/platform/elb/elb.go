// Package elb reads target groups and what listeners forward to them.
package elb

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/cutover/cutover/internal/fault"
	"github.com/cutover/cutover/internal/platform/awsapi"
	"github.com/cutover/cutover/internal/routing"
	"github.com/cutover/cutover/shared/record"
)

// Client is Elastic Load Balancing.
type Client struct{ api *elb.Client }

// New returns a client.
func New(cfg aws.Config) *Client { return &Client{api: elb.NewFromConfig(cfg)} }

// TargetGroup is how a load balancer reaches and checks a group's targets.
type TargetGroup struct {
	ARN, Protocol, TargetType string
	Health                    HealthCheck
}

// HealthCheck is a target group's. Port is zero for the port that gets the traffic.
type HealthCheck struct {
	Protocol, Path, Matcher string
	Port                    int
}

// TargetGroups returns those of the named groups that exist, in the order asked for.
func (c *Client) TargetGroups(ctx context.Context, names ...string) ([]TargetGroup, error) {
	if len(names) == 0 {
		return nil, nil
	}
	out, err := c.api.DescribeTargetGroups(ctx, &elb.DescribeTargetGroupsInput{Names: names})
	err = awsapi.Wrap(err, "describe target groups %s", strings.Join(names, ", "))
	switch {
	case errors.Is(err, fault.ErrNotFound) && len(names) == 1:
		return nil, nil
	case errors.Is(err, fault.ErrNotFound):
		// One missing name fails the whole call.
		first, err := c.TargetGroups(ctx, names[0])
		rest, restErr := c.TargetGroups(ctx, names[1:]...)
		return append(first, rest...), errors.Join(err, restErr)
	case err != nil:
		return nil, err
	}
	var groups []TargetGroup
	for _, name := range names {
		if i := slices.IndexFunc(out.TargetGroups, func(g types.TargetGroup) bool { return aws.ToString(g.TargetGroupName) == name }); i >= 0 {
			groups = append(groups, targetGroup(out.TargetGroups[i]))
		}
	}
	return groups, nil
}

func targetGroup(g types.TargetGroup) TargetGroup {
	port, _ := strconv.Atoi(aws.ToString(g.HealthCheckPort)) // traffic-port gives zero
	health := HealthCheck{Protocol: string(g.HealthCheckProtocol), Path: aws.ToString(g.HealthCheckPath), Port: port}
	if g.Matcher != nil {
		health.Matcher = aws.ToString(g.Matcher.HttpCode)
	}
	return TargetGroup{ARN: aws.ToString(g.TargetGroupArn), Protocol: string(g.Protocol), TargetType: string(g.TargetType), Health: health}
}

// Forwards returns every forward of a listener in priority order, the default last. A listener
// that is gone has none.
func (c *Client) Forwards(ctx context.Context, listenerARN string) ([]record.Forward, error) {
	if listenerARN == "" {
		return nil, nil
	}
	read := c.ruleActions
	if strings.Contains(listenerARN, ":listener/net/") {
		read = c.defaultActions
	}
	actions, err := read(ctx, listenerARN)
	if errors.Is(err, fault.ErrNotFound) {
		return nil, nil
	}
	var forwards []record.Forward
	for _, action := range actions {
		if action.Type == types.ActionTypeEnumForward {
			forwards = append(forwards, forward(action))
		}
	}
	return forwards, err
}

func (c *Client) ruleActions(ctx context.Context, listenerARN string) ([]types.Action, error) {
	var rules []types.Rule
	pages := elb.NewDescribeRulesPaginator(c.api, &elb.DescribeRulesInput{ListenerArn: &listenerARN, PageSize: aws.Int32(400)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, awsapi.Wrap(err, "describe the rules of %s", listenerARN)
		}
		rules = append(rules, page.Rules...)
	}
	slices.SortStableFunc(rules, func(a, b types.Rule) int { return cmp.Compare(priority(a), priority(b)) })
	var actions []types.Action
	for _, rule := range rules {
		actions = append(actions, rule.Actions...)
	}
	return actions, nil
}

func priority(rule types.Rule) int {
	if n, err := strconv.Atoi(aws.ToString(rule.Priority)); err == nil {
		return n
	}
	return math.MaxInt
}

// defaultActions serves Network Load Balancers, whose listeners have no rules.
func (c *Client) defaultActions(ctx context.Context, listenerARN string) ([]types.Action, error) {
	out, err := c.api.DescribeListeners(ctx, &elb.DescribeListenersInput{ListenerArns: []string{listenerARN}})
	if err != nil || len(out.Listeners) == 0 {
		return nil, awsapi.Wrap(err, "describe %s", listenerARN)
	}
	return out.Listeners[0].DefaultActions, nil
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
