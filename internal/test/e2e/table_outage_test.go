package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
)

// callFilter selects the DynamoDB calls that fail during an outage.
type callFilter func(*wire.Call) bool

func hookCalls(call *wire.Call) bool  { return call.Caller == "cutover-hook" }
func hookWrites(call *wire.Call) bool { return hookCalls(call) && call.Operation != "GetItem" }
func everyCall(call *wire.Call) bool  { return strings.HasPrefix(call.Caller, "cutover-") }

// breakTable refuses the selected DynamoDB calls until restore is called. It uses an error that is not retried, because
// the pauses between tries would take real time.
func breakTable(h *harness.Harness, fails callFilter) (restore func()) {
	h.ExpectErrors()
	return h.Intercept(func(call *wire.Call) gateway.Fault {
		if call.Service == "dynamodb" && fails(call) {
			return gateway.Fault{Refuse: wire.Errorf("AccessDeniedException", "the table is down")}
		}
		return gateway.Fault{}
	})
}

func stateOf(h *harness.Harness) release.State {
	h.T.Helper()
	state, _, err := h.Table.LoadState(h.T.Context(), "api")
	h.Must(err)
	return state
}

// awaitOutcomes waits until as many releases have ended as there are outcomes, and then compares them.
func awaitOutcomes(h *harness.Harness, outcomes ...release.Outcome) {
	h.T.Helper()
	h.Until("the releases have ended", func() bool { return len(h.History("api")) >= len(outcomes) })
	h.Outcomes("api", outcomes...)
}

// assertChecksDelayed fails the test unless the release is still open, with the status checks_delayed.
func assertChecksDelayed(h *harness.Harness) {
	h.T.Helper()
	if state := stateOf(h); state.Current == nil || state.Status.Code != reason.ChecksDelayed {
		h.T.Errorf("the status is %+v, and the history has %+v", state.Status, h.History("api"))
	}
}

// awaitAnswers waits for n more CompleteLifecycleAction calls, which the hook makes once for each instance.
func (g *group) awaitAnswers(n int) {
	g.T.Helper()
	n += g.CountCalls("CompleteLifecycleAction")
	g.Until("the hook has answered", func() bool { return g.CountCalls("CompleteLifecycleAction") >= n })
}

func TestTenSecondsWithoutTheTableFailNoRefresh(t *testing.T) {
	g := installedGroup(t, hookedGroup, groupSettings+harness.Checks)
	restore := breakTable(g.Harness, hookWrites)
	g.buildAMI("v2", sandbox.Shop("v2"))
	g.awaitAnswers(1)
	g.Advance(10 * time.Second)
	restore()
	g.Logged(reason.ServiceError, "the table is down")
	awaitOutcomes(g.Harness, release.Succeeded)
	g.assertRuns("v2")
}

func TestARefreshWaitsForTheTableHoweverLong(t *testing.T) {
	for name, fails := range map[string]callFilter{"the hook's writes": hookWrites, "its reads too": hookCalls, "every function": everyCall} {
		t.Run(name, func(t *testing.T) {
			g := installedGroup(t, fixtures.GroupSpec{Hook: hookedGroup.Hook, Desired: new(int32(3))}, groupSettings+harness.Checks)
			g.buildAMI("v2", sandbox.Shop("v2"))
			g.Until("the refresh has begun", func() bool { return g.CountCalls("StartInstanceRefresh") > 0 })
			restore := breakTable(g.Harness, fails)
			g.Advance(25 * time.Minute)
			if name != "every function" {
				assertChecksDelayed(g.Harness)
			}
			g.Outcomes("api")
			restore()
			awaitOutcomes(g.Harness, release.Succeeded)
			g.assertRuns("v2")
		})
	}
}

func TestARollingUpdateWaitsForTheTableHoweverLong(t *testing.T) {
	for name, c := range map[string]struct {
		fails  callFilter
		length time.Duration
	}{
		"the hook's writes for 12 minutes": {hookWrites, 12 * time.Minute},
		"its reads too for an hour":        {hookCalls, time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			h, api := installed(t, rollingSpec, harness.ECSControllerSettings+harness.Checks)
			restore := breakTable(h, c.fails)
			api.Push("v2")
			h.Advance(c.length)
			assertChecksDelayed(h)
			if blocked := stateOf(h).Blocked; blocked == nil || blocked.Alerted != (c.length == time.Hour) {
				t.Errorf("Blocked is %+v, and should be announced once it has lasted 15 minutes", blocked)
			}
			// Each request for checks runs the hook three times, because Lambda retries a failed invocation twice.
			if n, most := countHookEvents(h), 3*int(c.length/(2*time.Minute)); n > most {
				t.Errorf("the hook ran %d times, want %d at most", n, most)
			}
			restore()
			awaitOutcomes(h, release.Succeeded)
			assertRuns(h, api, "v2")
		})
	}
}

// countHookEvents counts the hook's PutEvents calls. It makes one for each request for checks that it gets.
func countHookEvents(h *harness.Harness) (n int) {
	for _, call := range h.Calls() {
		if call.Caller == "cutover-hook" && call.Operation == "PutEvents" {
			n++
		}
	}
	return n
}

func TestATableOutageAfterEachRequestForChecksFailsNoRollingUpdate(t *testing.T) {
	h, api := installed(t, rollingSpec, harness.ECSControllerSettings+harness.Checks)
	h.SetDelivery(func(cloud.Event, string) []time.Duration { return []time.Duration{2 * time.Second} })
	api.Push("v2")
	var asked time.Time
	for range 2 {
		h.Until("the checks are asked for", func() bool {
			current := stateOf(h).Current
			return current != nil && current.ChecksRequestedAt.After(asked)
		})
		asked = stateOf(h).Current.ChecksRequestedAt
		restore := breakTable(h, everyCall)
		h.Advance(12 * time.Minute)
		restore()
	}
	awaitOutcomes(h, release.Succeeded)
	assertRuns(h, api, "v2")
}

func TestABadRollingUpdateIsRolledBackOnceTheTableIsBack(t *testing.T) {
	h, api := installed(t, rollingSpec, harness.ECSControllerSettings+harness.Checks)
	restore := breakTable(h, hookCalls)
	api.PushBroken("v2")
	h.Advance(15 * time.Minute)
	assertChecksDelayed(h)
	api.Push("v3")
	h.Sweep()
	assertChecksDelayed(h)
	restore()
	awaitOutcomes(h, release.Failed, release.Succeeded, release.Succeeded)
	h.Logged(reason.DeploymentFailed, "GET /checkout")
	assertRuns(h, api, "v3")
}

func TestABadAMINeverServesWhileTheTableIsDown(t *testing.T) {
	g := installedGroup(t, hookedGroup, groupSettings+harness.Checks)
	users, restore := g.Users(g.ListenerARN, "", "/"), breakTable(g.Harness, hookCalls)
	g.buildAMI("v2", sandbox.BrokenShop("v2"))
	g.awaitAnswers(2)
	restore()
	awaitOutcomes(g.Harness, release.Failed)
	g.assertRuns("v1")
	g.AssertUsersUnaffected(users, "v2")
}

func TestABadInstanceThatWentIntoServiceUncheckedIsFoundOnceTheTableIsBack(t *testing.T) {
	g := installedGroup(t, hookedGroup, groupSettings+harness.Checks)
	g.SetDelivery(func(event cloud.Event, _ string) []time.Duration {
		if event.DetailType == "EC2 Instance-launch Lifecycle Action" {
			return nil
		}
		return []time.Duration{time.Second}
	})
	restore := breakTable(g.Harness, hookCalls)
	g.buildAMI("v2", sandbox.BrokenShop("v2"))
	g.Until("the refresh has ended", func() bool { return g.Record("api").ImageID == g.amis["v2"] })
	g.Advance(10 * time.Minute)
	assertChecksDelayed(g.Harness)
	restore()
	awaitOutcomes(g.Harness, release.Failed, release.Succeeded)
	g.Logged(reason.DeploymentFailed, "GET /checkout on instance i-")
	g.assertRuns("v1")
}

func TestARollbackWaitsNeitherForTheTableNorForChecksThatItWouldFail(t *testing.T) {
	t.Parallel()
	g := &group{Harness: harness.New(t, fakeaws.Options{}), amis: map[string]string{}}
	g.buildAMI("v1", sandbox.BrokenShop("v1"))
	var err error
	g.Group, err = fixtures.CreateGroup(t.Context(), g.User, fixtures.GroupSpec{Name: "api", AMI: g.amis["v1"], Hook: hookedGroup.Hook})
	g.Must(err)
	g.Install(groupSettings + harness.Checks)
	g.Advance(5 * time.Minute)

	breakTable(g.Harness, hookCalls)
	g.buildAMI("v2", sandbox.Shop("v2"))
	g.Until("the refresh has ended", func() bool { return g.Record("api").ImageID == g.amis["v2"] })
	sendCommand(g.Harness, trigger.Command{Op: "rollback"}, true)
	awaitOutcomes(g.Harness, release.Failed, release.Succeeded)
	g.assertRuns("v1")
}

func TestAHookThatDiesDuringAnOutageStillFailsTheRelease(t *testing.T) {
	h, api := installed(t, rollingSpec, harness.ECSControllerSettings+harness.Checks)
	breakTable(h, hookCalls)
	api.Push("v2")
	h.Advance(5 * time.Minute)
	assertChecksDelayed(h)
	dropEvents(h, "cutover.checks")
	awaitOutcomes(h, release.Failed, release.Succeeded)
	if !slices.ContainsFunc(h.History("api"), func(ended release.Release) bool { return ended.Cause == reason.HookSilent }) {
		t.Errorf("the history is %+v", h.History("api"))
	}
	assertRuns(h, api, "v1")
}

func TestECSsOwnBlueGreenPassesOrFailsWithoutTheTable(t *testing.T) {
	for name, fails := range map[string]callFilter{"the hook": hookCalls, "every function": everyCall} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t, fakeaws.Options{})
			api := installWithECSHook(h, fixtures.Spec{Strategy: "BLUE_GREEN", TerminationWait: time.Minute}, harness.ECSControllerSettings+harness.Checks)
			users := h.Users(api.ListenerARN, "", "/")
			during := func(push func(string), version string) {
				started := h.CountCalls("UpdateService")
				push(version)
				h.Until("it has started", func() bool { return h.CountCalls("UpdateService") > started })
				defer breakTable(h, fails)()
				h.AdvanceUntilIdle()
				h.Advance(12 * time.Minute)
			}
			during(api.Push, "v2")
			assertRuns(h, api, "v2")
			during(api.PushBroken, "v3")
			assertRuns(h, api, "v2")
			h.Outcomes("api", release.Succeeded, release.Failed)
			h.AssertUsersUnaffected(users, "v3")
		})
	}
}
