package hook_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/hook"
	"github.com/cutover/cutover/internal/controller/smoke"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/clock"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/shared/record"
)

// injectedFault makes a fake call fail, hang or panic. If it is nil, the call succeeds.
type injectedFault func(context.Context) error

func hangs(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
func panics(context.Context) error    { panic("boom") }

func fails(err error, times int) injectedFault {
	return func(context.Context) error {
		if times--; times < 0 {
			return nil
		}
		return err
	}
}

const always = 1 << 30

var errDown = errors.New("down")

func (f injectedFault) inject(ctx context.Context) error {
	if f == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return f(ctx)
}

// fake implements all of the hook's dependencies. Unless a test says otherwise, two healthy tasks run.
type fake struct {
	hook.Hook
	deployment hook.Deployment
	timeout    time.Duration
	wanted     int
	containers []hook.Container
	// listings holds the running tasks that each call of NewTasks returns. The last entry repeats.
	listings                           [][]string
	seen                               []string
	identify, find, run, table, answer injectedFault

	mu        sync.Mutex
	checked   []string
	reports   []checkreport.Report
	answers   []bool
	refreshes int
}

func (f *fake) Identify(ctx context.Context, _ string) (hook.Deployment, error) {
	return f.deployment, f.identify.inject(ctx)
}

func (f *fake) Answer(ctx context.Context, _ trigger.HookCall, passed bool) error {
	err := f.answer.inject(ctx)
	if err == nil {
		f.answers = append(f.answers, passed)
	}
	return err
}

func (f *fake) NewTasks(ctx context.Context, _ config.Service, _ config.CheckVia, _ string) (hook.Tasks, error) {
	tasks := hook.Tasks{Desired: f.wanted, Containers: f.containers, Setup: reachability.Setup{Ports: []int{80}}}
	for _, id := range f.listings[0] {
		tasks.Running = append(tasks.Running, smoke.Target{ID: id, Host: id})
	}
	for _, id := range f.seen {
		if !slices.Contains(f.listings[0], id) {
			tasks.Stopped = append(tasks.Stopped, hook.Stopped{ID: id, Crashed: id == "frail"})
		}
	}
	f.seen = slices.Compact(slices.Sorted(slices.Values(append(f.seen, f.listings[0]...))))
	if len(f.listings) > 1 {
		f.listings = f.listings[1:]
	}
	return tasks, f.find.inject(ctx)
}

// RoundTrip answers for the task that a request names.
func (f *fake) RoundTrip(r *http.Request) (*http.Response, error) {
	id := r.URL.Hostname()
	f.mu.Lock()
	if !slices.Contains(f.checked, id) {
		f.checked = append(f.checked, id)
		slices.Sort(f.checked)
	}
	f.mu.Unlock()
	return httpResponse(id != "bad"), f.run.inject(r.Context())
}

func httpResponse(good bool) *http.Response {
	if good {
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}
	}
	return &http.Response{StatusCode: http.StatusInternalServerError, Body: http.NoBody}
}

func runnerOver(transport http.RoundTripper) *smoke.Runner {
	runner := smoke.NewRunner(clock.System{}, nil)
	runner.Transport = transport
	return runner
}

func (f *fake) Refresh(ctx context.Context, _ config.Service) (record.Record, error) {
	f.refreshes++
	return record.Record{}, f.table.inject(ctx)
}

func (f *fake) SaveReport(ctx context.Context, report checkreport.Report) error {
	f.reports = append(f.reports, report)
	return f.table.inject(ctx)
}

func (f *fake) Report(ctx context.Context, _, event string) (*checkreport.Report, error) {
	if i := slices.IndexFunc(f.reports, func(r checkreport.Report) bool { return r.Event == event }); i >= 0 {
		return &f.reports[i], f.table.inject(ctx)
	}
	return nil, f.table.inject(ctx)
}

func (f *fake) LoadState(ctx context.Context, _ string) (release.State, int64, error) {
	return release.State{}, 0, f.table.inject(ctx)
}

// invoke runs the hook on a virtual clock, under the function's timeout.
func invoke(t *testing.T, changes ...func(*fake)) (f *fake, err error) {
	group := config.CodeDeploy{Application: "shop", DeploymentGroup: "prod"}
	f = &fake{deployment: hook.Deployment{Group: group}, timeout: 5 * time.Minute, wanted: 2, listings: [][]string{{"t1", "t2"}}}
	f.Hook = hook.Hook{
		Event: install.BeforeAllowTraffic,
		Config: &config.Config{Network: &config.Network{}, Services: map[string]config.Service{"api": {
			Name: "api", CodeDeploy: &group, Checks: []config.Check{{Path: "/a"}, {Path: "/b"}}, CheckTimeout: config.Duration(2 * time.Minute),
			Images: []config.Image{{Repository: config.Repository{Name: "api"}, Tag: "latest"}},
		}}},
		Lifecycle: f, Tasks: f, Checks: runnerOver(f), Registry: f, Recorder: f, Store: f, Clock: clock.System{}, LocalClock: clock.System{}, Log: slog.New(slog.DiscardHandler),
	}
	for _, change := range changes {
		change(f)
	}
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), f.timeout)
		defer cancel()
		err = f.Handle(ctx, trigger.HookCall{DeploymentID: "d-1", ExecutionID: "x"})
	})
	return f, err
}

func shifted(f *fake)  { f.Event = install.AfterAllowTraffic }
func rollback(f *fake) { f.deployment.Rollback = true }
func unknown(f *fake)  { f.deployment.Group.DeploymentGroup = "other" }
func broken(f *fake)   { f.Config, f.SetupError = nil, errors.New("no config") }

func checksAfter(f *fake) { f.Config.Services["api"].Checks[1].When = config.AfterShift }

func runs(digest string) func(*fake) {
	return func(f *fake) {
		f.containers = []hook.Container{{Name: "app", Image: "111122223333.dkr.ecr.eu-west-1.amazonaws.com/api@sha256:index", Digest: digest}}
	}
}

func (*fake) Tags(context.Context, imageref.Repository, string) ([]string, error) { return nil, nil }

func (*fake) Children(context.Context, imageref.Repository, string) ([]string, error) {
	return []string{"sha256:child"}, nil
}

func lists(listings ...[]string) func(*fake) { return func(f *fake) { f.listings = listings } }

func TestTheHookAlwaysAnswers(t *testing.T) {
	for _, c := range []struct {
		name   string
		change func(*fake)
		passed bool
		code   reason.Code
	}{
		{"healthy", func(*fake) {}, true, reason.ChecksPassed},
		{"one bad task", lists([]string{"t1", "bad"}), false, reason.CheckFailed},
		{"a bad task joins", lists([]string{"t1", "t2"}, []string{"t1", "bad"}), false, reason.CheckFailed},
		{"a task is slow to start", lists(nil, []string{"t1"}, []string{"t1", "t2"}), true, reason.ChecksPassed},
		{"a task never starts", lists([]string{"t1"}), false, reason.NoTasks},
		{"the tasks die once checked", lists([]string{"t1", "t2"}, nil), false, reason.NoTasks},
		{"no task is wanted", func(f *fake) { f.wanted, f.listings = 0, [][]string{nil} }, false, reason.ScaledToZero},
		{"a task crashes once checked", lists([]string{"t1", "frail"}, []string{"t1", "t3"}), false, reason.TasksFailing},
		{"a bad task is taken away", lists([]string{"t1", "bad"}, []string{"t1", "t3"}), true, reason.ChecksPassed},

		{"checks panic", func(f *fake) { f.run = panics }, false, reason.HookError},
		{"checks hang", func(f *fake) { f.run = hangs }, false, reason.CheckFailed},
		{"ECS panics", func(f *fake) { f.find = panics }, false, reason.HookError},
		{"ECS hangs", func(f *fake) { f.find = hangs }, false, reason.NoTasks},
		{"ECS falters", func(f *fake) { f.find = fails(fault.ErrThrottled, 2) }, true, reason.ChecksPassed},
		{"CodeDeploy hangs", func(f *fake) { f.identify = hangs }, false, reason.HookError},
		{"CodeDeploy denies", func(f *fake) { f.identify = fails(fault.ErrDenied, always) }, false, reason.HookError},
		{"ECS throttles for ever", func(f *fake) { f.find = fails(fault.ErrThrottled, always) }, false, reason.NoTasks},
		{"CodeDeploy falters", func(f *fake) { f.identify, f.answer = fails(errDown, 1), fails(fault.ErrThrottled, 1) }, true, reason.ChecksPassed},
		{"everything hangs", func(f *fake) { f.find, f.table = hangs, hangs }, false, reason.NoTasks},

		{"the table fails", func(f *fake) { f.table = fails(errDown, always) }, true, reason.ChecksPassed},
		{"the table hangs", func(f *fake) { f.table = hangs }, true, reason.ChecksPassed},
		{"the table panics", func(f *fake) { f.table = panics }, true, reason.ChecksPassed},

		{"unknown service", unknown, false, reason.UnknownService},
		{"broken settings", broken, false, reason.HookError},
		{"rollback to bad tasks", func(f *fake) { rollback(f); lists([]string{"bad"})(f) }, true, reason.RollbackNotChecked},
		{"rollback of an unknown service", func(f *fake) { rollback(f); unknown(f) }, true, reason.RollbackNotChecked},
		{"rollback with broken settings", func(f *fake) { rollback(f); broken(f) }, true, reason.RollbackNotChecked},

		{"shifted", shifted, true, reason.ShiftNoted},
		{"shifted, the table hangs", func(f *fake) { shifted(f); f.table = hangs }, true, reason.ShiftNoted},
		{"shifted, the table panics", func(f *fake) { shifted(f); f.table = panics }, true, reason.ShiftNoted},
		{"shifted, CodeDeploy hangs", func(f *fake) { shifted(f); f.identify = hangs }, true, reason.ServiceError},
		{"shifted, with checks", func(f *fake) { shifted(f); checksAfter(f) }, true, reason.ChecksPassed},
		{"shifted, with checks that fail", func(f *fake) { shifted(f); checksAfter(f); lists([]string{"t1", "bad"})(f) }, false, reason.CheckFailed},
		{"shifted, with checks, CodeDeploy hangs", func(f *fake) { shifted(f); checksAfter(f); f.identify = hangs }, false, reason.HookError},
		{"a rollback has shifted, with checks", func(f *fake) { shifted(f); checksAfter(f); rollback(f); lists([]string{"bad"})(f) }, true, reason.RollbackNotChecked},

		{"the pinned image runs", runs("sha256:index"), true, reason.ChecksPassed},
		{"a child of the pinned index runs", runs("sha256:child"), true, reason.ChecksPassed},
		{"another image runs", runs("sha256:other"), false, reason.WrongImage},
	} {
		// The short timeout is less than check_timeout.
		for _, timeout := range []time.Duration{30 * time.Second, 5 * time.Minute} {
			t.Run(c.name+"/"+timeout.String(), func(t *testing.T) {
				f, err := invoke(t, c.change, func(f *fake) { f.timeout = timeout })
				if err != nil || !slices.Equal(f.answers, []bool{c.passed}) {
					t.Errorf("answers = %v, error = %v; want %t, once", f.answers, err, c.passed)
				}
				if len(f.reports) != 1 || f.reports[0].Passed != c.passed || f.reports[0].Reason.Code != c.code {
					t.Errorf("reports = %+v, want one with %s", f.reports, c.code)
				}
			})
		}
	}
}

func TestATaskThatReplacesAnotherIsCheckedToo(t *testing.T) {
	f, _ := invoke(t, lists([]string{"t1", "t2"}, []string{"t1"}, []string{"t1", "t3"}))
	if !slices.Equal(f.checked, []string{"t1", "t2", "t3"}) || !f.reports[0].Passed || len(f.reports[0].Results) != 4 {
		t.Errorf("checked %v, report %+v", f.checked, f.reports[0])
	}
}

func TestTheShiftIsRecordedAndNotChecked(t *testing.T) {
	for _, change := range []func(*fake){func(*fake) {}, rollback} {
		if f, _ := invoke(t, shifted, change); f.refreshes != 1 || len(f.checked) > 0 {
			t.Errorf("%d refreshes, checked %v; want one and none", f.refreshes, f.checked)
		}
	}
}

func TestTheInvocationFailsOnlyWhereARepeatCouldAnswer(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*fake)
		want   error
	}{
		"CodeDeploy is down":    {func(f *fake) { f.answer = fails(errDown, always) }, errDown},
		"the answer is refused": {func(f *fake) { f.answer = fails(fault.ErrRefused, always) }, nil},
		"no such deployment":    {func(f *fake) { f.identify = fails(fault.ErrNotFound, always) }, nil},
	} {
		if f, err := invoke(t, c.change); !errors.Is(err, c.want) || len(f.answers) > 0 {
			t.Errorf("%s: error = %v, answers = %v; want %v and none", name, err, f.answers, c.want)
		}
	}
}

func TestThrottlingForMinutesFailsNoHealthyRelease(t *testing.T) {
	f, err := invoke(t, func(f *fake) { f.find = fails(fault.ErrThrottled, 50) })
	if err != nil || !slices.Equal(f.answers, []bool{true}) {
		t.Errorf("answers = %v, error = %v; reports = %+v", f.answers, err, f.reports)
	}
}
