package eventbridge_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/eventbridge"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

var epoch = time.Unix(1e9, 0)

// fixture is used from one goroutine, so it does not take the cloud's lock.
type fixture struct {
	*eventbridge.Service
	t       *testing.T
	cloud   *cloud.Cloud
	arrived []string
}

func start(t *testing.T, rules ...eventbridge.Rule) *fixture {
	f := &fixture{t: t, cloud: cloud.New(epoch, 1, cloud.Facts{})}
	f.Service = eventbridge.New(f.cloud, f)
	for _, r := range rules {
		if err := f.PutRule(r); err != nil {
			t.Fatal(err)
		}
	}
	return f
}

func (f *fixture) InvokeAsync(target string, payload []byte) error {
	if target == "missing" {
		return errors.New("no such function")
	}
	var e cloud.Event
	err := json.Unmarshal(payload, &e)
	f.arrived = append(f.arrived, fmt.Sprintf("%s>%s@%v", e.DetailType, target, f.cloud.Now().Sub(epoch)))
	return err
}

func (f *fixture) expect(within time.Duration, want string) {
	f.t.Helper()
	f.cloud.Advance(within)
	if got := strings.Join(f.arrived, " "); got != want {
		f.t.Errorf("got %q, want %q", got, want)
	}
	f.arrived = nil
}

func TestEventsCanBeDroppedDoubledAndReplayed(t *testing.T) {
	f := start(t, eventbridge.Rule{Name: "r", Pattern: `{"source":["shop"]}`, Targets: []string{"a", "b"}})
	f.cloud.Emit(f.cloud.NewEvent("other", "foreign", nil, struct{}{}))
	f.cloud.Emit(f.cloud.NewEvent("shop", "one", nil, struct{}{}))
	f.expect(time.Second, "one>a@500ms one>b@500ms")
	f.SetDelivery(func(_ cloud.Event, target string) []time.Duration {
		return map[string][]time.Duration{"b": {time.Second, time.Minute}}[target]
	})
	f.cloud.Emit(f.cloud.NewEvent("shop", "two", nil, struct{}{}))
	f.expect(time.Minute, "two>b@2s two>b@1m1s")
	f.SetDelivery(nil)
	f.Replay(f.Events()[2])
	f.expect(time.Second, "two>a@1m1.5s two>b@1m1.5s")
	if got := len(f.Events()); got != 3 {
		t.Errorf("kept %d events, want 3", got)
	}
}

func TestSchedulesReachTheirOwnTargetsUntilReplaced(t *testing.T) {
	f := start(t,
		eventbridge.Rule{Name: "fast", Schedule: "rate(1 minute)", Targets: []string{"a"}},
		eventbridge.Rule{Name: "slow", Schedule: "rate(2 minutes)", Targets: []string{"missing"}})
	f.expect(121*time.Second, "Scheduled Event>a@1m0.5s Scheduled Event>a@2m0.5s")
	if got := f.Failures(); len(got) != 1 || got[0].Target != "missing" {
		t.Errorf("the failures are %+v", got)
	}
	if err := f.PutRule(eventbridge.Rule{Name: "fast", Schedule: "rate(1 hour)", Targets: []string{"a"}}); err != nil {
		t.Fatal(err)
	}
	f.expect(10*time.Minute, "")
	for _, bad := range []string{"", "rate(1 minutes)", "rate(5 minute)", "rate(0 minutes)", "rate(30 seconds)"} {
		if f.PutRule(eventbridge.Rule{Name: "bad", Schedule: bad}) == nil {
			t.Errorf("the schedule %q was accepted", bad)
		}
	}
}

func TestPutEventsJudgesEachEntry(t *testing.T) {
	f := start(t, eventbridge.Rule{Name: "r", Pattern: `{"detail":{"n":[1]}}`, Targets: []string{"a"}})
	reply := f.API().Serve(&wire.Call{Operation: "PutEvents", Body: []byte(`{"Entries":[
		{"Source":"shop","DetailType":"good","Detail":"{\"n\":1}"},
		{"Source":"shop","DetailType":"elsewhere","Detail":"{\"n\":1}","EventBusName":"other"},
		{"Source":"aws.ecr","DetailType":"reserved","Detail":"{\"n\":1}"},
		{"Source":"shop","DetailType":"broken","Detail":"[1]"}]}`)})
	for _, want := range []string{`"FailedEntryCount":2`, "NotAuthorizedForSourceException", "MalformedDetail", f.Events()[0].ID} {
		if !strings.Contains(string(reply.Body), want) {
			t.Errorf("%s lacks %s", reply.Body, want)
		}
	}
	f.expect(time.Second, "good>a@500ms")
}
