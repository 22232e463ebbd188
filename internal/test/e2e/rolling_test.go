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

var rollingSpec = fixtures.Spec{Strategy: "ROLLING", CircuitBreaker: true, RollbackOnFailure: true, DesiredCount: new(int32(2))}

// assertRuns advances until nothing is happening, and fails the test unless the record is then steady on the version.
func assertRuns(h *harness.Harness, api *harness.Service, version string) {
	h.T.Helper()
	h.AdvanceUntilIdle()
	h.Sweep()
	h.AdvanceUntilIdle()
	if got := h.Record("api"); got.Status != record.Steady || got.Images["app"] != api.Images[version] {
		h.T.Errorf("the record is %+v, want %s steady", got, version)
	}
}

func updateService(h *harness.Harness, in ecs.UpdateServiceInput) {
	h.T.Helper()
	in.Cluster, in.Service = new("shop"), new("api")
	_, err := ecs.NewFromConfig(h.User).UpdateService(h.T.Context(), &in)
	h.Must(err)
}

// lateChecks delays each request for checks, so that ECS finishes the deployment before the hook runs.
func lateChecks(event cloud.Event, _ string) []time.Duration {
	if event.DetailType == "Checks Wanted" {
		return []time.Duration{110 * time.Second}
	}
	return []time.Duration{time.Second}
}

func TestARollingUpdateIsCheckedAndABadOneRolledBack(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, h *harness.Harness) {
		api := install(h, rollingSpec, harness.ECSControllerSettings+harness.Checks)
		users := h.Users(api.ListenerARN, "", "/")
		api.Push("v2")
		assertRuns(h, api, "v2")
		h.Logged(reason.ChecksPassed, "2 checks held on 2 new tasks")
		api.PushBroken("v3")
		assertRuns(h, api, "v2")
		h.Logged(reason.DeploymentFailed, "GET /checkout")
		h.Outcomes("api", release.Succeeded, release.Failed)
		h.AssertUsersUnaffected(users)
		h.Serves(users, "v2")
		if got := h.Record("api"); got.ActiveTargetGroupARN != api.A.ARN || got.IdleTargetGroupARN != "" || !strings.HasSuffix(got.TaskDefinitionARN, "api:2") {
			t.Errorf("the record is %+v", got)
		}
	})
}

func TestAReleaseThatFailsItsChecksAfterECSHasFinishedIsUndoneAndTheFixThatWaitsShips(t *testing.T) {
	h, api := installed(t, rollingSpec, harness.ECSControllerSettings+harness.Checks)
	h.SetDelivery(lateChecks)
	api.PushBroken("v2")
	h.AdvanceUntilIdle()
	if got := h.Record("api").Images["app"]; got != api.Images["v2"] || len(h.History("api")) != 0 {
		t.Fatalf("%s is live, and the history has %v; want v2 live and still unchecked", got, h.History("api"))
	}
	api.Push("v3")
	h.Until("the fix is live", func() bool { return len(h.History("api")) == 3 })
	h.Outcomes("api", release.Failed, release.Succeeded, release.Succeeded)
	assertRuns(h, api, "v3")

	// The failed release v2 never counts as having served, so the rollback skips it.
	sendCommand(h, trigger.Command{Op: "rollback"}, true)
	assertRuns(h, api, "v1")
}

func TestARollingUpdateIsRolledBackIfTheHookNeverAnswers(t *testing.T) {
	h, api := installed(t, rollingSpec, harness.ECSControllerSettings+harness.Checks)
	dropEvents(h, "cutover.checks")
	api.Push("v2")
	h.Until("it is undone", func() bool { return len(h.History("api")) == 2 })
	h.Logged(reason.DeploymentFailed, "no answer")
	assertRuns(h, api, "v1")
}

func TestAPersonsRollbackDoesNotWaitForChecksThatAreLate(t *testing.T) {
	h, api := installed(t, rollingSpec, harness.ECSControllerSettings+harness.Checks)
	dropEvents(h, "cutover.checks")
	api.Push("v2")
	h.AdvanceUntilIdle()
	if reply := sendCommand(h, trigger.Command{Op: "rollback"}, true); reply.Status.Code != reason.Starting {
		t.Errorf("the status is %+v, want the rollback starting", reply.Status)
	}
	assertRuns(h, api, "v1")
	h.Outcomes("api", release.Failed, release.Succeeded)
}

func TestAWorkerDeploysAndOneThatCrashesIsStoppedWithOrWithoutTheCircuitBreaker(t *testing.T) {
	for name, breaker := range map[string]bool{"circuit breaker": true, "no circuit breaker": false} {
		t.Run(name, func(t *testing.T) {
			h, api := installed(t, fixtures.Spec{Worker: true, CircuitBreaker: breaker, RollbackOnFailure: breaker}, harness.ECSControllerSettings)
			api.PushProgram("v2", cloud.Program{}, "latest")
			assertRuns(h, api, "v2")
			api.PushProgram("v3", cloud.Program{ExitCode: 1}, "latest")
			h.Advance(10 * time.Minute)
			h.Logged(reason.DeploymentFailed, "app exited with code 1")
			assertRuns(h, api, "v2")
			if got := h.Record("api"); got.ActiveTargetGroupARN != "" || got.ProductionForward != "" {
				t.Errorf("the record is %+v", got)
			}
		})
	}
}

func TestALostReplyToUpdateServiceDeploysOnce(t *testing.T) {
	h, api := installed(t, rollingSpec, harness.ECSControllerSettings)
	breakCalls(h, "UpdateService", gateway.Fault{LoseReply: true})
	api.Push("v2")
	assertRuns(h, api, "v2")
	h.Advance(3 * time.Minute)
	h.Outcomes("api", release.Succeeded)
	if n := h.CountCalls("UpdateService"); n != 1 {
		t.Errorf("%d updates", n)
	}
}

func TestAChangeToTheServiceCarriesAReleaseOnAndSupersedesNothing(t *testing.T) {
	h, api := installed(t, rollingSpec, harness.ECSControllerSettings+harness.Checks)
	api.Push("v2")
	h.Advance(10 * time.Second)
	api.Push("v3")
	h.Advance(5 * time.Second)
	updateService(h, ecs.UpdateServiceInput{ForceNewDeployment: true})
	assertRuns(h, api, "v3")

	// A template and a forced deployment arrive together, as when one apply edits both the task definition and the
	// service.
	sendCommand(h, trigger.Command{Op: "hold"}, true)
	h.Register("api", func(c *ecstypes.ContainerDefinition) { c.Command = []string{"serve"} }, ecstypes.Tag{Key: new("cutover:template"), Value: new("true")})
	h.Advance(time.Second)
	updateService(h, ecs.UpdateServiceInput{ForceNewDeployment: true})
	h.AdvanceUntilIdle()
	sendCommand(h, trigger.Command{Op: "resume"}, true)
	assertRuns(h, api, "v3")
	h.Outcomes("api", release.Succeeded, release.Succeeded, release.Succeeded)
}

func TestSomeoneElsesUpdateIsNeverUndoneEvenIfItCopiesOurOwnerToken(t *testing.T) {
	h, api := installed(t, rollingSpec, harness.ECSControllerSettings)
	api.Push("v2")
	assertRuns(h, api, "v2")
	sendCommand(h, trigger.Command{Op: "hold"}, true)
	api.Push("v3")
	h.Advance(3 * time.Minute)
	hotfix := h.Register("api", func(c *ecstypes.ContainerDefinition) { c.Image = new(api.Images["v1"]) }, h.TaskDefinition("api").Tags...)
	updateService(h, ecs.UpdateServiceInput{TaskDefinition: &hotfix})
	h.Advance(5 * time.Second)
	sendCommand(h, trigger.Command{Op: "resume"}, true)
	assertRuns(h, api, "v1")
	h.Outcomes("api", release.Succeeded, release.Superseded)
}

func TestAServiceThatWasCreatedWithNoImageGetsTheFirstPush(t *testing.T) {
	spec := fixtures.Spec{Strategy: "ROLLING", Image: "111122223333.dkr.ecr.us-east-1.amazonaws.com/shop/api:none"}
	h, api := installed(t, spec, harness.ECSControllerSettings)
	api.Push("v2")
	h.Until("v2 is live", func() bool { return len(h.History("api")) > 0 })
	assertRuns(h, api, "v2")
}

func TestARollingUpdateThatCouldNotBeCheckedOrRolledBackIsRefused(t *testing.T) {
	for code, c := range map[reason.Code]struct {
		spec     fixtures.Spec
		settings string
	}{
		reason.RollbackOff:       {fixtures.Spec{Strategy: "ROLLING", CircuitBreaker: true}, harness.ECSControllerSettings},
		reason.ChecksCannotReach: {rollingSpec, strings.TrimPrefix(harness.ECSControllerSettings, harness.Network) + harness.Checks},
		reason.WrongController:   {fixtures.Spec{}, harness.ECSControllerSettings},
	} {
		t.Run(string(code), func(t *testing.T) {
			h, api := installed(t, c.spec, c.settings)
			api.Push("v2")
			h.Sweep()
			h.Logged(code)
			if n := h.CountCalls("RegisterTaskDefinition"); n != 0 {
				t.Errorf("%d revisions were registered", n)
			}
		})
	}
}

func TestAManualReleaseThatFailsItsChecksLateSupersedesNothing(t *testing.T) {
	h, api := installed(t, rollingSpec, harness.ECSControllerSettings+harness.Checks)
	h.SetDelivery(lateChecks)
	api.PushProgram("bad", sandbox.BrokenShop("bad"), "bad")
	sendCommand(h, trigger.Command{Op: "hold"}, true)
	api.Push("v2")
	h.Advance(30 * time.Second)
	sendCommand(h, trigger.Command{Op: "deploy", Image: "bad"}, true)
	sendCommand(h, trigger.Command{Op: "resume"}, true)
	h.Until("the push is live", func() bool { return len(h.History("api")) == 3 })
	assertRuns(h, api, "v2")
}

func TestARollbackDuringARestartGoesBackARelease(t *testing.T) {
	h, api := installed(t, rollingSpec, harness.ECSControllerSettings)
	api.Push("v2")
	assertRuns(h, api, "v2")
	updateService(h, ecs.UpdateServiceInput{ForceNewDeployment: true})
	h.Advance(10 * time.Second)
	sendCommand(h, trigger.Command{Op: "rollback"}, true)
	assertRuns(h, api, "v1")
}

func TestARollbackUndoesAFailureThatECSLeftInPlace(t *testing.T) {
	h, api := installed(t, fixtures.Spec{Strategy: "ROLLING", CircuitBreaker: true}, harness.ECSControllerSettings)
	api.PushProgram("crash", cloud.Program{ExitCode: 1}, "crash")
	updateService(h, ecs.UpdateServiceInput{TaskDefinition: new(h.Register("api", func(c *ecstypes.ContainerDefinition) { c.Image = new(api.Images["crash"]) }))})
	h.AdvanceUntilIdle()
	sendCommand(h, trigger.Command{Op: "rollback"}, true)
	assertRuns(h, api, "v1")
	if got := h.Record("api").TaskDefinitionARN; !strings.HasSuffix(got, "api:3") {
		t.Errorf("the service is set to %s, want a copy of api:1", got)
	}
}

func TestAReleaseThatSomeonesHotfixReplacesCountsAsSuperseded(t *testing.T) {
	h, api := installed(t, rollingSpec, harness.ECSControllerSettings)
	api.Push("v2")
	h.Advance(10 * time.Second)
	updateService(h, ecs.UpdateServiceInput{TaskDefinition: new(h.Register("api", func(c *ecstypes.ContainerDefinition) { c.Image = new(api.Images["v1"]) }))})
	assertRuns(h, api, "v1")
	if history := h.History("api"); len(history) != 1 || history[0].Cause != reason.Superseded {
		t.Errorf("the history is %+v", history)
	}
}
