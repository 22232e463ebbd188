package elb

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
)

// HealthChecker is the User-Agent header of a health check request.
const HealthChecker = "ELB-HealthChecker/2.0"

// healthCheckTimeout is in real time. It takes the place of the target group's timeout, because the virtual clock
// stands still while a handler runs.
const healthCheckTimeout = time.Second

// Server is what listens on a port of a target. A nil Handler means that nothing listens there.
type Server struct {
	Handler http.Handler
	TLS     bool
	// HTTP2 makes the server speak HTTP/2 instead of HTTP/1.1. AlsoHTTP2 makes it speak both.
	HTTP2, AlsoHTTP2 bool
}

// ServerOn returns what listens on one port of a program. The program must have been started.
func ServerOn(p cloud.Program, port int) Server {
	if slices.Contains(p.ClosedPorts, port) {
		return Server{}
	}
	return Server{Handler: p.Handler, TLS: slices.Contains(p.TLSPorts, port), HTTP2: p.HTTP2, AlsoHTTP2: p.AlsoHTTP2}
}

// healthChecker holds a copy of a target group's settings, so that a health check can run without the lock.
type healthChecker struct {
	groupSettings
	healthCheck
}

var failedHealthCheck = Health{Unhealthy, "Target.FailedHealthChecks", "Health checks failed"}

// run makes one health check. It calls the handler in this process, so it needs no socket.
func (p healthChecker) run(server Server) Health {
	switch {
	case server.Handler == nil:
		return failedHealthCheck
	case p.CheckProtocol == "TCP":
		return Health{State: Healthy}
	case server.TLS != (p.CheckProtocol == "HTTPS"), server.HTTP2 != p.speaksHTTP2() && !server.AlsoHTTP2:
		return failedHealthCheck
	}
	ctx, cancel := context.WithTimeout(context.Background(), healthCheckTimeout)
	defer cancel()
	request, err := p.request(ctx)
	if err != nil {
		return failedHealthCheck
	}
	results := make(chan Health, 1)
	go func() {
		defer func() {
			if recover() != nil { // net/http would recover too, and drop the connection.
				results <- failedHealthCheck
			}
		}()
		response := httptest.NewRecorder()
		server.Handler.ServeHTTP(response, request)
		results <- p.evaluate(response)
	}()
	select {
	case result := <-results:
		if ctx.Err() == nil {
			return result
		}
	case <-ctx.Done():
	}
	return Health{Unhealthy, "Target.Timeout", "Request timed out"}
}

func (p healthChecker) request(ctx context.Context) (*http.Request, error) {
	method, body, header := http.MethodGet, io.Reader(http.NoBody), http.Header{"User-Agent": {HealthChecker}}
	if p.ProtocolVersion == grpcVersion {
		// An empty gRPC message is five zero bytes: the compression flag, and four bytes of length.
		method, body = http.MethodPost, bytes.NewReader(make([]byte, 5))
		header.Set("Content-Type", grpcContentType)
		header.Set("Te", "trailers")
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://127.0.0.1"+p.Path, body)
	if err != nil {
		return nil, err
	}
	request.RequestURI, request.Header = p.Path, header
	if p.speaksHTTP2() {
		request.Proto, request.ProtoMajor, request.ProtoMinor = "HTTP/2.0", 2, 0
	}
	return request, nil
}

func (p healthChecker) evaluate(recorded *httptest.ResponseRecorder) Health {
	if p.ProtocolVersion != grpcVersion {
		return matchCodes(cmp.Or(p.Matcher.HTTP, "200"), recorded.Code)
	}
	response := recorded.Result()
	defer response.Body.Close()
	// A gRPC call that fails before sending any message may have its status in the headers instead of the trailers.
	status, err := strconv.Atoi(cmp.Or(response.Trailer.Get("Grpc-Status"), response.Header.Get("Grpc-Status")))
	if err != nil {
		return failedHealthCheck
	}
	return matchCodes(cmp.Or(p.Matcher.GRPC, "12"), status)
}

func matchCodes(codes string, status int) Health {
	for span := range strings.SplitSeq(codes, ",") {
		first, last, isRange := strings.Cut(span, "-")
		if !isRange {
			last = first
		}
		low, _ := strconv.Atoi(first) // healthCheck.check has validated the codes.
		high, _ := strconv.Atoi(last)
		if low <= status && status <= high {
			return Health{State: Healthy}
		}
	}
	return Health{Unhealthy, "Target.ResponseCodeMismatch", "Health checks failed with these codes: [" + strconv.Itoa(status) + "]"}
}
