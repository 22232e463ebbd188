package dynamodb

import (
	"net/http"
	"strings"

	"github.com/cutover/cutover/internal/sim/fakeaws/gateway/upstream"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// Remote returns a DynamoDB API that forwards every call to another emulator, such as DynamoDB Local.
func Remote(server *upstream.Server) wire.API { return remote{server: server} }

type remote struct {
	protocol
	server *upstream.Server
}

func (r remote) Serve(call *wire.Call) wire.Reply {
	// DynamoDB Local keeps a separate database for each access key id, and accepts only letters and digits in the id.
	// So every caller's id is replaced with the same one.
	shared := *call
	shared.Request = call.Request.Clone(call.Request.Context())
	header := shared.Request.Header
	header.Set("Authorization", strings.Replace(header.Get("Authorization"), "Credential="+call.Caller+"/", "Credential=simulated/", 1))
	reply, err := r.server.Forward(&shared)
	if err != nil {
		return r.Refuse(&wire.Error{Status: http.StatusBadGateway, Code: "InternalServerError", Message: err.Error()})
	}
	return reply
}
