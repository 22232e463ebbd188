// Package elb reads target groups, and the listeners that forward to them.
package elb

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/cutover/cutover/internal/fault"
	"github.com/cutover/cutover/internal/platform/awsapi"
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
