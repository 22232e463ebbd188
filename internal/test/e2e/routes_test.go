package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
	"github.com/cutover/cutover/shared/record"
)

func TestATestListenerOnTheIdleGroupHoldsUpAReleaseOnlyIfCodeDeployRefuses(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, h *harness.Harness) {
		api := install(h, fixtures.Spec{TestListener: true}, harness.Settings)
		forwardTo(h, api.TestListenerARN, api.B)
		h.Sweep()
		if got := h.Record("api").Status; got != record.Steady {
			t.Errorf("the record is %s", got)
		}
		api.Push("v2")
		h.AdvanceUntilIdle()
		outcomes := []release.Outcome{release.Succeeded}
		if h.Cloud.Facts.StrictTestListener {
			h.Advance(3 * time.Minute)
			h.Logged(reason.RoutesMismatch, api.TestListenerARN, "point it at api-a")
			h.Outcomes("api", release.Failed)
			forwardTo(h, api.TestListenerARN, api.A)
			h.Sweep()
			h.AdvanceUntilIdle()
			outcomes = []release.Outcome{release.Failed, release.Succeeded}
		}
		api.IsLive("v2", api.B)
		h.Outcomes("api", outcomes...)
	})
}

func TestAReleaseThatWaitsLetsALateRollbackGoFirst(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{Facts: cloud.Facts{LateRollback: true}})
	api := install(h, fixtures.Spec{}, harness.Settings+harness.Checks)
	api.PushBroken("v2")
	h.Advance(5 * time.Second)
	api.Push("v3")
	h.AdvanceUntilIdle()
	api.IsLive("v3", api.B)
	all, err := codedeploy.NewFromConfig(h.User).ListDeployments(t.Context(), &codedeploy.ListDeploymentsInput{})
	h.Must(err)
	if n := len(all.Deployments); n != 3 {
		t.Errorf("there were %d deployments, want v2, its rollback and v3", n)
	}
}

func addressFamilyCondition(family types.SourceIpAddressTypeEnum) []types.RuleCondition {
	return []types.RuleCondition{{Field: new("source-ip"), SourceIpConfig: &types.SourceIpConditionConfig{IpAddressType: family}}}
}

// addFamilyRule makes the service's Network Load Balancer dual-stack, and adds a rule that forwards one IP address
// family to the target group.
func addFamilyRule(s testService, listener string, family types.SourceIpAddressTypeEnum, group fixtures.TargetGroup) {
	s.T.Helper()
	api := elb.NewFromConfig(s.User)
	balancer := strings.Replace(listener[:strings.LastIndex(listener, "/")], ":listener/", ":loadbalancer/", 1)
	_, err := api.SetIpAddressType(s.T.Context(), &elb.SetIpAddressTypeInput{LoadBalancerArn: &balancer, IpAddressType: types.IpAddressTypeDualstack})
	s.Must(err)
	_, err = api.CreateRule(s.T.Context(), &elb.CreateRuleInput{
		ListenerArn: &listener, Priority: new(int32(10)),
		Conditions: addressFamilyCondition(family),
		Actions:    []types.Action{{Type: types.ActionTypeEnumForward, TargetGroupArn: &group.ARN}},
	})
	s.Must(err)
}

func TestARuleOfANetworkLoadBalancerOnTheEmptyGroupIsAMismatch(t *testing.T) {
	onPlatforms(t, []platform{codeDeploy}, fixtures.Spec{NLB: true}, "", func(t *testing.T, s testService) {
		addFamilyRule(s, s.api.ListenerARN, types.SourceIpAddressTypeEnumIpv6, s.api.B)
		s.push("v2", sandbox.Shop("v2"))
		s.Sweep()
		assertNothingRegistered(s.Harness)
		if got := s.Record("api").Status; got != record.Mismatch {
			t.Errorf("the record is %s", got)
		}
	})
}

func TestOnlyAnIPv4RuleOfANetworkLoadBalancerCouldTakeTheChecks(t *testing.T) {
	onPlatforms(t, []platform{blueGreenListener}, fixtures.Spec{NLB: true}, checkoutCheck, func(t *testing.T, s testService) {
		live, err := s.api.LiveTargetGroup(t.Context())
		s.Must(err)
		addFamilyRule(s, s.api.TestListenerARN, types.SourceIpAddressTypeEnumIpv4, live)
		s.assertChecksCannotReach("rule 10 could take it")

		rules, err := elb.NewFromConfig(s.User).DescribeRules(t.Context(), &elb.DescribeRulesInput{ListenerArn: &s.api.TestListenerARN})
		s.Must(err)
		_, err = elb.NewFromConfig(s.User).ModifyRule(t.Context(), &elb.ModifyRuleInput{RuleArn: rules.Rules[0].RuleArn, Conditions: addressFamilyCondition(types.SourceIpAddressTypeEnumIpv6)})
		s.Must(err)
		s.Until("it has ended", func() bool { return len(s.History("api")) > 0 })
		s.Outcomes("api", release.Succeeded)
	})
}
