// Package ec2 reads instances, security groups, subnets, AMIs and launch templates. It also creates and deletes launch template
// versions.
package ec2

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
)

// Client calls EC2.
type Client struct{ api *ec2.Client }

// New returns a client for the config's region.
func New(cfg aws.Config) *Client { return &Client{api: ec2.NewFromConfig(cfg)} }

// Instance is an EC2 instance's private address, AMI, network and state.
type Instance struct {
	Address, Image, Subnet string
	// SecurityGroups holds the groups' ids, sorted.
	SecurityGroups []string
	// Ended is set once the instance is neither pending nor running. SpotInterrupted is also set if EC2 ended it, and
	// ShutItselfDown if the shutdown came from inside the instance.
	Ended, SpotInterrupted, ShutItselfDown bool
}

func instanceOf(from types.Instance) Instance {
	state := cmp.Or(from.State, &types.InstanceState{}).Name
	cause := aws.ToString(cmp.Or(from.StateReason, &types.StateReason{}).Code)
	ended := state != "" && state != types.InstanceStateNamePending && state != types.InstanceStateNameRunning
	var groups []string
	for _, group := range from.SecurityGroups {
		groups = append(groups, aws.ToString(group.GroupId))
	}
	slices.Sort(groups)
	return Instance{
		Address: aws.ToString(cmp.Or(from.PrivateIpAddress, from.Ipv6Address)), Image: aws.ToString(from.ImageId), Subnet: aws.ToString(from.SubnetId), SecurityGroups: groups,
		Ended: ended, SpotInterrupted: ended && strings.HasPrefix(cause, "Server."), ShutItselfDown: ended && cause == "Client.InstanceInitiatedShutdown",
	}
}

// Instances calls DescribeInstances, and returns the instances by id.
func (c *Client) Instances(ctx context.Context, instanceIDs []string) (map[string]Instance, error) {
	found := map[string]Instance{}
	if len(instanceIDs) == 0 {
		return found, nil
	}
	pages := ec2.NewDescribeInstancesPaginator(c.api, &ec2.DescribeInstancesInput{InstanceIds: instanceIDs})
	reservations, err := awsapi.Collect(ctx, pages, func(page *ec2.DescribeInstancesOutput) []types.Reservation { return page.Reservations })
	for _, reservation := range reservations {
		for _, instance := range reservation.Instances {
			found[aws.ToString(instance.InstanceId)] = instanceOf(instance)
		}
	}
	return found, awsapi.Wrap(err, "describe instances")
}
