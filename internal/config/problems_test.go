package config_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/config"
)

// wantProblem asserts that the text has exactly one problem, and that its line contains want.
func wantProblem(t *testing.T, text, want string) {
	t.Helper()
	cfg, err := config.Parse("f", []byte(text))
	var invalid *config.Error
	if cfg != nil || !errors.As(err, &invalid) {
		t.Fatalf("accepted, want %s", want)
	}
	if len(invalid.Problems) != 1 || !strings.Contains(err.Error(), want) {
		t.Errorf("got:\n%.1000v\nwant one problem with: %s", err, want)
	}
}

func TestEveryProblemIsListedInOrder(t *testing.T) {
	_, err := config.Parse("cutover.yaml", []byte(sample(t,
		"name: shop", "nmae: shop", "status: 200", "status: 2000", "90s", "90", "observe", "obsevre", "[shop-*]", `["*"]`,
		"        tag: \"1.10\"\n", "", "region: eu-west-1", "region: eu-west-1\nregion: eu-west-2")))
	want := `cutover.yaml:3:1: unknown key "nmae"; did you mean "name"?
cutover.yaml:6:1: key "region" is already given on line 5; remove or rename one
cutover.yaml:14:11: a lone * would let any role be passed; name the roles, or write a prefix such as api-*
cutover.yaml:20:9: this image lacks "tag", "semver" or "pattern"; add one to say which pushes deploy, such as "tag: latest"
cutover.yaml:25:17: "2000" is not an HTTP status; write a code from 100 to 599, a range such as 200-308, or 2xx
cutover.yaml:28:20: "90" needs a unit; write "90s" for seconds or "90m" for minutes
cutover.yaml:30:11: unknown mode "obsevre"; did you mean "observe"?`
	if err == nil {
		t.Fatal("accepted")
	}
	if diff := cmp.Diff(want, err.Error()); diff != "" {
		t.Error(diff)
	}
}

func TestOneMistakeIsOneProblem(t *testing.T) {
	const ecs, host = "arn:aws:ecs:eu-west-1:012345678901:", "012345678901.dkr.ecr.eu-west-1.amazonaws.com"
	for _, c := range []struct{ old, new, want string }{
		{"format: 1", "format: 2\nfuture: yes", "2:9: this file is in format 2, and this cutover reads format 1; upgrade cutover"},
		{"format: 1", "format: 0", "2:9: there is no format 0"},
		{"format: 1", "format: one", "2:9: format must be a whole number"},
		{"name: shop", "name: " + strings.Repeat("a", 25), "use 1 to 24 characters"},
		{"name: shop", "name: my_shop", `3:7: "my_shop" is not a valid name`},
		{"name: shop", "name: 1shop", "start with a letter"},
		{"name: shop", "name: ab", "at least 3 characters"},
		{"name: shop", "name:", "3:1: name has no value"},
		{"name: shop", "name: [shop]", "3:1: name must be a single value, not a list"},
		{"name: shop", "name: !Ref Name", `3:7: YAML tag "!Ref" is not supported`},
		{"name: shop", `"\e[2J": 1`, `3:1: unknown key "\x1b[2J"; the keys here are format, name, account`},
		{"012345678901", "12345678901", "write all 12 digits"},
		{"eu-west-1", "eu-west-1a", `did you mean "eu-west-1"?`},
		{"eu-west-1", "Ireland", "is not an AWS region"},
		{"subnet-0aa11bb2]", "sg-0aa11bb2]", `7:39: "sg-0aa11bb2" is not an id for subnets`},
		{"subnet-0aa11bb2]", "subnet-0aa11bb22cc33dd44]", "is listed twice"},
		{"[sg-0aa11bb22cc33dd44]", "[]", `6:1: network needs at least one id under "security_groups"`},
		{"security_groups", "securityGroups", `did you mean "security_groups"?`},
		{"defaults", "defualts", `9:1: unknown key "defualts"; did you mean "defaults"?`},
		{"services", "service", `did you mean "services"?`},
		{"{cluster: shop}", "{clustr: shop}", `10:9: unknown key "clustr"; did you mean "cluster"?`},
		{"{cluster: shop}", "{cluster:shop}", `did you mean "cluster: shop", with a space?`},
		{"{cluster: shop}", "{cluster: my shop}", `10:18: "my shop" is not a valid cluster name`},
		{"  roles: [shop-*]", "  check_timeout: 14m", "13:18: check_timeout is 14m; write from 1s to 13m"},
		{"  roles: [shop-*]", "  checks: [{status: 200}]", `13:12: this check lacks "path"`},
		{"[shop-*]", "[a*b]", "has a * before its end"},
		{"[shop-*]", "[arn:aws:iam::012345678901:role/*]", "a lone *"},
		{"[shop-*]", "[arn:aws:iam::999988887777:role/a]", "this is in account 999988887777, but line 4"},
		{"[shop-*]", "[arn:aws-cn:iam::012345678901:role/a]", "this is in partition aws-cn, but line 5"},
		{"[shop-*]", "[arn:aws:iam::012345678901:user/a]", "arn:aws:iam::ACCOUNT:role/NAME"},
		{"[shop-*]", "[a, ~]", "an entry of roles has no value"},
		{"[shop-*]", "*shop", `13:10: no anchor "&shop"`},
		{"[shop-*]", "&r [*r]", "inside its own anchor"},
		{"[shop-*]", "[*]", "13:11: YAML reads a bare * as an alias"},
		{`"1.10"`, "*", `YAML reads a bare * as an alias, not a wildcard; write the exact name, or "*" in quotes`},
		{"web-prod\n", "* # any\n", "a bare *"},
		{"[shop-*]", "api-task, api-exec", `13:10: commas make a list only inside brackets; write "roles: [api-task, api-exec]"`},
		{"[shop-*]", "api-task,api-exec", `write "roles: [api-task, api-exec]"`},
		{"[shop-*]", "\n    - a, b", `give each its own entry, as in "roles: [a, b]"`},
		{"[sg-0aa11bb22cc33dd44]", "sg-0aa11bb2, sg-0aa11bb3", `write "security_groups: [sg-0aa11bb2, sg-0aa11bb3]"`},
		{"\n          - app", " app, proxy", `write "containers: [app, proxy]"`},
		{`"café ok"`, `{"status":"ok"}`, "body_contains must be text, but YAML reads this as a mapping; put single quotes around it"},
		{`"café ok"`, "[1, 2]", "reads this as a list; put single quotes around it"},
		{`"café ok"`, `"status": "ok"`, "put single quotes around a value that has a colon"},
		{`tag: "1.10"`, "tag:latest", `a key needs a space after its colon; write "tag: latest"`},
		{"repository: shop/api", "repository:shop/api", `write "repository: shop/api"`},
		{"name: shop", "name:shop # ours", `3:1: a key needs a space after its colon; write "name: shop"`},
		{"{cluster: shop}", "{cluster: ${CLUSTER}}", "10:18: variables such as ${NAME} are not expanded; write the value itself"},
		{"{cluster: shop}", "{cluster: a-${ENV}-b, family: f}", "are not expanded"},
		{"[shop-*]", "[a, ${ROLE}]", "are not expanded"},
		{"storefront", "${SERVICE}", "32:16: variables such as"},
		{"  web:", "  web.site:", `29:3: "web.site" is not a valid service name`},
		{"  web:", "  api:", `29:3: key "api" is already given on line 15`},
		{"    mode: observe", "\tmode: observe", "30:1: this line is indented with a tab"},
		{"    mode: observe", "    \tmode: observe", "30:5: this line is indented with a tab"},
		{"café ok", "a\tb", "26:24: this value has a tab in it"},
		{`"café ok"`, "a\tb", "26:24: this value has a tab in it"},
		{"observe", "obsrve   ", "30:11: unknown mode"},
		{"mode: observe", "mode:observe", `30:5: a key needs a space after its colon; write "mode: observe"`},
		{"mode: observe", "mode observe", "put a colon and a space after each key"},
		{"mode: observe", "mode:\u00a0observe", "30:10: this is a no-break space"},
		{"# Two", "```yaml\n# Two", "remove the Markdown fence"},
		{"# Two", "// Two", "start a comment with #"},
		{"      - path: /ready\n", "      -\n", "27:8: an entry of checks has no value"},
		{"containers:\n          - app", "containers:\n        -\n        # app", "an entry of containers has no value"},
		{"    mode: observe", "    <<: 3", "only a mapping can be merged"},
		{"observe", "off", `unknown mode "off"; write deploy or observe`},
		{"storefront", "api", `32:16: services "api" and "web" both name ECS service "shop/api"`},
		{"web-prod", "api-prod", `both name deployment group "shop/api-prod"`},
		{"storefront", ecs + "service/other/web", `32:16: this ARN is in cluster "other", but line 10 says cluster "shop"`},
		{"storefront", ecs + "cluster/shop", "arn:aws:ecs:REGION:ACCOUNT:service/CLUSTER/NAME"},
		{"storefront", "arn:aws:ecs:us-east-1:012345678901:service/shop/web", "this is in region us-east-1, but line 5"},
		{"storefront", "arn:aws-cn:ecs:eu-west-1:012345678901:service/shop/web", "the ARN's partition is"},
		{"storefront", "web\n      family: web:3", `a family has no revision; write "web"`},
		{"web-prod", "arn:aws:codedeploy:eu-west-1:012345678901:deploymentgroup:other/web", `this ARN is in application "other"`},
		{"{deployment_group: api-prod}", "{}", `16:5: codedeploy lacks "deployment_group"`},
		{"{deployment_group: api-prod}", "prod", `codedeploy must be a mapping, not "prod"; its keys are application, deployment_group`},
		{"repository: shop/api", "repo: shop/api", `did you mean "repository"?`},
		{"shop/api", host + "/shop/api:v1", `write "repository: ` + host + `/shop/api" and "tag: v1"`},
		{"shop/api", host + "/shop/api@sha256:ab", `a repository has no digest; write "repository: ` + host + `/shop/api"`},
		{"shop/api", host, "this is a registry"},
		{"shop/api", "ghcr.io/shop/api", "not in a private ECR registry"},
		{"shop/api", host + ".example/api", "not in a private ECR registry"},
		{"shop/api", "Shop/API", `did you mean "shop/api"?`},
		{"shop/api", "shop//api", "not a valid repository name"},
		{"shop/api", "012345678901.dkr.ecr.us-east-1.amazonaws.com/api", "this is in region us-east-1"},
		{`"1.10"`, "sha256-ab.sig", "hold signatures"},
		{`"1.10"`, "v*", "is not a valid tag"},
		{`"1.10"`, ".v", "is not a valid tag"},
		{`"1.10"`, `""`, "is not a valid tag"},
		{"\n          - app", " []", "containers lists none"},
		{"    checks:", "      - {repository: " + host + "/shop/api, tag: b}\n    checks:", "is already given on line 19"},
		{"    checks:", "      - {repository: shop/api, tag: b, containers: [app]}\n    checks:", `container "app" already gets`},
		{"/ready", "ready", `write "/ready"`},
		{"/ready", "https://shop.example/ready?a=1", `write "/ready?a=1"`},
		{"/ready", `"/a\r\nb"`, "has a control character"},
		{"/ready", "/100%", "write it as %25"},
		{"status: 200", "status: []", "status lists no code"},
		{"status: 200", "status: 308-200", "write 200-308"},
		{"90s", "0.5s", "write from 1s to 13m"},
		{"90s", "2 minutes", "is not a duration"},
		{"café", "caf\xe9", "26:28: this is not UTF-8 text"},
		{"café", "caf\x1b", "26:28: control character U+001B"},
		{"café", `\d`, "single quotes"},
		{"web-prod\n", "web-prod\n---\n---\nname: b\n", "a second YAML document"},
	} {
		t.Run(c.new, func(t *testing.T) { wantProblem(t, sample(t, c.old, c.new), c.want) })
	}
}

func TestARoleInAListMayHoldAComma(t *testing.T) {
	cfg, err := config.Parse("f", []byte(sample(t, "[shop-*]", `["a,b"]`)))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"a,b"}, cfg.Services["web"].Roles); diff != "" {
		t.Error(diff)
	}
}

func TestProblemsOfWholeFiles(t *testing.T) {
	const group = "codedeploy: {application: a, deployment_group: "
	for text, want := range map[string]string{
		"":                    "1:1: the file is empty",
		"# later\n---\n":      "1:1: the file is empty",
		"- a":                 "the file must be a mapping, not a list",
		"name: shop":          `write "services: {}" for none`,
		"services:":           "1:1: services has no value",
		"services: []":        "services must be a mapping",
		"services: {a: b}":    "a service must be a mapping",
		"services: {a: [}":    "not valid YAML",
		"services: {a: b,":    "not valid YAML",
		"\xff\xfea\x00b":      "must be a mapping, not \"a\uFFFD\"",
		"s\x00e\x00":          "not UTF-8 text",
		`{"services": null}`:  "1:2: services has no value",
		"{\n \"service\": 1}": `2:2: unknown key "service"`,

		`{"services": {}, "services": {}}`:        `1:18: key "services" is already given`,
		"services: {}\ndefaults: {mode: watch}":   "2:18: unknown mode",
		"services: {a: {" + group + "a}}}":        `"ecs" is missing`,
		"x-a: &base {}\nservices: {a: *bsae}":     `did you mean "*base"?`,
		"x-a: {}\nservices:\n  a:\n    <<: *base": `4:9: no anchor "&base"`,

		"x-a: &a {cluster: c, famly: f}\nservices:\n  a: {ecs: *a, " + group + "a}}\n  b: {ecs: *a, " + group + "b}}": `1:22: unknown key "famly"`,
		"defaults: {ecs: {family: f}}\nservices:\n  a: {" + group + "a}}\n  b: {" + group + "b}}":                     `1:12: ecs lacks "cluster"`,
		"defaults: {ecs: {cluster: c}, " + group + "g}}\nservices: {a: {}, b: {}, c: {}}":                             "both name deployment group",

		"services: {a: {ecs: {cluster: arn:aws:ecs:eu-west-1:111122223333:cluster/c},\n  " +
			group + "arn:aws:codedeploy:eu-west-1:999988887777:deploymentgroup:a/g}}}": "line 1 puts the installation in 111122223333",
	} {
		t.Run(text, func(t *testing.T) { wantProblem(t, text, want) })
	}
}
