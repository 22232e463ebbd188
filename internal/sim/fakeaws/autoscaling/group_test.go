package autoscaling_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs/ecstest"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/traffic"
)

type launchDetail struct{ LifecycleActionToken, LifecycleHookName, EC2InstanceID, Origin, Destination string }

func (f *fixture) lastLaunch() (detail launchDetail) {
	events := f.events("EC2 Instance-launch Lifecycle Action")
	f.must(json.Unmarshal(events[len(events)-1].Detail, &detail))
	return detail
}

func (f *fixture) complete(token, instance *string, result string) error {
	_, err := f.api.CompleteLifecycleAction(f.Context(), &autoscaling.CompleteLifecycleActionInput{
		AutoScalingGroupName: f.name, LifecycleHookName: new("check"), LifecycleActionToken: token, InstanceId: instance, LifecycleActionResult: &result,
	})
	return err
}

func (f *fixture) targets() int {
	out, err := elb.NewFromConfig(f.sim.AWSConfig("user")).DescribeTargetHealth(f.Context(), &elb.DescribeTargetHealthInput{TargetGroupArn: &f.group.TargetGroup.ARN})
	f.must(err)
	return len(out.TargetHealthDescriptions)
}

func TestAHookHoldsAListeningInstanceOutOfTheTargetGroup(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.GroupSpec{Hook: "check"})
	f.scale(2)
	f.awaitInstances("1 InService, 1 Pending:Wait")
	launch := f.lastLaunch()
	ecstest.Equal(t, "the event", launch.LifecycleHookName+" "+launch.Origin+" "+launch.Destination, "check EC2 AutoScalingGroup")
	out, err := f.ec2.DescribeInstances(t.Context(), &ec2.DescribeInstancesInput{InstanceIds: []string{launch.EC2InstanceID}})
	f.must(err)
	instance := out.Reservations[0].Instances[0]
	ecstest.Equal(t, "the machine", *instance.ImageId+" "+string(instance.State.Name), f.group.AMI+" running")
	direct, err := traffic.Start("http://"+*instance.PrivateIpAddress+":8080", traffic.Options{})
	f.must(err)
	direct.Await(1)
	ecstest.Equal(t, "it answers", direct.Stop().Saw("v1") > 0, true)
	ecstest.Equal(t, "targets", f.targets(), 1)

	f.must(f.complete(&launch.LifecycleActionToken, nil, "CONTINUE"))
	ecstest.Equal(t, "targets", f.targets(), 2)
	ecstest.Refused(t, f.complete(nil, &launch.EC2InstanceID, "CONTINUE"), "ValidationError", "No active Lifecycle Action")

	f.scale(3)
	f.awaitInstances("1 InService, 1 InService, 1 Pending:Wait")
	f.sim.Advance(5*time.Minute - time.Second)
	ecstest.Equal(t, "targets before the timeout", f.targets(), 2)
	f.sim.Advance(time.Second)
	ecstest.Equal(t, "targets after it", f.targets(), 3)
}

func TestAbandonedInstancesNeverServeAndEndTheRefresh(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.GroupSpec{Hook: "check"})
	f.must(f.startRefresh(f.version("v2", http.StatusOK), launchFirst()))
	for f.sim.Deploying() && f.sim.Now().Sub(*f.describe().CreatedTime) < 2*time.Hour {
		if f.sim.Advance(20 * time.Second); strings.Contains(f.instances(), "2 Pending:Wait") {
			f.must(f.complete(nil, new(f.lastLaunch().EC2InstanceID), "ABANDON"))
		}
		ecstest.Equal(t, "targets", f.targets(), 1)
	}
	ecstest.Equal(t, "status", f.refresh().Status, "RollbackSuccessful")
	f.awaitInstances("1 InService")
}

func TestAGroupOnLatestReplacesLostInstancesWithTheNewestVersion(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.GroupSpec{Version: "$Latest", NoLoadBalancer: true})
	f.version("v2", http.StatusOK)
	_, err := f.ec2.TerminateInstances(t.Context(), &ec2.TerminateInstancesInput{InstanceIds: []string{*f.describe().Instances[0].InstanceId}})
	f.must(err)
	f.awaitInstances("2 InService")
	f.version("v3", http.StatusOK)
	_, err = f.api.TerminateInstanceInAutoScalingGroup(t.Context(), &autoscaling.TerminateInstanceInAutoScalingGroupInput{
		InstanceId: f.describe().Instances[0].InstanceId, ShouldDecrementDesiredCapacity: new(false),
	})
	f.must(err)
	f.awaitInstances("3 InService")
}

func TestAGroupWithInstancesIsDeletedOnlyByForce(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.GroupSpec{LaunchConfiguration: true})
	ecstest.Equal(t, "configuration", *f.describe().Instances[0].LaunchConfigurationName, "web")
	_, err := f.api.DeleteAutoScalingGroup(t.Context(), &autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: f.name})
	ecstest.Refused(t, err, "ResourceInUse", "instances")
	_, err = f.api.DeleteAutoScalingGroup(t.Context(), &autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: f.name, ForceDelete: new(true)})
	f.must(err)
	ecstest.Equal(t, "status", *f.describe().Status, "Delete in progress")
	f.sim.Advance(time.Minute)
	out, err := f.api.DescribeAutoScalingGroups(t.Context(), nil)
	f.must(err)
	ecstest.Equal(t, "groups and targets", len(out.AutoScalingGroups)+f.targets(), 0)
}
