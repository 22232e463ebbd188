//go:build bench

package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// tableMeter starts a proxy to the simulator that adds the size of each DynamoDB reply to read.
func (a *account) tableMeter(read *atomic.Int64) *httptest.Server {
	target, err := url.Parse(*a.User.BaseEndpoint)
	a.must(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(reply *http.Response) error {
		body, err := io.ReadAll(reply.Body)
		if strings.HasPrefix(reply.Request.Header.Get("X-Amz-Target"), "DynamoDB") {
			read.Add(int64(len(body)))
		}
		reply.Body = io.NopCloser(bytes.NewReader(body))
		return err
	}
	return httptest.NewServer(proxy)
}

// longHistory measures how much the CLI reads from the table for a service with 5,000 past releases, and a push that
// waits on a hold.
func (t table) longHistory(test *testing.T) {
	l := layout{services: 1}
	a, service := startWithBinaries(test, l), serviceName(0)
	a.must(a.SeedHistory(test.Context(), service, 5000))
	settings := filepath.Join(a.Folder(), "cutover.yaml")
	a.must(os.WriteFile(settings, []byte(l.settings()), 0o600))
	var read atomic.Int64
	meter := a.tableMeter(&read)
	defer meter.Close()
	run := func(exit int, args ...string) int {
		cmd := a.command(program("cutover"), append(args, "--config", settings)...)
		cmd.Env = append(cmd.Env, "AWS_ENDPOINT_URL="+meter.URL)
		ended := make(chan []byte)
		go func() { out, _ := cmd.CombinedOutput(); ended <- out }()
		for {
			select {
			case <-time.After(time.Second):
				// cutover wait times out by the simulator's clock, so that clock must advance.
				a.advance(time.Second)
			case out := <-ended:
				if cmd.ProcessState.ExitCode() != exit {
					test.Fatalf("%v: %v\n%.1000s", args, cmd.ProcessState, out)
				}
				return int(read.Swap(0))
			}
		}
	}
	run(0, "hold", service, "--by", "bench", "--reason", "to measure")
	a.push(service, "latest")
	whole := run(0, "history", service, "--limit", "0")
	for _, c := range []struct {
		exit int
		args string
	}{{0, "history %s --limit 1"}, {0, "show %s 17"}, {0, "status %s"}, {0, "why %s latest"}, {5, "wait %s --image latest --timeout 1s"}} {
		args := fmt.Sprintf(c.args, service)
		size := run(c.exit, strings.Fields(args)...)
		t.row("5,000 releases: "+args, fmt.Sprintf("%.1f kB", float64(size)/1000), "all: "+mb(whole), "20 kB", size > 0 && size < 20_000)
	}
}
