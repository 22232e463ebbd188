package server

import (
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/Masterminds/semver/v3"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/server/fakeapp"
)

// tries is how many tags in a row may be used or ignored before the search looks elsewhere.
const tries = 100

func keys(digests map[string]string) []string { return slices.Sorted(maps.Keys(digests)) }

// nextTag returns a tag whose push the rule would deploy, given those in use, or is empty.
func nextTag(rule release.Rule, used []string) string {
	if rule.Tag != "" {
		return rule.Tag
	}
	best := rule.HighestTag(used)
	candidates := versionsAfter(best, rule.Semver)
	if rule.Pattern != "" {
		candidates = samplesAfter(best, rule.Pattern, len(used))
	}
	ranked := rule.Semver != "" || rule.Order == config.OrderNumber
	for _, tag := range candidates {
		// Of two that rank alike, Best takes the first.
		if validTag.MatchString(tag) && !slices.Contains(used, tag) && rule.WhyIgnored(tag) == "" && (!ranked || rule.HighestTag([]string{best, tag}) == tag) {
			return tag
		}
	}
	return ""
}

var versionInRange = regexp.MustCompile(`\d+(\.\d+){0,2}(-[\w.]+)?`)

// versionsAfter counts up from the best version so far, and then from each that the range mentions.
func versionsAfter(best, versionRange string) []string {
	var versions []string
	for _, text := range slices.Concat([]string{best}, versionInRange.FindAllString(versionRange, -1), []string{"1.0.0", "0.0.0"}) {
		from, err := semver.NewVersion(text)
		if err != nil {
			continue
		}
		versions = append(versions, from.String())
		for _, next := range []func(semver.Version) semver.Version{semver.Version.IncMinor, semver.Version.IncPatch, semver.Version.IncMajor} {
			for v, n := next(*from), 0; n < tries; v, n = next(v), n+1 {
				versions = append(versions, v.String())
			}
		}
	}
	return versions
}

var number = regexp.MustCompile(`\d+`)

// samplesAfter counts up from each number in the best tag so far, and then from zero and the number of tags.
func samplesAfter(best, pattern string, used int) []string {
	var samples []string
	for _, text := range append(number.FindAllString(best, -1), "0", strconv.Itoa(used)) {
		from, err := strconv.ParseInt(text, 10, 62)
		for n := 1; err == nil && n <= tries; n++ {
			samples = append(samples, fakeapp.Sample(pattern, int(from)+n))
		}
	}
	return samples
}
