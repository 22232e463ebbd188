package lambda

import (
	"encoding/json"
	"errors"
	"net/http"
	"regexp"

	"github.com/cutover/cutover/internal/sim/wire"
)

// API returns the service's wire protocol, which has Invoke alone.
func (s *Service) API() wire.API { return api{s} }

type api struct{ service *Service }

var invokePath = regexp.MustCompile(`^/2015-03-31/functions/([^/]+)/invocations$`)

func (api) Operation(call *wire.Call) string {
	if r := call.Request; r.Method != http.MethodPost || !invokePath.MatchString(r.URL.Path) {
		return r.Method + " " + r.URL.Path
	}
	return "Invoke"
}

func (a api) Serve(call *wire.Call) wire.Reply {
	if call.Operation != "Invoke" {
		return a.Refuse(wire.Errorf("UnknownOperationException", "the simulator does not implement lambda:%s", call.Operation))
	}
	name := invokePath.FindStringSubmatch(call.Request.URL.Path)[1]
	if qualifier := call.Request.URL.Query().Get("Qualifier"); qualifier != "" {
		name += ":" + qualifier
	}
	reply := wire.Reply{Status: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}}
	var err error
	switch kind := call.Request.Header.Get("X-Amz-Invocation-Type"); kind {
	case "", "RequestResponse":
		reply.Header.Set("X-Amz-Executed-Version", latest)
		reply.Body, err = a.service.Invoke(name, call.Body)
	case "Event":
		reply.Status = http.StatusAccepted
		a.service.cloud.Lock()
		err = a.service.InvokeAsync(name, call.Body)
		a.service.cloud.Unlock()
	case "DryRun":
		reply.Status = http.StatusNoContent
		a.service.cloud.Lock()
		_, err = a.service.find(name)
		a.service.cloud.Unlock()
	default:
		err = wire.Errorf("InvalidParameterValueException", "Unsupported invocation type %q", kind)
	}
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return a.Refuse(refusal)
	}
	// To the API, a function that failed is a call that succeeded.
	if failure, ok := errors.AsType[*Error](err); ok {
		reply.Header.Set("X-Amz-Function-Error", "Unhandled")
		reply.Body, _ = json.Marshal(failure) // two strings always marshal
	}
	return reply
}

func (api) Refuse(e *wire.Error) wire.Reply {
	body, _ := json.Marshal(struct{ Type, Message string }{"User", e.Message}) // two strings always marshal
	return wire.Reply{
		Status: e.Status, Body: body,
		Header: http.Header{"Content-Type": {"application/json"}, "X-Amzn-Errortype": {e.Code}},
	}
}
