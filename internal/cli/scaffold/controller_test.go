package scaffold_test

import (
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/cli/scaffold"
)

func blueGreen(s *scaffold.Service) {
	s.CodeDeploy, s.Routes = nil, []scaffold.Route{{ARN: "arn:listener-rule/x"}}
}

func rolling(s *scaffold.Service) {
	s.CodeDeploy, s.Rolling, s.TargetGroups = nil, true, s.TargetGroups[:1]
}

func worker(s *scaffold.Service) {
	s.CodeDeploy, s.Rolling, s.TargetGroups, s.Port, s.Placement.VPC = nil, true, nil, 0, ""
}

func TestOnlyAServiceWithAShiftToGuardGetsItsHealthCheckWrittenOut(t *testing.T) {
	p := propose(t, "", service("shop", "a", worker), service("shop", "b", worker), service("shop", "rolling", rolling), service("shop", "native", blueGreen))
	text, cfg := apply(t, p)
	equal(t, "checks", []int{len(cfg.Services["a"].Checks), len(cfg.Services["rolling"].Checks), len(cfg.Services["native"].Checks)}, []int{0, 0, 1})
	if strings.Contains(text, "codedeploy") || strings.Contains(text, "its tasks are in") {
		t.Errorf("the config is:\n%s", text)
	}
}

func TestDefaultsThatDoNotSuitAServiceOfTheECSControllerAreSetAside(t *testing.T) {
	for _, group := range []string{"{application: shop}", "{application: shop, deployment_group: all}"} {
		_, cfg := apply(t, propose(t, "defaults: {codedeploy: "+group+", checks: [{path: /}]}\n",
			service("shop", "old"), service("shop", "jobs", worker), service("shop", "api", rolling)))
		api, jobs := cfg.Services["api"], cfg.Services["jobs"]
		equal(t, "groups", []bool{cfg.Services["old"].CodeDeploy != nil, api.CodeDeploy != nil, jobs.CodeDeploy != nil}, []bool{true, false, false})
		equal(t, "checks", []int{len(api.Checks), len(jobs.Checks)}, []int{1, 0})
	}
}

func TestTerraformExplainsEachKindOfServiceOnce(t *testing.T) {
	text := propose(t, "", service("shop", "old"), service("shop", "api", rolling), service("shop", "jobs", worker), service("shop", "web", blueGreen)).Terraform()
	for part, times := range map[string]int{
		`deployment_controller = "ECS"`: 3, "target_group_arns": 3, "# routes": 0, "No listener forwards": 1, "/*": 3, "%!": 0,
		"rolling updates (api, jobs)": 1, "module.cutover_web.lifecycle_hook.role_arn": 1, "module.cutover_api.settled.input": 1, "# production: arn:listener-rule/x": 1,
	} {
		equal(t, part, strings.Count(text, part), times)
	}
}

func TestTerraformNamesTheServiceItselfAndProtectsIt(t *testing.T) {
	for part, s := range map[string]scaffold.Service{
		"service_arn = aws_ecs_service.orders.arn": service("shop", "orders"),
		"= [aws_ecs_service.orders]":               service("shop", "orders", rolling),
		"= [aws_ecs_service._2fa]":                 service("shop", "2fa", blueGreen),
	} {
		text := propose(t, "", s).Terraform()
		equal(t, part, strings.Count(text, part), 1)
		equal(t, "the guarded provider", strings.Count(text, "provider = aws.guarded"), 1)
		equal(t, "another service's name", strings.Count(text, "aws_ecs_service.api"), 0)
	}
}
