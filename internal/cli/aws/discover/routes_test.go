package discover

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/cli/scaffold"
)

func TestOnlyARouteThatTheModuleWouldKeepWholeIsTakenOver(t *testing.T) {
	groups := []scaffold.TargetGroup{{ARN: "a"}, {ARN: "b"}}
	forward := func(arn string) []types.Action {
		return []types.Action{{Type: types.ActionTypeEnumForward, ForwardConfig: &types.ForwardActionConfig{TargetGroups: []types.TargetGroupTuple{{TargetGroupArn: &arn}}}}}
	}
	query := func(pairs ...types.QueryStringKeyValuePair) types.RuleCondition {
		return types.RuleCondition{QueryStringConfig: &types.QueryStringConditionConfig{Values: pairs}}
	}
	pair := types.QueryStringKeyValuePair{Key: new("v"), Value: new("2")}
	header := types.RuleCondition{HttpHeaderConfig: &types.HttpHeaderConditionConfig{HttpHeaderName: new("X-Team"), Values: []string{"shop"}}}

	got, obstacle := ruleSettings(types.Rule{Priority: new("7"), Actions: forward("b"), Conditions: []types.RuleCondition{
		header, query(pair), {HostHeaderConfig: &types.HostHeaderConditionConfig{Values: []string{"example.com"}}},
		{PathPatternConfig: &types.PathPatternConditionConfig{Values: []string{"/*"}}}, {SourceIpConfig: &types.SourceIpConditionConfig{Values: []string{"10.0.0.0/8"}}},
		{HttpRequestMethodConfig: &types.HttpRequestMethodConditionConfig{Values: []string{"GET"}}},
	}}, groups)
	want := &scaffold.Rule{
		Priority: 7, HostHeaders: []string{"example.com"}, PathPatterns: []string{"/*"}, HTTPMethods: []string{"GET"}, SourceIPs: []string{"10.0.0.0/8"},
		HTTPHeaders: map[string][]string{"X-Team": {"shop"}}, QueryStrings: map[string]string{"v": "2"},
	}
	if diff := cmp.Diff(want, got); diff != "" || obstacle != "" {
		t.Errorf("the obstacle is %q (-want +got):\n%s", obstacle, diff)
	}
	for name, rule := range map[string]types.Rule{
		"a sign-in":        {Actions: []types.Action{{Type: types.ActionTypeEnumAuthenticateOidc}}},
		"a third group":    {Actions: forward("c")},
		"a transform":      {Transforms: []types.RuleTransform{{}}},
		"a regex":          {Conditions: []types.RuleCondition{{PathPatternConfig: &types.PathPatternConditionConfig{RegexValues: []string{"^/a"}}}}},
		"a header twice":   {Conditions: []types.RuleCondition{header, header}},
		"either of a pair": {Conditions: []types.RuleCondition{query(pair, types.QueryStringKeyValuePair{Key: new("w"), Value: new("3")})}},
		"a value alone":    {Conditions: []types.RuleCondition{query(types.QueryStringKeyValuePair{Value: new("3")})}},
		"an unknown field": {Conditions: []types.RuleCondition{{Field: new("new")}}},
	} {
		if _, obstacle := ruleSettings(rule, groups); obstacle == "" {
			t.Errorf("a rule with %s would be taken over", name)
		}
	}
	for mode, kept := range map[string]bool{"off": false, "verify": true, "passthrough": true} {
		listener := types.Listener{DefaultActions: forward("a"), MutualAuthentication: &types.MutualAuthenticationAttributes{Mode: &mode}}
		if obstacle := listenerObstacle(listener, groups); (obstacle != "") != kept {
			t.Errorf("with mutual TLS %s, the obstacle is %q", mode, obstacle)
		}
	}
}
