package record

import (
	"context"
	"errors"

	"github.com/cutover/cutover/internal/controller/reconcile"
	"github.com/cutover/cutover/internal/controller/recorder"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/lib/metrics"
)

// setup serves the stack's rosters. Only the setup function's role has the rights for it.
type setup struct {
	records  *recorder.Recorder
	remover  recorder.RecordDeleter
	releases *reconcile.Reconciler
}

func (s setup) serve(ctx context.Context, change trigger.ServiceSetChange) error {
	if change.Created() {
		// The alarms on silence count from here, where they would otherwise ring until the first sweep.
		for _, name := range []metrics.Name{metrics.DeploySweeps, metrics.RecordSweeps} {
			metrics.Put(ctx, s.records.Log, s.records.Config.Name, "", name, 0)
		}
	}
	switch {
	case change.Deleted():
		if change.ServiceSet.Cleanup != "" {
			// After a rollback, a record may describe what the other config named. This takes as long as a sweep, so
			// a sweep that still has that config ends before its services are dropped.
			s.records.WriteAll(ctx)
		}
		return errors.Join(s.releases.ChangeServiceSet(ctx, change), s.records.DeleteServiceSet(ctx, s.remover, change))
	case change.ServiceSet.Cleanup != "" || change.ServiceSet.Teardown != "":
		return nil
	case change.Created():
		// The records come first, since writing them waits for IAM to spread the new role.
		s.records.WriteAll(ctx)
		return s.releases.ChangeServiceSet(ctx, change)
	}
	err := s.releases.ChangeServiceSet(ctx, change)
	if err == nil {
		s.records.WriteAll(ctx)
	}
	return err
}
