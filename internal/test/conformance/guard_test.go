//go:build conformance

package conformance

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
	"github.com/cutover/cutover/shared/record"
)

const (
	apiRule = "module.api.aws_lb_listener_rule.production"

	refusedAsStale     = "cutover refused to change the routes of api: what was live when this plan was made no longer is"
	refusedAsDeploying = "cutover refused to change the routes of api: a deployment is moving its traffic"
)

func TestAnApplyNeverFightsADeployment(t *testing.T) {
	t.Parallel()
	for tool, facts := range map[tool]cloud.Facts{terraform: likelyFacts, tofu: cloud.UnlikelyFacts} {
		t.Run(tool.name, func(t *testing.T) {
			t.Parallel()
			stack := newStack(t, tool, sharedALB, facts)
			stack.create()
			stack.shipFirstVersion()
			api, web := stack.services["api"], stack.services["web"]

			aStalePlanIsRefused(api)
			aWrongRecordIsRefreshed(api)
			aCanaryIsLeftAlone(api, web)
			aPushWaitsForTheLease(api)
			aStaleReplacementDeletesNothing(api)
			aRouteThatIsLeftOutIsGuarded(api)
			web.assertLive("v1", "b")
		})
	}
}

func aStalePlanIsRefused(s *service) {
	s.T.Log("a plan saved before a deployment")
	s.expect(2, plan("-out=saved", "-replace="+apiRule))
	s.assertShips("v2", "a")
	s.assertRefused(apply("saved"), refusedAsStale)
	s.assertLive("v2", "a")
}

func aWrongRecordIsRefreshed(s *service) {
	s.T.Log("a deployment whose events are all lost")
	s.SetDelivery(func(cloud.Event, string) []time.Duration { return nil })
	s.deployByHand(s.revision(), "")
	s.settle()
	if got := s.Record(s.name); got.ActiveTargetGroupName != "api-a" {
		s.T.Fatalf("the record should have missed the deployment: %+v", got)
	}
	s.applies(0, 0, 0)
	s.assertLive("v2", "b")
	s.SetDelivery(nil)
	s.Sweep()

	s.T.Log("a deleted record")
	_, err := dynamodb.NewFromConfig(s.User).DeleteItem(s.T.Context(), &dynamodb.DeleteItemInput{TableName: &s.Config.Name, Key: map[string]types.AttributeValue{
		record.PartitionKey: &types.AttributeValueMemberS{Value: s.name}, record.SortKey: &types.AttributeValueMemberS{Value: record.Entry},
	}})
	s.Must(err)
	s.applies(0, 0, 0)
	s.assertLive("v2", "b")
}

func aCanaryIsLeftAlone(api, web *service) {
	api.T.Log("a canary: no drift, and no change to its rules")
	api.push("v3")
	api.until("the canary has traffic", func() bool { return api.weights()["a"] > 0 })
	api.assertPlanEmpty()
	undo := api.edit("services.tf", `"api.example.com"`, `"api.example.com", "api.example.org"`)
	api.assertRefused(apply(), refusedAsDeploying)
	undo()

	api.T.Log("it blocks neither the other service's rules nor its own task definition")
	web.edit("services.tf", `"www.example.com"`, `"www.example.com", "example.com"`)
	api.edit("services.tf", `"info"`, `"debug"`)
	api.applies(1, 2, 1)
	api.assertWeights(map[string]int{"a": 10, "b": 90})
	api.settle()
	api.assertLive("v3", "b")
	api.assertLogLevel("debug")
}

func aPushWaitsForTheLease(s *service) {
	before := s.Deployments()
	waits := func(version string) {
		s.T.Helper()
		s.push(version)
		s.Sweep()
		s.Sweep()
		if got := s.Deployments(); got != before {
			s.T.Fatalf("%d deployments started under the lease", got-before)
		}
		s.Logged(reason.TerraformLease)
	}
	starts := func() {
		s.T.Helper()
		if before++; s.Deployments() != before {
			s.T.Fatal("the push should have started, now that the lease is over")
		}
		s.settle()
	}

	s.T.Log("a push while an apply takes 40 minutes to reach the rules")
	s.edit("services.tf", `"api.example.com"`, `"api.example.com", "api.example.org"`)
	s.check(s.applyAround("ModifyRule", func() { s.Advance(40 * time.Minute); waits("v4") }), 0, "0 added, 2 changed, 0 destroyed")
	s.Sweep()
	starts()
	s.assertLive("v4", "a")

	s.T.Log("a push after such an apply has failed")
	s.edit("services.tf", "api.example.org", "api.example.net")
	allow := s.Intercept(func(call *wire.Call) gateway.Fault {
		if call.Operation == "ModifyRule" {
			return gateway.Fault{Refuse: &wire.Error{Status: 403, Code: "AccessDenied", Message: "not this time"}}
		}
		return gateway.Fault{}
	})
	s.expect(1, apply(), "not this time")
	allow()
	waits("v5")

	s.T.Log("the next apply ends that lease with its own")
	s.applies(0, 2, 0)
	s.Sweep()
	starts()
	s.assertLive("v5", "b")
}

func aStaleReplacementDeletesNothing(s *service) {
	s.T.Log("a plan that replaces the service, saved before a deployment")
	s.expect(2, plan("-out=saved", "-replace=module.api.aws_ecs_service.this"))
	s.assertShips("v6", "a")
	s.assertRefused(apply("saved"), refusedAsStale)
	s.assertLive("v6", "a")
}

func aRouteThatIsLeftOutIsGuarded(s *service) {
	s.T.Log("routes leaves out the production rule, and a saved plan changes only that")
	s.edit("service/cutover.tf", "aws_lb_listener_rule.production.arn, ", "")
	s.edit("service/routes.tf", "values = var.hosts", `values = concat(var.hosts, var.name == "api" ? ["api.example.info"] : [])`)
	s.expect(2, plan("-out=saved"), "The routes of cutover's module for api leave out arn:aws:elasticloadbalancing:", ":listener-rule/")
	s.assertShips("v7", "b")
	s.assertRefused(apply("saved"), refusedAsStale)
	s.assertLive("v7", "b")
}

var changesToAService = []string{"UpdateService", "DeleteService", "UpdateAutoScalingGroup", "DeleteAutoScalingGroup"}

// assertRefused runs an apply that must fail with the message before it changes the load balancer or the service.
func (w *workspace) assertRefused(args []string, message string) {
	w.T.Helper()
	before := len(w.Calls())
	w.expect(1, args, message)
	for _, call := range w.Calls()[before:] {
		if call.Service == "elasticloadbalancing" && !strings.HasPrefix(call.Operation, "Describe") || slices.Contains(changesToAService, call.Operation) {
			w.T.Fatalf("the refused apply called %s", call.Operation)
		}
	}
}

// applyAround runs an apply, and blocks the provider's calls of the operation until meanwhile has returned.
func (w *workspace) applyAround(operation string, meanwhile func()) result {
	w.T.Helper()
	reached, resume := make(chan struct{}), make(chan struct{})
	reach := sync.OnceFunc(func() { close(reached) })
	defer w.Intercept(func(call *wire.Call) gateway.Fault {
		if call.Caller == asTerraform && call.Operation == operation {
			reach()
			select {
			case <-resume:
			case <-w.T.Context().Done():
			}
		}
		return gateway.Fault{}
	})()
	ended := w.start(apply()...)
	select {
	case <-reached:
	case got := <-ended:
		w.T.Fatalf("the apply never called %s:\n%s%s", operation, got.stdout, got.stderr)
	}
	meanwhile()
	close(resume)
	return <-ended
}
