package ec2_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	simecs "github.com/cutover/cutover/internal/sim/fakeaws/ecs"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs/ecstest"
)

func TestInstancesAreDescribedAtLoopbackAddresses(t *testing.T) {
	client := ec2.NewFromConfig(ecstest.New(t, cloud.Facts{}, simecs.NoSockets()).Config)
	run := func(count int32, ip *string) (*ec2.RunInstancesOutput, error) {
		return client.RunInstances(t.Context(), &ec2.RunInstancesInput{ImageId: new("ami-1"), MinCount: &count, MaxCount: &count, PrivateIpAddress: ip})
	}
	pair, err := run(2, nil)
	ecstest.Check(t, err)
	other, err := run(1, new("127.0.0.9"))
	ecstest.Check(t, err)

	ids := []string{*pair.Instances[1].InstanceId, *other.Instances[0].InstanceId}
	out, err := client.DescribeInstances(t.Context(), &ec2.DescribeInstancesInput{InstanceIds: ids})
	ecstest.Check(t, err)
	var got []string
	for _, r := range out.Reservations {
		for _, i := range r.Instances {
			got = append(got, *i.InstanceId+" "+*i.PrivateIpAddress+" "+string(i.State.Name))
		}
	}
	ecstest.Equal(t, "instances", got, []string{ids[0] + " 127.0.0.1 running", ids[1] + " 127.0.0.9 running"})

	_, err = run(1, new("192.0.2.1"))
	ecstest.Refused(t, err, "InvalidParameterValue", "loopback")
	_, err = run(0, nil)
	ecstest.Refused(t, err, "InvalidParameterValue", "MinCount")
	_, err = client.DescribeInstances(t.Context(), &ec2.DescribeInstancesInput{InstanceIds: []string{"i-0"}})
	ecstest.Refused(t, err, "InvalidInstanceID.NotFound", "i-0")
	_, err = client.DescribeInstances(t.Context(), &ec2.DescribeInstancesInput{Filters: []types.Filter{{Name: new("vpc-id")}}})
	ecstest.Refused(t, err, "InvalidParameterValue", "vpc-id")
}
