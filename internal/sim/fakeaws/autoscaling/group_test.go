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

func (s *scene) lastLaunch() (detail launchDetail) {
	events := s.events("EC2 Instance-launch Lifecycle Action")
	s.must(json.Unmarshal(events[len(events)-1].Detail, &detail))
	return detail
}

func (s *scene) complete(token, instance *string, result string) error {
	_, err := s.api.CompleteLifecycleAction(s.Context(), &autoscaling.CompleteLifecycleActionInput{
		AutoScalingGroupName: s.name, LifecycleHookName: new("check"), LifecycleActionToken: token, InstanceId: instance, LifecycleActionResult: &result,
	})
	return err
}

func (s *scene) targets() int {
	out, err := elb.NewFromConfig(s.sim.AWSConfig("user")).DescribeTargetHealth(s.Context(), &elb.DescribeTargetHealthInput{TargetGroupArn: &s.group.TargetGroup.ARN})
	s.must(err)
	return len(out.TargetHealthDescriptions)
}

func TestAHookHoldsAListeningInstanceOutOfTheTargetGroup(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.GroupSpec{Hook: "check"})
	s.scale(2)
	s.becomes("1 InService, 1 Pending:Wait")
	launch := s.lastLaunch()
	ecstest.Equal(t, "the event", launch.LifecycleHookName+" "+launch.Origin+" "+launch.Destination, "check EC2 AutoScalingGroup")
	out, err := s.ec2.DescribeInstances(t.Context(), &ec2.DescribeInstancesInput{InstanceIds: []string{launch.EC2InstanceID}})
	s.must(err)
	machine := out.Reservations[0].Instances[0]
	ecstest.Equal(t, "the machine", *machine.ImageId+" "+string(machine.State.Name), s.group.AMI+" running")
	direct, err := traffic.Start("http://"+*machine.PrivateIpAddress+":8080", traffic.Options{})
	s.must(err)
	direct.Await(1)
	ecstest.Equal(t, "it answers", direct.Stop().Saw("v1") > 0, true)
	ecstest.Equal(t, "targets", s.targets(), 1)

	s.must(s.complete(&launch.LifecycleActionToken, nil, "CONTINUE"))
	ecstest.Equal(t, "targets", s.targets(), 2)
	ecstest.Refused(t, s.complete(nil, &launch.EC2InstanceID, "CONTINUE"), "ValidationError", "No active Lifecycle Action")

	s.scale(3)
	s.becomes("1 InService, 1 InService, 1 Pending:Wait")
	s.sim.Advance(5*time.Minute - time.Second)
	ecstest.Equal(t, "targets before the timeout", s.targets(), 2)
	s.sim.Advance(time.Second)
	ecstest.Equal(t, "targets after it", s.targets(), 3)
}

func TestAbandonedInstancesNeverServeAndEndTheRefresh(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.GroupSpec{Hook: "check"})
	s.must(s.start(s.version("v2", http.StatusOK), launchFirst()))
	for s.sim.Deploying() && s.sim.Now().Sub(*s.describe().CreatedTime) < 2*time.Hour {
		if s.sim.Advance(20 * time.Second); strings.Contains(s.fleet(), "2 Pending:Wait") {
			s.must(s.complete(nil, new(s.lastLaunch().EC2InstanceID), "ABANDON"))
		}
		ecstest.Equal(t, "targets", s.targets(), 1)
	}
	ecstest.Equal(t, "status", s.refresh().Status, "RollbackSuccessful")
	s.becomes("1 InService")
}

func TestAGroupOnLatestReplacesLostInstancesWithTheNewestVersion(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.GroupSpec{Version: "$Latest", NoLoadBalancer: true})
	s.version("v2", http.StatusOK)
	_, err := s.ec2.TerminateInstances(t.Context(), &ec2.TerminateInstancesInput{InstanceIds: []string{*s.describe().Instances[0].InstanceId}})
	s.must(err)
	s.becomes("2 InService")
	s.version("v3", http.StatusOK)
	_, err = s.api.TerminateInstanceInAutoScalingGroup(t.Context(), &autoscaling.TerminateInstanceInAutoScalingGroupInput{
		InstanceId: s.describe().Instances[0].InstanceId, ShouldDecrementDesiredCapacity: new(false),
	})
	s.must(err)
	s.becomes("3 InService")
}

func TestAGroupWithInstancesIsDeletedOnlyByForce(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.GroupSpec{LaunchConfiguration: true})
	ecstest.Equal(t, "configuration", *s.describe().Instances[0].LaunchConfigurationName, "web")
	_, err := s.api.DeleteAutoScalingGroup(t.Context(), &autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: s.name})
	ecstest.Refused(t, err, "ResourceInUse", "instances")
	_, err = s.api.DeleteAutoScalingGroup(t.Context(), &autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: s.name, ForceDelete: new(true)})
	s.must(err)
	ecstest.Equal(t, "status", *s.describe().Status, "Delete in progress")
	s.sim.Advance(time.Minute)
	out, err := s.api.DescribeAutoScalingGroups(t.Context(), nil)
	s.must(err)
	ecstest.Equal(t, "groups and targets", len(out.AutoScalingGroups)+s.targets(), 0)
}
