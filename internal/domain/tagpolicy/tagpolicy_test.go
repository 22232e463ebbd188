package tagpolicy_test

import (
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/domain/tagpolicy"
)

type (
	spec   = tagpolicy.Spec
	tagged = tagpolicy.Tagged
)

type failer interface{ Fatal(args ...any) }

func policy(t failer, s spec) *tagpolicy.Policy {
	p, err := tagpolicy.New(s)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestWhichTagsAreCandidates(t *testing.T) {
	for _, c := range []struct {
		spec              spec
		accepted, refused string
	}{
		{spec{Semver: ">=1.4 <2"}, "1.4.0 v1.10.3", "1.3.9 2.0.0 1.5 1 1.05.0 vv1.5.0 V1.5.0 1.5.0.1 1.5.0- 1.5.0-rc.1 latest"},
		{spec{Semver: "*"}, "0.0.0 9.9.9", "20260102 1.0.0-a 99999999999999999999.0.0"},
		{spec{Semver: "1.4"}, "1.4.0 1.4.9", "1.5.0 1.3.0"},
		{spec{Semver: "1.4.2"}, "v1.4.2", "1.4.3"},
		{spec{Semver: "~1.4"}, "1.4.9", "1.5.0"},
		{spec{Semver: "^1.4"}, "1.9.0", "2.0.0 1.3.0"},
		{spec{Semver: "1.4 - 1.6"}, "1.4.0 1.6.9", "1.7.0"},
		{spec{Semver: ">= v1.4, < 2 || 3.x"}, "1.4.0 3.1.0", "2.0.0"},
		{spec{Semver: ">=1.4 <2", Prereleases: true}, "1.4.0-rc.1 1.9.0-0 1.9.0", "2.0.0-rc.1 2.0.0-0 1.3.0-rc.1 1.5.0-soci"},
		{spec{Semver: ">=1.4.0 <2.0.0", Prereleases: true}, "1.4.1-rc.1", "1.4.0-rc.1 2.0.0-rc.1"},
		{spec{Semver: "2.x", Prereleases: true}, "2.0.0-rc.1", "3.0.0-rc.1"},
		{spec{Semver: ">=1.5.0-rc.2 <2"}, "1.5.0-rc.2 1.5.0-rc.10 1.6.0-a 1.5.0", "1.5.0-rc.1 2.0.0-rc.1"},
		{spec{Semver: "<2.0.0-rc.5"}, "2.0.0-rc.4", "2.0.0-rc.5 2.0.0"},
		{spec{Semver: "1.x || 2.0.0-rc.1"}, "2.0.0-rc.1 1.1.0", "1.1.0-rc.1 2.0.0"},
		{spec{Semver: "*", Ignore: []string{"1.6.0", "v1.7.0", "v2*"}}, "1.6.1 2.0.0", "1.6.0 v1.6.0 1.7.0 v1.7.0 v2.0.0"},
		{spec{Pattern: "main"}, "main x-main-y", "Main sha256-main main-soci"},
		{spec{Pattern: `^main(?:-(.*))?$`, ByNumber: true}, "main-0 main-007", "main main- main-1a main-1a1 main--1"},
		{spec{Pattern: ".", Ignore: []string{"a*a", "*-x-*", "b?", "c.d"}}, "a ab -x bb cxd", "aa aba -x- 1-x-2 c.d"},
	} {
		p := policy(t, c.spec)
		for tag := range strings.FieldsSeq(c.accepted) {
			if why := p.WhyIgnored(tag); why != "" {
				t.Errorf("%+v: %s %s", c.spec, tag, why)
			}
		}
		for _, tag := range append(strings.Fields(c.refused), "") {
			if p.WhyIgnored(tag) == "" {
				t.Errorf("%+v accepts %q", c.spec, tag)
			}
		}
	}
}

func TestARefusalSaysWhy(t *testing.T) {
	versions := policy(t, spec{Semver: ">=1.4 <2", Ignore: []string{"1.6.*"}})
	numbers := policy(t, spec{Pattern: `^main-(\w+)$`, ByNumber: true})
	for got, want := range map[string]string{
		versions.WhyIgnored("2.0.0"):      `is outside the range ">=1.4 <2"`,
		versions.WhyIgnored("latest"):     "is not a version such as 1.4.0 or v1.4.0",
		versions.WhyIgnored("1.5.0-rc.1"): `is a pre-release, and "prereleases" is not set`,
		versions.WhyIgnored("1.6.1"):      `is ignored by "1.6.*"`,
		numbers.WhyIgnored("dev-1"):       "does not match the pattern `^main-(\\w+)$`",
		numbers.WhyIgnored("main-a"):      `has "a" where the pattern's first group should find a number`,
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAWrongSpecGetsItsFix(t *testing.T) {
	for _, c := range []struct {
		spec spec
		want string
	}{
		{spec{}, "exactly one"},
		{spec{Semver: "1", Pattern: "a"}, "exactly one"},
		{spec{Semver: "1", ByNumber: true}, "only to a pattern"},
		{spec{Pattern: "a", Prereleases: true}, "only to a semver range"},
		{spec{Semver: "1 ||"}, "is not a range"},
		{spec{Semver: " "}, "is not a range"},
		{spec{Semver: strings.Repeat(">1 ", 200)}, "too long"},
		{spec{Pattern: "*-prod"}, "write .* for any text"},
		{spec{Pattern: "^(?!dev)"}, "no lookaround"},
		{spec{Pattern: "(?<!dev)-1"}, "no lookaround"},
		{spec{Pattern: `(?:\d+)`, ByNumber: true}, "needs a group"},
	} {
		if p, err := tagpolicy.New(c.spec); p != nil || err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %s", c.spec, err, c.want)
		}
	}
}

func FuzzNew(f *testing.F) {
	f.Add(">=1.4 <2 || 3.0.0-rc.1", "", true, "1.6.*", "v1.4.0", "1.5.0-rc.1", "latest")
	f.Add("", `^main-(\d+)?$`, true, "*-7", "main-07", "main-", "main-7")
	f.Add("", "(\n", false, "", "a", "b", "")
	f.Fuzz(func(t *testing.T, versions, pattern string, flag bool, ignore, a, b, c string) {
		p, err := tagpolicy.New(spec{
			Semver: versions, Prereleases: flag && versions != "",
			Pattern: pattern, ByNumber: flag && pattern != "", Ignore: []string{ignore},
		})
		if err != nil {
			if strings.ContainsAny(err.Error(), "\n\r\x1b") {
				t.Fatalf("the error is not one plain line: %q", err)
			}
			return
		}
		checkPreorder(t, p, []tagged{{Tag: a}, {Tag: b}, {Tag: c}})
	})
}
