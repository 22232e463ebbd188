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

// This makes the calls that the Terraform scenarios don't, for the rig and then iam-simulate to judge. It can't run
// in parallel, as the command reads the process's environment.
func TestEveryPlatformReleasesAndRollsBackUnderThePolicies(t *testing.T) {
	for name, facts := range map[string]cloud.Facts{"likely": likely, "contrary": cloud.UnlikelyFacts} {
		t.Run(name, func(t *testing.T) {
			r := harness.New(t, fakeaws.Options{Facts: facts})
			push := installEveryPlatform(r)
			cutover := commandLine(r, everyPlatform)
			names := []string{"api", "rolling", "native", "web"}

			push("v2")
			r.Until("the others have v2, and api bakes", func() bool { return len(r.History("native")) > 0 && len(r.History("web")) > 0 })
			push("v3")
			r.Advance(20 * time.Second)
			for _, name := range names[1:] {
				cutover("Viewer", "status "+name)
				cutover("Operator", "rollback "+name)
			}
			r.Until("api has begun v3", func() bool { return len(r.History("api")) > 0 })
			r.Advance(20 * time.Second)
			cutover("Operator", "rollback api")
			r.AdvanceUntilIdle()
			r.Sweep()
			for _, name := range names {
				r.Outcomes(name, release.Succeeded, release.Failed, release.Succeeded)
				for _, line := range []string{"history", "show", "rollback --dry-run"} {
					cutover("Viewer", line+" "+name)
				}
			}
			for _, operation := range []string{"ContinueDeployment", "StopDeployment", "StopServiceDeployment", "RollbackInstanceRefresh"} {
				if r.CountCalls(operation) == 0 {
					t.Errorf("%s was never called", operation)
				}
			}
			cutover("Operator", "unlock api")
			if report := cutover("Viewer", "doctor --json"); !strings.Contains(report, `"not_checked": 0`) {
				t.Errorf("doctor left something unchecked:\n%s", report)
			}
			r.Uninstall()
		})
	}
}

// installEveryPlatform returns a way to push a version of each service.
func installEveryPlatform(r *harness.Harness) (push func(version string)) {
	ctx := r.T.Context()
	_, err := sns.NewFromConfig(r.User).CreateTopic(ctx, &sns.CreateTopicInput{Name: new("deploys")})
	r.Must(err)
	_, err = secretsmanager.NewFromConfig(r.User).CreateSecret(ctx, &secretsmanager.CreateSecretInput{Name: new("shop/token"), SecretString: new("token-8841")})
	r.Must(err)
	_, err = ssm.NewFromConfig(r.User).PutParameter(ctx, &ssm.PutParameterInput{Name: new("/shop/key"), Value: new("key-7731"), Type: "SecureString"})
	r.Must(err)
	r.Must(r.RegisterFunction(lambda.Function{Name: "smoke", Handler: func(context.Context, []byte) ([]byte, error) { return []byte("true"), nil }}))

	native := r.Service(fixtures.Spec{Service: "native", Strategy: "BLUE_GREEN", TerminationWait: time.Minute})
	services := []*harness.Service{
		native,
		r.Service(fixtures.Spec{Service: "api", Bridge: true, RollbackOnFailure: true, TerminationWait: time.Hour}),
		r.Service(fixtures.Spec{Service: "rolling", Strategy: "ROLLING", CircuitBreaker: true, RollbackOnFailure: true}),
	}
	build := func(version string) string {
		id, err := r.RegisterAMI(simec2.AMI{Name: "web-" + version, Program: sandbox.Shop(version)})
		r.Must(err)
		return id
	}
	_, err = fixtures.CreateGroup(ctx, r.User, fixtures.GroupSpec{AMI: build("v1"), Hook: "cutover-checks", EditTemplate: askForExtras})
	r.Must(err)
	r.AdvanceUntilIdle()
	r.Install(everyPlatform)
	r.Must(native.SetHook(ctx, r.ECSHook()))
	r.Advance(5 * time.Minute)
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

// commandLine returns a way to run the command under one of the policies for people, and get its output. The command
// may find faults or services that need a person, and nothing worse.
func commandLine(r *harness.Harness, settings string) func(who, line string) string {
	t := r.T
	path := filepath.Join(t.TempDir(), "cutover.yaml")
	r.Must(os.WriteFile(path, []byte(settings), 0o600))
	for _, variable := range append(r.Env(), "AWS_PROFILE=", "CUTOVER_CONFIG="+path) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return func(who, line string) string {
		t.Helper()
		r.Grant(who, who)
		t.Setenv("AWS_ACCESS_KEY_ID", who)
		var out strings.Builder
		if code := cli.Run(t.Context(), strings.Fields(line), cli.Host{Stdout: &out, Stderr: &out, Clock: clock.System{}}); code > 1 {
			t.Errorf("%s: cutover %s exited with %d:\n%s", who, line, code, &out)
		}
		return out.String()
	}
}
