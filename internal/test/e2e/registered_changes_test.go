package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/controller/guard"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/test/harness"
)

// openSettings is harness.Settings for an installation that also accepts registered services.
const openSettings = "registered_services: true\n" + harness.Settings

func assertRefused(t *testing.T, err error, why string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), why) {
		t.Fatalf("got %v, want a refusal with %q", err, why)
	}
}

// shipThenHold ships v2, and leaves v3 waiting behind a hold.
func shipThenHold(h *harness.Harness, api *harness.Service) {
	api.Push("v2")
	h.AdvanceUntilIdle()
	sendCommand(h, trigger.Command{Op: "hold"}, true)
	api.Push("v3")
	h.Sweep()
}

// assertCarriesOn fails the test unless the service still has the history, the hold and the waiting push of shipThenHold.
func assertCarriesOn(h *harness.Harness, api *harness.Service, service string) {
	h.T.Helper()
	sweepUntilIdle(h)
	h.Outcomes(service, release.Succeeded)
	sendCommand(h, trigger.Command{Service: service, Op: "resume"}, true)
	if sweepUntilIdle(h); h.Record(service).Images["app"] != api.Images["v3"] {
		h.T.Errorf("the record is %+v, want v3", h.Record(service))
	}
	h.Outcomes(service, release.Succeeded, release.Succeeded)
}

func TestARegisteredServiceIsRemovedOnlyOnceItsChecksHaveEndedAndItsHoldOutlivesThat(t *testing.T) {
	h := withModule(t)
	h.ExpectErrors()
	keys := keysOf(harness.ECSControllerSettings) + harness.Checks
	api := h.Service(rollingSpec)
	r := h.RegisterService("api", keys)
	h.Sweep()
	h.SetDelivery(lateChecks)
	api.PushBroken("bad")
	h.AdvanceUntilIdle()

	const pending = "release 1 has yet to pass its checks"
	_, err := h.PlanService("api", keys+"    mode: observe\n")
	assertRefused(t, err, pending)
	assertRefused(t, r.Remove(), pending)
	r.Submit()
	h.Until("it is rolled back", func() bool { return len(h.History("api")) == 2 })
	assertRuns(h, api, "v1")

	sendCommand(h, trigger.Command{Op: "hold"}, true)
	api.Push("v2")
	h.Sweep()
	h.Must(r.Remove())
	if ended := h.History("api"); len(ended) != 3 || ended[2].Reason.Code != reason.UnknownService {
		t.Errorf("the push that waited ended as %+v", ended)
	}
	api.Push("v3")
	h.Sweep()
	assertNoRecord(h, "api")

	h.RegisterService("shop", keys)
	h.Sweep()
	api.Push("v4")
	if sweepUntilIdle(h); h.Record("shop").Images["app"] != api.Images["v1"] {
		t.Error("a push deployed past the hold")
	}
	sendCommand(h, trigger.Command{Service: "shop", Op: "resume"}, true)
	awaited := []release.Outcome{release.Failed, release.Succeeded, release.Skipped, release.Succeeded}
	h.Until("v4 has shipped", func() bool { return len(h.History("shop")) >= len(awaited) })
	h.Outcomes("shop", awaited...)
}

func TestARenamedRegisteredServiceKeepsEverythingThoughSweepsComeDuringTheApply(t *testing.T) {
	t.Parallel()
	// The registry reads a listener only for a Network Load Balancer, and only if AWS gives no rules for that.
	h := harness.New(t, fakeaws.Options{Facts: cloud.UnlikelyFacts})
	h.InstallModule(false)
	h.ExpectErrors()
	api := h.Service(fixtures.Spec{NLB: true})
	old := h.RegisterService("api", apiKeys)
	h.Sweep()
	shipThenHold(h, api)

	r, err := h.PlanService("shop", apiKeys+"    renamed_from: api\n")
	h.Must(err)
	r.CreateRoles()
	r.Submit()
	assertRefused(t, r.Sync(), "api, which is still registered")
	old.Withdraw()
	h.Advance(2 * time.Minute)
	h.Must(r.Sync())
	h.Must(old.Remove())
	assertNoRecord(h, "api")
	assertCarriesOn(h, api, "shop")
}

func TestARegistrationStandsByUntilTheFileLetsGo(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	h.ExpectErrors()
	_, err := h.PlanService("api", apiKeys)
	assertRefused(t, err, "set registered_services: true")
	h.Install(openSettings)
	r := h.RegisterService("api", apiKeys+"    approval: required\n")
	shipThenHold(h, api)
	assertOnlyCaller(h, deployFunction, "CreateDeployment")
	h.Must(r.Remove())
	h.RegisterService("api", apiKeys)

	h.Install(harness.Open)
	assertRefused(t, h.TryInstall(harness.Network+"services: {}\n"), "still has 1 registered service")
	assertRefused(t, h.TryInstall(strings.Replace(openSettings, "service: api", "service: web", 1)), "the name api is registered")
	assertCarriesOn(h, api, "api")

	h.Must(r.Remove())
	h.Install(harness.Network + "services: {}\n")
}

func TestTheModuleCarriesOnFromTheStackOnlyIfToldTo(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, openSettings)
	h.RegisterService("api", apiKeys)
	shipThenHold(h, api)
	h.Uninstall()
	assertNoRecord(h, "api")
	h.InstallModule(true)
	api.IsLive("v2", api.B)
	assertCarriesOn(h, api, "api")

	for i, installAgain := range []func(){func() { h.InstallModule(false) }, func() { h.Install(openSettings) }} {
		h.UninstallModule()
		assertNoRecord(h, "api")
		api.Push(fmt.Sprint("v", 4+i))
		installAgain()
		sweepUntilIdle(h)
		api.IsLive("v3", api.A)
		h.Outcomes("api", release.Succeeded, release.Succeeded)
	}
}

func TestAHoldFollowsAServiceOutOfTheFileAndThroughEveryName(t *testing.T) {
	h, _ := installed(t, fixtures.Spec{}, openSettings)
	sendCommand(h, trigger.Command{Op: "hold"}, true)
	h.Install(harness.Open)

	// The apply that registers the service under a new name comes before its state has moved.
	plan := &terraformPlan{h, guard.Request{Service: "shop", Config: apiKeys}}
	answer := plan.callGuard("refresh")
	live := answer.Record
	plan.request.Plan = answer.Plan
	plan.request.Planned = guard.Planned{Status: live.Status, ProductionForward: live.ProductionForward, TestForward: live.TestForward, ServiceTargetGroupARN: live.ServiceTargetGroupARN}
	plan.expect("apply", "")

	for _, name := range []string{"shop", "api"} {
		r := h.RegisterService(name, apiKeys)
		h.Sweep()
		if state, _, err := h.Table.LoadState(t.Context(), name); err != nil || len(state.Holds()) != 1 || state.ReconciledAt.IsZero() {
			t.Errorf("as %s, the state is %+v (%v)", name, state, err)
		}
		h.Must(r.Remove())
	}
}
