package reachability_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/routing"
)

func service(t *testing.T, keys string) config.Service {
	t.Helper()
	cfg, err := config.Parse("f", []byte("services:\n api:\n  ecs: {cluster: c}\n  codedeploy: {application: a, deployment_group: g}\n  secrets: {pw: {ssm: pw}}\n  "+keys))
	if err != nil {
		t.Fatal(err)
	}
	return cfg.Services["api"]
}

// fixture is a service with two tasks behind an internet-facing HTTP test listener, whose rule 10 leads to the service.
type fixture struct {
	*reachability.Setup
	group *reachability.TargetGroup
	test  *reachability.TestRoute
}

func newFixture(t *testing.T, keys string) fixture {
	test := &reachability.TestRoute{
		Listener: reachability.Listener{Host: "lb.test", Port: 9000, Protocol: "HTTP"},
		Rules:    []routing.Rule{{ARN: "own", Priority: "10"}, {ARN: "last", Priority: "default"}}, Own: []string{"own"},
	}
	groups := []reachability.TargetGroup{{ARN: ":targetgroup/a/1", Protocol: "HTTP", Version: "HTTP1", Health: reachability.HealthCheck{Protocol: "HTTP", Path: "/health", Matcher: "200"}}}
	setup := &reachability.Setup{Service: service(t, keys), Tasks: 2, Ports: []int{80}, Attachments: []reachability.Attachment{{Groups: groups, Container: "app", Port: 80, Test: test}}}
	return fixture{setup, &groups[0], test}
}

func condition(field string, values ...string) routing.Condition {
	field, header, _ := strings.Cut(field, " ")
	return routing.Condition{Field: field, Header: header, Wildcards: values}
}

func ownRuleNeeds(conditions ...routing.Condition) func(fixture) {
	return func(s fixture) { s.test.Rules[0].Conditions = conditions }
}

func behindRule(conditions ...routing.Condition) func(fixture) {
	return func(s fixture) {
		s.test.Rules = append([]routing.Rule{{ARN: "other", Priority: "5", Conditions: conditions}}, s.test.Rules...)
	}
}

func direct(s fixture) { s.HasNetwork, s.Attachments[0].Test = true, nil }
func https(s fixture)  { s.test.Protocol = "HTTPS" }
func asIs(fixture)     {}

func addSecondGroup(s fixture) {
	group := *s.group
	group.ARN = ":targetgroup/c/1"
	s.Attachments = append(s.Attachments, reachability.Attachment{Groups: []reachability.TargetGroup{group}, Container: "app", Port: 81})
}

func udp(s fixture) {
	direct(s)
	s.Bridge, *s.group = true, reachability.TargetGroup{Protocol: "UDP", Health: reachability.HealthCheck{Protocol: "TCP", Port: 8080}}
}

const secret = `checks: {path: /, headers: {Key: "${secret.pw}"}}`

func TestWhatCouldNeverPassIsAProblem(t *testing.T) {
	for name, c := range map[string]struct {
		keys    string
		change  func(fixture)
		problem string
	}{
		"a source address":             {"", ownRuleNeeds(condition("source-ip", "203.0.113.0/24")), "can't prove that it meets the source-ip condition of the test listener's rule 10; match the rule by a header instead, or add network"},
		"every source address":         {"", ownRuleNeeds(condition("source-ip", "0.0.0.0/0")), ""},
		"another rule's source":        {"", behindRule(condition("source-ip", "203.0.113.0/24")), "rule 5 could take it"},
		"which needs another path too": {"", behindRule(condition("source-ip", "203.0.113.0/24"), condition("path-pattern", "/admin/*")), ""},
		"another rule's path":          {"", behindRule(condition("path-pattern", "/he?lth*")), "rule 5 could take it"},
		"another rule's agent":         {"checks: {path: /}", behindRule(condition("http-header User-Agent", "cut*")), "rule 5 could take it"},
		"a header of the connection's": {"", behindRule(condition("http-header Connection", "close")), "rule 5 could take it"},
		"a rule for web sockets":       {"", behindRule(condition("http-header Connection", "*upgrade*")), ""},
		"the body's length":            {"checks: {path: /, method: POST}", behindRule(condition("http-header Content-Length", "*")), "rule 5 could take it"},
		"the body's type":              {"checks: {path: /, method: POST, body: x}", behindRule(condition("http-header Content-Type", "text/*")), "rule 5 could take it"},
		"a pattern that Go can't read": {"", behindRule(routing.Condition{Field: "path-pattern", Regexes: []string{"(?=x)"}}), "rule 5 could take it"},
		"a condition that is new":      {"", ownRuleNeeds(condition("country", "NZ")), "can't prove"},
		"a header":                     {"", ownRuleNeeds(condition("http-header X-Stage", "next")), ""},
		"a header that differs":        {"checks: {path: /, headers: {x-stage: live}}", ownRuleNeeds(condition("http-header X-Stage", "next")), "does not meet the http-header X-Stage condition"},
		"a header from a variable":     {`checks: {path: /, headers: {X-Stage: "${image.tag}"}}`, ownRuleNeeds(condition("http-header X-Stage", "next")), ""},
		"a header by a pattern":        {"", ownRuleNeeds(routing.Condition{Field: "http-header", Header: "X-Stage", Regexes: []string{"^n"}}), "does not meet"},
		"a host":                       {"", ownRuleNeeds(condition("host-header", "*.example.com")), ""},
		"another host":                 {"checks: {path: /, host: shop.test}", ownRuleNeeds(condition("host-header", "*.example.com")), "does not meet the host-header"},
		"the host with a port":         {"checks: {path: /, host: 'A.example.com:443'}", ownRuleNeeds(condition("host-header", "*.example.com")), ""},
		"a path":                       {`checks: {path: "/api/${image.tag}"}`, ownRuleNeeds(condition("path-pattern", "/api/*")), ""},
		"another path":                 {`checks: {path: "/web/${image.tag}"}`, ownRuleNeeds(condition("path-pattern", "/api/*")), "does not meet the path-pattern"},
		"another path after the shift": {`checks: [{path: /api/a}, {path: /b, when: after}]`, ownRuleNeeds(condition("path-pattern", "/api/*")), `"GET /b"`},
		"a query":                      {"checks: {path: '/?a=b%20c'}", ownRuleNeeds(condition("query-string", "a=b c")), ""},
		"another method":               {"", ownRuleNeeds(condition("http-request-method", "POST")), "does not meet the http-request-method"},
		"a login":                      {"", func(s fixture) { s.test.Rules[0].Interception = "authenticate-oidc" }, "rule 10 has the action authenticate-oidc"},
		"no rule":                      {"", func(s fixture) { s.test.Own = nil }, "no rule that forwards only to the new tasks"},
		"a client certificate":         {"", func(s fixture) { s.test.MutualTLS = true }, "client certificate"},

		"no test listener":         {"", func(s fixture) { s.Attachments[0].Test = nil }, "no test listener"},
		"only a function":          {"checks: {lambda: f}", func(s fixture) { s.Attachments[0].Test = nil }, ""},
		"a rolling update":         {"checks: {path: /}", func(s fixture) { s.InPlace = true }, "a rolling update has no test listener"},
		"an internal listener":     {"", func(s fixture) { s.test.Internal = true }, "internal"},
		"another health port":      {"", func(s fixture) { s.group.Health.Port = 81 }, "on port 81, which the test listener doesn't lead to"},
		"another port":             {"checks: {path: /, port: 9090}", asIs, "port 9090, which no test listener leads to"},
		"a connection to an ALB":   {"checks: {tcp: 80}", asIs, "only to the load balancer"},
		"gRPC over HTTP/1.1":       {`checks: {grpc: ""}`, asIs, "needs HTTP/2"},
		"a GET to a gRPC group":    {"checks: {path: /}", func(s fixture) { s.group.Version = "GRPC" }, "only gRPC calls"},
		"a second group, unrouted": {"checks: {path: /}", addSecondGroup, "the target group c has no test listener"},
		"too many tasks":           {"check_timeout: 10s\n  checks: {path: /}", func(s fixture) { s.Tasks = 2000 }, "among 2000 takes 16000 requests through the test listener, or about 1m4s, and the checks have 1m"},
		"enough time for them":     {"checks: {path: /}", func(s fixture) { s.Tasks = 2000 }, ""},

		"a secret in the clear":       {secret, asIs, "in the clear"},
		"a capture in the clear":      {"checks: {path: /, capture: {a: {header: A}}}", asIs, "in the clear"},
		"a secret that is expected":   {`checks: {path: /, body_contains: "${secret.pw}"}`, asIs, "in the clear"},
		"a secret inside the VPC":     {secret + "\n  check_via: test_listener", func(s fixture) { s.HasNetwork, s.test.Internal = true, true }, ""},
		"a secret, and no name":       {secret, https, "set check_tls.server_name"},
		"a secret, and a name":        {secret + "\n  check_tls: {server_name: a.test}", https, ""},
		"a secret, and a rule's host": {secret, func(s fixture) { https(s); ownRuleNeeds(condition("host-header", "a.test"))(s) }, ""},

		"a port that is not mapped": {"checks: {tcp: 5432}", func(s fixture) { direct(s); s.Bridge = true }, "which no container maps"},
		"which awsvpc doesn't need": {"checks: {tcp: 5432}", direct, ""},
		"UDP":                       {"", udp, ""},
		"a request to UDP":          {"checks: {path: /}", udp, "takes UDP"},
		"a worker with no port":     {"checks: {path: /}", func(s fixture) { direct(s); s.Attachments, s.Ports = nil, nil }, "no container maps a port"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t, c.keys)
			c.change(s)
			if problems := s.Problems(); (len(problems) == 0) != (c.problem == "") || !strings.Contains(fmt.Sprint(problems), c.problem) {
				t.Errorf("the problems are %v, want %q", problems, c.problem)
			}
		})
	}
}

func plan(t *testing.T, s fixture) []reachability.Call {
	t.Helper()
	calls, problem := s.PlanCalls(config.BeforeShift)
	if problem != nil {
		t.Fatal(problem)
	}
	return calls
}

func TestEveryTargetGroupThatNoRequestGoesToGetsItsHealthCheck(t *testing.T) {
	for keys, want := range map[string]string{
		"":                            "GET /health of a to 80; GET /health of c to 81; ",
		"checks: {path: /}":           "GET / to 80; GET /health of c to 81; ",
		"checks: {path: /, port: 81}": "GET / on port 81 to 81; GET /health of a to 80; ",
		"checks: {tcp: 80}":           "TCP 80 to 80; GET /health of a to 80; GET /health of c to 81; ",
		"checks: {lambda: f}":         "",
	} {
		s, got := newFixture(t, keys), ""
		direct(s)
		addSecondGroup(s)
		for _, call := range plan(t, s) {
			got += fmt.Sprintf("%s to %d; ", call.Label(), call.To.Number)
		}
		if got != want {
			t.Errorf("%s: the calls are %q, want %q", keys, got, want)
		}
	}
}

func TestACallIsAdaptedToItsRuleAndMatchedAgainWhenItIsSent(t *testing.T) {
	s := newFixture(t, `checks: [{path: /api/a}, {path: "/${image.tag}"}]`)
	s.test.Own = append(s.test.Own, "other")
	ownRuleNeeds(condition("path-pattern", "/api/*"), condition("host-header", "*.example.com"), condition("http-header X-Stage", "next"))(s)
	behindRule(condition("path-pattern", "/v1"), condition("host-header", "old.example.com"))(s)
	calls := plan(t, s)
	if calls[0].Host != "x.example.com" || calls[0].Headers["X-Stage"] != "next" || calls[1].Host != "old.example.com" {
		t.Errorf("the calls are %+v", calls)
	}
	for path, admitted := range map[string]bool{"/v1": true, "/v2": false} {
		problem := s.test.Admit(reachability.Request{Method: "GET", Host: calls[1].Host, URL: &url.URL{Path: path}, Header: func(string) []string { return nil }})
		if (problem == nil) != admitted {
			t.Errorf("%s: %v", path, problem)
		}
	}
}

func TestACertificateIsVerifiedByDefaultOnlyWhereASecretCrossesTheInternet(t *testing.T) {
	for keys, verified := range map[string]bool{
		"checks: {path: /, host: a.test}":                                          false,
		`checks: [{path: /, host: a.test}, {path: "/${secret.pw}", host: a.test}]`: true,
	} {
		s := newFixture(t, keys)
		https(s)
		if call := plan(t, s)[0]; !call.TLS || call.Verify != verified {
			t.Errorf("%s: the call is %+v", keys, call)
		}
	}
}

func TestOnlyTheFirstSideWaitsForTheListener(t *testing.T) {
	for keys, want := range map[string][2]time.Duration{
		"checks: {path: /, when: both}":                 {35 * time.Second, 0},
		"checks: [{lambda: f}, {path: /, when: after}]": {35 * time.Second, 0},
	} {
		if s := newFixture(t, keys); s.Lag(config.BeforeShift) != want[0] || s.Lag(config.AfterShift) != want[1] {
			t.Errorf("%s: it waits %s and %s", keys, s.Lag(config.BeforeShift), s.Lag(config.AfterShift))
		}
	}
	s := newFixture(t, "")
	if s.test.Protocol = "TCP"; s.Lag(config.BeforeShift) != 10*time.Minute {
		t.Errorf("it waits %s for a Network Load Balancer", s.Lag(config.BeforeShift))
	}
}
