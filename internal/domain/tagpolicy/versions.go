package tagpolicy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// versions is the scheme that accepts the tags that are semantic versions within a range.
type versions struct {
	text         string
	alternatives []alternative
}

// alternative is one of the parts of a range that || separates. All of its bounds must hold.
type alternative struct {
	bounds      []bound
	prereleases bool
}

// bound is one comparison, such as <2. Each bound is checked separately, since the semver library would accept 2.0.0-rc.1 for
// <2.
type bound struct {
	constraint *semver.Constraints
	// namesPrerelease is set for a bound such as >=1.4.0-rc.1. partial is set for bounds such as >=1.4 and 1.x.
	namesPrerelease, partial bool
}

func newVersions(text string, prereleases bool) (*versions, error) {
	whole, err := semver.NewConstraint(text)
	if err != nil {
		return nil, notARange(text, err)
	}
	v := &versions{text: text}
	// The library prints a range in one form: no commas, no hyphen ranges and no space after an operator.
	for part := range strings.SplitSeq(whole.String(), "||") {
		a := alternative{prereleases: prereleases}
		for term := range strings.FieldsSeq(part) {
			b, err := newBound(term)
			if err != nil {
				return nil, notARange(text, err)
			}
			a.bounds = append(a.bounds, b)
			a.prereleases = a.prereleases || b.namesPrerelease
		}
		v.alternatives = append(v.alternatives, a)
	}
	return v, nil
}

func notARange(text string, err error) error {
	if errors.Is(err, semver.ErrConstraintTooLong) || errors.Is(err, semver.ErrTooManyConstraintGroups) {
		return fmt.Errorf("the range is too long; use at most %d characters and %d alternatives", semver.MaxConstraintLen, semver.MaxConstraintGroups)
	}
	return fmt.Errorf(`%q is not a range of versions; write one such as ">=1.4 <2", "^1.4" or "1.x", or "*" for any version`, text)
}

func newBound(term string) (bound, error) {
	constraint, err := semver.NewConstraint(term)
	if err != nil {
		return bound{}, err
	}
	constraint.IncludePrerelease = true
	version, _, _ := strings.Cut(term, "+")
	numbers, _, namesPrerelease := strings.Cut(version, "-")
	return bound{constraint, namesPrerelease, strings.Count(numbers, ".") < 2 || strings.ContainsAny(numbers, "xX*")}, nil
}

// holds reports whether a version meets the bound. A pre-release counts with the release that it leads to: 2.0.0-rc.1 is in
// 2.x, and not in <2. It still comes before that release, so it is not in >=2.0.0.
func (b bound) holds(v *semver.Version) bool {
	if b.namesPrerelease || v.Prerelease() == "" {
		return b.constraint.Check(v)
	}
	return b.constraint.Check(semver.New(v.Major(), v.Minor(), v.Patch(), "", "")) && (b.partial || b.constraint.Check(v))
}

func (s *versions) sortKey(tagged Tagged) (SortKey, string) {
	v, err := parseVersion(tagged.Tag)
	if err != nil {
		return SortKey{}, "is not a version such as 1.4.0 or v1.4.0"
	}
	inRange := false
	for _, a := range s.alternatives {
		if slices.ContainsFunc(a.bounds, func(b bound) bool { return !b.holds(v) }) {
			continue
		}
		if v.Prerelease() == "" || a.prereleases {
			return SortKey{version: v}, ""
		}
		inRange = true
	}
	if inRange {
		return SortKey{}, `is a pre-release, and "prereleases" is not set`
	}
	return SortKey{}, fmt.Sprintf("is outside the range %q", s.text)
}

func (s *versions) compare(a, b *SortKey) int { return a.version.Compare(b.version) }

func (s *versions) spellings(tag string) []string {
	bare := strings.TrimPrefix(tag, "v")
	return []string{bare, "v" + bare}
}

// parseVersion parses strictly. Otherwise a build number or a date would be read as a very high version.
func parseVersion(tag string) (*semver.Version, error) {
	return semver.StrictNewVersion(strings.TrimPrefix(tag, "v"))
}
