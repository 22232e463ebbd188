package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/elb"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
)

// These tests have default settings, and run the hook in virtual time.

const checkout = "    checks: [{path: /checkout}]\n"

// byDefault takes what makes the checks quick out of the usual settings.
func byDefault(settings string) string {
	return strings.NewReplacer("    check_timeout: 3s\n", "", "    check_timeout: 2s\n", "", "    check_passes: 1\n", "").Replace(settings)
}

// subject is a service on any platform.
type subject struct {
	*harness.Harness
	// api is nil for an Auto Scaling group.
	api  *harness.Service
	push func(version string, program cloud.Program)
}

// platform is a way to deploy, and a way to the tasks.
type platform struct {
	name, strategy string
	listener       bool
}

var (
	codeDeploy         = platform{name: "CodeDeploy"}
	codeDeployListener = platform{name: "CodeDeploy's test listener", listener: true}
	blueGreen          = platform{name: "ECS's blue-green", strategy: "BLUE_GREEN"}
	blueGreenListener  = platform{name: "ECS's test rule", strategy: "BLUE_GREEN", listener: true}
	rollingUpdate      = platform{name: "a rolling update", strategy: "ROLLING"}
	instanceRefresh    = platform{name: "an instance refresh"}

	listeners      = []platform{codeDeployListener, blueGreenListener}
	onECS          = []platform{codeDeploy, codeDeployListener, blueGreen, blueGreenListener, rollingUpdate}
	everyPlatform  = append([]platform{instanceRefresh}, onECS...)
	directPlatform = []platform{codeDeploy, blueGreen, rollingUpdate, instanceRefresh}
)

// on runs a test on each of the platforms, with a service of the spec and with these keys in its config. The
// first version is a shop, unless the spec is for HTTP/2.
func on(t *testing.T, platforms []platform, spec fixtures.Spec, keys string, test func(*testing.T, subject)) {
	t.Parallel()
	for _, p := range platforms {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			r := harness.New(t, fakeaws.Options{RuleLag: 30 * time.Second})
			r.HooksInVirtualTime()
			test(t, p.install(r, spec, keys))
		})
	}
}

func (p platform) install(r *harness.Harness, spec fixtures.Spec, keys string) subject {
	if p == instanceRefresh {
		g := installGroup(r, fixtures.GroupSpec{Hook: hooked.Hook, GracePeriod: spec.GracePeriod, SecondPort: spec.SecondPort, Desired: spec.DesiredCount}, byDefault(groupSettings)+keys)
		return subject{Harness: r, push: g.build}
	}
	settings := harness.Settings
	if spec.Strategy, spec.TestListener = p.strategy, p.listener; p.strategy != "" {
		settings = harness.ECSControllerSettings
	}
	if settings = byDefault(settings) + keys; p.listener {
		settings = strings.TrimPrefix(settings, harness.Network)
	}
	s := subject{Harness: r}
	if p.strategy == "BLUE_GREEN" {
		s.api = installNative(r, spec, settings)
	} else {
		s.api = install(r, spec, settings)
	}
	s.push = func(version string, program cloud.Program) { s.api.PushProgram(version, program, "latest") }
	return s
}

// release pushes a program, and returns its release once that has ended and all has settled.
func (s subject) release(program cloud.Program) release.Release {
	s.T.Helper()
	before := len(s.History("api"))
	s.push(fmt.Sprint("r", before), program)
	s.AdvanceUntilIdle()
	for range 30 {
		if s.Sweep(); len(s.History("api")) > before {
			s.AdvanceUntilIdle()
			return s.History("api")[before]
		}
	}
	s.T.Fatal("the release never ended")
	return release.Release{}
}

func (s subject) ships(program cloud.Program) {
	s.T.Helper()
	if ended := s.release(program); ended.Outcome != release.Succeeded {
		s.T.Errorf("a good release ended as %+v", ended.Reason)
	}
}

func (s subject) fails(program cloud.Program, cause reason.Code, says string) {
	s.T.Helper()
	if ended := s.release(program); ended.Outcome != release.Failed || ended.Cause != cause || !strings.Contains(ended.Reason.Text, says) {
		s.T.Errorf("a bad release ended as %+v by %s, want %s with %q", ended.Reason, ended.Cause, cause, says)
	}
}

// failingWhen is a program whose /checkout fails while the function says so. Each task has its own.
func failingWhen(newTask func() func() bool) cloud.Program {
	return cloud.Program{Start: func() http.Handler {
		fails := newTask()
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/checkout" && fails() {
				w.WriteHeader(http.StatusInternalServerError)
			}
		})
	}}
}

func badTasks(n int64) cloud.Program {
	var started atomic.Int64
	return failingWhen(func() func() bool {
		bad := started.Add(1) <= n
		return func() bool { return bad }
	})
}

// atFirstCheck is a healthy program that has something happen as its first check arrives.
func atFirstCheck(happen func()) cloud.Program {
	var once sync.Once
	return failingWhen(func() func() bool { return func() bool { once.Do(happen); return false } })
}

func TestSomeBadTasksAmongTenFailTheRelease(t *testing.T) {
	on(t, everyPlatform, fixtures.Spec{DesiredCount: new(int32(10))}, checkout, func(_ *testing.T, s subject) {
		s.fails(badTasks(1), reason.CheckFailed, "status 500")
		s.fails(badTasks(8), reason.CheckFailed, "status 500")
	})
}

func TestAnImageThatFailsThreeRequestsInFourFailsAndTheReportCountsThem(t *testing.T) {
	on(t, everyPlatform, fixtures.Spec{}, checkout, func(_ *testing.T, s subject) {
		var served atomic.Int64
		s.fails(failingWhen(func() func() bool { return func() bool { return served.Add(1)%4 != 0 } }), reason.CheckFailed, "tries failed")
	})
}

func TestTheDefaultTimeCoversTheGracePeriod(t *testing.T) {
	on(t, everyPlatform, fixtures.Spec{GracePeriod: 500 * time.Second}, checkout, func(_ *testing.T, s subject) {
		s.ships(failingWhen(func() func() bool {
			warm := s.Now().Add(450 * time.Second)
			return func() bool { return s.Now().Before(warm) }
		}))
	})
}

func TestASpotInterruptionFailsNoReleaseAndACrashDoes(t *testing.T) {
	on(t, onECS, fixtures.Spec{DesiredCount: new(int32(2))}, checkout, func(_ *testing.T, s subject) {
		newest := func() string { tasks := s.Tasks("shop", "api"); return tasks[len(tasks)-1] }
		s.ships(atFirstCheck(func() { s.InterruptTask(newest()) }))
		s.Logged(reason.ChecksPassed, "on 2 new tasks")
		s.fails(atFirstCheck(func() { s.CrashTask(newest()) }), reason.TasksFailing, "exited with code 1")
	})
}

func TestAnInstanceThatIsTakenDuringItsChecksFailsNoRefresh(t *testing.T) {
	on(t, []platform{instanceRefresh}, fixtures.Spec{}, checkout, func(t *testing.T, s subject) {
		client := autoscaling.NewFromConfig(s.User)
		s.ships(atFirstCheck(func() {
			out, err := client.DescribeAutoScalingInstances(t.Context(), nil)
			for _, instance := range out.AutoScalingInstances {
				if *instance.LifecycleState == "Pending:Wait" {
					_, err = client.TerminateInstanceInAutoScalingGroup(t.Context(), &autoscaling.TerminateInstanceInAutoScalingGroupInput{
						InstanceId: instance.InstanceId, ShouldDecrementDesiredCapacity: new(false),
					})
				}
			}
			if err != nil {
				t.Error(err)
			}
		}))
		s.Logged(reason.InstanceGone, "taken away")
	})
}

func TestAScaleOutAroundTheHookIsWaitedForAndChecked(t *testing.T) {
	for name, when := range map[string]string{"before the shift": "before", "after it": "after"} {
		t.Run(name, func(t *testing.T) {
			on(t, onECS, fixtures.Spec{DesiredCount: new(int32(2))}, "    checks: [{path: /checkout, when: "+when+"}]\n", func(t *testing.T, s subject) {
				program := atFirstCheck(func() {
					if _, err := ecs.NewFromConfig(s.User).UpdateService(t.Context(), &ecs.UpdateServiceInput{Cluster: new("shop"), Service: new("api"), DesiredCount: new(int32(3))}); err != nil {
						t.Error(err)
					}
				})
				program.StartDelay = 40 * time.Second
				s.ships(program)
				s.Logged(reason.ChecksPassed, "on 3 new tasks")
			})
		})
	}
}

func TestTasksThatECSCallsUnhealthyFailThoughTheyAcceptConnections(t *testing.T) {
	on(t, []platform{codeDeploy, codeDeployListener, blueGreen}, fixtures.Spec{Network: true}, "", func(_ *testing.T, s subject) {
		program := sandbox.Shop("v2")
		program.Unhealthy = true
		s.fails(program, reason.TasksFailing, "UNHEALTHY")
		s.ships(sandbox.Shop("v3"))
	})
}

func TestTasksThatTheLoadBalancerCallsUnhealthyFailThoughTheirCheckHolds(t *testing.T) {
	on(t, []platform{blueGreen, rollingUpdate}, fixtures.Spec{GracePeriod: 10 * time.Minute}, checkout, func(_ *testing.T, s subject) {
		var firstCheck atomic.Pointer[time.Time]
		s.fails(serving(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/checkout" {
				firstCheck.CompareAndSwap(nil, new(s.Now()))
			}
			if began := firstCheck.Load(); began != nil && (r.URL.Path != "/checkout" || s.Now().Sub(*began) < 200*time.Second) {
				w.WriteHeader(http.StatusInternalServerError)
			}
		}), reason.TasksFailing, "failed ELB health checks")
	})
}

func TestEveryTargetGroupIsChecked(t *testing.T) {
	const second = 8081
	on(t, []platform{blueGreen, blueGreenListener, rollingUpdate, instanceRefresh}, fixtures.Spec{SecondPort: second}, checkout, func(_ *testing.T, s subject) {
		s.ships(sandbox.Shop("v2"))
		s.Logged(reason.ChecksPassed, "2 checks held")
		// The load balancer's own health check, which comes over no socket here, has seen it work.
		s.fails(serving(func(w http.ResponseWriter, r *http.Request) {
			if r.UserAgent() == elb.HealthChecker && r.Context().Value(http.LocalAddrContextKey) != nil {
				w.WriteHeader(http.StatusInternalServerError)
			}
		}), reason.CheckFailed, "GET / of api-")
	})
}

func TestTheDefaultCheckAsksAsTheLoadBalancerDoes(t *testing.T) {
	on(t, []platform{codeDeploy, codeDeployListener, blueGreen, instanceRefresh}, fixtures.Spec{}, "", func(_ *testing.T, s subject) {
		s.ships(serving(func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasPrefix(r.UserAgent(), "ELB-HealthChecker/") {
				http.Redirect(w, r, "https://shop.example.com/", http.StatusMovedPermanently)
			}
		}))
		s.Logged(reason.ChecksPassed)
	})
}

func grpcProgram(status grpc_health_v1.HealthCheckResponse_ServingStatus) cloud.Program {
	server, statuses := grpc.NewServer(), health.NewServer()
	statuses.SetServingStatus("shop.Orders", status)
	grpc_health_v1.RegisterHealthServer(server, statuses)
	return cloud.Program{Handler: server, HTTP2: true}
}

func TestAGRPCServicePassesWithOrWithoutChecks(t *testing.T) {
	for name, keys := range map[string]string{"without": "", "with": "    checks: [{grpc: shop.Orders}]\n"} {
		t.Run(name, func(t *testing.T) {
			spec := fixtures.Spec{ProtocolVersion: "GRPC", GracePeriod: time.Hour}
			on(t, []platform{codeDeploy, codeDeployListener}, spec, keys, func(_ *testing.T, s subject) {
				s.ships(grpcProgram(grpc_health_v1.HealthCheckResponse_SERVING))
				if keys != "" {
					s.fails(grpcProgram(grpc_health_v1.HealthCheckResponse_NOT_SERVING), reason.CheckFailed, "NOT_SERVING")
				}
			})
		})
	}
}

func TestAUDPServiceIsCheckedOnItsHealthChecksPort(t *testing.T) {
	spec := fixtures.Spec{Network: true, Bridge: true, UDP: true, Port: 5353, HealthCheck: fixtures.HealthCheck{Port: 8080}}
	on(t, []platform{codeDeploy, blueGreen}, spec, "", func(_ *testing.T, s subject) {
		s.ships(sandbox.Shop("v2"))
		s.Logged(reason.ChecksPassed)
	})
}

func TestChecksGoToThePortsThatTheyName(t *testing.T) {
	spec := fixtures.Spec{SecondPort: 8081}
	on(t, directPlatform[1:], spec, "    checks: [{path: /checkout, port: 8081}, {tcp: 8080}]\n", func(_ *testing.T, s subject) {
		s.ships(sandbox.Shop("v2"))
		s.fails(sandbox.BrokenShop("v3"), reason.CheckFailed, ":8081): expected status 2xx")
	})
}
