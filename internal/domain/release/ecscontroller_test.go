package release

import (
	"slices"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/shared/event"
)

func rollsOutV2(t *testing.T, checks ...config.Check) *world {
	w := installed(t)
	w.service.Checks = checks
	w.expectStart(w.push("v2"), pinned("v2"))
	w.newest().Checks = ChecksOnRequest
	return w
}

func TestAfterAnEarlySuccessChecksWaitALimitedTimeForTheRemainingTasks(t *testing.T) {
	w := rollsOutV2(t, config.Check{Path: "/"})
	w.succeed()
	w.newest().TasksPending = true
	if w.expectStatus(nil, reason.Deploying).Action != nil {
		t.Error("the checks were asked for while tasks were missing")
	}
	w.now = w.now.Add(elasticCapacityWait)
	if w.expectStatus(nil, reason.Deploying).Action != (RequestChecks{}) {
		t.Error("the tasks that do run are never checked")
	}
}

func TestFailingTasksAreRolledBackThoughTheirUpdateSucceededBeforeTheStop(t *testing.T) {
	w := rollsOutV2(t)
	w.state.Current.Stopping = new(reason.New(reason.TasksFailing, "they exit"))
	w.succeed()
	w.expectClaim(nil, pinned("v1"))
	if len(w.ended) != 1 || w.ended[0].Outcome != Failed {
		t.Errorf("the history is %+v", w.ended)
	}
}

func TestAPauseIsAnnouncedOnceAndIsNoSlowStart(t *testing.T) {
	w := rollsOutV2(t)
	reconcile := func(startup TaskStartup) {
		w.progress = Progress{Startup: &startup}
		w.reconcile(nil)
	}
	announced := func(want ...event.State) {
		t.Helper()
		var got []event.State
		for _, notice := range w.state.Outbox {
			got = append(got, notice.Event.State)
		}
		if !slices.Equal(got, want) {
			t.Errorf("the events are %v, want %v", got, want)
		}
	}
	w.newest().Pause = "someone must say so"
	reconcile(TaskStartup{Desired: 2})
	w.push("v3")
	w.now = w.now.Add(24 * time.Hour)
	reconcile(TaskStartup{Desired: 2})
	if w.state.Status.Code != reason.Paused {
		t.Errorf("the status is %v", w.state.Status)
	}

	w.newest().Pause = ""
	resumed := TaskStartup{Desired: 2, Resumed: w.now}
	reconcile(resumed)
	announced(event.Started, event.AwaitingApproval)
	w.now = w.now.Add(slowStartAfter)
	reconcile(resumed)
	announced(event.Started, event.AwaitingApproval, event.Stuck)
}
