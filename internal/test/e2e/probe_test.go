package e2e

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	platforms "github.com/cutover/cutover/internal/platform"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/lambda"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
)

const probeFunction = "cutover-probe"

// newWithDefaultTimeout returns a harness whose hooks wait in virtual time, and the settings with checks added and
// check_timeout left at its default.
func newWithDefaultTimeout(t *testing.T, settings string) (*harness.Harness, string) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	h.HooksInVirtualTime()
	return h, strings.Replace(settings, "    check_timeout: 3s\n", "", 1) + harness.Checks
}

// breakProbe makes every invocation of the probe fail, until its real code is restored.
func breakProbe(h *harness.Harness) {
	h.Must(h.RegisterFunction(lambda.Function{Name: probeFunction, Handler: func(context.Context, []byte) ([]byte, error) {
		return nil, errors.New("out of memory")
	}}))
}

func probeCalls(h *harness.Harness, name string) int {
	return len(slices.DeleteFunc(h.Lambda.Invocations(), func(i lambda.Invocation) bool { return i.Function != name }))
}

func TestEachServiceIsCheckedFromItsOwnNetwork(t *testing.T) {
	network := strings.TrimSpace(strings.TrimPrefix(harness.Network, "network:"))
	h, api := installed(t, fixtures.Spec{}, "networks: {edge: "+network+", unused: "+network+"}\n"+harness.Settings+"    network: edge\n")
	before := probeCalls(h, probeFunction+"-edge")
	api.Push("v2")
	h.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
	if probeCalls(h, probeFunction+"-edge") == before || h.Lambda.Exists(probeFunction) || h.Lambda.Exists(probeFunction+"-unused") {
		t.Errorf("only the probe of edge should exist, and have been called")
	}
}

func TestTheProbeIsInvokedDaily(t *testing.T) {
	h, _ := installed(t, fixtures.Spec{}, harness.Settings)
	h.DeleteRule("cutover-sweep")
	h.Advance(time.Hour)
	before := probeCalls(h, probeFunction)
	h.Advance(15 * 24 * time.Hour)
	if got := probeCalls(h, probeFunction) - before; got != 15 {
		t.Errorf("it was invoked %d times in 15 days", got)
	}
}

func TestTheHookWaitsForAProbeThatIsInactive(t *testing.T) {
	h, settings := newWithDefaultTimeout(t, harness.Settings)
	api := install(h, fixtures.Spec{}, settings)
	h.Lambda.AddIdleTime(probeFunction, 15*24*time.Hour)
	api.Push("v2")
	h.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
	h.Outcomes("api", release.Succeeded)
	if !slices.ContainsFunc(h.Log(), func(line lambda.Line) bool { return strings.Contains(line.Text, "state: Pending") }) {
		t.Error("the probe was never found inactive")
	}
}

func TestAReleaseWhoseProbeCannotBeReachedIsTriedAFewTimesAndThenNeedsAPerson(t *testing.T) {
	h, settings := newWithDefaultTimeout(t, harness.Settings)
	api := install(h, fixtures.Spec{}, settings)
	breakProbe(h)
	api.Push("v2")
	h.AdvanceUntilIdle()
	assertStatus(h, reason.AwaitingProbe, "try 2 of 4")
	h.Advance(90 * time.Minute)
	assertStatus(h, reason.ProbeUnreachable, "shop/api:latest@", "4 tries")
	h.Outcomes("api", release.Failed, release.Failed, release.Failed, release.Failed)
	if len(eventsWithCode(h, reason.ProbeUnreachable)) == 0 {
		t.Error("nobody was told")
	}

	h.RestoreProbe()
	sendCommand(h, trigger.Command{Op: "deploy", Image: "latest"}, true)
	sweepUntilIdle(h)
	assertStatus(h, reason.UpToDate)
	api.IsLive("v2", api.B)
}

func TestARollingUpdateThatCouldNotBeCheckedIsUndoneAndRetried(t *testing.T) {
	h, settings := newWithDefaultTimeout(t, harness.ECSControllerSettings)
	api := install(h, rollingSpec, settings)
	breakProbe(h)
	api.Push("v2")
	h.Until("the release waits again", func() bool { return stateOf(h).Status.Code == reason.AwaitingProbe })
	assertRuns(h, api, "v1")
	h.RestoreProbe()
	h.Advance(6 * time.Minute)
	sweepUntilIdle(h)
	assertRuns(h, api, "v2")
	assertStatus(h, reason.UpToDate)
}

func TestAnInstanceRefreshThatCouldNotBeCheckedIsRetried(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	h.HooksInVirtualTime()
	g := installGroup(h, hookedGroup, groupSettings)
	breakProbe(h)
	g.buildAMI("v2", sandbox.Shop("v2"))
	h.Until("the release waits again", func() bool { return stateOf(h).Status.Code == reason.AwaitingProbe })
	h.RestoreProbe()
	h.Advance(6 * time.Minute)
	sweepUntilIdle(h)
	g.assertRuns("v2")
}

// During the upgrade from the last released version, that version's hook is outside the VPC for some seconds. The fake
// hook here stores the report that it would store then.
func TestAReleaseThatTheUpgradeLeftWithoutANetworkIsRetried(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	const hook = "CodeDeployHook_cutover-BeforeAllowTraffic"
	h.Must(h.RegisterFunction(lambda.Function{Name: hook, Handler: func(ctx context.Context, payload []byte) ([]byte, error) {
		call, _ := trigger.ParseHookCall(payload)
		result := checkreport.Result{Task: "1", Check: "GET /", Expected: "status 200", Got: "no answer within 10s", Tries: 12}
		return nil, errors.Join(
			h.Table.SaveReport(ctx, checkreport.Report{
				DeploymentID: call.DeploymentID, Event: "BeforeAllowTraffic", Service: "api", At: h.Now(), Reason: reason.New(reason.CheckFailed, "%s", result), Results: []checkreport.Result{result},
			}),
			platforms.New(h.User).CodeDeploy.Answer(ctx, call, false),
		)
	}}))
	api.Push("v2")
	h.AdvanceUntilIdle()
	assertStatus(h, reason.AwaitingProbe)
	h.Install(harness.Settings + harness.Checks)
	h.Advance(6 * time.Minute)
	h.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
}
