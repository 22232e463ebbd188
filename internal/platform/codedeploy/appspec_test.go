package codedeploy

import (
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/codedeploy/types"

	"github.com/cutover/cutover/internal/aws/ecs"
	"github.com/cutover/cutover/internal/domain/release"
)

func TestTheAppSpecRepeatsThePlacementAndNamesTheHooks(t *testing.T) {
	for name, c := range map[string]struct {
		placement ecs.Placement
		want      string
	}{
		"bridge mode":       {ecs.Placement{}, ``},
		"no security group": {ecs.Placement{Subnets: []string{"subnet-1"}}, ``},
		"Fargate Spot": {
			ecs.Placement{
				PlatformVersion: "1.4.0", Subnets: []string{"subnet-1"}, SecurityGroups: []string{"sg-1"},
				CapacityProviders: []ecs.CapacityProvider{{Name: "FARGATE_SPOT", Base: 1, Weight: 3}},
			},
			`, "PlatformVersion": "1.4.0",
			"NetworkConfiguration": {"AwsvpcConfiguration": {"Subnets": ["subnet-1"], "SecurityGroups": ["sg-1"], "AssignPublicIp": "DISABLED"}},
			"CapacityProviderStrategy": [{"CapacityProvider": "FARGATE_SPOT", "Base": 1, "Weight": 3}]`,
		},
	} {
		want := strings.Join(strings.Fields(`{"version": 0.0,
			"Resources": [{"TargetService": {"Type": "AWS::ECS::Service", "Properties": {
				"TaskDefinition": "api:2", "LoadBalancerInfo": {"ContainerName": "app", "ContainerPort": 80}`+c.want+`}}}],
			"Hooks": [{"BeforeAllowTraffic": "CodeDeployHook_shop-BeforeAllowTraffic"}, {"AfterAllowTraffic": "CodeDeployHook_shop-AfterAllowTraffic"}]}`), "")
		if got, err := newAppSpec("shop", "api:2", ecs.LoadBalancer{Container: "app", Port: 80}, c.placement, release.Plan{}, []string{"BeforeAllowTraffic", "AfterAllowTraffic"}); string(got) != want {
			t.Errorf("%s: %v\ngot  %s\nwant %s", name, err, got, want)
		}
	}
}

func TestNewSubnetsAreSentWithAnEmptyListOfSecurityGroupsAndTheLivePublicIPSetting(t *testing.T) {
	live := ecs.Placement{Subnets: []string{"subnet-1"}, AssignPublicIP: "ENABLED"}
	got, err := newAppSpec("shop", "api:2", ecs.LoadBalancer{}, live, release.Plan{Network: release.Network{Subnets: []string{"subnet-2"}}}, nil)
	if want := `{"Subnets":["subnet-2"],"SecurityGroups":[],"AssignPublicIp":"ENABLED"}`; !strings.Contains(string(got), want) {
		t.Errorf("%s, %v lacks %s", got, err, want)
	}
}

func TestRollbackIsAlwaysOnAndKeepsTheGroupsEvents(t *testing.T) {
	type events = []types.AutoRollbackEvent
	for _, c := range []struct {
		group Group
		want  events
	}{
		{Group{}, events{"DEPLOYMENT_FAILURE"}},
		{Group{hasAlarms: true}, events{"DEPLOYMENT_FAILURE", "DEPLOYMENT_STOP_ON_ALARM"}},
		{Group{rollbackEvents: events{"DEPLOYMENT_STOP_ON_REQUEST", "DEPLOYMENT_FAILURE"}}, events{"DEPLOYMENT_FAILURE", "DEPLOYMENT_STOP_ON_REQUEST"}},
	} {
		if got := c.group.rollback(); !got.Enabled || !slices.Equal(got.Events, c.want) {
			t.Errorf("%+v: rollback = %+v, want %v", c.group, got, c.want)
		}
	}
}
