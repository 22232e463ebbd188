package e2e

import (
	"encoding/json"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
	"github.com/cutover/cutover/internal/test/harness"
	"github.com/cutover/cutover/shared/record"
)

func weights(t *testing.T, forward string) map[string]int {
	t.Helper()
	var f record.Forward
	if err := json.Unmarshal([]byte(forward), &f); err != nil {
		t.Fatalf("the forward %q: %v", forward, err)
	}
	byName := map[string]int{}
	for _, group := range f.TargetGroups {
		byName[group.Name] = group.Weight
	}
	return byName
}

func TestTheRecordFollowsEveryShapeOfRoute(t *testing.T) {
	for name, spec := range map[string]fixtures.Spec{
		"a weighted default action": {Weighted: true},
		"a plain rule":              {Rule: true},
		"weighted rules, and tests": {Rule: true, Weighted: true, TestListener: true},
	} {
		t.Run(name, func(t *testing.T) {
			harness.UnderBothFacts(t, func(t *testing.T, h *harness.Harness) {
				api := install(h, spec, harness.Settings)
				api.IsLive("v1", api.A)
				api.Push("v2")
				h.AdvanceUntilIdle()
				api.IsLive("v2", api.B)
				got := h.Record("api")
				if w := weights(t, got.ProductionForward); w["api-a"] != 0 || w["api-b"] == 0 || got.IdleTargetGroupARN != api.A.ARN {
					t.Errorf("the record is %+v", got)
				}
				if spec.TestListener != (got.TestForward != "") || spec.TestListener && weights(t, got.TestForward)["api-b"] == 0 {
					t.Errorf("the test forward is %q", got.TestForward)
				}
			})
		})
	}
}

func TestTheRecordIsRightAtTheShiftThoughTheOldTasksStayForHours(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, h *harness.Harness) {
		api := install(h, fixtures.Spec{TerminationWait: 23 * time.Hour}, harness.Settings)
		h.DeleteRule("cutover-sweep")
		api.Push("v2")
		h.Until("the traffic moves", func() bool { live, _ := api.LiveTargetGroup(t.Context()); return live == api.B })
		h.Advance(5 * time.Second)
		if got := h.Record("api"); got.Status != record.Baking || got.ActiveTargetGroupARN != api.B.ARN || got.Images["app"] != api.Images["v2"] {
			t.Errorf("the record is %+v, want v2 baking on B", got)
		}
	})
}

func TestTheRecordShowsACanary(t *testing.T) {
	h, api := installed(t, fixtures.Spec{DeploymentConfig: "CodeDeployDefault.ECSCanary10Percent5Minutes"}, harness.Settings)
	api.Push("v2")
	h.Advance(3 * time.Minute)
	got := h.Record("api")
	if w := weights(t, got.ProductionForward); got.Status != record.Deploying || got.ActiveTargetGroupARN != api.A.ARN || got.Images["app"] != api.Images["v1"] || w["api-a"] != 90 || w["api-b"] != 10 {
		t.Errorf("the record is %+v, want v1 on A with 90 to 10", got)
	}
}

func TestAListenerOnTheEmptyGroupIsAMismatch(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	_, err := elb.NewFromConfig(h.User).ModifyListener(t.Context(), &elb.ModifyListenerInput{
		ListenerArn: &api.ListenerARN, DefaultActions: []types.Action{{Type: types.ActionTypeEnumForward, TargetGroupArn: &api.B.ARN}},
	})
	h.Must(err)
	h.Sweep()
	h.Logged(reason.RoutesMismatch, "api-a")
	if got := h.Record("api"); got.Status != record.Mismatch || got.ActiveTargetGroupARN != api.B.ARN || got.ServiceTargetGroupARN != api.A.ARN || len(got.Images) != 0 {
		t.Errorf("the record is %+v", got)
	}
}

func TestTheRecordOutlivesTheDeploymentGroupButNotTheService(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	api.Push("v2")
	h.AdvanceUntilIdle()
	_, err := codedeploy.NewFromConfig(h.User).DeleteDeploymentGroup(t.Context(), &codedeploy.DeleteDeploymentGroupInput{ApplicationName: &api.Application, DeploymentGroupName: &api.DeploymentGroup})
	h.Must(err)
	api.Push("v3")
	h.Sweep()
	h.Logged(reason.NoDeploymentGroup)
	if got := h.Record("api"); got.Status != record.Incomplete || got.ActiveTargetGroupARN != api.B.ARN {
		t.Errorf("the record is %+v, want incomplete on B", got)
	}
	h.Must(api.DeleteService(t.Context()))
	h.Sweep()
	if got := h.Record("api"); got.Status != record.Absent || got.ActiveTargetGroupARN != "" {
		t.Errorf("the record is %+v, want absent", got)
	}
}

func TestEveryWriterOfTheRecordRetriesAfterAConflictingWrite(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	var conflicted sync.Map
	h.Intercept(func(call *wire.Call) gateway.Fault {
		if call.Operation == "PutItem" && containsJSON(call.Body, record.Entry) {
			if _, again := conflicted.LoadOrStore(call.Caller, true); !again {
				return gateway.Fault{Refuse: wire.Errorf("ConditionalCheckFailedException", "The conditional request failed")}
			}
		}
		return gateway.Fault{}
	})
	api := h.Service(fixtures.Spec{TerminationWait: time.Hour})
	h.Install(harness.Settings)
	api.IsLive("v1", api.A)

	// With no sweep and no CodeDeploy events, only the hook can record the shift.
	h.DeleteRule("cutover-sweep")
	dropEvents(h, "aws.codedeploy")
	api.Push("v2")
	h.Until("the shift is recorded", func() bool { return h.Record("api").ActiveTargetGroupARN == api.B.ARN })
	for _, writer := range []string{"cutover-setup", "CodeDeployHook_cutover-AfterAllowTraffic"} {
		if _, ok := conflicted.Load(writer); !ok {
			t.Errorf("%s never lost a conditional write", writer)
		}
	}
}

func TestAnIdleSweepWritesNothing(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	api.Push("v2")
	h.AdvanceUntilIdle()
	h.Sweep()
	before := countWrites(h)
	h.Advance(5 * time.Minute)
	if got := countWrites(h) - before; got != 0 {
		t.Errorf("idle sweeps wrote %d times", got)
	}
}

func countWrites(h *harness.Harness) int {
	return h.CountCalls("PutItem") + h.CountCalls("UpdateItem") + h.CountCalls("TransactWriteItems") + h.CountCalls("DeleteItem")
}
