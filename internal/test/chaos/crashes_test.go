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

// crashedTask is a task that exited. DescribeTasks shows it as stopped some time after its event was sent, and ListTasks later
// still.
type crashedTask struct {
	id                string
	deployment        *deployment
	described, listed moment
}

// crashTask makes one of a deployment's tasks exit, and returns how many of them have exited.
func (w *world) crashTask(d *deployment) (count int) {
	task := crashedTask{id: fmt.Sprint("task-", len(w.crashed)), deployment: d, described: w.now + w.between(0, 2*time.Second)}
	task.listed = task.described + w.between(0, 20*time.Second)
	w.crashed = append(w.crashed, task)
	w.reach("stop event")
	w.deliver(func() { w.invokeDeploy(trigger.TaskStop{ServiceName: ecsName, Task: task.id}, lambdaRetries, nil) })
	return len(slices.DeleteFunc(slices.Clone(w.crashed), func(other crashedTask) bool { return other.deployment != d }))
}

// crashLoop crashes tasks until the deployment ends. The platform gives up by itself only long after cutover should have
// stopped it.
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

// withCrashes adds the deployment's crashes that ECS shows by now.
func (t *ecsWorkload) withCrashes(startup release.TaskStartup, d *deployment) *release.TaskStartup {
	for _, task := range t.w.crashed {
		named := slices.Contains(t.stoppedTasks, task.id)
		if named && t.w.now < task.described {
			t.w.reach("stop that ECS doesn't show yet")
			startup.StopUnconfirmed = true
		}
		if task.deployment == d && t.showsStop(task) {
			startup.Failures, startup.Failed, startup.LastFailure = startup.Failures+1, append(startup.Failed, task.id), crashText
		}
	}
	return &startup
}

func (t *ecsWorkload) showsStop(task crashedTask) bool {
	return t.w.now >= task.listed || t.w.now >= task.described && slices.Contains(t.stoppedTasks, task.id)
}

func (t *ecsWorkload) LastCrash(ctx context.Context, revision string, since time.Time) (last string, err error) {
	err = t.w.call(ctx, "LastCrash", func() {
		if slices.ContainsFunc(t.w.crashed, func(task crashedTask) bool {
			return (revision == "" || task.deployment.revision == revisionNumber(revision)) && !epoch.Add(task.deployment.created).Before(since) && t.showsStop(task)
		}) {
			last = crashText
		}
	})
	if err != nil {
		return "", err
	}
	return last, nil
}

// checkCrashes checks that a failed release's reason mentions a crash if cutover had seen one, and only if there was one.
// before is the release that was current until this decision.
func (w *world) checkCrashes(before *release.Release, decision release.Decision) {
	for _, ended := range decision.Ended {
		if before == nil || ended.Number != before.Number || ended.Outcome != release.Failed {
			continue
		}
		mentionsCrash := strings.Contains(ended.Reason.Text, crashText)
		if mentionsCrash && ended.Cause != reason.TasksFailing {
			w.reach("crash kept though another stopped it")
		}
		crashed := slices.ContainsFunc(w.crashed, func(task crashedTask) bool { return !epoch.Add(task.deployment.created).Before(ended.ClaimedAt) })
		if before.Crashes.Last != "" && !mentionsCrash || mentionsCrash && !crashed {
			w.problems = append(w.problems, "the reason is wrong about the crashes: "+ended.Reason.Text)
		}
	}
}
