package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	installation "github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
	"github.com/cutover/cutover/internal/sim/sandbox"
)

func (g *group) inService() (ids []string) {
	g.T.Helper()
	out, err := autoscaling.NewFromConfig(g.User).DescribeAutoScalingGroups(g.T.Context(), nil)
	g.Must(err)
	for _, instance := range out.AutoScalingGroups[0].Instances {
		if instance.LifecycleState == types.LifecycleStateInService {
			ids = append(ids, *instance.InstanceId)
		}
	}
	return ids
}

func (g *group) setProtection(ids []string, on bool) {
	g.T.Helper()
	_, err := autoscaling.NewFromConfig(g.User).SetInstanceProtection(g.T.Context(), &autoscaling.SetInstanceProtectionInput{AutoScalingGroupName: &g.Name, InstanceIds: ids, ProtectedFromScaleIn: &on})
	g.Must(err)
}

func (g *group) setStandby(ids []string, on bool) {
	g.T.Helper()
	var err error
	if api := autoscaling.NewFromConfig(g.User); on {
		_, err = api.EnterStandby(g.T.Context(), &autoscaling.EnterStandbyInput{AutoScalingGroupName: &g.Name, InstanceIds: ids, ShouldDecrementDesiredCapacity: new(true)})
	} else {
		_, err = api.ExitStandby(g.T.Context(), &autoscaling.ExitStandbyInput{AutoScalingGroupName: &g.Name, InstanceIds: ids})
	}
	g.Must(err)
}

// refreshBlockers are the ways to keep an instance refresh from replacing an instance. Each key is what the reason then
// says about the instance.
var refreshBlockers = map[string]func(*group, []string, bool){"is protected": (*group).setProtection, "is in standby": (*group).setStandby}

var twoInstances = fixtures.GroupSpec{Hook: hookedGroup.Hook, Desired: new(int32(2))}

func TestAProtectedOrStandbyInstanceHoldsUpAReleaseButNoRollback(t *testing.T) {
	t.Parallel()
	for text, block := range refreshBlockers {
		t.Run(text, func(t *testing.T) {
			g := installedGroup(t, twoInstances, groupSettings)
			one := g.inService()[:1]
			block(g, one, true)
			g.buildAMI("v2", sandbox.Shop("v2"))
			g.Sweep()
			g.Logged(reason.InstancesProtected, one[0]+" "+text)
			if n := g.CountCalls("CreateLaunchTemplateVersion"); n != 0 {
				t.Errorf("%d versions were made", n)
			}
			block(g, one, false)
			g.Sweep()
			g.assertRuns("v2")

			block(g, g.inService()[:1], true)
			sendCommand(g.Harness, trigger.Command{Op: "rollback"}, true)
			g.assertRuns("v1")
		})
	}
}

func TestAnInstanceThatHoldsUpARefreshAfterItsStartGetsNoAMIBlamed(t *testing.T) {
	t.Parallel()
	for text, block := range refreshBlockers {
		t.Run(text, func(t *testing.T) {
			g := installedGroup(t, twoInstances, groupSettings)
			one := g.inService()[:1]
			g.buildAMI("v2", sandbox.Shop("v2"))
			block(g, one, true)
			g.Advance(70 * time.Minute)
			g.Outcomes("api", release.Failed)
			g.Logged(reason.InstancesProtected, one[0]+" "+text)
			block(g, one, false)
			g.Sweep()
			g.assertRuns("v2")
		})
	}
}

func TestTheConfigChoosesWhetherAReleaseWaitsForProtectedInstancesOrReplacesThem(t *testing.T) {
	t.Parallel()
	for word, stays := range map[string]bool{"wait": true, "replace": false} {
		t.Run(word, func(t *testing.T) {
			g := installedGroup(t, hookedGroup, strings.Replace(groupSettings, "{name: api}", "{name: api, protected: "+word+"}", 1))
			old := g.inService()
			g.setProtection(old, true)
			g.buildAMI("v2", sandbox.Shop("v2"))
			g.Advance(3 * time.Minute)
			if got := g.inService(); g.CountCalls("StartInstanceRefresh") != 1 || slices.Contains(got, old[0]) != stays {
				t.Fatalf("%v serve, and %v was protected", got, old)
			}
			if stays {
				g.setProtection(old, false)
			}
			g.assertRuns("v2")
		})
	}
}

func TestAShortHeartbeatSuitsTheLongestChecksAndLetsAScaleOutPastASilentHook(t *testing.T) {
	g := installedGroup(t, fixtures.GroupSpec{Hook: hookedGroup.Hook, HookTimeout: installation.HeartbeatTimeout}, strings.Replace(groupSettings, "check_timeout: 2s", "check_timeout: 13m", 1))
	g.buildAMI("v2", sandbox.Shop("v2"))
	g.assertRuns("v2")
	if g.CountCalls("RecordLifecycleActionHeartbeat") == 0 {
		t.Error("the hook sent no heartbeat")
	}

	g.SetDelivery(func(cloud.Event, string) []time.Duration { return nil })
	_, err := autoscaling.NewFromConfig(g.User).SetDesiredCapacity(t.Context(), &autoscaling.SetDesiredCapacityInput{AutoScalingGroupName: &g.Name, DesiredCapacity: new(int32(2))})
	g.Must(err)
	if g.Advance(3 * time.Minute); len(g.inService()) != 2 {
		t.Errorf("only %v serve", g.inService())
	}
}

func TestRefusedStartsLeaveNoVersionsBehindUnlessAnotherGroupHasTheTemplate(t *testing.T) {
	t.Parallel()
	for name, want := range map[string][]int64{"alone": {4, 1}, "shared": {4, 3, 2, 1}} {
		t.Run(name, func(t *testing.T) {
			g := installedGroup(t, hookedGroup, groupSettings)
			g.ExpectErrors()
			if name == "shared" {
				_, err := autoscaling.NewFromConfig(g.User).CreateAutoScalingGroup(t.Context(), &autoscaling.CreateAutoScalingGroupInput{
					AutoScalingGroupName: new("other"), MinSize: new(int32(0)), MaxSize: new(int32(0)), VPCZoneIdentifier: new("subnet-1"),
					LaunchTemplate: &types.LaunchTemplateSpecification{LaunchTemplateId: &g.LaunchTemplateID, Version: new("1")},
				})
				g.Must(err)
			}
			starts := 0
			g.Intercept(func(call *wire.Call) (fault gateway.Fault) {
				if call.Operation == "StartInstanceRefresh" {
					if starts++; starts < 3 {
						fault.Refuse = &wire.Error{Status: 400, Code: "ValidationError", Message: "no"}
					}
				}
				return fault
			})
			g.buildAMI("v2", sandbox.Shop("v2"))
			g.Advance(3 * time.Minute)
			g.assertRuns("v2")
			out, err := ec2.NewFromConfig(g.User).DescribeLaunchTemplateVersions(t.Context(), &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: &g.LaunchTemplateID})
			g.Must(err)
			var got []int64
			for _, version := range out.LaunchTemplateVersions {
				got = append(got, *version.VersionNumber)
			}
			if !slices.Equal(got, want) {
				t.Errorf("the versions are %v, want %v", got, want)
			}
		})
	}
}
