package smoke

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/routing"
)

// fakeProbe is an Invoker that stands in for a probe function.
type fakeProbe func(ctx context.Context, payload []byte) ([]byte, error)

func (p fakeProbe) Invoke(ctx context.Context, _ string, payload []byte) ([]byte, error) {
	return p(ctx, payload)
}

func noRoute(context.Context, string, string) (net.Conn, error) { return nil, errors.New("no route") }

// stepThroughProbe runs one step from a hook that has no route to the tasks itself.
func stepThroughProbe(t *testing.T, probe fakeProbe, s *Suite, targets ...Target) (*Run, error) {
	t.Helper()
	hook := NewRunner(unlimitedClock(), probe)
	hook.dial = noRoute
	run := hook.Start(s, time.Minute, time.Time{})
	run.SendFrom("probe")
	run.Track(targets)
	return run, run.Step(t.Context())
}

func TestAProbeSendsASecretWholeAndRepliesWithNoneOfIt(t *testing.T) {
	const binary = "tok\xff\xfeen"
	s := suite(t, `checks: [{path: /, headers: {X-Key: "${secret.pw}"}, body_contains: "${image.tag}"}]`)
	s.variables.Secrets = map[string]string{"pw": binary}
	good := task(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") == binary {
			fmt.Fprint(w, testVariables.ImageTag)
		}
	})
	echo := task(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "leaked ", r.Header.Get("X-Key")) })
	run, err := stepThroughProbe(t, func(ctx context.Context, payload []byte) ([]byte, error) {
		reply, err := NewRunner(unlimitedClock(), nil).Serve(ctx, payload)
		if strings.Contains(string(reply), "leaked") {
			t.Errorf("the probe replied %s", reply)
		}
		return reply, err
	}, s, good, echo)
	if err != nil {
		t.Fatal(err)
	}
	want(t, run.Results(), "", "withheld")
}

func TestAReplyThatLacksATryPassesNothing(t *testing.T) {
	for _, reply := range []string{`null`, `{}`, `"ok"`, `{"rounds": [{}]}`, `{"rounds": [{"tries": [[]]}]}`} {
		run, err := stepThroughProbe(t, func(context.Context, []byte) ([]byte, error) { return []byte(reply), nil }, suite(t, "checks: [{path: /}]"), boundTo(1))
		if !errors.Is(err, ErrNoProbe) || run.State() != Pending {
			t.Errorf("after the reply %s, the state is %v and the error %v", reply, run.State(), err)
		}
	}
}

func TestAProbesReplyFitsLambdasLimitHoweverManyTasksFail(t *testing.T) {
	failure := outcome{Expected: strings.Repeat("<", 1000), Text: strings.Repeat("<", 1000), Took: time.Second}
	rounds := make([]round, maxBatchTries)
	for i := range rounds {
		rounds[i].tries = [][]outcome{{failure}}
	}
	if reply, err := json.Marshal(newBatchReply(rounds, time.Time{})); err != nil || len(reply) > 6_000_000 {
		t.Errorf("the reply has %d bytes, and the error is %v", len(reply), err)
	}
}

func TestOnlyAPublicListenerThatTheProbeCannotReachIsCalledByTheHook(t *testing.T) {
	listener := task(t, respondWith("ok"))
	for _, c := range []struct {
		internal, hasRoute bool
		sender             string
	}{{false, true, "probe"}, {false, false, ""}, {true, false, "probe"}} {
		setup := reachability.Direct(service(t, "checks: [{path: /}]"), plain)
		setup.Service.CheckVia = config.ViaTestListener
		setup.Attachments[0].Test = &reachability.TestRoute{
			Listener: reachability.Listener{Host: "127.0.0.1", Port: hostPort(listener), Protocol: "HTTP", Internal: c.internal},
			Rules:    []routing.Rule{{ARN: "default", Priority: "default"}}, Own: []string{"default"},
		}
		s, err := NewSuite(setup, config.BeforeShift, testVariables)
		if err != nil {
			t.Fatal(err)
		}
		probe := NewRunner(unlimitedClock(), nil)
		if !c.hasRoute {
			probe.dial = noRoute
		}
		run := NewRunner(unlimitedClock(), fakeProbe(probe.Serve)).Start(s, time.Minute, time.Time{})
		run.SendFrom("probe")
		run.Track([]Target{{ID: "1"}})
		if err := run.Step(t.Context()); err != nil || run.Probe() != c.sender || (run.Results()[0].Failures > 0) != c.internal {
			t.Errorf("%+v: sent by %q, with %v and the error %v", c, run.Probe(), run.Results(), err)
		}
	}
}
