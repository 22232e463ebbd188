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

// The tests in this file use the default check timing, so they run the hook in virtual time.

const checkoutCheck = "    checks: [{path: /checkout}]\n"

// withDefaultTiming removes the check_timeout and check_passes that make the usual test settings quick.
func withDefaultTiming(settings string) string {
	return strings.NewReplacer("    check_timeout: 3s\n", "", "    check_timeout: 2s\n", "", "    check_passes: 1\n", "").Replace(settings)
}

// testService is an installed service on any platform.
type testService struct {
	*harness.Harness
	// api is the ECS service. It is nil for an Auto Scaling group.
	api  *harness.Service
	push func(version string, program cloud.Program)
}

// platform is a way to deploy, together with the way that checks reach the new tasks: through the test listener, or
// directly.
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

	listenerPlatforms = []platform{codeDeployListener, blueGreenListener}
	ecsPlatforms      = []platform{codeDeploy, codeDeployListener, blueGreen, blueGreenListener, rollingUpdate}
	allPlatforms      = append([]platform{instanceRefresh}, ecsPlatforms...)
	directPlatforms   = []platform{codeDeploy, blueGreen, rollingUpdate, instanceRefresh}
)

// onPlatforms runs a test once on each of the platforms, in parallel. The service is built from the spec, and keys is
// added to its entry in the config. Its first version runs sandbox.Shop, unless the spec is for HTTP/2.
func onPlatforms(t *testing.T, platforms []platform, spec fixtures.Spec, keys string, test func(*testing.T, testService)) {
	t.Parallel()
	for _, p := range platforms {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t, fakeaws.Options{RuleLag: 30 * time.Second})
			h.HooksInVirtualTime()
			test(t, p.install(h, spec, keys))
		})
	}
}

func (p platform) install(h *harness.Harness, spec fixtures.Spec, keys string) testService {
	if p == instanceRefresh {
		g := installGroup(h, fixtures.GroupSpec{Hook: hookedGroup.Hook, GracePeriod: spec.GracePeriod, SecondPort: spec.SecondPort, Desired: spec.DesiredCount}, withDefaultTiming(groupSettings)+keys)
		return testService{Harness: h, push: g.buildAMI}
	}
	settings := harness.Settings
	if spec.Strategy, spec.TestListener = p.strategy, p.listener; p.strategy != "" {
		settings = harness.ECSControllerSettings
	}
	if settings = withDefaultTiming(settings) + keys; p.listener {
		settings = strings.TrimPrefix(settings, harness.Network)
	}
	s := testService{Harness: h}
	if p.strategy == "BLUE_GREEN" {
		s.api = installWithECSHook(h, spec, settings)
	} else {
		s.api = install(h, spec, settings)
	}
	s.push = func(version string, program cloud.Program) { s.api.PushProgram(version, program, "latest") }
	return s
}

// pushAndAwait pushes a program, and returns its release once that has ended and nothing else is happening.
func (s testService) pushAndAwait(program cloud.Program) release.Release {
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

func (s testService) assertShips(program cloud.Program) {
	s.T.Helper()
	if ended := s.pushAndAwait(program); ended.Outcome != release.Succeeded {
		s.T.Errorf("a good release ended as %+v", ended.Reason)
	}
}

func (s testService) assertFails(program cloud.Program, cause reason.Code, text string) {
	s.T.Helper()
	if ended := s.pushAndAwait(program); ended.Outcome != release.Failed || ended.Cause != cause || !strings.Contains(ended.Reason.Text, text) {
		s.T.Errorf("a bad release ended as %+v by %s, want %s with %q", ended.Reason, ended.Cause, cause, text)
	}
}

// failingWhen returns a program whose /checkout fails whenever a predicate returns true. It calls newTask once for each
// task, to get that task's predicate.
func failingWhen(newTask func() func() bool) cloud.Program {
	return cloud.Program{Start: func() http.Handler {
		fails := newTask()
		return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if request.URL.Path == "/checkout" && fails() {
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

// atFirstCheck returns a healthy program that calls happen once, when the first request for /checkout reaches any of
// its tasks.
func atFirstCheck(happen func()) cloud.Program {
	var once sync.Once
	return failingWhen(func() func() bool { return func() bool { once.Do(happen); return false } })
}

func TestSomeBadTasksAmongTenFailTheRelease(t *testing.T) {
	onPlatforms(t, allPlatforms, fixtures.Spec{DesiredCount: new(int32(10))}, checkoutCheck, func(_ *testing.T, s testService) {
		s.assertFails(badTasks(1), reason.CheckFailed, "status 500")
		s.assertFails(badTasks(8), reason.CheckFailed, "status 500")
	})
}

func TestAnImageThatFailsThreeRequestsInFourFailsAndTheReportCountsThem(t *testing.T) {
	onPlatforms(t, allPlatforms, fixtures.Spec{}, checkoutCheck, func(_ *testing.T, s testService) {
		var served atomic.Int64
		s.assertFails(failingWhen(func() func() bool { return func() bool { return served.Add(1)%4 != 0 } }), reason.CheckFailed, "tries failed")
	})
}

func TestTheDefaultTimeCoversTheGracePeriod(t *testing.T) {
	onPlatforms(t, allPlatforms, fixtures.Spec{GracePeriod: 500 * time.Second}, checkoutCheck, func(_ *testing.T, s testService) {
		s.assertShips(failingWhen(func() func() bool {
			warm := s.Now().Add(450 * time.Second)
			return func() bool { return s.Now().Before(warm) }
		}))
	})
}

func TestASpotInterruptionFailsNoReleaseAndACrashDoes(t *testing.T) {
	onPlatforms(t, ecsPlatforms, fixtures.Spec{DesiredCount: new(int32(2))}, checkoutCheck, func(_ *testing.T, s testService) {
		newest := func() string { tasks := s.Tasks("shop", "api"); return tasks[len(tasks)-1] }
		s.assertShips(atFirstCheck(func() { s.InterruptTask(newest()) }))
		s.Logged(reason.ChecksPassed, "on 2 new tasks")
		s.assertFails(atFirstCheck(func() { s.CrashTask(newest()) }), reason.TasksFailing, "exited with code 1")
	})
}

func TestAnInstanceThatIsTerminatedDuringItsChecksFailsNoRefresh(t *testing.T) {
	onPlatforms(t, []platform{instanceRefresh}, fixtures.Spec{}, checkoutCheck, func(t *testing.T, s testService) {
		client := autoscaling.NewFromConfig(s.User)
		s.assertShips(atFirstCheck(func() {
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
			onPlatforms(t, ecsPlatforms, fixtures.Spec{DesiredCount: new(int32(2))}, "    checks: [{path: /checkout, when: "+when+"}]\n", func(t *testing.T, s testService) {
				program := atFirstCheck(func() {
					if _, err := ecs.NewFromConfig(s.User).UpdateService(t.Context(), &ecs.UpdateServiceInput{Cluster: new("shop"), Service: new("api"), DesiredCount: new(int32(3))}); err != nil {
						t.Error(err)
					}
				})
				program.StartDelay = 40 * time.Second
				s.assertShips(program)
				s.Logged(reason.ChecksPassed, "on 3 new tasks")
			})
		})
	}
}

func TestTasksThatECSCallsUnhealthyFailThoughTheyAcceptConnections(t *testing.T) {
	onPlatforms(t, []platform{codeDeploy, codeDeployListener, blueGreen}, fixtures.Spec{NLB: true}, "", func(_ *testing.T, s testService) {
		program := sandbox.Shop("v2")
		program.Unhealthy = true
		s.assertFails(program, reason.TasksFailing, "UNHEALTHY")
		s.assertShips(sandbox.Shop("v3"))
	})
}

func TestTasksThatTheLoadBalancerCallsUnhealthyFailThoughTheirCheckHolds(t *testing.T) {
	onPlatforms(t, []platform{blueGreen, rollingUpdate}, fixtures.Spec{GracePeriod: 10 * time.Minute}, checkoutCheck, func(_ *testing.T, s testService) {
		var firstCheck atomic.Pointer[time.Time]
		s.assertFails(programServing(func(w http.ResponseWriter, request *http.Request) {
			if request.URL.Path == "/checkout" {
				firstCheck.CompareAndSwap(nil, new(s.Now()))
			}
			if began := firstCheck.Load(); began != nil && (request.URL.Path != "/checkout" || s.Now().Sub(*began) < 200*time.Second) {
				w.WriteHeader(http.StatusInternalServerError)
			}
		}), reason.TasksFailing, "failed ELB health checks")
	})
}

func TestEveryTargetGroupIsChecked(t *testing.T) {
	const second = 8081
	onPlatforms(t, []platform{blueGreen, blueGreenListener, rollingUpdate, instanceRefresh}, fixtures.Spec{SecondPort: second}, checkoutCheck, func(_ *testing.T, s testService) {
		s.assertShips(sandbox.Shop("v2"))
		s.Logged(reason.ChecksPassed, "2 checks held")
		// This version passes the simulated load balancer's own health check, which uses no socket, and fails the
		// hook's copy of that check, which does.
		s.assertFails(programServing(func(w http.ResponseWriter, request *http.Request) {
			if request.UserAgent() == elb.HealthChecker && request.Context().Value(http.LocalAddrContextKey) != nil {
				w.WriteHeader(http.StatusInternalServerError)
			}
		}), reason.CheckFailed, "GET / of api-")
	})
}

func TestTheDefaultCheckAsksAsTheLoadBalancerDoes(t *testing.T) {
	onPlatforms(t, []platform{codeDeploy, codeDeployListener, blueGreen, instanceRefresh}, fixtures.Spec{}, "", func(_ *testing.T, s testService) {
		s.assertShips(programServing(func(w http.ResponseWriter, request *http.Request) {
			if !strings.HasPrefix(request.UserAgent(), "ELB-HealthChecker/") {
				http.Redirect(w, request, "https://shop.example.com/", http.StatusMovedPermanently)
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
			onPlatforms(t, []platform{codeDeploy, codeDeployListener}, spec, keys, func(_ *testing.T, s testService) {
				s.assertShips(grpcProgram(grpc_health_v1.HealthCheckResponse_SERVING))
				if keys != "" {
					s.assertFails(grpcProgram(grpc_health_v1.HealthCheckResponse_NOT_SERVING), reason.CheckFailed, "NOT_SERVING")
				}
			})
		})
	}
}

func TestAUDPServiceIsCheckedOnItsHealthChecksPort(t *testing.T) {
	spec := fixtures.Spec{NLB: true, Bridge: true, UDP: true, Port: 5353, HealthCheck: fixtures.HealthCheck{Port: 8080}}
	onPlatforms(t, []platform{codeDeploy, blueGreen}, spec, "", func(_ *testing.T, s testService) {
		s.assertShips(sandbox.Shop("v2"))
		s.Logged(reason.ChecksPassed)
	})
}

func TestChecksGoToThePortsThatTheyName(t *testing.T) {
	spec := fixtures.Spec{SecondPort: 8081}
	onPlatforms(t, directPlatforms[1:], spec, "    checks: [{path: /checkout, port: 8081}, {tcp: 8080}]\n", func(_ *testing.T, s testService) {
		s.assertShips(sandbox.Shop("v2"))
		s.assertFails(sandbox.BrokenShop("v3"), reason.CheckFailed, ":8081): expected status 2xx")
	})
}
