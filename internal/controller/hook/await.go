package hook

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/controller/smoke"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/fault"
)

const (
	// consistencyWait is how long AWS may return stale or missing data after a change.
	consistencyWait = 30 * time.Second
	// untilDeadline is the maxWait for a condition that is not the release's fault.
	untilDeadline = time.Duration(math.MaxInt64)
)

// notReady says why the tasks can't be checked now. It fails the release once it has lasted for maxWait.
type notReady struct {
	why     reason.Reason
	maxWait time.Duration
}

func notReadyFor(maxWait time.Duration, code reason.Code, format string, args ...any) *notReady {
	return &notReady{reason.New(code, format, args...), maxWait}
}

// awaitTasks polls the tasks until they are ready to be checked. If it gives up, it returns the reason.
func (s *session) awaitTasks(ctx context.Context) (*reason.Reason, error) {
	var (
		last  *notReady
		since time.Time
	)
	for {
		found, err := s.pollTasks(ctx)
		if err != nil {
			return nil, err
		}
		now := s.LocalClock.Now()
		if found == nil {
			if last != nil {
				s.run.RestartListenerStreak()
			}
			return nil, nil
		}
		if last == nil || last.why.Code != found.why.Code || last.maxWait != found.maxWait {
			since = now
		}
		waited := now.Sub(since)
		pause := min(max(waited/4, time.Second), listPause, s.deadline.Sub(now))
		if last = found; waited >= found.maxWait || s.timeIsUp(ctx) || s.LocalClock.Sleep(ctx, pause) != nil {
			return &found.why, nil
		}
	}
}

// pollTasks reads the tasks once, and returns nil if they are ready. The first time that they are, it starts the run.
func (s *session) pollTasks(ctx context.Context) (*notReady, error) {
	tasks, err := s.Tasks.NewTasks(ctx, s.service, s.via(s.service), s.id)
	if err != nil {
		return s.readFailed(err), nil
	}
	if tasks.NothingToCheck != "" {
		return nil, fmt.Errorf("%w: %s", errNothingToCheck, tasks.NothingToCheck)
	}
	tasks.Setup.Service, tasks.Setup.HasNetwork = s.service, s.Config.NetworkOf(s.service) != nil
	if s.tasks = tasks; !s.listed {
		s.listed, s.allStartedAt = true, tasks.LastStarted
		s.setDeadline(ctx, tasks.Setup)
	}
	if found := s.lostTasks(); found != nil {
		return found, nil
	}
	if _, problem := tasks.Setup.PlanCalls(s.when); problem != nil && tasks.Desired > 0 {
		// The wait for the load balancer's nodes starts only once the listener's rules are correct.
		s.listenerReadyAt = time.Time{}
		return &notReady{problem.Reason(), min(s.timeout, consistencyWait)}, nil
	}
	if s.listenerReadyAt.IsZero() {
		s.listenerReadyAt = s.LocalClock.Now().Add(s.listenerLag)
	}
	if found := s.missingTasks(); found != nil {
		return found, nil
	}
	switch wrong, err := s.findWrongImage(ctx, s.service, tasks.Containers); {
	case err != nil:
		return s.readFailed(err), nil
	case wrong != nil:
		return &notReady{why: *wrong}, nil
	case tasks.Unhealthy != "":
		// Within the health check grace period, an unhealthy task may still recover.
		return notReadyFor(s.listenerLag+s.timeout, reason.TasksFailing, "%.500s", tasks.Unhealthy), nil
	case tasks.NotYetRouted != "":
		return notReadyFor(untilDeadline, reason.NoTasks, "the test listener does not lead to every new task: %s", tasks.NotYetRouted), nil
	}
	return nil, s.startRun(ctx)
}

func (s *session) startRun(ctx context.Context) (err error) {
	if s.run != nil {
		return nil
	}
	s.variables.ImageTag, s.variables.ImageDigest = s.releaseImage(ctx, s.service, s.tasks.Containers)
	if s.listenerLag > 0 {
		s.variables.OnlyNew = s.newOnlyVariables(ctx, s.service, s.tasks, s.variables.ImageTag)
	}
	if s.suite, err = smoke.NewSuite(s.tasks.Setup, s.when, s.variables); err == nil {
		if s.run = s.Checks.Start(s.suite, s.timeout, s.listenerReadyAt); s.Probe != "" && s.tasks.Setup.HasNetwork {
			s.run.SendFrom(install.NetworkProbeFunction(s.Probe, s.service.Network))
		}
	}
	return err
}

func (s *session) readFailed(err error) *notReady {
	maxWait := min(s.timeout, consistencyWait)
	if errors.Is(err, fault.ErrDenied) {
		maxWait = 0
	} else if errors.Is(err, fault.ErrThrottled) || s.listed {
		// This error says nothing about the tasks, so keep trying: a failed release needs a person to restart it.
		maxWait = untilDeadline
	}
	return notReadyFor(maxWait, reason.NoTasks, "the new %ss could not be checked: %v", release.WordsFor(s.service).Unit, err)
}

// lostTasks reports a task that has crashed, or that is no longer listed although AWS gives no stop reason.
func (s *session) lostTasks() *notReady {
	unit := release.WordsFor(s.service).Unit
	if crash := s.tasks.crashSince(s.allStartedAt); crash != nil {
		return notReadyFor(0, reason.TasksFailing, "the new %s %s failed while it was to be checked: %.500s", unit, crash.ID, crash.Why)
	}
	for _, target := range s.tasks.Running {
		s.running[target.ID] = true
	}
	for _, stopped := range s.tasks.Stopped {
		delete(s.running, stopped.ID)
	}
	for _, id := range slices.Sorted(maps.Keys(s.running)) {
		if !s.tasks.accountsFor(id) {
			return notReadyFor(consistencyWait, reason.NoTasks, "the new %s %s no longer runs, and AWS does not say why", unit, id)
		}
	}
	return nil
}

// missingTasks waits, until the timeout, for the tasks that have yet to start. After that it lets the checks go on without them
// if the image is not the cause: a Spot interruption or a scale-out, for example.
func (s *session) missingTasks() *notReady {
	unit := release.WordsFor(s.service).Unit
	running, wanted := len(s.tasks.Running), s.tasks.Desired
	if wanted == 0 && running == 0 {
		return notReadyFor(min(s.timeout, consistencyWait), reason.ScaledToZero, "the service was scaled to zero, so there is no %s to check", unit)
	}
	if running >= wanted {
		s.reachedDesired = true
		return nil
	}
	inPlace := s.tasks.Setup.InPlace && running > 0
	excused := s.reachedDesired || inPlace || wanted-running <= s.tasks.countInterrupted()
	maxWait := untilDeadline
	switch {
	case s.LocalClock.Now().Before(s.began.Add(s.listenerLag + s.timeout)):
	case !excused:
		maxWait = 0
	case inPlace || 2*running >= wanted:
		// With fewer than half of the tasks, the shift would probably overload them.
		return nil
	}
	return notReadyFor(maxWait, reason.NoTasks, "the new %ss could not be checked: %d of %d are running", unit, running, wanted)
}
