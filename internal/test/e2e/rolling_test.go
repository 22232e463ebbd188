package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
	"github.com/cutover/cutover/shared/record"
)

var rolling = fixtures.Spec{Strategy: "ROLLING", CircuitBreaker: true, RollbackOnFailure: true, DesiredCount: new(int32(2))}

// runs fails the test unless the record is steady on the version, once all has settled.
func runs(r *harness.Harness, api *harness.Service, version string) {
	r.T.Helper()
	r.AdvanceUntilIdle()
	r.Sweep()
	r.AdvanceUntilIdle()
	if got := r.Record("api"); got.Status != record.Steady || got.Images["app"] != api.Images[version] {
		r.T.Errorf("the record is %+v, want %s steady", got, version)
	}
}

func update(r *harness.Harness, in ecs.UpdateServiceInput) {
	r.T.Helper()
	in.Cluster, in.Service = new("shop"), new("api")
	_, err := ecs.NewFromConfig(r.User).UpdateService(r.T.Context(), &in)
	r.Must(err)
}

// lateChecks lets ECS finish before the hook is asked.
func lateChecks(event cloud.Event, _ string) []time.Duration {
	if event.DetailType == "Checks Wanted" {
		return []time.Duration{110 * time.Second}
	}
	return []time.Duration{time.Second}
}

func TestARollingUpdateIsCheckedAndABadOneRolledBack(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, r *harness.Harness) {
		api := install(r, rolling, harness.ECSControllerSettings+harness.Checks)
		users := r.Users(api.ListenerARN, "", "/")
		api.Push("v2")
		runs(r, api, "v2")
		r.Logged(reason.ChecksPassed, "2 checks held on 2 new tasks")
		api.PushBroken("v3")
		runs(r, api, "v2")
		r.Logged(reason.DeploymentFailed, "GET /checkout")
		r.Outcomes("api", release.Succeeded, release.Failed)
		r.AssertUsersUnaffected(users)
		r.Serves(users, "v2")
		if got := r.Record("api"); got.ActiveTargetGroupARN != api.A.ARN || got.IdleTargetGroupARN != "" || !strings.HasSuffix(got.TaskDefinitionARN, "api:2") {
			t.Errorf("the record is %+v", got)
		}
	})
}

func TestAReleaseThatFailsItsChecksAfterECSHasFinishedIsUndoneAndTheFixThatWaitsShips(t *testing.T) {
	r, api := installed(t, rolling, harness.ECSControllerSettings+harness.Checks)
	r.SetDelivery(lateChecks)
	api.PushBroken("v2")
	r.AdvanceUntilIdle()
	if got := r.Record("api").Images["app"]; got != api.Images["v2"] || len(r.History("api")) != 0 {
		t.Fatalf("%s is live, and the history has %v; want v2 live and still unjudged", got, r.History("api"))
	}
	api.Push("v3")
	r.Until("the fix is live", func() bool { return len(r.History("api")) == 3 })
	r.Outcomes("api", release.Failed, release.Succeeded, release.Succeeded)
	runs(r, api, "v3")

	// The failed release never counts as having served.
	order(r, trigger.Command{Op: "rollback"}, true)
	runs(r, api, "v1")
}

func TestARollingUpdateIsRolledBackIfTheHookNeverAnswers(t *testing.T) {
	r, api := installed(t, rolling, harness.ECSControllerSettings+harness.Checks)
	dropEvents(r, "cutover.checks")
	api.Push("v2")
	r.Until("it is undone", func() bool { return len(r.History("api")) == 2 })
	r.Logged(reason.DeploymentFailed, "no answer")
	runs(r, api, "v1")
}

func TestAPersonsRollbackDoesNotWaitForChecksThatAreLate(t *testing.T) {
	r, api := installed(t, rolling, harness.ECSControllerSettings+harness.Checks)
	dropEvents(r, "cutover.checks")
	api.Push("v2")
	r.AdvanceUntilIdle()
	if reply := order(r, trigger.Command{Op: "rollback"}, true); reply.Status.Code != reason.Starting {
		t.Errorf("the status is %+v, want the rollback starting", reply.Status)
	}
	runs(r, api, "v1")
	r.Outcomes("api", release.Failed, release.Succeeded)
}

func TestAWorkerDeploysAndOneThatCrashesIsStoppedWithOrWithoutTheCircuitBreaker(t *testing.T) {
	for name, breaker := range map[string]bool{"circuit breaker": true, "no circuit breaker": false} {
		t.Run(name, func(t *testing.T) {
			r, api := installed(t, fixtures.Spec{Worker: true, CircuitBreaker: breaker, RollbackOnFailure: breaker}, harness.ECSControllerSettings)
			api.PushProgram("v2", cloud.Program{}, "latest")
			runs(r, api, "v2")
			api.PushProgram("v3", cloud.Program{ExitCode: 1}, "latest")
			r.Advance(10 * time.Minute)
			r.Logged(reason.DeploymentFailed, "app exited with code 1")
			runs(r, api, "v2")
			if got := r.Record("api"); got.ActiveTargetGroupARN != "" || got.ProductionForward != "" {
				t.Errorf("the record is %+v", got)
			}
		})
	}
}

func TestALostReplyToUpdateServiceDeploysOnce(t *testing.T) {
	r, api := installed(t, rolling, harness.ECSControllerSettings)
	breakCalls(r, "UpdateService", gateway.Fault{LoseReply: true})
	api.Push("v2")
	runs(r, api, "v2")
	r.Advance(3 * time.Minute)
	r.Outcomes("api", release.Succeeded)
	if n := r.CountCalls("UpdateService"); n != 1 {
		t.Errorf("%d updates", n)
	}
}

func TestAChangeToTheServiceCarriesAReleaseOnAndSupersedesNothing(t *testing.T) {
	r, api := installed(t, rolling, harness.ECSControllerSettings+harness.Checks)
	api.Push("v2")
	r.Advance(10 * time.Second)
	api.Push("v3")
	r.Advance(5 * time.Second)
	update(r, ecs.UpdateServiceInput{ForceNewDeployment: true})
	runs(r, api, "v3")

	// As when one apply edits both the task definition and the service.
	order(r, trigger.Command{Op: "hold"}, true)
	r.Register("api", func(c *ecstypes.ContainerDefinition) { c.Command = []string{"serve"} }, ecstypes.Tag{Key: new("cutover:template"), Value: new("true")})
	r.Advance(time.Second)
	update(r, ecs.UpdateServiceInput{ForceNewDeployment: true})
	r.AdvanceUntilIdle()
	order(r, trigger.Command{Op: "resume"}, true)
	runs(r, api, "v3")
	r.Outcomes("api", release.Succeeded, release.Succeeded, release.Succeeded)
}

func TestSomeoneElsesUpdateIsNeverUndoneEvenIfItCopiesOurMark(t *testing.T) {
	r, api := installed(t, rolling, harness.ECSControllerSettings)
	api.Push("v2")
	runs(r, api, "v2")
	order(r, trigger.Command{Op: "hold"}, true)
	api.Push("v3")
	r.Advance(3 * time.Minute)
	hotfix := r.Register("api", func(c *ecstypes.ContainerDefinition) { c.Image = new(api.Images["v1"]) }, r.TaskDefinition("api").Tags...)
	update(r, ecs.UpdateServiceInput{TaskDefinition: &hotfix})
	r.Advance(5 * time.Second)
	order(r, trigger.Command{Op: "resume"}, true)
	runs(r, api, "v1")
	r.Outcomes("api", release.Succeeded, release.Superseded)
}

func TestAServiceThatWasCreatedWithNoImageGetsTheFirstPush(t *testing.T) {
	spec := fixtures.Spec{Strategy: "ROLLING", Image: "111122223333.dkr.ecr.us-east-1.amazonaws.com/shop/api:none"}
	r, api := installed(t, spec, harness.ECSControllerSettings)
	api.Push("v2")
	r.Until("v2 is live", func() bool { return len(r.History("api")) > 0 })
	runs(r, api, "v2")
}

func TestWhatWouldLeaveARollingUpdateUncheckedOrStrandedIsRefused(t *testing.T) {
	for code, c := range map[reason.Code]struct {
		spec     fixtures.Spec
		settings string
	}{
		reason.RollbackOff:       {fixtures.Spec{Strategy: "ROLLING", CircuitBreaker: true}, harness.ECSControllerSettings},
		reason.ChecksCannotReach: {rolling, strings.TrimPrefix(harness.ECSControllerSettings, harness.Network) + harness.Checks},
		reason.WrongController:   {fixtures.Spec{}, harness.ECSControllerSettings},
	} {
		t.Run(string(code), func(t *testing.T) {
			r, api := installed(t, c.spec, c.settings)
			api.Push("v2")
			r.Sweep()
			r.Logged(code)
			if n := r.CountCalls("RegisterTaskDefinition"); n != 0 {
				t.Errorf("%d revisions were registered", n)
			}
		})
	}
}

func TestAnOrderThatFailsItsChecksLateSupersedesNothing(t *testing.T) {
	r, api := installed(t, rolling, harness.ECSControllerSettings+harness.Checks)
	r.SetDelivery(lateChecks)
	api.PushProgram("bad", sandbox.BrokenShop("bad"), "bad")
	order(r, trigger.Command{Op: "hold"}, true)
	api.Push("v2")
	r.Advance(30 * time.Second)
	order(r, trigger.Command{Op: "deploy", Image: "bad"}, true)
	order(r, trigger.Command{Op: "resume"}, true)
	r.Until("the push is live", func() bool { return len(r.History("api")) == 3 })
	runs(r, api, "v2")
}

func TestARollbackDuringARestartGoesBackARelease(t *testing.T) {
	r, api := installed(t, rolling, harness.ECSControllerSettings)
	api.Push("v2")
	runs(r, api, "v2")
	update(r, ecs.UpdateServiceInput{ForceNewDeployment: true})
	r.Advance(10 * time.Second)
	order(r, trigger.Command{Op: "rollback"}, true)
	runs(r, api, "v1")
}

func TestARollbackUndoesAFailureThatECSLeftInPlace(t *testing.T) {
	r, api := installed(t, fixtures.Spec{Strategy: "ROLLING", CircuitBreaker: true}, harness.ECSControllerSettings)
	api.PushProgram("crash", cloud.Program{ExitCode: 1}, "crash")
	update(r, ecs.UpdateServiceInput{TaskDefinition: new(r.Register("api", func(c *ecstypes.ContainerDefinition) { c.Image = new(api.Images["crash"]) }))})
	r.AdvanceUntilIdle()
	order(r, trigger.Command{Op: "rollback"}, true)
	runs(r, api, "v1")
	if got := r.Record("api").TaskDefinitionARN; !strings.HasSuffix(got, "api:3") {
		t.Errorf("the service is set to %s, want a copy of api:1", got)
	}
}

func TestAReleaseThatSomeonesHotfixReplacesCountsAsSuperseded(t *testing.T) {
	r, api := installed(t, rolling, harness.ECSControllerSettings)
	api.Push("v2")
	r.Advance(10 * time.Second)
	update(r, ecs.UpdateServiceInput{TaskDefinition: new(r.Register("api", func(c *ecstypes.ContainerDefinition) { c.Image = new(api.Images["v1"]) }))})
	runs(r, api, "v1")
	if history := r.History("api"); len(history) != 1 || history[0].Cause != reason.Superseded {
		t.Errorf("the history is %+v", history)
	}
}
