package gateway_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway/upstream"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const register = "RegisterTaskDefinition"

type fixture struct {
	*gateway.Gateway
	cloud     *cloud.Cloud
	url       string
	transport http.RoundTripper
	effects   int
}

func start(options gateway.Options) *fixture {
	f := &fixture{cloud: cloud.New(time.Unix(1e9, 0), 1, cloud.Facts{}), url: "http://127.0.0.1"}
	api := wire.NewJSON(f.cloud)
	wire.HandleJSON(api, register, func(struct{}) (int, error) { f.effects++; return f.effects, nil })
	f.Gateway = gateway.New(f.cloud, map[string]wire.API{"ecs": api}, options)
	f.transport = f.Gateway
	return f
}

type answer struct {
	status     int
	body, date string
	err        error
}

func (f *fixture) call(ctx context.Context, service, operation string) answer {
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, f.url, strings.NewReader("{}"))
	if err != nil {
		return answer{err: err}
	}
	r.Header.Set("X-Amz-Target", "Service."+operation)
	if service != "" {
		r.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=me/20010909/us-east-1/"+service+"/aws4_request, Signature=0")
	}
	response, err := f.transport.RoundTrip(r)
	if err != nil {
		return answer{err: err}
	}
	body, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, string(body), response.Header.Get("Date"), errors.Join(err, response.Body.Close())}
}

func TestFaultsAreTheSameWithAndWithoutSockets(t *testing.T) {
	for _, sockets := range []bool{false, true} {
		f := start(gateway.Options{})
		if sockets {
			server := httptest.NewServer(f)
			defer server.Close()
			f.url, f.transport = server.URL, server.Client().Transport
		}
		f.cloud.Advance(time.Hour)
		var want []gateway.Call
		for _, c := range []struct {
			fault  gateway.Fault
			status int
			lost   bool
		}{
			{gateway.Fault{Refuse: &wire.Error{Code: "Nope"}}, 400, false},
			{gateway.Fault{Drop: true}, 0, true},
			{gateway.Fault{LoseReply: true}, 200, true},
		} {
			remove := f.Intercept(func(*wire.Call) gateway.Fault { return c.fault })
			if got := f.call(t.Context(), "ecs", register); (got.err != nil) != c.lost {
				t.Errorf("%+v gave %+v", c.fault, got)
			}
			remove()
			want = append(want, gateway.Call{Service: "ecs", Operation: register, Caller: "me", Status: c.status, Lost: c.lost, At: f.cloud.Now()})
		}
		if diff := cmp.Diff(want, f.Calls()); diff != "" {
			t.Error(diff)
		}
		// Of the three calls, only the call whose reply was lost took effect, so this is the second effect.
		if got := f.call(t.Context(), "ecs", register); got != (answer{200, "2", "Sun, 09 Sep 2001 02:46:40 GMT", nil}) {
			t.Errorf("got %+v", got)
		}
	}
}

func TestBlockedCallLandsAfterItsCallerGaveUp(t *testing.T) {
	f := start(gateway.Options{})
	ctx, giveUp := context.WithCancel(t.Context())
	f.Intercept(func(call *wire.Call) gateway.Fault {
		giveUp()
		<-call.Request.Context().Done()
		return gateway.Fault{}
	})
	if got := f.call(ctx, "ecs", register); !errors.Is(got.err, context.Canceled) || f.effects != 1 {
		t.Errorf("got %+v after %d effects", got, f.effects)
	}
}

func TestRateLimitsRefillOnTheVirtualClock(t *testing.T) {
	admitted := func(f *fixture) int {
		before := f.effects
		for range 30 {
			if got := f.call(t.Context(), "ecs", register); got.status != 200 && !strings.Contains(got.body, "ThrottlingException") {
				t.Errorf("got %+v", got)
			}
		}
		return f.effects - before
	}
	if got := admitted(start(gateway.Options{})); got != 30 {
		t.Errorf("with limits off, %d of 30 calls passed", got)
	}
	f := start(gateway.Options{RateLimits: true})
	for _, step := range []struct {
		wait time.Duration
		want int
	}{{0, 20}, {0, 0}, {2500 * time.Millisecond, 2}, {500 * time.Millisecond, 1}, {time.Hour, 20}} {
		f.cloud.Advance(step.wait)
		if got := admitted(f); got != step.want {
			t.Errorf("after %v, %d calls passed, want %d", step.wait, got, step.want)
		}
	}
}

func TestLatencyIsAddedToEachCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		start(gateway.Options{Latency: 20 * time.Millisecond}).call(t.Context(), "ecs", register)
		if got := time.Since(began); got != 20*time.Millisecond {
			t.Errorf("the call took %v", got)
		}
	})
}

func TestWhatIsNotSimulatedFallsBackOrSaysSo(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = io.WriteString(w, "fallback got "+string(body))
	}))
	defer server.Close()
	fallback, err := upstream.New(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	with, without := start(gateway.Options{Fallback: fallback}), start(gateway.Options{})
	for _, c := range []struct {
		f                        *fixture
		service, operation, want string
	}{
		{with, "logs", "CreateLogGroup", "fallback got {}"},
		{with, "ecs", "RunTask", "fallback got {}"},
		{with, "ecs", register, "1"},
		{with, "", register, "MissingAuthenticationToken"},
		{without, "logs", "CreateLogGroup", "does not implement logs:CreateLogGroup"},
	} {
		if got := c.f.call(t.Context(), c.service, c.operation); !strings.Contains(got.body, c.want) || !strings.Contains(got.date, "2001") {
			t.Errorf("%s:%s gave %+v, want %q", c.service, c.operation, got, c.want)
		}
	}
}
