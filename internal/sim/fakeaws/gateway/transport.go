package gateway

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"syscall"
)

// Mount serves one path on the gateway's socket with the handler, for actions that have no AWS API.
func (g *Gateway) Mount(path string, handler http.Handler) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.mounts[path] = handler
}

// ServeHTTP implements http.Handler.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	mounted := g.mounts[r.URL.Path]
	g.mu.Unlock()
	if mounted != nil {
		mounted.ServeHTTP(w, r)
		return
	}
	reply, delivered := g.handle(r)
	if !delivered {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), reply.Header)
	w.WriteHeader(reply.Status)
	_, _ = w.Write(reply.Body) // a client that has disconnected needs no reply
}

// RoundTrip implements http.RoundTripper. It answers every request itself, whatever the host.
func (g *Gateway) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		defer func() { _ = r.Body.Close() }()
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	reply, delivered := g.handle(r)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	if !delivered {
		return nil, &net.OpError{Op: "read", Net: "tcp", Err: syscall.ECONNRESET}
	}
	return &http.Response{
		Status: fmt.Sprintf("%d %s", reply.Status, http.StatusText(reply.Status)), StatusCode: reply.Status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: reply.Header, Body: io.NopCloser(bytes.NewReader(reply.Body)), ContentLength: int64(len(reply.Body)),
		Request: r,
	}, nil
}
