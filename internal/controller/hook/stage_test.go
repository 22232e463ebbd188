package hook_test

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/hook"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/clock"
	"github.com/cutover/cutover/internal/lib/fault"
)

func (f *fake) Exempt(ctx context.Context, _ config.Service, _ string) (string, error) {
	if f.deployment.Rollback {
		return "a rollback", nil
	}
	return "", f.identify.inject(ctx)
}

// stage calls the hook as ECS does: again after each delay that the hook asks for. It returns the last answer and the number of
// calls.
func (f *fake) stage(t *testing.T, call trigger.StageCall) (status trigger.StageStatus, calls int) {
	synctest.Test(t, func(t *testing.T) {
		for status = trigger.StageInProgress; status == trigger.StageInProgress; calls++ {
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
			reply := f.HandleStage(ctx, call)
			cancel()
			status, call.Since = reply.Status, reply.Details.Since
			time.Sleep(time.Duration(reply.Delay) * time.Second)
		}
	})
	return status, calls
}

func newECSFake() *fake {
	f := &fake{wanted: 2, listings: [][]string{{"t1", "t2"}}}
	f.Hook = hook.Hook{
		Config: &config.Config{Network: &config.Network{}, Services: map[string]config.Service{"api": {
			Name: "api", ECS: config.ECS{Cluster: "shop", Service: "api"}, Checks: []config.Check{{Path: "/a"}}, CheckTimeout: config.Duration(time.Minute),
		}}},
		Stages: f, Tasks: f, Checks: runnerOver(f), Registry: f, Recorder: f, Store: f, Clock: clock.System{}, LocalClock: clock.System{}, Log: slog.New(slog.DiscardHandler),
	}
	return f
}

func stageCall(stage string) trigger.StageCall {
	return trigger.StageCall{ServiceName: trigger.ServiceName{Cluster: "shop", Service: "api"}, Stage: stage, DeploymentID: "abc"}
}

func TestECSAlwaysGetsAnAnswerAndOnlyAHealthyDeploymentPasses(t *testing.T) {
	const pass, fail = trigger.StageSucceeded, trigger.StageFailed
	for name, c := range map[string]struct {
		change func(*fake, *trigger.StageCall)
		want   trigger.StageStatus
		calls  int
	}{
		"healthy":                 {func(*fake, *trigger.StageCall) {}, pass, 1},
		"a check fails":           {func(f *fake, _ *trigger.StageCall) { f.listings = [][]string{{"t1", "bad"}} }, fail, 1},
		"a task is late":          {func(f *fake, _ *trigger.StageCall) { f.listings = [][]string{{"t1"}, {"t1"}, {"t1", "t2"}} }, pass, 3},
		"a task never comes":      {func(f *fake, _ *trigger.StageCall) { f.listings = [][]string{{"t1"}} }, fail, 31},
		"ECS throttles":           {func(f *fake, _ *trigger.StageCall) { f.identify = fails(fault.ErrThrottled, 2) }, pass, 3},
		"ECS denies":              {func(f *fake, _ *trigger.StageCall) { f.identify = fails(fault.ErrDenied, always) }, fail, 1},
		"a panic":                 {func(f *fake, _ *trigger.StageCall) { f.run = panics }, fail, 1},
		"the checks hang":         {func(f *fake, _ *trigger.StageCall) { f.run = hangs }, fail, 1},
		"the table hangs":         {func(f *fake, _ *trigger.StageCall) { f.table = hangs }, pass, 1},
		"an unknown service":      {func(_ *fake, call *trigger.StageCall) { call.Service = "other" }, fail, 1},
		"a broken config":         {func(f *fake, _ *trigger.StageCall) { f.SetupError = errDown }, fail, 1},
		"an ordered rollback":     {func(f *fake, _ *trigger.StageCall) { f.deployment.Rollback, f.run = true, panics }, pass, 1},
		"ECS's rollback, broken":  {func(f *fake, call *trigger.StageCall) { f.SetupError, call.RollingBack = errDown, true }, pass, 1},
		"a stage that isn't ours": {func(f *fake, call *trigger.StageCall) { f.run, call.Stage = panics, "TEST_TRAFFIC_SHIFT" }, pass, 1},
	} {
		t.Run(name, func(t *testing.T) {
			f, call := newECSFake(), stageCall(install.PostScaleUp)
			c.change(f, &call)
			if got, calls := f.stage(t, call); got != c.want || calls != c.calls || got == fail && len(f.reports) != 1 {
				t.Errorf("%s after %d calls, with the reports %+v; want %s after %d", got, calls, f.reports, c.want, c.calls)
			}
		})
	}
}

func TestLaterStagesRepeatTheFirstAnswer(t *testing.T) {
	for want, tasks := range map[trigger.StageStatus][]string{trigger.StageSucceeded: {"t1", "t2"}, trigger.StageFailed: {"t1", "bad"}} {
		f := newECSFake()
		f.listings = [][]string{tasks}
		for _, stage := range []string{install.PostScaleUp, install.PostTestTrafficShift, install.ProductionTrafficShift} {
			if got, _ := f.stage(t, stageCall(stage)); got != want || len(f.checked) != 2 {
				t.Errorf("%s: %s, having checked %v", stage, got, f.checked)
			}
		}
	}
}

func TestChecksThatDeployDidNotAskForAreNotRun(t *testing.T) {
	f := newECSFake()
	if err := f.HandleRequest(t.Context(), trigger.ChecksRequested{Service: "api"}); err != nil || len(f.checked)+len(f.reports) > 0 {
		t.Errorf("checked %v and stored %v: %v", f.checked, f.reports, err)
	}
}
