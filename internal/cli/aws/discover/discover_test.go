package discover_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/cli/aws/discover"
	"github.com/cutover/cutover/internal/cli/scaffold"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecr"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type account struct {
	*fakeaws.Sim
	t *testing.T
}

func newAccount(t *testing.T) account {
	s := must(fakeaws.Start(fakeaws.Options{InMemory: true}))
	t.Cleanup(s.Close)
	must(s.CreateRepository("app"))
	must(s.Push(ecr.Image{Repository: "app", Tags: []string{"latest"}}))
	return account{s, t}
}

func (a account) build(spec fixtures.Spec) *fixtures.Infrastructure {
	spec.Repository = "app"
	return must(fixtures.Create(a.t.Context(), a.AWSConfig("user"), spec))
}

func (a account) discover() (map[string]scaffold.Service, map[string]scaffold.Skip) {
	a.Advance(time.Minute)
	finder := discover.New(a.AWSConfig("user"))
	found, skipped, err := finder.Read(a.t.Context(), must(finder.List(a.t.Context(), "")))
	must(0, err)
	services, skips := map[string]scaffold.Service{}, map[string]scaffold.Skip{}
	for _, s := range found {
		services[s.ECS.Service] = s
	}
	for _, s := range skipped {
		skips[s.ECS.Service] = s
	}
	return services, skips
}

func TestEveryPageOfEveryListIsRead(t *testing.T) {
	a := newAccount(t)
	for i := range 100 {
		must(ecs.NewFromConfig(a.AWSConfig("user")).CreateCluster(t.Context(), &ecs.CreateClusterInput{ClusterName: new(fmt.Sprint("empty", i))}))
	}
	for i := range 7 {
		a.build(fixtures.Spec{Service: fmt.Sprint("shared", i)})
		a.build(fixtures.Spec{Service: fmt.Sprint("own", i), Application: fmt.Sprint("own", i)})
	}
	if found, skipped := a.discover(); len(found) != 14 || len(skipped) != 0 {
		t.Errorf("found %d services, and skipped %v", len(found), skipped)
	}
	calls := map[string]int{}
	for _, call := range a.Calls() {
		calls[call.Operation]++
	}
	if calls["ListClusters"] != 2 || calls["ListApplications"] != 2 || calls["ListDeploymentGroups"] != 9 {
		t.Errorf("the lists did not come in pages: %v", calls)
	}
}

func TestEachServiceGetsItsOwnRoutes(t *testing.T) {
	a := newAccount(t)
	api := a.build(fixtures.Spec{TestListener: true})
	web := a.build(fixtures.Spec{Service: "web", Share: api, TestListener: true})
	tcp := a.build(fixtures.Spec{Service: "tcp", NLB: true})
	found, _ := a.discover()
	for name, want := range map[string][]scaffold.Route{
		"api": {{ARN: api.ListenerARN}, {ARN: api.TestListenerARN, Test: true}},
		"web": {{ARN: web.RuleARN}, {ARN: web.TestRuleARN, Test: true}},
		"tcp": {{ARN: tcp.ListenerARN}},
	} {
		if diff := cmp.Diff(want, found[name].Routes); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestABridgeServiceIsPlacedByItsHost(t *testing.T) {
	a := newAccount(t)
	a.build(fixtures.Spec{Bridge: true})
	found, _ := a.discover()
	want := scaffold.Placement{VPC: "vpc-0aa11bb22cc33dd44", Subnets: []string{"subnet-0aa11bb22cc33dd44"}, SecurityGroups: []string{"sg-0aa11bb22cc33dd44"}}
	if diff := cmp.Diff(want, found["api"].Placement); diff != "" || found["api"].OwnAddress {
		t.Errorf("own address %t (-want +got):\n%s", found["api"].OwnAddress, diff)
	}
}

func TestAServiceWithNoDeploymentGroupIsSkipped(t *testing.T) {
	a := newAccount(t)
	b := a.build(fixtures.Spec{})
	must(codedeploy.NewFromConfig(a.AWSConfig("user")).DeleteDeploymentGroup(t.Context(),
		&codedeploy.DeleteDeploymentGroupInput{ApplicationName: &b.Application, DeploymentGroupName: &b.DeploymentGroup}))
	if found, skipped := a.discover(); len(found) != 0 || skipped["api"].Code != scaffold.Incomplete {
		t.Errorf("found %v, and skipped %v", found, skipped)
	}
}

func TestAServiceOfTheECSControllerNamesItsOwnGroupsAndRules(t *testing.T) {
	a := newAccount(t)
	rolling := a.build(fixtures.Spec{Service: "rolling", Strategy: "ROLLING", Bridge: true})
	native := a.build(fixtures.Spec{Service: "native", Strategy: "CANARY", TestListener: true})
	a.build(fixtures.Spec{Service: "worker", Worker: true})
	found, skipped := a.discover()
	if s := found["rolling"]; !s.Rolling || s.CodeDeploy != nil || len(s.TargetGroups) != 1 || s.TargetGroups[0].ARN != rolling.A.ARN || len(s.Routes) != 0 || len(s.Placement.Subnets) != 1 {
		t.Errorf("found %+v, and skipped %v", s, skipped)
	}
	if s := found["worker"]; !s.Rolling || len(s.TargetGroups) != 0 || s.Container != "app" {
		t.Errorf("found %+v", s)
	}
	s := found["native"]
	if diff := cmp.Diff([]scaffold.Route{{ARN: native.RuleARN}, {ARN: native.TestRuleARN, Test: true}}, s.Routes); diff != "" || s.Rolling || len(s.TargetGroups) != 2 {
		t.Errorf("found %+v (-want +got):\n%s", s, diff)
	}
	for _, call := range a.Calls() {
		if call.Service == "codedeploy" {
			t.Errorf("%s was called, which such an account need not allow", call.Operation)
		}
	}
}

// This test uses its own server, because the simulator has no EXTERNAL deployment controller.
func TestAServiceOfAnotherControllerIsSkipped(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"services": [{"serviceName": "batch", "status": "ACTIVE", "deploymentController": {"type": "EXTERNAL"}}]}`)
	}))
	defer server.Close()
	finder := discover.New(aws.Config{Region: "eu-west-1", BaseEndpoint: &server.URL, Credentials: aws.AnonymousCredentials{}})
	found, skipped, err := finder.Read(t.Context(), []config.ECS{{Cluster: "shop", Service: "batch"}})
	if err != nil || len(found) != 0 || len(skipped) != 1 || skipped[0].Code != scaffold.Unsupported || !strings.Contains(skipped[0].Reason, "EXTERNAL") {
		t.Errorf("found %v, and skipped %v (%v)", found, skipped, err)
	}
}
