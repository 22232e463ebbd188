package tagpolicy

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// shellToken matches one element of a shell wildcard. An escaped dot counts, since people mix the two syntaxes.
	shellToken = regexp.MustCompile(`\[[!^]?[\w.-]+\]|\{[\w.-]*[A-Za-z][\w.-]*(?:,[\w.-]+)+\}|\\\.|\*+|[\w.?-]`)
	// unanchoredWildcard matches the signs that a pattern was meant as a shell wildcard. It is applied to a pattern that has no
	// anchor and uses only shell syntax.
	unanchoredWildcard = regexp.MustCompile(strings.Join([]string{
		`^[*?]`,                 // *-prod repeats nothing.
		`(\w|-|\\\.)\*`,         // v* takes every tag, as each has zero or more of v.
		`\d\.[*?]`,              // v1.* takes v10 and dev1, and not only v1.4.
		`\?\.?\?|[-_]\?$`,       // v?.?.? and build-? make optional what they mean to require.
		`(^|[^]_-])\[[^]]+\]\*`, // v[0-9]* takes dev. In main-[0-9]* and v[0-9][0-9]*, the star is a real repeat.
		`\{|\[!`,                // No tag has a brace or an exclamation mark.
	}, "|"))
	// anchoredWildcard accepts fewer signs, because whoever writes ^ or $ knows regular expressions, and ^v0*1$ is a valid use.
	anchoredWildcard = regexp.MustCompile(`^\*|[-_]\*|\w\*($|[-_.]|\\\.)|\\\.\*$|\{`)
	// endingStar matches a repeated separator at the end of any regular expression, as in ^(main|prod)-*.
	endingStar = regexp.MustCompile(`([-_]|\\\.)\*(\$?)$`)
)

// Wildcard reports whether a pattern was surely meant as a shell wildcard, and returns the regular expression that means the
// same. With byNumber, each star becomes a group of digits. New doesn't call Wildcard, so that a pattern which is already
// installed still compiles.
func Wildcard(pattern string, byNumber bool) (meant string, is bool) {
	star := ".*"
	if byNumber {
		star = `(\d+)`
	}
	var alternatives []string
	for written := range strings.SplitSeq(pattern, "|") {
		bare := strings.TrimSuffix(strings.TrimPrefix(written, "^"), "$")
		tokens := shellToken.FindAllString(bare, -1)
		if strings.Join(tokens, "") != bare {
			if at := endingStar.FindStringSubmatchIndex(pattern); at != nil {
				return pattern[:at[3]] + star + pattern[at[4]:], true
			}
			return "", false
		}
		switch {
		case bare != written && !strings.Contains(bare, "[") && anchoredWildcard.MatchString(bare),
			bare == written && !strings.HasPrefix(bare, ".*") && unanchoredWildcard.MatchString(bare):
			written, is = "^"+translate(tokens, star)+"$", true
		}
		alternatives = append(alternatives, written)
	}
	if !is {
		return "", false
	}
	return strings.Join(alternatives, "|"), true
}

func translate(tokens []string, star string) string {
	tokens = slices.Clone(tokens)
	for i, token := range tokens {
		switch token[0] {
		case '*':
			tokens[i] = star
		case '?':
			tokens[i] = "."
		case '.':
			tokens[i] = `\.`
		case '[':
			tokens[i] = strings.Replace(token, "[!", "[^", 1)
		case '{':
			tokens[i] = strings.NewReplacer("{", "(?:", ",", "|", ".", `\.`, "}", ")").Replace(token)
		}
	}
	return strings.Join(tokens, "")
}
