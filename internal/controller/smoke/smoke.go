// Package smoke runs checks against tasks, from this process or through a probe function. It calls no AWS API.
package smoke

import (
	"context"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/lib/clock"
)

// Target is one task or instance. It is sent to the probe as JSON, so its field names and those of Binding must not change.
type Target struct {
	ID, Host string
	// Bindings is nil unless the task's ports are translated, as in bridge mode.
	Bindings []Binding
}

// Binding maps a container's port to a port of its host.
type Binding struct {
	Container      string
	Port, HostPort int
}

// port returns the port number to connect to, or zero if the task has no binding for that port.
func (t Target) port(to reachability.Port) int {
	if t.Bindings == nil || to.OnHost {
		return to.Number
	}
	i := slices.IndexFunc(t.Bindings, func(b Binding) bool {
		return b.Port == to.Number && (to.Container == "" || b.Container == to.Container)
	})
	if i < 0 {
		return 0
	}
	return t.Bindings[i].HostPort
}

// Runner runs checks.
type Runner struct {
	// Retrying, if set, is called with the first failure of each round that will be tried again.
	Retrying func(checkreport.Result)
	// TimeoutName is what reports call the setting that ends a task's warm-up. The default is check_timeout.
	TimeoutName string
	// ShowResponses shows responses that may hold a secret. It is only for a person's own terminal.
	ShowResponses bool
	// Transport, if set, carries the HTTP requests in place of the network.
	Transport http.RoundTripper

	clock   clock.Clock
	invoker Invoker
	dial    func(ctx context.Context, network, address string) (net.Conn, error)
	// bodyLock is held while a body is searched or decoded. That needs much memory and no network, so it is done for one body
	// at a time.
	bodyLock ctxMutex
}

// ctxMutex is a mutex whose wait a context can cancel.
type ctxMutex chan struct{}

func (t ctxMutex) unlock() { <-t }

func (t ctxMutex) lock(ctx context.Context) (captured bool) {
	select {
	case t <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// NewRunner returns a runner that uses the given clock. With a nil invoker, lambda checks are skipped and do not pass.
func NewRunner(c clock.Clock, invoker Invoker) *Runner {
	return &Runner{
		TimeoutName: "check_timeout", clock: c, invoker: invoker, dial: (&net.Dialer{Timeout: handshakeTimeout}).DialContext, bodyLock: make(ctxMutex, 1),
	}
}

// Check runs a suite to its end on a fixed set of targets. A failed check is reported in the results, and is not an error.
func (r *Runner) Check(ctx context.Context, suite *Suite, timeout time.Duration, targets ...Target) ([]checkreport.Result, error) {
	run := r.Start(suite, timeout, time.Time{})
	run.Track(targets)
	for {
		if err := run.Step(ctx); err != nil || run.State() != Pending || ctx.Err() != nil {
			return run.Results(), err
		}
		if wait := run.Due().Sub(r.clock.Now()); wait > 0 && r.clock.Sleep(ctx, wait) != nil {
			return run.Results(), nil
		}
	}
}

// dialAnyNode connects to one of a load balancer's nodes at random. Without cross-zone load balancing, each node routes only to
// the tasks in its own zone, and a plain dial would always pick the same node.
func (r *Runner) dialAnyNode(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	nodes, err := net.DefaultResolver.LookupNetIP(ctx, "ip4", host)
	if err != nil {
		return nil, err
	}
	return r.dial(ctx, network, net.JoinHostPort(nodes[rand.N(len(nodes))].Unmap().String(), port))
}
