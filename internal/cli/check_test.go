package cli_test

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// startShop starts an HTTP service, changes to a temporary folder that has its config, and returns its URL.
func startShop(t *testing.T) string {
	t.Chdir(t.TempDir())
	err := os.WriteFile("cutover.yaml", []byte(`defaults: {ecs: {cluster: c}, codedeploy: {application: a}}
services:
  web: {codedeploy: {deployment_group: web}}
  fn: {codedeploy: {deployment_group: fn}, checks: [{lambda: smoke}]}
  half: {codedeploy: {deployment_group: half}, checks: [{path: /}, {lambda: smoke, when: after}]}
  tls: {codedeploy: {deployment_group: tls}, check_tls: {}, checks: [{path: /}]}
  api:
    codedeploy: {deployment_group: api}
    secrets: {api-key: {ssm: key}}
    checks:
      - {path: /version, body_contains: "${image.tag}", headers: {X-Key: "${secret.api-key}"}}
      - {lambda: smoke, body_contains: "${deployment.id}"}
      - {path: /, when: after}
`), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "v1 \x1b[2J\xff]]><a> ", r.Header.Get("X-Key"))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestCheckExitsZeroWhenTheChecksPass(t *testing.T) {
	url := startShop(t)
	t.Setenv("CUTOVER_SECRET_API_KEY", "hunter2-hunter2")
	code, stdout, stderr := run(t, "check", "api", "--url", url, "--image-tag", "v1")
	for _, part := range []string{"ok    GET /version", "skip  lambda smoke (a function is called only in a deployment)", "api, after the shift", "2 passed, 0 failed, 1 skipped"} {
		if code != 0 || !strings.Contains(stdout, part) {
			t.Errorf("exit %d, want %q in:\n%s%s", code, part, stdout, stderr)
		}
	}
	code, stdout, _ = run(t, "check", "web", "--url", url+"/", "--path", "/healthz", "--json")
	var report struct {
		Passed  bool
		Results []struct{ When, Check string }
	}
	if err := json.Unmarshal([]byte(stdout), &report); err != nil || code != 0 || fmt.Sprint(report) != "{true [{before GET /healthz}]}" {
		t.Errorf("exit %d, %v: %s", code, err, stdout)
	}
}

func TestAFailedCheckExitsOneAndKeepsAResponseToASecretOutOfPipesAndFiles(t *testing.T) {
	url, file := startShop(t), filepath.Join(t.TempDir(), "checks.xml")
	t.Setenv("CUTOVER_SECRET_API_KEY", "hunter2-hunter2")
	code, stdout, stderr := run(t, "check", "api", "--url", url, "--image-tag", "v2", "--when", "before", "--timeout", "2s", "--junit", file)
	const got = "status 200 with the body (30 bytes, withheld as it may hold a secret)"
	if code != 1 || !strings.Contains(stdout, `expected  status 2xx with "v2" in the body`+"\n        got       "+got) || !strings.Contains(stderr, "trying again") {
		t.Errorf("exit %d:\n%s%s", code, stdout, stderr)
	}
	var junit struct {
		Failures []string   `xml:"testsuite>testcase>failure"`
		Skipped  []struct{} `xml:"testsuite>testcase>skipped"`
	}
	written, _ := os.ReadFile(file)
	if err := xml.Unmarshal(written, &junit); err != nil || len(junit.Failures) != 1 || len(junit.Skipped) != 1 || !strings.HasSuffix(junit.Failures[0], got) {
		t.Errorf("%v:\n%s", err, written)
	}
}

func TestCheckEscapesAResponse(t *testing.T) {
	url := startShop(t)
	if err := os.WriteFile("plain.yaml", []byte("services: {api: {ecs: {cluster: shop}, checks: {path: /, body_contains: v2}}}"), 0o600); err != nil {
		t.Fatal(err)
	}
	code, stdout, _ := run(t, "check", "api", "--config", "plain.yaml", "--url", url, "--timeout", "1ms", "--junit", "checks.xml")
	var junit struct {
		Failure string `xml:"testsuite>testcase>failure"`
	}
	written, _ := os.ReadFile("checks.xml")
	const got = `status 200 with the body "v1 \x1b[2J\xff]]><a>"`
	if err := xml.Unmarshal(written, &junit); err != nil || code != 1 || !strings.Contains(stdout, got) || !strings.HasSuffix(junit.Failure, got) {
		t.Errorf("exit %d, %v:\n%s%s", code, err, stdout, written)
	}
}

func TestAWrongCheckCommandSaysWhatToDo(t *testing.T) {
	url := startShop(t)
	t.Setenv("CUTOVER_SECRET_API_KEY", "")
	for line, advice := range map[string]string{
		"api":                                 "--url",
		"apo --url URL":                       `did you mean "api"?`,
		"api --url URL --config none.yaml":    "there is no none.yaml",
		"api --url URL":                       "${image.tag} (pass --image-tag), ${secret.api-key} (set CUTOVER_SECRET_API_KEY)\n",
		"api --url URL/v1":                    "takes no path",
		"api --url localhost:8080":            "needs http://",
		"api --url URL --path /":              "--path stands in",
		"api --url URL --when later":          "--when",
		"api --url URL --timeout 5":           "needs a unit",
		"api --url URL --timeout 0s":          "above zero",
		"api --url http://127.0.0.1:":         "a colon but no port",
		"fn --url URL":                        "no check would run: fn has only lambda checks,",
		"half --url URL --when after":         "only lambda checks after the shift",
		"web --url URL":                       "--path /healthz",
		"web --url URL --when after":          "no checks after",
		"web --url URL --path / --junit no/x": "--junit",
	} {
		code, stdout, stderr := run(t, strings.Fields("check "+strings.Replace(line, "URL", url, 1))...)
		if code != 2 || stdout != "" || !strings.Contains(stderr, advice) {
			t.Errorf("%s: exit %d, stdout %q, stderr %q", line, code, stdout, stderr)
		}
	}
	if _, stdout, _ := run(t, "check", "--help"); !strings.Contains(stdout, "cutover check api --url http://localhost:8080\n") {
		t.Errorf("the help has no example:\n%s", stdout)
	}
}

func TestCheckSaysWhenTLSGoesUntested(t *testing.T) {
	plain, secure := startShop(t), httptest.NewTLSServer(http.NotFoundHandler())
	defer secure.Close()
	for line, warned := range map[string]bool{"tls --url " + plain: true, "half --url " + plain: false, "tls --timeout 1ns --url " + secure.URL: false} {
		if code, _, stderr := run(t, strings.Fields("check "+line)...); code == 2 || strings.Contains(stderr, "TLS goes untested") != warned {
			t.Errorf("%s: exit %d, stderr %q", line, code, stderr)
		}
	}
}

func TestCheckNamesTheTimeoutThatEndedIt(t *testing.T) {
	startShop(t)
	hanging := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer hanging.Close()
	code, stdout, _ := run(t, "check", "half", "--url", hanging.URL, "--timeout", "1ns")
	if code != 1 || !strings.Contains(stdout, "--timeout") || strings.Contains(stdout, "check_timeout") {
		t.Errorf("exit %d:\n%s", code, stdout)
	}
}
