package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// TestSetup runs the scripts for init and validate, which also have these verbs:
//
//	calls REGEXP                each call that the CLI made to AWS matches
//	substitute FILE OLD NEW     edits a file
//	stat FILE MODE              the file has this mode, as ls shows it
//	twin NAME CLUSTER           runs a service of the same name and image in another cluster
//	ungroup NAME                deletes the service's deployment group
//	runs NAME TEXT              the service's live task definition has an image that ends in TEXT
//	retell REGEXP TEXT API      as in doctor's scripts
//	meanwhile OPERATION FILE    someone adds a comment to the file when AWS gets that call
func TestSetup(t *testing.T) {
	runScripts(t, "setup", map[string]verb{
		"retell": doctorSetupVerbs["retell"],
		"calls": func(w *world, args []string) {
			for _, call := range w.Calls() {
				if call.Caller == "simulated" {
					w.match("a call", call.Operation, args[0])
				}
			}
		},
		"substitute": func(w *world, args []string) {
			text := w.ReadFile(args[0])
			w.match(args[0], text, regexp.QuoteMeta(args[1]))
			w.Check(os.WriteFile(w.MkAbs(args[0]), []byte(strings.ReplaceAll(text, args[1], args[2])), 0o600))
		},
		"stat": func(w *world, args []string) {
			info, err := os.Lstat(w.MkAbs(args[0]))
			w.Check(err)
			w.match(args[0], info.Mode().String(), args[1])
		},
		"twin": func(w *world, args []string) {
			_, err := fixtures.Create(w.ctx, w.User, fixtures.Spec{Service: args[0], Cluster: args[1], LoadBalancer: args[1], Image: w.infra[args[0]].Image})
			w.Check(err)
		},
		"ungroup": func(w *world, args []string) {
			b := w.infra[args[0]]
			_, err := codedeploy.NewFromConfig(w.User).DeleteDeploymentGroup(w.ctx,
				&codedeploy.DeleteDeploymentGroupInput{ApplicationName: &b.Application, DeploymentGroupName: &b.DeploymentGroup})
			w.Check(err)
		},
		"runs": func(w *world, args []string) {
			client, b := ecs.NewFromConfig(w.User), w.infra[args[0]]
			services, err := client.DescribeServices(w.ctx, &ecs.DescribeServicesInput{Cluster: &b.Cluster, Services: []string{b.Service}})
			w.Check(err)
			live, err := client.DescribeTaskDefinition(w.ctx, &ecs.DescribeTaskDefinitionInput{TaskDefinition: services.Services[0].TaskDefinition})
			w.Check(err)
			w.match("the live image", *live.TaskDefinition.ContainerDefinitions[0].Image, regexp.QuoteMeta(args[1])+"$")
		},
		"meanwhile": func(w *world, args []string) {
			path, text := w.MkAbs(args[1]), w.ReadFile(args[1])
			w.Intercept(func(call *wire.Call) gateway.Fault {
				if call.Operation == args[0] {
					_ = os.WriteFile(path, []byte(text+"# saved meanwhile\n"), 0o600) // The script checks that the comment is there.
				}
				return gateway.Fault{}
			})
		},
	})
}

func TestCompletionFollowsTheGrammar(t *testing.T) {
	path := filepath.Join(t.TempDir(), "my shop.yaml")
	text := "defaults: {ecs: {cluster: c}, codedeploy: {application: a}}\nservices:\n"
	for _, name := range []string{"api", "web", "worker"} {
		text += fmt.Sprintf("  %s: {codedeploy: {deployment_group: %[1]s}}\n", name)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("CUTOVER_CONFIG", path)
	for line, want := range map[string]string{
		"compl": "completion", "--json val": "validate", "__": "", "fun": "", "nonsense ": "", "completion ": "bash zsh fish", "completion bash ": "",
		"init --d": "--dry-run", "init --pro": "--profile", "init --cluster ": "", "init api --dry-run w": "web worker", "init -- --d": "",
		"check ": "api web worker", "check api ": "", "check --url http://localhost:80 a": "api", "check 'wo": "worker",
		"check api --when b": "before both", "check api --when=a": "after", "--config ": ":files", "check --junit=o": ":files",
		"--config none.yaml check ": "", "--config=. check ": "",
		"--config=none --config '" + path + "' check a":                              "api",
		"check --config none --config=" + strings.ReplaceAll(path, " ", `\ `) + " a": "api",
	} {
		code, stdout, stderr := run(t, "__complete", "--", "cutover "+line)
		got := strings.Join(strings.Fields(regexp.MustCompile(`\t.*`).ReplaceAllString(stdout, "")), " ")
		if code != 0 || stderr != "" || got != want {
			t.Errorf("%q: exit %d, stderr %q, words %q, want %q", line, code, stderr, got, want)
		}
	}
}
