package elb_test

import (
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/cutover/cutover/internal/sim/fakeaws/elb"
)

func TestARNsHaveAWSsShape(t *testing.T) {
	f := setUp(t)
	listener := f.listener("HTTP", 80, plain(f.a))
	for arn, resource := range map[string]string{
		f.lb:                          "loadbalancer/app/shop(/[0-9a-f]{16}){1}",
		f.balancer("edge", "network"): "loadbalancer/net/edge(/[0-9a-f]{16}){1}",
		f.a:                           "targetgroup/a(/[0-9a-f]{16}){1}",
		listener:                      "listener/app/shop(/[0-9a-f]{16}){2}",
		*f.rules(listener)[0].RuleArn: "listener-rule/app/shop(/[0-9a-f]{16}){3}",
	} {
		if !regexp.MustCompile("^arn:aws:elasticloadbalancing:us-east-1:111122223333:" + resource + "$").MatchString(arn) {
			t.Errorf("%s is not %s", arn, resource)
		}
	}
}

func TestGroupKeepsItsDefaultsThroughAChange(t *testing.T) {
	f := setUp(t)
	f.listener("HTTP", 80, plain(f.a))
	must(f.sdk.ModifyTargetGroup(t.Context(), &sdk.ModifyTargetGroupInput{TargetGroupArn: &f.a, HealthCheckPath: new("/healthz")}))

	f.equal([]types.TargetGroup{{
		TargetGroupArn: &f.a, TargetGroupName: new("a"), TargetType: "ip", Protocol: "HTTP", ProtocolVersion: new("HTTP1"),
		Port: aws.Int32(8080), VpcId: new("vpc-1"), IpAddressType: "ipv4", LoadBalancerArns: []string{f.lb},
		HealthCheckEnabled: new(true), HealthCheckProtocol: "HTTP", HealthCheckPort: new("traffic-port"), HealthCheckPath: new("/healthz"),
		HealthCheckIntervalSeconds: aws.Int32(30), HealthCheckTimeoutSeconds: aws.Int32(5),
		HealthyThresholdCount: aws.Int32(5), UnhealthyThresholdCount: aws.Int32(2), Matcher: &types.Matcher{HttpCode: new("200")},
	}}, must(f.sdk.DescribeTargetGroups(t.Context(), &sdk.DescribeTargetGroupsInput{LoadBalancerArn: &f.lb})).TargetGroups)
}

func TestForwardsAreReportedAsAWSDoes(t *testing.T) {
	f := setUp(t)
	listener := f.listener("HTTP", 80, plain(f.a))
	sticky := weighted(share(f.a, 100), share(f.b, 0))
	sticky.ForwardConfig.TargetGroupStickinessConfig = &types.TargetGroupStickinessConfig{Enabled: new(true), DurationSeconds: aws.Int32(60)}
	rule := f.rule(listener, 5, sticky, path("/*"))
	f.rule(listener, 1, fixed("404", "no"), path("/admin"))
	defaultRule := *f.rules(listener)[2].RuleArn
	defaultAction := func() types.Action {
		return must(f.sdk.DescribeListeners(t.Context(), &sdk.DescribeListenersInput{ListenerArns: []string{listener}})).Listeners[0].DefaultActions[0]
	}

	want := weighted(share(f.a, 1))
	want.TargetGroupArn, want.ForwardConfig.TargetGroupStickinessConfig = &f.a, &types.TargetGroupStickinessConfig{Enabled: new(false)}
	f.equal(want, defaultAction())
	f.equal(sticky, f.rules(listener)[1].Actions[0])

	f.locked(func() {
		routes, _ := f.service.Routes(listener)
		f.equal([]elb.Route{
			{RuleARN: rule, Weights: map[string]int{f.a: 100, f.b: 0}},
			{RuleARN: defaultRule, Weights: map[string]int{f.a: 1}},
		}, routes)
		f.service.SetForward(rule, map[string]int{f.b: 100})
		f.service.SetForward(defaultRule, map[string]int{f.a: 0, f.b: 100})
	})
	want.TargetGroupArn, want.ForwardConfig.TargetGroups = nil, []types.TargetGroupTuple{share(f.a, 0), share(f.b, 100)}
	f.equal(want, defaultAction())
	sticky.TargetGroupArn, sticky.ForwardConfig.TargetGroups = &f.b, []types.TargetGroupTuple{share(f.b, 1)}
	f.equal(sticky, f.rules(listener)[1].Actions[0])
}

func TestRulesPageByPriorityAndCanSwap(t *testing.T) {
	f := setUp(t)
	listener := f.listener("HTTP", 80, plain(f.a))
	ten, two := f.rule(listener, 10, plain(f.a), path("/x")), f.rule(listener, 2, plain(f.a), path("/y"))
	must(f.sdk.SetRulePriorities(t.Context(), &sdk.SetRulePrioritiesInput{RulePriorities: []types.RulePriorityPair{
		{RuleArn: &ten, Priority: aws.Int32(2)}, {RuleArn: &two, Priority: aws.Int32(10)},
	}}))

	var got [][]string
	for pages := sdk.NewDescribeRulesPaginator(f.sdk, &sdk.DescribeRulesInput{ListenerArn: &listener, PageSize: aws.Int32(2)}); pages.HasMorePages(); {
		var page []string
		for _, r := range must(pages.NextPage(t.Context())).Rules {
			text := fmt.Sprint(*r.Priority, " ", *r.IsDefault)
			for _, c := range r.Conditions {
				text += fmt.Sprint(c.Values, c.PathPatternConfig.Values)
			}
			page = append(page, text)
		}
		got = append(got, page)
	}
	f.equal([][]string{{"2 false[/x] [/x]", "10 false[/y] [/y]"}, {"default true"}}, got)
}

func TestRefusals(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	listener := f.listener("HTTP", 80, plain(f.a))
	rule := f.rule(listener, 1, plain(f.a), path("/*"))
	f.rule(listener, 2, plain(f.a), path("/*"))
	defaultRule, other := f.rules(listener)[2].RuleArn, f.balancer("other", "application")
	gone := func(arn string) string { return arn[:len(arn)-1] + "x" }
	both := weighted(share(f.a, 1), share(f.b, 1))
	both.TargetGroupArn = &f.a
	groups := func(in sdk.DescribeTargetGroupsInput) string { return errorCode(f.sdk.DescribeTargetGroups(ctx, &in)) }
	createRule := func(priority int32, action types.Action, conditions ...types.RuleCondition) string {
		return errorCode(f.sdk.CreateRule(ctx, ruleInput(listener, priority, action, conditions...)))
	}

	for _, tc := range []struct{ name, want, got string }{
		{"unknown load balancer", "LoadBalancerNotFound", errorCode(f.sdk.DescribeLoadBalancers(ctx, &sdk.DescribeLoadBalancersInput{Names: []string{"x"}}))},
		{"unknown listener", "ListenerNotFound", errorCode(f.sdk.DescribeRules(ctx, &sdk.DescribeRulesInput{ListenerArn: new(gone(listener))}))},
		{"unknown rule", "RuleNotFound", errorCode(f.sdk.DeleteRule(ctx, &sdk.DeleteRuleInput{RuleArn: new(gone(rule))}))},
		{"one unknown group", "TargetGroupNotFound", groups(sdk.DescribeTargetGroupsInput{Names: []string{"a", "x"}})},
		{"name for an ARN", "ValidationError", groups(sdk.DescribeTargetGroupsInput{TargetGroupArns: []string{"a"}})},
		{"20 names", "ok", groups(sdk.DescribeTargetGroupsInput{Names: slices.Repeat([]string{"a"}, 20)})},
		{"21 names", "ValidationError", groups(sdk.DescribeTargetGroupsInput{Names: slices.Repeat([]string{"a"}, 21)})},
		{"bad marker", "ValidationError", groups(sdk.DescribeTargetGroupsInput{Marker: new("!")})},
		{"same group again", "ok", errorCode(f.sdk.CreateTargetGroup(ctx, groupInput("a", "HTTP")))},
		{"group name taken", "DuplicateTargetGroupName", errorCode(f.sdk.CreateTargetGroup(ctx, groupInput("a", "HTTPS")))},
		{"bad group name", "ValidationError", errorCode(f.sdk.CreateTargetGroup(ctx, groupInput("a_b", "HTTP")))},
		{"group in use", "ResourceInUse", errorCode(f.sdk.DeleteTargetGroup(ctx, &sdk.DeleteTargetGroupInput{TargetGroupArn: &f.a}))},
		{"same listener again", "ok", errorCode(f.sdk.CreateListener(ctx, listenerInput(f.lb, "HTTP", 80, plain(f.a))))},
		{"port taken", "DuplicateListener", errorCode(f.sdk.CreateListener(ctx, listenerInput(f.lb, "HTTP", 80, plain(f.b))))},
		{"second load balancer", "TargetGroupAssociationLimit", errorCode(f.sdk.CreateListener(ctx, listenerInput(other, "HTTP", 80, plain(f.a))))},
		{"priority taken", "PriorityInUse", createRule(1, plain(f.b), path("/"))},
		{"TCP group", "IncompatibleProtocols", createRule(3, plain(f.group("tcp", "TCP")), path("/"))},
		{"no group", "ValidationError", createRule(3, types.Action{Type: "forward"}, path("/"))},
		{"both forms", "ValidationError", createRule(3, both, path("/"))},
		{"weight of 1000", "ValidationError", createRule(3, weighted(share(f.a, 1000)), path("/"))},
		{"two path conditions", "ValidationError", createRule(3, plain(f.a), path("/"), path("/x"))},
		{"default rule", "OperationNotPermitted", errorCode(f.sdk.ModifyRule(ctx, &sdk.ModifyRuleInput{RuleArn: defaultRule, Actions: []types.Action{plain(f.b)}}))},
		{"move onto a priority", "PriorityInUse", errorCode(f.sdk.SetRulePriorities(ctx, &sdk.SetRulePrioritiesInput{
			RulePriorities: []types.RulePriorityPair{{RuleArn: &rule, Priority: aws.Int32(2)}},
		}))},
	} {
		if tc.got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.name, tc.got, tc.want)
		}
	}
}

func TestDeletingALoadBalancerFreesItsGroups(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	listener := f.listener("HTTP", 80, plain(f.a))
	f.rule(listener, 1, plain(f.b), path("/*"))
	deleteProtected := func(on string) string {
		must(f.sdk.ModifyLoadBalancerAttributes(ctx, &sdk.ModifyLoadBalancerAttributesInput{
			LoadBalancerArn: &f.lb, Attributes: []types.LoadBalancerAttribute{{Key: new("deletion_protection.enabled"), Value: &on}},
		}))
		return errorCode(f.sdk.DeleteLoadBalancer(ctx, &sdk.DeleteLoadBalancerInput{LoadBalancerArn: &f.lb}))
	}
	f.equal("OperationNotPermitted", deleteProtected("true"))
	f.equal("ok", deleteProtected("false"))
	f.equal("ListenerNotFound", errorCode(f.sdk.DescribeListeners(ctx, &sdk.DescribeListenersInput{ListenerArns: []string{listener}})))
	for _, group := range []string{f.a, f.b} {
		f.equal("ok", errorCode(f.sdk.DeleteTargetGroup(ctx, &sdk.DeleteTargetGroupInput{TargetGroupArn: &group})))
	}
}

func TestTagsMerge(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	tag := func(key, value string) types.Tag { return types.Tag{Key: &key, Value: &value} }
	arns := []string{f.a}
	must(f.sdk.AddTags(ctx, &sdk.AddTagsInput{ResourceArns: arns, Tags: []types.Tag{tag("a", "1"), tag("b", "2")}}))
	must(f.sdk.AddTags(ctx, &sdk.AddTagsInput{ResourceArns: arns, Tags: []types.Tag{tag("c", ""), tag("a", "<3>")}}))
	must(f.sdk.RemoveTags(ctx, &sdk.RemoveTagsInput{ResourceArns: arns, TagKeys: []string{"b"}}))
	f.equal([]types.TagDescription{{ResourceArn: &f.a, Tags: []types.Tag{tag("a", "<3>"), tag("c", "")}}},
		must(f.sdk.DescribeTags(ctx, &sdk.DescribeTagsInput{ResourceArns: arns})).TagDescriptions)
}

func TestTargetsAreUnusedUntilARuleNamesTheirGroup(t *testing.T) {
	f := setUp(t)
	f.locked(func() { f.service.Register(f.b, elb.Target{ID: "127.0.0.2", Port: 81}) })
	health := func() string {
		d := must(f.sdk.DescribeTargetHealth(t.Context(), &sdk.DescribeTargetHealthInput{TargetGroupArn: &f.b})).TargetHealthDescriptions[0]
		return fmt.Sprintf("%s:%d %s %s/%s", *d.Target.Id, *d.Target.Port, *d.HealthCheckPort, d.TargetHealth.State, d.TargetHealth.Reason)
	}
	f.equal("127.0.0.2:81 81 unused/Target.NotInUse", health())
	f.listener("HTTP", 80, weighted(share(f.a, 100), share(f.b, 0)))
	f.equal("127.0.0.2:81 81 healthy/", health())
}
