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
	// needsAll has one dependency of each kind.
	needsAll = "    secrets: {token: {secrets_manager: shop/token}, key: {ssm: key}}\n" +
		"    checks: [{path: /checkout, headers: {Key: \"${secret.token}${secret.key}\"}}, {lambda: smoke}]\n"
	otherGroup = "sg-0bb22cc33dd44ee55"
)

// waits fails the test unless a push waits with the code, and nothing has started.
func (s subject) waits(code reason.Code, says ...string) {
	s.T.Helper()
	s.push("waits", sandbox.Shop("waits"))
	s.Sweep()
	s.Logged(code, says...)
	if n := s.CountCalls("RegisterTaskDefinition") + s.CountCalls("StartInstanceRefresh"); n != 0 {
		s.T.Errorf("%d releases were begun", n)
	}
}

// goesOn fails the test unless the release that waited ships with no further push.
func (s subject) goesOn() {
	s.T.Helper()
	s.Until("it ends", func() bool { return len(s.History("api")) > 0 })
	s.Outcomes("api", release.Succeeded)
}

func (s subject) storeToken() {
	s.T.Helper()
	_, err := secretsmanager.NewFromConfig(s.User).CreateSecret(s.T.Context(), &secretsmanager.CreateSecretInput{Name: new("shop/token"), SecretString: new(apiKey)})
	s.Must(err)
}

func (s subject) deleteToken() {
	s.T.Helper()
	_, err := secretsmanager.NewFromConfig(s.User).DeleteSecret(s.T.Context(), &secretsmanager.DeleteSecretInput{SecretId: new("shop/token")})
	s.Must(err)
}

func (s subject) createFunction() {
	s.T.Helper()
	s.Must(s.RegisterFunction(lambda.Function{Name: "smoke", Handler: func(context.Context, []byte) ([]byte, error) { return []byte("true"), nil }}))
}

// admit gives a group one rule, for the hook's group. That is also the blueprint's.
func (s subject) admit(group string, from, to int) {
	s.PutSecurityGroup(simec2.SecurityGroup{
		ID: group, Egress: []simec2.Rule{simec2.Everything()},
		Ingress: []simec2.Rule{{Protocol: "tcp", FromPort: from, ToPort: to, Groups: []string{fixtures.SecurityGroup}}},
	})
}

func TestAReleaseWaitsUntilItsSecretsAndFunctionsExist(t *testing.T) {
	on(t, directPlatform, fixtures.Spec{}, needsAll, func(_ *testing.T, s subject) {
		s.waits(reason.NoSecret, "SSM parameter key", "does not exist")
		s.storeKey()
		s.Sweep()
		s.Logged(reason.NoSecret, "secret shop/token", "does not exist")
		s.storeToken()
		s.Sweep()
		s.Logged(reason.NoFunction, "function smoke", "does not exist")
		s.createFunction()
		s.goesOn()
	})
}

func TestASecretThatIsScheduledForDeletionHoldsARelease(t *testing.T) {
	on(t, []platform{codeDeploy}, fixtures.Spec{}, sendsToken, func(_ *testing.T, s subject) {
		s.storeToken()
		s.deleteToken()
		s.waits(reason.NoSecret, "scheduled for deletion", "restore it")
	})
}

func TestASecretThatVanishesAfterTheStartFailsTheRelease(t *testing.T) {
	on(t, []platform{codeDeploy}, fixtures.Spec{}, sendsToken, func(t *testing.T, s subject) {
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

func TestAnAliasAndAParametersARNAreLookedFor(t *testing.T) {
	keys := strings.Replace(sendsSecret, "ssm: key", `ssm: "arn:aws:ssm:us-east-1:111122223333:parameter/key"`, 1)
	on(t, []platform{codeDeploy}, fixtures.Spec{}, strings.Replace(keys, "}}]", `}}, {lambda: "smoke:live"}]`, 1), func(_ *testing.T, s subject) {
		s.createFunction()
		s.waits(reason.NoSecret, "parameter/key")
		s.storeKey()
		s.Sweep()
		s.Logged(reason.NoFunction, "smoke:live")
		s.Lambda.Alias("smoke:live", "smoke")
		s.goesOn()
	})
}

func TestAReleaseWaitsUntilTheSecurityGroupsLetTheHookIn(t *testing.T) {
	on(t, directPlatform, fixtures.Spec{}, checkout, func(_ *testing.T, s subject) {
		s.admit(fixtures.SecurityGroup, 443, 443)
		s.waits(reason.ChecksCannotReach, "add an ingress rule to "+fixtures.SecurityGroup+" for TCP port 8080")
		s.admit(fixtures.SecurityGroup, 8080, 8080)
		s.goesOn()
	})
}

func TestHostsThatAdmitNoDynamicPortHoldAReleaseAndThoseThatAdmitSomeDoNot(t *testing.T) {
	on(t, []platform{codeDeploy, blueGreen}, fixtures.Spec{Bridge: true}, checkout, func(_ *testing.T, s subject) {
		s.admit(fixtures.SecurityGroup, 8080, 8080)
		s.refuses("the hosts", "ports 32768-60999")
		s.admit(fixtures.SecurityGroup, 49153, 65535)
		s.goesOn()
	})
}

func TestALaunchTemplateWhoseGroupsKeepTheHookOutWaitsAndHoldsUpNoAMI(t *testing.T) {
	on(t, []platform{instanceRefresh}, fixtures.Spec{}, checkout, func(t *testing.T, s subject) {
		s.admit(fixtures.SecurityGroup, 8080, 8080)
		s.admit(otherGroup, 443, 443)
		_, err := ec2.NewFromConfig(s.User).CreateLaunchTemplateVersion(t.Context(), &ec2.CreateLaunchTemplateVersionInput{
			LaunchTemplateName: new("api"), SourceVersion: new("1"), LaunchTemplateData: &ec2types.RequestLaunchTemplateData{
				NetworkInterfaces: []ec2types.LaunchTemplateInstanceNetworkInterfaceSpecificationRequest{{DeviceIndex: new(int32(0)), Groups: []string{otherGroup}}},
			},
		})
		s.Must(err)
		s.Sweep()
		s.Logged(reason.ChecksCannotReach, "add an ingress rule to "+otherGroup)
		s.ships(sandbox.Shop("v2"))
		if shipped := s.History("api")[0]; shipped.Base != nil {
			t.Errorf("the template went along: %+v", shipped)
		}
	})
}

var preflightReads = []string{"DescribeSecret", "ListTagsForResource", "GetFunctionConcurrency", "DescribeSecurityGroups", "DescribeSubnets"}

func (s subject) breakPreflight(refusal *wire.Error) (mend func()) {
	var mends []func()
	for _, operation := range preflightReads {
		mends = append(mends, breakCalls(s.Harness, operation, gateway.Fault{Refuse: refusal}))
	}
	return func() {
		for _, mend := range mends {
			mend()
		}
	}
}

func TestAReadThatIsDeniedOrNotImplementedHoldsNoRelease(t *testing.T) {
	on(t, []platform{codeDeploy}, fixtures.Spec{}, needsAll, func(_ *testing.T, s subject) {
		s.storeKey()
		s.storeToken()
		s.createFunction()
		// The simulator filters no traffic.
		s.admit(fixtures.SecurityGroup, 443, 443)
		for code, status := range map[string]int{"AccessDeniedException": http.StatusForbidden, "UnknownOperationException": http.StatusBadRequest, "NotImplemented": http.StatusNotImplemented} {
			mend := s.breakPreflight(&wire.Error{Status: status, Code: code})
			s.ships(sandbox.Shop(code))
			mend()
		}
	})
}

func TestAThrottledReadIsMadeAgainBeforeAReleaseStarts(t *testing.T) {
	on(t, []platform{codeDeploy}, fixtures.Spec{}, sendsToken, func(t *testing.T, s subject) {
		s.ExpectErrors()
		mend := breakCalls(s.Harness, "DescribeSecret", gateway.Fault{Refuse: wire.Errorf("ThrottlingException", "Rate exceeded")})
		s.push("v2", sandbox.Shop("v2"))
		s.Advance(2 * time.Second)
		if s.CountCalls("DescribeSecret") == 0 || s.Deploying() {
			t.Error("the secret was not looked for, or the release started without an answer")
		}
		mend()
		s.storeToken()
		s.goesOn()
	})
}

// It can't run in parallel, as the command reads the process's environment.
func TestPeopleSeeWhatHoldsAReleaseAndCanGetPastIt(t *testing.T) {
	r := harness.New(t, fakeaws.Options{})
	r.HooksInVirtualTime()
	s := codeDeploy.install(r, fixtures.Spec{}, needsAll)
	run := commandLine(r, byDefault(harness.Settings)+needsAll)
	shows := func(code reason.Code) {
		t.Helper()
		s.Sweep()
		s.Logged(code)
		if out := run("Viewer", 0, "status api --json"); !strings.Contains(out, string(code)) {
			t.Errorf("status lacks %s:\n%s", code, out)
		}
	}
	s.admit(fixtures.SecurityGroup, 443, 443)
	s.push("v2", sandbox.Shop("v2"))
	shows(reason.NoSecret)
	s.storeKey()
	s.storeToken()
	shows(reason.NoFunction)
	s.createFunction()
	shows(reason.ChecksCannotReach)

	// An order is judged by the groups that it names.
	s.admit(otherGroup, 8080, 8080)
	run("Operator", 0, "deploy api latest --security-groups "+otherGroup+" --wait")
	s.AdvanceUntilIdle()

	// A rollback doesn't even ask.
	s.deleteToken()
	s.breakPreflight(wire.Errorf("ThrottlingException", "Rate exceeded"))
	run("Operator", 0, "rollback api --wait")
	s.AdvanceUntilIdle()
	s.api.IsLive("v1", s.api.A)
}
