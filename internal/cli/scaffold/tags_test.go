package scaffold_test

import (
	"strings"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/cli/scaffold"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/tagpolicy"
)

func TestTheGuessedPolicyMatchesLaterBuildsOnly(t *testing.T) {
	// Each key lists builds: the first is running, and the others follow in order. Each value lists tags that must not match.
	for builds, nonMatching := range map[string]string{
		"20260301101500-1a2b3c4 20260301111500-0f9e8d7 20270101000000-1234567 20270102000000-1a2b3c4d": "1a2b3c4 17-1a2b3c4",
		"20260301101500-1234567 20260302101500-abcdef0":                                                "20260302101500",
		"2025.11.1 2025.11.2 2025.12.0 2026.1.0 2026.02.0":                                             "1.4.2 2026.1.0-rc.1",
		"v2025.01.9 v2025.01.10 v2026.01.0":                                                            "2026.01.1",
		"25.11.1 25.12.0 26.01.0":                                                                      "1.4.2",
		"2025.11 2025.12 2026.01":                                                                      "3.12",
		"20260301.2 20260301.10 20270101.1":                                                            "1.10",
		"20260301 20270101":                                                                            "20270101101500",
		"main-2026-03-01-1a2b3c4 main-2026-03-01-0000aaa main-2027-01-01-fffffff":                      "dev-2027-01-01-fffffff",
		"20260301T101500Z 20260301T111500Z 20270101T000000Z":                                           "20270101",
		"31-12-2026 01-01-2027":                                                                        "main",
		"main-99-1a2b3c4 main-100-0a2b3c4":                                                             "pr-101-1a2b3c4",
		"1a2b3c4-99 0a2b3c4-100":                                                                       "1a2b3c4",
		"build99 build100":                                                                             "rebuild101",
		"sha-1234567 sha-0abcdef":                                                                      "sha-1",
		"sha-12345678 sha-0abcdef1":                                                                    "sha-1",
		"1.4.2-arm64 1.4.10-arm64 1.5.0-arm64":                                                         "1.5.0-amd64 2.0.0-arm64",
		"v1.4.2-14-g1a2b3c4 v1.4.2-15-g0a2b3c4 v1.5.0-1-gfffffff":                                      "v1.5.0-1-gfffffff-dirty",
		"0.0.3 0.0.4 0.1.0":                                                                            "0.0.2 1.0.0",
	} {
		tags := strings.Fields(builds)
		t.Run(tags[0], func(t *testing.T) {
			_, cfg := apply(t, propose(t, "", service("shop", "api", func(s *scaffold.Service) { s.Containers[0].Image = registry + "shop/api:" + tags[0] })))
			rule := cfg.Services["api"].Images[0]
			p, err := tagpolicy.New(tagpolicy.Spec{Semver: rule.Semver, Pattern: rule.Pattern, ByNumber: rule.Order == config.OrderNumber})
			if err != nil {
				t.Fatalf("%+v: %v", rule, err)
			}
			pushed := func(i int) tagpolicy.Tagged { return tagpolicy.Tagged{Tag: tags[i], PushedAt: time.Unix(int64(i), 0)} }
			for i, tag := range tags {
				if why := p.WhyIgnored(tag); why != "" {
					t.Errorf("%s %s", tag, why)
				} else if i > 0 && p.Compare(pushed(i), pushed(i-1)) < 0 {
					t.Errorf("%+v ranks %s below %s", rule, tag, tags[i-1])
				}
			}
			for tag := range strings.FieldsSeq(nonMatching + " latest pr-123-wip") {
				if p.WhyIgnored(tag) == "" {
					t.Errorf("%+v takes %s", rule, tag)
				}
			}
		})
	}
}
