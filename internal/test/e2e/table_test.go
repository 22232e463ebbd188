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

// outage picks the calls to the table that fail.
type outage func(*wire.Call) bool

func hookCalls(call *wire.Call) bool  { return call.Caller == "cutover-hook" }
func hookWrites(call *wire.Call) bool { return hookCalls(call) && call.Operation != "GetItem" }
func everyCall(call *wire.Call) bool  { return strings.HasPrefix(call.Caller, "cutover-") }

// breakTable refuses with an error that is not retried, since the pauses between tries would take real time.
func breakTable(r *harness.Harness, fails outage) (mend func()) {
	r.ExpectErrors()
	return r.Intercept(func(call *wire.Call) gateway.Fault {
		if call.Service == "dynamodb" && fails(call) {
			return gateway.Fault{Refuse: wire.Errorf("AccessDeniedException", "the table is down")}
		}
		return gateway.Fault{}
	})
}

func stateOf(r *harness.Harness) release.State {
	r.T.Helper()
	state, _, err := r.Table.LoadState(r.T.Context(), "api")
	r.Must(err)
	return state
}

// endsAs waits for as many releases as there are outcomes.
func endsAs(r *harness.Harness, outcomes ...release.Outcome) {
	r.T.Helper()
	r.Until("the releases have ended", func() bool { return len(r.History("api")) >= len(outcomes) })
	r.Outcomes("api", outcomes...)
}

// waitsForTheTable fails the test unless the release is still open, and its status says why.
func waitsForTheTable(r *harness.Harness) {
	r.T.Helper()
	if state := stateOf(r); state.Current == nil || state.Status.Code != reason.ChecksDelayed {
		r.T.Errorf("the status is %+v, and the history has %+v", state.Status, r.History("api"))
	}
}

// awaitAnswers waits until the hook has answered for as many more instances.
func (g *group) awaitAnswers(n int) {
	g.T.Helper()
	n += g.CountCalls("CompleteLifecycleAction")
	g.Until("the hook has answered", func() bool { return g.CountCalls("CompleteLifecycleAction") >= n })
}

func TestTenSecondsWithoutTheTableFailNoRefresh(t *testing.T) {
	g := installedGroup(t, hooked, groupSettings+harness.Checks)
	mend := breakTable(g.Harness, hookWrites)
	g.build("v2", sandbox.Shop("v2"))
	g.awaitAnswers(1)
	g.Advance(10 * time.Second)
	mend()
	g.Logged(reason.ServiceError, "the table is down")
	endsAs(g.Harness, release.Succeeded)
	g.runs("v2")
}

func TestARefreshWaitsForTheTableHoweverLong(t *testing.T) {
	for name, fails := range map[string]outage{"the hook's writes": hookWrites, "its reads too": hookCalls, "every function": everyCall} {
		t.Run(name, func(t *testing.T) {
			g := installedGroup(t, fixtures.GroupSpec{Hook: hooked.Hook, Desired: new(int32(3))}, groupSettings+harness.Checks)
			g.build("v2", sandbox.Shop("v2"))
			g.Until("the refresh has begun", func() bool { return g.CountCalls("StartInstanceRefresh") > 0 })
			mend := breakTable(g.Harness, fails)
			g.Advance(25 * time.Minute)
			if name != "every function" {
				waitsForTheTable(g.Harness)
			}
			g.Outcomes("api")
			mend()
			endsAs(g.Harness, release.Succeeded)
			g.runs("v2")
		})
	}
}

func TestARollingUpdateWaitsForTheTableHoweverLong(t *testing.T) {
	for name, c := range map[string]struct {
		fails  outage
		length time.Duration
	}{
		"the hook's writes for 12 minutes": {hookWrites, 12 * time.Minute},
		"its reads too for an hour":        {hookCalls, time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			r, api := installed(t, rolling, harness.ECSControllerSettings+harness.Checks)
			mend := breakTable(r, c.fails)
			api.Push("v2")
			r.Advance(c.length)
			waitsForTheTable(r)
			if trouble := stateOf(r).Blocked; trouble == nil || trouble.Alerted != (c.length == time.Hour) {
				t.Errorf("the trouble is %+v, and should be announced once it has lasted 15 minutes", trouble)
			}
			// An ask is a run of the hook, and two more by Lambda.
			if n, most := hookSignals(r), 3*int(c.length/(2*time.Minute)); n > most {
				t.Errorf("the hook ran %d times, want %d at most", n, most)
			}
			mend()
			endsAs(r, release.Succeeded)
			runs(r, api, "v2")
		})
	}
}

// hookSignals counts the events that the hook has put, which is one for each request that it got.
func hookSignals(r *harness.Harness) (n int) {
	for _, call := range r.Calls() {
		if call.Caller == "cutover-hook" && call.Operation == "PutEvents" {
			n++
		}
	}
	return n
}

func TestTheWholeTableGoingDownAfterEachAskFailsNoRollingUpdate(t *testing.T) {
	r, api := installed(t, rolling, harness.ECSControllerSettings+harness.Checks)
	r.SetDelivery(func(cloud.Event, string) []time.Duration { return []time.Duration{2 * time.Second} })
	api.Push("v2")
	var asked time.Time
	for range 2 {
		r.Until("the checks are asked for", func() bool {
			current := stateOf(r).Current
			return current != nil && current.ChecksRequestedAt.After(asked)
		})
		asked = stateOf(r).Current.ChecksRequestedAt
		mend := breakTable(r, everyCall)
		r.Advance(12 * time.Minute)
		mend()
	}
	endsAs(r, release.Succeeded)
	runs(r, api, "v2")
}

func TestABadRollingUpdateIsRolledBackOnceTheTableIsBack(t *testing.T) {
	r, api := installed(t, rolling, harness.ECSControllerSettings+harness.Checks)
	mend := breakTable(r, hookCalls)
	api.PushBroken("v2")
	r.Advance(15 * time.Minute)
	waitsForTheTable(r)
	api.Push("v3")
	r.Sweep()
	waitsForTheTable(r)
	mend()
	endsAs(r, release.Failed, release.Succeeded, release.Succeeded)
	r.Logged(reason.DeploymentFailed, "GET /checkout")
	runs(r, api, "v3")
}

func TestABadAMINeverServesWhileTheTableIsDown(t *testing.T) {
	g := installedGroup(t, hooked, groupSettings+harness.Checks)
	users, mend := g.Users(g.ListenerARN, "", "/"), breakTable(g.Harness, hookCalls)
	g.build("v2", sandbox.BrokenShop("v2"))
	g.awaitAnswers(2)
	mend()
	endsAs(g.Harness, release.Failed)
	g.runs("v1")
	g.AssertUsersUnaffected(users, "v2")
}

func TestABadInstanceThatWentIntoServiceUncheckedIsFoundOnceTheTableIsBack(t *testing.T) {
	g := installedGroup(t, hooked, groupSettings+harness.Checks)
	g.SetDelivery(func(event cloud.Event, _ string) []time.Duration {
		if event.DetailType == "EC2 Instance-launch Lifecycle Action" {
			return nil
		}
		return []time.Duration{time.Second}
	})
	mend := breakTable(g.Harness, hookCalls)
	g.build("v2", sandbox.BrokenShop("v2"))
	g.Until("the refresh has ended", func() bool { return g.Record("api").ImageID == g.amis["v2"] })
	g.Advance(10 * time.Minute)
	waitsForTheTable(g.Harness)
	mend()
	endsAs(g.Harness, release.Failed, release.Succeeded)
	g.Logged(reason.DeploymentFailed, "GET /checkout on instance i-")
	g.runs("v1")
}

func TestARollbackWaitsNeitherForTheTableNorForChecksThatItWouldFail(t *testing.T) {
	t.Parallel()
	g := &group{Harness: harness.New(t, fakeaws.Options{}), amis: map[string]string{}}
	g.build("v1", sandbox.BrokenShop("v1"))
	var err error
	g.Group, err = fixtures.CreateGroup(t.Context(), g.User, fixtures.GroupSpec{Name: "api", AMI: g.amis["v1"], Hook: hooked.Hook})
	g.Must(err)
	g.Install(groupSettings + harness.Checks)
	g.Advance(5 * time.Minute)

	breakTable(g.Harness, hookCalls)
	g.build("v2", sandbox.Shop("v2"))
	g.Until("the refresh has ended", func() bool { return g.Record("api").ImageID == g.amis["v2"] })
	order(g.Harness, trigger.Command{Op: "rollback"}, true)
	endsAs(g.Harness, release.Failed, release.Succeeded)
	g.runs("v1")
}

func TestAHookThatDiesDuringAnOutageStillFailsTheRelease(t *testing.T) {
	r, api := installed(t, rolling, harness.ECSControllerSettings+harness.Checks)
	breakTable(r, hookCalls)
	api.Push("v2")
	r.Advance(5 * time.Minute)
	waitsForTheTable(r)
	dropEvents(r, "cutover.checks")
	endsAs(r, release.Failed, release.Succeeded)
	if !slices.ContainsFunc(r.History("api"), func(ended release.Release) bool { return ended.Cause == reason.HookSilent }) {
		t.Errorf("the history is %+v", r.History("api"))
	}
	runs(r, api, "v1")
}

func TestECSsOwnBlueGreenIsJudgedWithoutTheTable(t *testing.T) {
	for name, fails := range map[string]outage{"the hook": hookCalls, "every function": everyCall} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := harness.New(t, fakeaws.Options{})
			api := installNative(r, fixtures.Spec{Strategy: "BLUE_GREEN", TerminationWait: time.Minute}, harness.ECSControllerSettings+harness.Checks)
			users := r.Users(api.ListenerARN, "", "/")
			during := func(push func(string), version string) {
				started := r.CountCalls("UpdateService")
				push(version)
				r.Until("it has started", func() bool { return r.CountCalls("UpdateService") > started })
				defer breakTable(r, fails)()
				r.AdvanceUntilIdle()
				r.Advance(12 * time.Minute)
			}
			during(api.Push, "v2")
			runs(r, api, "v2")
			during(api.PushBroken, "v3")
			runs(r, api, "v2")
			r.Outcomes("api", release.Succeeded, release.Failed)
			r.AssertUsersUnaffected(users, "v3")
		})
	}
}
