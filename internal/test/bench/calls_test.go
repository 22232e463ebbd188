package bench

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const latency = 20 * time.Millisecond

var anyService = regexp.MustCompile(`api-\d{3}`)

// call is an AWS call made by anyone but the test itself.
type call struct {
	caller, operation string
	// service is the first service name in the request's body, if there is one.
	service  string
	received time.Time
	// writesRecord is set if the call stores a service's record.
	writesRecord bool
	// writesCursor is set if the call stores where a sweep left off.
	writesCursor bool
}

func (c call) writes() bool {
	return slices.Contains([]string{"PutItem", "UpdateItem", "DeleteItem", "TransactWriteItems", "BatchWriteItem"}, c.operation)
}

// callLog delays each AWS call by latency, and keeps a list of the calls.
type callLog struct {
	mu    sync.Mutex
	calls []call
	// onCall, if set, is called as each AWS call is received.
	onCall func(call)
}

func (t *callLog) intercept(c *wire.Call) gateway.Fault {
	if c.Caller == "user" {
		return gateway.Fault{}
	}
	// A session of a service's role is called ROLE@FUNCTION.
	received := call{
		caller: c.Caller[strings.LastIndex(c.Caller, "@")+1:], operation: c.Operation, service: string(anyService.Find(c.Body)), received: time.Now(),
		writesRecord: c.Operation == "PutItem" && bytes.Contains(c.Body, []byte("active_target_group_arn")),
		writesCursor: c.Operation == "PutItem" && bytes.Contains(c.Body, []byte(`"cursor"`)),
	}
	t.mu.Lock()
	t.calls = append(t.calls, received)
	onCall := t.onCall
	t.mu.Unlock()
	if onCall != nil {
		onCall(received)
	}
	time.Sleep(latency)
	return gateway.Fault{}
}

// take returns the calls since the previous take, in the order in which they were received.
func (t *callLog) take() []call {
	t.mu.Lock()
	defer t.mu.Unlock()
	calls := t.calls
	t.calls = nil
	slices.SortStableFunc(calls, func(a, b call) int { return a.received.Compare(b.received) })
	return calls
}

func filterCalls(calls []call, keep func(call) bool) []call {
	return slices.DeleteFunc(slices.Clone(calls), func(c call) bool { return !keep(c) })
}

func byCaller(caller string) func(call) bool { return func(c call) bool { return c.caller == caller } }
func byOperation(operation string) func(call) bool {
	return func(c call) bool { return c.operation == operation }
}

// through returns the calls up to and including the first match. It returns no calls if nothing matches.
func through(calls []call, last func(call) bool) []call {
	return calls[:slices.IndexFunc(calls, last)+1]
}

// sequentialTrips returns the length of the longest chain of calls in which each was received after the previous call
// was answered.
func sequentialTrips(calls []call) (trips int) {
	var answered time.Time
	for _, c := range calls {
		if !c.received.Before(answered) {
			trips, answered = trips+1, c.received.Add(latency)
		}
	}
	return trips
}
