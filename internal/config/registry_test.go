package config_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/config"
)

const installation = `account: "111122223333"
region: eu-west-1
registered_services: true
network: {subnets: [subnet-0aa11bb22cc33dd44], security_groups: [sg-0aa11bb22cc33dd44]}
services: {}
`

func TestAServiceReadsTheSameHoweverItIsTyped(t *testing.T) {
	const keys = "ecs: {cluster: shop}, images: [{repository: shop/api, tag: 1.10}], checks: [{path: /healthz}]"
	want := parse(t, "services: {api: {"+keys+"}}").Services["api"]
	marshaled, err := json.Marshal(want)
	if err != nil {
		t.Fatal(err)
	}
	const typed = `# The shop's API.
x-health: &health {path: /healthz}
ecs:
  cluster: arn:aws:ecs:eu-west-1:111122223333:cluster/shop   # shared

images:
- repository: shop/api
  tag: 1.10
checks: [*health]
`
	for name, text := range map[string]string{
		"by hand":      typed,
		"on Windows":   "\ufeff---\r\n" + strings.ReplaceAll(typed, "\n", "\r\n"),
		"as JSON":      string(marshaled),
		"a whole file": "defaults: {" + keys + "}\nservices:\n  api: {}\n  web: {}\n",
	} {
		got, err := parse(t, installation).ParseService("api", "api.yaml", []byte(text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestAMistakeInAServiceIsNamed(t *testing.T) {
	const keys, file = "ecs: {cluster: shop}\n", "services: {api: {ecs: {cluster: shop}}}\n"
	for _, c := range []struct{ service, text, want string }{
		{"api", "", "api.yaml:"},
		{"api", "# nothing yet\n", "api.yaml:"},
		{"api", "- ecs", "api.yaml:1:"},
		{"api", "ecs: {cluster: shop", "api.yaml:1:"},
		{"api", keys + "aproval: required", "api.yaml:2:1"},
		{"api", keys + "history_days: 30", "history_days"},
		{"api", keys + "network: edge", "edge"},
		{"api", keys + "renamed_from: api", "still a service"},
		{"api", "ecs: {cluster: 'arn:aws:ecs:eu-west-1:444455556666:cluster/shop'}", "444455556666"},
		{"api", keys + "checks:\n" + checks(101), "the limit is 100"},
		{"api", keys + "#" + strings.Repeat("x", 2<<20), "2 MB"},
		{"a#b", "ecs: {cluster: shop, service: api}", "not a valid service name"},
		{"web", file, "has no service"},
		{"api", file + "name: other", "the name in api.yaml"},
		{"api", file + "region: us-east-1", "us-east-1"},
		{"api", file + "history_days: 30", "the history_days in api.yaml"},
		{"api", file + "network: {subnets: [subnet-0bb22cc33dd44ee55], security_groups: [sg-0aa11bb22cc33dd44]}", "the network in api.yaml"},
	} {
		if _, err := parse(t, installation).ParseService(c.service, "api.yaml", []byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80q gives %v, want %q", c.text, err, c.want)
		}
	}
}

func TestTheFileComesFirstAndNoTwoNamesShareAResource(t *testing.T) {
	registered := func(name, keys string) config.Service {
		service, err := parse(t, installation).ParseService(name, "config", []byte("{"+keys+"}"))
		if err != nil {
			t.Fatal(err)
		}
		service.Registration = &config.Registration{}
		return service
	}
	const group = "codedeploy: {application: shop, deployment_group: prod}"
	cfg := parse(t, "services: {api: {ecs: {cluster: shop}}, old: {asg: {name: old}}}").With(config.Registry{Services: map[string]config.Service{
		"api": registered("api", "ecs: {cluster: shop}, "+group), "twin": registered("twin", "asg: {name: old}"), "web": registered("web", "ecs: {cluster: shop}"),
	}})
	if names := slices.Sorted(maps.Keys(cfg.Services)); !slices.Equal(names, []string{"api", "old", "web"}) || cfg.Services["api"].Registration != nil {
		t.Errorf("the services are %+v", cfg.Services)
	}
	for keys, owner := range map[string]string{
		"ecs: {cluster: shop, service: web}":                    "web",
		"ecs: {cluster: shop, service: web}, renamed_from: web": "",
		"ecs: {cluster: shop, service: api}, renamed_from: api": "api",
		"ecs: {cluster: other, service: web}":                   "",
		"ecs: {cluster: shop}, " + group:                        "api",
		"asg: {name: old}":                                      "old",
		"asg: {name: web}":                                      "",
	} {
		if err := cfg.Conflict(registered("new", keys)); (err == nil) != (owner == "") || err != nil && !strings.HasPrefix(err.Error(), "the service "+owner+" ") {
			t.Errorf("%s gives %v, want the owner %q", keys, err, owner)
		}
	}
}
