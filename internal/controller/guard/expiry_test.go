package guard

import (
	"context"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/lib/clock"
	"github.com/cutover/cutover/shared/record"
)

// slowRefresh is a store that holds a claim, and a recorder that takes 20 seconds to find no deployment.
type slowRefresh struct {
	Recorder
	Store
	clock.Clock
	claimed, now time.Time
}

func (s *slowRefresh) Now() time.Time { return s.now }

func (s *slowRefresh) LoadState(context.Context, string) (release.State, int64, error) {
	return release.State{ReconciledAt: s.claimed, Current: &release.Release{Number: 1, ClaimedAt: s.claimed}}, 1, nil
}

func (s *slowRefresh) Inspect(context.Context, config.Service) (record.Record, routing.Snapshot, error) {
	s.now = s.now.Add(20 * time.Second)
	return record.Record{Status: record.Steady, ProductionForward: "a"}, routing.Snapshot{}, nil
}

func TestAClaimThatExpiresDuringTheRefreshStillRefusesAnApply(t *testing.T) {
	claimed := time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)
	s := &slowRefresh{claimed: claimed, now: claimed.Add(release.ClaimTTL - 15*time.Second)}
	g := &Guard{Store: s, Recorder: s, Clock: s}

	refusal, err := g.checkApply(t.Context(), subject{config.Service{Name: "web"}, true}, Planned{Status: record.Steady, ProductionForward: "a"}, keepsService)
	if err != nil || refusal == nil || refusal.Code != reason.ApplyDuringDeployment {
		t.Fatalf("while the claim lived: got %v, %v, want a refusal", refusal, err)
	}
	if refusal, err = g.checkApply(t.Context(), subject{config.Service{Name: "web"}, true}, Planned{Status: record.Steady, ProductionForward: "a"}, keepsService); err != nil || refusal != nil {
		t.Fatalf("after it expired: got %v, %v, want neither", refusal, err)
	}
}
