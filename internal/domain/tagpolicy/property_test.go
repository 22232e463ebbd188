package tagpolicy_test

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/cutover/cutover/internal/domain/tagpolicy"
)

// checkPreorder checks that Compare is a total preorder with the refused tags at the bottom.
func checkPreorder(t failer, p *tagpolicy.Policy, tags []tagged) {
	for _, a := range tags {
		for _, b := range tags {
			if p.Compare(a, b) != -p.Compare(b, a) {
				t.Fatal("not antisymmetric:", a, b)
			}
			if p.WhyIgnored(a.Tag) != "" && p.WhyIgnored(b.Tag) == "" && p.Compare(a, b) >= 0 {
				t.Fatal("a refused tag is not below a candidate:", a, b)
			}
			for _, c := range tags {
				if p.Compare(a, b) <= 0 && p.Compare(b, c) <= 0 && p.Compare(a, c) > 0 {
					t.Fatal("not transitive:", a, b, c)
				}
			}
		}
	}
}

var (
	anySpec = rapid.SampledFrom([]spec{
		{Semver: "*", Prereleases: true}, {Semver: ">=1.1 <2", Ignore: []string{"*.1"}},
		{Pattern: "^main-"}, {Pattern: "^main-(.*)", ByNumber: true},
	})
	anyTagged = rapid.Custom(func(t *rapid.T) tagged {
		return tagged{
			Tag: rapid.OneOf(
				rapid.StringMatching(`v?1\.[01]\.[01](-(rc|[0-2]|9{20,21}|-1)(\.(a|2|10))?)?`),
				rapid.StringMatching(`main-[0-2a]{0,3}`), rapid.String(),
			).Draw(t, "tag"),
			PushedAt: time.Unix(rapid.Int64Range(0, 2).Draw(t, "pushed"), 0),
		}
	})
)

func TestCompareIsATotalPreorder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkPreorder(t, policy(t, anySpec.Draw(t, "spec")), rapid.SliceOfN(anyTagged, 3, 8).Draw(t, "tags"))
	})
}

func TestShuffledTagsSortBackAboveTheOddOnes(t *testing.T) {
	for _, c := range []struct {
		spec      spec
		ascending string
	}{
		{spec{Semver: "*", Prereleases: true}, "0.9.0 1.0.0-2 1.0.0-10 v1.0.0-a 1.0.0-rc.2 1.0.0-rc.10 1.0.0 v1.2.0 1.10.0"},
		{spec{Pattern: `^main-(\d+)`, ByNumber: true}, "main-0 main-2-f main-009 main-10 main-18446744073709551616"},
		{spec{Pattern: "^main-"}, "main-10 main-9 main-a"},
	} {
		rapid.Check(t, func(t *rapid.T) {
			p, want := policy(t, c.spec), strings.Fields(c.ascending)
			odd := rapid.SliceOf(rapid.StringMatching(`latest|[0-9]{1,9}|sha256-[a-f]{4}|main-99-soci|`)).Draw(t, "odd")
			got := rapid.Permutation(slices.Concat(want, odd)).Draw(t, "shuffled")
			slices.SortFunc(got, func(a, b string) int { return p.Compare(tagged{Tag: a}, tagged{Tag: b}) })
			if !slices.Equal(got[len(odd):], want) {
				t.Fatalf("got %q", got)
			}
		})
	}
}

func TestVersionsRankByTheirNumbersAlone(t *testing.T) {
	p := policy(t, spec{Semver: "*"})
	rapid.Check(t, func(t *rapid.T) {
		numbers := rapid.SliceOfN(rapid.SampledFrom([]int{0, 2, 10}), 3, 3)
		a, b := numbers.Draw(t, "a"), numbers.Draw(t, "b")
		got := p.Compare(tagged{Tag: fmt.Sprintf("v%d.%d.%d", a[0], a[1], a[2]), PushedAt: time.Unix(1, 0)}, tagged{Tag: fmt.Sprintf("%d.%d.%d", b[0], b[1], b[2])})
		if got != slices.Compare(a, b) {
			t.Fatalf("got %d", got)
		}
	})
}

func TestNumbersOfAnyLengthRankByValue(t *testing.T) {
	p := policy(t, spec{Pattern: `^main-(\d+)$`, ByNumber: true})
	rapid.Check(t, func(t *rapid.T) {
		digits := rapid.StringMatching(`0{0,2}(7|[0-9]{1,40})`)
		a, b := digits.Draw(t, "a"), digits.Draw(t, "b")
		x, _ := new(big.Int).SetString(a, 10)
		y, _ := new(big.Int).SetString(b, 10)
		if got := p.Compare(tagged{Tag: "main-" + a, PushedAt: time.Unix(1, 0)}, tagged{Tag: "main-" + b}); got != x.Cmp(y) {
			t.Fatalf("got %d", got)
		}
	})
}

func TestPushesRankByTimeAndThenByTag(t *testing.T) {
	p := policy(t, spec{Pattern: "."})
	rapid.Check(t, func(t *rapid.T) {
		tags, seconds := rapid.StringMatching(`[ab]{1,2}`), rapid.Int64Range(0, 2)
		a, b, x, y := tags.Draw(t, "a"), tags.Draw(t, "b"), seconds.Draw(t, "x"), seconds.Draw(t, "y")
		got := p.Compare(tagged{Tag: a, PushedAt: time.Unix(x, 0)}, tagged{Tag: b, PushedAt: time.Unix(y, 0).UTC()})
		if got != cmp.Compare(fmt.Sprint(x, a), fmt.Sprint(y, b)) {
			t.Fatalf("got %d", got)
		}
	})
}

func TestIgnoreAgreesWithARegularExpression(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		entry, tag := rapid.StringMatching(`[ab*]{0,5}`).Draw(t, "entry"), rapid.StringMatching(`[ab]{1,5}`).Draw(t, "tag")
		want := regexp.MustCompile("^" + strings.ReplaceAll(entry, "*", ".*") + "$").MatchString(tag)
		if why := policy(t, spec{Pattern: ".", Ignore: []string{entry}}).WhyIgnored(tag); (why != "") != want {
			t.Fatalf("got %q", why)
		}
	})
}
