package gateway

import (
	"bytes"
	"net/http"
	"strings"
	"sync"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// unsimulatedAPI returns the API for a service that is not simulated. It has no operations, but it can read an
// operation's name and return an error in the protocol that the caller speaks.
func unsimulatedAPI(call *wire.Call) wire.API {
	if strings.HasPrefix(call.Request.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		return wire.NewQuery(new(sync.Mutex), "")
	}
	return wire.NewJSON(new(sync.Mutex))
}

// unimplemented reports whether a reply, in any protocol, is the error for an operation that the simulator lacks.
func unimplemented(call *wire.Call, reply wire.Reply) bool {
	return reply.Status == http.StatusBadRequest &&
		bytes.Contains(reply.Body, []byte("the simulator does not implement "+call.Service+":"+call.Operation))
}
