package smoke

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/reachability"
)

func TestConditionsOnAResponse(t *testing.T) {
	target := task(t, respondWith(`{"v":"v1.2+3","n":2.0,"id":9007199254740993,"up":true,"no":null,"l":[1,"a"],"o":{"k":1},"d":[{"s":"up"},{"s":"down"}]}`))
	for keys, failure := range map[string]string{
		`status: [201, 3xx]`:                                    "expected status 201,3xx, got status 200 with the body '{",
		`headers_contain: {content-type: text/}`:                "",
		`headers_contain: {content-type: json}`:                 `got status 200 with the value "text/plain`,
		`headers_contain: {etag: ""}`:                           "no such header",
		`body_contains: "${image.tag}"`:                         "",
		`body_contains: "${image.digest}"`:                      `expected status 2xx with "sha256:ab" in the body`,
		`body_contains: "${secret.unset}"`:                      "expected a value for ${secret.unset}, got none",
		`body_matches: '"${image.tag}"'`:                        "",
		`body_matches: ^v`:                                      "a body that matches /^v/",
		`json: {path: $.v, equals: "${image.tag}"}`:             "",
		`json: {path: $.v, equals: v2}`:                         `$.v equal to "v2", got status 200 with the value "v1.2+3"`,
		`json: {path: $.n, equals: 2, at_least: 2, at_most: 2}`: "",
		`json: {path: $.n, at_least: 2.5}`:                      "the value 2.0",
		`json: {path: $.n, at_most: 1}`:                         "at most 1",
		`json: {path: $.v, at_most: 1}`:                         "at most 1",
		`json: {path: $.id, equals: 9007199254740992}`:          "the value 9007199254740993",
		`json: [{path: $.up, equals: True}, {path: $.no, equals: "null"}, {path: $.o, equals: '{"k": 1.0}'}]`:  "",
		`json: [{path: $.l, contains: 1}, {path: $.o, contains: k}, {path: $.v, contains: "+", matches: ^v1}]`: "",
		`json: {path: $.l, contains: b}`:             `the value [1,"a"]`,
		`json: {path: "$.d[*].s", not_equals: down}`: `the value "down"`,
		`json: {path: "$.d[?@.s == 'up']"}`:          "",
		`json: {path: $.gone, not_equals: a}`:        "nothing there",
		`json: {path: $.gone, exists: false}`:        "",
		`json: {path: $.no, exists: false}`:          "nothing at $.no, got status 200 with the value null",
		`capture: {a: {json: "$.l[*]"}}`:             "2 values there",
		`headers: {A: "${secret.lines}"}`:            "line break",
		`host: "${secret.pw}"`:                       "the host is not a valid name",
		`max_latency: 13m`:                           "",
	} {
		t.Run(keys, func(t *testing.T) { want(t, once(t, "checks: {path: /, "+keys+"}", target), failure) })
	}
}

func TestValuesStayTextWhereverTheyGo(t *testing.T) {
	var got []string
	target := task(t, func(_ http.ResponseWriter, r *http.Request) {
		switch segments := strings.Split(r.URL.EscapedPath(), "/"); segments[1] {
		case "json":
			var body map[string]string
			_ = json.NewDecoder(r.Body).Decode(&body)
			got = append(got, body["in"], body["out"])
		case "form":
			got = append(got, r.PostFormValue("pw"))
		default:
			last, _ := url.PathUnescape(segments[len(segments)-1])
			got = append(got, last, r.URL.Query().Get("q"), r.Header.Get("A"))
		}
	})
	want(t, once(t, `checks:
  - {path: "/é b/${secret.pw}?a=b c&q=${secret.pw}", headers: {a: "${secret.pw}"}}
  - {path: /json, method: PUT, body: '{"x": "\"", "in": "${secret.pw}", "out": ${secret.pw}}'}
  - {path: /form, method: POST, body: "u=a&pw=${secret.pw}"}`, target), "", "", "")
	if !slices.Equal(got, slices.Repeat([]string{password}, 6)) {
		t.Errorf("the task got %q", got)
	}
}

const logInThenCall = `checks:
  - {path: /login, capture: {token: {json: $.token}, etag: {header: ETag}, n: {regex: '"n":(\d+)'}}}
  - {path: "/me/${capture.n}", headers: {Authorization: "Bearer ${capture.token}", If-Match: "${capture.etag}"}}`

func TestEachTaskGetsItsOwnCapturesAndCookies(t *testing.T) {
	shop := func(id string) Target {
		return task(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/login" {
				http.SetCookie(w, &http.Cookie{Name: "s", Value: id, Secure: true, Domain: "shop.example.com"})
				w.Header().Set("ETag", id)
				fmt.Fprintf(w, `{"token":%q,"n":7}`, id)
			} else if r.URL.Path+r.Header.Get("Authorization")+r.Header.Get("If-Match")+r.Header.Get("Cookie") != "/me/7Bearer "+id+id+"s="+id {
				w.WriteHeader(http.StatusForbidden)
			}
		})
	}
	results := once(t, logInThenCall, shop("a"), shop("b"), task(t, respondWith(`{"access_token":"unrecognised"}`)))
	want(t, results, "", "", "", "", "no such header", "was not captured")
	if !results[5].NotRun {
		t.Errorf("got %+v", results[5])
	}
}

func TestRedirectsStayOnTheTask(t *testing.T) {
	var strayed atomic.Bool
	other := task(t, func(http.ResponseWriter, *http.Request) { strayed.Store(true) })
	target := task(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/own":
			http.Redirect(w, r, "https://SHOP.test/echo", http.StatusFound)
		case "/keep":
			http.Redirect(w, r, "echo", http.StatusTemporaryRedirect)
		case "/away":
			http.Redirect(w, r, fmt.Sprint("http://127.0.0.1:", hostPort(other)), http.StatusFound)
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		default:
			body, _ := io.ReadAll(r.Body)
			fmt.Fprintf(w, "%s %s [%s]", r.Method, r.Host, body)
		}
	})
	want(t, once(t, `checks:
  - {path: /own}
  - {path: /own, status: 302}
  - {path: /own, host: shop.test, follow_redirects: true, method: POST, body: a, body_contains: "GET shop.test []"}
  - {path: /keep, follow_redirects: true, method: POST, body: a, host: b.test, body_contains: "POST b.test [a]"}
  - {path: /away, follow_redirects: true}
  - {path: /loop, follow_redirects: true}`, target), "only follow_redirects", "", "", "", "another host", "redirect loop")
	if strayed.Load() {
		t.Error("the other host got a request")
	}
}

func TestCertificatesAreVerifiedOnlyIfAsked(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.TLS.ServerName) }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	target := targetOf(t, server)
	ca := fmt.Sprintf("%q", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	const checks = "\n  checks: {path: /, host: 'a.test:443', body_contains: "
	want(t, overTLS(t, checks+"a.test}", target), "")
	want(t, overTLS(t, "check_tls: {server_name: example.com, ca: "+ca+"}"+checks+"example.com}", target), "")
	want(t, overTLS(t, "check_tls: {ca: "+ca+"}"+checks+"a}", target), "not a.test")
	want(t, overTLS(t, "check_tls: {server_name: example.com}"+checks+"a}", target), "failed to verify")
}

func overTLS(t *testing.T, keys string, targets ...Target) []checkreport.Result {
	t.Helper()
	return run(t, NewRunner(clockWithSleeps(0), nil), suiteFor(t, secure, "check_passes: 1\n  "+keys), targets...)
}

func TestTheHealthCheckAsksAsTheLoadBalancerDoes(t *testing.T) {
	target := task(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.UserAgent(), "ELB-HealthChecker/") {
			http.Redirect(w, r, "https://shop.test/", http.StatusMovedPermanently)
		}
		w.WriteHeader(http.StatusTeapot)
	})
	for health, failure := range map[reachability.HealthCheck]string{
		{Protocol: "HTTP", Path: "/${x}", Matcher: "200,400-499"}: "", {Protocol: "HTTP", Path: "/", Matcher: "200"}: "status 418", {Protocol: "TCP"}: "",
	} {
		group := secure
		group.Port, group.Health, group.Health.Port = 443, health, hostPort(target)
		want(t, run(t, NewRunner(unlimitedClock(), nil), suiteFor(t, group, `checks: {path: "/${secret.pw}", when: after}`), target), failure)
	}
}

func TestATCPCheckAndARequestGoToTheirOwnPorts(t *testing.T) {
	target, admin := task(t, respondWith("app")), task(t, respondWith("admin"))
	closed := httptest.NewServer(respondWith(""))
	target.Bindings = append(target.Bindings, Binding{Port: 9090, HostPort: hostPort(admin)}, Binding{Port: 5432, HostPort: hostPort(targetOf(t, closed))})
	closed.Close()
	want(t, once(t, "checks: [{path: /, body_contains: app}, {path: /, port: 9090, body_contains: admin}, {tcp: 9090}, {tcp: 5432}, {tcp: 1}]", target),
		"", "", "", "expected a connection, got connection refused", "no host port for port 1")
}

func TestEveryUnmetExpectationIsReported(t *testing.T) {
	target := task(t, respondWith(`{"a":1,"b":2,"c":3,"pad":"`+strings.Repeat("-", 300)+`"}`))
	want(t, once(t, "checks: {path: /, headers_contain: {etag: x}, json: [{path: $.a, equals: 0}, {path: $.b, equals: 2}, {path: $.c, at_most: 2}]}", target),
		`expected status 2xx with (1) "x" in the header etag; (2) $.a equal to "0"; (3) $.c at most 2, `+
			`got status 200 with (1) no such header; (2) the value 1; (3) the value 3`)
	many := once(t, "checks: {path: /, json: ["+strings.Repeat("{path: $.gone},", listLimit+2)+"{path: $.z}]}", target)[0]
	if !strings.HasSuffix(many.Expected, "(10) a value at $.gone; and 3 more") || !strings.HasSuffix(many.Got, "(10) the same as (1); and 3 more") {
		t.Errorf("got %s", many)
	}
}

func TestTheWrongSchemeSuggestsTheOther(t *testing.T) {
	server := httptest.NewUnstartedServer(respondWith(""))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	want(t, overTLS(t, "checks: {path: /}", task(t, respondWith(""))), "try http://")
	hangingUp := func(last string) Target {
		return task(t, func(w http.ResponseWriter, _ *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				fmt.Fprint(conn, last)
				conn.Close()
			}
		})
	}
	const alert = "\x15\x03\x03\x00\x02\x02\x50"
	want(t, once(t, "checks: {path: /}", targetOf(t, server), hangingUp(alert), hangingUp("")), "try https://", "try https://", "try https://")
}
