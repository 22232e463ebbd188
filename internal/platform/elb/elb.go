// Package elb reads target groups, and the listeners that forward to them.
package elb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/cutover/cutover/internal/fault"
	"github.com/cutover/cutover/internal/parallel"
	"github.com/cutover/cutover/internal/platform/awsapi"
	"github.com/cutover/cutover/internal/routing"
)

// Client is Elastic Load Balancing.
type Client struct{ api *elb.Client }

// New returns a client.
func New(cfg aws.Config) *Client { return &Client{api: elb.NewFromConfig(cfg)} }

// TargetGroup is how a load balancer reaches and checks a group's targets.
type TargetGroup struct {
	ARN, Protocol, TargetType string
	Port                      int
	Health                    HealthCheck
}

// HealthCheck is a target group's. Port is zero for the port that gets the traffic.
type HealthCheck struct {
	Protocol, Path, Matcher string
	Port                    int
}

// nameLimit is how many target groups one call describes.
const nameLimit = 20

// TargetGroups returns those of the named groups that exist, by name.
func (c *Client) TargetGroups(ctx context.Context, names ...string) (map[string]TargetGroup, error) {
	return parallel.Gather(slices.Collect(slices.Chunk(names, nameLimit)), func(batch []string) (map[string]TargetGroup, error) { return c.describeGroups(ctx, batch) })
}

// TargetGroup returns one that must exist, or the zero value for no ARN.
func (c *Client) TargetGroup(ctx context.Context, arn string) (TargetGroup, error) {
	if arn == "" {
		return TargetGroup{}, nil
	}
	name := routing.GroupName(arn)
	groups, err := c.TargetGroups(ctx, name)
	if err == nil && len(groups) == 0 {
		err = fmt.Errorf("the target group %s does not exist", name)
	}
	return groups[name], err
}

// IsTLS reports whether a listener or a target group of that protocol speaks it.
func IsTLS(protocol string) bool { return protocol == "HTTPS" || protocol == "TLS" }

func (c *Client) describeGroups(ctx context.Context, names []string) (map[string]TargetGroup, error) {
	out, err := c.api.DescribeTargetGroups(ctx, &elb.DescribeTargetGroupsInput{Names: names})
	err = awsapi.Wrap(err, "describe target groups %s", strings.Join(names, ", "))
	switch half := len(names) / 2; {
	case errors.Is(err, fault.ErrNotFound) && half == 0:
		return nil, nil
	case errors.Is(err, fault.ErrNotFound):
		// One missing name fails the whole call.
		return parallel.Gather([][]string{names[:half], names[half:]}, func(part []string) (map[string]TargetGroup, error) { return c.describeGroups(ctx, part) })
	case err != nil:
		return nil, err
	}
	groups := map[string]TargetGroup{}
	for _, g := range out.TargetGroups {
		groups[aws.ToString(g.TargetGroupName)] = targetGroup(g)
	}
	return groups, nil
}

func targetGroup(g types.TargetGroup) TargetGroup {
	port, _ := strconv.Atoi(aws.ToString(g.HealthCheckPort)) // traffic-port gives zero
	health := HealthCheck{Protocol: string(g.HealthCheckProtocol), Path: aws.ToString(g.HealthCheckPath), Port: port}
	if g.Matcher != nil {
		health.Matcher = aws.ToString(g.Matcher.HttpCode)
	}
	return TargetGroup{ARN: aws.ToString(g.TargetGroupArn), Protocol: string(g.Protocol), TargetType: string(g.TargetType), Port: int(aws.ToInt32(g.Port)), Health: health}
}
