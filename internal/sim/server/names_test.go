package server

import (
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/release"
)

func TestTheNextTagIsOneThatWouldDeploy(t *testing.T) {
	for _, c := range []struct {
		rule       config.Image
		used, want string
	}{
		{config.Image{Tag: "latest"}, "latest", "latest"},
		{config.Image{Semver: "*"}, "", "1.0.0"},
		{config.Image{Semver: ">=1.4 <2"}, "", "1.4.0"},
		{config.Image{Semver: ">=1.4 <2", Ignore: []string{"1.8.*"}}, "v1.7.3 2.0.0", "1.9.0"},
		{config.Image{Semver: "~0.3"}, "0.3.0", "0.3.1"},
		{config.Image{Semver: ">3"}, "", "4.0.0"},
		{config.Image{Semver: "<1"}, "", "0.0.0"},
		{config.Image{Semver: "1.4.2 || 3.x"}, "1.4.2", "3.0.0"},
		{config.Image{Semver: "1.4.2"}, "v1.4.2", ""},
		{config.Image{Pattern: `^main-(\d+)$`, Order: config.OrderNumber}, "main-1 main-500", "main-501"},
		{config.Image{Pattern: `^sha-[0-9a-f]{7}$`}, "sha-0000001", "sha-0000002"},
		{config.Image{Pattern: `^prod$`}, "prod", ""},
		{config.Image{Pattern: `^a/b\d$`}, "", ""},
	} {
		if got := nextTag(release.Rule{Image: c.rule}, strings.Fields(c.used)); got != c.want {
			t.Errorf("%+v after %q gives %q, want %q", c.rule, c.used, got, c.want)
		}
	}
}

func TestEveryServiceNameGivesItsOwnValidBalancerName(t *testing.T) {
	taken := nameSet{}
	for _, c := range [][2]string{
		{"api", "api"}, {"API", "API-2"}, {"_api_", "api-3"}, {"internal-internal_tools", "tools"}, {"internal", "service"}, {"__", "service-2"},
		{"internals", "internals"}, {strings.Repeat("a", 25) + "-and-more", strings.Repeat("a", 25)},
	} {
		if got := taken.reserve(balancerName(c[0])); got != c[1] {
			t.Errorf("%s gives %s, want %s", c[0], got, c[1])
		}
	}
}

func TestTheAccountIsWhereTheConfigBelongs(t *testing.T) {
	for keys, want := range map[string]string{
		`roles: [exec]`: "aws 1 us-east-1",
		`roles: ["arn:aws-us-gov:iam::000011112222:role/exec"]`:                            "aws-us-gov 000011112222 us-gov-west-1",
		`images: [{repository: 999988887777.dkr.ecr.eu-west-1.amazonaws.com/api, tag: a}]`: "aws 1 eu-west-1",
		`checks: [{lambda: "arn:aws-cn:lambda:cn-north-1:999988887777:function:smoke"}]`:   "aws-cn 1 cn-north-1",
	} {
		cfg, err := config.Parse("cutover.yaml", []byte(`services: {api: {ecs: {cluster: a}, codedeploy: {application: a, deployment_group: a}, `+keys+`}}`))
		if err != nil {
			t.Fatal(err)
		}
		if partition, account, region := locate(cfg, "1", "us-east-1"); partition+" "+account+" "+region != want {
			t.Errorf("%s gives %s %s %s, want %s", keys, partition, account, region, want)
		}
	}
}
