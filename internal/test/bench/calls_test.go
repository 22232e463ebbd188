package bench

import (
	"bytes"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const latency = 20 * time.Millisecond

var anyService = regexp.MustCompile(`api-\d{3}`)

// call is one that AWS received from anyone but the account's owner.
type call struct {
	caller, operation string
	// service is the first that it names, if any.
	service  string
	received time.Time
	// record is set where it writes a service's record.
	record bool
}

func (c call) writes() bool {
	return slices.Contains([]string{"PutItem", "UpdateItem", "DeleteItem", "TransactWriteItems", "BatchWriteItem"}, c.operation)
}

// tap delays calls, and notes them.
type tap struct {
	mu    sync.Mutex
	calls []call
	// heard, if set, is told of each call as it is received.
	heard func(call)
}

func (t *tap) intercept(c *wire.Call) gateway.Fault {
	if c.Caller == "user" {
		return gateway.Fault{}
	}
	received := call{
		caller: c.Caller, operation: c.Operation, service: string(anyService.Find(c.Body)), received: time.Now(),
		record: c.Operation == "PutItem" && bytes.Contains(c.Body, []byte("active_target_group_arn")),
	}
	t.mu.Lock()
	t.calls = append(t.calls, received)
	heard := t.heard
	t.mu.Unlock()
	if heard != nil {
		heard(received)
	}
	time.Sleep(latency)
	return gateway.Fault{}
}

// take returns the calls since it was last asked, in the order that they came.
func (t *tap) take() []call {
	t.mu.Lock()
	defer t.mu.Unlock()
	calls := t.calls
	t.calls = nil
	slices.SortStableFunc(calls, func(a, b call) int { return a.received.Compare(b.received) })
	return calls
}

func only(calls []call, keep func(call) bool) []call {
	return slices.DeleteFunc(slices.Clone(calls), func(c call) bool { return !keep(c) })
}

func by(caller string) func(call) bool { return func(c call) bool { return c.caller == caller } }
func of(operation string) func(call) bool {
	return func(c call) bool { return c.operation == operation }
}

// through cuts the calls off after the first that matches. It returns none if none does.
func through(calls []call, last func(call) bool) []call {
	return calls[:slices.IndexFunc(calls, last)+1]
}

// inARow is the longest chain of calls of which each came after the one before was answered.
func inARow(calls []call) (trips int) {
	var answered time.Time
	for _, c := range calls {
		if !c.received.Before(answered) {
			trips, answered = trips+1, c.received.Add(latency)
		}
	}
	return trips
}
