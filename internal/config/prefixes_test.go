package config_test

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/config"
)

func TestIAMPrefixesSurviveAJSONRoundTrip(t *testing.T) {
	cfg := parse(t, sample(t, "format: 1", `iam_prefixes: {ecs_services: [shop/*], deployment_groups: [shop-*], parameters: [/shop/*], families: []}`))
	want := &config.IAMPrefixes{ECSServices: []string{"shop/*"}, DeploymentGroups: []string{"shop-*"}, Parameters: []string{"/shop/*"}}
	marshaled, err := json.Marshal(cfg)
	if err != nil {
		t.Fatal(err)
	}
	for _, got := range []*config.Config{cfg, parse(t, string(marshaled))} {
		if diff := cmp.Diff(want, got.IAMPrefixes); diff != "" {
			t.Errorf("prefixes (-want +got):\n%s", diff)
		}
	}
}

func TestAWrongIAMPrefixGetsItsFix(t *testing.T) {
	for prefixes, want := range map[string]string{
		`families: ["*"]`:              "a lone * would cover everything",
		`parameters: ["/*"]`:           "a lone * would cover everything",
		`families: [shop]`:             `"shop" is not a prefix; write the start of a name and one *, such as shop-*`,
		`ecs_services: ["*/api-*"]`:    "is not a prefix",
		`repositories: ["arn:aws:*"]`:  "is not a prefix",
		`secrets: ["shop?*"]`:          "is not a valid Secrets Manager name",
		`functions: ["${NAME}*"]`:      "are not expanded",
		`deployment_groups: ["a b/*"]`: "is not a valid prefix of APPLICATION/GROUP",
		`famlies: [shop-*]`:            `did you mean "families"`,
	} {
		t.Run(prefixes, func(t *testing.T) { wantProblem(t, sample(t, "format: 1", "iam_prefixes: {"+prefixes+"}"), want) })
	}
}
