package ecs_test

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs/ecstest"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
)

func grpcProgram() cloud.Program {
	server := grpc.NewServer()
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	return cloud.Program{Handler: server, HTTP2: true, TLSPorts: []int{8443}}
}

// clientTLS returns a config that verifies the listeners' certificate for the server name, or for their IP address if
// the name is empty.
func (f *fixture) clientTLS(name string) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(f.ListenerCA()))
	return &tls.Config{RootCAs: roots, ServerName: name}
}

// get sends a GET to the production listener, and returns the status code and the Via trailer.
func (f *fixture) get(http2 bool) (int, string) {
	transport := &http.Transport{TLSClientConfig: f.clientTLS("example.com"), ForceAttemptHTTP2: http2, DisableKeepAlives: true}
	response, err := (&http.Client{Transport: transport}).Get(f.url(f.ListenerARN))
	ecstest.Check(f.t, err)
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	ecstest.Check(f.t, err)
	return response.StatusCode, response.Trailer.Get("Via")
}

// targetHealth returns the state of the first target in a target group, followed by its description if it has one.
func (f *fixture) targetHealth(groupARN string) string {
	out, err := elb.NewFromConfig(f.AWSConfig("user")).DescribeTargetHealth(f.t.Context(), &elb.DescribeTargetHealthInput{TargetGroupArn: &groupARN})
	ecstest.Check(f.t, err)
	h := out.TargetHealthDescriptions[0].TargetHealth
	if h.Description == nil {
		return string(h.State)
	}
	return string(h.State) + ": " + *h.Description
}

func TestGRPCCallsCrossTheBalancer(t *testing.T) {
	for protocol, port := range map[string]int32{"HTTP": 8080, "HTTPS": 8443} {
		t.Run(protocol, func(t *testing.T) {
			f := newFixtureRunning(t, cloud.Facts{}, grpcProgram(), fixtures.Spec{
				Strategy: "ROLLING", ProtocolVersion: "GRPC", Protocol: protocol, Port: port, HealthCheck: fixtures.HealthCheck{Protocol: protocol},
			})
			f.finish()
			for _, name := range []string{"", "api.example.com"} {
				conn, err := grpc.NewClient(strings.TrimPrefix(f.url(f.ListenerARN), "https://"),
					grpc.WithTransportCredentials(credentials.NewTLS(f.clientTLS(name))), grpc.WithNoProxy())
				ecstest.Check(t, err)
				t.Cleanup(func() { _ = conn.Close() })
				client := grpc_health_v1.NewHealthClient(conn)
				reply, err := client.Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
				ecstest.Check(t, err)
				ecstest.Equal(t, "reply", reply.GetStatus(), grpc_health_v1.HealthCheckResponse_SERVING)
				_, err = client.Check(t.Context(), &grpc_health_v1.HealthCheckRequest{Service: "none"})
				ecstest.Equal(t, "code", status.Code(err), codes.NotFound)
			}
			code, _ := f.get(true)
			ecstest.Equal(t, "a GET", code, 464)
		})
	}
}

func TestAnHTTP2GroupTakesOnlyHTTP2AndCarriesTrailers(t *testing.T) {
	f := newFixtureRunning(t, cloud.Facts{}, cloud.Program{HTTP2: true, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Trailer", "Via")
		w.WriteHeader(http.StatusOK)
		w.Header().Set("Via", r.Proto)
	})}, fixtures.Spec{Strategy: "ROLLING", ProtocolVersion: "HTTP2"})
	f.finish()
	code, via := f.get(true)
	ecstest.Equal(t, "by HTTP/2", []any{code, via}, []any{200, "HTTP/2.0"})
	code, _ = f.get(false)
	ecstest.Equal(t, "by HTTP/1.1", code, 464)
}

func TestAnHTTP2ProgramRefusesHTTP1(t *testing.T) {
	program := ecstest.Says("v1")
	program.HTTP2 = true
	f := newFixtureRunning(t, cloud.Facts{}, program, fixtures.Spec{})
	ecstest.Equal(t, "answer", f.visit(f.ListenerARN), "502 Bad Gateway")
}

func TestHealthChecksGoByTheProtocolVersion(t *testing.T) {
	const check, failed = "/grpc.health.v1.Health/Check", "unhealthy: Health checks failed"
	for name, c := range map[string]struct {
		program                      cloud.Program
		version, path, matcher, want string
	}{
		"no such method, as expected": {grpcProgram(), "GRPC", "", "", "healthy"},
		"a method that succeeds":      {grpcProgram(), "GRPC", check, "0", "healthy"},
		"the wrong code":              {grpcProgram(), "GRPC", check, "12", failed + " with these codes: [0]"},
		"no gRPC status":              {cloud.Program{Handler: ecstest.Says("v1").Handler, HTTP2: true}, "GRPC", "", "0-99", failed},
		"a task without HTTP/2":       {ecstest.Says("v1"), "HTTP2", "", "", failed},
		"a group without HTTP/2":      {grpcProgram(), "", "", "200-499", failed},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixtureRunning(t, cloud.Facts{}, c.program, fixtures.Spec{
				Strategy: "ROLLING", ProtocolVersion: c.version, GracePeriod: time.Hour, HealthCheck: fixtures.HealthCheck{Path: c.path, Matcher: c.matcher},
			})
			ecstest.Equal(t, "health", f.targetHealth(f.A.ARN), c.want)
		})
	}
}
