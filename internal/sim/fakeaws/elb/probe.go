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

// HealthChecker is the User-Agent of a health check.
const HealthChecker = "ELB-HealthChecker/2.0"

// probePatience is real time, and takes the place of the group's timeout: the clock stands still
// while a handler runs.
const probePatience = time.Second

// Server is what listens on a port of a target. With a nil Handler, nothing does.
type Server struct {
	Handler http.Handler
	TLS     bool
	// HTTP2 speaks that in place of HTTP/1.1, and AlsoHTTP2 beside it.
	HTTP2, AlsoHTTP2 bool
}

// ServerOn is what a program that has been started has on one of its ports.
func ServerOn(p cloud.Program, port int) Server {
	if slices.Contains(p.DeadPorts, port) {
		return Server{}
	}
	return Server{Handler: p.Handler, TLS: slices.Contains(p.TLSPorts, port), HTTP2: p.HTTP2, AlsoHTTP2: p.AlsoHTTP2}
}

// probe is a copy of a group's settings, so that it can run without the lock.
type probe struct {
	groupSettings
	healthCheck
}

var failedProbe = Health{Unhealthy, "Target.FailedHealthChecks", "Health checks failed"}

// run calls the handler in this process, so it needs no socket.
func (p probe) run(server Server) Health {
	switch {
	case server.Handler == nil:
		return failedProbe
	case p.CheckProtocol == "TCP":
		return Health{State: Healthy}
	case server.TLS != (p.CheckProtocol == "HTTPS"), server.HTTP2 != p.speaksHTTP2() && !server.AlsoHTTP2:
		return failedProbe
	}
	ctx, cancel := context.WithTimeout(context.Background(), probePatience)
	defer cancel()
	request, err := p.request(ctx)
	if err != nil {
		return failedProbe
	}
	results := make(chan Health, 1)
	go func() {
		defer func() {
			if recover() != nil { // as net/http does, which drops the connection
				results <- failedProbe
			}
		}()
		response := httptest.NewRecorder()
		server.Handler.ServeHTTP(response, request)
		results <- p.judge(response)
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

func (p probe) request(ctx context.Context) (*http.Request, error) {
	method, body, header := http.MethodGet, io.Reader(http.NoBody), http.Header{"User-Agent": {HealthChecker}}
	if p.ProtocolVersion == grpcVersion {
		// An empty message is a flag that says it is not compressed, and four bytes of length.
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

func (p probe) judge(recorded *httptest.ResponseRecorder) Health {
	if p.ProtocolVersion != grpcVersion {
		return match(cmp.Or(p.Matcher.HTTP, "200"), recorded.Code)
	}
	response := recorded.Result()
	defer response.Body.Close()
	// A call that fails before any message may have its status among the headers.
	status, err := strconv.Atoi(cmp.Or(response.Trailer.Get("Grpc-Status"), response.Header.Get("Grpc-Status")))
	if err != nil {
		return failedProbe
	}
	return match(cmp.Or(p.Matcher.GRPC, "12"), status)
}

func match(codes string, status int) Health {
	for span := range strings.SplitSeq(codes, ",") {
		first, last, isRange := strings.Cut(span, "-")
		if !isRange {
			last = first
		}
		low, _ := strconv.Atoi(first) // both were checked when the group was made
		high, _ := strconv.Atoi(last)
		if low <= status && status <= high {
			return Health{State: Healthy}
		}
	}
	return Health{Unhealthy, "Target.ResponseCodeMismatch", "Health checks failed with these codes: [" + strconv.Itoa(status) + "]"}
}
