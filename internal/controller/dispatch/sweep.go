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
	// Batch is how many services are read together. It is a multiple of AWS's batch sizes of 10 and 20.
	Batch          = 40
	prepareTimeout = 10 * time.Second
	// startMargin is how long before the function's deadline the last service may start.
	startMargin = 15 * time.Second
	// finishMargin is how long before the function's deadline all work ends, so that the cursor can still be stored.
	finishMargin = 2 * time.Second
)

// Cursors stores the service at which a sweep ran out of time.
type Cursors interface {
	LoadCursor(ctx context.Context, sweeper string) (service string, err error)
	SaveCursor(ctx context.Context, sweeper, service string) error
}

// Sweep is one function's periodic pass over every service.
type Sweep struct {
	// Name is the name of the function's binary, under which its cursor is stored.
	Name    string
	Config  *config.Config
	Cursors Cursors
	Log     *slog.Logger
	// Prepare reads data for several services at once, and returns the work for each. If the batch read failed, the work must
	// read its service alone, since one bad service may have failed the whole batch.
	Prepare func(ctx context.Context, services []config.Service) Work
	// HasLongRead, if set, reports whether a service's work starts with a read that may take many calls. Such a service waits
	// for one of maxLongReads slots before its timeout starts, and keeps the slot until EndLongRead.
	HasLongRead func(config.Service) bool
}

// Run continues from where the last sweep stopped. Failures are only logged: a Lambda retry would repeat the whole sweep for
// one service, and would come no sooner than the next sweep.
func (s Sweep) Run(ctx context.Context) {
	ctx = priority.Background(ctx)
	services := All(s.Config)
	if s.mayQueue(services) {
		// If the cursor can't be read, the sweep starts at the first service, and each service's work reports the DynamoDB
		// error.
		cursor, _ := s.Cursors.LoadCursor(ctx, s.Name)
		at := max(0, slices.IndexFunc(services, func(service config.Service) bool { return service.Name >= cursor }))
		services = slices.Concat(services[at:], services[:at])
	}

	var running sync.WaitGroup
	workCtx, cancel := clock.BeforeDeadline(ctx, finishMargin, 10)
	defer cancel()
	cutShort := make([]bool, len(services))
	started := s.startAll(ctx, workCtx, services, &running, cutShort)
	if started < len(services) {
		// The cursor is stored at once, in case Lambda ends the function before the running work is done.
		s.saveCursor(ctx, services[started].Name, started)
	}
	running.Wait()
	// The first service that was cut short goes first next time, with its full timeout. Otherwise it could be late in every
	// sweep.
	if i := slices.Index(cutShort, true); i > 0 {
		s.saveCursor(ctx, services[i].Name, i)
	}
}

// startAll starts the services' work in order while there is time, and returns how many it started. cutShort[i] is set if
// service i started too late for a full serviceTimeout, and ran out of time.
func (s Sweep) startAll(ctx, workCtx context.Context, services []config.Service, running *sync.WaitGroup, cutShort []bool) (started int) {
	startCtx, cancel := clock.BeforeDeadline(ctx, startMargin, 4)
	defer cancel()
	workerSlots, longReadSlots := make(semaphore, workers), make(semaphore, maxLongReads)
	for group := range slices.Chunk(services, Batch) {
		work := s.prepare(startCtx, group)
		for _, service := range group {
			releaseWorker, releaseLongRead := workerSlots.acquire(startCtx), func() {}
			if s.HasLongRead != nil && s.HasLongRead(service) {
				releaseLongRead = longReadSlots.acquire(startCtx)
			}
			if startCtx.Err() != nil {
				return started
			}
			i := started
			started++
			running.Go(func() {
				defer releaseWorker()
				defer releaseLongRead()
				deadline, limited := workCtx.Deadline()
				late := limited && time.Until(deadline) < serviceTimeout
				err := runOne(context.WithValue(workCtx, longReadKey{}, releaseLongRead), s.Log, service, work)
				s.countFailure(ctx, service, err)
				// The client's rate limiter returns ErrThrottled for a call that it could only send after the deadline.
				cutShort[i] = late && (errors.Is(err, context.DeadlineExceeded) || errors.Is(err, fault.ErrThrottled))
			})
		}
	}
	return started
}

// countFailure writes a metric for a failed service. Throttling has its own metric, because a burst of pushes causes it and it
// ends by itself.
func (s Sweep) countFailure(ctx context.Context, service config.Service, err error) {
	if fault.ThrottledOrTimedOut(err) {
		metrics.Put(ctx, s.Log, s.Config.Name, service.Name, metrics.SweepThrottles, 1)
	} else if err != nil {
		metrics.Put(ctx, s.Log, s.Config.Name, service.Name, metrics.SweepErrors, 1)
	}
}

func (s Sweep) prepare(ctx context.Context, services []config.Service) (work Work) {
	// A batch read that hangs must leave time for the services to be read one by one.
	limit := prepareTimeout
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

func (s Sweep) saveCursor(ctx context.Context, service string, started int) {
	reason.New(reason.SweepShort, "the sweep saw %d of %d services, and left off at %s", started, len(s.Config.Services), service).Log(ctx, s.Log)
	if err := s.Cursors.SaveCursor(ctx, s.Name, service); err != nil {
		reason.New(reason.ServiceError, "%v", err).Log(ctx, s.Log)
	}
}
