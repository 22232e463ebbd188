package e2e

import (
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/cutover/cutover/internal/controller/guard"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
	"github.com/cutover/cutover/shared/record"
)

// terraformPlan calls the guard as the Terraform module does for one plan and its apply, without running Terraform.
type terraformPlan struct {
	h       *harness.Harness
	request guard.Request
}

func newPlan(h *harness.Harness) *terraformPlan {
	p := &terraformPlan{h, guard.Request{Service: "api", LeaseMinutes: 10}}
	p.request.Plan = p.callGuard("refresh").Plan
	live := h.Record("api")
	p.request.Planned = guard.Planned{
		Status: live.Status, ProductionForward: live.ProductionForward, TestForward: live.TestForward, ServiceTargetGroupARN: live.ServiceTargetGroupARN,
		TasksTargetGroupARN: live.TasksTargetGroupARN, TaskDefinitionARN: live.TaskDefinitionARN, LaunchTemplateVersion: live.LaunchTemplateVersion,
	}
	p.expect("plan", "")
	return p
}

func (p *terraformPlan) callGuard(op string) (answer guard.Answer) {
	p.request.Op = op
	payload, err := json.Marshal(p.request)
	if err == nil {
		payload, err = p.h.Invoke(guardFunction, payload)
	}
	if err == nil {
		err = json.Unmarshal(payload, &answer)
	}
	if err != nil {
		p.h.T.Errorf("%s: %v", op, err)
	}
	return answer
}

func (p *terraformPlan) expect(op string, refusal reason.Code) {
	p.h.T.Helper()
	if answer := p.callGuard(op); answer.Code != refusal || answer.OK != (refusal == "") {
		p.h.T.Errorf("%s: the guard answered %+v, want the code %q", op, answer, refusal)
	}
}

var canarySpec = fixtures.Spec{DeploymentConfig: "CodeDeployDefault.ECSCanary10Percent5Minutes", TerminationWait: 10 * time.Minute}

func TestTheGuardRefusesOnlyAppliesThatWouldFightADeployment(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, h *harness.Harness) {
		api := install(h, canarySpec, harness.Settings)
		before, harmless := newPlan(h), newPlan(h)
		harmless.expect("settled", "")

		api.Push("v2")
		h.Advance(2 * time.Minute)
		during := newPlan(h)
		before.expect("apply", reason.ApplyDuringDeployment)
		during.expect("apply", reason.ApplyDuringDeployment)
		harmless.expect("apply", "")

		h.Until("the old tasks are only kept", func() bool { return h.Record("api").Status == record.Baking })
		h.Advance(5 * time.Second)
		before.expect("apply", reason.StalePlan)
		during.expect("apply", reason.StalePlan)
		baking := newPlan(h)
		baking.expect("apply", "")
		baking.expect("settled", "")

		// v3 can deploy only if none of the refused applies left a lease behind.
		api.Push("v3")
		h.AdvanceUntilIdle()
		api.IsLive("v3", api.A)
	})
}

func TestAPlanSurvivesADeploymentThatMovedNothing(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings+harness.Checks)
	saved := newPlan(h)
	api.PushBroken("v2")
	h.AdvanceUntilIdle()
	h.Advance(2 * time.Minute)
	saved.expect("apply", "")
}

func TestPushesWaitForEveryLeaseAndAreNotLost(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	finishes, crashes := newPlan(h), newPlan(h)
	crashes.request.LeaseMinutes = 100_000
	finishes.expect("apply", "")
	crashes.expect("apply", "")

	api.Push("v2")
	h.Sweep()
	h.Logged(reason.TerraformLease, "shop/api:latest")
	finishes.expect("settled", "")
	h.Advance(58 * time.Minute)
	if got := h.Deployments(); got != 0 {
		t.Fatalf("%d deployments started under a lease", got)
	}
	h.Advance(2 * time.Minute)
	h.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
}

func TestAnApplyAndAStartNeverBothGoAhead(t *testing.T) {
	// The apply reaches the guard just before the deploy function makes the named call. TransactWriteItems stores the
	// claim.
	for operation, refusal := range map[string]reason.Code{"TransactWriteItems": "", "CreateDeployment": reason.ApplyDuringDeployment} {
		t.Run(operation, func(t *testing.T) {
			h, api := installed(t, fixtures.Spec{}, harness.Settings)
			p := newPlan(h)
			var once sync.Once
			h.Intercept(func(call *wire.Call) gateway.Fault {
				if call.Operation == operation && call.Caller == deployFunction {
					once.Do(func() { p.expect("apply", refusal) })
				}
				return gateway.Fault{}
			})
			api.Push("v2")
			h.Sweep()
			if started := h.Deployments() == 1; started != (refusal != "") {
				t.Errorf("started is %t, and the apply's refusal %q", started, refusal)
			}
		})
	}
}

func TestTheGuardCorrectsARecordThatMissedADeployment(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	h.DeleteRule("cutover-sweep")
	dropEvents(h, "aws.codedeploy")
	api.PushProgram("v2", sandbox.Shop("v2"), "by-hand")
	h.DeployByHand("api", api.Images["v2"])
	h.AdvanceUntilIdle()
	if h.Record("api").ActiveTargetGroupARN != api.A.ARN {
		t.Fatal("the record was meant to miss the deployment")
	}
	newPlan(h)
	api.IsLive("v2", api.B)
}

func TestTheGuardNamesAServiceMissingFromTheConfig(t *testing.T) {
	h, _ := installed(t, fixtures.Spec{}, harness.Settings)
	_, err := h.Invoke(guardFunction, []byte(`{"op": "refresh", "service": "web"}`))
	if err == nil || !strings.Contains(err.Error(), "has no service web") {
		t.Errorf("the error is %v", err)
	}
}

func TestAnApplyWaitsForTheChecksAfterTheShift(t *testing.T) {
	h, api := installed(t, fixtures.Spec{TerminationWait: 10 * time.Minute}, harness.Settings+"    checks: [{path: /after, when: after}]\n")
	var once sync.Once
	h.Intercept(func(call *wire.Call) gateway.Fault {
		if call.Operation == "ListTasks" && strings.HasSuffix(call.Caller, "AfterAllowTraffic") {
			once.Do(func() { newPlan(h).expect("apply", reason.ApplyDuringDeployment) })
		}
		return gateway.Fault{}
	})
	api.Push("v2")
	h.Advance(3 * time.Minute)
	h.Logged(reason.ApplyDuringDeployment, "checks after the shift")
	newPlan(h).expect("apply", "")
}

func TestTheGuardNeverKeepsAMissingRouteFromComingBack(t *testing.T) {
	spec := canarySpec
	spec.Rule = true
	h, api := installed(t, spec, harness.Settings)
	api.Push("v2")
	h.Advance(2 * time.Minute)
	replacing := newPlan(h)
	_, err := elb.NewFromConfig(h.User).DeleteRule(t.Context(), &elb.DeleteRuleInput{RuleArn: &api.RuleARN})
	h.Must(err)
	replacing.expect("apply", "")
	newPlan(h).expect("apply", "")
}

func TestTheGuardKeepsAnApplyFromUndoingARefresh(t *testing.T) {
	g := installedGroup(t, hookedGroup, groupSettings)
	before := newPlan(g.Harness)
	g.buildAMI("v2", sandbox.Shop("v2"))
	before.expect("apply", reason.ApplyDuringDeployment)
	g.assertRuns("v2")
	before.expect("apply", reason.StalePlan)
	newPlan(g.Harness).expect("apply", "")
}

func TestTheGuardKeepsAnApplyFromUndoingAnECSControllerDeployment(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	api := installWithECSHook(h, fixtures.Spec{Strategy: "BLUE_GREEN", TerminationWait: time.Minute}, harness.ECSControllerSettings)
	before := newPlan(h)
	api.Push("v2")
	h.Advance(5 * time.Second)
	newPlan(h).expect("apply", reason.ApplyDuringDeployment)
	assertRuns(h, api, "v2")
	before.expect("apply", reason.StalePlan)
	newPlan(h).expect("apply", "")
}
