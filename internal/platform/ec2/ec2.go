// Package ec2 finds the addresses of the hosts that bridge and host mode tasks run on.
package ec2

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/cutover/cutover/internal/platform/awsapi"
)

// Client is EC2.
type Client struct{ api *ec2.Client }

// New returns a client.
func New(cfg aws.Config) *Client { return &Client{api: ec2.NewFromConfig(cfg)} }

// Addresses maps each instance id to its private address.
func (c *Client) Addresses(ctx context.Context, instanceIDs []string) (map[string]string, error) {
	addresses := map[string]string{}
	if len(instanceIDs) == 0 {
		return addresses, nil
	}
	pages := ec2.NewDescribeInstancesPaginator(c.api, &ec2.DescribeInstancesInput{InstanceIds: instanceIDs})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, awsapi.Wrap(err, "describe the tasks' hosts")
		}
		for _, reservation := range page.Reservations {
			for _, instance := range reservation.Instances {
				addresses[aws.ToString(instance.InstanceId)] = aws.ToString(instance.PrivateIpAddress)
			}
		}
	}
	return addresses, nil
}
