package tagpolicy_test

import (
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/domain/tagpolicy"
)

func TestAWildcardGetsTheRegularExpressionThatItMeans(t *testing.T) {
	for _, c := range []struct{ written, want, takes, refuses string }{
		{"v*", `^v.*$`, "v1.4.0", "pr-123-wip"},
		{"*", `^.*$`, "a", "sha256-1"},
		{"release-*", `^release-.*$`, "release-7", "prerelease"},
		{"release-**", `^release-.*$`, "release-7", "prerelease"},
		{"*-prod", `^.*-prod$`, "7-prod", "7-prod-test"},
		{"app-*-prod", `^app-.*-prod$`, "app-7-prod", "app-prod"},
		{"v1.*", `^v1\..*$`, "v1.4", "v10.0"},
		{`v1\.*`, `^v1\..*$`, "v1.4", "v10.0"},
		{"v*.*.*", `^v.*\..*\..*$`, "v1.4.0", "latest"},
		{"v[0-9]*", `^v[0-9].*$`, "v1.4", "dev"},
		{"[!d]*", `^[^d].*$`, "main", "dev"},
		{"v?.?.?", `^v.\..\..$`, "v1.4.0", "latest"},
		{"sha-???????", `^sha-.......$`, "sha-1a2b3c4", "sha-1"},
		{"build-?", `^build-.$`, "build-1", "build"},
		{"{main,prod}-*", `^(?:main|prod)-.*$`, "prod-1", "dev-1"},
		{"main-*|^prod$", `^main-.*$|^prod$`, "main-1", "domain"},
		{"^v*", `^v.*$`, "v1", "main"},
		{"^release-*$", `^release-.*$`, "release-7", "release"},
		{"^*-prod$", `^.*-prod$`, "7-prod", "prod"},
		{"^(main|prod)-*", `^(main|prod)-.*`, "main-1", "maintenance"},
		{`^v\d+\.*$`, `^v\d+\..*$`, "v1.4", "v1"},
	} {
		got, is := tagpolicy.Wildcard(c.written, false)
		if !is || got != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.written, got, is, c.want)
			continue
		}
		if p := policy(t, spec{Pattern: got}); p.WhyIgnored(c.takes) != "" || p.WhyIgnored(c.refuses) == "" {
			t.Errorf("%s should take %s and not %s", got, c.takes, c.refuses)
		}
		if again, is := tagpolicy.Wildcard(got, false); is {
			t.Errorf("the advice %s is itself taken for %s", got, again)
		}
	}
	if got, _ := tagpolicy.Wildcard("main-*", true); got != `^main-(\d+)$` {
		t.Errorf("by number, main-* gives %s", got)
	}
}

func TestARealRegularExpressionIsNoWildcard(t *testing.T) {
	for pattern := range strings.FieldsSeq(`. .* .+ main ^main- -prod$ v1.4 v.* main.* release-.* .*-prod .*v1.* ^v1.* ^v1.*$ v1\..* v[0-9].*
		main-[0-9]* v[0-9][0-9]* ^v[0-9]*$ ^[a-f0-9]*$ v\d* ^main-\d*$ ^0*(\d+)$ ^0*[1-9][0-9]*$ ^v0*1$ ^v*\d+$ ^main-*\d+$ ^v?[0-9] v?1.4
		releases? ^prod-?eu$ ^[0-9a-f]{7}$ [0-9a-f]{7,40} ^\d+(\.\d+)*$ ^[a-z_-]*$ main|prod ^(main|prod)-.*$ (?i)^main main-.*?-prod`) {
		if meant, is := tagpolicy.Wildcard(pattern, false); is {
			t.Errorf("%s is taken for %s", pattern, meant)
		}
	}
}
