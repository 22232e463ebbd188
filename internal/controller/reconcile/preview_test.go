package reconcile_test

import (
	"context"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/reconcile"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
)

// startingAccount is an account in which the deploy function starts release 1 just after the state is first read.
type startingAccount struct {
	reconcile.Store
	reconcile.Platform
	reconcile.Workload
	now   time.Time
	state release.State
}

func (a *startingAccount) LoadState(context.Context, string) (release.State, int64, error) {
	return a.state, int64(a.state.LastNumber), nil
}

func (a *startingAccount) Observe(context.Context, release.Service, reconcile.ObserveOptions) (reconcile.Workload, error) {
	a.state.LastNumber, a.state.Current = 1, &release.Release{Number: 1, Kind: release.KindDeploy, DeploymentID: "d-1", ClaimedAt: a.now, StartedAt: a.now}
	return a, nil
}

func (a *startingAccount) Live() release.Live {
	return release.Live{Exists: true, Desired: 1, Deployments: []release.Deployment{{ID: "d-1", Created: a.now}}}
}

func (*startingAccount) Family(context.Context, int) (release.Family, error) {
	return release.Family{}, nil
}

func (*startingAccount) Progress(context.Context, string) (release.Progress, error) {
	return release.Progress{Step: "starting the tasks"}, nil
}

func (a *startingAccount) Now() time.Time { return a.now }

func (*startingAccount) Sleep(context.Context, time.Duration) error { return nil }

func TestAPreviewDoesNotTakeAReleasesOwnDeploymentForSomeoneElses(t *testing.T) {
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	account := &startingAccount{now: now, state: release.State{ReconciledAt: now.Add(-time.Minute)}}
	cfg := &config.Config{Services: map[string]config.Service{"api": {Name: "api"}}}
	preview, err := (&reconcile.Reconciler{Config: cfg, Store: account, Platform: account, Clock: account}).Preview(t.Context(), "api", nil)
	if status := preview.Decision.State.Status; err != nil || status.Code != reason.Deploying {
		t.Errorf("the status is %+v, and the error %v", status, err)
	}
}
