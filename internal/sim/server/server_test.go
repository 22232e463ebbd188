package server

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/handler"
	"github.com/cutover/cutover/internal/handler/deploy"
	"github.com/cutover/cutover/internal/handler/hook"
	"github.com/cutover/cutover/internal/handler/record"
)

// TestMain lets the simulator start the test binary as each Lambda function.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "function" {
		ServeFunction(map[string]handler.Factory{"deploy": deploy.New, "hook": hook.New, "record": record.New}[os.Args[2]])
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestOnOneAddressEachServiceIsCheckedThroughItsOwnTestListener(t *testing.T) {
	cfg := must(config.Parse("cutover.yaml", []byte(`defaults:
  ecs: {cluster: shop}
  roles: [exec]
  images: [{repository: shop/app, tag: latest}]
services:
  api: {codedeploy: {application: shop, deployment_group: api}, checks: [{path: /role, body_matches: ^api$}]}
  web: {codedeploy: {application: shop, deployment_group: web}, checks: [{path: /role, body_matches: ^web$}]}
`)))
	self := must(os.Executable())
	srv := must(Start(t.Context(), Options{Config: cfg, OneAddress: true, Command: func(binary string) []string { return []string{self, "function", binary} }}))
	defer srv.Close()
	must(Push(t.Context(), srv.Endpoint(), PushRequest{Service: "api", Behavior: Good}))
	if err := srv.box.AdvanceUntilIdle(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	for _, service := range srv.Services {
		response, err := http.Get(service.URL)
		if err != nil {
			t.Fatal(err)
		}
		if body := string(must(io.ReadAll(response.Body))); body != service.Name+" v2\n" {
			t.Errorf("%s answers %q", service.Name, body)
		}
		_ = response.Body.Close()
		for _, task := range must(srv.tasks(t.Context(), service)) {
			if len(task.containers[0].NetworkInterfaces) > 0 {
				t.Errorf("a task of %s has an address of its own", service.Name)
			}
		}
	}
	if kept := len(srv.box.Calls()) + len(srv.box.Invocations()) + len(srv.box.Events()) + len(srv.box.Logs("cutover-deploy")); kept > 0 {
		t.Errorf("%d entries of history were kept, which would grow for ever", kept)
	}
}

func TestAPushGoesOnlyToALoopbackAddress(t *testing.T) {
	asked := 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked++
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}))
	defer server.Close()
	// Each of these endpoints would reach the test's own server if it were not refused.
	for _, host := range []string{"http://localhost", "https://127.0.0.1", "http://me:hunter2@127.0.0.1", "127.0.0.1"} {
		_, err := Push(t.Context(), strings.Replace(server.URL, "http://127.0.0.1", host, 1), PushRequest{})
		if _, refused := errors.AsType[Refusal](err); !refused || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v", host, err)
		}
	}
	if _, err := Push(t.Context(), server.URL, PushRequest{}); !errors.Is(err, ErrNotRunning) || asked != 1 {
		t.Errorf("another program was asked %d times, and gave %v", asked, err)
	}
}

func TestOnlyALoopbackAddressIsASimulator(t *testing.T) {
	for endpoint, want := range map[string]bool{
		"http://127.0.0.1:4000": true, "http://[::1]:4000/": true, "http://192.0.2.1:4000": false, "http://0.0.0.0:4000": false,
		"https://ecs.example.com": false, "http://127.0.0.1.example.com:80": false, "http://127.0.0.1": false, ":": false,
	} {
		if _, got := loopback(endpoint); got != want {
			t.Errorf("%s gives %v", endpoint, got)
		}
	}
}

func TestTheScriptClearsOtherSettingsAndKeepsTextAsText(t *testing.T) {
	const odd = "it's $(echo a) `echo b` \\ \"c\"\nd"
	shell := exec.Command("sh", "-c", Script([]Variable{{"AWS_REGION", odd}})+`printf %s "$AWS_REGION|$AWS_PROFILE$AWS_ENDPOINT_URL_ECS$TF_AWS_STS_ENDPOINT|$KEPT"`)
	shell.Env = []string{"PATH=" + os.Getenv("PATH"), "AWS_PROFILE=prod", "AWS_ENDPOINT_URL_ECS=x", "TF_AWS_STS_ENDPOINT=x", "KEPT=yes"}
	if got := string(must(shell.CombinedOutput())); got != odd+"||yes" {
		t.Errorf("the shell has %q", got)
	}
}
