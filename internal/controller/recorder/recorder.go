// Package recorder reads what is live for a service and writes its record.
//
// An older observation must never overwrite a newer one, and no clock can order them. So a writer
// takes a ticket before it observes, taking one voids the last, and only the current ticket may write.
package recorder

import (
	"context"
	"crypto/rand"
	"log/slog"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/dispatch"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/clock"
	"github.com/cutover/cutover/internal/lib/metrics"
	"github.com/cutover/cutover/internal/lib/retry"
	"github.com/cutover/cutover/shared/record"
)

// Platform is whatever runs the service.
type Platform interface {
	Snapshot(ctx context.Context, service config.Service) (routing.Snapshot, error)
	// SnapshotAll reads many services with few calls, and leaves out their images.
	SnapshotAll(ctx context.Context, services []config.Service) (map[string]routing.Snapshot, error)
}

// Store keeps the records.
type Store interface {
	dispatch.Cursors
	// ReadRecords leaves out those that are ticketed, and may leave out any.
	ReadRecords(ctx context.Context, services []config.Service) (map[string]record.Record, error)
	// ReadRecord returns nil where there is none. Ticketed says that someone may be about to write.
	ReadRecord(ctx context.Context, service string) (stored *record.Record, ticketed bool, err error)
	// SetFencingToken makes the ticket the current one and returns the record, or nil where there is none.
	SetFencingToken(ctx context.Context, service, ticket string) (*record.Record, error)
	// WriteRecord uses up the ticket; with an empty one it creates the record. It fails with
	// fault.ErrConflict if the ticket is void, or the record to create exists.
	WriteRecord(ctx context.Context, r record.Record, ticket string) error
}

// Recorder keeps records true.
type Recorder struct {
	Config   *config.Config
	Store    Store
	Platform Platform
	Clock    clock.Clock
	Log      *slog.Logger
}

// conflictPause gives a rival time to finish.
const conflictPause = 100 * time.Millisecond

// Handle refreshes the records that an event concerns.
func (r *Recorder) Handle(ctx context.Context, event trigger.Trigger) error {
	if _, ok := event.(trigger.Sweep); ok {
		dispatch.Sweep{Name: install.BinaryRecord, Config: r.Config, Cursors: r.Store, Log: r.Log, Prepare: r.prepare}.Run(ctx)
		metrics.Put(ctx, r.Log, r.Config.Name, "", metrics.RecordSweeps, 1)
		return nil
	}
	return dispatch.Handle(ctx, r.Log, r.Config, event, func(ctx context.Context, service config.Service) error {
		_, err := r.Refresh(ctx, service)
		return err
	})
}

func same(a, b record.Record) bool {
	return routing.SameForTerraform(a, b) && a.DeploymentID == b.DeploymentID
}

// Refresh makes the service's record say what is live, and returns it.
func (r *Recorder) Refresh(ctx context.Context, service config.Service) (record.Record, error) {
	var (
		live record.Record
		lost bool
	)
	err := retry.OnConflict(ctx, r.Clock, conflictPause, func() (err error) {
		// Most often the rival saw the same.
		if lost {
			stored, err := r.alreadyStored(ctx, live)
			if stored != nil {
				live = *stored
			}
			if stored != nil || err != nil {
				return err
			}
		}
		live, err = r.write(ctx, service)
		lost = err != nil
		return err
	})
	return live, err
}

// alreadyStored returns the record if it matches an observation and no write is under way. A ticket
// that is out may belong to an older observation, which must not be left to land.
func (r *Recorder) alreadyStored(ctx context.Context, live record.Record) (*record.Record, error) {
	stored, ticketed, err := r.Store.ReadRecord(ctx, live.Service)
	if err != nil || stored == nil || ticketed || !same(*stored, live) {
		return nil, err
	}
	return stored, nil
}

// write makes one try. On a conflict it still returns what it observed.
func (r *Recorder) write(ctx context.Context, service config.Service) (record.Record, error) {
	ticket := rand.Text()
	old, err := r.Store.SetFencingToken(ctx, service.Name, ticket)
	if err != nil {
		return record.Record{Service: service.Name}, err
	}
	if old == nil {
		old, ticket = &record.Record{}, ""
	}
	live, err := r.observe(ctx, service)
	if err != nil {
		return live, err
	}
	changed := !routing.SameForTerraform(*old, live)
	live.Version, live.UpdatedAt = old.Version, old.UpdatedAt
	if changed {
		live.Version++
	}
	if changed || live.DeploymentID != old.DeploymentID {
		live.UpdatedAt = r.Clock.Now().Truncate(time.Second)
	}
	if err := r.Store.WriteRecord(ctx, live, ticket); err != nil {
		return live, err
	}
	if changed {
		r.tell(ctx, live)
	}
	return live, nil
}

func (r *Recorder) observe(ctx context.Context, service config.Service) (record.Record, error) {
	var live record.Record
	// A snapshot is several reads. One that straddles a deployment's start or end looks like a
	// mismatch, which Terraform would act on, so only a second sighting counts.
	for range 2 {
		snapshot, err := r.Platform.Snapshot(ctx, service)
		if err != nil {
			return record.Record{}, err
		}
		if live = routing.Describe(service.Name, snapshot); live.Status != record.Mismatch {
			break
		}
	}
	return live, nil
}

func (r *Recorder) tell(ctx context.Context, live record.Record) {
	name := slog.String("service", live.Service)
	r.Log.LogAttrs(ctx, slog.LevelInfo, "the record changed", name, slog.String("status", string(live.Status)),
		slog.String("active_target_group", live.ActiveTargetGroupName), slog.Int64("version", live.Version))
	if live.Status == record.Mismatch {
		routing.Mismatch(live).Log(ctx, r.Log, name)
	}
}
