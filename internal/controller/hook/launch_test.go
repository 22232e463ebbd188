package hook_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/hook"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
)

// launcher is a fake with an Auto Scaling group, whose one new instance a running refresh has launched.
type launcher struct {
	*fake
	refresh         hook.Refresh
	launch          trigger.InstanceLaunch
	signals, delays int
	// beats are the times at which the instance was kept waiting, and heart is the trouble with that.
	beats []time.Time
	heart trouble
}

func (l *launcher) RefreshOf(ctx context.Context, _ config.Service, _ string) (hook.Refresh, error) {
	return l.refresh, l.identify.strike(ctx)
}

func (l *launcher) KeepWaiting(ctx context.Context, _ trigger.InstanceLaunch) error {
	l.beats = append(l.beats, time.Now())
	return l.heart.strike(ctx)
}

func (l *launcher) Complete(ctx context.Context, _ trigger.InstanceLaunch, passed bool) error {
	return l.Answer(ctx, trigger.HookCall{}, passed)
}

func (l *launcher) ChecksEnded(context.Context, string) error { l.signals++; return nil }

func (l *launcher) ChecksDelayed(context.Context, string) error { l.delays++; return nil }

func (*launcher) InService(context.Context, config.Service, string) ([]string, error) {
	return nil, nil
}

func TestOnlyAnInstanceOfABadRefreshIsAbandoned(t *testing.T) {
	goesOn, abandoned := []bool{true}, []bool{false}
	for name, c := range map[string]struct {
		change  func(*launcher)
		answers []bool
		report  string
	}{
		"healthy":                   {func(*launcher) {}, goesOn, "instance#i-1"},
		"a check fails":             {func(l *launcher) { l.sightings = [][]string{{"bad"}} }, abandoned, "BeforeAllowTraffic"},
		"the checks panic":          {func(l *launcher) { l.run = panics }, abandoned, "BeforeAllowTraffic"},
		"the checks hang":           {func(l *launcher) { l.run = hangs }, abandoned, "BeforeAllowTraffic"},
		"the table hangs":           {func(l *launcher) { l.table = hangs }, goesOn, "instance#i-1"},
		"a rollback, with no table": {func(l *launcher) { l.table, l.refresh.SkipsChecks = hangs, true }, goesOn, ""},
		"someone's that looks so":   {func(l *launcher) { l.refresh.SkipsChecks = true }, goesOn, "instance#i-1"},
		"a scale-out":               {func(l *launcher) { l.refresh = hook.Refresh{} }, goesOn, ""},
		"after the refresh":         {func(l *launcher) { l.refresh.Status = release.DeploymentSucceeded }, goesOn, ""},
		"its refresh failed":        {func(l *launcher) { l.refresh.Status = release.DeploymentFailed }, abandoned, ""},
		"into the warm pool":        {func(l *launcher) { l.launch.Destination = "WarmPool" }, goesOn, ""},
		"AWS is down":               {func(l *launcher) { l.identify = fails(errDown, always) }, goesOn, ""},
		"a panic before":            {func(l *launcher) { l.identify = panics }, goesOn, ""},
		"a broken config":           {func(l *launcher) { l.SetupError, l.Config = errDown, nil }, goesOn, ""},
		"an unknown group":          {func(l *launcher) { l.launch.Group = "other" }, goesOn, ""},
		"someone else's hook":       {func(l *launcher) { l.launch.Hook = "theirs" }, nil, ""},
		"the heartbeat is refused":  {func(l *launcher) { l.heart = fails(errDown, always) }, goesOn, "instance#i-1"},
		"the heartbeat hangs":       {func(l *launcher) { l.heart = hangs }, goesOn, "instance#i-1"},
		"the answer is missed":      {func(l *launcher) { l.answer = fails(errDown, 2) }, goesOn, "instance#i-1"},
	} {
		t.Run(name, func(t *testing.T) {
			l := &launcher{fake: native(), refresh: hook.Refresh{Deployment: release.Deployment{ID: "r-1", ByInstance: true}}, launch: trigger.InstanceLaunch{Group: "web", Hook: "live-checks", Instance: "i-1"}}
			web := l.Config.Services["api"]
			web.ASG = &config.ASG{Name: "web"}
			l.Config.Name, l.Config.Services["api"], l.LifecycleActions, l.Notifier = "live", web, l, l
			l.wanted, l.sightings = 1, [][]string{{"i-1"}}
			c.change(l)
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
				defer cancel()
				if err := l.HandleLaunch(ctx, l.launch); err != nil {
					t.Error(err)
				}
				if (len(l.beats) > 0) != (c.report != "") {
					t.Errorf("it sent %d heartbeats, and only an instance that is checked gets any", len(l.beats))
				}
				for i, next := range append(l.beats, time.Now())[1:] {
					if gap := next.Sub(l.beats[i]); gap >= install.MinHeartbeatTimeout/2 {
						t.Errorf("%s passed without a heartbeat", gap)
					}
				}
			})
			if (l.delays > 0) != (l.table != nil) {
				t.Errorf("it told deploy of %d delays", l.delays)
			}
			var report string
			if len(l.reports) > 0 {
				report = l.reports[0].Event
			}
			if !slices.Equal(l.answers, c.answers) || report != c.report || (l.signals > 0) != (c.report == "BeforeAllowTraffic") {
				t.Errorf("it answered %v, reported as %q and sent %d signals; want %v and %q", l.answers, report, l.signals, c.answers, c.report)
			}
		})
	}
}
