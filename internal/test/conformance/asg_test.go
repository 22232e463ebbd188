//go:build conformance

package conformance

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/shared/record"
)

const (
	groupRefusedAsStale     = "cutover refused to change the Auto Scaling group of web: what was live when this plan was made no longer is"
	groupRefusedAsDeploying = "cutover refused to change the Auto Scaling group of web: a deployment is under way"
)

func TestAGroupsPlanStaysEmptyAndNoApplyRevertsARefresh(t *testing.T) {
	t.Parallel()
	s := newStack(t, terraform, asg, likelyFacts)
	s.create()
	g := s.group("web")
	g.assertPlanEmpty()

	amisAndEditsShip(g)
	aRefreshIsLeftAlone(g)
	aGroupThatFollowsLatestIsPinned(g)
}

func TestAGroupOfOneLeavesItsLaunchConfigurationAndLosesNoRequest(t *testing.T) {
	t.Parallel()
	s := newStack(t, tofu, asgSingle, cloud.UnlikelyFacts)
	adopt := s.replace(map[string]string{"group.tf": s.testdata("launch_configuration.tf"), "cutover.tf": ""})
	s.create()
	g := s.group("web")
	if got := g.Record(g.name).Status; got != record.Incomplete {
		t.Fatalf("with a launch configuration the record is %s, want incomplete", got)
	}

	t.Log("one apply moves it to a launch template")
	adopt()
	g.must("init")
	g.applies(2, 1, 1)
	g.assertPlanEmpty()

	amisAndEditsShip(g)
	aRefreshIsLeftAlone(g)
	terminatingFirstLosesRequests(g)
}

func amisAndEditsShip(g *group) {
	g.T.Log("a good AMI")
	g.buildAMI("v2")
	g.assertRuns("v2", "info")
	g.assertPlanEmpty()

	g.T.Log("a bad one, whose version is now the latest")
	g.buildFaultyAMI()
	g.assertRuns("v2", "info")
	if history := g.History(g.name); history[len(history)-1].Outcome != release.Failed {
		g.T.Fatalf("the release should have failed: %+v", history[len(history)-1])
	}
	g.Logged(reason.DeploymentFailed, "GET /healthz")
	if got := *g.version("$Latest").LaunchTemplateData.ImageId; got != g.digests["faulty"] {
		g.T.Fatalf("the latest version has %s, want the faulty AMI", got)
	}
	g.assertPlanEmpty()

	g.T.Log("an edit ships with the live AMI, though Terraform's version has the bad one")
	g.edit("variables.tf", `"info"`, `"debug"`)
	g.applies(0, 1, 0)
	g.assertRuns("v2", "debug")
	g.assertPlanEmpty()
}

func aRefreshIsLeftAlone(g *group) {
	g.T.Log("a change to the group is refused during a refresh")
	undo := g.edit("group.tf", "= 60\n", "= 90\n")
	g.expect(2, plan("-out=saved"), "aws_autoscaling_group.web will be updated in-place")
	g.startsRefresh("v3")
	g.expect(1, apply("saved"), groupRefusedAsDeploying)
	undo()

	g.T.Log("an edit to the launch template applies meanwhile, and ships next")
	g.edit("variables.tf", `"debug"`, `"warn"`)
	g.applies(0, 1, 0)
	g.assertRuns("v3", "warn")

	g.T.Log("a change to the group, saved during a refresh and applied after it")
	g.startsRefresh("v4")
	undo = g.edit("group.tf", "= 60\n", "= 90\n")
	g.expect(2, plan("-out=saved"), "0 to add, 1 to change")
	g.assertRuns("v4", "warn")
	g.expect(1, apply("saved"), groupRefusedAsStale)
	undo()

	g.T.Log("a stale plan that replaces the group is refused before the deletion")
	g.expect(2, plan("-out=saved", "-replace=aws_autoscaling_group.web"))
	g.buildAMI("v4.1")
	g.assertRuns("v4.1", "warn")
	g.assertRefused(apply("saved"), groupRefusedAsStale)

	g.T.Log("a refresh ends after a plan has read the record and before it reads the group, so the plan would revert it")
	old := *g.describe().LaunchTemplate.Version
	got := g.applyAround("DescribeLaunchTemplates", func() { g.startsRefresh("v5"); g.settle() })
	g.check(got, 1, fmt.Sprintf("version = %q -> %q", *g.describe().LaunchTemplate.Version, old), groupRefusedAsStale)
	g.assertRuns("v5", "warn")

	g.T.Log("one apply changes the group and the launch template")
	g.edit("group.tf", "= 60\n", "= 90\n")
	g.edit("variables.tf", `"warn"`, `"error"`)
	g.applies(0, 2, 0)
	g.assertRuns("v5", "error")
	g.assertPlanEmpty()
}

func aGroupThatFollowsLatestIsPinned(g *group) {
	g.T.Log("without the module the group follows $Latest, and a new AMI gets no version")
	adopt := g.replace(map[string]string{"cutover.tf": "", "group.tf": strings.NewReplacer(
		"module.cutover.template_image_id", fmt.Sprintf("%q", g.digests["v5"]), "module.cutover.launch_template_version", `"$Latest"`,
		`tags = { "cutover:template" = "true" }`, "",
	).Replace(unguarded(g.read("group.tf")))})
	g.applies(0, 2, 1)
	latest := *g.version("$Latest").VersionNumber
	g.buildAMI("v6")
	g.Sweep()
	g.settle()
	g.Logged(reason.UnpinnedVersion, "$Latest")
	if got := *g.version("$Latest").VersionNumber; got != latest {
		g.T.Fatalf("version %d was made while the group followed $Latest", got)
	}

	g.T.Log("one apply pins it, even with an edit to the launch template, and both ship")
	adopt()
	g.edit("variables.tf", `"error"`, `"trace"`)
	g.applies(1, 2, 0)
	g.assertRuns("v6", "trace")

	g.T.Log("the group scales out, which is none of Terraform's business")
	_, err := g.api.SetDesiredCapacity(g.T.Context(), &autoscaling.SetDesiredCapacityInput{AutoScalingGroupName: &g.name, DesiredCapacity: new(int32(5))})
	g.Must(err)
	g.assertRuns("v6", "trace")
	g.assertPlanEmpty()
}

func terminatingFirstLosesRequests(g *group) {
	g.T.Log("the control: a refresh with AWS's default preferences terminates the one instance first")
	g.stopUsers()
	_, err := g.api.StartInstanceRefresh(g.T.Context(), &autoscaling.StartInstanceRefreshInput{AutoScalingGroupName: &g.name})
	g.Must(err)
	g.until("a user gets 503", func() bool { return strings.Contains(g.request().FirstFailure, "503") })
	began := g.Now()
	g.until("the new instance serves", func() bool { return g.request().Failed == 0 })
	g.T.Logf("users got 503 for %s", g.Now().Sub(began).Round(time.Second))
}
