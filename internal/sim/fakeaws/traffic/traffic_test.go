package traffic_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cutover/cutover/internal/sim/fakeaws/traffic"
)

func start(t *testing.T, url string, opts traffic.Options) *traffic.Users {
	t.Helper()
	users, err := traffic.Start(url, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { users.Stop() })
	return users
}

func TestCountsWhatEachStepServed(t *testing.T) {
	var status, served, refused atomic.Int64
	status.Store(200)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		code := int(status.Load())
		if served.Add(1); code != 200 {
			refused.Add(1)
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(code)
		_, _ = fmt.Fprintln(w, r.Host, code)
	}))
	defer server.Close()

	users := start(t, server.URL, traffic.Options{Host: "shop.example.com"})
	users.Await(3)
	status.Store(302)
	users.Await(4)
	got := users.Stop()

	if got.Total != int(served.Load()) || got.Failed != int(refused.Load()) || got.FirstFailure != "status 302 Found" {
		t.Errorf("got %+v; the server served %d and refused %d", got, served.Load(), refused.Load())
	}
	if got.Versions["shop.example.com 200"] < 3 || got.Saw("302") < 4 || got.Saw("shop") != got.Total {
		t.Errorf("got %+v, want at least 3 of 200 and 4 of 302", got)
	}
	users.Await(1)
	if again := users.Stop(); again.Total != got.Total {
		t.Errorf("%d requests were sent after Stop", again.Total-got.Total)
	}
}

func TestTellsVersionsByHeader(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("X-Version", "v7") }))
	defer server.Close()
	users := start(t, server.URL, traffic.Options{VersionHeader: "X-Version"})
	users.Await(2)
	if got := users.Stop(); got.Total < 2 || got.Versions["v7"] != got.Total || got.Failed != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestDroppedConnectionsFail(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	users := start(t, server.URL, traffic.Options{})
	users.Await(2)
	if got := users.Stop(); got.Total < 2 || got.Failed != got.Total || len(got.Versions) != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestRefusesBadInput(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	for _, tc := range []struct {
		url  string
		rate int
		want string
	}{
		{strings.Replace(server.URL, "127.0.0.1", "localhost", 1), 0, "loopback IP address"},
		{"", 0, "loopback IP address"},
		{"://", 0, "missing protocol scheme"},
		{server.URL, -1, "the rate must be"},
		{server.URL, 2001, "the rate must be"},
	} {
		if _, err := traffic.Start(tc.url, traffic.Options{Rate: tc.rate}); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%q at rate %d: got %v, want %q", tc.url, tc.rate, err, tc.want)
		}
	}
}
