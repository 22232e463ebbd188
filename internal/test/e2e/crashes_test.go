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
	bakingCodeDeploy  = fixtures.Spec{TerminationWait: 10 * time.Minute}
	bakingBlueGreen   = fixtures.Spec{Strategy: "BLUE_GREEN", TerminationWait: 10 * time.Minute}
	workerWithBreaker = fixtures.Spec{Worker: true, CircuitBreaker: true, RollbackOnFailure: true}
)

func installForSpec(t *testing.T, facts cloud.Facts, spec fixtures.Spec) (*harness.Harness, *harness.Service) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{Facts: facts})
	h.HooksInVirtualTime()
	switch {
	case spec.Worker:
		return h, install(h, spec, harness.ECSControllerSettings)
	case spec.Strategy != "":
		return h, installWithECSHook(h, spec, harness.ECSControllerSettings)
	}
	return h, install(h, spec, harness.Settings)
}

func exitsAfter(life time.Duration, code int) cloud.Program {
	program := sandbox.Shop("v2")
	program.ExitAfter, program.ExitCode = life, code
	return program
}

// crashTimes returns the time at which each task's essential container exited, according to ECS's task events.
func crashTimes(h *harness.Harness) (times []time.Time) {
	for _, e := range h.Events() {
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

// assertCrashReported waits for the first release to end, and fails the test unless it failed with the cause. The
// history must name the crash exactly once, and an event and the status must name it too.
func assertCrashReported(h *harness.Harness, cause reason.Code, exit string) {
	h.T.Helper()
	h.Until("the release has ended", func() bool { return len(h.History("api")) > 0 })
	h.AdvanceUntilIdle()
	crash, ended := "Essential container in task exited; app exited with code "+exit, h.History("api")[0]
	if ended.Outcome != release.Failed || ended.Cause != cause || strings.Count(ended.Reason.Text, crash) != 1 {
		h.T.Errorf("the release ended as %+v; want the cause %q, and %q", ended, cause, crash)
	}
	if !slices.ContainsFunc(h.Events(), func(e cloud.Event) bool { return e.Source == event.Source && strings.Contains(string(e.Detail), crash) }) {
		h.T.Errorf("no event says %q", crash)
	}
	if status := sendCommand(h, trigger.Command{Op: "hold"}, true).Status; !strings.Contains(status.Text, crash) {
		h.T.Errorf("the status is %+v, want %q", status, crash)
	}
}

func TestACrashLoopIsStoppedWithinFiveSecondsOfTheDecidingCrash(t *testing.T) {
	for name, c := range map[string]struct {
		spec    fixtures.Spec
		program cloud.Program
		exit    string
		// eventsLost drops every task event, so that only the sweep can find the crashes.
		eventsLost bool
	}{
		"CodeDeploy":                   {spec: bakingCodeDeploy, program: cloud.Program{ExitCode: 3}, exit: "3"},
		"CodeDeploy, in the bake":      {spec: bakingCodeDeploy, program: exitsAfter(100*time.Second, 3), exit: "3"},
		"blue/green":                   {spec: bakingBlueGreen, program: cloud.Program{ExitCode: 3}, exit: "3"},
		"blue/green, in the bake":      {spec: bakingBlueGreen, program: exitsAfter(100*time.Second, 3), exit: "3"},
		"a breaker that misses exits":  {spec: workerWithBreaker, program: exitsAfter(10*time.Second, 0), exit: "0"},
		"no events":                    {spec: workerWithBreaker, program: exitsAfter(10*time.Second, 3), exit: "3", eventsLost: true},
		"no events, and it is in bake": {spec: bakingCodeDeploy, program: exitsAfter(50*time.Second, 3), exit: "3", eventsLost: true},
	} {
		t.Run(name, func(t *testing.T) {
			h, api := installForSpec(t, cloud.Facts{}, c.spec)
			within := 5 * time.Second
			if c.eventsLost {
				h.SetDelivery(loseTaskEvents)
				within = 5 * time.Minute
			} else {
				// ListTasks lags by long enough to hide both the deciding crash and the crash before it.
				h.DelayTaskLists(45 * time.Second)
			}
			api.PushProgram("v2", c.program, "latest")
			assertCrashReported(h, reason.TasksFailing, c.exit)
			calls := h.Calls()
			stop := slices.IndexFunc(calls, func(call gateway.Call) bool { return strings.HasPrefix(call.Operation, "Stop") })
			if stop < 0 || len(crashTimes(h)) < 3 {
				t.Fatalf("the stop is call %d, after the crashes %v", stop, crashTimes(h))
			}
			took := calls[stop].At.Sub(crashTimes(h)[2])
			if t.Logf("the stop came %s after the third crash", took); took < 0 || took > within {
				t.Errorf("want it within %s", within)
			}
		})
	}
}

func TestTheCrashIsReportedWhoeverStopsTheDeployment(t *testing.T) {
	crashOnce := func(h *harness.Harness, api *harness.Service) {
		api.PushProgram("v2", cloud.Program{ExitCode: 3}, "latest")
		for len(crashTimes(h)) == 0 {
			h.Advance(time.Second)
		}
		h.Advance(2 * time.Second)
	}
	t.Run("a breaker that counts exits, before cutover has heard of any", func(t *testing.T) {
		h, api := installForSpec(t, cloud.UnlikelyFacts, workerWithBreaker)
		h.SetDelivery(loseTaskEvents)
		api.PushProgram("v2", exitsAfter(time.Second, 3), "latest")
		assertCrashReported(h, "", "3")
		h.Logged(reason.DeploymentFailed, "circuit breaker")
	})
	t.Run("CodeDeploy, as for an alarm, while the lists trail", func(t *testing.T) {
		h, api := installForSpec(t, cloud.UnlikelyFacts, bakingCodeDeploy)
		h.DelayTaskLists(time.Hour)
		crashOnce(h, api)
		_, err := codedeploy.NewFromConfig(h.User).StopDeployment(t.Context(), &codedeploy.StopDeploymentInput{DeploymentId: new(h.Record("api").DeploymentID), AutoRollbackEnabled: new(true)})
		h.Must(err)
		assertCrashReported(h, "", "3")
	})
	t.Run("a person's rollback", func(t *testing.T) {
		h, api := installForSpec(t, cloud.Facts{}, bakingBlueGreen)
		crashOnce(h, api)
		sendCommand(h, trigger.Command{Op: "rollback"}, true)
		assertCrashReported(h, reason.StoppedByPerson, "3")
	})
}

func TestInterruptedTasksFailNoReleaseAndACrashWithNoReleaseCostsOneRead(t *testing.T) {
	h, api := installForSpec(t, cloud.Facts{}, bakingCodeDeploy)
	newest := func() string {
		h.Advance(25 * time.Second)
		tasks := h.Tasks("shop", "api")
		return tasks[len(tasks)-1]
	}
	api.Push("v2")
	h.Until("it bakes", func() bool { return h.Record("api").Status == record.Baking })
	for range 3 {
		h.InterruptTask(newest())
		_, err := ecs.NewFromConfig(h.User).StopTask(t.Context(), &ecs.StopTaskInput{Cluster: &api.Cluster, Task: new(newest()), Reason: new("trying out the health check")})
		h.Must(err)
	}
	h.AdvanceUntilIdle()
	h.Outcomes("api", release.Succeeded)

	h.CrashTask(newest())
	events := h.Events()
	payload, err := json.Marshal(events[len(events)-1])
	h.Must(err)
	if code, calls := invoke(h, deployFunction, payload); code != "" || calls != 1 {
		t.Errorf("a crash with no release under way logged %q and took %d calls", code, calls)
	}
	if code, calls := invoke(h, deployFunction, []byte(strings.ReplaceAll(string(payload), "service:api", "service:other"))); code != reason.UnknownService || calls != 0 {
		t.Errorf("a stranger's crash logged %q and took %d calls", code, calls)
	}
}

func TestAScaleInThatTheListsDoNotShowYetTurnsNoEarlierCrashesIntoALoop(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	api := installWithECSHook(h, fixtures.Spec{Strategy: "BLUE_GREEN", TerminationWait: 6 * time.Minute, DesiredCount: new(int32(14))}, harness.ECSControllerSettings)
	h.DelayTaskLists(15 * time.Second)
	api.Push("v2")
	h.Until("the bake", func() bool { return h.Record("api").Status == record.Baking })
	h.Advance(3 * time.Minute)
	tasks := h.Tasks("shop", "api")
	for _, id := range tasks[len(tasks)-6:] {
		h.CrashTask(id)
	}
	h.Advance(10 * time.Second)
	updateService(h, ecs.UpdateServiceInput{DesiredCount: new(int32(2))})
	sweepUntilIdle(h)
	h.Outcomes("api", release.Succeeded)
}
