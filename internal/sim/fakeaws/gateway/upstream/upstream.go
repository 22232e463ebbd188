// Package upstream forwards calls to another emulator on a loopback address.
package upstream

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// Server is an emulator on a loopback address.
type Server struct {
	host string
	// A bare transport uses no proxy and follows no redirect, so a call never leaves the machine.
	transport http.Transport
}

// New returns the server at a URL such as http://127.0.0.1:8000. It rejects any host that is not loopback.
func New(rawURL string) (*Server, error) {
	u, err := url.Parse(rawURL)
	if err == nil && u.Scheme == "http" && u.User == nil && (u.Path == "" || u.Path == "/") {
		if ip, _ := netip.ParseAddr(u.Hostname()); ip.IsLoopback() || u.Hostname() == "localhost" {
			return &Server{host: u.Host, transport: http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 16}}, nil
		}
	}
	return nil, fmt.Errorf("%q is not a loopback URL such as http://127.0.0.1:8000", rawURL)
}

// Forward sends the call and returns the server's reply, whatever its status.
func (s *Server) Forward(call *wire.Call) (wire.Reply, error) {
	in := call.Request
	out, err := http.NewRequestWithContext(in.Context(), in.Method, "http://"+s.host+in.URL.RequestURI(), bytes.NewReader(call.Body))
	if err != nil {
		return wire.Reply{}, fmt.Errorf("forward to %s: %w", s.host, err)
	}
	out.Header = in.Header.Clone()
	response, err := s.transport.RoundTrip(out)
	if err != nil {
		return wire.Reply{}, fmt.Errorf("forward to %s: %w", s.host, err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return wire.Reply{}, fmt.Errorf("read the reply of %s: %w", s.host, err)
	}
	response.Header.Del("Connection")
	return wire.Reply{Status: response.StatusCode, Header: response.Header, Body: body}, nil
}

// Close drops the idle connections. It does nothing on a nil server.
func (s *Server) Close() {
	if s != nil {
		s.transport.CloseIdleConnections()
	}
}
