package chaos

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
)

const crashText = "app exited with code 1"

// crashedTask is described as stopped only some time after its event has left, and listed later still.
type crashedTask struct {
	id                string
	of                *deployment
	described, listed moment
}

// crashTask has one of a deployment's tasks exit, and returns how many have.
func (w *world) crashTask(d *deployment) (count int) {
	task := crashedTask{id: fmt.Sprint("task-", len(w.crashed)), of: d, described: w.now + w.between(0, 2*time.Second)}
	task.listed = task.described + w.between(0, 20*time.Second)
	w.crashed = append(w.crashed, task)
	w.reach("stop event")
	w.deliver(func() { w.look(trigger.TaskStop{ServiceName: ecsName, Task: task.id}, lambdaRetries, nil) })
	return len(slices.DeleteFunc(slices.Clone(w.crashed), func(other crashedTask) bool { return other.of != d }))
}

// crashLoop stands for a platform that gives up by itself only long after cutover should have.
func (w *world) crashLoop(d *deployment, runs func() bool, giveUp func()) {
	w.after(w.between(3*time.Second, 12*time.Second), func() {
		switch {
		case !runs():
		case w.crashTask(d) >= 8:
			giveUp()
		default:
			w.crashLoop(d, runs, giveUp)
		}
	})
}

// withCrashes fills in what ECS shows of a deployment's crashes.
func (t *taskTarget) withCrashes(launch release.TaskStartup, d *deployment) *release.TaskStartup {
	for _, task := range t.w.crashed {
		named := slices.Contains(t.suspects, task.id)
		if named && t.w.now < task.described {
			t.w.reach("stop that ECS doesn't show yet")
			launch.StopUnconfirmed = true
		}
		if task.of == d && t.shows(task) {
			launch.Failures, launch.Failed, launch.LastFailure = launch.Failures+1, append(launch.Failed, task.id), crashText
		}
	}
	return &launch
}

func (t *taskTarget) shows(task crashedTask) bool {
	return t.w.now >= task.listed || t.w.now >= task.described && slices.Contains(t.suspects, task.id)
}

func (t *taskTarget) LastCrash(ctx context.Context, revision string, since time.Time) (last string, err error) {
	err = t.w.read(ctx, "LastCrash", func() {
		if slices.ContainsFunc(t.w.crashed, func(task crashedTask) bool {
			return (revision == "" || task.of.revision == revisionNumber(revision)) && !epoch.Add(task.of.created).Before(since) && t.shows(task)
		}) {
			last = crashText
		}
	})
	if err != nil {
		return "", err
	}
	return last, nil
}

// checkCrashes holds a decision that is being stored against the release that was current until then.
func (w *world) checkCrashes(before *release.Release, decision release.Decision) {
	for _, ended := range decision.Ended {
		if before == nil || ended.Number != before.Number || ended.Outcome != release.Failed {
			continue
		}
		told := strings.Contains(ended.Reason.Text, crashText)
		if told && ended.Cause != reason.TasksFailing {
			w.reach("crash kept though another stopped it")
		}
		crashed := slices.ContainsFunc(w.crashed, func(task crashedTask) bool { return !epoch.Add(task.of.created).Before(ended.ClaimedAt) })
		if before.Crashes.Last != "" && !told || told && !crashed {
			w.problems = append(w.problems, "the reason is wrong about the crashes: "+ended.Reason.Text)
		}
	}
}
