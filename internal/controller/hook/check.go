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

// errWithdrawn says that what was to be checked has been taken away, which is no verdict on the release.
var errWithdrawn = errors.New("there is nothing left to check")

// session is one side's checks of one deployment, from the first listing of its tasks to the verdict.
type session struct {
	*Hook
	service config.Service
	side    config.When
	// id is what the TaskFinder knows the tasks by.
	id    string
	facts smoke.Variables

	// The first listing sets the grace period and the lag, and with them the timeout and the end.
	began, end   time.Time
	timeout, lag time.Duration
	listed       bool
	// upSince is when the tasks of that listing had all started.
	upSince time.Time
	// settled is when the test listener surely leads to the new tasks.
	settled time.Time

	tasks Tasks
	// running holds the tasks that ran at some listing, and are not known to have stopped.
	running map[string]bool
	// wasFull is set once as many tasks have run as were wanted.
	wasFull bool

	suite *smoke.Suite
	run   *smoke.Run
	// noProbe is the last failure to reach the probe. After one, the time may run out through no fault of the tasks.
	noProbe error
}

// check passes the report only once every task that runs has passed every check, steadily.
func (h *Hook) check(ctx context.Context, service config.Service, when config.When, id string, report *checkreport.Report) error {
	s := &session{Hook: h, service: service, side: when, id: id, began: h.LocalClock.Now(), running: map[string]bool{}}
	s.allowTime(ctx, reachability.Setup{})
	secrets, err := h.fetchSecrets(ctx, service, when)
	if err != nil {
		report.Reason = reason.New(reason.NoSecret, "%v", err)
		return nil
	}
	s.facts = smoke.Variables{Service: service.Name, DeploymentID: report.DeploymentID, Secrets: secrets}
	report.Reason, err = s.judge(ctx)
	report.Passed = err == nil && report.Reason.Code == reason.ChecksPassed
	if s.run != nil {
		report.SentBy = cmp.Or(s.run.Probe(), checkreport.ByHook)
		report.SetResults(s.run.Results())
	}
	return err
}

// allowTime keeps some of the invocation's time for a last listing.
func (s *session) allowTime(ctx context.Context, setup reachability.Setup) {
	s.timeout, s.lag = install.CheckTimeout(s.service, setup.GracePeriod), setup.Lag(s.side)
	s.end = s.began.Add(install.MaxCheckTime(s.service, setup.GracePeriod, s.lag))
	if deadline, ok := ctx.Deadline(); ok {
		left := time.Until(deadline)
		s.end = earliest(s.end, s.LocalClock.Now().Add(left-min(left/10, listPause)))
	}
}

func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }

func (s *session) over(ctx context.Context) bool {
	return ctx.Err() != nil || !s.LocalClock.Now().Before(s.end)
}

// judge lists the tasks and checks them by turns. A verdict stands only if a listing made after it still bears it
// out: a task that failed may have been taken by Spot, and one that nobody has checked may have started.
func (s *session) judge(ctx context.Context) (reason.Reason, error) {
	for doubted := false; ; {
		if refusal, err := s.awaitTasks(ctx); err != nil || refusal != nil {
			return s.explain(refusal), err
		}
		s.run.Track(s.tasks.Running)
		late := 0
		if s.over(ctx) {
			late = s.run.LeaveOut()
		}
		switch state := s.run.State(); {
		case state == smoke.Passed:
			return s.passed(late), nil
		case state == smoke.Failed && !doubted && !s.over(ctx) && s.hadAnswered():
			// ECS lists a task as running for some seconds after it has been taken.
			doubted = true
			_ = s.LocalClock.Sleep(ctx, listPause) // If time runs out, the failure stands.
			continue
		case state == smoke.Failed || s.over(ctx):
			return s.failed(), nil
		}
		if err := s.checkAWhile(ctx); errors.Is(err, smoke.ErrNoProbe) {
			// An inactive function refuses every call until Lambda has given it its network again.
			s.noProbe = err
			s.Log.InfoContext(ctx, "waiting, as "+err.Error(), "service", s.service.Name)
			_ = s.LocalClock.Sleep(ctx, min(listPause, s.end.Sub(s.LocalClock.Now()))) // The next turn sees whether time is up.
		} else if err != nil {
			return reason.Reason{}, err
		}
	}
}

// hadAnswered reports whether the check that failed had held on that task before.
func (s *session) hadAnswered() bool {
	failure, _ := checkreport.FirstFailure(s.run.Results())
	return failure.Tries > failure.Failures
}

// checkAWhile makes rounds until there is a verdict, or it is time to list the tasks again.
func (s *session) checkAWhile(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.end.Sub(s.LocalClock.Now()))
	defer cancel()
	for relist := s.LocalClock.Now().Add(listPause); s.run.State() == smoke.Pending && !s.over(ctx); {
		due := earliest(s.run.Due(), s.end)
		if wait := due.Sub(s.LocalClock.Now()); wait > 0 && s.LocalClock.Sleep(ctx, wait) != nil || s.LocalClock.Now().After(relist) || s.over(ctx) {
			break
		}
		if err := s.run.Step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) passed(late int) reason.Reason {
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

func (s *session) failed() reason.Reason {
	if s.noProbe != nil && s.run.State() != smoke.Failed {
		return reason.New(reason.ProbeUnreachable, "%.500s", s.noProbe)
	}
	failure, _ := checkreport.FirstFailure(s.run.Results())
	if s.run.Misrouted() {
		return reason.New(reason.ChecksCannotReach, "%s", failure)
	}
	return reason.New(reason.CheckFailed, "%s", failure)
}

// explain prefers a failed check to the news that the tasks could not be listed after it.
func (s *session) explain(refusal *reason.Reason) reason.Reason {
	switch {
	case refusal == nil:
		return reason.Reason{}
	case refusal.Code == reason.NoTasks && s.run != nil && s.run.State() == smoke.Failed:
		return s.failed()
	}
	return *refusal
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
