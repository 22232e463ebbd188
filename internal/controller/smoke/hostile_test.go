package smoke

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cutover/cutover/internal/lib/clock"
)

func endless(w http.ResponseWriter, _ *http.Request) {
	for chunk := make([]byte, 16<<10); ; {
		if _, err := w.Write(chunk); err != nil {
			return
		}
	}
}

func gzipped(text string, times int) http.HandlerFunc {
	var compressed bytes.Buffer
	compressor, _ := gzip.NewWriterLevel(&compressed, gzip.BestSpeed)
	for range times {
		fmt.Fprint(compressor, text)
	}
	_ = compressor.Close()
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(compressed.Bytes())
	}
}

func TestABadBodyFailsClearly(t *testing.T) {
	const json = "json: {path: $..a}"
	for name, c := range map[string]struct {
		handler       http.HandlerFunc
		keys, failure string
	}{
		"endless":       {endless, "status: 200", "status 200, then a body of over 8 MB"},
		"gzip bomb":     {gzipped(strings.Repeat("a", 1<<16), 512), "body_contains: a", "a body of over 8 MB"},
		"gzip":          {gzipped(`{"a":1}`, 1), json, ""},
		"large":         {respondWith(strings.Repeat("-", searchLimit-2) + "ok-"), "body_contains: ok", ""},
		"too deep down": {respondWith(strings.Repeat("-", searchLimit) + "ok"), "body_contains: ok", "with no match in the first 1 MB of the body"},
		"invalid JSON":  {respondWith(`{"a":1} <html>`), json, "invalid JSON"},
		"invalid UTF-8": {respondWith("{\"a\":\"\xff\x1b[2J\"}"), json, `invalid UTF-8 in the body '{"a":"\xff\x1b[2J"}'`},
		"wide JSON":     {respondWith("[" + strings.Repeat("{},", 100_000) + "0]"), json, "JSON of over"},
		"deep JSON":     {respondWith(strings.Repeat("[", 5000) + strings.Repeat("]", 5000)), json, "JSON of over"},
		"endless path":  {respondWith(strings.Repeat("[", 99) + strings.Repeat("1,", 40_000) + "1" + strings.Repeat("]", 99)), "json: {path: $..*..*..*}", "takes the path over"},
		"cut short":     {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") }, "status: 200", "closed early"},
	} {
		t.Run(name, func(t *testing.T) { want(t, once(t, "checks: {path: /, "+c.keys+"}", task(t, c.handler)), c.failure) })
	}
}

func TestARefusedConnectionFailsClearly(t *testing.T) {
	server := httptest.NewServer(respondWith(""))
	target := targetOf(t, server)
	server.Close()
	want(t, once(t, "checks: {path: /}", target), "got connection refused")
}

func TestASlowTaskFailsWithinTheTimeLimit(t *testing.T) {
	const head = "HTTP/1.1 200 OK\r\n"
	hang := func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }
	for name, c := range map[string]struct {
		serve   func(net.Conn)
		limit   time.Duration
		failure string
	}{
		"hanging":              {hang, 25 * time.Second, "no answer within 10s"},
		"hanging past the end": {hang, time.Second, "no answer before check_timeout"},
		"dripping": {func(conn net.Conn) {
			for _, err := fmt.Fprint(conn, head+"\r\n"); err == nil; _, err = fmt.Fprint(conn, "a") {
				time.Sleep(700 * time.Millisecond)
			}
		}, 25 * time.Second, "status 200, then a body that did not end in time"},
		"late": {func(conn net.Conn) {
			time.Sleep(3 * time.Second)
			fmt.Fprint(conn, head+"\r\n")
		}, 25 * time.Second, "an answer within 2s, got status 200 with an answer after 3"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				runner := NewRunner(clock.System{}, nil)
				runner.dial = func(context.Context, string, string) (net.Conn, error) {
					ours, theirs := net.Pipe()
					go func() {
						defer theirs.Close()
						if _, err := http.ReadRequest(bufio.NewReader(theirs)); err == nil {
							c.serve(theirs)
						}
					}()
					return ours, nil
				}
				began := time.Now()
				results, _ := runner.Check(t.Context(), suite(t, "checks: {path: /, max_latency: 2s}"), c.limit, boundTo(1))
				if want(t, results, c.failure); time.Since(began) < c.limit || time.Since(began) > c.limit+2*lastRoundTime {
					t.Errorf("it took %s of virtual time", time.Since(began))
				}
				// The task's goroutine must end inside the bubble.
				time.Sleep(time.Minute)
			})
		})
	}
}
