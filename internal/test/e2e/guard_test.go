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

// plan makes the module's calls, without Terraform.
type plan struct {
	r       *harness.Harness
	request guard.Request
}

func newPlan(r *harness.Harness) *plan {
	p := &plan{r, guard.Request{Service: "api", LeaseMinutes: 10}}
	p.request.Plan = p.ask("refresh").Plan
	live := r.Record("api")
	p.request.Planned = guard.Planned{
		Status: live.Status, ProductionForward: live.ProductionForward, TestForward: live.TestForward, ServiceTargetGroupARN: live.ServiceTargetGroupARN,
		TasksTargetGroupARN: live.TasksTargetGroupARN, TaskDefinitionARN: live.TaskDefinitionARN, LaunchTemplateVersion: live.LaunchTemplateVersion,
	}
	p.expect("plan", "")
	return p
}

func (p *plan) ask(op string) (answer guard.Answer) {
	p.request.Op = op
	payload, err := json.Marshal(p.request)
	if err == nil {
		payload, err = p.r.Invoke(guardFunction, payload)
	}
	if err == nil {
		err = json.Unmarshal(payload, &answer)
	}
	if err != nil {
		p.r.T.Errorf("%s: %v", op, err)
	}
	return answer
}

func (p *plan) expect(op string, refusal reason.Code) {
	p.r.T.Helper()
	if answer := p.ask(op); answer.Code != refusal || answer.OK != (refusal == "") {
		p.r.T.Errorf("%s: the guard answered %+v, want the code %q", op, answer, refusal)
	}
}

var canary = fixtures.Spec{DeploymentConfig: "CodeDeployDefault.ECSCanary10Percent5Minutes", TerminationWait: 10 * time.Minute}

func TestTheGuardRefusesOnlyAppliesThatWouldFightADeployment(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, r *harness.Harness) {
		api := install(r, canary, harness.Settings)
		before, harmless := newPlan(r), newPlan(r)
		harmless.expect("settled", "")

		api.Push("v2")
		r.Advance(2 * time.Minute)
		during := newPlan(r)
		before.expect("apply", reason.ApplyDuringDeployment)
		during.expect("apply", reason.ApplyDuringDeployment)
		harmless.expect("apply", "")

		r.Until("the old tasks are only kept", func() bool { return r.Record("api").Status == record.Baking })
		r.Advance(5 * time.Second)
		before.expect("apply", reason.StalePlan)
		during.expect("apply", reason.StalePlan)
		baking := newPlan(r)
		baking.expect("apply", "")
		baking.expect("settled", "")

		// No refusal left a lease behind.
		api.Push("v3")
		r.AdvanceUntilIdle()
		api.IsLive("v3", api.A)
	})
}

func TestAPlanSurvivesADeploymentThatMovedNothing(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings+harness.Checks)
	saved := newPlan(r)
	api.PushBroken("v2")
	r.AdvanceUntilIdle()
	r.Advance(2 * time.Minute)
	saved.expect("apply", "")
}

func TestPushesWaitForEveryLeaseAndAreNotLost(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	finishes, crashes := newPlan(r), newPlan(r)
	crashes.request.LeaseMinutes = 100_000
	finishes.expect("apply", "")
	crashes.expect("apply", "")

	api.Push("v2")
	r.Sweep()
	r.Logged(reason.TerraformLease, "shop/api:latest")
	finishes.expect("settled", "")
	r.Advance(58 * time.Minute)
	if got := r.Deployments(); got != 0 {
		t.Fatalf("%d deployments started under a lease", got)
	}
	r.Advance(2 * time.Minute)
	r.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
}

func TestAnApplyAndAStartNeverBothGoAhead(t *testing.T) {
	// The apply comes just before deploy's call of this name.
	for operation, refusal := range map[string]reason.Code{"TransactWriteItems": "", "CreateDeployment": reason.ApplyDuringDeployment} {
		t.Run(operation, func(t *testing.T) {
			r, api := installed(t, fixtures.Spec{}, harness.Settings)
			p := newPlan(r)
			var once sync.Once
			r.Intercept(func(call *wire.Call) gateway.Fault {
				if call.Operation == operation && call.Caller == deployFunction {
					once.Do(func() { p.expect("apply", refusal) })
				}
				return gateway.Fault{}
			})
			api.Push("v2")
			r.Sweep()
			if started := r.Deployments() == 1; started != (refusal != "") {
				t.Errorf("started is %t, and the apply's refusal %q", started, refusal)
			}
		})
	}
}

func TestTheGuardMendsARecordThatMissedADeployment(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	r.DeleteRule("cutover-sweep")
	dropEvents(r, "aws.codedeploy")
	api.PushProgram("v2", sandbox.Shop("v2"), "by-hand")
	r.DeployByHand("api", api.Images["v2"])
	r.AdvanceUntilIdle()
	if r.Record("api").ActiveTargetGroupARN != api.A.ARN {
		t.Fatal("the record was meant to miss the deployment")
	}
	newPlan(r)
	api.IsLive("v2", api.B)
}

func TestTheGuardNamesAServiceMissingFromTheConfig(t *testing.T) {
	r, _ := installed(t, fixtures.Spec{}, harness.Settings)
	_, err := r.Invoke(guardFunction, []byte(`{"op": "refresh", "service": "web"}`))
	if err == nil || !strings.Contains(err.Error(), "web is not in the cutover.yaml") {
		t.Errorf("the error is %v", err)
	}
}

func TestAnApplyWaitsForTheChecksAfterTheShift(t *testing.T) {
	r, api := installed(t, fixtures.Spec{TerminationWait: 10 * time.Minute}, harness.Settings+"    checks: [{path: /after, when: after}]\n")
	var once sync.Once
	r.Intercept(func(call *wire.Call) gateway.Fault {
		if call.Operation == "ListTasks" && strings.HasSuffix(call.Caller, "AfterAllowTraffic") {
			once.Do(func() { newPlan(r).expect("apply", reason.ApplyDuringDeployment) })
		}
		return gateway.Fault{}
	})
	api.Push("v2")
	r.Advance(3 * time.Minute)
	r.Logged(reason.ApplyDuringDeployment, "checks after the shift")
	newPlan(r).expect("apply", "")
}

func TestTheGuardNeverKeepsAMissingRouteFromComingBack(t *testing.T) {
	spec := canary
	spec.Rule = true
	r, api := installed(t, spec, harness.Settings)
	api.Push("v2")
	r.Advance(2 * time.Minute)
	replacing := newPlan(r)
	_, err := elb.NewFromConfig(r.User).DeleteRule(t.Context(), &elb.DeleteRuleInput{RuleArn: &api.RuleARN})
	r.Must(err)
	replacing.expect("apply", "")
	newPlan(r).expect("apply", "")
}

func TestTheGuardKeepsAnApplyFromUndoingARefresh(t *testing.T) {
	g := installedGroup(t, hooked, groupSettings)
	before := newPlan(g.Harness)
	g.build("v2", sandbox.Shop("v2"))
	before.expect("apply", reason.ApplyDuringDeployment)
	g.runs("v2")
	before.expect("apply", reason.StalePlan)
	newPlan(g.Harness).expect("apply", "")
}

func TestTheGuardKeepsAnApplyFromUndoingADeploymentOfECSs(t *testing.T) {
	t.Parallel()
	r := harness.New(t, fakeaws.Options{})
	api := installNative(r, fixtures.Spec{Strategy: "BLUE_GREEN", TerminationWait: time.Minute}, harness.ECSControllerSettings)
	before := newPlan(r)
	api.Push("v2")
	r.Advance(5 * time.Second)
	newPlan(r).expect("apply", reason.ApplyDuringDeployment)
	runs(r, api, "v2")
	before.expect("apply", reason.StalePlan)
	newPlan(r).expect("apply", "")
}
