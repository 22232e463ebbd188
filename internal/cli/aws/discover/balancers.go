package discover

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	elbapi "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/aws/elb"
	"github.com/cutover/cutover/internal/cli/scaffold"
	"github.com/cutover/cutover/internal/lib/fault"
)

type targetGroup struct {
	scaffold.TargetGroup
	vpc  string
	port int
}

// targetGroups returns all of the region's by name, which takes fewer calls than asking for each pair.
func (f *Finder) targetGroups(ctx context.Context) (map[string]targetGroup, error) {
	all, err := awsapi.Collect(ctx, elbapi.NewDescribeTargetGroupsPaginator(f.elb, &elbapi.DescribeTargetGroupsInput{PageSize: aws.Int32(400)}),
		func(page *elbapi.DescribeTargetGroupsOutput) []types.TargetGroup { return page.TargetGroups })
	groups := map[string]targetGroup{}
	for _, g := range all {
		port, _ := strconv.Atoi(aws.ToString(g.HealthCheckPort)) // traffic-port gives zero
		health := scaffold.HealthCheck{Protocol: string(g.HealthCheckProtocol), Path: aws.ToString(g.HealthCheckPath), Port: port}
		if g.Matcher != nil {
			health.Matcher = aws.ToString(g.Matcher.HttpCode)
		}
		groups[aws.ToString(g.TargetGroupName)] = targetGroup{
			scaffold.TargetGroup{ARN: aws.ToString(g.TargetGroupArn), Protocol: string(g.Protocol), Health: health}, aws.ToString(g.VpcId), int(aws.ToInt32(g.Port)),
		}
	}
	return groups, awsapi.Wrap(err, "describe the target groups")
}

// route is a rule, or a listener for its default action, with the target groups that it forwards to.
type route struct {
	arn    string
	groups []string
}

func (r route) leadsTo(groups []scaffold.TargetGroup) bool {
	return slices.ContainsFunc(groups, func(g scaffold.TargetGroup) bool { return slices.Contains(r.groups, g.ARN) })
}

// routes is empty for a listener that is gone.
func (f *Finder) routes(ctx context.Context, listener string) ([]route, error) {
	rules, err := elb.DescribeRules(ctx, f.elb, listener)
	if errors.Is(err, fault.ErrNotFound) {
		return nil, nil
	}
	routes := make([]route, len(rules))
	for i, rule := range rules {
		r := route{arn: aws.ToString(rule.RuleArn)}
		if aws.ToBool(rule.IsDefault) {
			r.arn = listener
		}
		for _, action := range rule.Actions {
			r.groups = append(r.groups, aws.ToString(action.TargetGroupArn))
			if action.ForwardConfig != nil {
				for _, group := range action.ForwardConfig.TargetGroups {
					r.groups = append(r.groups, aws.ToString(group.TargetGroupArn))
				}
			}
		}
		routes[i] = r
	}
	return routes, err
}
