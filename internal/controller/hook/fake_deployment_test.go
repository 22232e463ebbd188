package hook_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/hook"
	"github.com/cutover/cutover/internal/controller/smoke"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/routing"
)

const (
	never = time.Duration(1 << 62)
	// ecsReportDelay is how long ECS goes on listing a task that has died.
	ecsReportDelay = 3 * time.Second
	image          = "111122223333.dkr.ecr.eu-west-1.amazonaws.com/api@"
)

// fakeTask is one new task. Its times count from the call of the hook.
type fakeTask struct {
	// The task is in the desired count from wanted, runs from starts, and passes its checks from warm.
	wanted, starts, warm time.Duration
	// At dies the task stops answering. With scaledIn it is not replaced, and the desired count drops by one.
	dies              time.Duration
	crashes, scaledIn bool
	// failing is the share of requests that fail even after the warm-up. If onlyAt is set, only requests to that path fail.
	failing float64
	onlyAt  string
	// broken reports whether the task also fails at a given time.
	broken func(time.Duration) bool
	// The task is reported as unhealthy until unhealthy, and gets no requests from the test listener until unrouted.
	unhealthy, unrouted time.Duration
}

// fakeDeployment simulates a deployment's tasks over time, with a load balancer and old tasks that always pass.
type fakeDeployment struct {
	tasks []fakeTask
	// listener sends the checks through a test listener, whose rule takes effect after the lag.
	listener bool
	lag      time.Duration
	// roundRobin makes the listener pick the tasks in order. Otherwise it picks a task at random.
	roundRobin bool
	grace      time.Duration
	rolling    bool
	oldDigest  string
	checks     []config.Check

	mu       sync.Mutex
	rng      *rand.Rand
	began    time.Time
	requests int
	took     time.Duration
}

// listenerReadyAt is when the hook starts to count responses.
func (f *fakeDeployment) listenerReadyAt() time.Duration {
	if f.listener {
		return 35 * time.Second
	}
	return 0
}

func healthy(n int) []fakeTask { return slices.Repeat([]fakeTask{{dies: never}}, n) }

// interrupt has ECS stop a task and start a replacement, which needs some time to start and then to warm up.
func (f *fakeDeployment) interrupt(i int, at, start, warmUp time.Duration) {
	f.tasks[i].dies = at
	f.tasks = append(f.tasks, fakeTask{wanted: never, starts: at + start, warm: at + start + warmUp, dies: never})
}

func (f *fakeDeployment) add(at, start, warmUp time.Duration) {
	f.tasks = append(f.tasks, fakeTask{wanted: at, starts: at + start, warm: at + start + warmUp, dies: never})
}

func (f *fakeDeployment) NewTasks(context.Context, config.Service, config.CheckVia, string) (hook.Tasks, error) {
	now := time.Since(f.began)
	attachment := reachability.Attachment{Port: 80, Groups: []reachability.TargetGroup{{Protocol: "HTTP", Health: reachability.HealthCheck{Protocol: "HTTP", Path: "/", Matcher: "200"}}}}
	if f.listener {
		attachment.Test = &reachability.TestRoute{Listener: reachability.Listener{Host: "balancer", Port: 9000, Protocol: "HTTP"}, Rules: []routing.Rule{{ARN: "test"}}, Own: []string{"test"}}
	}
	tasks := hook.Tasks{
		Setup: reachability.Setup{Attachments: []reachability.Attachment{attachment}, GracePeriod: f.grace, InPlace: f.rolling}, LastStarted: f.began.Add(-time.Second),
		Containers: []hook.Container{{Name: "app", Image: image + "sha256:new", Digest: "sha256:new"}},
		Old:        []hook.Container{{Name: "app", Image: image + f.oldDigest, Digest: f.oldDigest}},
	}
	for i, m := range f.tasks {
		id, stopped := fmt.Sprint("t", i), now-ecsReportDelay >= m.dies
		if now >= m.wanted && (!stopped || !m.scaledIn) {
			tasks.Desired++
		}
		switch {
		case stopped:
			tasks.Stopped = append(tasks.Stopped, hook.Stopped{ID: id, Why: "it exited", At: f.began.Add(m.dies), Crashed: m.crashes})
		case now >= m.starts:
			tasks.Running = append(tasks.Running, smoke.Target{ID: id, Host: id})
			if now < m.unhealthy {
				tasks.Unhealthy = id + " is unhealthy"
			}
			if now < m.unrouted {
				tasks.NotYetRouted = id + " is initial"
			}
		}
	}
	tasks.Setup.Tasks = tasks.Desired
	return tasks, nil
}

func (f *fakeDeployment) RoundTrip(r *http.Request) (*http.Response, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now, digest := time.Since(f.began), "sha256:new"
	f.requests++
	var m fakeTask
	switch {
	case !f.listener:
		var i int
		_, _ = fmt.Sscanf(r.URL.Hostname(), "t%d", &i)
		m = f.tasks[i]
	case now < f.lag:
		m, digest = fakeTask{dies: never}, f.oldDigest
	default:
		targets := slices.DeleteFunc(slices.Clone(f.tasks), func(m fakeTask) bool { return now < max(m.starts, m.unrouted) || now-ecsReportDelay >= m.dies })
		if len(targets) == 0 {
			return httpResponse(false), nil
		}
		if m = targets[f.requests%len(targets)]; !f.roundRobin {
			m = targets[f.rng.IntN(len(targets))]
		}
	}
	if now >= m.dies {
		return nil, syscall.ECONNREFUSED
	}
	response := httpResponse(now >= m.warm && (m.broken == nil || !m.broken(now)) && (m.onlyAt != "" && m.onlyAt != r.URL.Path || f.rng.Float64() >= m.failing))
	response.Body = io.NopCloser(strings.NewReader(digest))
	return response, nil
}

// check runs the hook under CodeDeploy, with default settings, and returns its report.
func (f *fakeDeployment) check(t *testing.T, seed uint64, changes ...func(*config.Service)) checkreport.Report {
	f.rng = rand.New(rand.NewPCG(seed, 1))
	done, err := invoke(t, func(env *fake) {
		service := env.Config.Services["api"]
		service.Checks, service.CheckTimeout = f.checks, 0
		for _, change := range changes {
			change(&service)
		}
		if env.Config.Services["api"] = service; f.listener {
			env.Config.Network = nil
		}
		env.timeout, env.Tasks, env.Checks = 15*time.Minute, f, runnerOver(f)
		env.identify = func(context.Context) error { f.began = time.Now(); return nil }
		env.answer = func(context.Context) error { f.took = time.Since(f.began); return nil }
	})
	if err != nil || len(done.reports) != 1 || !slices.Equal(done.answers, []bool{done.reports[0].Passed}) {
		t.Fatalf("the hook answered %v, and reported %v: %v", done.answers, done.reports, err)
	}
	return done.reports[0]
}
