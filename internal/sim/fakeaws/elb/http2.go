package elb

import (
	"crypto/tls"
	"errors"
	"net/http"
	"strings"
)

const (
	http2Version = "HTTP2"
	grpcVersion  = "GRPC"

	grpcContentType = "application/grpc"
	// statusIncompatible is the load balancer's own response to a request that doesn't fit the target group's protocol
	// version.
	statusIncompatible = 464
)

// http2Transport never falls back to HTTP/1.1, as net/http otherwise would if a target's TLS doesn't offer h2.
var http2Transport = func() *http.Transport {
	t := newTransport()
	t.Protocols = new(http.Protocols)
	t.Protocols.SetHTTP2(true)
	t.Protocols.SetUnencryptedHTTP2(true)
	t.TLSClientConfig.VerifyConnection = func(state tls.ConnectionState) error {
		if state.NegotiatedProtocol != "h2" {
			return errors.New("the target does not speak HTTP/2")
		}
		return nil
	}
	return t
}()

func (g groupSettings) speaksHTTP2() bool {
	return g.ProtocolVersion == http2Version || g.ProtocolVersion == grpcVersion
}

func (g groupSettings) transport() *http.Transport {
	if g.speaksHTTP2() {
		return http2Transport
	}
	return http1Transport
}

// acceptsProtocol reports whether the request fits the group's protocol version. It follows the table in AWS's
// documentation.
func (g groupSettings) acceptsProtocol(r *http.Request) bool {
	switch g.ProtocolVersion {
	case grpcVersion:
		return r.ProtoMajor == 2 && r.Method == http.MethodPost
	case http2Version:
		return r.ProtoMajor == 2
	}
	return r.ProtoMajor != 2 || !strings.HasPrefix(r.Header.Get("Content-Type"), grpcContentType)
}
