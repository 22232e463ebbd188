package e2e

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/lambda"
	"github.com/cutover/cutover/internal/sim/sandbox"
)

// addSmokeFunction registers the Lambda check shop-smoke. It requests /checkout from the first task, and fails with the
// response unless the status is 200.
func (s testService) addSmokeFunction() {
	s.Must(s.RegisterFunction(lambda.Function{Name: "shop-smoke", Handler: func(_ context.Context, payload []byte) ([]byte, error) {
		var call struct {
			Tasks []struct {
				Host string
				Port int
			}
		}
		if err := json.Unmarshal(payload, &call); err != nil {
			return nil, err
		}
		response, err := http.Get("http://" + net.JoinHostPort(call.Tasks[0].Host, strconv.Itoa(call.Tasks[0].Port)) + "/checkout")
		if err != nil {
			return nil, err
		}
		defer func() { _ = response.Body.Close() }()
		body, err := io.ReadAll(response.Body)
		if response.StatusCode != http.StatusOK {
			return nil, fmt.Errorf("status %d: %s", response.StatusCode, body)
		}
		return []byte(`{"ok":true}`), err
	}}))
}

func TestAFunctionIsSentToTheTestListenerOnlyOnceThatLeadsToTheNewTasks(t *testing.T) {
	onPlatforms(t, listenerPlatforms, fixtures.Spec{}, "    checks: [{lambda: shop-smoke}, {path: /, when: after}]\n", func(_ *testing.T, s testService) {
		s.addSmokeFunction()
		s.assertFails(sandbox.BrokenShop("v2"), reason.CheckFailed, "status 500")
	})
}

func TestAFunctionsErrorIsWithheldWhereTheTasksAreSentASecret(t *testing.T) {
	const secret = "key-5ecret-7731"
	keys := "    secrets: {key: {ssm: /shop/key}}\n    checks: [{path: /login, headers: {Key: \"${secret.key}\"}}, {lambda: shop-smoke}]\n"
	onPlatforms(t, []platform{codeDeploy}, fixtures.Spec{}, keys, func(t *testing.T, s testService) {
		_, err := ssm.NewFromConfig(s.User).PutParameter(t.Context(), &ssm.PutParameterInput{Name: new("/shop/key"), Value: new(secret), Type: "SecureString"})
		s.Must(err)
		s.addSmokeFunction()
		echo := hex.EncodeToString([]byte(secret))
		ended := s.pushAndAwait(programServing(func(w http.ResponseWriter, request *http.Request) {
			if request.URL.Path == "/checkout" {
				http.Error(w, echo, http.StatusInternalServerError)
			}
		}))
		if ended.Outcome != release.Failed || !strings.Contains(ended.Reason.Text, "withheld") || strings.Contains(fmt.Sprint(ended, s.Log()), echo) {
			t.Errorf("the release ended as %+v", ended.Reason)
		}
	})
}
