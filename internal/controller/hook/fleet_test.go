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
	// noticeTime is how long ECS goes on listing a task that has died.
	noticeTime = 3 * time.Second
	image      = "111122223333.dkr.ecr.eu-west-1.amazonaws.com/api@"
)

// member is a task. Its times count from the call of the hook.
type member struct {
	// It is wanted from the first time, runs from the second, and answers well from the third.
	wanted, starts, warm time.Duration
	// At dies it stops answering. A task that is not replaced takes one off the desired count.
	dies             time.Duration
	crashes, surplus bool
	// failing is the share of its requests that fail for good, or of those to onlyAt if that is set.
	failing float64
	onlyAt  string
	// broken says at which times it fails besides.
	broken func(time.Duration) bool
	// It is reported as unhealthy until the first time, and the test listener passes it over until the second.
	unhealthy, unrouted time.Duration
}

// fleet is a deployment's tasks as time passes, with a load balancer and old tasks that always pass.
type fleet struct {
	members []member
	// listener sends the checks through a test listener, whose rule takes effect after the lag.
	listener bool
	lag      time.Duration
	// inTurn has it go round the tasks in order. Otherwise it picks one at random.
	inTurn    bool
	grace     time.Duration
	rolling   bool
	oldDigest string
	checks    []config.Check

	mu       sync.Mutex
	chance   *rand.Rand
	began    time.Time
	requests int
	took     time.Duration
}

// settles is when the first answer counts.
func (f *fleet) settles() time.Duration {
	if f.listener {
		return 35 * time.Second
	}
	return 0
}

func healthy(n int) []member { return slices.Repeat([]member{{dies: never}}, n) }

// take has ECS stop a task and start another, which needs some time to start and then to warm up.
func (f *fleet) take(i int, at, start, warmUp time.Duration) {
	f.members[i].dies = at
	f.members = append(f.members, member{wanted: never, starts: at + start, warm: at + start + warmUp, dies: never})
}

func (f *fleet) add(at, start, warmUp time.Duration) {
	f.members = append(f.members, member{wanted: at, starts: at + start, warm: at + start + warmUp, dies: never})
}

func (f *fleet) NewTasks(context.Context, config.Service, config.CheckVia, string) (hook.Tasks, error) {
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
	for i, m := range f.members {
		id, stopped := fmt.Sprint("t", i), now-noticeTime >= m.dies
		if now >= m.wanted && (!stopped || !m.surplus) {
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

func (f *fleet) RoundTrip(r *http.Request) (*http.Response, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now, digest := time.Since(f.began), "sha256:new"
	f.requests++
	var m member
	switch {
	case !f.listener:
		var i int
		_, _ = fmt.Sscanf(r.URL.Hostname(), "t%d", &i)
		m = f.members[i]
	case now < f.lag:
		m, digest = member{dies: never}, f.oldDigest
	default:
		targets := slices.DeleteFunc(slices.Clone(f.members), func(m member) bool { return now < max(m.starts, m.unrouted) || now-noticeTime >= m.dies })
		if len(targets) == 0 {
			return answer(false), nil
		}
		if m = targets[f.requests%len(targets)]; !f.inTurn {
			m = targets[f.chance.IntN(len(targets))]
		}
	}
	if now >= m.dies {
		return nil, syscall.ECONNREFUSED
	}
	response := answer(now >= m.warm && (m.broken == nil || !m.broken(now)) && (m.onlyAt != "" && m.onlyAt != r.URL.Path || f.chance.Float64() >= m.failing))
	response.Body = io.NopCloser(strings.NewReader(digest))
	return response, nil
}

// check runs the hook under CodeDeploy, with default settings, and returns its report.
func (f *fleet) check(t *testing.T, seed uint64, changes ...func(*config.Service)) checkreport.Report {
	f.chance = rand.New(rand.NewPCG(seed, 1))
	done, err := invoke(t, func(around *fake) {
		service := around.Config.Services["api"]
		service.Checks, service.CheckTimeout = f.checks, 0
		for _, change := range changes {
			change(&service)
		}
		if around.Config.Services["api"] = service; f.listener {
			around.Config.Network = nil
		}
		around.timeout, around.Tasks, around.Checks = 15*time.Minute, f, runnerOver(f)
		around.identify = func(context.Context) error { f.began = time.Now(); return nil }
		around.answer = func(context.Context) error { f.took = time.Since(f.began); return nil }
	})
	if err != nil || len(done.reports) != 1 || !slices.Equal(done.answers, []bool{done.reports[0].Passed}) {
		t.Fatalf("the hook answered %v, and reported %v: %v", done.answers, done.reports, err)
	}
	return done.reports[0]
}
