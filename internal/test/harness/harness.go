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
	r := &Harness{Sandbox: box, T: t, stacks: map[string]*cloudformation.Stack{}}
	box.IAM.Watch(WatchIAM)
	box.WatchLogs(func(line lambda.Line) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.lines = append(r.lines, line)
	})
	t.Cleanup(r.finish)
	return r
}

// UnderBothFacts runs a test twice: with the likely and with the unlikely cloud.Facts, which decide what AWS doesn't document.
func UnderBothFacts(t *testing.T, test func(t *testing.T, r *Harness)) {
	t.Parallel()
	for name, facts := range map[string]cloud.Facts{"likely": {}, "contrary": cloud.UnlikelyFacts} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, New(t, fakeaws.Options{Facts: facts}))
		})
	}
}

func (r *Harness) finish() {
	for _, users := range r.users {
		users.Stop()
	}
	r.Close()
	r.checkPermissions()
	for _, line := range r.lines {
		crash := !strings.HasPrefix(line.Text, "{")
		if crash || !r.errorsExpected && sandbox.ParseLogLine(line.Text).Level == "ERROR" {
			r.T.Errorf("%s logged: %s", line.Function, line.Text)
		}
	}
	if r.T.Failed() {
		for _, line := range r.lines {
			r.T.Log(line.At.Format(time.TimeOnly), line.Function, line.Text)
		}
	}
}

// ExpectErrors lets the functions log errors, for a test that injects failures.
func (r *Harness) ExpectErrors() { r.errorsExpected = true }

// Must fails the test on an error.
func (r *Harness) Must(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatal(err)
	}
}

// Sweep advances the clock by just over a minute, so that a sweep runs.
func (r *Harness) Sweep() { r.Advance(time.Minute + time.Second) }

// AdvanceUntilIdle advances the clock until no deployment runs. The users send requests in every virtual second.
func (r *Harness) AdvanceUntilIdle() {
	r.T.Helper()
	r.Must(r.Sandbox.AdvanceUntilIdle(r.T.Context(), r.serveUsers))
}

// Until advances the clock until done returns true. The users send requests in every virtual second.
func (r *Harness) Until(what string, done func() bool) {
	r.T.Helper()
	if err := r.AdvanceUntil(30*time.Minute, func() bool { r.serveUsers(); return done() }); err != nil {
		r.T.Fatalf("waiting until %s: %v", what, err)
	}
}

func (r *Harness) serveUsers() {
	for _, users := range r.users {
		users.Await(1)
	}
}

// Users starts steady traffic to a path behind a listener. The host may be empty.
func (r *Harness) Users(listenerARN, host, path string) *traffic.Users {
	r.T.Helper()
	url, err := r.ListenerURL(listenerARN)
	r.Must(err)
	users, err := traffic.Start(url+path, traffic.Options{Host: host, Rate: 200})
	r.Must(err)
	r.users = append(r.users, users)
	return users
}

// AssertUsersUnaffected fails the test if a user's request failed, or reached one of the versions in never.
func (r *Harness) AssertUsersUnaffected(users *traffic.Users, never ...string) {
	r.T.Helper()
	users.Await(5)
	counts := users.Counts()
	if counts.Failed > 0 {
		r.T.Errorf("%d of %d user requests failed, the first with %s", counts.Failed, counts.Total, counts.FirstFailure)
	}
	for _, version := range never {
		if n := counts.Saw(version); n > 0 {
			r.T.Errorf("%d user requests reached %s", n, version)
		}
	}
}

// Serves fails the test unless the users' next requests are all answered by this version.
func (r *Harness) Serves(users *traffic.Users, version string) {
	r.T.Helper()
	users.Await(1)
	before := users.Counts()
	users.Await(10)
	if after := users.Counts(); after.Saw(version)-before.Saw(version) != after.Total-before.Total {
		r.T.Errorf("users should get only %s; they had got %v and now %v", version, before.Versions, after.Versions)
	}
}

// Log returns all that the functions have logged.
func (r *Harness) Log() []lambda.Line {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.lines)
}

// Logged returns the last log line with the reason code. It fails the test if there is none, or if the line's message lacks one
// of the parts.
func (r *Harness) Logged(code reason.Code, parts ...string) sandbox.LogLine {
	r.T.Helper()
	for _, raw := range slices.Backward(r.Log()) {
		if line := sandbox.ParseLogLine(raw.Text); line.Code == code {
			for _, part := range parts {
				if !strings.Contains(line.Message, part) {
					r.T.Errorf("the %s line %q should mention %q", code, line.Message, part)
				}
			}
			return line
		}
	}
	r.T.Fatalf("nothing was logged with the code %s", code)
	return sandbox.LogLine{}
}

// CountCalls counts the calls of an operation that cutover's functions made.
func (r *Harness) CountCalls(operation string) int {
	count := 0
	for _, call := range r.Calls() {
		if call.Operation == operation && strings.Contains(call.Caller, r.Config.Name) {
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
