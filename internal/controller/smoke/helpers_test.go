package smoke

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/reachability"
)

const password = `s3cr3t "pa/ss"&x=1`

var testVariables = Variables{DeploymentID: "d-1", ImageTag: "v1.2+3", ImageDigest: "sha256:ab", Secrets: map[string]string{"pw": password, "lines": "a\r\nX-Evil: 1"}}

// fakeClock moves only when Sleep is called. If it is limited, Sleep fails once the allowed number of sleeps is used up.
type fakeClock struct {
	now     time.Time
	limited bool
	left    int
}

func clockWithSleeps(n int) *fakeClock {
	return &fakeClock{now: time.Unix(1e9, 0), limited: true, left: n}
}

func unlimitedClock() *fakeClock { return &fakeClock{now: time.Unix(1e9, 0)} }

func (c *fakeClock) Now() time.Time { return c.now }

func (c *fakeClock) Sleep(_ context.Context, d time.Duration) error {
	if c.left--; c.limited && c.left < 0 {
		return context.DeadlineExceeded
	}
	c.now = c.now.Add(d)
	return nil
}

func service(t testing.TB, keys string) config.Service {
	t.Helper()
	cfg, err := config.Parse("f", []byte("services:\n api:\n  ecs: {cluster: c}\n  codedeploy: {application: a, deployment_group: g}\n"+
		"  secrets: {pw: {ssm: pw}, lines: {ssm: l}, unset: {ssm: u}}\n  "+keys))
	if err != nil {
		t.Fatal(err)
	}
	return cfg.Services["api"]
}

// port is the container port. Each test server's port is bound to it, as in bridge mode.
const port = 80

var (
	plain  = reachability.TargetGroup{Protocol: "HTTP", Port: port}
	secure = reachability.TargetGroup{Protocol: "HTTPS", Port: port}
)

func suiteFor(t testing.TB, group reachability.TargetGroup, keys string) *Suite {
	t.Helper()
	s, err := NewSuite(reachability.Direct(service(t, keys), group), config.BeforeShift, testVariables)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// suite returns a suite that passes a task on one good round.
func suite(t testing.TB, keys string) *Suite {
	t.Helper()
	return suiteFor(t, plain, "check_passes: 1\n  "+keys)
}

func boundTo(hostPort int) Target {
	return Target{ID: fmt.Sprint("t", hostPort), Host: "127.0.0.1", Bindings: []Binding{{Port: port, HostPort: hostPort}}}
}

func targetOf(t testing.TB, server *httptest.Server) Target {
	t.Cleanup(server.Close)
	return boundTo(server.Listener.Addr().(*net.TCPAddr).Port)
}

func hostPort(target Target) int { return target.Bindings[0].HostPort }

func task(t testing.TB, handler http.HandlerFunc) Target {
	return targetOf(t, httptest.NewServer(handler))
}

func respondWith(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func run(t testing.TB, runner *Runner, s *Suite, targets ...Target) []checkreport.Result {
	t.Helper()
	results, err := runner.Check(t.Context(), s, time.Minute, targets...)
	if err != nil {
		t.Fatal(err)
	}
	return results
}

// once runs one round.
func once(t testing.TB, keys string, targets ...Target) []checkreport.Result {
	t.Helper()
	return run(t, NewRunner(clockWithSleeps(0), nil), suite(t, keys), targets...)
}

// want compares each result with a text, which is empty for a pass, or else part of the expected failure.
func want(t testing.TB, results []checkreport.Result, failures ...string) {
	t.Helper()
	if len(results) != len(failures) {
		t.Fatalf("%d results, want %d", len(results), len(failures))
	}
	for i, r := range results {
		if r.Passed != (failures[i] == "") || !strings.Contains(r.String(), failures[i]) {
			t.Errorf("passed %t: %s\nwant the failure %q", r.Passed, r, failures[i])
		}
	}
}
