package smoke

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/cutover/cutover/internal/domain/reachability"
)

// grpcTask starts a grpc-go server. The server as a whole has the given status, and shop.Carts is not serving.
func grpcTask(t *testing.T, status grpc_health_v1.HealthCheckResponse_ServingStatus, options ...grpc.ServerOption) Target {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server, statuses := grpc.NewServer(options...), health.NewServer()
	statuses.SetServingStatus("", status)
	statuses.SetServingStatus("shop.Orders", grpc_health_v1.HealthCheckResponse_SERVING)
	statuses.SetServingStatus("shop.Carts", grpc_health_v1.HealthCheckResponse_NOT_SERVING)
	statuses.SetServingStatus("shop.New", grpc_health_v1.HealthCheckResponse_UNKNOWN)
	grpc_health_v1.RegisterHealthServer(server, statuses)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return boundTo(listener.Addr().(*net.TCPAddr).Port)
}

func TestAGRPCCheckPassesOnlyOnServing(t *testing.T) {
	const checks = `checks: [{grpc: ""}, {grpc: shop.Orders}, {grpc: shop.Carts}, {grpc: shop.New}, {grpc: shop.Gone}]`
	failures := []string{"", "", "got the health status NOT_SERVING", "got the health status UNKNOWN", `got gRPC status 5 (NOT_FOUND) with the message "unknown service"`}
	want(t, once(t, checks, grpcTask(t, grpc_health_v1.HealthCheckResponse_SERVING)), failures...)

	withCertificate := httptest.NewTLSServer(nil)
	withCertificate.Close()
	overHTTPS := grpc.Creds(credentials.NewServerTLSFromCert(&withCertificate.TLS.Certificates[0]))
	want(t, overTLS(t, checks, grpcTask(t, grpc_health_v1.HealthCheckResponse_SERVING, overHTTPS)), failures...)
}

func TestAGRPCGroupsHealthCheckGoesByItsMatcher(t *testing.T) {
	up, down := grpcTask(t, grpc_health_v1.HealthCheckResponse_SERVING), grpcTask(t, grpc_health_v1.HealthCheckResponse_NOT_SERVING)
	for _, c := range []struct {
		path, matcher string
		target        Target
		failure       string
	}{
		{"/AWS.ALB/healthcheck", "12", up, ""},
		{"/AWS.ALB/healthcheck", "0", up, "expected gRPC status 0, got gRPC status 12 (UNIMPLEMENTED)"},
		{reachability.GRPCHealthPath, "0,12", up, ""},
		{reachability.GRPCHealthPath, "0-99", down, "got the health status NOT_SERVING"},
		{"/AWS.ALB/healthcheck", "0-99", http2Task(t), "HTTP status 200, and no gRPC status"},
	} {
		group := reachability.TargetGroup{Protocol: "HTTP", Version: "GRPC", Port: port, Health: reachability.HealthCheck{Protocol: "HTTP", Path: c.path, Matcher: c.matcher}}
		want(t, run(t, NewRunner(unlimitedClock(), nil), suiteFor(t, group, ""), c.target), c.failure)
	}
}

// http2Task starts a server that speaks only HTTP/2, without TLS.
func http2Task(t *testing.T) Target {
	server := httptest.NewUnstartedServer(respondWith("ok"))
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	return targetOf(t, server)
}

func TestChecksSpeakTheTargetGroupsProtocolVersion(t *testing.T) {
	target := http2Task(t)
	group := reachability.TargetGroup{Protocol: "HTTP", Version: "HTTP2", Port: port, Health: reachability.HealthCheck{Protocol: "HTTP", Path: "/", Matcher: "200"}}
	for _, keys := range []string{"", "checks: {path: /, body_contains: ok}"} {
		want(t, run(t, NewRunner(unlimitedClock(), nil), suiteFor(t, group, keys), target), "")
	}
	want(t, once(t, "checks: {path: /}", target), "closed early")
}
