package lambda

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// nextInvocation is an invocation as the Runtime API hands it to a process.
type nextInvocation struct {
	id, arn  string
	payload  []byte
	deadline time.Time
}

// runtimeAPI serves the Lambda Runtime API to one process.
type runtimeAPI struct {
	address    string
	server     *http.Server
	polls      chan chan<- nextInvocation
	results    chan result
	initErrors chan *Error

	mu sync.Mutex
	// currentID is the request id of the invocation that the process has received and not yet answered.
	currentID string
}

func listenRuntimeAPI() (*runtimeAPI, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listen for the Runtime API: %w", err)
	}
	api := &runtimeAPI{
		address: listener.Addr().String(),
		polls:   make(chan chan<- nextInvocation), results: make(chan result, 1), initErrors: make(chan *Error, 1),
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /2018-06-01/runtime/invocation/next", api.next)
	mux.HandleFunc("POST /2018-06-01/runtime/invocation/{id}/response", func(w http.ResponseWriter, r *http.Request) {
		api.postResult(w, r, readResponse(r))
	})
	mux.HandleFunc("POST /2018-06-01/runtime/invocation/{id}/error", func(w http.ResponseWriter, r *http.Request) {
		api.postResult(w, r, result{err: readError(r)})
	})
	mux.HandleFunc("POST /2018-06-01/runtime/init/error", func(w http.ResponseWriter, r *http.Request) {
		select {
		case api.initErrors <- readError(r):
		default:
		}
		w.WriteHeader(http.StatusAccepted)
	})
	api.server = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = api.server.Serve(listener) }() // Serve returns when close is called
	return api, nil
}

func (api *runtimeAPI) close() { _ = api.server.Close() }

func (api *runtimeAPI) next(w http.ResponseWriter, r *http.Request) {
	poll := make(chan nextInvocation, 1)
	select {
	case api.polls <- poll:
	case <-r.Context().Done():
		return
	}
	select {
	case t := <-poll:
		api.mu.Lock()
		api.currentID = t.id
		api.mu.Unlock()
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Lambda-Runtime-Aws-Request-Id", t.id)
		w.Header().Set("Lambda-Runtime-Invoked-Function-Arn", t.arn)
		w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(t.deadline.UnixMilli(), 10))
		_, _ = w.Write(t.payload) // if the process has died, await sees its exit
	case <-r.Context().Done():
	}
}

func (api *runtimeAPI) postResult(w http.ResponseWriter, r *http.Request, answer result) {
	api.mu.Lock()
	defer api.mu.Unlock()
	if r.PathValue("id") != api.currentID {
		http.Error(w, `{"errorType":"InvalidRequestID","errorMessage":"Invalid request ID"}`, http.StatusBadRequest)
		return
	}
	api.currentID = ""
	api.results <- answer
	w.WriteHeader(http.StatusAccepted)
}

func readResponse(r *http.Request) result {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxSyncPayload+1))
	switch {
	case err != nil:
		return result{err: &Error{Type: "Runtime.TruncatedResponse", Message: err.Error()}}
	case len(body) > maxSyncPayload:
		return result{err: &Error{Type: "Function.ResponseSizeTooLarge", Message: "Response payload size exceeded maximum allowed payload size"}}
	}
	return result{response: body}
}

func readError(r *http.Request) *Error {
	body, _ := io.ReadAll(io.LimitReader(r.Body, maxSyncPayload)) // a truncated error body still fails the invocation
	var e Error
	if json.Unmarshal(body, &e) != nil {
		e.Message = string(body)
	}
	e.Type = cmp.Or(e.Type, r.Header.Get("Lambda-Runtime-Function-Error-Type"), "Runtime.Unknown")
	return &e
}
