package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/cutover/cutover/internal/config"
)

const root = "../../../"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// editor returns a function that validates YAML against the schema as an editor does. Unlike the loader, an editor reads
// unquoted numbers and booleans as typed values.
func editor() func(text string) error {
	var s jsonschema.Schema
	must(0, json.Unmarshal(must(JSON()), &s))
	resolved := must(s.Resolve(nil))
	return func(text string) error {
		var typed, plain any
		must(0, yaml.Unmarshal([]byte(text), &typed))
		must(0, json.Unmarshal(must(json.Marshal(typed)), &plain))
		return resolved.Validate(plain)
	}
}

func TestTheCommittedSchemaIsCurrent(t *testing.T) {
	data, err := JSON()
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(data, must(os.ReadFile(root+"cutover.schema.json"))) {
		t.Error("run: go run ./cmd/cutover schema > cutover.schema.json")
	}
}

func TestKeysAndDescriptionsCannotDriftApart(t *testing.T) {
	type sample struct {
		Added string      `json:"added"`
		Mode  config.Mode `json:"mode"`
	}
	_, err := generate(reflect.TypeFor[sample](), map[string]key{"sample.removed": {about: "Gone."}, "sample.mode": {about: "A word."}})
	for _, want := range []string{"sample.added has no description", "sample.removed is described", "config.Mode is one of a few words"} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("the error lacks %q: %v", want, err)
		}
	}
}

func TestEveryConfigOfTheRepositoryFits(t *testing.T) {
	validate := editor()
	for _, pattern := range []string{"examples/*/cutover.yaml", "internal/config/testdata/*.yaml", "docs/*.md", "README.md"} {
		paths := must(filepath.Glob(root + pattern))
		if len(paths) == 0 {
			t.Errorf("nothing matches %s", pattern)
		}
		for _, path := range paths {
			for _, text := range configsIn(path) {
				if err := validate(text); err != nil {
					t.Errorf("%s: %v in:\n%s", path, err, text)
				}
			}
		}
	}
}

// configsIn returns the configs in a YAML or Markdown file. It wraps a code block that shows only a service's keys in a whole
// config.
func configsIn(path string) []string {
	text := string(must(os.ReadFile(path)))
	if !strings.HasSuffix(path, ".md") {
		return []string{text}
	}
	var all []string
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(text, -1) {
		first, _, _ := strings.Cut(block[1], ":")
		if strings.Contains("\n"+block[1], "\nservices:") {
			all = append(all, block[1])
		} else if _, ok := keys["Service."+first]; ok {
			all = append(all, "services:\n api:\n  "+strings.ReplaceAll(block[1], "\n", "\n  "))
		}
	}
	return all
}

func top(lines string) string { return lines + "\nservices: {}" }

func service(keys string) string {
	return "defaults: {ecs: {cluster: shop}, codedeploy: {application: shop, deployment_group: api}}\nservices: {api: {" + keys + "}}"
}

func check(keys string) string { return service("checks: [{path: /, " + keys + "}]") }

func repository(text string) string {
	return service(`images: {tag: 1.10, repository: "` + text + `"}`)
}

func TestWhatTheLoaderAcceptsIsNotFlagged(t *testing.T) {
	validate := editor()
	for _, text := range []string{
		top("format: 1"), top(`format: "1"`), top(`history_days: " 7"`), top("account: 111122223333"), top("account: 012345678901"), top("account: 1111-2222-3333"),
		top("region: us-gov-west-1"), top("x-a: &a {mode: observe}\nx-b:\ndefaults: {<<: *a, roles: []}"), top("name: true"),
		top("network: {subnets: subnet-0aa11bb2, security_groups: [sg-0aa11bb22cc33dd44]}"), top(`iam_prefixes: {families: "shop-*"}`),
		top("notify:\n  sns_topic: arn:aws-cn:sns:cn-north-1:111122223333:ops"),
		service(`mode: " observe "`), service(`end_bake_early: "TRUE"`), service("end_bake_early: false, approval: none"), service("roles: api-*"),
		service("check_timeout: 1m30s, capacity_wait: .5h, check_tls: {}"), service("ecs: {service: 123, family: true}"),
		service(`freeze: {from: 2026-12-24, to: "2026-12-27 08:00", time_zone: UTC}`), service("checks: {lambda: smoke}"),
		service("secrets: {token: {ssm: /a/b, key: 1}}"), service("codedeploy: none"), service(`codedeploy: " none "`),
		check("status: 200"), check(`status: "200, 301 - 308,4XX"`), check(`status: [200, "204", 3xx]`), check("method: post, body: 1"), check("max_latency: 1500µs"),
		check("headers: {X-Try: 1, X-On: true}"), check("json: {path: $.n, at_least: 0.5, equals: true}"), check("capture: {id: {regex: 1}}"),
		repository("shop/api"), repository("docker-hub/library/nginx"), repository("arn:aws:ecr:eu-west-1:111122223333:repository/a/b"),
		repository("https://111122223333.DKR.ecr.eu-west-1.amazonaws.com/api/"), repository("111122223333.dkr-ecr.eu-west-1.on.aws/api"),
	} {
		if _, err := config.Parse("cutover.yaml", []byte(text)); err != nil {
			t.Errorf("the loader refuses %q: %v", text, err)
		} else if err := validate(text); err != nil {
			t.Errorf("%q is flagged: %v", text, err)
		}
	}
}

func TestTypicalMistakesAreFlagged(t *testing.T) {
	validate := editor()
	for _, text := range []string{
		"name: shop", "services:", "services: [api]", "services: {a.b: {}}", top("format: 2"), top("acount: 1"), top(`account: "1111"`), top("region: eu-west-1a"),
		top("history_days: 0"), top("history_days: week"), top("network: {subnets: [subnet-0aa11bb2]}"), top("network: {subnets: [sg-0aa11bb2], security_groups: [sg-0aa11bb2]}"),
		top("defaults: {mode: watch}"), top("notify: {sns_topic: ops}"), top("iam_prefixes: {families: [shop]}"),
		service("codedeploy: null"), service("codedeploy: ecs"), service("image: []"), service("ecs: shop"), service("ecs: {clustr: shop}"), service("approval: true"), service("end_bake_early: yes"), service(`roles: ["*"]`),
		service("check_timeout: 120"), service("check_timeout: 2 minutes"), service("check_via: task"), service("images: [shop/api]"),
		service("images: [{repository: api}]"), service("images: [{repository: api, tag: a, semver: 1.x}]"), service("images: [{tag: a}]"),
		service("checks: [{status: 200}]"), service("checks: [{path: healthz}]"), service("freeze: [{from: sat, to: sun}]"),
		check("status: 2000"), check("status: [200, ok]"), check("method: FETCH"), check("when: during"), check("lambda: smoke"), check("max_latency: 500"),
		check("body_contains: {ok: true}"), check("json: [{path: status}]"), check("capture: {id: {}}"),
		repository("shop/api:latest"), repository("Shop/API"), repository("111122223333.dkr.ecr.eu-west-1.amazonaws.com/api@sha256:1"),
	} {
		if _, err := config.Parse("cutover.yaml", []byte(text)); err == nil {
			t.Errorf("the loader accepts %q", text)
		} else if validate(text) == nil {
			t.Errorf("%q is not flagged", text)
		}
	}
}
