package smoke

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/verdict"
)

const password = `s3cr3t "pa/ss"&x=1`

var facts = Facts{DeploymentID: "d-1", ImageTag: "v1.2+3", ImageDigest: "sha256:ab", Secrets: map[string]string{"pw": password, "lines": "a\r\nX-Evil: 1"}}

// pauses is a clock that allows so many pauses, and then says that the time is up.
type pauses struct{ left atomic.Int64 }

func allow(n int64) *pauses {
	p := &pauses{}
	p.left.Store(n)
	return p
}

func (*pauses) Now() time.Time { return time.Time{} }

func (p *pauses) Sleep(context.Context, time.Duration) error {
	if p.left.Add(-1) < 0 {
		return context.DeadlineExceeded
	}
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

func suite(t testing.TB, keys string) *Suite {
	t.Helper()
	s, err := NewSuite(service(t, keys), config.BeforeShift, HealthCheck{}, facts)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func targetOf(t testing.TB, server *httptest.Server) Target {
	t.Cleanup(server.Close)
	address := server.Listener.Addr().(*net.TCPAddr)
	return Target{ID: "t1", Host: address.IP.String(), Port: address.Port, TLS: server.TLS != nil}
}

func task(t testing.TB, handler http.HandlerFunc) Target {
	return targetOf(t, httptest.NewServer(handler))
}

func saying(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func run(t testing.TB, runner *Runner, s *Suite, targets ...Target) []verdict.Result {
	t.Helper()
	results, err := runner.Run(t.Context(), targets, s)
	if err != nil || len(results) != s.Due(len(targets)) {
		t.Fatalf("%d results of %d, %v", len(results), s.Due(len(targets)), err)
	}
	return results
}

// once runs one round.
func once(t testing.TB, keys string, targets ...Target) []verdict.Result {
	t.Helper()
	return run(t, NewRunner(allow(0), nil), suite(t, keys), targets...)
}

// want holds each result to a text: empty for a pass, or else part of its failure.
func want(t testing.TB, results []verdict.Result, failures ...string) {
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
