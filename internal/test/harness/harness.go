package harness

import (
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloudformation"
	"github.com/cutover/cutover/internal/sim/fakeaws/lambda"
	"github.com/cutover/cutover/internal/sim/fakeaws/traffic"
	"github.com/cutover/cutover/internal/sim/sandbox"
)

// Harness is a sandbox whose methods fail the test instead of returning errors.
type Harness struct {
	*sandbox.Sandbox
	T *testing.T

	mu    sync.Mutex
	lines []lambda.Line
	users []*traffic.Users
	// errorsExpected lets the functions log errors.
	errorsExpected  bool
	denialsExpected []string
	virtualHooks    bool
	stacks          map[string]*cloudformation.Stack
}

// New returns an empty account. The test fails if a function crashes, logs an unexpected error, or is unexpectedly denied a
// call.
func New(t *testing.T, options fakeaws.Options) *Harness {
	t.Helper()
	box, err := sandbox.Start(options, command)
	if err != nil {
		t.Fatal(err)
	}
	h := &Harness{Sandbox: box, T: t, stacks: map[string]*cloudformation.Stack{}}
	box.IAM.Watch(WatchIAM)
	box.WatchLogs(func(line lambda.Line) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.lines = append(h.lines, line)
	})
	t.Cleanup(h.finish)
	return h
}

// UnderBothFacts runs a test twice: with the likely and with the unlikely cloud.Facts, which decide what AWS doesn't document.
func UnderBothFacts(t *testing.T, test func(t *testing.T, h *Harness)) {
	t.Parallel()
	for name, facts := range map[string]cloud.Facts{"likely": {}, "contrary": cloud.UnlikelyFacts} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, New(t, fakeaws.Options{Facts: facts}))
		})
	}
}

func (h *Harness) finish() {
	for _, users := range h.users {
		users.Stop()
	}
	h.Close()
	h.checkPermissions()
	for _, line := range h.lines {
		crash := !strings.HasPrefix(line.Text, "{")
		if crash || !h.errorsExpected && sandbox.ParseLogLine(line.Text).Level == "ERROR" {
			h.T.Errorf("%s logged: %s", line.Function, line.Text)
		}
	}
	if h.T.Failed() {
		for _, line := range h.lines {
			h.T.Log(line.At.Format(time.TimeOnly), line.Function, line.Text)
		}
	}
}

// ExpectErrors lets the functions log errors, for a test that injects failures.
func (h *Harness) ExpectErrors() { h.errorsExpected = true }

// Must fails the test on an error.
func (h *Harness) Must(err error) {
	h.T.Helper()
	if err != nil {
		h.T.Fatal(err)
	}
}

// Sweep advances the clock by just over a minute, so that a sweep runs.
func (h *Harness) Sweep() { h.Advance(time.Minute + time.Second) }

// AdvanceUntilIdle advances the clock until no deployment runs. The users send requests in every virtual second.
func (h *Harness) AdvanceUntilIdle() {
	h.T.Helper()
	h.Must(h.Sandbox.AdvanceUntilIdle(h.T.Context(), h.serveUsers))
}

// Until advances the clock until done returns true. The users send requests in every virtual second.
func (h *Harness) Until(what string, done func() bool) {
	h.T.Helper()
	if err := h.AdvanceUntil(30*time.Minute, func() bool { h.serveUsers(); return done() }); err != nil {
		h.T.Fatalf("waiting until %s: %v", what, err)
	}
}

func (h *Harness) serveUsers() {
	for _, users := range h.users {
		users.Await(1)
	}
}

// Users starts steady traffic to a path behind a listener. The host may be empty.
func (h *Harness) Users(listenerARN, host, path string) *traffic.Users {
	h.T.Helper()
	url, err := h.ListenerURL(listenerARN)
	h.Must(err)
	users, err := traffic.Start(url+path, traffic.Options{Host: host, Rate: 200})
	h.Must(err)
	h.users = append(h.users, users)
	return users
}

// AssertUsersUnaffected fails the test if a user's request failed, or reached one of the versions in never.
func (h *Harness) AssertUsersUnaffected(users *traffic.Users, never ...string) {
	h.T.Helper()
	users.Await(5)
	counts := users.Counts()
	if counts.Failed > 0 {
		h.T.Errorf("%d of %d user requests failed, the first with %s", counts.Failed, counts.Total, counts.FirstFailure)
	}
	for _, version := range never {
		if n := counts.Saw(version); n > 0 {
			h.T.Errorf("%d user requests reached %s", n, version)
		}
	}
}

// Serves fails the test unless the users' next requests are all answered by this version.
func (h *Harness) Serves(users *traffic.Users, version string) {
	h.T.Helper()
	users.Await(1)
	before := users.Counts()
	users.Await(10)
	if after := users.Counts(); after.Saw(version)-before.Saw(version) != after.Total-before.Total {
		h.T.Errorf("users should get only %s; they had got %v and now %v", version, before.Versions, after.Versions)
	}
}

// Log returns all that the functions have logged.
func (h *Harness) Log() []lambda.Line {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.lines)
}

// Logged returns the last log line with the reason code. It fails the test if there is none, or if the line's message lacks one
// of the parts.
func (h *Harness) Logged(code reason.Code, parts ...string) sandbox.LogLine {
	h.T.Helper()
	for _, raw := range slices.Backward(h.Log()) {
		if line := sandbox.ParseLogLine(raw.Text); line.Code == code {
			for _, part := range parts {
				if !strings.Contains(line.Message, part) {
					h.T.Errorf("the %s line %q should mention %q", code, line.Message, part)
				}
			}
			return line
		}
	}
	h.T.Fatalf("nothing was logged with the code %s", code)
	return sandbox.LogLine{}
}

// CountCalls counts the calls of an operation that cutover's functions made.
func (h *Harness) CountCalls(operation string) int {
	count := 0
	for _, call := range h.Calls() {
		if call.Operation == operation && strings.Contains(call.Caller, h.Config.Name) {
			count++
		}
	}
	return count
}

// FreePort returns a port of 127.0.0.1 that nothing listens on, for a task with a fixed host port.
func FreePort(t *testing.T) int32 {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return int32(netip.MustParseAddrPort(listener.Addr().String()).Port())
}
