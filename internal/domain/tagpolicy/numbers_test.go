package tagpolicy_test

import (
	"cmp"
	"strings"
	"testing"
)

func TestByNumberEveryGroupRanksInOrder(t *testing.T) {
	// Each list is in ascending order, and = joins the tags that rank equally.
	for pattern, ranks := range map[string]string{
		`^(\d{4})\.(\d\d)\.(\d+)$`:    "2025.12.9 2026.02.4=2026.02.04 2026.02.10 2026.03.0",
		`^(\d+)-(\d+)$`:               "1-9999999 1-99999999999999999999 1-100000000000000000000 2-0",
		`^(\d+)(?:\.(\d+))?$`:         "7 7.0 7.2 7.10 8",
		`^(\d+)((?:\.\d+)*)$`:         "7 7.2 7.2.1 7.10 8",
		`^(\d+)(-fix\d+)?$`:           "7 7-fix2 7-fix10 8",
		`^(\d+)\.(.+)$`:               "7.x 7.9 7.10 7.10.1 8.0",
		`^(\d+)-(arm64|amd64)-(\d+)$`: "7-arm64-9=7-amd64-9 7-amd64-10",
		`^(\d{8})-([0-9a-f]{7})$`:     "20260301-9abcdef=20260301-1234567=20260301-1a2b3c4 20260302-0000000",
		`^(\w+)-(\w+)-(\d+)$`:         "20260301-f00-1 20260301-0ba-2 20260302-f00-1",
	} {
		p, rank := policy(t, spec{Pattern: pattern, ByNumber: true}), map[string]int{}
		for i, alike := range strings.Fields(ranks) {
			for tag := range strings.SplitSeq(alike, "=") {
				if rank[tag] = i; p.WhyIgnored(tag) != "" {
					t.Errorf("%s: %s %s", pattern, tag, p.WhyIgnored(tag))
				}
			}
		}
		for a := range rank {
			for b := range rank {
				if got, want := p.Compare(tagged{Tag: a}, tagged{Tag: b}), cmp.Compare(rank[a], rank[b]); got != want {
					t.Errorf("%s: %s against %s gives %d, want %d", pattern, a, b, got, want)
				}
			}
		}
	}
}
