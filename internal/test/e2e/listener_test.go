package e2e

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
	"github.com/cutover/cutover/shared/record"
)

// assertChecksCannotReach pushes a version, and fails the test unless it waits with checks_cannot_reach and no revision
// has been registered.
func (s testService) assertChecksCannotReach(text ...string) {
	s.T.Helper()
	s.push("refused", sandbox.Shop("refused"))
	s.Sweep()
	s.Logged(reason.ChecksCannotReach, text...)
	if n := s.CountCalls("RegisterTaskDefinition"); n != 0 {
		s.T.Errorf("%d revisions were registered", n)
	}
}

func (s testService) changeTestRule(in elb.ModifyRuleInput) {
	s.T.Helper()
	in.RuleArn = &s.api.TestRuleARN
	_, err := elb.NewFromConfig(s.User).ModifyRule(s.T.Context(), &in)
	s.Must(err)
}

var fromTheOffice = []types.RuleCondition{{Field: new("source-ip"), SourceIpConfig: &types.SourceIpConditionConfig{Values: []string{"203.0.113.0/24"}}}}

// The real hook binary waits in real time, so this is the only test in which it waits for a listener rule.
func TestTheRealHookWaitsUntilTheListenersNodesHaveAppliedTheRule(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{RuleLag: 30 * time.Second})
	api := install(h, fixtures.Spec{TestListener: true}, strings.TrimPrefix(harness.Settings, harness.Network)+harness.Checks)
	api.PushBroken("v2")
	h.AdvanceUntilIdle()
	h.Logged(reason.CheckFailed, "test-listener", "v2: no such table")
	h.Outcomes("api", release.Failed)
}

func TestATestRuleThatTheHookCannotProveItMeetsIsRefused(t *testing.T) {
	onPlatforms(t, listenerPlatforms, fixtures.Spec{Rule: true}, checkoutCheck, func(_ *testing.T, s testService) {
		s.changeTestRule(elb.ModifyRuleInput{Conditions: fromTheOffice})
		s.assertChecksCannotReach("source-ip", "rule 100", "add network")
	})
}

func TestATestRuleThatChangesAfterTheStartIsEvaluatedAgainByTheHook(t *testing.T) {
	onPlatforms(t, listenerPlatforms, fixtures.Spec{Rule: true}, checkoutCheck, func(_ *testing.T, s testService) {
		s.push("v2", sandbox.BrokenShop("v2"))
		s.Advance(5 * time.Second)
		s.changeTestRule(elb.ModifyRuleInput{Conditions: fromTheOffice})
		s.Until("it ends", func() bool { return len(s.History("api")) > 0 })
		if ended := s.History("api")[0]; ended.Outcome != release.Failed || ended.Cause != reason.ChecksCannotReach {
			s.T.Errorf("the release ended as %+v", ended)
		}
	})
}

func TestATestListenerThatLogsUsersInIsRefused(t *testing.T) {
	spec := fixtures.Spec{Rule: true, HTTPS: true, HealthCheck: fixtures.HealthCheck{Matcher: "200-399"}}
	onPlatforms(t, listenerPlatforms, spec, "", func(t *testing.T, s testService) {
		live, err := s.api.LiveTargetGroup(t.Context())
		s.Must(err)
		s.changeTestRule(elb.ModifyRuleInput{Actions: []types.Action{
			{Type: types.ActionTypeEnumAuthenticateOidc, Order: new(int32(1)), AuthenticateOidcConfig: &types.AuthenticateOidcActionConfig{
				Issuer: new("https://id.example.com"), AuthorizationEndpoint: new("https://id.example.com/a"), TokenEndpoint: new("https://id.example.com/t"),
				UserInfoEndpoint: new("https://id.example.com/u"), ClientId: new("shop"), ClientSecret: new("secret"),
			}},
			{Type: types.ActionTypeEnumForward, Order: new(int32(2)), TargetGroupArn: &live.ARN},
		}})
		s.assertChecksCannotReach("authenticate-oidc", "rule 100")
	})
}

func TestTheHookSendsTheHeaderThatTheTestRuleNeeds(t *testing.T) {
	onPlatforms(t, listenerPlatforms, fixtures.Spec{Rule: true}, checkoutCheck, func(_ *testing.T, s testService) {
		s.changeTestRule(elb.ModifyRuleInput{Conditions: []types.RuleCondition{{
			Field: new("http-header"), HttpHeaderConfig: &types.HttpHeaderConditionConfig{HttpHeaderName: new("X-Stage"), Values: []string{"next"}},
		}}})
		s.assertShips(sandbox.Shop("v2"))
		s.assertFails(sandbox.BrokenShop("v3"), reason.CheckFailed, "no such table")
	})
}

func TestASecondTargetGroupsRuleIsWatchedForAMismatch(t *testing.T) {
	onPlatforms(t, []platform{blueGreen}, fixtures.Spec{SecondPort: 8081}, "", func(t *testing.T, s testService) {
		second := s.api.Second
		live, err := second.LiveTargetGroup(t.Context())
		s.Must(err)
		idle := map[fixtures.TargetGroup]fixtures.TargetGroup{second.A: second.B, second.B: second.A}[live]
		_, err = elb.NewFromConfig(s.User).ModifyRule(t.Context(), &elb.ModifyRuleInput{RuleArn: &second.RuleARN, Actions: []types.Action{{Type: types.ActionTypeEnumForward, TargetGroupArn: &idle.ARN}}})
		s.Must(err)
		s.push("v2", sandbox.Shop("v2"))
		s.Sweep()
		if got := s.Record("api").Status; got != record.Mismatch || s.CountCalls("UpdateService") > 0 {
			t.Errorf("the record says %s, after %d updates", got, s.CountCalls("UpdateService"))
		}
	})
}

const (
	apiKey      = "key-5ecret-7731"
	sendsSecret = "    secrets: {key: {ssm: key}}\n    checks: [{path: /checkout, headers: {Key: \"${secret.key}\"}}]\n"
)

func TestASecretNeverCrossesAnInternetFacingListenerInTheClear(t *testing.T) {
	onPlatforms(t, listenerPlatforms, fixtures.Spec{}, sendsSecret, func(_ *testing.T, s testService) {
		s.storeKey()
		s.assertChecksCannotReach("in the clear", "HTTPS")
	})
}

func (s testService) storeKey() {
	s.T.Helper()
	_, err := ssm.NewFromConfig(s.User).PutParameter(s.T.Context(), &ssm.PutParameterInput{Name: new("key"), Value: new(apiKey), Type: "SecureString"})
	s.Must(err)
}

func TestASecretGoesOnlyToAVerifiedListenerAndItsEchoIsKeptNowhere(t *testing.T) {
	onPlatforms(t, []platform{codeDeployListener}, fixtures.Spec{HTTPS: true, Rule: true, Host: "api.example.com"}, sendsSecret, func(t *testing.T, s testService) {
		s.storeKey()
		var received atomic.Int64
		echoing := programServing(func(w http.ResponseWriter, request *http.Request) {
			if key := request.Header.Get("Key"); key != "" {
				received.Add(1)
				http.Error(w, "echo "+hex.EncodeToString([]byte(key)), http.StatusForbidden)
			}
		})
		s.assertFails(echoing, reason.CheckFailed, "a certificate that is not trusted")
		if received.Load() > 0 {
			t.Error("the secret was sent")
		}

		s.Install(strings.TrimPrefix(withDefaultTiming(harness.Settings), harness.Network) + sendsSecret + fmt.Sprintf("    check_tls: {ca: %q}\n", s.ListenerCA()))
		s.assertFails(echoing, reason.CheckFailed, "status 403 with the body (36 bytes, withheld")
		table, err := dynamodb.NewFromConfig(s.User).Scan(t.Context(), &dynamodb.ScanInput{TableName: new("cutover")})
		s.Must(err)
		kept, err := json.Marshal([]any{table.Items, s.Log(), s.Events()})
		s.Must(err)
		if strings.Contains(string(kept), "echo ") || strings.Contains(string(kept), hex.EncodeToString([]byte(apiKey))) {
			t.Error("the response's text is in the table, a log or an event")
		}
	})
}
