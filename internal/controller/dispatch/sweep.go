package dispatch

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/lib/clock"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/internal/lib/metrics"
	"github.com/cutover/cutover/internal/lib/priority"
)

const (
	// Batch is how many services are read together. It fills AWS's batch calls of 10 and 20.
	Batch       = 40
	prepareTime = 10 * time.Second
	// lastCall is how long before the function's deadline the last service may begin.
	lastCall = 15 * time.Second
	// lastWord is how long before it all work ends, so that the cursor can still be stored.
	lastWord = 2 * time.Second
)

// Cursors remembers where a sweep that ran short of time left off.
type Cursors interface {
	LoadCursor(ctx context.Context, sweeper string) (service string, err error)
	SaveCursor(ctx context.Context, sweeper, service string) error
}

// Sweep is one function's look at every service.
type Sweep struct {
	// Name is the function's binary.
	Name    string
	Config  *config.Config
	Cursors Cursors
	Log     *slog.Logger
	// Prepare reads what it can for several services at once, and returns the work for each. That
	// must do without those readings if they failed, since one service may have spoiled them for all.
	Prepare func(ctx context.Context, services []config.Service) Work
	// HasLongRead, if set, tells the services whose work starts with a reading that may take many calls. Each
	// waits for a lane before its turn begins, and keeps it until LeaveLane.
	HasLongRead func(config.Service) bool
}

// Run goes on from where the last sweep left off. Failures are only logged: a retry would repeat
// the whole sweep for one service's sake, and the next sweep comes as soon.
func (s Sweep) Run(ctx context.Context) {
	ctx = priority.Background(ctx)
	services := All(s.Config)
	if s.mayQueue(services) {
		// Without the cursor it starts at the top, and the services report the table's trouble.
		cursor, _ := s.Cursors.LoadCursor(ctx, s.Name)
		at := max(0, slices.IndexFunc(services, func(service config.Service) bool { return service.Name >= cursor }))
		services = slices.Concat(services[at:], services[:at])
	}

	var running sync.WaitGroup
	working, cancel := clock.BeforeDeadline(ctx, lastWord, 10)
	defer cancel()
	cutShort := make([]bool, len(services))
	begun := s.begin(ctx, working, services, &running, cutShort)
	if begun < len(services) {
		// This is stored at once, in case the function is ended before its work is.
		s.leaveOff(ctx, services[begun].Name, begun)
	}
	running.Wait()
	// The first to be cut short goes first next time, with a whole turn. Otherwise it could be late in every sweep.
	if i := slices.Index(cutShort, true); i > 0 {
		s.leaveOff(ctx, services[i].Name, i)
	}
}

// begin starts the services' work in their order while there is time, and returns how many it started. The work
// notes in cutShort that it began too late for a whole turn, and ran out of time.
func (s Sweep) begin(ctx, working context.Context, services []config.Service, running *sync.WaitGroup, cutShort []bool) (begun int) {
	starting, cancel := clock.BeforeDeadline(ctx, lastCall, 4)
	defer cancel()
	slots, lanes := make(places, workers), make(places, laneCount)
	for group := range slices.Chunk(services, Batch) {
		work := s.prepare(starting, group)
		for _, service := range group {
			leaveSlot, leaveLane := slots.take(starting), func() {}
			if s.HasLongRead != nil && s.HasLongRead(service) {
				leaveLane = lanes.take(starting)
			}
			if starting.Err() != nil {
				return begun
			}
			i := begun
			begun++
			running.Go(func() {
				defer leaveSlot()
				defer leaveLane()
				deadline, limited := working.Deadline()
				late := limited && time.Until(deadline) < turn
				err := one(context.WithValue(working, laneKey{}, leaveLane), s.Log, service, work)
				s.count(ctx, service, err)
				// Pacing refuses a call whose time would come after the deadline.
				cutShort[i] = late && (errors.Is(err, context.DeadlineExceeded) || errors.Is(err, fault.ErrThrottled))
			})
		}
	}
	return begun
}

// count keeps throttling apart from other failures. Many pushes at once bring it about, and it passes by itself.
func (s Sweep) count(ctx context.Context, service config.Service, err error) {
	if fault.ThrottledOrTimedOut(err) {
		metrics.Put(ctx, s.Log, s.Config.Name, service.Name, metrics.SweepThrottles, 1)
	} else if err != nil {
		metrics.Put(ctx, s.Log, s.Config.Name, service.Name, metrics.SweepErrors, 1)
	}
}

func (s Sweep) prepare(ctx context.Context, services []config.Service) (work Work) {
	// Readings that hang must leave time for the services to be read one by one.
	limit := prepareTime
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if err := fault.Catch(func() error { work = s.Prepare(ctx, services); return nil }); err != nil {
		return func(context.Context, config.Service) error { return err }
	}
	return work
}

func (s Sweep) leaveOff(ctx context.Context, service string, begun int) {
	reason.New(reason.SweepShort, "the sweep saw %d of %d services, and left off at %s", begun, len(s.Config.Services), service).Log(ctx, s.Log)
	if err := s.Cursors.SaveCursor(ctx, s.Name, service); err != nil {
		reason.New(reason.ServiceError, "%v", err).Log(ctx, s.Log)
	}
}
