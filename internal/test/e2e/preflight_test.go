package e2e

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	simec2 "github.com/cutover/cutover/internal/sim/fakeaws/ec2"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/lambda"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
)

const (
	sendsToken = "    secrets: {token: {secrets_manager: shop/token}, unused: {ssm: unused}}\n    checks: [{path: /checkout, headers: {Key: \"${secret.token}\"}}]\n"
	// needsAll makes the checks depend on a Secrets Manager secret, an SSM parameter and a Lambda function.
	needsAll = "    secrets: {token: {secrets_manager: shop/token}, key: {ssm: key}}\n" +
		"    checks: [{path: /checkout, headers: {Key: \"${secret.token}${secret.key}\"}}, {lambda: smoke}]\n"
	otherGroup = "sg-0bb22cc33dd44ee55"
)

// assertPushWaits pushes a version, and fails the test unless it waits with the code and nothing has been started.
func (s testService) assertPushWaits(code reason.Code, text ...string) {
	s.T.Helper()
	s.push("waits", sandbox.Shop("waits"))
	s.Sweep()
	s.Logged(code, text...)
	if n := s.CountCalls("RegisterTaskDefinition") + s.CountCalls("StartInstanceRefresh"); n != 0 {
		s.T.Errorf("%d releases were begun", n)
	}
}

// assertWaitingReleaseShips fails the test unless the waiting release succeeds without another push.
func (s testService) assertWaitingReleaseShips() {
	s.T.Helper()
	s.Until("it ends", func() bool { return len(s.History("api")) > 0 })
	s.Outcomes("api", release.Succeeded)
}

func (s testService) storeToken() {
	s.T.Helper()
	_, err := secretsmanager.NewFromConfig(s.User).CreateSecret(s.T.Context(), &secretsmanager.CreateSecretInput{Name: new("shop/token"), SecretString: new(apiKey)})
	s.Must(err)
}

func (s testService) deleteToken() {
	s.T.Helper()
	_, err := secretsmanager.NewFromConfig(s.User).DeleteSecret(s.T.Context(), &secretsmanager.DeleteSecretInput{SecretId: new("shop/token")})
	s.Must(err)
}

func (s testService) createFunction() {
	s.T.Helper()
	s.Must(s.RegisterFunction(lambda.Function{Name: "smoke", Handler: func(context.Context, []byte) ([]byte, error) { return []byte("true"), nil }}))
}

// allowIngress gives a security group a single ingress rule, which admits the probe's group on the range of ports. The
// probe and the fixtures' tasks both use fixtures.SecurityGroup.
func (s testService) allowIngress(group string, from, to int) {
	s.PutSecurityGroup(simec2.SecurityGroup{
		ID: group, Egress: []simec2.Rule{simec2.AllowAllRule()},
		Ingress: []simec2.Rule{{Protocol: "tcp", FromPort: from, ToPort: to, Groups: []string{fixtures.SecurityGroup}}},
	})
}

func TestAReleaseWaitsUntilItsSecretsAndFunctionsExist(t *testing.T) {
	onPlatforms(t, directPlatforms, fixtures.Spec{}, needsAll, func(_ *testing.T, s testService) {
		s.assertPushWaits(reason.NoSecret, "SSM parameter key", "does not exist")
		s.storeKey()
		s.Sweep()
		s.Logged(reason.NoSecret, "secret shop/token", "does not exist")
		s.storeToken()
		s.Sweep()
		s.Logged(reason.NoFunction, "function smoke", "does not exist")
		s.createFunction()
		s.assertWaitingReleaseShips()
	})
}

func TestASecretThatIsScheduledForDeletionHoldsARelease(t *testing.T) {
	onPlatforms(t, []platform{codeDeploy}, fixtures.Spec{}, sendsToken, func(_ *testing.T, s testService) {
		s.storeToken()
		s.deleteToken()
		s.assertPushWaits(reason.NoSecret, "scheduled for deletion", "restore it")
	})
}

func TestASecretThatVanishesAfterTheStartFailsTheRelease(t *testing.T) {
	onPlatforms(t, []platform{codeDeploy}, fixtures.Spec{}, sendsToken, func(t *testing.T, s testService) {
		s.storeToken()
		s.push("v2", sandbox.Shop("v2"))
		s.Until("it starts", s.Deploying)
		s.deleteToken()
		s.Until("it ends", func() bool { return len(s.History("api")) > 0 })
		if ended := s.History("api")[0]; ended.Outcome != release.Failed || ended.Cause != reason.NoSecret {
			t.Errorf("the release ended as %+v", ended)
		}
	})
}

func TestAReleaseWaitsForAMissingAliasOrAParameterNamedByItsARN(t *testing.T) {
	keys := strings.Replace(sendsSecret, "ssm: key", `ssm: "arn:aws:ssm:us-east-1:111122223333:parameter/key"`, 1)
	onPlatforms(t, []platform{codeDeploy}, fixtures.Spec{}, strings.Replace(keys, "}}]", `}}, {lambda: "smoke:live"}]`, 1), func(_ *testing.T, s testService) {
		s.createFunction()
		s.assertPushWaits(reason.NoSecret, "parameter/key")
		s.storeKey()
		s.Sweep()
		s.Logged(reason.NoFunction, "smoke:live")
		s.Lambda.Alias("smoke:live", "smoke")
		s.assertWaitingReleaseShips()
	})
}

func TestAReleaseWaitsUntilTheSecurityGroupsLetTheHookIn(t *testing.T) {
	onPlatforms(t, directPlatforms, fixtures.Spec{}, checkoutCheck, func(_ *testing.T, s testService) {
		s.allowIngress(fixtures.SecurityGroup, 443, 443)
		s.assertPushWaits(reason.ChecksCannotReach, "add an ingress rule to "+fixtures.SecurityGroup+" for TCP port 8080")
		s.allowIngress(fixtures.SecurityGroup, 8080, 8080)
		s.assertWaitingReleaseShips()
	})
}

func TestHostsThatAdmitNoDynamicPortHoldAReleaseAndThoseThatAdmitSomeDoNot(t *testing.T) {
	onPlatforms(t, []platform{codeDeploy, blueGreen}, fixtures.Spec{Bridge: true}, checkoutCheck, func(_ *testing.T, s testService) {
		s.allowIngress(fixtures.SecurityGroup, 8080, 8080)
		s.assertChecksCannotReach("the hosts", "ports 32768-60999")
		s.allowIngress(fixtures.SecurityGroup, 49153, 65535)
		s.assertWaitingReleaseShips()
	})
}

func TestALaunchTemplateWhoseGroupsKeepTheHookOutWaitsAndHoldsUpNoAMI(t *testing.T) {
	onPlatforms(t, []platform{instanceRefresh}, fixtures.Spec{}, checkoutCheck, func(t *testing.T, s testService) {
		s.allowIngress(fixtures.SecurityGroup, 8080, 8080)
		s.allowIngress(otherGroup, 443, 443)
		_, err := ec2.NewFromConfig(s.User).CreateLaunchTemplateVersion(t.Context(), &ec2.CreateLaunchTemplateVersionInput{
			LaunchTemplateName: new("api"), SourceVersion: new("1"), LaunchTemplateData: &ec2types.RequestLaunchTemplateData{
				NetworkInterfaces: []ec2types.LaunchTemplateInstanceNetworkInterfaceSpecificationRequest{{DeviceIndex: new(int32(0)), Groups: []string{otherGroup}}},
			},
		})
		s.Must(err)
		s.Sweep()
		s.Logged(reason.ChecksCannotReach, "add an ingress rule to "+otherGroup)
		s.assertShips(sandbox.Shop("v2"))
		if shipped := s.History("api")[0]; shipped.Base != nil {
			t.Errorf("the template went along: %+v", shipped)
		}
	})
}

var preflightReads = []string{"DescribeSecret", "ListTagsForResource", "GetFunctionConcurrency", "DescribeSecurityGroups", "DescribeSubnets"}

func (s testService) breakPreflight(refusal *wire.Error) (restore func()) {
	var restores []func()
	for _, operation := range preflightReads {
		restores = append(restores, breakCalls(s.Harness, operation, gateway.Fault{Refuse: refusal}))
	}
	return func() {
		for _, restore := range restores {
			restore()
		}
	}
}

func TestAReadThatIsDeniedOrNotImplementedHoldsNoRelease(t *testing.T) {
	onPlatforms(t, []platform{codeDeploy}, fixtures.Spec{}, needsAll, func(_ *testing.T, s testService) {
		s.storeKey()
		s.storeToken()
		s.createFunction()
		// This rule would block the release if it could be read. The checks still pass, because the simulator filters
		// no traffic.
		s.allowIngress(fixtures.SecurityGroup, 443, 443)
		for code, status := range map[string]int{"AccessDeniedException": http.StatusForbidden, "UnknownOperationException": http.StatusBadRequest, "NotImplemented": http.StatusNotImplemented} {
			restore := s.breakPreflight(&wire.Error{Status: status, Code: code})
			s.assertShips(sandbox.Shop(code))
			restore()
		}
	})
}

func TestAThrottledReadIsMadeAgainBeforeAReleaseStarts(t *testing.T) {
	onPlatforms(t, []platform{codeDeploy}, fixtures.Spec{}, sendsToken, func(t *testing.T, s testService) {
		s.ExpectErrors()
		restore := breakCalls(s.Harness, "DescribeSecret", gateway.Fault{Refuse: wire.Errorf("ThrottlingException", "Rate exceeded")})
		s.push("v2", sandbox.Shop("v2"))
		s.Advance(2 * time.Second)
		if s.CountCalls("DescribeSecret") == 0 || s.Deploying() {
			t.Error("the secret was not read, or the release started without an answer")
		}
		restore()
		s.storeToken()
		s.assertWaitingReleaseShips()
	})
}

// This test can't run in parallel, because the CLI reads the process's environment.
func TestPeopleSeeWhatHoldsAReleaseAndCanGetPastIt(t *testing.T) {
	h := harness.New(t, fakeaws.Options{})
	h.HooksInVirtualTime()
	s := codeDeploy.install(h, fixtures.Spec{}, needsAll)
	run := commandLine(h, withDefaultTiming(harness.Settings)+needsAll)
	shows := func(code reason.Code) {
		t.Helper()
		s.Sweep()
		s.Logged(code)
		if out := run("Viewer", 0, "status api --json"); !strings.Contains(out, string(code)) {
			t.Errorf("status lacks %s:\n%s", code, out)
		}
	}
	s.allowIngress(fixtures.SecurityGroup, 443, 443)
	s.push("v2", sandbox.Shop("v2"))
	shows(reason.NoSecret)
	s.storeKey()
	s.storeToken()
	shows(reason.NoFunction)
	s.createFunction()
	shows(reason.ChecksCannotReach)

	// The preflight of a manual release uses the security groups that the command names, and not the live groups.
	s.allowIngress(otherGroup, 8080, 8080)
	run("Operator", 0, "deploy api latest --security-groups "+otherGroup+" --wait")
	s.AdvanceUntilIdle()

	// A rollback skips the preflight reads, so neither the missing secret nor the throttling blocks it.
	s.deleteToken()
	s.breakPreflight(wire.Errorf("ThrottlingException", "Rate exceeded"))
	run("Operator", 0, "rollback api --wait")
	s.AdvanceUntilIdle()
	s.api.IsLive("v1", s.api.A)
}
