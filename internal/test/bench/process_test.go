//go:build bench

package bench

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/sandbox"
)

// dist is the folder that make bench builds into. It has the functions for Lambda, and in bench/ every program built
// for the local machine.
const dist = "../../../dist"

func program(name string) string { return filepath.Join(dist, "bench", name) }

// startWithBinaries returns an account that runs the real binaries over sockets. Every service already has its state
// and its record.
func startWithBinaries(t *testing.T, l layout) *account {
	box, err := sandbox.Start(fakeaws.Options{}, func(binary string) []string { return []string{program(binary)} })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(box.Close)
	a := &account{Sandbox: box, t: t, advance: box.Advance}
	a.build(l)
	// Events create the states and records, because a sweep would pace its calls in real time.
	for _, service := range a.services {
		event := fmt.Appendf(nil, `{"source": "aws.codedeploy", "detail-type": "CodeDeploy Deployment State-change Notification",
			"detail": {"deploymentId": "d-AAAAAAAAA", "state": "SUCCESS", "application": "shop", "deploymentGroup": %q}}`, service.Service)
		for _, function := range []string{deploy, recorder} {
			_, err := a.Invoke(function, event)
			a.must(err)
		}
		_, err := a.Record(t.Context(), service.Service)
		a.must(err)
	}
	a.advance(time.Minute)
	box.Intercept(a.intercept)
	return a
}

// command prepares a program to run against the simulated account, with none of the local machine's AWS settings.
func (a *account) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Env = append(a.Env(), "PATH="+os.Getenv("PATH"), "HOME="+a.Folder())
	return cmd
}

// process is a child process whose steps are timed from its start.
type process struct {
	began time.Time
	cmd   *exec.Cmd
	// polled gets the time of the process's first request to the Lambda Runtime API, and answered gets the time of its
	// response to an event.
	polled, answered chan time.Time
	// later supplies the events that follow the first.
	later  chan []byte
	api    *httptest.Server
	output strings.Builder
}

func (a *account) startProcess(cmd *exec.Cmd) *process {
	l := &process{cmd: cmd}
	l.start(a)
	return l
}

func (l *process) start(a *account) {
	l.cmd.Stdout, l.cmd.Stderr = &l.output, &l.output
	l.began = time.Now()
	a.must(l.cmd.Start())
}

// coldStart starts a function's binary and serves it the Lambda Runtime API. The payload, if any, is its first event.
// The simulator's own Lambda is not used, because it also starts a watchdog, which would add to the time.
func (a *account) coldStart(binary string, payload []byte) *process {
	l := &process{cmd: a.command(program(binary)), polled: make(chan time.Time, 1), answered: make(chan time.Time, 1), later: make(chan []byte, 1)}
	var first sync.Once
	l.api = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			l.answered <- time.Now()
			w.WriteHeader(http.StatusAccepted)
			return
		}
		var event []byte
		first.Do(func() { l.polled <- time.Now(); event = payload })
		if event == nil {
			select {
			case event = <-l.later:
			case <-r.Context().Done():
				return
			}
		}
		w.Header().Set("Lambda-Runtime-Aws-Request-Id", "1")
		w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(time.Now().Add(time.Minute).UnixMilli(), 10))
		_, _ = w.Write(event) // If the process has exited, it never answers, which took reports.
	}))
	l.cmd.Env = append(l.cmd.Env, "AWS_LAMBDA_RUNTIME_API="+l.api.Listener.Addr().String(),
		install.EnvTable+"="+a.Config.Name, install.EnvConfig+"="+a.ConfigPath(), install.EnvHookEvent+"="+install.BeforeAllowTraffic)
	l.start(a)
	return l
}

// took waits for a time from the channel, and returns how long after the process's start that was.
func (l *process) took(t *testing.T, moment <-chan time.Time) time.Duration {
	t.Helper()
	select {
	case at := <-moment:
		return at.Sub(l.began)
	case <-time.After(time.Minute):
		l.stop()
		t.Fatalf("%s did not get that far:\n%s", l.cmd, &l.output)
		return 0
	}
}

// residentBytes returns the process's peak resident memory so far.
func (l *process) residentBytes(t *testing.T) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", l.cmd.Process.Pid))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int
	if _, scanErr := fmt.Sscan(peak, &kilobytes); scanErr != nil {
		t.Fatalf("read the resident memory, which needs Linux: %v, %v", err, scanErr)
	}
	return kilobytes << 10
}

func (l *process) stop() {
	_ = l.cmd.Process.Kill() // It may have exited already.
	_ = l.cmd.Wait()         // The error only says that it was killed.
	if l.api != nil {
		l.api.Close()
	}
}

// when returns a channel that gets the time at which the next matching call is received.
func (t *callLog) when(match func(call) bool) <-chan time.Time {
	moment := make(chan time.Time, 1)
	var first sync.Once
	t.mu.Lock()
	defer t.mu.Unlock()
	t.onCall = func(c call) {
		if match(c) {
			first.Do(func() { moment <- c.received })
		}
	}
	return moment
}

func median[T int | time.Duration](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
