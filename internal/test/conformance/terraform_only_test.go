//go:build conformance

package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/lambda"
)

func TestTerraformAloneInstallsCutoverAndRegistersTwoServicesInTwoVPCs(t *testing.T) {
	t.Parallel()
	for tool, facts := range map[tool]cloud.Facts{terraform: likelyFacts, tofu: cloud.UnlikelyFacts} {
		t.Run(tool.name, func(t *testing.T) {
			t.Parallel()
			s, installer := newTwoVPCs(t, tool, facts)
			installer.install()
			installer.assertPlanEmpty()
			assertSameAsTheConstruct(installer)
			shop, planner := installer.policy("team_policy_arns", "shop"), installer.policy("policy_arns", "terraform")

			t.Log("one apply makes the services and registers them")
			s.actAs(func() { shop(asTerraform) })
			s.must("init")
			s.expect(0, apply(), "0 changed, 0 destroyed.")
			for name, settings := range s.registered() {
				s.services[name] = &service{stack: s, name: name, settings: settings, digests: map[string]string{}}
				s.services[name].push("v1")
			}
			api, web := s.services["api"], s.services["web"]
			for _, service := range []*service{api, web} {
				s.until("v1 is released", func() bool { return len(s.History(service.name)) > 0 })
				service.startUsers()
				service.assertRuns("v1")
			}

			t.Log("a push deploys, and is checked from its own VPC")
			before := len(s.Invocations())
			web.push("v2")
			web.assertRuns("v2")
			probed := func(probe string) bool {
				return slices.ContainsFunc(s.Invocations()[before:], func(i lambda.Invocation) bool { return i.Function == probe })
			}
			if !probed("cutover-probe-edge") || probed("cutover-probe") {
				t.Fatal("only the probe of the network edge should have checked web")
			}
			s.actAs(func() { planner(asTerraform) })
			s.assertPlanEmpty()

			t.Log("a mistake fails the plan")
			const example = "../registered/cutover.tf"
			undo := s.edit(example, "status = 200", "statuss = 200")
			s.expect(1, plan(), "cutover refuses the config of api", `"statuss"`, `"status"`)
			undo()
			undo = s.edit(example, "aws_ecs_cluster.this.name", `"elsewhere"`)
			s.expect(1, apply(), "cutover's config for api names the ECS service elsewhere/api, but service_arn is")
			undo()

			t.Log("an apply edits a check, and the next release must pass it")
			s.actAs(func() { shop(asTerraform) })
			s.edit(example, "status = 200", `body_contains = "ok"`)
			s.applies(2, 2, 2)
			api.pushBroken("faulty")
			api.assertRuns("v1")
			s.Logged(reason.DeploymentFailed, "GET /healthz")
			s.Outcomes("api", release.Succeeded, release.Failed)
			s.assertPlanEmpty()
			teamsAreKeptApart(s, installer)

			t.Log("destroying leaves only the table")
			s.destroy()
			if left := s.registered(); len(left) > 0 {
				t.Fatalf("%v are still registered", left)
			}
			installer.must("destroy", "-auto-approve")
			if left := installer.must("state", "list") + s.must("state", "list"); left != "" || s.Lambda.Exists("cutover-deploy") {
				t.Fatalf("the destroys left:\n%s", left)
			}
			s.Outcomes("web", release.Succeeded, release.Succeeded)
		})
	}
}

// newTwoVPCs prepares a state that calls examples/registered twice, for api and web, and an installer with a probe in
// the VPC of each. It applies neither.
func newTwoVPCs(t *testing.T, tool tool, facts cloud.Facts) (*stack, installer) {
	t.Helper()
	h := newHarnessWithMoto(t, facts)
	s := &stack{workspace: newWorkspace(h, tool, filepath.Join(root, "examples", "registered")), services: map[string]*service{}}
	s.keepProviderRunning()
	s.edit("task.tf", `name = "shop/${var.service}"`, `name = "shop/${var.service}"`+"\n  force_delete = true")
	s.folder = filepath.Join(s.folder, "..", "both")
	s.Must(os.Mkdir(s.folder, 0o700))
	var networks []string
	for _, call := range []struct{ service, network string }{{"api", "null"}, {"web", `"edge"`}} {
		vpc := s.network()
		inputs := strings.Replace(strings.Join(vpc.variables(), "\n"), "hook_", "probe_", 1)
		s.write(call.service+".tf", fmt.Sprintf("module %[1]q {\nsource = \"../registered\"\nservice = %[1]q\nnetwork = %s\n%s\n}\n", call.service, call.network, inputs))
		networks = append(networks, fmt.Sprintf("{ subnets = %s, security_groups = [%q] }", vpc.subnets, vpc.securityGroup))
	}
	return s, s.newInstaller("network = "+networks[0], "more_networks = { edge = "+networks[1]+" }", `teams = { shop = ["api", "web"], payments = ["payments-*"] }`)
}
