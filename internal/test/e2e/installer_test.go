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

// The logical ids before which an update is cancelled.
const (
	afterFunctions = "CutoverRecords1607E171"
	afterRosters   = "CutoverdeadlettersalarmCDCAA309"
)

var errCancelled = errors.New("a person cancelled the update")

// cancelAt lets the functions sweep with the update's config, and then cancels it.
func cancelAt(r *harness.Harness, settings, logicalID string) {
	r.T.Helper()
	err := r.InstallUnless(settings, func(id string) error {
		if id != logicalID {
			return nil
		}
		r.Sweep()
		return errCancelled
	})
	if !errors.Is(err, errCancelled) || strings.Contains(err.Error(), "\n") {
		r.T.Fatalf("the update gave %v", err)
	}
}

func manifestIsTrue(r *harness.Harness) {
	r.T.Helper()
	manifest, err := r.Table.LoadManifest(r.T.Context())
	r.Must(err)
	if drift := manifest.Drift(r.Config); !drift.None() {
		r.T.Errorf("the manifest differs from the installed config by %+v", drift)
	}
}

func TestNoRequestOfCloudFormationsMakesDeployOrGuardChangeAnything(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	order(r, trigger.Command{Op: "hold"}, true)
	api.Push("v2")
	r.Sweep()
	var answers atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { answers.Add(1) }))
	defer server.Close()

	for path, want := range map[string]int32{"/elsewhere": 0, "/cloudformation-custom-resource-response-useast1/key": 1} {
		answers.Store(0)
		for _, request := range []string{"Create", "Update", "Delete"} {
			payload, err := json.Marshal(trigger.ServiceSetChange{RequestType: request, ResponseURL: server.URL + path, ServiceSet: installation.ServiceSet{Services: []string{"api"}, Teardown: "true"}})
			r.Must(err)
			for _, function := range []string{deployFunction, installation.GuardFunction("cutover")} {
				_, err = r.Invoke(function, payload)
				r.Must(err)
			}
		}
		if got := answers.Load(); got != want {
			t.Errorf("%s got %d requests, want %d", path, got, want)
		}
	}
	r.Logged(reason.ForeignEvent, "only the setup function")
	manifestIsTrue(r)
	order(r, trigger.Command{Op: "resume"}, true)
	r.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
}

func TestACancelledUpdateLeavesTheTableTrue(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, r *harness.Harness) {
		api := install(r, fixtures.Spec{}, harness.Settings)
		r.Service(fixtures.Spec{Service: "web"})
		order(r, trigger.Command{Op: "hold"}, true)
		api.Push("v2")
		r.Sweep()
		// A name whose state has moved away is refused until an update that brings it back has succeeded.
		r.ExpectErrors()
		for _, logicalID := range []string{afterFunctions, afterRosters} {
			for _, settings := range []string{harness.Settings + webService, renamed(harness.Settings, ""), "services: {}\n"} {
				cancelAt(r, settings, logicalID)
				manifestIsTrue(r)
				api.IsLive("v1", api.A)
				says(r, reason.Held)
				for _, name := range []string{"web", "shop"} {
					hasNoRecord(r, name)
					if state, _, err := r.Table.LoadState(t.Context(), name); err != nil || !state.ReconciledAt.IsZero() {
						t.Errorf("%s is still watched (%v)", name, err)
					}
				}
			}
		}
		order(r, trigger.Command{Op: "resume"}, true)
		r.AdvanceUntilIdle()
		r.Outcomes("api", release.Succeeded)

		// For a while, api is the name of the other service.
		cancelAt(r, harness.Network+"services:\n"+strings.Replace(webService, "web:", "api:", 1), afterFunctions)
		api.IsLive("v2", api.B)
	})
}

func TestARemovalThatIsRolledBackBlamesNoImage(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	r.Service(fixtures.Spec{Service: "web"})
	r.ExpectErrors()
	r.ExpectDenied("codedeploy:GetDeployment")
	api.Push("v2")
	r.Advance(3 * time.Second)
	err := r.InstallUnless(harness.Network+"services:\n"+webService, func(id string) error {
		if id != afterFunctions {
			return nil
		}
		r.Advance(2 * time.Minute)
		return errCancelled
	})
	if !errors.Is(err, errCancelled) {
		t.Fatalf("the update gave %v", err)
	}
	r.Sweep()
	r.Outcomes("api", release.Failed)
	says(r, reason.AwaitingProbe)
	r.Advance(6 * time.Minute)
	r.AdvanceUntilIdle()
	r.Outcomes("api", release.Failed, release.Succeeded)
	api.IsLive("v2", api.B)
}

func TestARecordThatCannotBeWrittenIsLeftToTheSweep(t *testing.T) {
	t.Parallel()
	r := harness.New(t, fakeaws.Options{})
	api, web := r.Service(fixtures.Spec{}), r.Service(fixtures.Spec{Service: "web"})
	r.ExpectErrors()
	mend := r.Intercept(func(call *wire.Call) gateway.Fault {
		if call.Operation == "GetDeploymentGroup" || call.Operation == "BatchGetDeploymentGroups" {
			if containsJSON(call.Body, "web") {
				return gateway.Fault{Refuse: wire.Errorf("InvalidOperationException", "not today")}
			}
		}
		return gateway.Fault{}
	})
	alarms := r.WatchAlarms()
	r.Install(harness.Settings + webService)
	r.Logged(reason.ServiceError, "not today")
	manifestIsTrue(r)
	api.IsLive("v1", api.A)
	hasNoRecord(r, "web")

	ringsOnlyAfter(r, alarms, 9, "sweep-failing")
	mend()
	r.Sweep()
	web.IsLive("v1", web.A)
}

// releasedStack deploys the released template over an installation's table. Its functions answer CloudFormation as
// the released ones did, and do nothing else. It returns what they were asked to drop.
func releasedStack(r *harness.Harness) (dropped *[]string) {
	template, err := os.ReadFile("../../../infra/app/testdata/released.template.json")
	r.Must(err)
	// It was made from stand-ins for the binaries, whose digests may equal those of today's stand-ins.
	template = bytes.ReplaceAll(template, []byte(`"S3Key":"`), []byte(`"S3Key":"released-`))
	dropped = new([]string)
	handler := func(ctx context.Context, payload []byte) ([]byte, error) {
		var request trigger.ServiceSetChange
		if json.Unmarshal(payload, &request) != nil || request.ResponseURL == "" {
			return nil, nil
		}
		id := "released"
		if request.Deleted() {
			id = request.PhysicalID
			*dropped = append(*dropped, request.Dropped(func(service string) bool { return r.Config.Services[service].Name != "" })...)
		} else if request.ServiceSet.Teardown != "" {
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
	for _, f := range installation.Plan(r.Config).Functions {
		r.Lambda.Delete(f.Name)
	}
	r.Must(r.Stack("cutover").Deploy(r.T.Context(), cloudformation.Deployment{Template: template, ImportExisting: true, Code: func(string) (cloudformation.Code, error) {
		return cloudformation.Code{Handler: handler}, nil
	}}))
	return dropped
}

func TestUpgradingTheReleasedStackForgetsNothing(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, r *harness.Harness) {
		settings, err := os.ReadFile("../../../infra/app/testdata/released.yaml")
		r.Must(err)
		web := r.Service(fixtures.Spec{Service: "web"})
		r.Must(r.Sandbox.Install(t.Context(), string(settings)))
		r.Sweep()
		order(r, trigger.Command{Service: "web", Op: "hold"}, true)
		web.Push("v2")
		r.Sweep()
		released := installation.Manifest{Settings: "as the released functions digest them"}
		r.Must(r.Table.SaveManifest(t.Context(), released))
		dropped := releasedStack(r)
		if !slices.Contains(r.Stack("cutover").Undelivered, "cutover-sweep") {
			t.Error("the released stack should lose its first tick")
		}

		for _, logicalID := range []string{afterFunctions, afterRosters} {
			cancelAt(r, string(settings), logicalID)
			if manifest, err := r.Table.LoadManifest(t.Context()); err != nil || manifest.Settings != released.Settings {
				t.Errorf("after a rollback, the manifest is %+v (%v)", manifest, err)
			}
		}
		r.Install(string(settings))
		if len(*dropped) > 0 {
			t.Errorf("the released functions were asked to drop %v", *dropped)
		}
		manifestIsTrue(r)
		web.IsLive("v1", web.A)
		r.Outcomes("web")
		order(r, trigger.Command{Service: "web", Op: "resume"}, true)
		r.AdvanceUntilIdle()
		r.Outcomes("web", release.Succeeded)

		r.Uninstall()
		hasNoRecord(r, "web")
		if manifest, err := r.Table.LoadManifest(t.Context()); err != nil || manifest.Installed() {
			t.Errorf("with the stack gone, the manifest is %+v (%v)", manifest, err)
		}
	})
}
