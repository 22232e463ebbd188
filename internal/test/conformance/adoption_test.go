//go:build conformance

package conformance

import (
	"strings"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/shared/record"
)

// withoutModule replaces the Fargate example's module call, listener and service with a file from testdata.
func (s *stack) withoutModule(name string) (undo func()) {
	s.T.Helper()
	before := map[string]string{}
	for _, file := range []string{"cutover.tf", "listener.tf", "service.tf"} {
		before[file] = s.read(file)
		s.write(file, "")
	}
	s.write("service.tf", s.testdata(name))
	return func() {
		for file, text := range before {
			s.write(file, text)
		}
		s.must("init")
	}
}

func TestARunningServiceAdoptsTheModuleAndLeavesIt(t *testing.T) {
	t.Parallel()
	for tool, facts := range map[tool]cloud.Facts{terraform: cloud.UnlikelyFacts, tofu: likelyFacts} {
		t.Run(tool.name, func(t *testing.T) {
			t.Parallel()
			stack := newStack(t, tool, fargate, facts)
			adopt := stack.withoutModule("ignore_changes.tf")
			tag := stack.edit("task.tf", "  skip_destroy = true\n  tags         = { \"cutover:template\" = \"true\" }\n", "")
			stack.create()
			stack.shipFirstVersion()
			s := stack.services["api"]

			t.Log("adoption, on the second group, tags the task definition, rewrites the listener to the same effect and deploys nothing")
			adopt()
			tag()
			s.applies(0, 2, 0)
			s.Sweep()
			s.settle()
			s.assertLive("v1", "b")
			s.assertShips("v2", "a")
			s.assertShips("v3", "b")
			s.assertPlanEmpty()

			t.Log("going back")
			adopt = s.withoutModule("ignore_changes.tf")
			s.applies(0, 0, 0)
			s.assertLive("v3", "b")

			t.Log("the control: with neither the module nor ignore_changes, an apply is an outage")
			s.edit("service.tf", "[default_action]", "[]")
			s.edit("service.tf", "[task_definition, load_balancer]", "[]")
			s.expect(2, plan(), "aws_lb_listener.https will be updated in-place", "aws_ecs_service.api will be updated in-place")
			s.stopUsers()
			s.expect(1, apply(), "Use AWS CodeDeploy to trigger a new deployment")
			if got := s.request(); got.Failed == 0 {
				t.Fatalf("the listener should lead to the empty group, yet a user got %+v", got)
			}

			t.Log("the module's plan repairs the mismatch")
			adopt()
			s.expect(2, plan("-out=repair"), "aws_lb_listener.https will be updated in-place")
			if got := s.Record("api").Status; got != record.Mismatch {
				t.Fatalf("the record is %s, want mismatch", got)
			}
			s.applies(0, 1, 0, "repair")
			s.assertPlanEmpty()
			s.Sweep()
			s.startUsers()
			s.assertLive("v3", "b")
			s.assertShips("v4", "a")
		})
	}
}

func TestTheRecordNeedsNoModuleOrGuard(t *testing.T) {
	t.Parallel()
	stack := newStack(t, terraform, fargate, cloud.UnlikelyFacts)
	useModule := stack.withoutModule("bare.tf")
	stack.edit("codedeploy.tf", "termination_wait_time_in_minutes = 1", "termination_wait_time_in_minutes = 1380")
	stack.create()
	stack.assertPlanEmpty()
	s := stack.services["api"]

	t.Log("the bare data source, seconds after the shift, with the old tasks kept for 23 hours")
	s.push("v1")
	s.until("the traffic moves", func() bool { return s.weights()["b"] > 0 })
	s.Advance(5 * time.Second)
	s.startUsers()
	s.assertLive("v1", "b")
	s.assertPlanEmpty()

	t.Log("guard = false, on a deployment with no hooks, a sweep after its shift")
	useModule()
	s.edit("cutover.tf", `"../../terraform"`, "\"../../terraform\"\n  guard = false")
	s.stopBaking()
	s.deployByHand(s.revision(), "")
	s.until("the traffic moves", func() bool { return s.weights()["a"] > 0 })
	s.Sweep()
	s.applies(0, 0, 0)
	s.assertLive("v1", "a")
	for _, call := range s.Calls() {
		if call.Service == "lambda" && call.Caller == asTerraform {
			t.Fatal("Terraform called a function")
		}
	}

	t.Log("everything is destroyed, and one apply brings it back")
	s.stopBaking()
	s.edit("cutover.tf", "guard = false", "")
	s.edit("task.tf", `name = "shop/api"`, "name = \"shop/api\"\n  force_delete = true")
	s.applies(0, 1, 0)
	s.destroy()
	s.Sweep()
	if got := s.Record("api").Status; got != record.Absent {
		t.Fatalf("the record is %s, want absent", got)
	}
	s.create()
	s.assertPlanEmpty()
}

func TestAListenerIsGuardedWithOrWithoutRoutes(t *testing.T) {
	t.Parallel()
	stack := newStack(t, tofu, fargate, cloud.UnlikelyFacts)
	stack.create()
	stack.shipFirstVersion()
	s := stack.services["api"]

	t.Log("a saved plan that turns stickiness on would also put the old group back")
	s.edit("listener.tf", "module.cutover.production_forward.stickiness[*]", "[{ enabled = true, duration = 300 }]")
	s.expect(2, plan("-out=saved"))
	s.assertShips("v2", "a")
	s.assertRefused(apply("saved"), refusedAsStale)

	t.Log("planned again it applies, and the record carries the stickiness from then on")
	s.applies(0, 1, 0)
	s.assertLive("v2", "a")
	s.edit("listener.tf", "[{ enabled = true, duration = 300 }]", "module.cutover.production_forward.stickiness[*]")
	s.assertShips("v3", "b")
	s.assertPlanEmpty()
	if got := s.Record("api").ProductionForward; !strings.Contains(got, `"stickiness":{"enabled":true,"duration":300}`) {
		t.Fatalf("the forward is %s, want it sticky for 300 s", got)
	}

	t.Log("without routes, any apply holds deployments for the whole lease")
	s.edit("cutover.tf", "routes              = [aws_lb_listener.https.arn]", "lease_minutes = 3")
	s.edit("variables.tf", `"info"`, `"debug"`)
	s.applies(1, 0, 1)
	before := s.Deployments()
	s.Advance(3*time.Minute - time.Second)
	if s.Deployments() != before {
		t.Fatal("a deployment started under the lease")
	}
	s.Advance(time.Minute + time.Second)
	s.awaitStatus(record.Deploying)

	t.Log("and any apply is refused during one, though what uses no route is applied all the same")
	s.assertPlanEmpty()
	s.edit("variables.tf", `"debug"`, `"warn"`)
	s.assertRefused(apply(), refusedAsDeploying)
	s.settle()
	s.assertLive("v3", "b")
	s.assertLogLevel("warn")
}
