package hook_test

import (
	"strings"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reason"
)

const second = time.Second

func TestTasksThatComeAndGoOnBothWays(t *testing.T) {
	for name, c := range map[string]struct {
		build func(*fakeDeployment)
		code  reason.Code
		says  string
	}{
		"Spot takes one":           {func(f *fakeDeployment) { f.interrupt(0, second, 40*second, 0) }, reason.ChecksPassed, "held on 2 new tasks"},
		"and none takes its place": {func(f *fakeDeployment) { f.interrupt(0, second, time.Hour, 0) }, reason.ChecksPassed, "held on 1 new task; 1 more had yet to start"},
		"and its replacement is bad": {func(f *fakeDeployment) {
			f.interrupt(0, second, 40*second, 0)
			f.tasks[2].failing = 1
		}, reason.CheckFailed, "status 500"},
		"Spot takes all for good": {func(f *fakeDeployment) { f.interrupt(0, second, time.Hour, 0); f.interrupt(1, second, time.Hour, 0) }, reason.NoTasks, "0 of 2"},
		"Spot takes most for good": {func(f *fakeDeployment) {
			f.tasks = healthy(3)
			f.interrupt(0, second, time.Hour, 0)
			f.interrupt(1, second, time.Hour, 0)
		}, reason.NoTasks, "1 of 3"},
		"one crashes":                {func(f *fakeDeployment) { f.interrupt(0, second, 20*second, 0); f.tasks[0].crashes = true }, reason.TasksFailing, "t0 failed while it was to be checked: it exited"},
		"one crashed while starting": {func(f *fakeDeployment) { f.interrupt(0, -time.Minute, 20*second, 0); f.tasks[0].crashes = true }, reason.ChecksPassed, "2 new tasks"},
		"a third is on its way":      {func(f *fakeDeployment) { f.add(0, time.Minute, 0) }, reason.ChecksPassed, "held on 3 new tasks"},
		"a third never starts":       {func(f *fakeDeployment) { f.add(0, time.Hour, 0) }, reason.NoTasks, "2 of 3"},
		"one breaks while the other warms up": {func(f *fakeDeployment) {
			f.tasks[0].broken, f.tasks[1].warm = func(now time.Duration) bool { return now > 10*second }, time.Minute
		}, reason.CheckFailed, "status 500"},
		"both work for 3 s in every 10": {func(f *fakeDeployment) {
			for i := range f.tasks {
				f.tasks[i].broken = func(now time.Duration) bool { return (now-f.listenerReadyAt())%(10*second) < 7*second }
			}
		}, reason.CheckFailed, "status 500"},
		"one stays unhealthy":      {func(f *fakeDeployment) { f.tasks[1].unhealthy = never }, reason.TasksFailing, "t1 is unhealthy"},
		"one recovers":             {func(f *fakeDeployment) { f.tasks[1].unhealthy = time.Minute }, reason.ChecksPassed, "2 new tasks"},
		"the grace period is long": {func(f *fakeDeployment) { f.grace, f.tasks[0].warm = 300*second, 290*second }, reason.ChecksPassed, "failures"},
		"there is none":            {func(f *fakeDeployment) { f.tasks[0].warm = 290 * second }, reason.CheckFailed, "tries failed"},
	} {
		for way, listener := range map[string]bool{"directly": false, "through the listener": true} {
			t.Run(name+"/"+way, func(t *testing.T) {
				f := &fakeDeployment{tasks: healthy(2), listener: listener}
				c.build(f)
				if got := f.check(t, 1).Reason; got.Code != c.code || !strings.Contains(got.Text, c.says) {
					t.Errorf("the report says %+v, want %s with %q", got, c.code, c.says)
				}
			})
		}
	}
}

func TestTheFailuresOfATaskThatWasTakenAreStillCounted(t *testing.T) {
	f := &fakeDeployment{tasks: healthy(2)}
	f.interrupt(0, second, 20*second, 0)
	report := f.check(t, 1)
	if gone := report.Results[0]; !report.Passed || !gone.Skipped || gone.Failures == 0 || report.Failures != gone.Failures {
		t.Errorf("the report is %+v", report)
	}
}

func TestATaskThatIsTakenAsItsTimeEndsFailsNoRelease(t *testing.T) {
	f := &fakeDeployment{tasks: healthy(2)}
	f.tasks[0].warm = 110 * second
	f.interrupt(0, 121*second, 10*second, 0)
	if report := f.check(t, 1); !report.Passed {
		t.Errorf("the report says %+v", report.Reason)
	}
}

func TestAScaleOutThatNeverComesDoesNotFailARollingUpdate(t *testing.T) {
	f := &fakeDeployment{tasks: healthy(2), rolling: true}
	f.add(0, time.Hour, 0)
	if report := f.check(t, 1); !report.Passed {
		t.Errorf("the report says %+v", report.Reason)
	}
}

func TestTasksThatNeverStopComingDoNotFailAHealthyRelease(t *testing.T) {
	f := &fakeDeployment{tasks: healthy(2)}
	f.tasks[0].warm = time.Minute
	for at := 30 * second; at < time.Hour; at += 30 * second {
		f.add(at, 10*second, time.Minute)
	}
	if report := f.check(t, 1); !report.Passed || !strings.Contains(report.Reason.Text, "more had yet to start or warm up") {
		t.Errorf("the report says %+v", report.Reason)
	}
}

func TestAHealthyReleaseOfFiftyTasksTakesTwoSeconds(t *testing.T) {
	f := &fakeDeployment{tasks: healthy(50)}
	if report := f.check(t, 1); !report.Passed || f.took != 2*second {
		t.Errorf("after %s, the report says %+v", f.took, report.Reason)
	}
}

func TestNothingCountsUntilTheListenerLeadsToTheNewTasks(t *testing.T) {
	version := config.Check{Path: "/version", BodyContains: "${image.digest}"}
	echo := config.Check{Path: "/version?is=${image.digest}", BodyContains: "${image.digest}"}
	for name, c := range map[string]struct {
		check     config.Check
		oldDigest string
		took      time.Duration
	}{
		"any answer could be an old task's": {config.Check{Path: "/"}, "sha256:old", 37 * second},
		"the answer proves the new image":   {version, "sha256:old", 9750 * time.Millisecond},
		"the old tasks have the same image": {version, "sha256:new", 37 * second},
		"an old task could echo the digest": {echo, "sha256:old", 37 * second},
	} {
		t.Run(name, func(t *testing.T) {
			f := &fakeDeployment{tasks: healthy(2), listener: true, lag: 5 * second, oldDigest: c.oldDigest, checks: []config.Check{c.check}}
			short := func(s *config.Service) { s.CheckTimeout = config.Duration(3 * second) }
			if report := f.check(t, 1, short); !report.Passed || report.Failures > 0 || f.took != c.took {
				t.Errorf("after %s, the report is %+v; want a pass after %s", f.took, report, c.took)
			}
			f.lag, f.tasks[0].failing, f.tasks[1].failing = 30*second, 1, 1
			if report := f.check(t, 1, short); report.Passed {
				t.Error("a broken image passed")
			}
		})
	}
}

func TestEveryCheckMeetsEveryTaskBehindAListenerThatGoesRoundInTurn(t *testing.T) {
	for bad := range 4 {
		f := &fakeDeployment{tasks: healthy(4), listener: true, roundRobin: true, checks: []config.Check{{Path: "/a"}, {Path: "/b"}}}
		f.tasks[bad].failing, f.tasks[bad].onlyAt = 1, "/b"
		if f.check(t, 1).Passed {
			t.Errorf("task %d fails /b, and passed", bad)
		}
	}
}

func TestATaskThatTheListenerPassesOverIsWaitedFor(t *testing.T) {
	f := &fakeDeployment{tasks: healthy(2), listener: true}
	f.tasks[1].unrouted, f.tasks[1].failing = time.Minute, 1
	if got := f.check(t, 1).Reason; got.Code != reason.CheckFailed {
		t.Errorf("the report says %+v", got)
	}
}
