package elb_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/cutover/cutover/internal/sim/fakeaws/elb"
)

var browser = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (f *fixture) target(group string, server *httptest.Server) elb.Target {
	f.Cleanup(server.Close)
	target := elb.Target{ID: server.URL, Port: 8080, Address: func(int) string { return server.Listener.Addr().String() }}
	f.locked(func() { f.service.Register(group, target) })
	return target
}

func say(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

// visit sends a request to the listener, and returns the status code followed by the Location header and the body.
// headers alternates names and values.
func (f *fixture) visit(listener, path string, headers ...string) string {
	request := must(http.NewRequest(http.MethodPost, must(f.service.ListenerURL(listener))+path, strings.NewReader("order")))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response := must(browser.Do(request)) //nolint:bodyclose // closed below; must hides that from the linter
	defer func() { _ = response.Body.Close() }()
	return fmt.Sprint(response.StatusCode, " ", response.Header.Get("Location"), strings.TrimSpace(string(must(io.ReadAll(response.Body)))))
}

func TestFirstMatchingRuleAnswers(t *testing.T) {
	f := setUp(t)
	listener := f.listener("HTTP", 80, fixed("404", "default"))
	f.rule(listener, 30, fixed("200", "path"), path("/api/*"))
	f.rule(listener, 20, fixed("200", "host"), path("/api/v?"), types.RuleCondition{
		Field: new("host-header"), HostHeaderConfig: &types.HostHeaderConditionConfig{Values: []string{"*.example.com"}},
	})
	f.rule(listener, 10, fixed("200", "header"), types.RuleCondition{
		Field: new("http-header"), HttpHeaderConfig: &types.HttpHeaderConditionConfig{HttpHeaderName: new("x-test"), Values: []string{"yes"}},
	})
	f.rule(listener, 40, fixed("200", "query"), types.RuleCondition{
		Field: new("query-string"), QueryStringConfig: &types.QueryStringConditionConfig{Values: []types.QueryStringKeyValuePair{{Value: new("b*")}}},
	})

	f.equal("404 default", f.visit(listener, "/API/v1"))
	f.equal("200 path", f.visit(listener, "/api/v1/deep", "Host", "a.example.com"))
	f.equal("200 path", f.visit(listener, "/api/v1", "Host", "example.com"))
	f.equal("200 host", f.visit(listener, "/api/v1", "Host", "A.Example.com:80"))
	f.equal("200 header", f.visit(listener, "/api/v1", "Host", "a.example.com", "X-Test", "YES"))
	f.equal("200 query", f.visit(listener, "/?ring=beta"))
}

func TestRedirectsToHTTPSAndForwardsOverTLS(t *testing.T) {
	f := setUp(t)
	group := f.group("secure", "HTTPS")
	f.target(group, httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintln(w, r.Host, r.URL, r.Header.Get("X-Forwarded-Proto"), r.Header.Get("X-Forwarded-Port"), string(must(io.ReadAll(r.Body))))
	})))
	redirect := f.listener("HTTP", 80, types.Action{Type: "redirect", RedirectConfig: &types.RedirectActionConfig{
		Protocol: new("HTTPS"), Port: new("443"), StatusCode: "HTTP_301",
	}})

	f.equal("301 https://shop.test:443/a%20b?c=d", f.visit(redirect, "/a%20b?c=d", "Host", "shop.test"))
	f.equal("200 shop.test /a?c=d https 443 order", f.visit(f.listener("HTTPS", 443, plain(group)), "/a?c=d", "Host", "shop.test"))
}

func TestSharesByWeightThenAmongTargets(t *testing.T) {
	f := setUp(t)
	f.target(f.a, httptest.NewServer(say("a1")))
	f.target(f.a, httptest.NewServer(say("a2")))
	idle := f.group("idle", "HTTP")
	f.target(idle, httptest.NewServer(say("idle")))
	listener := f.listener("HTTP", 80, weighted(share(idle, 0), share(f.a, 80), share(f.b, 20)))

	got := map[string]int{}
	for range 10 {
		got[f.visit(listener, "/")]++
	}
	f.equal(map[string]int{"200 a1": 4, "200 a2": 4, "503 503 Service Unavailable": 2}, got)
}

func TestDeadTargetIsABadGateway(t *testing.T) {
	f := setUp(t)
	listener := f.listener("HTTP", 80, plain(f.a))
	dead := f.target(f.a, httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })))
	f.equal("502 502 Bad Gateway", f.visit(listener, "/"))
	f.locked(func() { f.service.Deregister(f.a, dead) })
	f.equal("503 503 Service Unavailable", f.visit(listener, "/"))
}

// The old target's handler takes the lock, so this test also hangs if the proxy holds the lock while it forwards.
func TestARequestInFlightDuringAShiftIsNotLost(t *testing.T) {
	f := setUp(t)
	listener := f.listener("HTTP", 80, plain(f.a))
	rule := *f.rules(listener)[0].RuleArn
	f.target(f.b, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(must(io.ReadAll(r.Body))) })))
	f.target(f.a, httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		f.locked(func() {
			f.service.SetForward(rule, map[string]int{f.b: 1})
			f.service.Deregister(f.a, elb.Target{ID: fmt.Sprint("http://", r.Context().Value(http.LocalAddrContextKey)), Port: 8080})
		})
		panic(http.ErrAbortHandler)
	})))
	f.equal("200 order", f.visit(listener, "/"))
}

func TestNetworkListenersRelayConnections(t *testing.T) {
	f := setUp(t)
	f.lb = f.balancer("edge", "network")
	tcp, secure := f.group("tcp", "TCP"), f.group("tls", "TLS")
	f.target(tcp, httptest.NewServer(say("tcp")))
	f.target(secure, httptest.NewTLSServer(say("tls")))
	f.equal("200 tcp", f.visit(f.listener("TCP", 80, plain(tcp)), "/"))
	f.equal("200 tls", f.visit(f.listener("TLS", 443, plain(secure)), "/"))
}

func TestOnlyLiveListenersHaveURLs(t *testing.T) {
	f := setUp(t)
	deleted, kept := f.listener("HTTP", 80, plain(f.a)), f.listener("HTTP", 81, plain(f.a))
	f.equal(must(f.service.ListenerURL(deleted)), must(f.service.ListenerURL(deleted)))
	must(f.sdk.DeleteListener(t.Context(), &sdk.DeleteListenerInput{ListenerArn: &deleted}))
	f.equal("listener "+deleted+" does not exist", errorCode(f.service.ListenerURL(deleted)))
	f.service.Close()
	f.equal("the simulated load balancers are closed", errorCode(f.service.ListenerURL(kept)))
}
