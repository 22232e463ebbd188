package config_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/config"
)

// withPolicy returns the sample with other keys in place of its image's tag, which is on line 20.
func withPolicy(t *testing.T, keys string) string { return sample(t, `tag: "1.10"`, keys) }

const nextKey = "\n        "

func TestPoliciesAreRead(t *testing.T) {
	for keys, want := range map[string]config.Image{
		`semver: ">=1.4 <2"`:               {Semver: ">=1.4 <2"},
		"semver: 1.4":                      {Semver: "1.4"},
		"semver: 1.10":                     {Semver: "1.10"},
		"semver: ^1.4":                     {Semver: "^1.4"},
		"semver: ~1.4":                     {Semver: "~1.4"},
		"semver: <2":                       {Semver: "<2"},
		"semver: >-" + nextKey + "  >=1.4": {Semver: ">=1.4"},

		"semver: 1.x" + nextKey + "prereleases: true":        {Semver: "1.x", Prereleases: true},
		"semver: 1.x" + nextKey + `ignore: [1.10.0, "*-rc"]`: {Semver: "1.x", Ignore: []string{"1.10.0", "*-rc"}},
		"semver: 1.x" + nextKey + "ignore: []":               {Semver: "1.x"},
		`pattern: ^main-(\d+)$` + nextKey + "order: number":  {Pattern: `^main-(\d+)$`, Order: config.OrderNumber},
		"pattern: ^main-" + nextKey + "order: push":          {Pattern: "^main-"},
		"pattern: ^main-" + nextKey + "ignore: main-7":       {Pattern: "^main-", Ignore: []string{"main-7"}},
	} {
		t.Run(keys, func(t *testing.T) {
			want.Repository, want.Containers = config.Repository{Name: "shop/api"}, []string{"app"}
			if diff := cmp.Diff(want, parse(t, withPolicy(t, keys)).Services["api"].Images[0]); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAWrongPolicyGetsItsFix(t *testing.T) {
	for _, c := range []struct{ keys, want string }{
		{"tag: a" + nextKey + "semver: 1.x", `21:17: this image has both "tag" and "semver"`},
		{"semver: 1.x" + nextKey + "pattern: a" + nextKey + "order: push", `both "semver" and "pattern"`},
		{"order: number", `lacks "tag", "semver" or "pattern"`},
		{"semvr: 1.x", `did you mean "semver"?`},
		{"tag: a-soci", "hold SOCI indexes"},
		{"tag: a" + nextKey + "order: pish", "21:16: order applies only to pattern, and this image goes by tag"},
		{"semver: 1.x" + nextKey + "order: number", "order applies only to pattern"},
		{"pattern: a" + nextKey + "prereleases: true", "prereleases applies only to semver"},
		{"tag: a" + nextKey + "ignore: [b]", "ignore applies only to semver or pattern"},
		{"semver: latest", `20:17: "latest" is not a range of versions`},
		{`semver: ""`, "semver is empty"},
		{"semver: ${RANGE}", "are not expanded"},
		{"semver: >=1.4 <2", `20:17: a range that starts with > needs quotes in YAML; write semver: ">=1.4 <2"`},
		{"semver: >= 1.4 # stable", `write semver: ">= 1.4"`},
		{"semver: >1.4", `write semver: ">1.4"`},
		{"semver: >1", `write semver: ">1"`},
		{"semver: !=1.4.0", "quotes"},
		{"semver: *", "in quotes"},
		{`pattern: ""`, "pattern is empty"},
		{`pattern: "*-prod"`, `write pattern: '^.*-prod$'`},
		{"pattern: v*", `20:18: pattern is a regular expression, and this one reads as a shell wildcard, so it would take the wrong tags; write pattern: '^v.*$'`},
		{"pattern: main-*" + nextKey + "order: number", `write pattern: '^main-(\d+)$'`},
		{"pattern: ^main-(*)$", "write .* for any text"},
		{"pattern: main-(", "20:18: pattern is not a regular expression (missing closing )"},
		{"pattern: /main/", "remove the slashes"},
		{`pattern: "^main-(\d+)$"`, "single quotes"},
		{`pattern: main-\d+` + nextKey + "order: number", "needs a group"},
		{"pattern: a" + nextKey + "order: numbr", `did you mean "number"?`},
		{"pattern: a" + nextKey + `ignore: ["*"]`, "would ignore every tag"},
		{"pattern: a" + nextKey + `ignore: ["^a$"]`, "is not a valid tag to ignore"},
	} {
		t.Run(c.keys, func(t *testing.T) { wantProblem(t, withPolicy(t, c.keys), c.want) })
	}
}

func TestABareRangeGetsItsFixWhereverItStands(t *testing.T) {
	for name, text := range map[string]string{
		"first key": "defaults:\n  images:\n    - semver: >=1.4 <2\n      repository: a\nservices: {}\n",
		"last line": "services: {}\ndefaults:\n  images:\n    - repository: a\n      semver: >=1.4 <2",
		"CRLF":      "services: {}\r\ndefaults:\r\n  images:\r\n    - repository: a\r\n      semver: >=1.4 <2\r\n",
	} {
		t.Run(name, func(t *testing.T) { wantProblem(t, text, `write semver: ">=1.4 <2"`) })
	}
	t.Run("in braces", func(t *testing.T) {
		for _, image := range []string{"{repository: a, semver: >=1.4 <2}", "{semver: >=1.4 <2, repository: a}"} {
			wantProblem(t, "services: {}\ndefaults:\n  images:\n    - "+image+"\n", `write semver: ">=1.4 <2"`)
		}
	})
}
