package install_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install"
)

const (
	anyPush   = `{"source":["aws.ecr"],"detail-type":["ECR Image Action","ECR Replication Action"],"detail":{"action-type":["PUSH","REPLICATE"],"result":["SUCCESS"]`
	anyChange = `{"source":["aws.codedeploy"],"detail-type":["CodeDeploy Deployment State-change Notification"]`
)

func service(application, repository string, checkTimeout time.Duration) config.Service {
	return config.Service{
		CodeDeploy:   &config.CodeDeploy{Application: application, DeploymentGroup: "prod"},
		Images:       []config.Image{{Repository: config.Repository{Name: repository}, Tag: "latest"}},
		CheckTimeout: config.Duration(checkTimeout),
	}
}

func TestPlanWiresEveryFunctionAndRule(t *testing.T) {
	network := &config.Network{Subnets: []string{"subnet-1"}, SecurityGroups: []string{"sg-1"}}
	got := install.Plan(&config.Config{
		Name:    "live",
		Network: network,
		Services: map[string]config.Service{
			"api":  service("shop", "shop/api", time.Minute),
			"jobs": service("shop", "shop/api", 150*time.Second+time.Millisecond),
			"blog": service("blog", "blog", time.Second),
		},
	})

	table := map[string]string{"CUTOVER_TABLE": "live"}
	hook := func(event string) map[string]string {
		return map[string]string{"CUTOVER_TABLE": "live", "CUTOVER_HOOK_EVENT": event, "CUTOVER_PROBE": "live-probe"}
	}
	both := []string{"live-deploy", "live-record"}
	want := install.Installation{
		Table: "live",
		Functions: []install.Function{
			{Name: "live-deploy", Binary: "deploy", Role: "deploy", Environment: table, Timeout: time.Minute},
			{Name: "live-record", Binary: "record", Role: "record", Environment: table, Timeout: time.Minute},
			{Name: "live-probe", Binary: "probe", Role: "probe", Environment: map[string]string{}, Timeout: 15 * time.Minute, Network: network},
			{Name: "CodeDeployHook_live-BeforeAllowTraffic", Binary: "hook", Role: "hook", Environment: hook("BeforeAllowTraffic"), Timeout: 15 * time.Minute},
			{Name: "CodeDeployHook_live-AfterAllowTraffic", Binary: "hook", Role: "hook", Environment: hook("AfterAllowTraffic"), Timeout: time.Minute},
			{Name: "live-guard", Binary: "guard", Role: "guard", Environment: table, Timeout: time.Minute},
			{Name: "live-setup", Binary: "record", Role: "setup", Environment: table, Timeout: 15 * time.Minute},
		},
		Rules: []install.Rule{
			{Name: "live-push", Pattern: anyPush + `,"repository-name":["blog","shop/api"]}}`, Targets: []string{"live-deploy"}},
			{Name: "live-deployment", Pattern: anyChange + `,"detail":{"application":["blog","shop"]}}`, Targets: both},
			{Name: "live-ecs-stop", Pattern: anyStop(`"service:"`), Targets: []string{"live-deploy"}},
			{Name: "live-sweep", Every: time.Minute, Targets: both},
			{Name: "live-probe-daily", Every: 24 * time.Hour, Targets: []string{"live-probe"}, WakeUp: true},
		},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("plan (-want +got):\n%s", diff)
	}
}

func TestPlanLeavesOutWhatNoServiceNeeds(t *testing.T) {
	got := install.Plan(&config.Config{Name: "live", Services: map[string]config.Service{"api": {}}})
	var names []string
	for _, rule := range got.Rules {
		names = append(names, rule.Name)
	}
	for _, f := range got.Functions {
		names = append(names, f.Name)
	}
	if diff := cmp.Diff([]string{"live-ecs-deployment", "live-ecs-stop", "live-sweep", "live-deploy", "live-record", "live-hook", "live-guard", "live-setup"}, names); diff != "" {
		t.Errorf("rules and functions (-want +got):\n%s", diff)
	}
	for _, f := range got.Functions {
		if f.Network != nil {
			t.Errorf("%s is in a VPC, but the config has no network", f.Name)
		}
	}
}

func TestEveryNameIsInOneRuleWithinTheQuota(t *testing.T) {
	cfg := &config.Config{Name: "live", Services: map[string]config.Service{}}
	for i := range 500 {
		name := fmt.Sprintf("service-%d", i)
		cfg.Services[name] = service("application-"+name, "repository-"+name, time.Minute)
	}
	var patterns string
	names := map[string]bool{}
	for _, rule := range install.Plan(cfg).Rules {
		if len(rule.Pattern) > 2048 || names[rule.Name] {
			t.Errorf("%s has %d characters, or comes twice", rule.Name, len(rule.Pattern))
		}
		patterns, names[rule.Name] = patterns+rule.Pattern, true
	}
	for name := range cfg.Services {
		for _, kind := range []string{"application-", "repository-"} {
			if n := strings.Count(patterns, `"`+kind+name+`"`); n != 1 {
				t.Errorf("%s%s is in %d rules", kind, name, n)
			}
		}
	}
}

func TestARuleSplitsOnlyPastTheQuota(t *testing.T) {
	room := 2048 - len(anyPush+`,"repository-name":["","b"]}}`)
	for length, want := range map[int]string{room: "live-deployment", room + 1: "live-push-2"} {
		cfg := &config.Config{Name: "live", Services: map[string]config.Service{
			"api": service("shop", strings.Repeat("a", length), 0), "blog": service("shop", "b", 0),
		}}
		if got := install.Plan(cfg).Rules[1].Name; got != want {
			t.Errorf("%d characters: the second rule is %s, want %s", length, got, want)
		}
	}
}

func TestChecksAfterTheShiftGiveThatHookTime(t *testing.T) {
	api := service("shop", "shop/api", 3*time.Minute)
	api.Checks = []config.Check{{Path: "/", When: config.BeforeAndAfter}}
	plan := install.Plan(&config.Config{Name: "live", Network: &config.Network{}, Services: map[string]config.Service{"api": api, "blog": service("blog", "blog", 9*time.Minute)}})
	if after := plan.Functions[4]; !strings.HasSuffix(after.Name, "AfterAllowTraffic") || after.Timeout != 15*time.Minute {
		t.Errorf("the hook is %+v", after)
	}
}
