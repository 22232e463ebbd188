package config_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/config"
)

// withServiceKeys returns a file with one service, api, that has the given keys on line 5.
func withServiceKeys(keys string) string {
	return "services:\n  api:\n    ecs: {cluster: c}\n    codedeploy: {application: a, deployment_group: g}\n    " + keys + "\n"
}

func TestEveryCheckKeySurvivesAJSONRoundTrip(t *testing.T) {
	cfg, err := config.Parse("f", []byte(withServiceKeys(`check_passes: 3
    check_via: test_listener
    check_tls: {}
    capacity_wait: 55m
    secrets:
      pw: {secrets_manager: "arn:aws:secretsmanager:eu-west-1:111122223333:secret:a/b-AbCdEf", key: password}
      api-key: {ssm: /shop/key}
    checks:
      - name: log in
        when: both
        method: post
        path: /login?d=${deployment.id}
        host: shop.example.com:8443
        headers: {X-Key: "${secret.api-key}"}
        body: '{"pw": "${secret.pw}", "x": "$${x}"}'
        follow_redirects: true
        capture: {a: {json: $.token}, b: {header: ETag}, c: {regex: 'id=(\d+)'}}
      - when: after
        path: /${capture.a}
        headers_contain: {Server: ""}
        body_matches: ^${image.digest}$
        max_latency: 250ms
        json:
          - {path: $.a, equals: "", not_equals: 1.10, at_least: 1, at_most: "${capture.c}"}
          - {path: "$.b[?@.c == 1]", exists: false}
      - {lambda: "smoke:$LATEST", status: 200}`)))
	if err != nil {
		t.Fatal(err)
	}
	if checks := cfg.Services["api"].Checks; checks[0].Method != http.MethodPost || *checks[1].JSON[0].NotEquals != "1.10" {
		t.Errorf("the checks are %+v", checks)
	}
	marshaled, _ := json.Marshal(cfg)
	again, err := config.Parse("f", marshaled)
	if diff := cmp.Diff(cfg, again); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestAMistakeInChecksIsOneProblem(t *testing.T) {
	for keys, want := range map[string]string{
		`checks: {path: "/${image.tga}"}`:                                                                  `5:20: unknown variable "${image.tga}"; did you mean "${image.tag}"?`,
		`checks: {path: /, body_contains: ${image.tag}}`:                                                   "put quotes around the whole value",
		`checks: {path: /, headers: {A: "${secret.a}"}}`:                                                   `5:36: secret "a" is not declared`,
		`checks: {path: "/${capture.a}", capture: {a: {header: A}}}`:                                       `no earlier check captures "a" before the shift`,
		`checks: [{path: /, capture: {a: {header: A}}}, {path: "/${capture.a}", when: both}]`:              `captures "a" after the shift`,
		`checks: {grpc: a, path: /}`:                                                                       "path belongs to another kind of check, and this one asks the gRPC health service",
		`checks: {grpc: /shop.Orders/List}`:                                                                "is not the name of a gRPC service",
		`checks: {tcp: 5432, status: 200}`:                                                                 "status belongs to another kind of check, and this one only opens a connection",
		`checks: {tcp: 0}`:                                                                                 "tcp is 0; write a port from 1 to 65535",
		`checks: {path: /, port: 65536}`:                                                                   "port is 65536",
		`checks: {lambda: f, port: 80}`:                                                                    "port belongs to another kind of check",
		`checks: {path: /, capture: {a: {}}}`:                                                              `"a" needs exactly one of json, header, regex`,
		`checks: {path: /, capture: {a: {json: $.a, header: A}}}`:                                          "needs exactly one",
		`checks: {path: /, capture: {a: {jsno: $.a}}}`:                                                     `did you mean "json"?`,
		`checks: {path: /, capture: {a: {regex: "("}}}`:                                                    "5:44: this is not a regular expression",
		`checks: {path: /, capture: {a.b: {header: A}}}`:                                                   "not a valid name for a variable",
		`checks: {path: /, body_matches: "(?=a)"}`:                                                         "not a regular expression",
		`checks: {path: /, json: {path: status}}`:                                                          `write "$.status"`,
		`checks: {path: /, json: {path: "$.a["}}`:                                                          "is not a JSONPath",
		`checks: {path: /, json: {path: "$['${image.tag}']"}}`:                                             "is not filled in here",
		`checks: {path: /, max_latency: 500}`:                                                              `write "500ms" for milliseconds or "500s" for seconds`,
		`checks: {path: /, max_latency: fast}`:                                                             "write it as 500ms or 2s",
		`checks: {path: /, json: {equals: a}}`:                                                             `this comparison lacks "path"`,
		`checks: {path: /, json: {path: $.a, at_least: NaN}}`:                                              "is not a number",
		`checks: {path: /, json: {path: $.a, at_least: 2, at_most: 1}}`:                                    "no number is",
		`checks: {path: /, json: {path: $.a, exists: false, equals: a}}`:                                   "leaves nothing to compare",
		`checks: {path: /, method: PSOT}`:                                                                  `did you mean "POST"?`,
		`checks: {path: /, body: a}`:                                                                       "a body needs a method",
		`checks: {path: /, method: HEAD, body_contains: a}`:                                                "has no body",
		`checks: {path: /, host: "https://a.example"}`:                                                     "is not a host",
		`checks: {path: /, headers: {"A B": c}}`:                                                           "5:33: \"A B\" is not a valid header name",
		`checks: {path: /, headers: {A: "b\nC: d"}}`:                                                       "line break",
		`checks: {path: /, headers: {host: a}}`:                                                            "Host has a key of its own",
		`checks: {path: /, headers: {A: b, a: c}}`:                                                         "given twice",
		`checks: {path: /, when: afetr}`:                                                                   `did you mean "after"?`,
		`checks: {path: /, max_latency: 0s}`:                                                               "max_latency is 0s",
		`checks: [{path: /, name: a}, {path: /, name: a}]`:                                                 "is also named",
		`checks: {lambda: f, path: /}`:                                                                     "path belongs to another kind of check",
		`checks: {lambda: "f*"}`:                                                                           "not a valid function name",
		`checks: {lambda: "f:*"}`:                                                                          "not a valid function version",
		`checks: {lambda: "arn:aws:lambda:*:111122223333:function:f"}`:                                     "not the ARN that belongs here",
		`checks: {lambda: f, body_contains: "${capture.a}"}`:                                               "captures belong to one task",
		`secrets: {a: {ssm: "/shop/*"}}`:                                                                   "5:24: \"/shop/*\" is not a valid SSM parameter name",
		`secrets: {a: {ssm: shop/key}}`:                                                                    `write "/shop/key"`,
		`secrets: {a: {secrets_manager: "arn:aws:secretsmanager:eu-west-1:111122223333:secret:a-??????"}}`: "not a valid Secrets Manager name",
		`secrets: {a: {key: b}}`:                                                                           "needs exactly one of secrets_manager, ssm",
		`secrets: {a-b: {ssm: a}, A_B: {ssm: a}}`:                                                          "differ only in case or dashes",
		`check_passes: 0`:                                                                                  "write from 1 to 100",
		"check_passes: 9\n    check_timeout: 5s":                                                           "do not fit",
		`check_via: tasks`:                                                                                 `add "network"`,
		`check_via: listener`:                                                                              `did you mean "test_listener"?`,
		`check_tls: {ca: ca.pem}`:                                                                          "not a file's name",
		`check_tls: {ca: "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----"}`:                  "certificate 1 of ca cannot be read",
		`check_tls: {server_name: "*.example.com"}`:                                                        "is not a server name",
		`capacity_wait: 56m`:                                                                               "write from 1m to 55m",
	} {
		t.Run(keys, func(t *testing.T) { wantProblem(t, withServiceKeys(keys), want) })
	}
}
