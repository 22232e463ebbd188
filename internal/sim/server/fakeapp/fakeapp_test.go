package fakeapp_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/smoke"
	"github.com/cutover/cutover/internal/sim/server/fakeapp"
)

func program(t *testing.T, checks string) *fakeapp.Program {
	t.Helper()
	cfg, err := config.Parse("cutover.yaml", []byte(`services:
  api:
    ecs: {cluster: shop}
    codedeploy: {application: shop, deployment_group: api}
    secrets: {key: {ssm: /key}}
    checks: [`+strings.ReplaceAll(checks, "\n\t\t\t", " ")+`]`))
	if err != nil {
		t.Fatal(err)
	}
	return fakeapp.New(cfg.Services["api"])
}

// failures runs cutover's real check runner against the program, and returns the names of the checks that fail.
func failures(t *testing.T, p *fakeapp.Program, bad bool) string {
	t.Helper()
	results, err := p.SelfTest(t.Context(), fakeapp.Instance{Version: "api v2", Bad: bad, Variables: smoke.Variables{
		ImageTag: "1.4.0", ImageDigest: "sha256:abc", DeploymentID: "d-1", Secrets: map[string]string{"key": "a secret"},
	}})
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, result := range results {
		t.Log(result)
		names = append(names, result.Check)
	}
	return strings.Join(names, ", ")
}

func TestAGoodImagePassesAndABadOneFailsOneCheck(t *testing.T) {
	for name, checks := range map[string]string{
		"statuses":          `{path: /a, status: 204}, {path: /b, status: 301-308}, {path: /c, status: 5xx}, {path: /d, status: [204, 206], body_contains: x}`,
		"methods":           `{path: /a, method: HEAD}, {path: /a, method: DELETE, status: 405}, {path: /a, method: POST, body: "a=b", status: 201}`,
		"odd paths":         `{path: "/a b/%2F?q=1#top", status: 202}, {path: "/${image.tag}/x", status: 203}, {path: /, body_contains: home}`,
		"headers":           `{path: /a, body_contains: ok, headers_contain: {X-Id: "${deployment.id}", ETag: "", Content-Encoding: gzip, Content-Type: html}}`,
		"patterns":          `{path: /a, body_matches: '^ok$'}, {path: /b, body_matches: 'v${image.tag} built \d{4}-\d\d'}, {path: /c, body_matches: '(?i)UP|DOWN'}`,
		"text in a pattern": `{path: /a, body_contains: Welcome, body_matches: '^<html>.*</html>$'}`,
		"scalars": `{path: /a, json: [{path: $.a, equals: 2}, {path: $.b, equals: true}, {path: $.c, equals: "null"}, {path: $.d, equals: '"q"'},
			{path: $.e, not_equals: simulated}, {path: $.f, at_least: 3, at_most: 4, not_equals: 3}, {path: $.g, at_most: -1.5}, {path: $.h, exists: false},
			{path: $.i, contains: "${secret.key}"}, {path: $.j, matches: '^[a-f0-9]{40}$'}, {path: $.k}, {path: $.l, equals: '{"x": [1]}'}]}`,
		"arrays": `{path: /a, json: [{path: "$.a[*].up", equals: true}, {path: "$.a[2].id", equals: 7}, {path: "$.b[-1]", equals: z},
			{path: "$.c[1:3]", at_least: 1}, {path: $..deep, equals: x}, {path: $.b, contains: y}]}`,
		"objects": `{path: /a, json: [{path: $.parts, contains: db}, {path: $.parts.*.state, equals: up}, {path: "$.parts['cache'].size"}]}`,
		"filters": `{path: /a, json: [{path: "$.deps[?@.name == 'db'].ok", equals: true}, {path: "$.deps[?@.name == 'db'].ms", at_most: 9},
			{path: "$.deps[?(@.name == 'queue' && @.depth < 5)].ok", equals: false}, {path: "$.jobs[?@.id]"}]}`,
		"root values":  `{path: /a, json: [{path: "$[0].id", equals: 1}], body_contains: hello}, {path: /b, json: [{path: $, equals: ok}]}`,
		"text in JSON": `{path: /a, body_contains: '"status": "ok"', json: [{path: $.n, equals: 1}]}, {path: /b, body_contains: healthy, json: [{path: $.n}]}`,
		"captures": `{path: /a, capture: {id: {json: $.id}, where: {header: Location}, session: {header: Set-Cookie}}},
			{path: /form, capture: {csrf: {regex: 'name="csrf" value="([^"]+)"'}}},
			{path: "/a/${capture.id}", body_contains: "${capture.where} ${capture.csrf} ${capture.session}", json: [{path: $.id, equals: "${capture.id}"}]}`,
		"state": `{name: empty, path: /cart, json: [{path: $.n, equals: 0}]}, {path: /cart, method: PUT}, {name: full, path: /cart, json: [{path: $.n, equals: 1}]}`,
		"sides": `{name: idle, path: /role, body_matches: ^idle$}, {name: live, path: /role, when: after, body_matches: ^live$}`,
		"functions": `{path: /a}, {name: one, lambda: smoke, status: 201, json: [{path: $.tag, equals: "${image.tag}"}]},
			{name: two, lambda: "smoke:live", when: after, body_contains: passed}`,
		"only after the shift": `{path: /a, when: after}`,
	} {
		t.Run(name, func(t *testing.T) {
			p := program(t, checks)
			if got := failures(t, p, false); got != "" {
				t.Errorf("a good image fails %s", got)
			}
			if got := failures(t, p, true); p.FailingCheck() != `the check "`+strings.ReplaceAll(got, "1.4.0", "${image.tag}")+`"` {
				t.Errorf("a bad image fails %q, but is said to fail %s", got, p.FailingCheck())
			}
		})
	}
}

func TestASelfTestNamesWhatNoAnswerCanMeet(t *testing.T) {
	p := program(t, `{path: /a}, {name: both, path: /b, when: both, json: [{path: $.n, equals: 1}, {path: $.n, equals: 2}]}`)
	if got := failures(t, p, false); got != "both" {
		t.Errorf("the failures are %q", got)
	}
}

func TestTheHealthCheckKeepsClearOfTheChecks(t *testing.T) {
	if got := program(t, `{path: "/healthz?deep=1"}, {path: /alive}`).HealthPath; got != "/alivez" {
		t.Errorf("the health path is %s", got)
	}
}

func TestASampleMatchesItsPattern(t *testing.T) {
	for pattern, want := range map[string]string{
		`^main-(\d+)$`: "main-12", `^[0-9a-f]{7}$`: "0000012", `^(prod|stage)-[a-z]+$`: "prod-m", `^v\d\.\d{1,3}(-rc)?$`: "v2.12", `release-.*`: "release-12",
	} {
		if got := fakeapp.Sample(pattern, 12); got != want || !regexp.MustCompile(pattern).MatchString(got) {
			t.Errorf("%s gives %q, want %q", pattern, got, want)
		}
	}
}
