//go:build conformance

package conformance

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/cutover/cutover/internal/cli"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/lib/clock"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	simec2 "github.com/cutover/cutover/internal/sim/fakeaws/ec2"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/lambda"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
)

const everyPlatform = harness.Network + `notify: {sns_topic: "arn:aws:sns:us-east-1:111122223333:deploys"}
defaults: {check_timeout: 10s, check_passes: 1}
services:
  api:
    ecs: {cluster: shop}
    codedeploy: {application: shop, deployment_group: api}
    roles: [api-task, api-exec]
    images: [{repository: shop/api, tag: latest}]
    end_bake_early: true
    secrets: {token: {secrets_manager: shop/token}, key: {ssm: /shop/key}}
    checks: [{path: /healthz, headers: {Key: "${secret.key} ${secret.token}"}}, {lambda: smoke}]
  rolling: {ecs: {cluster: shop}, roles: [rolling-*], images: [{repository: shop/rolling, tag: latest}], checks: [{path: /healthz}]}
  native: {ecs: {cluster: shop}, roles: [native-*], images: [{repository: shop/native, tag: latest}], checks: [{path: /healthz}]}
  web: {asg: {}, ami: {name: "web-*"}, roles: [web-instance], checks: [{path: /healthz}]}
`

// This test makes the AWS calls that the Terraform scenarios don't, so that the simulator's IAM and then iam-simulate
// evaluate them. It can't run in parallel, because the CLI reads the process's environment.
func TestEveryPlatformReleasesAndRollsBackUnderThePolicies(t *testing.T) {
	for name, facts := range map[string]cloud.Facts{"likely": likelyFacts, "unlikely": cloud.UnlikelyFacts} {
		t.Run(name, func(t *testing.T) {
			h := harness.New(t, fakeaws.Options{Facts: facts})
			push := installEveryPlatform(h)
			cutover := commandLine(h, everyPlatform)
			names := []string{"api", "rolling", "native", "web"}

			push("v2")
			h.Until("the others have v2, and api bakes", func() bool { return len(h.History("native")) > 0 && len(h.History("web")) > 0 })
			push("v3")
			h.Advance(20 * time.Second)
			for _, name := range names[1:] {
				cutover("Viewer", "status "+name)
				cutover("Operator", "rollback "+name)
			}
			h.Until("api has begun v3", func() bool { return len(h.History("api")) > 0 })
			h.Advance(20 * time.Second)
			cutover("Operator", "rollback api")
			h.AdvanceUntilIdle()
			h.Sweep()
			for _, name := range names {
				h.Outcomes(name, release.Succeeded, release.Failed, release.Succeeded)
				for _, line := range []string{"history", "show", "rollback --dry-run"} {
					cutover("Viewer", line+" "+name)
				}
			}
			for _, operation := range []string{"ContinueDeployment", "StopDeployment", "StopServiceDeployment", "RollbackInstanceRefresh"} {
				if h.CountCalls(operation) == 0 {
					t.Errorf("%s was never called", operation)
				}
			}
			cutover("Operator", "unlock api")
			if report := cutover("Viewer", "doctor --json"); !strings.Contains(report, `"not_checked": 0`) {
				t.Errorf("doctor left something unchecked:\n%s", report)
			}
			h.Uninstall()
		})
	}
}

// installEveryPlatform creates a service on each platform and installs cutover. The returned function pushes a version
// to all of them.
func installEveryPlatform(h *harness.Harness) (push func(version string)) {
	ctx := h.T.Context()
	_, err := sns.NewFromConfig(h.User).CreateTopic(ctx, &sns.CreateTopicInput{Name: new("deploys")})
	h.Must(err)
	_, err = secretsmanager.NewFromConfig(h.User).CreateSecret(ctx, &secretsmanager.CreateSecretInput{Name: new("shop/token"), SecretString: new("token-8841")})
	h.Must(err)
	_, err = ssm.NewFromConfig(h.User).PutParameter(ctx, &ssm.PutParameterInput{Name: new("/shop/key"), Value: new("key-7731"), Type: "SecureString"})
	h.Must(err)
	h.Must(h.RegisterFunction(lambda.Function{Name: "smoke", Handler: func(context.Context, []byte) ([]byte, error) { return []byte("true"), nil }}))

	native := h.Service(fixtures.Spec{Service: "native", Strategy: "BLUE_GREEN", TerminationWait: time.Minute})
	services := []*harness.Service{
		native,
		h.Service(fixtures.Spec{Service: "api", Bridge: true, RollbackOnFailure: true, TerminationWait: time.Hour}),
		h.Service(fixtures.Spec{Service: "rolling", Strategy: "ROLLING", CircuitBreaker: true, RollbackOnFailure: true}),
	}
	build := func(version string) string {
		id, err := h.RegisterAMI(simec2.AMI{Name: "web-" + version, Program: sandbox.Shop(version)})
		h.Must(err)
		return id
	}
	_, err = fixtures.CreateGroup(ctx, h.User, fixtures.GroupSpec{AMI: build("v1"), Hook: "cutover-checks", EditTemplate: askForExtras})
	h.Must(err)
	h.AdvanceUntilIdle()
	h.Install(everyPlatform)
	h.Must(native.SetHook(ctx, h.ECSHook()))
	h.Advance(5 * time.Minute)
	return func(version string) {
		build(version)
		for _, service := range services {
			service.Push(version)
		}
	}
}

func askForExtras(data *ec2types.RequestLaunchTemplateData) {
	data.InstanceMarketOptions = &ec2types.LaunchTemplateInstanceMarketOptionsRequest{MarketType: ec2types.MarketTypeSpot}
	data.Placement = &ec2types.LaunchTemplatePlacementRequest{HostResourceGroupArn: new("arn:aws:resource-groups:us-east-1:111122223333:group/hosts")}
	data.LicenseSpecifications = []ec2types.LaunchTemplateLicenseConfigurationRequest{
		{LicenseConfigurationArn: new("arn:aws:license-manager:us-east-1:444455556666:license-configuration:lic-1")},
	}
}

// commandLine returns a function that runs the CLI under the named policy for people, and returns its output. Exit code
// 1, for a fault or a service that needs a person, is allowed; a higher code fails the test.
func commandLine(h *harness.Harness, settings string) func(who, line string) string {
	t := h.T
	path := filepath.Join(t.TempDir(), "cutover.yaml")
	h.Must(os.WriteFile(path, []byte(settings), 0o600))
	for _, variable := range append(h.Env(), "AWS_PROFILE=", "CUTOVER_CONFIG="+path) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return func(who, line string) string {
		t.Helper()
		h.Grant(who, who)
		t.Setenv("AWS_ACCESS_KEY_ID", who)
		var out strings.Builder
		if code := cli.Run(t.Context(), strings.Fields(line), cli.Host{Stdout: &out, Stderr: &out, Clock: clock.System{}}); code > 1 {
			t.Errorf("%s: cutover %s exited with %d:\n%s", who, line, code, &out)
		}
		return out.String()
	}
}
