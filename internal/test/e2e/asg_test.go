package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	simec2 "github.com/cutover/cutover/internal/sim/fakeaws/ec2"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
	"github.com/cutover/cutover/shared/record"
)

const groupSettings = harness.Network + `services:
  api:
    asg: {name: api}
    ami: {name: "api-*", tags: {Stage: prod}}
    roles: [api-instance]
    check_timeout: 2s
    check_passes: 1
`

// group is the Auto Scaling group named api. amis maps each version that a test has built to its AMI's id.
type group struct {
	*harness.Harness
	*fixtures.Group
	amis map[string]string
}

func createGroup(h *harness.Harness, spec fixtures.GroupSpec) *group {
	g := &group{Harness: h, amis: map[string]string{}}
	g.buildAMI("v1", sandbox.Shop("v1"))
	spec.Name, spec.AMI = "api", g.amis["v1"]
	var err error
	g.Group, err = fixtures.CreateGroup(h.T.Context(), h.User, spec)
	h.Must(err)
	return g
}

func installGroup(h *harness.Harness, spec fixtures.GroupSpec, settings string) *group {
	g := createGroup(h, spec)
	h.Install(settings)
	h.Advance(5 * time.Minute)
	return g
}

func installedGroup(t *testing.T, spec fixtures.GroupSpec, settings string) *group {
	t.Parallel()
	return installGroup(harness.New(t, fakeaws.Options{}), spec, settings)
}

var hookedGroup = fixtures.GroupSpec{Hook: "cutover-checks"}

func (g *group) buildAMI(version string, program cloud.Program) {
	g.registerAMI(version, simec2.AMI{Name: "api-" + version, Tags: map[string]string{"Stage": "prod"}, Program: program})
}

func (g *group) registerAMI(version string, ami simec2.AMI) {
	g.T.Helper()
	id, err := g.RegisterAMI(ami)
	g.Must(err)
	g.amis[version] = id
	g.Advance(2 * time.Second)
}

// assertRuns advances until nothing is happening, and fails the test unless the record and every instance in service
// then have the version.
func (g *group) assertRuns(version string) {
	g.T.Helper()
	g.AdvanceUntilIdle()
	g.Sweep()
	g.AdvanceUntilIdle()
	got := g.Record("api")
	if got.Status != record.Steady || got.ImageID != g.amis[version] {
		g.T.Errorf("the record is %+v, want %s steady", got, g.amis[version])
	}
	out, err := autoscaling.NewFromConfig(g.User).DescribeAutoScalingGroups(g.T.Context(), nil)
	g.Must(err)
	for _, instance := range out.AutoScalingGroups[0].Instances {
		if instance.LifecycleState == "InService" && *instance.LaunchTemplate.Version != got.LaunchTemplateVersion {
			g.T.Errorf("%s is on version %s, and the record says %s", *instance.InstanceId, *instance.LaunchTemplate.Version, got.LaunchTemplateVersion)
		}
	}
}

func TestANewAMIRollsOutWithNoLostRequestAndABadOneNeverServes(t *testing.T) {
	for name, size := range map[string]int32{"one instance": 1, "three": 3} {
		t.Run(name, func(t *testing.T) {
			harness.UnderBothFacts(t, func(_ *testing.T, h *harness.Harness) {
				g := installGroup(h, fixtures.GroupSpec{Hook: hookedGroup.Hook, Desired: &size}, groupSettings+harness.Checks)
				users := h.Users(g.ListenerARN, "", "/")
				g.buildAMI("v2", sandbox.Shop("v2"))
				g.assertRuns("v2")
				g.buildAMI("v3", sandbox.BrokenShop("v3"))
				g.assertRuns("v2")
				h.Logged(reason.DeploymentFailed, "GET /checkout on instance i-")
				h.Outcomes("api", release.Succeeded, release.Failed)
				h.AssertUsersUnaffected(users, "v3")
				if got := h.Record("api"); got.LaunchTemplateVersion != "2" || got.TemplateImageID != g.amis["v3"] {
					h.T.Errorf("the record is %+v", got)
				}

				sendCommand(h, trigger.Command{Op: "rollback"}, true)
				g.assertRuns("v1")
				h.AssertUsersUnaffected(users, "v3")
			})
		})
	}
}

func TestATemplateShipsWithTheLiveAMIAndItsCopyDiffersInNothingElse(t *testing.T) {
	g := installedGroup(t, fixtures.GroupSpec{Hook: hookedGroup.Hook, Mixed: true}, groupSettings)
	g.buildAMI("v2", sandbox.Shop("v2"))
	g.assertRuns("v2")
	_, err := g.CreateTemplateVersion(t.Context(), "#!/bin/sh\necho edited\n")
	g.Must(err)
	g.Sweep()
	g.assertRuns("v2")
	g.Outcomes("api", release.Succeeded, release.Succeeded)

	out, err := ec2.NewFromConfig(g.User).DescribeLaunchTemplateVersions(t.Context(), &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: &g.LaunchTemplateID, Versions: []string{"3", "4"}})
	g.Must(err)
	a, b := out.LaunchTemplateVersions[0], out.LaunchTemplateVersions[1]
	a.LaunchTemplateData.ImageId = b.LaunchTemplateData.ImageId
	onlyExported := cmp.FilterPath(func(p cmp.Path) bool { return strings.HasPrefix(p.Last().String(), ".noSmithy") }, cmp.Ignore())
	if diff := cmp.Diff(a.LaunchTemplateData, b.LaunchTemplateData, onlyExported, cmpopts.EquateEmpty()); diff != "" || g.Record("api").LaunchTemplateVersion != "4" {
		t.Errorf("the group is on version %s, and the copy differs:\n%s", g.Record("api").LaunchTemplateVersion, diff)
	}
}

func TestOnlyAnAMIOfTheRightNameOwnerAndTagsDeploys(t *testing.T) {
	g := installedGroup(t, hookedGroup, groupSettings)
	prod := map[string]string{"Stage": "prod"}
	g.registerAMI("stranger's", simec2.AMI{Name: "api-v2", Owner: "444455556666", Tags: prod, Program: sandbox.Shop("x")})
	g.registerAMI("misnamed", simec2.AMI{Name: "web-v2", Tags: prod, Program: sandbox.Shop("x")})
	g.registerAMI("untagged", simec2.AMI{Name: "api-v3", Program: sandbox.Shop("untagged")})
	g.assertRuns("v1")
	if reply := sendCommand(g.Harness, trigger.Command{Op: "deploy", Image: g.amis["stranger's"], Emergency: true, Note: "now"}, false); !strings.Contains(reply.Reason.Text, "none of the owners") {
		t.Errorf("the reply is %+v", reply)
	}
	if n := g.CountCalls("CreateLaunchTemplateVersion"); n != 0 {
		t.Errorf("%d versions were made", n)
	}
	sendCommand(g.Harness, trigger.Command{Op: "deploy", Image: "api-v3"}, true)
	g.assertRuns("untagged")
}

func TestNoVersionIsMadeForAGroupThatCouldNotBeCheckedOrRolledBack(t *testing.T) {
	for name, c := range map[string]struct {
		spec     fixtures.GroupSpec
		settings string
		code     reason.Code
	}{
		"$Latest":              {fixtures.GroupSpec{Hook: hookedGroup.Hook, Version: "$Latest"}, groupSettings, reason.UnpinnedVersion},
		"$Default":             {fixtures.GroupSpec{Hook: hookedGroup.Hook, Version: "$Default"}, groupSettings, reason.UnpinnedVersion},
		"launch configuration": {fixtures.GroupSpec{LaunchConfiguration: true}, groupSettings, reason.NoLaunchTemplate},
		"no hook":              {fixtures.GroupSpec{}, groupSettings, reason.NoHook},
		"no network":           {hookedGroup, strings.TrimPrefix(groupSettings, harness.Network), reason.ChecksCannotReach},
	} {
		t.Run(name, func(t *testing.T) {
			g := installedGroup(t, c.spec, c.settings)
			g.buildAMI("v2", sandbox.Shop("v2"))
			g.Sweep()
			g.Logged(c.code)
			if n := g.CountCalls("CreateLaunchTemplateVersion"); n != 0 {
				t.Errorf("%d versions were made", n)
			}
			if got := g.Record("api"); (got.LaunchTemplateVersion == "1") == c.spec.LaunchConfiguration || (got.Status == record.Incomplete) != c.spec.LaunchConfiguration {
				t.Errorf("the record is %+v", got)
			}
		})
	}
}

func TestAnErrorInTheHookBlocksNoScaleOutAndLeavesNoInstanceUnchecked(t *testing.T) {
	g := installedGroup(t, hookedGroup, groupSettings)
	g.ExpectErrors()
	scale := func(to int32) {
		_, err := autoscaling.NewFromConfig(g.User).SetDesiredCapacity(t.Context(), &autoscaling.SetDesiredCapacityInput{AutoScalingGroupName: new("api"), DesiredCapacity: &to})
		g.Must(err)
	}
	g.buildAMI("v2", sandbox.Shop("v2"))
	g.assertRuns("v2")
	g.Intercept(func(call *wire.Call) gateway.Fault {
		if call.Caller == "cutover-hook" && call.Operation == "DescribeInstanceRefreshes" {
			return gateway.Fault{Refuse: &wire.Error{Status: 403, Code: "AccessDenied", Message: "no"}}
		}
		return gateway.Fault{}
	})
	answers := g.CountCalls("CompleteLifecycleAction")
	scale(2)
	g.Advance(2 * time.Minute)
	if n := g.CountCalls("CompleteLifecycleAction") - answers; n != 1 {
		t.Errorf("the scale-out got %d answers", n)
	}

	g.buildAMI("v3", sandbox.Shop("v3"))
	g.Until("it is undone", func() bool { return len(g.History("api")) == 3 })
	g.assertRuns("v2")
	g.Logged(reason.DeploymentFailed, "no answer")
}

func TestALostReplyToStartInstanceRefreshRefreshesOnce(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, h *harness.Harness) {
		g := installGroup(h, hookedGroup, groupSettings)
		breakCalls(h, "StartInstanceRefresh", gateway.Fault{LoseReply: true})
		g.buildAMI("v2", sandbox.Shop("v2"))
		g.assertRuns("v2")
		h.Outcomes("api", release.Succeeded)
		if n := h.CountCalls("StartInstanceRefresh"); n != 1 {
			t.Errorf("%d refreshes", n)
		}
	})
}

func TestAnEmergencyCancelsSomeoneElsesRefreshAndSkipsTheChecks(t *testing.T) {
	g := installedGroup(t, hookedGroup, groupSettings+harness.Checks)
	g.registerAMI("fix", simec2.AMI{Name: "fix", Program: sandbox.BrokenShop("fix")})
	_, err := autoscaling.NewFromConfig(g.User).StartInstanceRefresh(t.Context(), &autoscaling.StartInstanceRefreshInput{AutoScalingGroupName: new("api")})
	g.Must(err)
	g.Advance(10 * time.Second)
	sendCommand(g.Harness, trigger.Command{Op: "deploy", Image: g.amis["fix"], Emergency: true, Note: "down anyway"}, true)
	g.assertRuns("fix")
}

func TestABadInstanceWhoseEventComesAfterTheRollbackNeverServes(t *testing.T) {
	g := installedGroup(t, fixtures.GroupSpec{Hook: hookedGroup.Hook, Desired: new(int32(4))}, groupSettings+harness.Checks)
	users, launches := g.Users(g.ListenerARN, "", "/"), 0
	g.SetDelivery(func(event cloud.Event, _ string) []time.Duration {
		if event.DetailType == "EC2 Instance-launch Lifecycle Action" {
			if launches++; launches == 2 {
				return []time.Duration{time.Minute}
			}
		}
		return []time.Duration{time.Second}
	})
	g.buildAMI("v2", sandbox.BrokenShop("v2"))
	g.assertRuns("v1")
	g.Logged(reason.RolledBack)
	end := g.Now().Add(5 * time.Minute)
	g.Until("the lifecycle hook would have timed out", func() bool { return g.Now().After(end) })
	g.AssertUsersUnaffected(users, "v2")
}

func TestAVersionThatDiffersOnlyInItsAMIReplacesNoInstanceEvenIfMadeDuringARefresh(t *testing.T) {
	g := installedGroup(t, hookedGroup, groupSettings)
	g.buildAMI("v2", sandbox.Shop("v2"))
	g.Until("the refresh has begun", func() bool { return g.CountCalls("StartInstanceRefresh") > 0 })
	_, err := ec2.NewFromConfig(g.User).CreateLaunchTemplateVersion(t.Context(), &ec2.CreateLaunchTemplateVersionInput{
		LaunchTemplateId: &g.LaunchTemplateID, SourceVersion: new("1"), LaunchTemplateData: &ec2types.RequestLaunchTemplateData{ImageId: new(g.amis["v1"])},
	})
	g.Must(err)
	g.assertRuns("v2")
	g.Outcomes("api", release.Succeeded)
}

// The recorder must call DescribeInstanceRefreshes before DescribeAutoScalingGroups. In the other order, a refresh that
// ends between the two calls would leave a steady record of the old version.
func TestTheRecordReadsAGroupAfterItsRefreshes(t *testing.T) {
	g := installedGroup(t, hookedGroup, groupSettings)
	before := len(g.Calls())
	g.Sweep()
	var reads []string
	for _, call := range g.Calls()[before:] {
		if call.Caller == "cutover-record" && call.Service == "autoscaling" {
			reads = append(reads, call.Operation)
		}
	}
	if diff := cmp.Diff([]string{"DescribeInstanceRefreshes", "DescribeAutoScalingGroups"}, reads[:min(2, len(reads))]); diff != "" {
		t.Error(diff)
	}
}
