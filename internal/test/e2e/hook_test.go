package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
	"github.com/cutover/cutover/internal/test/harness"
)

func TestWithNoChecksTheHealthCheckRunsOnItsOwnPortAndProtocol(t *testing.T) {
	h, api := installed(t, harness.Fargate, harness.Settings)
	api.PushProgram("v2", cloud.Program{Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.TLS == nil && request.URL.Path == "/healthz" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})}, "latest")
	h.AdvanceUntilIdle()
	h.Logged(reason.CheckFailed, "GET /healthz", ":8080", "expected status 200", "status 503")
	api.Push("v3")
	h.AdvanceUntilIdle()
	api.IsLive("v3", api.B)
}

func TestOneBadTaskFailsTheRelease(t *testing.T) {
	for name, bridge := range map[string]bool{"awsvpc": false, "bridge": true} {
		t.Run(name, func(t *testing.T) {
			harness.UnderBothFacts(t, func(t *testing.T, h *harness.Harness) {
				api := install(h, fixtures.Spec{Bridge: bridge, DesiredCount: aws.Int32(5)}, harness.Settings+harness.Checks)
				var bad atomic.Pointer[string]
				api.PushProgram("v2", cloud.Program{Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
					if bad.CompareAndSwap(nil, &request.Host); *bad.Load() == request.Host {
						w.WriteHeader(http.StatusInternalServerError)
					}
					_, _ = w.Write([]byte("ok"))
				})}, "latest")
				h.AdvanceUntilIdle()
				api.IsLive("v1", api.A)
				report, err := h.Table.Report(t.Context(), h.History("api")[0].DeploymentID, "BeforeAllowTraffic")
				h.Must(err)
				failed := 0
				for _, result := range report.Results {
					if !result.Passed {
						failed++
					}
				}
				if report.Passed || len(report.Results) != 10 || failed != 2 || report.Results[0].Address != *bad.Load() {
					t.Errorf("the report is %+v, want 2 of 10 results failed on %s", report, *bad.Load())
				}
			})
		})
	}
}

func TestATableOutageFailsNoHealthyDeployment(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings+harness.Checks)
	h.ExpectErrors()
	h.Intercept(func(call *wire.Call) gateway.Fault {
		if call.Service == "dynamodb" && strings.HasPrefix(call.Caller, "CodeDeployHook_") {
			return gateway.Fault{Refuse: wire.Errorf("AccessDeniedException", "no")}
		}
		return gateway.Fault{}
	})
	api.Push("v2")
	h.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
}

func TestAHookThatCannotFindTheTasksFailsTheRelease(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	breakCalls(h, "ListTasks", gateway.Fault{Refuse: wire.Errorf("AccessDeniedException", "not authorized")})
	// The deploy function's search for crashed tasks calls ListTasks too. That error must not keep the release from
	// ending.
	h.ExpectErrors()
	api.Push("v2")
	h.AdvanceUntilIdle()
	h.Logged(reason.NoTasks, "not authorized")
	h.Outcomes("api", release.Failed)
	api.IsLive("v1", api.A)
}
