package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	installation "github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloudformation"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
	"github.com/cutover/cutover/internal/test/harness"
)

// These are the logical ids of the resources before which a test cancels a stack update.
const (
	afterFunctions      = "CutoverRecords1607E171"
	afterSetupResources = "CutoverdeadlettersalarmCDCAA309"
)

var errCancelled = errors.New("a person cancelled the update")

// cancelAt starts a stack update and stops it before the resource with the logical id. It lets the functions sweep once
// with the new config, and then cancels the update.
func cancelAt(h *harness.Harness, settings, logicalID string) {
	h.T.Helper()
	err := h.InstallUnless(settings, func(id string) error {
		if id != logicalID {
			return nil
		}
		h.Sweep()
		return errCancelled
	})
	if !errors.Is(err, errCancelled) || strings.Contains(err.Error(), "\n") {
		h.T.Fatalf("the update gave %v", err)
	}
}

func assertManifestMatchesConfig(h *harness.Harness) {
	h.T.Helper()
	manifest, err := h.Table.LoadManifest(h.T.Context())
	h.Must(err)
	if drift := manifest.Drift(h.Config); !drift.None() {
		h.T.Errorf("the manifest differs from the installed config by %+v", drift)
	}
}

func TestNoCloudFormationRequestMakesDeployOrGuardChangeAnything(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	sendCommand(h, trigger.Command{Op: "hold"}, true)
	api.Push("v2")
	h.Sweep()
	var answers atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { answers.Add(1) }))
	defer server.Close()

	for path, want := range map[string]int32{"/elsewhere": 0, "/cloudformation-custom-resource-response-useast1/key": 1} {
		answers.Store(0)
		for _, request := range []string{"Create", "Update", "Delete"} {
			payload, err := json.Marshal(trigger.SetupRequest{RequestType: request, ResponseURL: server.URL + path, Properties: installation.SetupProperties{Services: []string{"api"}, Teardown: "true"}})
			h.Must(err)
			for _, function := range []string{deployFunction, installation.GuardFunction("cutover")} {
				_, err = h.Invoke(function, payload)
				h.Must(err)
			}
		}
		if got := answers.Load(); got != want {
			t.Errorf("%s got %d requests, want %d", path, got, want)
		}
	}
	h.Logged(reason.ForeignEvent, "only the setup function")
	assertManifestMatchesConfig(h)
	sendCommand(h, trigger.Command{Op: "resume"}, true)
	h.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
}

func TestACancelledStackUpdateLeavesTheTableMatchingTheOldConfig(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, h *harness.Harness) {
		api := install(h, fixtures.Spec{}, harness.Settings)
		h.Service(fixtures.Spec{Service: "web"})
		sendCommand(h, trigger.Command{Op: "hold"}, true)
		api.Push("v2")
		h.Sweep()
		// Errors are expected because a service name whose state has moved to another name is refused, until an update
		// that brings the name back has succeeded.
		h.ExpectErrors()
		for _, logicalID := range []string{afterFunctions, afterSetupResources} {
			for _, settings := range []string{harness.Settings + webService, renamedToShop(harness.Settings, ""), "services: {}\n"} {
				cancelAt(h, settings, logicalID)
				assertManifestMatchesConfig(h)
				api.IsLive("v1", api.A)
				assertStatus(h, reason.Held)
				for _, name := range []string{"web", "shop"} {
					assertNoRecord(h, name)
					if state, _, err := h.Table.LoadState(t.Context(), name); err != nil || !state.ReconciledAt.IsZero() {
						t.Errorf("%s is still watched (%v)", name, err)
					}
				}
			}
		}
		sendCommand(h, trigger.Command{Op: "resume"}, true)
		h.AdvanceUntilIdle()
		h.Outcomes("api", release.Succeeded)

		// Until this update is cancelled, the name api refers to the other ECS service.
		cancelAt(h, harness.Network+"services:\n"+strings.Replace(webService, "web:", "api:", 1), afterFunctions)
		api.IsLive("v2", api.B)
	})
}

func TestARemovalThatIsRolledBackBlamesNoImage(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	h.Service(fixtures.Spec{Service: "web"})
	h.ExpectErrors()
	h.ExpectDenied("codedeploy:GetDeployment")
	api.Push("v2")
	h.Advance(3 * time.Second)
	err := h.InstallUnless(harness.Network+"services:\n"+webService, func(id string) error {
		if id != afterFunctions {
			return nil
		}
		h.Advance(2 * time.Minute)
		return errCancelled
	})
	if !errors.Is(err, errCancelled) {
		t.Fatalf("the update gave %v", err)
	}
	h.Sweep()
	h.Outcomes("api", release.Failed)
	assertStatus(h, reason.AwaitingProbe)
	h.Advance(6 * time.Minute)
	h.AdvanceUntilIdle()
	h.Outcomes("api", release.Failed, release.Succeeded)
	api.IsLive("v2", api.B)
}

func TestARecordThatCannotBeWrittenIsLeftToTheSweep(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	api, web := h.Service(fixtures.Spec{}), h.Service(fixtures.Spec{Service: "web"})
	h.ExpectErrors()
	restore := h.Intercept(func(call *wire.Call) gateway.Fault {
		if call.Operation == "GetDeploymentGroup" || call.Operation == "BatchGetDeploymentGroups" {
			if containsJSON(call.Body, "web") {
				return gateway.Fault{Refuse: wire.Errorf("InvalidOperationException", "not today")}
			}
		}
		return gateway.Fault{}
	})
	alarms := h.WatchAlarms()
	h.Install(harness.Settings + webService)
	h.Logged(reason.ServiceError, "not today")
	assertManifestMatchesConfig(h)
	api.IsLive("v1", api.A)
	assertNoRecord(h, "web")

	assertAlarmsFireAfter(h, alarms, 9, "sweep-failing")
	restore()
	h.Sweep()
	web.IsLive("v1", web.A)
}

// releasedStack deploys the last released version's template over the installation's table. Its functions answer
// CloudFormation as that version's functions did, and do nothing else. The result collects the services that
// CloudFormation asks them to drop.
func releasedStack(h *harness.Harness) (dropped *[]string) {
	template, err := os.ReadFile("../../../infra/app/testdata/released.template.json")
	h.Must(err)
	// The released template was synthesized from placeholder binaries, whose digests may equal those of the current
	// placeholders. Other S3 keys make the upgrade replace the functions' code.
	template = bytes.ReplaceAll(template, []byte(`"S3Key":"`), []byte(`"S3Key":"released-`))
	dropped = new([]string)
	handler := func(ctx context.Context, payload []byte) ([]byte, error) {
		var request trigger.SetupRequest
		if json.Unmarshal(payload, &request) != nil || request.ResponseURL == "" {
			return nil, nil
		}
		id := "released"
		if request.Deleted() {
			id = request.PhysicalID
			*dropped = append(*dropped, request.Dropped(func(service string) bool { return h.Config.Services[service].Name != "" })...)
		} else if request.Properties.Teardown != "" {
			id = "teardown"
		}
		answer, _ := json.Marshal(map[string]string{ // Strings always marshal.
			"Status": "SUCCESS", "StackId": request.StackID, "RequestId": request.RequestID, "LogicalResourceId": request.LogicalID, "PhysicalResourceId": id,
		})
		put, err := http.NewRequestWithContext(ctx, http.MethodPut, request.ResponseURL, bytes.NewReader(answer))
		if err != nil {
			return nil, err
		}
		response, err := http.DefaultClient.Do(put)
		if err != nil {
			return nil, err
		}
		_, err = io.Copy(io.Discard, response.Body)
		return nil, errors.Join(err, response.Body.Close())
	}
	for _, f := range h.Description().Functions {
		h.Lambda.Delete(f.Name)
	}
	h.Must(h.Stack("cutover").Deploy(h.T.Context(), cloudformation.Deployment{Template: template, ImportExisting: true, Code: func(string) (cloudformation.Code, error) {
		return cloudformation.Code{Handler: handler}, nil
	}}))
	return dropped
}

func TestUpgradingTheReleasedStackForgetsNothing(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, h *harness.Harness) {
		settings, err := os.ReadFile("../../../infra/app/testdata/released.yaml")
		h.Must(err)
		web := h.Service(fixtures.Spec{Service: "web"})
		h.Must(h.Sandbox.Install(t.Context(), string(settings)))
		h.Sweep()
		sendCommand(h, trigger.Command{Service: "web", Op: "hold"}, true)
		web.Push("v2")
		h.Sweep()
		released := installation.Manifest{Settings: "as the released functions digest them"}
		h.Must(h.Table.SaveManifest(t.Context(), released))
		dropped := releasedStack(h)
		if !slices.Contains(h.Stack("cutover").LostFirstEvents, "cutover-sweep") {
			t.Error("the released stack should lose its first tick")
		}

		for _, logicalID := range []string{afterFunctions, afterSetupResources} {
			cancelAt(h, string(settings), logicalID)
			if manifest, err := h.Table.LoadManifest(t.Context()); err != nil || manifest.Settings != released.Settings {
				t.Errorf("after a rollback, the manifest is %+v (%v)", manifest, err)
			}
		}
		h.Install(string(settings))
		if len(*dropped) > 0 {
			t.Errorf("the released functions were asked to drop %v", *dropped)
		}
		assertManifestMatchesConfig(h)
		web.IsLive("v1", web.A)
		h.Outcomes("web")
		sendCommand(h, trigger.Command{Service: "web", Op: "resume"}, true)
		h.AdvanceUntilIdle()
		h.Outcomes("web", release.Succeeded)

		h.Uninstall()
		assertNoRecord(h, "web")
		if manifest, err := h.Table.LoadManifest(t.Context()); err != nil || manifest.Installed() {
			t.Errorf("with the stack gone, the manifest is %+v (%v)", manifest, err)
		}
	})
}
