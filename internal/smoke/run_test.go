package smoke

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestPassesMustComeInARow(t *testing.T) {
	for _, c := range []struct {
		answers string
		passes  int
		failure string
	}{
		{"--+", 1, ""},
		{"---", 1, "got status 503"},
		{"++-+++", 3, ""},
		{"++-++", 3, "only 2 of the 3 passes in a row that check_passes asks for, before check_timeout; the last failure was status 503"},
		{"++-+-", 3, "only 2 of the 3 passes in a row that check_passes asks for, before check_timeout; the last failure was status 503"},
		{"---", 3, "got status 503"},
		{"++", 3, "only 2 of the 3 passes"},
	} {
		var served atomic.Int64
		target := task(t, func(w http.ResponseWriter, _ *http.Request) {
			if c.answers[served.Add(1)-1] == '-' {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		})
		results := run(t, NewRunner(allow(int64(len(c.answers)-1)), nil), suite(t, fmt.Sprintf("check_passes: %d\n  checks: {path: /}", c.passes)), target)
		if want(t, results, c.failure); results[0].Tries != len(c.answers) {
			t.Errorf("%s took %d tries", c.answers, results[0].Tries)
		}
	}
}

func TestChecksThatNeverHoldTogetherFail(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var served atomic.Int64
	target := task(t, func(w http.ResponseWriter, r *http.Request) {
		switch served.Add(1) {
		case 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 4:
			cancel()
			<-r.Context().Done()
		}
	})
	results, _ := NewRunner(allow(9), nil).Run(ctx, []Target{target}, suite(t, "checks: [{path: /a}, {path: /b}]"))
	want(t, results, "no round in which every check held", "")
}

type function struct {
	replies  []string
	payloads []string
}

func (f *function) Invoke(_ context.Context, _ string, payload []byte) ([]byte, error) {
	reply := f.replies[len(f.payloads)]
	if f.payloads = append(f.payloads, string(payload)); strings.HasPrefix(reply, "error") {
		return nil, errors.New(reply)
	}
	return []byte(reply), nil
}

func TestAFunctionIsCalledOnceForAllTasksAfterTheyPass(t *testing.T) {
	s, good := suite(t, "checks: [{lambda: f}, {path: /, body_contains: ok}]"), task(t, saying("ok"))
	f := &function{replies: []string{"error", "null"}}
	want(t, run(t, NewRunner(allow(1), f), s, good, good), "", "", "")
	one := fmt.Sprintf(`{"id":"t1","host":"127.0.0.1","port":%d}`, good.Port)
	if f.payloads[1] != `{"service":"api","deployment_id":"d-1","when":"before","image":{"tag":"v1.2+3","digest":"sha256:ab"},"tasks":[`+one+","+one+"]}" {
		t.Errorf("the payload is %s", f.payloads[1])
	}
	want(t, run(t, NewRunner(allow(0), &function{}), s, good, task(t, saying("no"))), "", "in the body", "got no result, as an earlier check failed")
	want(t, run(t, NewRunner(allow(0), nil), s, good), "", "only in a deployment")
}

func TestWhatAFunctionsReplyMeans(t *testing.T) {
	for _, c := range [][3]string{
		{"", "true", ""},
		{"", "", ""},
		{"", " false\n", "says no"},
		{"", `{"ok": false}`, "not ok"},
		{"", `{"statusCode": 500}`, "statusCode is not 2xx"},
		{"", `{"statusCode": "bad"}`, "statusCode is not 2xx"},
		{"", "error: " + password, "an error: error: [redacted]"},
		{"status: 404", `{"statusCode": 404}`, ""},
		{"status: 200", `{}`, "no statusCode"},
		{"json: {path: $.n, at_least: 2}", `{"n": 1}`, "the value 1"},
		{"body_contains: fine", `"fine"`, ""},
	} {
		want(t, run(t, NewRunner(allow(0), &function{replies: []string{c[1]}}), suite(t, "checks:\n  - lambda: f\n    "+c[0])), c[2])
	}
}

// BenchmarkFleet reports how much longer 50 tasks take than one, with 10 checks each at 50 ms a response.
func BenchmarkFleet(b *testing.B) {
	var targets []Target
	for range 50 {
		targets = append(targets, task(b, func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(50 * time.Millisecond)
			fmt.Fprint(w, `{"status":"up"}`)
		}))
	}
	s := suite(b, "checks:"+strings.Repeat("\n  - {path: /, json: {path: $.status, equals: up}}", 10))
	timed := func(targets []Target) time.Duration {
		began := time.Now()
		results := run(b, NewRunner(allow(0), nil), s, targets...)
		want(b, results, make([]string, len(results))...)
		return time.Since(began)
	}
	var one, all time.Duration
	for b.Loop() {
		one += timed(targets[:1])
		all += timed(targets)
	}
	b.ReportMetric(float64(one.Milliseconds())/float64(b.N), "ms/one")
	b.ReportMetric(float64(all.Milliseconds())/float64(b.N), "ms/fifty")
	b.ReportMetric(float64(all)/float64(one), "ratio")
}
