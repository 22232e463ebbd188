package scaffold_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/cli/scaffold"
	"github.com/cutover/cutover/internal/config"
)

const web = `services:
  # The shop window.
  web:
    ecs: {cluster: shop} # not blog
    codedeploy: {application: shop, deployment_group: web}
`

var files = map[string]string{
	"plain":            web,
	"no final newline": strings.TrimSpace(web),
	"CRLF":             strings.ReplaceAll(web, "\n", "\r\n"),
	"CR":               strings.ReplaceAll(web, "\n", "\r"),
	"BOM":              "\uFEFF" + web,
	"four spaces":      strings.ReplaceAll(web, "  ", "    "),
	"one space":        strings.ReplaceAll(web, "  ", " "),
	"a margin":         regexp.MustCompile(`(?m)^(.)`).ReplaceAllString(web, "  $1"),
	"tabs":             strings.NewReplacer("services:", "services:\t# all", "  # The", "\t# The", "ecs: ", "ecs:\t").Replace(web),
	"markers":          "%YAML 1.2\n---\n" + web + "...\n",
	"not last":         web + "\n# For the table.\nhistory_days: 7\n",
	"an anchor":        strings.Replace(web, "services:", `"services": &all`, 1),
	"a merge":          "x-old: &old\n    web: {ecs: {cluster: shop}, codedeploy: {application: shop, deployment_group: web}}\nservices:\n  <<: *old\n",
	"a block of text":  web + "    checks:\n      - path: /\n        body_contains: |\n          ok\n          # fine\n\nname: shop\n",
	"braces":           "# Top.\n\n# Ours.\nservices: {} # none yet\nname: shop\n",
	"BOM and braces":   "\uFEFFservices: { }",
	"no value":         "services:\n  # none yet\nname: shop",
	"null":             "services: ~\n",
	"no services":      "---\nname: shop\n...\n",
	"only a comment":   "# To come.",
	"only a marker":    "---\n",
	"bound":            "account: 012345678901\nnetwork: {subnets: subnet-0bbbbbb0, security_groups: sg-0bbbbbb0}\nservices:\n",
}

// onlyInserts reports whether every byte of old is in grown, in order.
func onlyInserts(old, grown string) bool {
	for i := range len(grown) {
		if old != "" && old[0] == grown[i] {
			old = old[1:]
		}
	}
	return old == ""
}

func TestAFileKeepsEveryByteAndCanBeAddedToAgain(t *testing.T) {
	for name, old := range files {
		t.Run(name, func(t *testing.T) {
			once, _ := apply(t, propose(t, old, service("shop", "api")))
			twice, cfg := apply(t, propose(t, once, service("shop", "api"), service("shop", "jobs")))
			if !onlyInserts(old, once) || !onlyInserts(once, twice) {
				t.Errorf("%q became %q, and then %q", old, once, twice)
			}
			equal(t, "services", len(cfg.Services), 2+strings.Count(old, "web:"))
			equal(t, "checks", cfg.Services["jobs"].Checks[0].Path, "/healthz")
			if strings.Contains(old, "\r") && regexp.MustCompile(`[^\r]\n`).MatchString(twice) {
				t.Errorf("the line ends are mixed: %q", twice)
			}
			equal(t, "starts with a byte order mark", strings.HasPrefix(twice, "\uFEFF"), strings.HasPrefix(old, "\uFEFF"))
		})
	}
}

func TestCommentsStayWithWhatTheyDescribe(t *testing.T) {
	for name, parts := range map[string][]string{
		"not last":    {web + "\n  api:\n", "status: 200\n\n# For the table.\nhistory_days"},
		"braces":      {"# Top.\n\n# The stack", "\n\n# Ours.\nservices: # {} # none yet\n  api:\n"},
		"four spaces": {"\n    api:\n        mode: observe"},
	} {
		text, _ := apply(t, propose(t, files[name], service("shop", "api")))
		for _, part := range parts {
			if !strings.Contains(text, part) {
				t.Errorf("%s: no %q in:\n%s", name, part, text)
			}
		}
	}
}

func TestDefaultsGiveANewServiceOnlyTheirChecksAndSettings(t *testing.T) {
	const defaults = `defaults:
  mode: deploy
  ecs: {cluster: other, service: other, family: other}
  roles: [other]
  images: [{repository: other, tag: latest}]
  checks: [{path: /ready}]
`
	_, cfg := apply(t, propose(t, defaults, service("shop", "api", func(s *scaffold.Service) { s.Roles, s.Containers[0].Image = nil, "nginx" })))
	got := cfg.Services["api"]
	equal(t, "service", got, config.Service{
		Name: "api", Mode: config.ModeObserve, ECS: config.ECS{Cluster: "shop", Service: "api", Family: "family"},
		CodeDeploy: &config.CodeDeploy{Application: "shop", DeploymentGroup: "api"}, Checks: []config.Check{{Path: "/ready"}}, CheckTimeout: got.CheckTimeout,
	})
}

func TestOnlyAFileWithoutServicesIsBoundAndGivenANetwork(t *testing.T) {
	p := propose(t, web, service("shop", "api"))
	if _, cfg := apply(t, p); cfg.Account != "" || cfg.Network != nil || len(p.Review) != 2 {
		t.Errorf("got %+v, and the notes %q", cfg, p.Review)
	}
	_, cfg := apply(t, propose(t, files["bound"], service("shop", "api")))
	equal(t, "place", []string{cfg.Account, cfg.Region, cfg.Network.Subnets[0]}, []string{testLocation.Account, testLocation.Region, "subnet-0bbbbbb0"})
}

func TestAFileThatCannotGrowSafelyIsRefusedWithWhatToAdd(t *testing.T) {
	const inline = "{web: {ecs: {cluster: shop}, codedeploy: {application: shop, deployment_group: web}}}"
	for name, old := range map[string]string{
		"JSON":                "{\n\t\"services\": {}\n}\n",
		"braces":              "services: " + inline + "\n",
		"braces below":        "services:\n  " + inline + "\n",
		"an alias":            "x-all: &all " + inline + "\nservices: *all\n",
		"UTF-16":              "\xff\xfe" + strings.Join(strings.Split(web, ""), "\x00") + "\x00",
		"text that would end": web + "    checks:\n      - path: /\n        body_contains: |+\n          ok",
	} {
		p := propose(t, old, service("shop", "api"))
		if data, err := p.Apply(); err == nil {
			t.Errorf("%s became:\n%s", name, data)
		}
		if cfg, err := config.Parse(name, []byte(p.Addition())); err != nil || cfg.Services["api"].Mode != config.ModeObserve {
			t.Errorf("%s: %v in:\n%s", name, err, p.Addition())
		}
	}
}

func FuzzAnyFileIsRefusedOrOnlyAddedTo(f *testing.F) {
	for _, text := range files {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, old string) {
		file, err := scaffold.Open("cutover.yaml", []byte(old))
		if err != nil {
			return
		}
		if data, err := scaffold.Propose(file, testLocation, []scaffold.Service{service("shop", "api")}).Apply(); err == nil && !onlyInserts(old, string(data)) {
			t.Errorf("%q became %q", old, data)
		}
	})
}
