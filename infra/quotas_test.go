package infra_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/jsii-runtime-go"

	"github.com/cutover/cutover/infra"
	"github.com/cutover/cutover/internal/config"
)

// In these pieces of cutover.yaml, @ stands for the service's number.
const (
	exact = `{ecs: {cluster: production}, codedeploy: {application: payments-gateway-@, deployment_group: production},
    roles: [payments-gateway-@-task, payments-gateway-@-execution], images: [{repository: platform/payments-gateway-@, tag: latest}]}`
	prefixed = `{ecs: {cluster: production}, codedeploy: {application: payments-gateway-@, deployment_group: production},
    roles: [payments-*], images: [{repository: platform/payments-gateway-@, tag: latest}],
    secrets: {a: {secrets_manager: smoke/@}, b: {ssm: /smoke/@}}, checks: [{lambda: smoke-@}, {path: "/?${secret.a}&${secret.b}"}]}`
	prefixes = `iam_prefixes: {ecs_services: [production/payments-*, unused/*], families: [payments-*], repositories: [platform/*],
  deployment_groups: [payments-*], secrets: [smoke/*], parameters: [smoke/*], functions: [smoke-*]}`
)

func configWith(t *testing.T, top string, size int, service string) *config.Config {
	t.Helper()
	var yaml strings.Builder
	yaml.WriteString("name: live\n" + top + "\nservices:\n")
	for i := range size {
		yaml.WriteString(strings.ReplaceAll("  payments-gateway-@: "+service+"\n", "@", fmt.Sprintf("%03d", i)))
	}
	return parse(t, yaml.String())
}

// assertWithinQuotas measures the template file that the CDK wrote, independently of the construct's own estimate.
func assertWithinQuotas(t *testing.T, s synthesized, cfg *config.Config) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(s.outdir, "Test.template.json"))
	if err != nil {
		t.Fatal(err)
	}
	var template struct {
		Resources map[string]struct {
			Type       string
			Properties struct {
				Roles          []text
				PolicyDocument any
			}
		}
	}
	convert(t, json.RawMessage(data), &template)
	resources, bytes := infra.Footprint(describe(t, cfg))
	if len(data) > bytes || len(template.Resources) > resources {
		t.Errorf("estimated %d bytes and %d resources, but there are %d and %d", bytes, resources, len(data), len(template.Resources))
	}
	t.Logf("%d bytes (estimated %d), %d resources (estimated %d)", len(data), bytes, len(template.Resources), resources)

	longest := strings.NewReplacer("${AWS::Partition}", "aws-us-gov", "${AWS::Region}", "us-isof-south-1", "${AWS::AccountId}", "111122223333")
	sub, attached := regexp.MustCompile(`\{"Fn::Sub":("[^"]*")\}`), map[string]int{}
	for id, r := range template.Resources {
		limit, isPolicy := map[string]int{"AWS::IAM::Policy": 10240, "AWS::IAM::ManagedPolicy": 6144}[r.Type]
		document, err := json.Marshal(r.Properties.PolicyDocument)
		if size := len(longest.Replace(sub.ReplaceAllString(string(document), "$1"))); err != nil || isPolicy && size > limit {
			t.Errorf("%s has %d characters: %v", id, size, err)
		}
		for _, role := range r.Properties.Roles {
			key := r.Type + " " + string(role)
			if attached[key]++; attached[key] > 10 || r.Type == "AWS::IAM::Policy" && attached[key] > 1 {
				t.Errorf("too many of %s", key)
			}
		}
	}
	t.Log(attached)
	testNag(t, s)
}

// A stack must accept registered services before it can hand them over to terraform/install.
func TestAHundredServicesStillFitOnceOthersMayRegister(t *testing.T) {
	cfg := configWith(t, "registered_services: true\n", 100, exact)
	assertWithinQuotas(t, synthesize(t, cfg, nil), cfg)
}

func TestAHundredServicesFitWithExactARNs(t *testing.T) {
	cfg := configWith(t, "", 100, exact)
	s := synthesize(t, cfg, nil)
	assertWithinQuotas(t, s, cfg)
	counts := map[string]int{}
	for _, line := range grantsOf(t, s, "live-deploy") {
		if n := strings.Count(line, "payments-gateway-0"); n > 0 {
			counts[strings.Fields(line)[0]] = n
		}
	}
	for action, want := range map[string]int{"iam:PassRole": 200, "codedeploy:CreateDeployment": 100, "ecs:DescribeServices": 100, "ecs:RegisterTaskDefinition": 100, "ecr:DescribeImages": 100} {
		equal(t, "ARNs for "+action, counts[action], want)
	}
	testPeople(t, s)
	testOnlyDeployCanDeploy(t, s)
}

func TestAHundredECSControllerServicesFitAndGetNoCodeDeployGrants(t *testing.T) {
	ecsController := strings.Replace(exact, "codedeploy: {application: payments-gateway-@, deployment_group: production}", "checks: [{path: /}]", 1)
	cfg := configWith(t, "network: {subnets: [subnet-0aa11bb22cc33dd44], security_groups: [sg-0aa11bb22cc33dd44]}", 100, ecsController)
	s := synthesize(t, cfg, nil)
	assertWithinQuotas(t, s, cfg)
	testRules(t, s, cfg)
	testPeople(t, s)
	for name := range functionsByName(t, s) {
		for _, line := range grantsOf(t, s, name) {
			changes := strings.HasPrefix(line, "ecs:UpdateService ") || strings.HasPrefix(line, "ecs:StopServiceDeployment ")
			if strings.Contains(name+line, "odeDeploy") || strings.HasPrefix(line, "codedeploy:") || changes && (name != "live-deploy" || strings.Contains(line, " *")) {
				t.Errorf("%s may %.200s", name, line)
			}
		}
	}
}

func TestOnlyAnInstallationWithAGroupHasRulesAndPermissionsForOne(t *testing.T) {
	forGroups := regexp.MustCompile(`aws\.autoscaling|InstanceRefresh|Lifecycle(Action|Hook)|LaunchTemplate|ec2:DescribeImages|RunInstances|aws\.ec2`)
	for service, want := range map[string]bool{exact: false, `{asg: {}, ami: {name: payments-*}, roles: [payments-gateway-@]}`: true} {
		cfg := configWith(t, "", map[bool]int{false: 1, true: 100}[want], service)
		s := synthesize(t, cfg, nil)
		assertWithinQuotas(t, s, cfg)
		testPeople(t, s)
		template, err := os.ReadFile(filepath.Join(s.outdir, "Test.template.json"))
		if err != nil || forGroups.Match(template) != want || strings.Contains(string(template), `"ecs:`) == want {
			t.Errorf("for %s the template has %q (%v)", service, forGroups.Find(template), err)
		}
	}
}

func TestFiveHundredServicesFitWithPrefixes(t *testing.T) {
	cfg := configWith(t, prefixes, 500, prefixed)
	odd := cfg.Services["payments-gateway-000"]
	odd.ECS.Service = "ledger"
	cfg.Services["payments-gateway-000"] = odd
	s := synthesize(t, cfg, nil)
	assertWithinQuotas(t, s, cfg)
	grants := slices.Concat(grantsOf(t, s, "live-deploy"), grantsOf(t, s, "CodeDeployHook_live-BeforeAllowTraffic"))
	for _, want := range []string{
		"ecs:DescribeServices ecs:~:service/production/ledger ecs:~:service/production/payments-*",
		"ecs:DescribeTasks ecs:~:task/production/*",
		"ecs:RegisterTaskDefinition ecs:~:task-definition/payments-*:*",
		"ecr:DescribeImages ecr:~:repository/platform/*",
		"codedeploy:CreateDeployment codedeploy:~:deploymentgroup:payments-*",
		"codedeploy:RegisterApplicationRevision codedeploy:~:application:payments-*",
		"secretsmanager:GetSecretValue secretsmanager:~:secret:smoke/*",
		"ssm:GetParameter ssm:~:parameter/smoke/*",
		"lambda:InvokeFunction lambda:~:function:smoke-*",
	} {
		equal(t, want, slices.Contains(grants, want), true)
	}
}

func TestRefusesWhatWouldExceedAQuota(t *testing.T) {
	longNames := strings.ReplaceAll(prefixed, "platform/", "platform/"+strings.Repeat("a", 200))
	for want, cfg := range map[string]*config.Config{
		"declare prefixes under iam_prefixes": configWith(t, "", 200, exact),
		"names 100 clusters":                  configWith(t, "", 100, strings.Replace(exact, "cluster: production", "cluster: production-@", 1)),
		"EventBridge rules":                   configWith(t, prefixes, 500, longNames),
	} {
		assertRefused(t, newStack(t.TempDir(), nil), infra.Props{Config: config.ToOpaque(cfg)}, want)
	}
	crowded := newStack(t.TempDir(), nil)
	for i := range 450 {
		awscdk.NewCfnWaitConditionHandle(crowded, jsii.String(fmt.Sprint("Handle", i)), nil)
	}
	assertRefused(t, crowded, infra.Props{Config: config.ToOpaque(parse(t, observed))}, "give cutover a stack of its own")
}

func TestRefusesACheckThatWouldLetTheHookInvokeDeploy(t *testing.T) {
	for _, cfg := range []*config.Config{
		configWith(t, "", 1, strings.Replace(prefixed, "smoke-@", "live-deploy", 1)),
		configWith(t, "", 1, strings.Replace(prefixed, "smoke-@", `"arn:aws:lambda:eu-west-1:111122223333:function:live-guard:1"`, 1)),
		configWith(t, "iam_prefixes: {functions: [live-*]}", 1, strings.Replace(prefixed, "smoke-@", "live-smoke", 1)),
	} {
		assertRefused(t, newStack(t.TempDir(), nil), infra.Props{Config: config.ToOpaque(cfg)}, "cutover's own function")
	}
}
