package hook

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/fault"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/parallel"
	"github.com/cutover/cutover/internal/reason"
	"github.com/cutover/cutover/internal/reason/phrase"
	"github.com/cutover/cutover/internal/smoke"
	"github.com/cutover/cutover/internal/verdict"
)

// TaskFinder finds what there is to check: the tasks of a deployment, or an instance, by its id.
type TaskFinder interface {
	NewTasks(ctx context.Context, service config.Service, via config.CheckVia, id string) (Tasks, error)
}

// Tasks is a deployment's new tasks.
type Tasks struct {
	// Running has a target for each task. Through a listener, they all have its address.
	Running []smoke.Target
	// Wanted is how many there should be.
	Wanted int
	// Health is their target group's health check.
	Health smoke.HealthCheck
	// Containers holds each task's, those that get the traffic first.
	Containers []Container
}

// Checker runs checks until they hold or the context ends.
type Checker interface {
	Run(ctx context.Context, targets []smoke.Target, suite *smoke.Suite) ([]verdict.Result, error)
}

// Secrets fetches a secret's value.
type Secrets interface {
	Secret(ctx context.Context, where config.Secret) (string, error)
}

const (
	findPause = time.Second
	// findTime is short, since CodeDeploy calls the hook only once the tasks run.
	findTime = 30 * time.Second
)

// check passes the report only once every task that is running has passed every check. ECS may
// replace or add tasks meanwhile, so it looks again until it finds none that is unchecked.
func (h *Hook) check(ctx context.Context, service config.Service, when config.When, id string, report *verdict.Report) error {
	secrets, err := h.fetchSecrets(ctx, service, when)
	if err != nil {
		report.Reason = reason.New(reason.NoSecret, "%v", err)
		return nil
	}
	// Slow calls to AWS must not use up the checks' time, so it starts once the tasks are found.
	finding, cancel := context.WithTimeout(ctx, min(time.Duration(service.CheckTimeout), findTime))
	defer cancel()
	tasks, refusal := h.awaitTasks(ctx, finding, service, id)
	checking, cancel := context.WithTimeout(ctx, time.Duration(service.CheckTimeout))
	defer cancel()
	var results []verdict.Result
	defer func() { report.SetResults(results) }()
	checked := map[string]bool{}

	for refusal == nil {
		facts := smoke.Facts{Service: service.Name, DeploymentID: report.DeploymentID, Secrets: secrets}
		facts.ImageTag, facts.ImageDigest = h.releaseImage(ctx, service, tasks.Containers)
		suite, err := smoke.NewSuite(service, when, tasks.Health, facts)
		if err != nil {
			return err
		}
		unchecked := slices.DeleteFunc(slices.Clone(tasks.Running), func(t smoke.Target) bool { return checked[t.ID] })
		if len(unchecked) == 0 {
			report.Passed = true
			report.Reason = reason.New(reason.ChecksPassed, "%s held on %s", phrase.Count(suite.Len(), "check"), phrase.Count(len(tasks.Running), "new "+install.WordsFor(service).Unit))
			return nil
		}
		latest, err := h.Checks.Run(checking, unchecked, suite)
		results = append(results, latest...)
		if err != nil {
			return err
		}
		if failure, found := verdict.FirstFailure(latest); found {
			report.Reason = reason.New(reason.CheckFailed, "%s", failure)
			return nil
		}
		if due := suite.Due(len(unchecked)); len(latest) < max(due, 1) {
			return fmt.Errorf("only %d of %d checks ran", len(latest), due)
		}
		for _, task := range unchecked {
			checked[task.ID] = true
		}
		// This look may outlast check_timeout, so that checks which pass at its end still count.
		tasks, refusal = h.awaitTasks(ctx, checking, service, id)
	}
	report.Reason = *refusal
	return nil
}

func (h *Hook) via(service config.Service) config.CheckVia {
	if !install.MakesRequests(service) {
		return config.ViaTasks
	}
	return install.CheckVia(h.Config.Network != nil, service)
}

// awaitTasks returns the new tasks once they all run the release's image, or says why they don't
// when patience ends. While AWS throttles, it goes on for as long as there is time to answer.
func (h *Hook) awaitTasks(ctx, patience context.Context, service config.Service, id string) (Tasks, *reason.Reason) {
	unit := install.WordsFor(service).Unit
	for {
		tasks, err := h.Tasks.NewTasks(ctx, service, h.via(service), id)
		why := reason.New(reason.NoTasks, "the new %ss could not be checked: %d of %d are running", unit, len(tasks.Running), tasks.Wanted)
		switch {
		case err != nil:
		case tasks.Wanted == 0 && len(tasks.Running) == 0:
			why = reason.New(reason.ScaledToZero, "the service was scaled to zero, so there is no %s to check", unit)
		case len(tasks.Running) >= tasks.Wanted:
			var wrong *reason.Reason
			if wrong, err = h.confirmImages(ctx, service, tasks.Containers); err == nil {
				return tasks, wrong
			}
		}
		if err != nil {
			why = reason.New(reason.NoTasks, "the new %ss could not be checked: %v", unit, err)
		}
		waiting := patience
		if errors.Is(err, fault.ErrThrottled) {
			// That says nothing of the tasks, and a failed release waits for a person.
			waiting = ctx
		}
		if errors.Is(err, fault.ErrDenied) || h.Clock.Sleep(waiting, findPause) != nil {
			return Tasks{}, &why
		}
	}
}

func (h *Hook) fetchSecrets(ctx context.Context, service config.Service, when config.When) (map[string]string, error) {
	names := smoke.SecretsUsed(service, when)
	values := make([]string, len(names))
	err := parallel.Each(names, 8, func(i int, name string) error {
		return h.insist(ctx, func() (err error) { values[i], err = h.Secrets.Secret(ctx, service.Secrets[name]); return err })
	})
	secrets := map[string]string{}
	for i, name := range names {
		secrets[name] = values[i]
	}
	return secrets, err
}
