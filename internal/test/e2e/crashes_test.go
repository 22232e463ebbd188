package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
	"github.com/cutover/cutover/shared/event"
	"github.com/cutover/cutover/shared/record"
)

const taskChange = "ECS Task State Change"

var (
	bakingCodeDeploy = fixtures.Spec{TerminationWait: 10 * time.Minute}
	bakingBlueGreen  = fixtures.Spec{Strategy: "BLUE_GREEN", TerminationWait: 10 * time.Minute}
	guardedWorker    = fixtures.Spec{Worker: true, CircuitBreaker: true, RollbackOnFailure: true}
)

func installAny(t *testing.T, facts cloud.Facts, spec fixtures.Spec) (*harness.Harness, *harness.Service) {
	t.Parallel()
	r := harness.New(t, fakeaws.Options{Facts: facts})
	r.HooksInVirtualTime()
	switch {
	case spec.Worker:
		return r, install(r, spec, harness.ECSControllerSettings)
	case spec.Strategy != "":
		return r, installNative(r, spec, harness.ECSControllerSettings)
	}
	return r, install(r, spec, harness.Settings)
}

func exitsAfter(life time.Duration, code int) cloud.Program {
	program := sandbox.Shop("v2")
	program.ExitAfter, program.ExitCode = life, code
	return program
}

// crashes returns when each task exited.
func crashes(r *harness.Harness) (times []time.Time) {
	for _, e := range r.Events() {
		var task struct {
			StopCode   string
			StoppingAt time.Time
		}
		if e.DetailType == taskChange && json.Unmarshal(e.Detail, &task) == nil && task.StopCode == "EssentialContainerExited" {
			times = append(times, task.StoppingAt)
		}
	}
	return times
}

func loseTaskEvents(e cloud.Event, _ string) []time.Duration {
	if e.DetailType == taskChange {
		return nil
	}
	return []time.Duration{time.Second}
}

// failsWith expects the first release to fail, and its history, the status and its event to tell of the crash once.
func failsWith(r *harness.Harness, cause reason.Code, exit string) {
	r.T.Helper()
	r.Until("the release has ended", func() bool { return len(r.History("api")) > 0 })
	r.AdvanceUntilIdle()
	crash, ended := "Essential container in task exited; app exited with code "+exit, r.History("api")[0]
	if ended.Outcome != release.Failed || ended.Cause != cause || strings.Count(ended.Reason.Text, crash) != 1 {
		r.T.Errorf("the release ended as %+v; want the cause %q, and %q", ended, cause, crash)
	}
	if !slices.ContainsFunc(r.Events(), func(e cloud.Event) bool { return e.Source == event.Source && strings.Contains(string(e.Detail), crash) }) {
		r.T.Errorf("no event says %q", crash)
	}
	if status := order(r, trigger.Command{Op: "hold"}, true).Status; !strings.Contains(status.Text, crash) {
		r.T.Errorf("the status is %+v, want %q", status, crash)
	}
}

func TestACrashLoopIsStoppedWithinFiveSecondsOfTheDecidingCrash(t *testing.T) {
	for name, c := range map[string]struct {
		spec    fixtures.Spec
		program cloud.Program
		exit    string
		// lost leaves it to the sweep.
		lost bool
	}{
		"CodeDeploy":                   {spec: bakingCodeDeploy, program: cloud.Program{ExitCode: 3}, exit: "3"},
		"CodeDeploy, in the bake":      {spec: bakingCodeDeploy, program: exitsAfter(100*time.Second, 3), exit: "3"},
		"blue/green":                   {spec: bakingBlueGreen, program: cloud.Program{ExitCode: 3}, exit: "3"},
		"blue/green, in the bake":      {spec: bakingBlueGreen, program: exitsAfter(100*time.Second, 3), exit: "3"},
		"a breaker that misses exits":  {spec: guardedWorker, program: exitsAfter(10*time.Second, 0), exit: "0"},
		"no events":                    {spec: guardedWorker, program: exitsAfter(10*time.Second, 3), exit: "3", lost: true},
		"no events, and it is in bake": {spec: bakingCodeDeploy, program: exitsAfter(50*time.Second, 3), exit: "3", lost: true},
	} {
		t.Run(name, func(t *testing.T) {
			r, api := installAny(t, cloud.Facts{}, c.spec)
			within := 5 * time.Second
			if c.lost {
				r.SetDelivery(loseTaskEvents)
				within = 5 * time.Minute
			} else {
				// That is long enough to hide the crash before the deciding one, too.
				r.DelayTaskLists(45 * time.Second)
			}
			api.PushProgram("v2", c.program, "latest")
			failsWith(r, reason.TasksFailing, c.exit)
			calls := r.Calls()
			stop := slices.IndexFunc(calls, func(call gateway.Call) bool { return strings.HasPrefix(call.Operation, "Stop") })
			if stop < 0 || len(crashes(r)) < 3 {
				t.Fatalf("the stop is call %d, after the crashes %v", stop, crashes(r))
			}
			took := calls[stop].At.Sub(crashes(r)[2])
			if t.Logf("the stop came %s after the third crash", took); took < 0 || took > within {
				t.Errorf("want it within %s", within)
			}
		})
	}
}

func TestTheCrashIsKeptWhoeverStopsTheDeployment(t *testing.T) {
	crashOnce := func(r *harness.Harness, api *harness.Service) {
		api.PushProgram("v2", cloud.Program{ExitCode: 3}, "latest")
		for len(crashes(r)) == 0 {
			r.Advance(time.Second)
		}
		r.Advance(2 * time.Second)
	}
	t.Run("a breaker that counts exits, before cutover has heard of any", func(t *testing.T) {
		r, api := installAny(t, cloud.UnlikelyFacts, guardedWorker)
		r.SetDelivery(loseTaskEvents)
		api.PushProgram("v2", exitsAfter(time.Second, 3), "latest")
		failsWith(r, "", "3")
		r.Logged(reason.DeploymentFailed, "circuit breaker")
	})
	t.Run("CodeDeploy, as for an alarm, while the lists trail", func(t *testing.T) {
		r, api := installAny(t, cloud.UnlikelyFacts, bakingCodeDeploy)
		r.DelayTaskLists(time.Hour)
		crashOnce(r, api)
		_, err := codedeploy.NewFromConfig(r.User).StopDeployment(t.Context(), &codedeploy.StopDeploymentInput{DeploymentId: new(r.Record("api").DeploymentID), AutoRollbackEnabled: new(true)})
		r.Must(err)
		failsWith(r, "", "3")
	})
	t.Run("a person's rollback", func(t *testing.T) {
		r, api := installAny(t, cloud.Facts{}, bakingBlueGreen)
		crashOnce(r, api)
		order(r, trigger.Command{Op: "rollback"}, true)
		failsWith(r, reason.StoppedByPerson, "3")
	})
}

func TestTasksThatAreTakenAwayFailNothingAndStopsAtRestCostOneRead(t *testing.T) {
	r, api := installAny(t, cloud.Facts{}, bakingCodeDeploy)
	newest := func() string {
		r.Advance(25 * time.Second)
		tasks := r.Tasks("shop", "api")
		return tasks[len(tasks)-1]
	}
	api.Push("v2")
	r.Until("it bakes", func() bool { return r.Record("api").Status == record.Baking })
	for range 3 {
		r.InterruptTask(newest())
		_, err := ecs.NewFromConfig(r.User).StopTask(t.Context(), &ecs.StopTaskInput{Cluster: &api.Cluster, Task: new(newest()), Reason: new("trying out the health check")})
		r.Must(err)
	}
	r.AdvanceUntilIdle()
	r.Outcomes("api", release.Succeeded)

	r.CrashTask(newest())
	events := r.Events()
	payload, err := json.Marshal(events[len(events)-1])
	r.Must(err)
	if code, calls := invoke(r, deployFunction, payload); code != "" || calls != 1 {
		t.Errorf("a crash with no release under way logged %q and took %d calls", code, calls)
	}
	if code, calls := invoke(r, deployFunction, []byte(strings.ReplaceAll(string(payload), "service:api", "service:other"))); code != reason.UnknownService || calls != 0 {
		t.Errorf("a stranger's crash logged %q and took %d calls", code, calls)
	}
}

func TestAScaleInThatTheListsDoNotShowYetTurnsNoEarlierCrashesIntoALoop(t *testing.T) {
	t.Parallel()
	r := harness.New(t, fakeaws.Options{})
	api := installNative(r, fixtures.Spec{Strategy: "BLUE_GREEN", TerminationWait: 6 * time.Minute, DesiredCount: new(int32(14))}, harness.ECSControllerSettings)
	r.DelayTaskLists(15 * time.Second)
	api.Push("v2")
	r.Until("the bake", func() bool { return r.Record("api").Status == record.Baking })
	r.Advance(3 * time.Minute)
	tasks := r.Tasks("shop", "api")
	for _, id := range tasks[len(tasks)-6:] {
		r.CrashTask(id)
	}
	r.Advance(10 * time.Second)
	update(r, ecs.UpdateServiceInput{DesiredCount: new(int32(2))})
	rest(r)
	r.Outcomes("api", release.Succeeded)
}
