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
	// findTime is how long AWS's answers may stay wrong or missing. They soon catch up with a change.
	findTime = 30 * time.Second
	// whileTimeLasts is the patience for what says nothing against the release.
	whileTimeLasts = time.Duration(math.MaxInt64)
)

// obstacle is why the tasks can't be checked now. It fails the release once it has lasted for its patience.
type obstacle struct {
	why      reason.Reason
	patience time.Duration
}

func lasting(patience time.Duration, code reason.Code, format string, args ...any) *obstacle {
	return &obstacle{reason.New(code, format, args...), patience}
}

// awaitTasks lists the tasks until they are ready to be checked, or says why they won't be.
func (s *session) awaitTasks(ctx context.Context) (*reason.Reason, error) {
	var (
		last  *obstacle
		since time.Time
	)
	for {
		found, err := s.list(ctx)
		if err != nil {
			return nil, err
		}
		now := s.LocalClock.Now()
		if found == nil {
			if last != nil {
				s.run.Resample()
			}
			return nil, nil
		}
		if last == nil || last.why.Code != found.why.Code || last.patience != found.patience {
			since = now
		}
		waited := now.Sub(since)
		pause := min(max(waited/4, time.Second), listPause, s.end.Sub(now))
		if last = found; waited >= found.patience || s.over(ctx) || s.LocalClock.Sleep(ctx, pause) != nil {
			return &found.why, nil
		}
	}
}

// list reads the tasks once. It begins the run the first time that they are ready.
func (s *session) list(ctx context.Context) (*obstacle, error) {
	tasks, err := s.Tasks.NewTasks(ctx, s.service, s.via(s.service), s.id)
	if err != nil {
		return s.unreadable(err), nil
	}
	if tasks.NothingToCheck != "" {
		return nil, fmt.Errorf("%w: %s", errWithdrawn, tasks.NothingToCheck)
	}
	tasks.Setup.Service, tasks.Setup.HasNetwork = s.service, s.Config.NetworkOf(s.service) != nil
	if s.tasks = tasks; !s.listed {
		s.listed, s.upSince = true, tasks.LastStarted
		s.allowTime(ctx, tasks.Setup)
	}
	if found := s.departures(); found != nil {
		return found, nil
	}
	if _, problem := tasks.Setup.PlanCall(s.side); problem != nil && tasks.Desired > 0 {
		// The wait for the load balancer's nodes can begin only when its rules are right.
		s.settled = time.Time{}
		return &obstacle{problem.Reason(), min(s.timeout, findTime)}, nil
	}
	if s.settled.IsZero() {
		s.settled = s.LocalClock.Now().Add(s.lag)
	}
	if found := s.shortfall(); found != nil {
		return found, nil
	}
	switch wrong, err := s.confirmImages(ctx, s.service, tasks.Containers); {
	case err != nil:
		return s.unreadable(err), nil
	case wrong != nil:
		return &obstacle{why: *wrong}, nil
	case tasks.Unhealthy != "":
		// Within its grace period, a task may be unhealthy and recover.
		return lasting(s.lag+s.timeout, reason.TasksFailing, "%.500s", tasks.Unhealthy), nil
	case tasks.NotYetRouted != "":
		return lasting(whileTimeLasts, reason.NoTasks, "the test listener does not lead to every new task: %s", tasks.NotYetRouted), nil
	}
	return nil, s.begin(ctx)
}

func (s *session) begin(ctx context.Context) (err error) {
	if s.run != nil {
		return nil
	}
	s.facts.ImageTag, s.facts.ImageDigest = s.releaseImage(ctx, s.service, s.tasks.Containers)
	if s.lag > 0 {
		s.facts.OnlyNew = s.onlyNew(ctx, s.service, s.tasks, s.facts.ImageTag)
	}
	if s.suite, err = smoke.NewSuite(s.tasks.Setup, s.side, s.facts); err == nil {
		if s.run = s.Checks.Start(s.suite, s.timeout, s.settled); s.Probe != "" && s.tasks.Setup.HasNetwork {
			s.run.SendFrom(install.NetworkProbeFunction(s.Probe, s.service.Network))
		}
	}
	return err
}

func (s *session) unreadable(err error) *obstacle {
	patience := min(s.timeout, findTime)
	if errors.Is(err, fault.ErrDenied) {
		patience = 0
	} else if errors.Is(err, fault.ErrThrottled) || s.listed {
		// That says nothing of the tasks, and a failed release waits for a person.
		patience = whileTimeLasts
	}
	return lasting(patience, reason.NoTasks, "the new %ss could not be checked: %v", release.WordsFor(s.service).Unit, err)
}

// departures is for a task that has crashed, or has gone without the platform having said why.
func (s *session) departures() *obstacle {
	unit := release.WordsFor(s.service).Unit
	if crash := s.tasks.crashSince(s.upSince); crash != nil {
		return lasting(0, reason.TasksFailing, "the new %s %s failed while it was to be checked: %.500s", unit, crash.ID, crash.Why)
	}
	for _, target := range s.tasks.Running {
		s.running[target.ID] = true
	}
	for _, stopped := range s.tasks.Stopped {
		delete(s.running, stopped.ID)
	}
	for _, id := range slices.Sorted(maps.Keys(s.running)) {
		if !s.tasks.accountsFor(id) {
			return lasting(findTime, reason.NoTasks, "the new %s %s no longer runs, and AWS does not say why", unit, id)
		}
	}
	return nil
}

// shortfall waits for the tasks that have yet to start, until the timeout. After that it lets the checks go on
// without those that are missing only because of what AWS did around the release.
func (s *session) shortfall() *obstacle {
	unit := release.WordsFor(s.service).Unit
	running, wanted := len(s.tasks.Running), s.tasks.Desired
	if wanted == 0 && running == 0 {
		return lasting(min(s.timeout, findTime), reason.ScaledToZero, "the service was scaled to zero, so there is no %s to check", unit)
	}
	if running >= wanted {
		s.wasFull = true
		return nil
	}
	inPlace := s.tasks.Setup.InPlace && running > 0
	blameless := s.wasFull || inPlace || wanted-running <= s.tasks.taken()
	patience := whileTimeLasts
	switch {
	case s.LocalClock.Now().Before(s.began.Add(s.lag + s.timeout)):
	case !blameless:
		patience = 0
	case inPlace || 2*running >= wanted:
		// With fewer than half, the shift would give the tasks more traffic than they are likely to bear.
		return nil
	}
	return lasting(patience, reason.NoTasks, "the new %ss could not be checked: %d of %d are running", unit, running, wanted)
}
