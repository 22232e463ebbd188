package record

import (
	"context"
	"errors"

	"github.com/cutover/cutover/internal/controller/reconcile"
	"github.com/cutover/cutover/internal/controller/recorder"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/lib/metrics"
)

// setup serves CloudFormation's requests for the stack's setup resources. Only the setup function's role has the permissions for
// that.
type setup struct {
	records  *recorder.Recorder
	remover  recorder.RecordDeleter
	releases *reconcile.Reconciler
}

func (s setup) serve(ctx context.Context, change trigger.SetupRequest) error {
	if change.Created() {
		// The alarms on missing data would fire until the first sweep, unless their metrics get a first value here.
		for _, name := range []metrics.Name{metrics.DeploySweeps, metrics.RecordSweeps} {
			metrics.Put(ctx, s.records.Log, s.records.Config.Name, "", name, 0)
		}
	}
	switch {
	case change.Deleted():
		if change.Properties.Cleanup != "" {
			// After a rollback, a record may still describe a resource that only the other config named. Writing the records
			// also takes as long as a sweep, so a sweep that still runs with that config ends before its services are dropped.
			s.records.WriteAll(ctx)
		}
		return errors.Join(s.releases.HandleSetup(ctx, change), s.records.DeleteDropped(ctx, s.remover, change))
	case change.Properties.Cleanup != "" || change.Properties.Teardown != "":
		return nil
	case change.Created():
		// The records come first, because writing them retries until the new role has propagated through IAM.
		s.records.WriteAll(ctx)
		return s.releases.HandleSetup(ctx, change)
	}
	err := s.releases.HandleSetup(ctx, change)
	if err == nil {
		s.records.WriteAll(ctx)
	}
	return err
}
