package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecr"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/lambda"
	"github.com/cutover/cutover/internal/test/harness"
)

func programServing(handler http.HandlerFunc) cloud.Program { return cloud.Program{Handler: handler} }

func TestChecksLogInWithASecretThatNeverShows(t *testing.T) {
	const password, apiKey, token = `p@ss "w0rd"&more`, "key-5ecret-7731", "token-8841-abcdef"
	h, api := installed(t, fixtures.Spec{}, harness.Settings+`    secrets:
      password: {secrets_manager: shop/smoke, key: password}
      key: {ssm: /shop/key}
    checks:
      - {method: POST, path: /login, body: '{"password": "${secret.password}"}', headers: {X-Key: "${secret.key}"}, capture: {token: {json: $.token}}}
      - {path: /orders, headers: {Authorization: "Bearer ${capture.token}"}, json: [{path: $.count, at_least: 1}]}
`)
	app := func(broken bool) cloud.Program {
		return programServing(func(w http.ResponseWriter, request *http.Request) {
			body, _ := io.ReadAll(request.Body)
			var login struct{ Password string }
			switch {
			case json.Unmarshal(body, &login) == nil && login.Password == password && request.Header.Get("X-Key") == apiKey:
				fmt.Fprintf(w, `{"token": %q}`, token)
			case !broken && request.Header.Get("Authorization") == "Bearer "+token:
				fmt.Fprint(w, `{"count": 3}`)
			default:
				http.Error(w, fmt.Sprint("refused ", request.Header.Get("Authorization"), " ", password, " ", apiKey), http.StatusForbidden)
			}
		})
	}
	value, _ := json.Marshal(struct {
		Password string `json:"password"`
	}{password})
	_, err := secretsmanager.NewFromConfig(h.User).CreateSecret(t.Context(), &secretsmanager.CreateSecretInput{Name: aws.String("shop/smoke"), SecretString: new(string(value))})
	h.Must(err)
	_, err = ssm.NewFromConfig(h.User).PutParameter(t.Context(), &ssm.PutParameterInput{Name: aws.String("/shop/key"), Value: aws.String(apiKey), Type: ssmtypes.ParameterTypeSecureString})
	h.Must(err)
	api.PushProgram("v3", app(true), "latest")
	h.AdvanceUntilIdle()
	h.Logged(reason.CheckFailed, "/orders", "403", "withheld")
	api.PushProgram("v4", app(false), "latest")
	h.AdvanceUntilIdle()
	api.IsLive("v4", api.B)

	table, err := dynamodb.NewFromConfig(h.User).Scan(t.Context(), &dynamodb.ScanInput{TableName: aws.String("cutover")})
	h.Must(err)
	items, err := json.Marshal(table.Items)
	h.Must(err)
	everything := fmt.Sprint(string(items), h.Log())
	for _, secret := range []string{"w0rd", apiKey, token} {
		if strings.Contains(everything, secret) {
			t.Errorf("%q is in the table or a log", secret)
		}
	}
}

func TestVersionProvesWhichBuildAnswered(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, h *harness.Harness) {
		api := install(h, fixtures.Spec{}, harness.Settings+`    checks: [{path: "/version?d=${deployment.id}", body_contains: "${image.tag} ${image.digest} d-"}]`)
		var built atomic.Value
		app := programServing(func(w http.ResponseWriter, request *http.Request) {
			fmt.Fprint(w, "latest ", built.Load(), " ", request.URL.Query().Get("d"))
		})
		built.Store(api.Digest("v1"))
		api.PushProgram("stale", app, "latest")
		h.AdvanceUntilIdle()
		h.Logged(reason.CheckFailed, api.Digest("stale"))

		api.PushImage("v2", ecr.Image{Kind: ecr.MultiArch, Tags: []string{"latest"}, Program: app})
		built.Store(api.Digest("v2"))
		h.AdvanceUntilIdle()
		api.IsLive("v2", api.B)
	})
}

func TestACheckCanBeTheUsersOwnFunction(t *testing.T) {
	h, api := installed(t, fixtures.Spec{DesiredCount: aws.Int32(2)}, strings.TrimPrefix(harness.Settings, harness.Network)+"    checks: [{lambda: shop-smoke}]\n")
	h.Must(h.RegisterFunction(lambda.Function{Name: "shop-smoke", Handler: func(_ context.Context, payload []byte) ([]byte, error) {
		var call struct {
			Image struct{ Digest string }
			Tasks []struct{ Host string }
		}
		if json.Unmarshal(payload, &call) != nil || len(call.Tasks) != 2 || !strings.HasSuffix(api.Images["v3"], "@"+call.Image.Digest) {
			return nil, errors.New("the cart is empty")
		}
		return []byte(`{"ok": true}`), nil
	}}))
	api.Push("v2")
	h.AdvanceUntilIdle()
	h.Logged(reason.CheckFailed, "shop-smoke", "the cart is empty")
	api.Push("v3")
	h.AdvanceUntilIdle()
	api.IsLive("v3", api.B)
}

func TestACheckThatFailsAfterTheShiftRollsBack(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, h *harness.Harness) {
		api := install(h, fixtures.Spec{TerminationWait: 10 * time.Minute}, harness.Settings+"    checks: [{path: /checkout, when: after}]\n")
		api.PushBroken("v2")
		h.AdvanceUntilIdle()
		h.Logged(reason.ChecksPassed, "1 check held")
		api.IsLive("v1", api.A)
		if ended := h.History("api")[0]; ended.Outcome != release.Failed || ended.Cause != reason.CheckFailed || !strings.Contains(ended.Reason.Text, "no such table") {
			t.Errorf("the release ended as %+v", ended)
		}
	})
}

func TestWithNoNetworkChecksGoThroughTheTestListener(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, h *harness.Harness) {
		h.HooksInVirtualTime()
		// The web service has the listener's default action and passes any check, so a request that missed api's rule
		// would let a broken image through.
		web := h.Service(fixtures.Spec{Service: "web", TestListener: true})
		settings := strings.TrimPrefix(harness.Settings, harness.Network)
		api := install(h, fixtures.Spec{Share: web.Infrastructure, TestListener: true}, settings+harness.Checks)
		users := h.Users(api.ListenerARN, api.Host, "/checkout")
		api.PushBroken("v2")
		h.AdvanceUntilIdle()
		h.Logged(reason.CheckFailed, "test-listener", "v2: no such table")
		api.Push("v3")
		h.AdvanceUntilIdle()
		api.IsLive("v3", api.B)

		h.Install(settings + "    checks: [{path: /checkout, host: www.example.com}]\n")
		api.PushBroken("v4")
		h.Sweep()
		h.Logged(reason.ChecksCannotReach, "does not meet the host-header condition")
		h.AssertUsersUnaffected(users, "v2", "v4")
	})
}

func TestWithNoWayToTheTasksNothingStarts(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, strings.TrimPrefix(harness.Settings, harness.Network))
	api.Push("v2")
	h.Sweep()
	h.Logged(reason.ChecksCannotReach, "no test listener", "network")
	if got := h.CountCalls("RegisterTaskDefinition"); got != 0 {
		t.Errorf("%d revisions were registered", got)
	}
	h.Install(harness.Settings)
	h.Sweep()
	h.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
}

func TestBadTargetsFailClearlyThroughTheRealHook(t *testing.T) {
	for name, test := range map[string]struct {
		program cloud.Program
		text    string
	}{
		"it hangs": {programServing(func(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() }), "no answer"},
		"its body never ends": {programServing(func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 1<<16))
			}
		}), "MB"},
		"it redirects in a loop": {programServing(func(w http.ResponseWriter, request *http.Request) { http.Redirect(w, request, "/", http.StatusFound) }), "redirect"},
		"it is not text":         {programServing(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "\xff\x1b[2J<html>") }), "invalid UTF-8"},
	} {
		t.Run(name, func(t *testing.T) {
			h, api := installed(t, fixtures.Spec{}, harness.Settings+"    checks: [{path: /, follow_redirects: true, json: [{path: $.ok}]}]\n")
			api.PushProgram("v2", test.program, "latest")
			h.AdvanceUntilIdle()
			if line := h.Logged(reason.CheckFailed, test.text); strings.ContainsAny(line.Message, "\x1b\x00") {
				t.Errorf("the reason has control characters: %q", line.Message)
			}
			api.IsLive("v1", api.A)
		})
	}
}

func TestARepeatedHookInvocationIsHarmless(t *testing.T) {
	h, api := installed(t, fixtures.Spec{TerminationWait: time.Minute}, harness.Settings+harness.Checks)
	api.Push("v2")
	h.AdvanceUntilIdle()
	for _, invocation := range h.Invocations() {
		if strings.HasPrefix(invocation.Function, "CodeDeployHook_") {
			_, err := h.Invoke(invocation.Function, invocation.Payload)
			h.Must(err)
		}
	}
	h.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
	h.Outcomes("api", release.Succeeded)
}
