package scaffold

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/domain/tagpolicy"
)

var (
	// tagPart matches a word or a separator.
	tagPart = regexp.MustCompile(`[A-Za-z0-9]+|.`)
	// commit matches a commit hash, with or without the g that git describe puts before it.
	commit = regexp.MustCompile(`^(g?)([0-9a-f]{7,40})$`)
	// counter matches a number, a build number such as rc2, or a part of a timestamp such as 20260301T101500Z.
	counter = regexp.MustCompile(`^(?:[vbr]|rc|rev|build)?\d+$|^\d+(?:T\d+Z?|Z)$`)
	digits  = regexp.MustCompile(`\d+`)
	// date matches a year, which the month, the day and the time may follow without separators.
	date = regexp.MustCompile(`^20[1-9]\d(?:(?:0[1-9]|1[0-2])(?:\d\d){0,4})?$`)
	// shortYear matches a version such as 25.11.1, which starts with a year and a month.
	shortYear = regexp.MustCompile(`^v?(?:2[4-9]|3\d)\.(?:0?[1-9]|1[0-2])\.\d`)
	// yearLast matches a date such as 01-03-2026, whose numbers do not rank in the order in which they are written.
	yearLast = regexp.MustCompile(`^\D*(?:\d\d?[_.-]){1,2}20[1-9]\d(?:\D|$)`)
	// version matches the start of a tag such as 1.4.2-arm64.
	version = regexp.MustCompile(`^v?\d+\.\d+\.\d+`)
	// series matches a tag such as 1.10 or 3.12-alpine, which moves to each patch release.
	series = regexp.MustCompile(`^v?\d{1,3}\.\d+(?:-[A-Za-z][A-Za-z_-]*)?$`)
)

// policyForTag returns a policy that matches the tag and later tags of the same form.
func policyForTag(tag string) policy {
	dated := date.MatchString(digits.FindString(tag)) || shortYear.MatchString(tag)
	if versions := rangeFrom(tag); versions != "" && !dated {
		return policy{key: "semver", value: versions}
	}
	parts := tagPart.FindAllString(tag, -1)
	pattern, groups, commits := make([]string, len(parts)), 0, 0
	for i, part := range parts {
		pattern[i] = regexp.QuoteMeta(part)
		switch {
		case i == 0 && !dated && version.MatchString(tag):
			// The major version stays literal. As with a semver range, a person has to allow a new major version.
		case isCommit(part, parts[:i], groups > 0):
			commits++
			m := commit.FindStringSubmatch(part)
			// Git lengthens a short hash as a repository grows, so any length is allowed. But with no number before the hash,
			// only its length tells the tag from other tags.
			pattern[i] = m[1] + "[0-9a-f]{7,40}"
			if groups == 0 {
				pattern[i] = fmt.Sprintf("%s[0-9a-f]{%d}", m[1], len(m[2]))
			}
		case counter.MatchString(part):
			pattern[i] = digits.ReplaceAllStringFunc(part, func(number string) string {
				// A fixed width excludes a tag of another form, whose larger number would outrank every later build.
				if groups++; groups == 1 && dated {
					return fmt.Sprintf(`(\d{%d})`, len(number))
				}
				return `(\d+)`
			})
		}
	}
	if groups+commits == 0 || series.MatchString(tag) {
		return policy{key: "tag", value: tag}
	}
	return policy{key: "pattern", value: "^" + strings.Join(pattern, "") + "$", byNumber: groups > 0 && !yearLast.MatchString(tag)}
}

// rangeFrom returns the semver range from a tag up to the next major version, or "" if the tag is not a plain version.
func rangeFrom(tag string) string {
	versions := "^" + strings.TrimPrefix(tag, "v")
	if p, err := tagpolicy.New(tagpolicy.Spec{Semver: versions}); err != nil || p.WhyIgnored(tag) != "" || strings.Contains(tag, "-") {
		return ""
	}
	if strings.HasPrefix(versions, "^0.") {
		// ^0.4.2 would end before 0.5.0, and ^0.0.3 before 0.0.4.
		return ">=" + versions[1:] + " <1"
	}
	return versions
}

// isCommit reports whether a part of a tag is a commit hash. It recognizes a hash that has only digits by its length, or by the
// parts before it.
func isCommit(part string, before []string, afterNumber bool) bool {
	switch {
	case !commit.MatchString(part):
		return false
	case digits.FindString(part) != part, len(part) == 7, len(part) == 40:
		return true
	case len(before) >= 2 && slices.Contains([]string{"sha", "git", "commit"}, before[len(before)-2]):
		return true
	}
	return afterNumber && len(part) == 8 && !date.MatchString(part)
}
