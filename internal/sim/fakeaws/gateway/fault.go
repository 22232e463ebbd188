package gateway

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// Fault is a failure to inject into a call. The zero value lets the call through.
type Fault struct {
	// Refuse is returned as the call's error, and the call has no effect.
	Refuse *wire.Error
	// Drop breaks the connection before the call takes effect.
	Drop bool
	// LoseReply breaks the connection after the call has taken effect.
	LoseReply bool
}

// Interceptor sees a call before its service does, and returns the fault to inject. It runs with no lock held,
// concurrently with other calls, and delays the call for as long as it blocks. The request's context ends if the caller
// gives up, but the call still takes effect unless the fault drops it.
type Interceptor func(*wire.Call) Fault

// Intercept adds an interceptor, until remove is called. Interceptors run in the order added, until one returns a
// fault.
func (g *Gateway) Intercept(interceptor Interceptor) (remove func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.interceptors = append(g.interceptors, &interceptor)
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.interceptors = slices.DeleteFunc(g.interceptors, func(i *Interceptor) bool { return i == &interceptor })
	}
}

func (g *Gateway) intercept(call *wire.Call) Fault {
	g.mu.Lock()
	interceptors := slices.Clone(g.interceptors)
	g.mu.Unlock()
	for _, interceptor := range interceptors {
		fault := (*interceptor)(call)
		if e := fault.Refuse; e != nil {
			fault.Refuse = &wire.Error{Status: cmp.Or(e.Status, http.StatusBadRequest), Code: e.Code, Message: e.Message}
		}
		if fault != (Fault{}) {
			return fault
		}
	}
	return Fault{}
}
