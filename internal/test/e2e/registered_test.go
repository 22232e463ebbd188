package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/lambda"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
)

// keysOf returns the keys of the service api in a cutover.yaml, as terraform/service takes them.
func keysOf(settings string) string {
	_, keys, _ := strings.Cut(settings, "  api:\n")
	return keys
}

var apiKeys = keysOf(harness.Settings)

// withModule marks the test as parallel, and returns a harness with terraform/install applied and no service.
func withModule(t *testing.T) *harness.Harness {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	h.HooksInVirtualTime()
	h.InstallModule(false)
	return h
}

// register creates the service api on the platform, and registers it with more keys.
func (p platform) register(h *harness.Harness, keys string) testService {
	if p == instanceRefresh {
		g := createGroup(h, hookedGroup)
		h.RegisterService("api", keysOf(groupSettings)+keys)
		h.Advance(5 * time.Minute)
		return testService{Harness: h, push: g.buildAMI}
	}
	spec, settings := fixtures.Spec{Strategy: p.strategy, Rule: p == codeDeploy, TerminationWait: time.Minute}, harness.ECSControllerSettings
	if p == codeDeploy {
		settings = harness.Settings
	}
	api := h.Service(spec)
	h.AdvanceUntilIdle()
	h.RegisterService("api", keysOf(settings)+keys)
	if p == blueGreen {
		h.Must(api.SetHook(h.T.Context(), h.ECSHook()))
	}
	h.Sweep()
	return testService{h, api, func(version string, program cloud.Program) { api.PushProgram(version, program, "latest") }}
}

// assertOnlyCaller fails the test unless each operation was called, and by no function but as this caller.
func assertOnlyCaller(h *harness.Harness, caller string, operations ...string) {
	h.T.Helper()
	for _, operation := range operations {
		var callers []string
		for _, call := range h.Calls() {
			if call.Operation == operation && call.Caller != "user" {
				callers = append(callers, call.Caller)
			}
		}
		if !slices.Equal(slices.Compact(callers), []string{caller}) {
			h.T.Errorf("%s was called by %v, want only %s", operation, callers, caller)
		}
	}
}

// live returns the record's image or AMI, once nothing is happening.
func (s testService) live() string {
	sweepUntilIdle(s.Harness)
	stored := s.Record("api")
	return stored.ImageID + stored.Images["app"]
}

func TestARegisteredServiceShipsStopsAndRollsBackUnderItsOwnRoles(t *testing.T) {
	t.Parallel()
	const keys = "    secrets: {key: {ssm: /shop/key}}\n    checks: [{path: /checkout, headers: {Key: \"${secret.key}\"}}, {lambda: shop-smoke}]\n"
	for p, writes := range map[platform][]string{
		codeDeploy:      {"RegisterTaskDefinition", "CreateDeployment", "StopDeployment"},
		blueGreen:       {"RegisterTaskDefinition", "UpdateService", "StopServiceDeployment"},
		rollingUpdate:   {"RegisterTaskDefinition", "UpdateService", "StopServiceDeployment"},
		instanceRefresh: {"CreateLaunchTemplateVersion", "StartInstanceRefresh", "RollbackInstanceRefresh"},
	} {
		t.Run(p.name, func(t *testing.T) {
			h := withModule(t)
			_, err := ssm.NewFromConfig(h.User).PutParameter(t.Context(), &ssm.PutParameterInput{Name: new("/shop/key"), Value: new("key-5ecret-7731"), Type: "SecureString"})
			h.Must(err)
			s := p.register(h, keys)
			s.addSmokeFunction()
			first := s.live()
			h.Outcomes("api")

			s.assertShips(sandbox.Shop("v2"))
			second := s.live()
			s.assertFails(sandbox.BrokenShop("v3"), reason.CheckFailed, "")
			if got := s.live(); got != second || got == first {
				t.Errorf("after a bad release %s is live, want %s", got, second)
			}

			started := h.CountCalls(writes[1])
			s.push("v4", sandbox.Shop("v4"))
			h.Until("it has started", func() bool { return h.CountCalls(writes[1]) > started })
			sendCommand(h, trigger.Command{Op: "rollback"}, true)
			if got := s.live(); got != second {
				t.Errorf("after the stop %s is live, want %s", got, second)
			}
			sendCommand(h, trigger.Command{Op: "rollback"}, true)
			if got := s.live(); got != first {
				t.Errorf("after the rollback %s is live, want %s", got, first)
			}

			// The hook's own role may neither read the secret nor invoke the function, and any denial fails the test.
			assertOnlyCaller(h, "api-deploy@cutover-deploy", writes...)
			assertOnlyCaller(h, "api-checks@cutover-hook", "GetParameter")
			if !slices.ContainsFunc(h.Invocations(), func(run lambda.Invocation) bool { return run.Function == "shop-smoke" }) {
				t.Error("the check's function never ran")
			}
		})
	}
}

func TestARegisteredServiceWaitsForTheTableAndNoBadReleaseGetsTraffic(t *testing.T) {
	t.Parallel()
	for p, start := range map[platform]string{codeDeploy: "CreateDeployment", blueGreen: "UpdateService", rollingUpdate: "UpdateService", instanceRefresh: "StartInstanceRefresh"} {
		t.Run(p.name, func(t *testing.T) {
			h := withModule(t)
			s := p.register(h, checkoutCheck)
			for i, program := range []cloud.Program{sandbox.Shop("v2"), sandbox.BrokenShop("v3")} {
				before, answers := s.live(), h.CountCalls("CompleteLifecycleAction")
				s.push(fmt.Sprint("v", i+2), program)
				h.Until("it has started", func() bool { return h.CountCalls(start) > i })
				restore := breakTable(h, func(call *wire.Call) bool { return strings.Contains(strings.ToLower(call.Caller), "hook") })
				h.Advance(2 * time.Minute)
				if p != rollingUpdate && h.Record("api").ImageID+h.Record("api").Images["app"] != before || h.CountCalls("CompleteLifecycleAction") > answers {
					t.Errorf("the release went on unchecked, to %+v", h.Record("api"))
				}
				restore()
				h.Until("it has ended", func() bool { return len(h.History("api")) > i })
			}
			if history := h.History("api"); history[0].Outcome != release.Succeeded || history[1].Cause != reason.CheckFailed {
				t.Errorf("the history is %+v", history)
			}
		})
	}
}

func TestAReleaseWaitsForARoleThatHasNotSpreadOrIsAnothersAndThenShips(t *testing.T) {
	h := withModule(t)
	h.ExpectDenied("sts:AssumeRole", "ecs:RegisterTaskDefinition")
	api := h.Service(fixtures.Spec{})
	web := h.RegisterService("web", "ecs: {cluster: shop}\nroles: [api-task, api-exec]\n")
	r, err := h.PlanService("api", apiKeys)
	h.Must(err)
	own := r.Roles["deploy"]

	r.Roles["deploy"] = web.Roles["deploy"]
	r.Submit()
	h.Must(r.Sync())
	h.Sweep()
	api.Push("v2")
	h.Advance(10*time.Minute + 30*time.Second)
	assertStatus(h, reason.RoleNotReady, "web-deploy")
	assertNothingRegistered(h)

	// IAM first doesn't know the role, and then doesn't know its policy.
	r.Roles["deploy"] = own
	r.Submit()
	h.Must(r.Sync())
	waitsFor := func(text string) {
		h.Until("the status mentions "+text, func() bool { return strings.Contains(stateOf(h).Status.Text, text) })
		assertStatus(h, reason.RoleNotReady)
	}
	waitsFor("api-deploy")
	h.Must(h.PutAssumableRole(own.ARN, string(own.Trust), string(web.Roles["deploy"].Policy)))
	waitsFor("ecs:RegisterTaskDefinition")
	r.CreateRoles()
	sweepUntilIdle(h)
	api.IsLive("v2", api.B)
	h.Outcomes("api", release.Succeeded)
}

func TestOnlyAGoodConfigComesIntoForceAndDoesSoForTheNextRelease(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	h.InstallModule(false)
	api := h.Service(fixtures.Spec{})
	h.RegisterService("api", apiKeys)
	h.Sweep()
	api.PushBroken("v2")
	h.AdvanceUntilIdle()
	h.Outcomes("api", release.Succeeded)

	// The functions are warm, and no sweep comes between the apply and the push.
	h.RegisterService("api", apiKeys+"    approval: required\n"+harness.Checks)
	api.PushBroken("v3")
	h.Advance(3 * time.Second)
	assertStatus(h, reason.AwaitingApproval)

	for service, refused := range map[string]struct{ keys, why string }{
		"api":  {`{"ecs": {"cluster": "shop"}, "approval": "never"}`, "approval"},
		"shop": {`{"ecs": {"cluster": "shop", "service": "api"}}`, "the service api already has shop/api"},
	} {
		_, planned := h.PlanService(service, refused.keys)
		applied := h.SubmitUnplanned(service, refused.keys).Sync()
		for _, err := range []error{planned, applied} {
			if err == nil || !strings.Contains(err.Error(), refused.why) {
				t.Errorf("%s gave %v, want %q", refused.keys, err, refused.why)
			}
		}
	}
	h.ExpectErrors()
	h.Sweep()
	assertNoRecord(h, "shop")
	assertStatus(h, reason.AwaitingApproval)

	// This apply is cut off before it tells the registry.
	r, err := h.PlanService("api", apiKeys+harness.Checks)
	h.Must(err)
	r.Submit()
	sweepUntilIdle(h)
	h.Outcomes("api", release.Succeeded, release.Failed)
	h.Logged(reason.DeploymentFailed, "GET /checkout")

	r.Withdraw()
	h.Advance(8 * time.Minute)
	assertNoRecord(h, "api")
	sendCommand(h, trigger.Command{Op: "hold"}, false)
}
