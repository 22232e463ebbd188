package bench

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/lambda"
)

// What single events cost. Each takes a service that is at rest, and runs with no sweep.

// release pushes under the tags, waits for the release to end, and returns all the calls that it took.
func (a *account) release(service string, tags ...string) []call {
	a.deliver(noSweep)
	a.take()
	a.push(service, tags...)
	a.settle()
	return a.take()
}

// untilStarted picks from a release's calls those that lead to its deployment.
func untilStarted(calls []call) []call {
	return through(only(calls, by(deploy)), func(c call) bool { return c.operation == "CreateDeployment" || c.operation == "UpdateService" })
}

// untilRecorded picks from a release's calls those of the hook after the shift, up to its write of the record.
func untilRecorded(calls []call) []call {
	return through(only(calls, by(afterHook)), func(c call) bool { return c.record })
}

// shift returns how long after the traffic moved the record said so, and how long the deployment went on.
func (a *account) shift(index int) (recorded, ended time.Duration) {
	service := a.services[index]
	before, err := service.Live(a.t.Context())
	a.must(err)
	a.deliver(noSweep)
	a.push(service.Service, "latest")
	a.until("the traffic moves", func() bool { live, err := service.Live(a.t.Context()); a.must(err); return live != before })
	moved := a.Now()
	a.until("the record follows", func() bool {
		stored, err := a.Record(a.t.Context(), service.Service)
		a.must(err)
		return stored.ActiveTargetGroupARN != before.ARN
	})
	recorded = a.Now().Sub(moved)
	a.until("the deployment ends", func() bool { return !a.Deploying() })
	return recorded, a.Now().Sub(moved)
}

// handOver has a push wait for a deployment, and returns deploy's events from the end of that to the start of its own.
func (a *account) handOver(service string) (events []string) {
	a.deliver(noSweep)
	a.push(service, "latest")
	a.until("the first deploys", a.Deploying)
	a.push(service, "latest")
	a.pass(5 * time.Second)
	a.take()
	// Nothing more reaches deploy but the news that the group is free.
	a.deliver(func(event cloud.Event) bool {
		var detail struct{ State string }
		return json.Unmarshal(event.Detail, &detail) == nil && detail.State == "SUCCESS"
	})
	earlier := len(a.Invocations())
	a.until("the second starts", func() bool { return slices.ContainsFunc(a.take(), of("CreateDeployment")) })
	a.pass(2 * time.Second)
	for _, run := range slices.DeleteFunc(a.Invocations()[earlier:], func(run lambda.Invocation) bool { return run.Function != deploy }) {
		var event cloud.Event
		a.must(json.Unmarshal(run.Payload, &event))
		events = append(events, event.DetailType)
	}
	a.deliver(noSweep)
	a.settle()
	return events
}

// pushEvent pushes with no delivery, and returns the event.
func (a *account) pushEvent(service string, tags ...string) []byte {
	a.deliver(none)
	a.push(service, tags...)
	events := a.Events()
	payload, err := json.Marshal(events[len(events)-1])
	a.must(err)
	return payload
}

// invoke hands deploy an event, even one that the stack's rules would keep from it, and returns its calls.
func (a *account) invoke(payload []byte) []call {
	a.take()
	earlier := len(a.Invocations())
	a.Cloud.Lock()
	err := a.Lambda.InvokeAsync(deploy, payload)
	a.Cloud.Unlock()
	a.must(err)
	a.until("deploy returns", func() bool { return len(a.Invocations()) > earlier })
	if run := a.Invocations()[earlier]; run.Function != deploy || run.Err != nil {
		a.t.Fatalf("%s ended with %v", run.Function, run.Err)
	}
	return only(a.take(), by(deploy))
}

func (a *account) unwatchedPush() []call {
	_, err := a.CreateRepository("shop/stranger")
	a.must(err)
	return a.invoke(a.pushEvent("stranger", "latest"))
}
