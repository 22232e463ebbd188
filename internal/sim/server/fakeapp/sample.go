package fakeapp

import (
	"regexp/syntax"
	"strings"
	"unicode"
)

// Sample generates a text that should match a regular expression. It encodes n in each part that may repeat, so that
// different numbers give different texts. It ignores anchors, so the caller must test the result.
func Sample(pattern string, n int) string {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return ""
	}
	return sample(parsed, n)
}

func sample(re *syntax.Regexp, n int) string {
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase != 0 {
			return strings.ToLower(string(re.Rune))
		}
		return string(re.Rune)
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return repeat(re, 1, 1, n)
	case syntax.OpStar, syntax.OpPlus:
		return repeat(re.Sub[0], 1, -1, n)
	case syntax.OpRepeat:
		return repeat(re.Sub[0], re.Min, re.Max, n)
	case syntax.OpCapture, syntax.OpAlternate:
		return sample(re.Sub[0], n)
	case syntax.OpConcat:
		var text strings.Builder
		for _, part := range re.Sub {
			text.WriteString(sample(part, n))
		}
		return text.String()
	}
	return ""
}

// repeat generates between least and most repetitions of re. A negative most means no upper bound.
func repeat(re *syntax.Regexp, least, most, n int) string {
	alphabet := alphabetOf(re)
	if len(alphabet) == 0 {
		return strings.Repeat(sample(re, n), least)
	}
	var text []rune
	for len(text) != most && (len(text) < least || n > 0 && len(alphabet) > 1) {
		text = append([]rune{alphabet[n%len(alphabet)]}, text...)
		n /= len(alphabet)
	}
	return string(text)
}

// alphabetOf returns the plainest characters of a character class, preferring digits and then letters. It returns nil
// if re is not a class.
func alphabetOf(re *syntax.Regexp) []rune {
	ranges := re.Rune
	switch re.Op {
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		ranges = []rune{'0', '9'}
	case syntax.OpCharClass:
	default:
		return nil
	}
	for _, plain := range [][2]rune{{'0', '9'}, {'a', 'z'}, {'A', 'Z'}, {' ', '~'}, {0, unicode.MaxRune}} {
		var alphabet []rune
		for i := 0; i < len(ranges); i += 2 {
			for r := max(ranges[i], plain[0]); r <= min(ranges[i+1], plain[1]) && len(alphabet) < 26; r++ {
				alphabet = append(alphabet, r)
			}
		}
		if len(alphabet) > 0 {
			return alphabet
		}
	}
	return nil
}
