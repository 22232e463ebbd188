package release

import (
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/imageref"
)

// Users' tables hold these keys. A rule whose key changes starts afresh, and loses its waiting push and its approval.
func TestARulesKeyIsTheOneThatTablesHold(t *testing.T) {
	own, foreign := config.Repository{Name: "shop/api"}, config.Repository{Name: "proxy", Account: "444455556666", Region: "eu-west-1"}
	image := func(i config.Image) config.Service { return config.Service{Images: []config.Image{i}} }
	two := []string{"worker", "app"}
	for _, c := range []struct {
		want    string
		service config.Service
	}{
		{`shop/api:latest`, image(config.Image{Repository: own, Tag: "latest"})},
		{`shop/api:latest`, image(config.Image{Repository: own, Tag: "latest", Containers: two})},
		{`shop/api semver []`, image(config.Image{Repository: own, Semver: ">=1"})},
		{`shop/api semver []`, image(config.Image{Repository: own, Semver: "^2", Prereleases: true, Ignore: []string{"2.1.0"}})},
		{`shop/api semver [app worker]`, image(config.Image{Repository: own, Semver: ">=1", Containers: two})},
		{`shop/api pattern push ^sha- []`, image(config.Image{Repository: own, Pattern: "^sha-"})},
		{`shop/api pattern push ^sha- []`, image(config.Image{Repository: own, Pattern: "^sha-", Order: config.OrderPush, Ignore: []string{"sha-0*"}})},
		{`shop/api pattern number ^main-(\d+)$ [app worker]`, image(config.Image{Repository: own, Pattern: `^main-(\d+)$`, Order: config.OrderNumber, Containers: two})},
		{`444455556666/proxy:stable`, image(config.Image{Repository: foreign, Tag: "stable"})},
		{`444455556666/proxy semver []`, image(config.Image{Repository: foreign, Semver: "*"})},
		{`444455556666/proxy pattern push . []`, image(config.Image{Repository: foreign, Pattern: "."})},
		{`AMI "api-*" ["self"] map[]`, config.Service{AMI: &config.AMI{Name: "api-*", Owners: []string{"self"}}}},
		{`AMI "" ["self"] map["Stage":"prod"]`, config.Service{AMI: &config.AMI{Owners: []string{"self"}, Tags: map[string]string{"Stage": "prod"}}}},
		{`AMI "api *" ["444455556666" "self"] map["App":"the \"shop\"" "Stage":"prod"]`, config.Service{AMI: &config.AMI{
			Name: "api *", Owners: []string{"self", "444455556666"}, Tags: map[string]string{"Stage": "prod", "App": `the "shop"`},
		}}},
	} {
		if got := (Service{Service: c.service}).Rules()[0].Key(); got != c.want {
			t.Errorf("got the key %s, want %s", got, c.want)
		}
	}
}

// The CLI sends a subject with approve and reject, and the state stores the subject that approval was requested for. If the
// wording changed, approvals would be refused.
func TestAReleasesSubjectIsTheOneThatCommandsAndTablesHold(t *testing.T) {
	digest := "sha256:" + strings.Repeat("0123456789abcdef", 4)
	api := Image{Repository: imageref.Repository{Account: "111122223333", Region: "eu-west-1", Name: "shop/api"}, Tag: "v2", Digest: digest}
	proxy := Image{Repository: imageref.Repository{Account: "444455556666", Region: "eu-west-1", Name: "proxy"}, Tag: "stable", Digest: digest}
	untagged := Image{Repository: api.Repository, Digest: digest}
	ami, unnamed := Image{Repository: imageref.AMIs, Tag: "api-v2", Digest: "ami-0123"}, Image{Repository: imageref.AMIs, Digest: "ami-0123"}
	seven := &RevisionRef{Family: "api", Number: 7}
	network := Network{Subnets: []string{"subnet-2", "subnet-1"}, SecurityGroups: []string{"sg-1"}}
	for _, c := range []struct {
		want    string
		release Release
	}{
		{"", Release{}},
		{"shop/api:v2@0123456789ab", Release{Kind: KindPush, Images: []Image{api}}},
		{"shop/api:v2@0123456789ab and proxy:stable@0123456789ab", Release{Kind: KindPush, Images: []Image{api, proxy}}},
		{"shop/api:v2@0123456789ab and template api:7", Release{Kind: KindPush, Images: []Image{api}, Base: seven}},
		{"api-v2@ami-0123", Release{Kind: KindPush, Images: []Image{ami}}},
		{"template api:7", Release{Kind: KindTemplate, Base: seven}},
		{"the live revision", Release{Kind: KindDeploy}},
		{"shop/api:v2@0123456789ab", Release{Kind: KindDeploy, Images: []Image{api}, Emergency: true, By: "alice", Note: "outage"}},
		{"shop/api@0123456789ab", Release{Kind: KindDeploy, Images: []Image{untagged}}},
		{"ami-0123", Release{Kind: KindDeploy, Images: []Image{unnamed}}},
		{"revision api:7", Release{Kind: KindDeploy, Base: seven}},
		{"the network settings sg-1", Release{Kind: KindDeploy, Network: Network{SecurityGroups: network.SecurityGroups}}},
		{
			"shop/api:v2@0123456789ab and revision api:7 and the network settings subnet-2, subnet-1, sg-1",
			Release{Kind: KindDeploy, Images: []Image{api}, Base: seven, Network: network},
		},
		{"the rollback to api:7", Release{Kind: KindRollback, Base: seven}},
		{"the rollback to api:7", Release{Kind: KindRollback, Base: seven, Restores: []Image{api}}},
	} {
		if got := c.release.Subject(); got != c.want {
			t.Errorf("got the subject %q, want %q", got, c.want)
		}
	}
}
