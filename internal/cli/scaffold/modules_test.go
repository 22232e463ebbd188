package scaffold_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/cli/scaffold"
	"github.com/cutover/cutover/internal/config"
)

const elbARN = "arn:aws:elasticloadbalancing:eu-west-1:012345678901:"

var https = scaffold.Listener{
	ARN: elbARN + "listener/app/shop/1/2", LoadBalancerARN: elbARN + "loadbalancer/app/shop/1", Port: 443, Protocol: "HTTPS",
	CertificateARN: "arn:aws:acm:eu-west-1:012345678901:certificate/1",
}

func onListener(s *scaffold.Service) {
	s.TargetGroups[0].ARN, s.TargetGroups[1].ARN = elbARN+"targetgroup/blue/1", elbARN+"targetgroup/green/2"
	s.Routes = []scaffold.Route{{ARN: https.ARN, Settings: &scaffold.RouteSettings{Listener: https}}}
}

func onRule(s *scaffold.Service) {
	onListener(s)
	s.Routes[0].ARN = elbARN + "listener-rule/app/shop/1/2/3"
	s.Routes[0].Settings.Rule = &scaffold.Rule{Priority: 7, HostHeaders: []string{"a.example.com"}, HTTPHeaders: map[string][]string{"X-Team": {"${a}"}}}
	s.Routes[0].Settings.Tags = map[string]string{"for": "x", "a:b": "y"}
}

// stateOf returns a state that has a resource for each pair of an address and its attributes.
func stateOf(pairs ...string) []byte {
	var resources []string
	for i := 0; i < len(pairs); i += 2 {
		kind, name, _ := strings.Cut(pairs[i], ".")
		name, key, indexed := strings.Cut(strings.TrimSuffix(name, "]"), "[")
		if indexed {
			key = `"index_key": ` + key + ","
		}
		resources = append(resources, fmt.Sprintf(`{"mode": "managed", "type": %q, "name": %q, "instances": [{%s "attributes": {%s}}]}`, kind, name, key, pairs[i+1]))
	}
	return []byte(`{"version": 4, "resources": [` + strings.Join(resources, ",") + "]}")
}

func arn(text string) string { return fmt.Sprintf(`"arn": %q`, text) }

// modules returns the Terraform for the services. It fails the test if that has an ARN or the account's id.
func modules(t *testing.T, installed config.Config, code string, state []byte, services ...scaffold.Service) string {
	t.Helper()
	root, err := scaffold.ReadRootModule(code, state)
	if err != nil {
		t.Fatal(err)
	}
	p, err := scaffold.ProposeModules(scaffold.Installed(&installed), testLocation, services, scaffold.Destination{Root: root, Source: "../tf"})
	if err != nil {
		t.Fatal(err)
	}
	text := p.Terraform()
	has(t, text, map[string]int{"arn:": 0, testLocation.Account: 0, "%!": 0})
	return text
}

// has checks how often each part is in the text, whatever the spacing and wherever a comment wraps.
func has(t *testing.T, text string, parts map[string]int) {
	t.Helper()
	words := strings.ReplaceAll(strings.Join(strings.Fields(text), " "), " # ", " ")
	for part, want := range parts {
		if got := strings.Count(words, part); got != want {
			t.Errorf("%q is there %d times, want %d:\n%s", part, got, want, text)
		}
	}
}

var installation = config.Config{Name: "cutover", Network: &config.Network{Subnets: []string{"subnet-0aa11bb2"}}}

func TestAStateGivesEveryAddress(t *testing.T) {
	state := stateOf("aws_ecs_service.main", `"name": "api", "cluster": "shop"`, "aws_ecs_task_definition.app[0]", `"family": "family"`,
		`aws_lb_target_group.pair["a"]`, arn(elbARN+"targetgroup/blue/1"), "aws_alb_target_group.b", arn(elbARN+"targetgroup/green/2"),
		`aws_lb_listener.all["*/"]`, arn(https.ARN), "aws_lb.front", arn(https.LoadBalancerARN), "aws_acm_certificate.shop", arn(https.CertificateARN))
	has(t, modules(t, installation, "", state, service("shop", "api", onListener)), map[string]int{
		`target_group_arns = [aws_lb_target_group.pair["a"].arn, aws_alb_target_group.b.arn]`: 1,
		"task_definition_arn = aws_ecs_task_definition.app[0].arn":                            1, "service_arn = aws_ecs_service.main.arn": 1,
		`production_route = { load_balancer_arn = aws_lb.front.arn port = 443 protocol = "HTTPS" certificate_arn = aws_acm_certificate.shop.arn }`: 1,
		`from = aws_lb_listener.all["*/"]`: 1, `Delete aws_lb_listener.all["*\u002f"]`: 1, "REVIEW": 0, `data "`: 0, "provider = aws.guarded": 1,
		`mode = "observe"`: 1, `checks = [ { path = "/healthz", status = 200 }, ]`: 1,
	})
}

func TestWithoutAStateNamesAreLookedUpAndGuessesAreMarked(t *testing.T) {
	api := service("shop", "api", onListener, func(s *scaffold.Service) { s.Roles = []string{"arn:aws:iam::012345678901:role/team/exec"} })
	has(t, modules(t, config.Config{Name: "prod"}, "", nil, api), map[string]int{
		`name = "prod"`: 1, `data "aws_lb_target_group" "cutover_api_green" { name = "green" }`: 1, `data "aws_lb" "cutover_api_shop" { name = "shop" }`: 1,
		"roles = [data.aws_iam_role.cutover_api_exec.arn]": 1, "certificate_arn = data.aws_lb_listener.cutover_api_shop_443.certificate_arn": 1,
		"REVIEW: aws_ecs_service.api is a guess": 1, "REVIEW: aws_lb_listener.api is a guess": 1, "REVIEW: certificate_arn": 1,
	})
	const code = `resource "aws_ecs_service" "main" {
  name = "api"
}
resource "aws_lb_listener" "redirect" {
  port = 80
}
resource "aws_lb_listener" "https" {
  port            = var.port
  certificate_arn = var.certificates["shop"] # renewed yearly
}
provider "aws" {
  alias = "guarded"
}
`
	has(t, modules(t, installation, code, nil, api), map[string]int{
		"service_arn = aws_ecs_service.main.arn": 1, "REVIEW: aws_ecs_service": 0, "from = aws_lb_listener.https": 1, "REVIEW: aws_lb_listener.https is a guess": 1,
		`port = var.port protocol = "HTTPS" certificate_arn = var.certificates["shop"] }`: 1, `provider "aws"`: 0, "REVIEW: the provider aws.guarded": 1,
	})
}

func TestARuleFollowsItsListenerIntoAnotherModule(t *testing.T) {
	has(t, modules(t, installation, "", nil, service("shop", "api", onRule), service("shop", "web", onListener)), map[string]int{
		`listener_arn = module.cutover_web.production_route_arn priority = 7 host_headers = ["a.example.com"] http_headers = { X-Team = ["$${a}"] } tags = { "a:b" = "y", "for" = "x" }`: 1,
		"concat(module.cutover_api.guarded_provider.allowed_account_ids, module.cutover_web.guarded_provider.allowed_account_ids)":                                                       1,
	})
}

func TestARouteThatCannotMoveStaysAndIsWatched(t *testing.T) {
	for why, c := range map[string]struct {
		state []byte
		edit  func(*scaffold.Service)
		moved int
	}{
		"it has mutual TLS":                     {edit: func(s *scaffold.Service) { s.Routes[0] = scaffold.Route{ARN: https.ARN, Obstacle: "it has mutual TLS"} }},
		"it is not in this root module's state": {state: stateOf(), edit: onRule},
		"a moved block can't change its type":   {state: stateOf("aws_alb_listener.old", arn(https.ARN)), edit: onListener},
		"the module takes only one production":  {edit: func(s *scaffold.Service) { s.Routes = append(s.Routes, s.Routes[0]) }, moved: 1},
	} {
		has(t, modules(t, installation, "", c.state, service("shop", "api", onListener, c.edit)), map[string]int{
			"stays yours, as " + why: 1, "moved {": c.moved, "production_route =": c.moved, "routes = [aws_": 1, "module.cutover_api.production_forward.target_groups": 1,
		})
	}
}

func TestEachVPCWithoutAProbeGetsAdvice(t *testing.T) {
	far := service("shop", "far", rolling, func(s *scaffold.Service) { s.Placement.VPC, s.Placement.Subnets = "vpc-2", []string{"subnet-0cccccc0"} })
	elsewhere := &config.Network{Subnets: []string{"subnet-0ddddddd"}}
	for _, c := range []struct {
		installed config.Config
		want      map[string]int
	}{
		{config.Config{}, map[string]int{`network = { subnets = ["subnet-0aa11bb2"]`: 1, `source = "../tf/network"`: 1, `network = "vpc-2"`: 2}},
		{installation, map[string]int{"vpc-1": 0, `source = "../tf/network"`: 1, `network = "vpc-2"`: 2}},
		{config.Config{Network: elsewhere}, map[string]int{"default network must reach vpc-1": 1, `source = "../tf/network"`: 2}},
		{config.Config{Network: installation.Network, Networks: map[string]*config.Network{"edge": {Subnets: far.Placement.Subnets}}}, map[string]int{"probe": 0, `network = "edge"`: 1}},
	} {
		has(t, modules(t, c.installed, "", nil, service("shop", "a", rolling), service("shop", "b", rolling), far), c.want)
	}
}

func TestWhatWasAdoptedBeforeIsNotMadeTwice(t *testing.T) {
	state := `{"version": 4, "resources": [{"module": "module.cutover_api", "mode": "managed", "type": "aws_lb_listener", "name": "route",
		"instances": [{"index_key": "production", "attributes": {` + arn(https.ARN) + `}}]}]}`
	has(t, modules(t, installation, "", []byte(state), service("shop", "api", onListener)), map[string]int{"production_route = {": 1, "moved": 0, "Delete": 0, "stays yours": 0})

	web := scaffold.Service{ASG: &scaffold.ASG{Name: "web", Template: "web-lt", AMI: scaffold.AMI{ID: "ami-0aa11bb2"}}}
	has(t, modules(t, installation, "", stateOf("aws_autoscaling_group.g", `"name": "web"`, "aws_launch_template.t", `"name": "web-lt"`,
		"aws_autoscaling_lifecycle_hook.checks", `"name": "cutover-checks", "autoscaling_group_name": "web"`), web), map[string]int{
		"from = aws_autoscaling_lifecycle_hook.checks to = aws_autoscaling_lifecycle_hook.cutover_web": 1,
		"initial_version = aws_launch_template.t.latest_version":                                       1, "depends_on = [aws_autoscaling_group.g]": 1, "is a guess at": 0,
	})
}
