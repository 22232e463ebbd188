package hook_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/hook"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
)

// waitingGroup is an Auto Scaling group whose release waits for checks. Looking up an instance always fails, so every instance
// that is checked fails. The end-to-end tests cover instances that pass.
type waitingGroup struct {
	*fakeGroup
	serving []string
	// scaledIn is an instance that leaves the group in the middle of its checks.
	scaledIn      string
	reads, writes injectedFault

	mu       sync.Mutex
	lookedUp map[string]bool
	stored   map[string]checkreport.Report
}

func (g *waitingGroup) InService(context.Context, config.Service, string) ([]string, error) {
	return g.serving, nil
}

func (g *waitingGroup) NewTasks(_ context.Context, _ config.Service, _ config.CheckVia, id string) (hook.Tasks, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.lookedUp[id] = true; id == g.scaledIn {
		return hook.Tasks{NothingToCheck: "it was scaled in"}, nil
	}
	return hook.Tasks{}, errDown
}

func (g *waitingGroup) LoadState(ctx context.Context, _ string) (release.State, int64, error) {
	return release.State{Current: &release.Release{DeploymentID: "r-1", CheckRequests: 1}}, 1, g.reads.inject(ctx)
}

func (g *waitingGroup) Report(_ context.Context, _, event string) (*checkreport.Report, error) {
	if report, found := g.stored[event]; found {
		return &report, nil
	}
	return nil, nil
}

func (g *waitingGroup) SaveReport(ctx context.Context, report checkreport.Report) error {
	err := g.writes.inject(ctx)
	g.mu.Lock()
	defer g.mu.Unlock()
	if err == nil {
		g.stored[report.Event] = report
	}
	return err
}

func TestARequestChecksTheInstancesThatServeWithoutAReport(t *testing.T) {
	var many []string
	for i := range 120 {
		many = append(many, fmt.Sprintf("i-%d", i))
	}
	for name, c := range map[string]struct {
		change          func(*waitingGroup)
		lookedUp        int
		failed, delayed bool
	}{
		"one fails":              {func(*waitingGroup) {}, 1, true, false},
		"it leaves meanwhile":    {func(g *waitingGroup) { g.scaledIn = "i-2" }, 1, false, false},
		"none lacks a report":    {func(g *waitingGroup) { g.serving = []string{"i-1"} }, 0, false, false},
		"the refresh has failed": {func(g *waitingGroup) { g.stored[install.BeforeAllowTraffic] = checkreport.Report{} }, 0, true, false},
		"a large group":          {func(g *waitingGroup) { g.serving = many }, 119, true, false},
		"reads hang":             {func(g *waitingGroup) { g.reads = hangs }, 0, false, true},
		"writes hang":            {func(g *waitingGroup) { g.writes = hangs }, 1, false, true},
		"a write is missed":      {func(g *waitingGroup) { g.writes = fails(errDown, 2) }, 1, true, false},
	} {
		t.Run(name, func(t *testing.T) {
			g := &waitingGroup{
				fakeGroup: &fakeGroup{fake: newECSFake()}, serving: []string{"i-1", "i-2"},
				lookedUp: map[string]bool{}, stored: map[string]checkreport.Report{checkreport.InstanceEvent("i-1"): {Passed: true}},
			}
			web := g.Config.Services["api"]
			web.ASG = &config.ASG{Name: "web"}
			g.Config.Services["api"], g.LifecycleActions, g.Notifier, g.Tasks, g.Store = web, g, g, g, g
			c.change(g)
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), 15*time.Minute)
				defer cancel()
				if err := g.HandleRequest(ctx, trigger.ChecksRequested{Installation: g.Config.Name, Service: "api"}); (err != nil) != c.delayed {
					t.Errorf("it ended with %v", err)
				}
			})
			_, failed := g.stored[install.BeforeAllowTraffic]
			got, want := []bool{failed, g.delays > 0, g.signals > 0}, []bool{c.failed, c.delayed, !c.delayed}
			if len(g.lookedUp) != c.lookedUp || g.lookedUp["i-1"] || !slices.Equal(got, want) {
				t.Errorf("it checked %d instances, want %d; failed, delayed and ended are %v, want %v", len(g.lookedUp), c.lookedUp, got, want)
			}
		})
	}
}
