package gateway

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// Fault is what goes wrong with a call. The zero value lets it through.
type Fault struct {
	// Refuse answers with this error, and the call has no effect.
	Refuse *wire.Error
	// Drop breaks the connection before the call takes effect.
	Drop bool
	// LoseReply breaks the connection after the call took effect.
	LoseReply bool
}

// Interceptor sees a call before its service does. It runs with no lock held, alongside other calls,
// and holds the call up for as long as it blocks. The request's context ends if the caller gives up;
// the call then still takes effect, unless it is dropped.
type Interceptor func(*wire.Call) Fault

// Intercept adds an interceptor. They are asked in order, until one gives a fault.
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
