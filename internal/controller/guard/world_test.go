package guard

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/clock"
	"github.com/cutover/cutover/shared/record"
)

// world is the table, the clock and AWS for one CodeDeploy service, which starts on revision 1 in target group a.
type world struct {
	Store
	clock.Clock
	t            *testing.T
	now          time.Time
	lease        release.Lease
	settledPlans map[string]bool
	live         record.Record
	// meanwhile runs whenever the guard sleeps.
	meanwhile func()
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, now: time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC), settledPlans: map[string]bool{}, meanwhile: func() {}}
	w.deploy("1", "a")
	return w
}

func (w *world) deploy(revision, group string) {
	w.live = record.Record{
		Status: record.Steady, ProductionForward: group, ActiveTargetGroupARN: group, ServiceTargetGroupARN: group,
		TaskDefinitionARN: revision, Version: w.live.Version + 2,
	}
}

func (w *world) deleteService() {
	w.live = record.Record{Status: record.Absent, Version: w.live.Version + 1}
}

func (w *world) plan(name string) Request {
	return Request{Service: "api", Plan: name, Planned: Planned{
		Status: w.live.Status, ProductionForward: w.live.ProductionForward, ServiceTargetGroupARN: w.live.ServiceTargetGroupARN,
		TaskDefinitionARN: w.live.TaskDefinitionARN, Version: w.live.Version,
	}}
}

func (w *world) callGuard(op string, request Request) Answer {
	w.t.Helper()
	api := config.Service{Name: "api", ECS: config.ECS{Cluster: "shop", Service: "api"}, CodeDeploy: &config.CodeDeploy{}}
	g := &Guard{Config: &config.Config{Services: map[string]config.Service{"api": api}}, Recorder: w, Store: w, Clock: w, Log: slog.New(slog.DiscardHandler)}
	request.Op = op
	answer, err := g.Handle(w.t.Context(), request)
	if err != nil {
		w.t.Fatal(err)
	}
	return answer
}

func (w *world) leased() bool { return w.now.Before(w.lease.Until()) }

func (w *world) Now() time.Time { return w.now }

func (w *world) Sleep(_ context.Context, d time.Duration) error {
	w.now = w.now.Add(d)
	w.meanwhile()
	return nil
}

func (w *world) Inspect(context.Context, config.Service) (record.Record, routing.Snapshot, error) {
	return w.live, routing.Snapshot{}, nil
}

func (w *world) LoadState(context.Context, string) (release.State, int64, error) {
	return release.State{}, 0, nil
}

func (w *world) LoadManifest(context.Context) (install.Manifest, error) {
	return install.Manifest{}, nil
}

func (w *world) LoadLease(context.Context, string) (release.Lease, int64, error) {
	return w.lease, 0, nil
}

func (w *world) SaveLease(_ context.Context, _ string, _ int64, lease release.Lease) error {
	w.lease = lease
	return nil
}

func (w *world) MarkSettled(_ context.Context, _, plan string, _ time.Time) error {
	w.settledPlans[plan] = true
	return nil
}

func (w *world) IsSettled(_ context.Context, _, plan string) (bool, error) {
	return w.settledPlans[plan], nil
}

func (w *world) Preview(ctx context.Context, service config.Service) (record.Record, routing.Snapshot, error) {
	return w.Inspect(ctx, service)
}
