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

	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/lib/clock"
)

// scriptedTask starts a task that passes (+) or fails (-) each request as answers says, and then repeats the last answer.
func scriptedTask(t *testing.T, answers string) Target {
	var served atomic.Int64
	return task(t, func(w http.ResponseWriter, _ *http.Request) {
		if answers[min(int(served.Add(1)), len(answers))-1] == '-' {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
}

func TestWarmingUpIsToldFromFlakiness(t *testing.T) {
	for _, c := range []struct {
		name, keys, answers string
		tries, failures     int
		failure             string
	}{
		{"healthy", "", "+", 9, 0, ""},
		{"warming up", "", "---+", 12, 3, ""},
		{"broken", "", "-", 20, 20, "got status 503 with the body \"\" (20 of 20 tries failed)"},
		{"one failure after a pass", "", "+++-+", 85, 1, ""},
		{"three in four fail", "", strings.Repeat("---+", 99), 121, 91, "got status 503"},
		{"one in ten fails", "", strings.Repeat("+-++++++++", 99), 242, 25, "got status 503"},
		{"one round is asked for", "check_passes: 1", "--+", 3, 2, ""},
		{"three are", "check_passes: 3", "-+", 4, 1, ""},
		{"three are, and the third fails", "check_passes: 3", "++-+", 84, 1, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			results := run(t, NewRunner(unlimitedClock(), nil), suiteFor(t, plain, c.keys+"\n  checks: {path: /}"), scriptedTask(t, c.answers))
			if want(t, results, c.failure); results[0].Tries != c.tries || results[0].Failures != c.failures {
				t.Errorf("%d of %d tries failed, want %d of %d", results[0].Failures, results[0].Tries, c.failures, c.tries)
			}
		})
	}
}

func TestATaskThatWarmsUpAtTheVeryEndOfTheTimeoutPasses(t *testing.T) {
	for warmUp, failure := range map[time.Duration]string{3 * time.Second: "", 3*time.Second + time.Millisecond: "status 503"} {
		clock := unlimitedClock()
		ready := clock.now.Add(warmUp)
		target := task(t, func(w http.ResponseWriter, _ *http.Request) {
			if clock.Now().Before(ready) {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		})
		results, _ := NewRunner(clock, nil).Check(t.Context(), suiteFor(t, plain, "checks: {path: /}"), 3*time.Second, target)
		want(t, results, failure)
	}
}

func TestAStreakThatIsCutShortIsNoPass(t *testing.T) {
	s := suiteFor(t, plain, "checks: {path: /}")
	want(t, run(t, NewRunner(clockWithSleeps(2), nil), s, scriptedTask(t, "+")), "it had only 3 good rounds in a row, and needs 5 or more over 2s")
	want(t, run(t, NewRunner(clockWithSleeps(3), nil), s, scriptedTask(t, "+-+")), "only 2 good rounds in a row, where it needs 20 or more over 20s; the last failure was status 503")
}

func TestChecksThatNeverHoldTogetherFail(t *testing.T) {
	results := run(t, NewRunner(unlimitedClock(), nil), suite(t, "checks: [{path: /a}, {path: /b}]"), scriptedTask(t, strings.Repeat("-++-", 99)))
	if _, failed := checkreport.FirstFailure(results); !failed {
		t.Errorf("they passed: %v", results)
	}
}

type fakeFunction struct {
	replies  []string
	payloads []string
}

func (f *fakeFunction) Invoke(_ context.Context, _ string, payload []byte) ([]byte, error) {
	reply := f.replies[len(f.payloads)]
	if f.payloads = append(f.payloads, string(payload)); strings.HasPrefix(reply, "error") {
		return nil, errors.New(reply)
	}
	return []byte(reply), nil
}

func TestAFunctionIsCalledOnceForAllTasksAfterTheyPass(t *testing.T) {
	s, good := suite(t, "checks: [{lambda: f}, {path: /, body_contains: ok}]"), task(t, respondWith("ok"))
	f := &fakeFunction{replies: []string{"error", "null", "null", "null"}}
	other := task(t, respondWith("ok"))
	want(t, run(t, NewRunner(unlimitedClock(), f), s, good, other), "", "", "")
	both := fmt.Sprintf(`{"id":"t%d","host":"127.0.0.1","port":%[1]d},{"id":"t%d","host":"127.0.0.1","port":%[2]d}`, hostPort(good), hostPort(other))
	if len(f.payloads) != 4 || f.payloads[1] != `{"service":"api","deployment_id":"d-1","when":"before","image":{"tag":"v1.2+3","digest":"sha256:ab"},"tasks":[`+both+"]}" {
		t.Errorf("the payloads are %s", f.payloads)
	}
	want(t, run(t, NewRunner(unlimitedClock(), &fakeFunction{}), s, good, task(t, respondWith("no"))), "", "in the body", "got no result, as an earlier check failed")
	want(t, run(t, NewRunner(clockWithSleeps(0), nil), s, good), "", "only in a deployment")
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
		{`body_contains: "${secret.pw}"`, `"x"`, "the body (3 bytes, withheld"},
		{"status: 404", `{"statusCode": 404}`, ""},
		{"status: 200", `{}`, "no statusCode"},
		{"json: {path: $.n, at_least: 2}", `{"n": 1}`, "the value 1"},
		{"body_contains: fine", `"fine"`, ""},
	} {
		want(t, run(t, NewRunner(clockWithSleeps(0), &fakeFunction{replies: []string{c[1]}}), suite(t, "checks:\n  - lambda: f\n    "+c[0]), boundTo(1)), c[2])
	}
}

// BenchmarkFiftyTasks reports how much longer 50 tasks take than one, with 10 checks each at 50 ms a response.
func BenchmarkFiftyTasks(b *testing.B) {
	var targets []Target
	for range 50 {
		targets = append(targets, task(b, func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(50 * time.Millisecond)
			fmt.Fprint(w, `{"status":"up"}`)
		}))
	}
	s := suiteFor(b, plain, "checks:"+strings.Repeat("\n  - {path: /, json: {path: $.status, equals: up}}", 10))
	timed := func(targets []Target) time.Duration {
		began := time.Now()
		results := run(b, NewRunner(clock.System{}, nil), s, targets...)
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
