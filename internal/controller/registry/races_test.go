package registry

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/release"
)

// racingClaim is a store and a clock. Its state gains a claim after a number of reads, and the claim is never confirmed.
type racingClaim struct {
	Store
	Reader
	// text is the submitted config.
	text           string
	readsBefore    int
	claimedAt, now time.Time
}

func (c *racingClaim) LoadState(context.Context, string) (state release.State, version int64, err error) {
	if c.readsBefore--; c.readsBefore < 0 {
		state.Current, version = &release.Release{Number: 1, ClaimedAt: c.claimedAt, MayServeUnchecked: true}, 1
	}
	return state, version, nil
}

func (c *racingClaim) RegistryVersion(context.Context) (int64, error) { return 1, nil }

func (c *racingClaim) Submission(context.Context, string) (*Submission, error) {
	return &Submission{Config: []byte(c.text), Digest: "new"}, nil
}

func (c *racingClaim) ChangeRegistry(context.Context, Change) error {
	return errors.New("the change was accepted")
}

func (c *racingClaim) Now() time.Time { return c.now }

func (c *racingClaim) Sleep(_ context.Context, d time.Duration) error {
	c.now = c.now.Add(d)
	return nil
}

func TestAnApplyWaitsForAStartThatMayStillLand(t *testing.T) {
	c := &racingClaim{}
	if err := (&Registry{Store: c, Clock: c}).awaitStart(t.Context(), "api"); err != nil {
		t.Fatal(err)
	}
	if waited := c.now.Sub(c.claimedAt); waited != release.ClaimTTL {
		t.Errorf("the apply waited %s, and the claim lasts %s", waited, release.ClaimTTL)
	}
}

func TestModeObserveIsRefusedForAReleaseThatIsClaimedDuringTheApply(t *testing.T) {
	c, file := &racingClaim{readsBefore: 1}, &config.Config{Name: "cutover", RegisteredServices: true}
	const keys = "ecs: {cluster: shop, service: api}\nimages: [{repository: api, tag: live}]\n"
	service, err := Check(t.Context(), c, file, "api", []byte(keys))
	if err != nil {
		t.Fatal(err)
	}
	cfg := file.With(config.Registry{Version: 1, Services: map[string]config.Service{"api": service}})
	r := &Registry{Store: c, Clock: c, Log: slog.New(slog.DiscardHandler)}
	r.Loader = &Loader{File: cfg, Store: c, last: cfg}
	c.text = keys + "mode: observe\n"
	if err := r.SyncService(t.Context(), "api"); !errors.As(err, new(Refusal)) || !strings.Contains(err.Error(), "release 1") {
		t.Errorf("the error is %v, want a refusal that names the release", err)
	}
}
