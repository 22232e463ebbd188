// Package recorder reads what is live for a service and writes its record.
//
// An older observation must never overwrite a newer one, and no clock can order them. So a writer stores a new
// fencing token on the record before it reads AWS. That replaces any earlier token, and a write succeeds only with
// the current token.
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

// Platform reads a service's tasks and routes from AWS.
type Platform interface {
	Snapshot(ctx context.Context, service config.Service) (routing.Snapshot, error)
	// SnapshotAll reads many services with few calls. The snapshots have no images.
	SnapshotAll(ctx context.Context, services []config.Service) (map[string]routing.Snapshot, error)
}

// Store keeps the records.
type Store interface {
	dispatch.Cursors
	// ReadRecords reads many records at once. It omits every record that has a fencing token, and may omit others.
	ReadRecords(ctx context.Context, services []config.Service) (map[string]record.Record, error)
	// ReadRecord returns nil if there is no record. hasToken reports that another writer may be about to write.
	ReadRecord(ctx context.Context, service string) (stored *record.Record, hasToken bool, err error)
	// SetFencingToken replaces the record's fencing token and returns the record, or nil if there is no record.
	SetFencingToken(ctx context.Context, service, token string) (*record.Record, error)
	// WriteRecord writes the record and clears the token. With an empty token it creates the record. It fails with
	// fault.ErrConflict if the token has been replaced, or if the record to create exists.
	WriteRecord(ctx context.Context, r record.Record, token string) error
}

// Configs gives the installation's config as it is now, with the registered services.
type Configs interface {
	Load(ctx context.Context) (*config.Config, error)
}

// Recorder keeps each service's record in line with what is live.
type Recorder struct {
	Config   *config.Config
	Store    Store
	Platform Platform
	Clock    clock.Clock
	Log      *slog.Logger
	// Configs is used only for registered services.
	Configs Configs
}

// conflictPause gives a concurrent writer time to finish.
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

func sameRecord(a, b record.Record) bool {
	return routing.SameForTerraform(a, b) && a.DeploymentID == b.DeploymentID
}

// Refresh makes the service's record say what is live, and returns it.
func (r *Recorder) Refresh(ctx context.Context, service config.Service) (record.Record, error) {
	var (
		live       record.Record
		conflicted bool
	)
	err := retry.OnConflict(ctx, r.Clock, conflictPause, func() (err error) {
		// The writer that won the conflict has usually stored the same observation.
		if conflicted {
			stored, err := r.alreadyStored(ctx, live)
			if stored != nil {
				live = *stored
			}
			if stored != nil || err != nil {
				return err
			}
		}
		live, err = r.write(ctx, service)
		conflicted = err != nil
		return err
	})
	return live, err
}

// alreadyStored returns the record if it matches an observation and no write is under way. An outstanding fencing token may
// belong to an older observation, so the caller must then write to invalidate that token.
func (r *Recorder) alreadyStored(ctx context.Context, live record.Record) (*record.Record, error) {
	stored, hasToken, err := r.Store.ReadRecord(ctx, live.Service)
	if err != nil || stored == nil || hasToken || !sameRecord(*stored, live) {
		return nil, err
	}
	return stored, nil
}

// write makes one attempt to observe and store the record. On a conflict it still returns what it observed.
func (r *Recorder) write(ctx context.Context, service config.Service) (record.Record, error) {
	token := rand.Text()
	old, err := r.Store.SetFencingToken(ctx, service.Name, token)
	if err != nil {
		return record.Record{Service: service.Name}, err
	}
	if old == nil && service.Registration != nil {
		// A sweep may have read the config before the service was dropped. A record that it put back would never be updated.
		if cfg, err := r.Configs.Load(ctx); err != nil {
			return record.Record{Service: service.Name}, err
		} else if _, kept := cfg.Services[service.Name]; !kept {
			return r.observe(ctx, service)
		}
	}
	if old == nil {
		old, token = &record.Record{}, ""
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
	if err := r.Store.WriteRecord(ctx, live, token); err != nil {
		return live, err
	}
	if changed {
		r.logChange(ctx, live)
	}
	return live, nil
}

func (r *Recorder) observe(ctx context.Context, service config.Service) (record.Record, error) {
	var live record.Record
	// A snapshot takes several reads. If a deployment starts or ends between them, the snapshot looks like a mismatch, which
	// Terraform would act on. So a mismatch counts only if a second snapshot shows it too.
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

func (r *Recorder) logChange(ctx context.Context, live record.Record) {
	name := slog.String("service", live.Service)
	r.Log.LogAttrs(ctx, slog.LevelInfo, "the record changed", name, slog.String("status", string(live.Status)),
		slog.String("active_target_group", live.ActiveTargetGroupName), slog.Int64("version", live.Version))
	if live.Status == record.Mismatch {
		routing.Mismatch(live).Log(ctx, r.Log, name)
	}
}
