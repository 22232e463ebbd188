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

// patient has the hook wait in virtual time, and for as long as it does by default.
func patient(t *testing.T, settings string) (*harness.Harness, string) {
	t.Parallel()
	r := harness.New(t, fakeaws.Options{})
	r.HooksInVirtualTime()
	return r, strings.Replace(settings, "    check_timeout: 3s\n", "", 1) + harness.Checks
}

// breakProbe lasts until the stack gives the probe its code again.
func breakProbe(r *harness.Harness) {
	r.Must(r.RegisterFunction(lambda.Function{Name: probeFunction, Handler: func(context.Context, []byte) ([]byte, error) {
		return nil, errors.New("out of memory")
	}}))
}

func probeCalls(r *harness.Harness, name string) int {
	return len(slices.DeleteFunc(r.Lambda.Invocations(), func(i lambda.Invocation) bool { return i.Function != name }))
}

func TestEachServiceIsCheckedFromItsOwnNetwork(t *testing.T) {
	network := strings.TrimSpace(strings.TrimPrefix(harness.Network, "network:"))
	r, api := installed(t, fixtures.Spec{}, "networks: {edge: "+network+", unused: "+network+"}\n"+harness.Settings+"    network: edge\n")
	before := probeCalls(r, probeFunction+"-edge")
	api.Push("v2")
	r.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
	if probeCalls(r, probeFunction+"-edge") == before || r.Lambda.Exists(probeFunction) || r.Lambda.Exists(probeFunction+"-unused") {
		t.Errorf("only the probe of edge should exist, and have been called")
	}
}

func TestTheProbeIsInvokedDaily(t *testing.T) {
	r, _ := installed(t, fixtures.Spec{}, harness.Settings)
	r.DeleteRule("cutover-sweep")
	r.Advance(time.Hour)
	before := probeCalls(r, probeFunction)
	r.Advance(15 * 24 * time.Hour)
	if got := probeCalls(r, probeFunction) - before; got != 15 {
		t.Errorf("it was invoked %d times in 15 days", got)
	}
}

func TestTheHookWaitsForAProbeThatIsInactive(t *testing.T) {
	r, settings := patient(t, harness.Settings)
	api := install(r, fixtures.Spec{}, settings)
	r.Lambda.Idle(probeFunction, 15*24*time.Hour)
	api.Push("v2")
	r.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
	r.Outcomes("api", release.Succeeded)
	if !slices.ContainsFunc(r.Log(), func(line lambda.Line) bool { return strings.Contains(line.Text, "state: Pending") }) {
		t.Error("the probe was never found inactive")
	}
}

func TestAReleaseWhoseProbeCannotBeReachedIsTriedAFewTimesAndThenNeedsAPerson(t *testing.T) {
	r, settings := patient(t, harness.Settings)
	api := install(r, fixtures.Spec{}, settings)
	breakProbe(r)
	api.Push("v2")
	r.AdvanceUntilIdle()
	says(r, reason.AwaitingProbe, "try 2 of 4")
	r.Advance(90 * time.Minute)
	says(r, reason.ProbeUnreachable, "shop/api:latest@", "4 tries")
	r.Outcomes("api", release.Failed, release.Failed, release.Failed, release.Failed)
	if len(eventsWith(r, reason.ProbeUnreachable)) == 0 {
		t.Error("nobody was told")
	}

	r.RestoreProbe()
	order(r, trigger.Command{Op: "deploy", Image: "latest"}, true)
	rest(r)
	says(r, reason.UpToDate)
	api.IsLive("v2", api.B)
}

func TestARollingUpdateThatCouldNotBeCheckedIsUndoneAndGoesAgain(t *testing.T) {
	r, settings := patient(t, harness.ECSControllerSettings)
	api := install(r, rolling, settings)
	breakProbe(r)
	api.Push("v2")
	r.Until("the release waits again", func() bool { return stateOf(r).Status.Code == reason.AwaitingProbe })
	runs(r, api, "v1")
	r.RestoreProbe()
	r.Advance(6 * time.Minute)
	rest(r)
	runs(r, api, "v2")
	says(r, reason.UpToDate)
}

func TestAnInstanceRefreshThatCouldNotBeCheckedGoesAgain(t *testing.T) {
	t.Parallel()
	r := harness.New(t, fakeaws.Options{})
	r.HooksInVirtualTime()
	g := installGroup(r, hooked, groupSettings)
	breakProbe(r)
	g.build("v2", sandbox.Shop("v2"))
	r.Until("the release waits again", func() bool { return stateOf(r).Status.Code == reason.AwaitingProbe })
	r.RestoreProbe()
	r.Advance(6 * time.Minute)
	rest(r)
	g.runs("v2")
}

// The released hook's report is as it would store it, in the seconds that an update has it outside the VPC.
func TestAReleaseThatTheUpgradeLeftWithoutANetworkGoesAgain(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	const hook = "CodeDeployHook_cutover-BeforeAllowTraffic"
	r.Must(r.RegisterFunction(lambda.Function{Name: hook, Handler: func(ctx context.Context, payload []byte) ([]byte, error) {
		call, _ := trigger.ParseHookCall(payload)
		result := checkreport.Result{Task: "1", Check: "GET /", Expected: "status 200", Got: "no answer within 10s", Tries: 12}
		return nil, errors.Join(
			r.Table.SaveReport(ctx, checkreport.Report{
				DeploymentID: call.DeploymentID, Event: "BeforeAllowTraffic", Service: "api", At: r.Now(), Reason: reason.New(reason.CheckFailed, "%s", result), Results: []checkreport.Result{result},
			}),
			platforms.New(r.User).CodeDeploy.Answer(ctx, call, false),
		)
	}}))
	api.Push("v2")
	r.AdvanceUntilIdle()
	says(r, reason.AwaitingProbe)
	r.Install(harness.Settings + harness.Checks)
	r.Advance(6 * time.Minute)
	r.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
}
