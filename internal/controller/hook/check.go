package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/smoke"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/parallel"
	"github.com/cutover/cutover/internal/lib/phrase"
)

// Secrets fetches a secret's value.
type Secrets interface {
	Secret(ctx context.Context, where config.Secret) (string, error)
}

// listPause is the time between two listings of the tasks while the checks run.
const listPause = 5 * time.Second

// errNothingToCheck says that the task or instance was removed before its checks ended. That neither passes nor fails the
// release.
var errNothingToCheck = errors.New("there is nothing left to check")

// session runs one deployment's checks before or after the shift, from the first listing of its tasks to the result.
type session struct {
	*Hook
	service config.Service
	when    config.When
	// id is the deployment id or instance id that is passed to the TaskFinder.
	id        string
	variables smoke.Variables

	// The first listing gives the grace period and the listener lag, which set the timeout and the deadline.
	began, deadline      time.Time
	timeout, listenerLag time.Duration
	listed               bool
	// allStartedAt is when the newest task of the first listing started.
	allStartedAt time.Time
	// listenerReadyAt is when the test listener is certain to route to the new tasks.
	listenerReadyAt time.Time

	tasks Tasks
	// running holds the tasks that some listing showed as running, and that are not known to have stopped.
	running map[string]bool
	// reachedDesired is set once the running count has reached the desired count.
	reachedDesired bool

	suite *smoke.Suite
	run   *smoke.Run
	// probeErr is the last failure to invoke the probe. After such a failure, time may run out through no fault of the tasks.
	probeErr error
}

// check runs the checks and fills in the report. The report passes only once every running task has passed every check several
// times in a row.
func (h *Hook) check(ctx context.Context, service config.Service, when config.When, id string, report *checkreport.Report) error {
	ctx, err := h.asService(ctx, service)
	if err != nil {
		// That is no fault of the release, which is tried again.
		report.Reason = reason.New(reason.ProbeUnreachable, "%.500s", err)
		return nil
	}
	s := &session{Hook: h, service: service, when: when, id: id, began: h.LocalClock.Now(), running: map[string]bool{}}
	s.setDeadline(ctx, reachability.Setup{})
	secrets, err := h.fetchSecrets(ctx, service, when)
	if err != nil {
		report.Reason = reason.New(reason.NoSecret, "%v", err)
		return nil
	}
	s.variables = smoke.Variables{Service: service.Name, DeploymentID: report.DeploymentID, Secrets: secrets}
	report.Reason, err = s.evaluate(ctx)
	report.Passed = err == nil && report.Reason.Code == reason.ChecksPassed
	if s.run != nil {
		report.SentBy = cmp.Or(s.run.Probe(), checkreport.ByHook)
		report.SetResults(s.run.Results())
	}
	return err
}

// setDeadline sets the session's time limits. It keeps some of the invocation's time for a last listing of the tasks.
func (s *session) setDeadline(ctx context.Context, setup reachability.Setup) {
	s.timeout, s.listenerLag = install.CheckTimeout(s.service, setup.GracePeriod), setup.Lag(s.when)
	s.deadline = s.began.Add(install.MaxCheckTime(s.service, setup.GracePeriod, s.listenerLag))
	if deadline, ok := ctx.Deadline(); ok {
		left := time.Until(deadline)
		s.deadline = earliest(s.deadline, s.LocalClock.Now().Add(left-min(left/10, listPause)))
	}
}

func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }

func (s *session) timeIsUp(ctx context.Context) bool {
	return ctx.Err() != nil || !s.LocalClock.Now().Before(s.deadline)
}

// evaluate alternates between listing the tasks and checking them. A result counts only if a later listing confirms it: a task
// that failed may have had a Spot interruption, and an unchecked task may have started.
func (s *session) evaluate(ctx context.Context) (reason.Reason, error) {
	for relisted := false; ; {
		if gaveUp, err := s.awaitTasks(ctx); err != nil || gaveUp != nil {
			return s.gaveUpReason(gaveUp), err
		}
		s.run.Track(s.tasks.Running)
		late := 0
		if s.timeIsUp(ctx) {
			late = s.run.DropLateTasks()
		}
		switch state := s.run.State(); {
		case state == smoke.Passed:
			return s.passReason(late), nil
		case state == smoke.Failed && !relisted && !s.timeIsUp(ctx) && s.failedCheckHadPassed():
			// ECS lists a task as running for some seconds after it was stopped, so wait and list the tasks again.
			relisted = true
			_ = s.LocalClock.Sleep(ctx, listPause) // If time runs out, the failure stands.
			continue
		case state == smoke.Failed || s.timeIsUp(ctx):
			return s.failReason(), nil
		}
		if err := s.runRounds(ctx); errors.Is(err, smoke.ErrNoProbe) {
			// Lambda refuses every call to an inactive function until it has restored the function's network interface.
			s.probeErr = err
			s.Log.InfoContext(ctx, "waiting, as "+err.Error(), "service", s.service.Name)
			_ = s.LocalClock.Sleep(ctx, min(listPause, s.deadline.Sub(s.LocalClock.Now()))) // The next iteration sees whether time is up.
		} else if err != nil {
			return reason.Reason{}, err
		}
	}
}

// failedCheckHadPassed reports whether the check that failed had passed on the same task before.
func (s *session) failedCheckHadPassed() bool {
	failure, _ := checkreport.FirstFailure(s.run.Results())
	return failure.Tries > failure.Failures
}

// runRounds runs rounds of checks until there is a result, or it is time to list the tasks again.
func (s *session) runRounds(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.deadline.Sub(s.LocalClock.Now()))
	defer cancel()
	for relist := s.LocalClock.Now().Add(listPause); s.run.State() == smoke.Pending && !s.timeIsUp(ctx); {
		due := earliest(s.run.Due(), s.deadline)
		if wait := due.Sub(s.LocalClock.Now()); wait > 0 && s.LocalClock.Sleep(ctx, wait) != nil || s.LocalClock.Now().After(relist) || s.timeIsUp(ctx) {
			break
		}
		if err := s.run.Step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) passReason(late int) reason.Reason {
	unit := "new " + release.WordsFor(s.service).Unit
	text := fmt.Sprintf("%s held on %s", phrase.Count(s.suite.Len(), "check"), phrase.Count(len(s.tasks.Running)-late, unit))
	if missing := s.tasks.Desired - len(s.tasks.Running) + late; missing > 0 {
		text += fmt.Sprintf("; %d more had yet to start or warm up", missing)
	}
	var counted checkreport.Report
	if counted.SetResults(s.run.Results()); counted.Failures > 0 {
		text += fmt.Sprintf(", after %s", phrase.Count(counted.Failures, "failure"))
	}
	return reason.New(reason.ChecksPassed, "%s", text)
}

func (s *session) failReason() reason.Reason {
	if s.probeErr != nil && s.run.State() != smoke.Failed {
		return reason.New(reason.ProbeUnreachable, "%.500s", s.probeErr)
	}
	failure, _ := checkreport.FirstFailure(s.run.Results())
	if s.run.Misrouted() {
		return reason.New(reason.ChecksCannotReach, "%s", failure)
	}
	return reason.New(reason.CheckFailed, "%s", failure)
}

// gaveUpReason returns the reason to report when awaitTasks has stopped. If a check had already failed, that failure explains
// more than a later failure to list the tasks.
func (s *session) gaveUpReason(gaveUp *reason.Reason) reason.Reason {
	switch {
	case gaveUp == nil:
		return reason.Reason{}
	case gaveUp.Code == reason.NoTasks && s.run != nil && s.run.State() == smoke.Failed:
		return s.failReason()
	}
	return *gaveUp
}

func (h *Hook) via(service config.Service) config.CheckVia {
	if reachability.ThroughListener(service, h.Config.NetworkOf(service) != nil) {
		return config.ViaTestListener
	}
	return config.ViaTasks
}

func (h *Hook) fetchSecrets(ctx context.Context, service config.Service, when config.When) (map[string]string, error) {
	names := service.SecretsOn(when)
	values := make([]string, len(names))
	err := parallel.Each(names, 8, func(i int, name string) error {
		return h.withRetries(ctx, func() (err error) { values[i], err = h.Secrets.Secret(ctx, service.Secrets[name]); return err })
	})
	secrets := map[string]string{}
	for i, name := range names {
		secrets[name] = values[i]
	}
	return secrets, err
}
