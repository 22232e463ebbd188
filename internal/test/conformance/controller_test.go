//go:build conformance

package conformance

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/shared/record"
)

const (
	serviceRefusedAsStale     = "cutover refused to change the service api or its routes: what was live when this plan was made no longer is"
	serviceRefusedAsDeploying = "cutover refused to change the service api or its routes: a deployment is under way"
	serviceChanges            = "aws_ecs_service.api will be updated in-place"
)

func TestUnderTheECSControllerThePlanStaysEmptyAndNoApplyRevertsAnUpdate(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		tool    tool
		example example
		facts   cloud.Facts
		// bad names the version that fails its checks. The test fails if a user ever gets the version "faulty", so a
		// rolling update, which can't promise that, uses another name.
		bad  string
		then []func(*service)
	}{
		{terraform, rolling, likelyFacts, "bad", []func(*service){theCircuitBreakerRollsBack, routesGuardTheService, withoutTheModuleTheRevisionDrifts}},
		{tofu, native, cloud.UnlikelyFacts, "faulty", []func(*service){aStaleReplacementIsRefused, routesGuardTheService, aCallWithoutTheControllerIsGuarded}},
	} {
		t.Run(c.tool.name+"/"+c.example.name, func(t *testing.T) {
			t.Parallel()
			stack := newStack(t, c.tool, c.example, c.facts)
			stack.create()
			s := stack.services["api"]

			t.Log("the first push")
			s.push("v1")
			s.until("v1 is released", func() bool { return len(s.History(s.name)) > 0 })
			s.startUsers()
			s.assertRuns("v1")
			s.assertPlanEmpty()

			t.Log("a good release")
			s.push("v2")
			s.assertRuns("v2")
			s.assertPlanEmpty()

			t.Log("a bad one")
			s.pushBroken(c.bad)
			s.assertRuns("v2")
			s.Logged(reason.DeploymentFailed, "GET /healthz")
			s.Outcomes(s.name, release.Succeeded, release.Succeeded, release.Failed)
			s.assertPlanEmpty()

			anUpdateIsLeftAlone(s)
			aDeploymentStartsInMidPlan(s, "v4")
			for _, scenario := range c.then {
				scenario(s)
			}
		})
	}
}

// assertRuns lets every waiting release deploy. It ends the test unless the record is then steady on the version and no
// request was lost.
func (s *service) assertRuns(version string) {
	s.T.Helper()
	s.settle()
	s.Sweep()
	s.settle()
	if got := s.Record(s.name); got.Status != record.Steady || !strings.HasSuffix(got.Images["app"], "@"+s.digests[version]) {
		s.T.Fatalf("the record is %+v, want %s, %s, steady", got, version, s.digests[version])
	}
	s.Serves(s.users, version)
	s.AssertUsersUnaffected(s.users, "faulty")
}

func (s *service) startsUpdate(version string) {
	s.T.Helper()
	s.push(version)
	s.awaitStatus(record.Deploying)
}

func anUpdateIsLeftAlone(s *service) {
	s.T.Log("a plan that scales the service, saved before an update and applied during it")
	undo := s.edit("service.tf", "= 2\n", "= 3\n")
	s.expect(2, plan("-out=saved"), serviceChanges)
	s.startsUpdate("v3")
	s.assertRefused(apply("saved"), serviceRefusedAsStale)

	s.T.Log("the same change, planned afresh")
	s.assertRefused(apply(), serviceRefusedAsDeploying)
	undo()

	s.T.Log("an edit to the task definition applies meanwhile, and ships next with the live image")
	s.edit("variables.tf", `"info"`, `"debug"`)
	s.applies(1, 0, 1)
	s.assertRuns("v3")
	s.assertLogLevel("debug")
	s.assertPlanEmpty()

	s.T.Log("one apply scales the service and edits the task definition")
	s.edit("service.tf", "= 2\n", "= 3\n")
	s.edit("variables.tf", `"debug"`, `"warn"`)
	s.applies(1, 1, 1)
	s.assertRuns("v3")
	s.assertLogLevel("warn")
	if got := s.describe().RunningCount; got != 3 {
		s.T.Fatalf("%d tasks run, want 3", got)
	}
}

func aDeploymentStartsInMidPlan(s *service, version string) {
	s.T.Log("an update starts after a plan has read the record and before it reads the service, so the plan would revert it")
	old := s.revision()
	got := s.applyAround("DescribeServices", func() { s.startsUpdate(version) })
	s.check(got, 1, fmt.Sprintf("task_definition = %q -> %q", s.revision(), old), serviceRefusedAsStale)
	s.assertRuns(version)
}

func aStaleReplacementIsRefused(s *service) {
	s.T.Log("a plan that replaces the service, saved before an update")
	s.expect(2, plan("-out=saved", replaceAPI))
	s.push("v4.1")
	s.assertRuns("v4.1")
	s.assertRefused(apply("saved"), serviceRefusedAsStale)
}

func routesGuardTheService(s *service) {
	s.T.Log("the routes input in place of the settled output")
	call, settled, _ := strings.Cut(s.read("cutover.tf"), "}\n")
	_, resources, _ := strings.Cut(settled, "depends_on = ")
	s.write("cutover.tf", call+"routes = "+strings.NewReplacer(",", ".arn,", "]", ".arn]").Replace(resources))
	aDeploymentStartsInMidPlan(s, "v5")

	s.T.Log("it lets an apply through in mid-update, but counts an edit to the task definition, which lands all the same")
	s.startsUpdate("v6")
	s.applies(0, 0, 0)
	s.edit("variables.tf", `"warn"`, `"error"`)
	s.assertRefused(apply(), serviceRefusedAsDeploying)
	s.assertRuns("v6")
	s.assertLogLevel("error")
}

func aCallWithoutTheControllerIsGuarded(s *service) {
	s.T.Log("the call lacks deployment_controller, and its routes leave the service out")
	s.edit("cutover.tf", `deployment_controller = "ECS"`, "")
	s.edit("cutover.tf", "aws_ecs_service.api.arn,", "")
	service := s.read("service.tf")
	s.write("service.tf", regexp.MustCompile(`(?s)lifecycle_hook \{.*?\}`).ReplaceAllString(service, ""))
	s.expect(2, plan("-out=saved"), serviceChanges, `needs deployment_controller = "ECS"`, "leave out the ECS service")
	s.startsUpdate("v7")
	s.assertRefused(apply("saved"), refusedAsStale)
	s.assertRuns("v7")
}

func theCircuitBreakerRollsBack(s *service) {
	s.T.Log("a release that can't start")
	s.pushProgram("crashing", cloud.Program{ExitCode: 1})
	s.assertRuns("v4")
	if history := s.History(s.name); history[len(history)-1].Outcome != release.Failed {
		s.T.Fatalf("the release should have failed: %+v", history[len(history)-1])
	}
	s.assertPlanEmpty()
}

func withoutTheModuleTheRevisionDrifts(s *service) {
	s.T.Log("the control: without the module, Terraform takes the service back to its own revision")
	s.write("cutover.tf", "output \"own\" { value = aws_ecs_task_definition.api.arn }\n")
	s.write("service.tf", unguarded(s.read("service.tf")))
	s.edit("service.tf", "module.cutover.task_definition_arn", "aws_ecs_task_definition.api.arn")
	deployed := s.revision()
	s.expect(0, apply(), serviceChanges, fmt.Sprintf("task_definition = %q ->", deployed))
	if own := s.must("output", "-raw", "own"); own == deployed || s.revision() != own {
		s.T.Fatalf("the service went from %s to %s, want it back on %s", deployed, s.revision(), own)
	}
}
