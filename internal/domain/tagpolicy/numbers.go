package tagpolicy

import (
	"cmp"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

var (
	digitRun = regexp.MustCompile(`\d+`)
	// wordOrCommit also matches seven digits in a row, since one short commit hash in 27 has no letter.
	wordOrCommit = regexp.MustCompile(`[A-Za-z]|\d{7}`)
)

// numbers returns the numbers in each of the pattern's groups, without leading zeros. A group that may be a commit hash gives
// no numbers. Otherwise the hash would decide which of two builds from the same day deploys.
func (p *pattern) numbers(tag string) [][]string {
	captured := p.re.FindStringSubmatch(tag)[1:]
	groups := make([][]string, len(captured))
	for i, text := range captured {
		if i > 0 && p.anyLetters[i] && wordOrCommit.MatchString(text) {
			continue
		}
		for _, number := range digitRun.FindAllString(text, -1) {
			groups[i] = append(groups[i], strings.TrimLeft(number, "0"))
		}
	}
	return groups
}

// compareNumbers compares numbers as text, since a timestamp joined to a build number overflows 64 bits.
func compareNumbers(a, b []string) int {
	return slices.CompareFunc(a, b, func(x, y string) int { return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y)) })
}

// markAnyLetters reports whether an expression matches letters that it doesn't spell out, as . and [0-9a-f] do. It records the
// same for each capture group in groups, indexed from zero.
func markAnyLetters(re *syntax.Regexp, groups []bool) bool {
	found := re.Op == syntax.OpAnyChar || re.Op == syntax.OpAnyCharNotNL
	for i := 0; re.Op == syntax.OpCharClass && i < len(re.Rune); i += 2 {
		low, high := re.Rune[i], re.Rune[i+1]
		found = found || low <= 'z' && high >= 'a' || low <= 'Z' && high >= 'A'
	}
	for _, sub := range re.Sub {
		found = markAnyLetters(sub, groups) || found
	}
	if re.Op == syntax.OpCapture {
		groups[re.Cap-1] = found
	}
	return found
}
