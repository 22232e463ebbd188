package hook

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/reason"
	"github.com/cutover/cutover/internal/smoke"
	"github.com/cutover/cutover/internal/verdict"
	"github.com/cutover/cutover/shared/config"
)

// TaskFinder finds the tasks that a deployment has started.
type TaskFinder interface {
	NewTasks(ctx context.Context, service config.Service, deploymentID string) (Tasks, error)
}

// Tasks is a deployment's new tasks.
type Tasks struct {
	Running []smoke.Target
	// Wanted is how many there should be.
	Wanted int
	// Health is their target group's health check.
	Health smoke.HealthCheck
}

// Checker runs checks until they hold or the context ends.
type Checker interface {
	Run(ctx context.Context, targets []smoke.Target, checks []smoke.Check) ([]verdict.Result, error)
}

const findPause = time.Second

// check passes the report only once every task that is running has passed every check. ECS may
// replace or add tasks meanwhile, so it looks again until it finds none that is unchecked.
func (h *Hook) check(ctx context.Context, service config.Service, report *verdict.Report) error {
	checking, cancel := context.WithTimeout(ctx, time.Duration(service.CheckTimeout))
	defer cancel()
	var results []verdict.Result
	defer func() { report.SetResults(results) }()
	checked := map[string]bool{}

	for {
		// Finding tasks may outlast check_timeout, so that checks which pass at its end still count.
		tasks, err := h.Tasks.NewTasks(ctx, service, report.DeploymentID)
		if err == nil && len(tasks.Running) < max(tasks.Wanted, 1) {
			err = fmt.Errorf("%d of %d new tasks are running", len(tasks.Running), tasks.Wanted)
		}
		if err != nil {
			if h.Clock.Sleep(checking, findPause) != nil {
				report.Reason = reason.New(reason.NoTasks, "the new tasks could not be checked: %v", err)
				return nil
			}
			continue
		}

		checks, err := smoke.Checks(service.Checks, tasks.Health)
		if err != nil {
			return err
		}
		unchecked := slices.DeleteFunc(slices.Clone(tasks.Running), func(t smoke.Target) bool { return checked[t.ID] })
		if len(unchecked) == 0 {
			report.Passed = true
			report.Reason = reason.New(reason.ChecksPassed, "%s held on %s", count(len(checks), "check"), count(len(tasks.Running), "new task"))
			return nil
		}
		latest, err := h.Checks.Run(checking, unchecked, checks)
		results = append(results, latest...)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(latest, func(r verdict.Result) bool { return !r.Passed }); i >= 0 {
			report.Reason = reason.New(reason.CheckFailed, "%s", latest[i])
			return nil
		}
		if due := len(unchecked) * len(checks); len(latest) < max(due, 1) {
			return fmt.Errorf("only %d of %d checks ran", len(latest), due)
		}
		for _, task := range unchecked {
			checked[task.ID] = true
		}
	}
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
