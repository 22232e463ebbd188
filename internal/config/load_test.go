package config_test

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/config"
)

const samplePath = "testdata/cutover.yaml"

var sampleConfig = &config.Config{
	Name: "shop", Account: "012345678901", Region: "eu-west-1",
	Network: &config.Network{
		Subnets:        []string{"subnet-0aa11bb22cc33dd44", "subnet-0aa11bb2"},
		SecurityGroups: []string{"sg-0aa11bb22cc33dd44"},
	},
	Services: map[string]config.Service{
		"api": {
			Name: "api", Mode: config.ModeDeploy,
			ECS:        config.ECS{Cluster: "shop", Service: "api", Family: "api"},
			CodeDeploy: &config.CodeDeploy{Application: "shop", DeploymentGroup: "api-prod"},
			Roles:      []string{"api-task", "api-exec"},
			Images:     []config.Image{{Repository: config.Repository{Name: "shop/api"}, Tag: "1.10", Containers: []string{"app"}}},
			Checks: []config.Check{
				{Path: "/healthz", Status: config.Statuses{{From: 200, To: 200}}, BodyContains: "café ok"},
				{Path: "/ready"},
			},
			CheckTimeout: config.Duration(90 * time.Second),
		},
		"web": {
			Name: "web", Mode: config.ModeObserve,
			ECS:        config.ECS{Cluster: "shop", Service: "storefront", Family: "storefront"},
			CodeDeploy: &config.CodeDeploy{Application: "shop", DeploymentGroup: "web-prod"},
			Roles:      []string{"shop-*"},
		},
	},
}

// sample returns the sample file with edits applied. The edits are pairs of an old text and its replacement.
func sample(t testing.TB, edits ...string) string {
	t.Helper()
	data, err := os.ReadFile(samplePath)
	if err != nil {
		t.Fatal(err)
	}
	text := string(data)
	for i := 0; i < len(edits); i += 2 {
		if !strings.Contains(text, edits[i]) {
			t.Fatalf("the sample has no %q", edits[i])
		}
		text = strings.ReplaceAll(text, edits[i], edits[i+1])
	}
	return text
}

// parse parses a config that must be valid. It also checks that the config survives a round trip through json.Marshal, and one
// through MarshalValidated.
func parse(t testing.TB, text string) *config.Config {
	t.Helper()
	cfg, err := config.Parse("cutover.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	again, err := config.Parse("cutover.json", marshal(t, cfg))
	if err != nil {
		t.Fatalf("the config's JSON is refused: %v", err)
	}
	if diff := cmp.Diff(cfg, again); diff != "" {
		t.Fatalf("the config changes through JSON (-before +after):\n%s", diff)
	}
	reloaded, err := load(t, marshalValidated(t, cfg))
	if diff := cmp.Diff(cfg, reloaded); err != nil || diff != "" {
		t.Fatalf("the config changes through MarshalValidated (-before +after):\n%s%v", diff, err)
	}
	return cfg
}

func marshal(t testing.TB, cfg *config.Config) []byte {
	t.Helper()
	data, err := json.Marshal(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func toUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestLoadFillsInTheDefaults(t *testing.T) {
	got, err := config.Load(samplePath)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(sampleConfig, got); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(&config.Config{Name: "cutover", Services: map[string]config.Service{}}, parse(t, "services: {}")); diff != "" {
		t.Error(diff)
	}
}

func TestLoadKeepsTheCauseOfAMissingFile(t *testing.T) {
	if _, err := config.Load(filepath.Join(t.TempDir(), "cutover.yaml")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestOtherSpellingsGiveTheSameConfig(t *testing.T) {
	const ecs, codedeploy = "arn:aws:ecs:eu-west-1:012345678901:", "arn:aws:codedeploy:eu-west-1:012345678901:"
	indented, err := json.MarshalIndent(sampleConfig, "", "\t")
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"BOM":                  "\uFEFF" + sample(t),
		"CRLF":                 sample(t, "\n", "\r\n"),
		"CR":                   sample(t, "\n", "\r"),
		"UTF-16 LE":            toUTF16(sample(t, "\n", "\r\n"), binary.LittleEndian),
		"UTF-16 BE":            toUTF16(sample(t, "Two", "🚀"), binary.BigEndian),
		"UTF-16 with tabs":     toUTF16("%YAML 1.2\n---\n"+sample(t, "\n", "\n\t\n"), binary.LittleEndian),
		"JSON with tabs":       string(indented),
		"JSON with a comment":  "# shop\n" + string(marshal(t, sampleConfig)),
		"document markers":     "%YAML 1.2\n---\n" + sample(t) + "...\n---\n",
		"no last newline":      strings.TrimSpace(sample(t)),
		"trailing spaces":      sample(t, "\n", "  \n"),
		"trailing tabs":        sample(t, "\n", "\t\n"),
		"blank lines of tabs":  sample(t, "\n", "\n\t\n"),
		"comments after tabs":  sample(t, "\n", "\t# a\n\t# b\n"),
		"tabs after colons":    sample(t, ": ", ":\t"),
		"bare numbers":         sample(t, `"1.10"`, "1.10", `"012345678901"`, "012345678901"),
		"quoted numbers":       sample(t, "status: 200", `status: "200"`, "format: 1", "format: '1'"),
		"tagged text":          sample(t, `"1.10"`, "!!str 1.10"),
		"block text":           sample(t, `"café ok"`, ">-\n          café\n          ok"),
		"account with dashes":  sample(t, "012345678901", "0123-4567-8901"),
		"stray spaces":         sample(t, "cluster: shop", `"cluster ": " shop"`, "  api:", `  " api ":`, "shop/api", "shop/api\u00a0"),
		"one value for a list": sample(t, "[shop-*]", "shop-*", "\n          - app", " app", "- repository", "  repository"),
		"cluster ARN":          sample(t, "{cluster: shop}", "\n    cluster: "+ecs+"cluster/shop"),
		"ARNs in braces":       sample(t, "cluster: shop", "cluster: "+ecs+"cluster/shop", "api-prod", codedeploy+"deploymentgroup:shop/api-prod"),
		"service ARN":          sample(t, "storefront", ecs+"service/shop/storefront"),
		"older service ARN":    sample(t, "storefront", ecs+"service/storefront"),
		"family ARN":           sample(t, "storefront", "storefront\n      family: "+ecs+"task-definition/storefront:12"),
		"application ARN":      sample(t, "application: shop", "application: "+codedeploy+"application:shop"),
		"parents from ARNs": sample(t, "  ecs: {cluster: shop}\n  codedeploy:\n    application: shop\n", "",
			"storefront", ecs+"service/shop/storefront", "  api:\n", "  api:\n    ecs: {service: "+ecs+"service/shop/api}\n",
			"deployment_group: ", "deployment_group: "+codedeploy+"deploymentgroup:shop/"),
		"anchors and merge keys": sample(t,
			"name: shop", "x-a: &a {path: /other, status: 200}\nx-b: &b {status: 500}\nx-none:\nname: &shop shop",
			"application: shop", "application: *shop", "status: 200\n        body", "<<: [*a, *b]\n        body"),
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(sampleConfig, parse(t, text)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestTextStaysAsWritten(t *testing.T) {
	for _, tag := range []string{"1.10", "010", "0x1F", "1e3", "1_000", "true", "no", "2026-01-02"} {
		if got := parse(t, sample(t, `"1.10"`, tag)).Services["api"].Images[0].Tag; got != tag {
			t.Errorf("tag %s became %s", tag, got)
		}
	}
	for written, want := range map[string]string{
		`" <ok> \"é\"\n"`: " <ok> \"é\"\n",
		`'{"up": true}'`:  `{"up": true}`,
		`"a\tb"`:          "a\tb",
		"a#b # c":         "a#b",
	} {
		if got := parse(t, sample(t, `"café ok"`, written)).Services["api"].Checks[0].BodyContains; got != want {
			t.Errorf("body_contains: %s became %q, want %q", written, got, want)
		}
	}
}

func TestAnEmptyListReplacesTheDefault(t *testing.T) {
	if got := parse(t, sample(t, "[api-task, api-exec]", "[]")).Services["api"].Roles; got != nil {
		t.Errorf("got roles %q", got)
	}
}

func TestOneRepositoryMayFeedDifferentContainers(t *testing.T) {
	cfg := parse(t, sample(t, "    checks:", `      - {repository: shop/api, tag: next, containers: worker}
      - {repository: 999988887777.dkr.ecr.eu-west-1.amazonaws.com/shop/api, tag: next}
    checks:`))
	if got := len(cfg.Services["api"].Images); got != 3 {
		t.Errorf("got %d images", got)
	}
}

func TestRolesStayAsWritten(t *testing.T) {
	want := []string{"arn:aws:iam::012345678901:role/ecs/api", "arn:aws:iam::012345678901:role/ecs/*", "api-*", "team/api"}
	got := parse(t, sample(t, "api-task, api-exec", strings.Join(want, ", "))).Services["api"].Roles
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAColonInBracketsIsText(t *testing.T) {
	const role = "arn:aws:iam::012345678901:role/api"
	got := parse(t, "services: {a: {ecs: {cluster: c}, codedeploy: {application: a, deployment_group: g}, roles: [&r "+role+", "+role+"]}}")
	if diff := cmp.Diff([]string{role, role}, got.Services["a"].Roles); diff != "" {
		t.Error(diff)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample(f))
	f.Add(string(marshal(f, sampleConfig)))
	f.Add("x-a: &a {ecs: {service: 'arn:aws:ecs:eu-west-1:012345678901:service/a/b'}}\nservices:\n  a:\n    <<: *a\n" +
		"    codedeploy: {application: a, deployment_group: !!str b}\n    checks: {path: /, status: [2xx, 301-308]}\n")
	f.Fuzz(func(t *testing.T, text string) {
		_, err := config.Parse("f", []byte(text))
		if err == nil {
			parse(t, text)
			return
		}
		var invalid *config.Error
		if !errors.As(err, &invalid) || len(invalid.Problems) == 0 {
			t.Fatalf("the error lists no problems: %v", err)
		}
		for _, p := range invalid.Problems {
			if p.Line < 1 || p.Column < 1 || strings.ContainsAny(p.Message, "\n\r\x1b") {
				t.Fatalf("malformed problem %#v", p)
			}
		}
	})
}
