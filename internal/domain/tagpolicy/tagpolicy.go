// Package tagpolicy says which of a repository's tags may deploy, and how they rank.
package tagpolicy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
)

// Spec describes a policy, by exactly one of Semver and Pattern.
type Spec struct {
	// Semver is a range of versions. Prereleases also accepts versions such as 1.4.0-rc.1.
	Semver      string
	Prereleases bool
	// Pattern is a regular expression. Its tags rank by push time or, with ByNumber, by the numbers that its groups capture, in
	// order.
	Pattern  string
	ByNumber bool
	// Ignore holds tags to refuse, in which * stands for any text.
	Ignore []string
}

// Tagged is a tag, and when its image was first pushed.
type Tagged struct {
	Tag      string
	PushedAt time.Time
}

// Policy filters and ranks tags. It evaluates each tag alone, so that a malformed tag can't affect the others. It is safe for
// concurrent use.
type Policy struct {
	scheme scheme
	ignore []string
}

// scheme is a way to name releases: by semantic version or by pattern.
type scheme interface {
	// sortKey returns what a tag ranks by, or else why the tag is refused.
	sortKey(tagged Tagged) (_ SortKey, refusal string)
	compare(a, b *SortKey) int
	// spellings lists the tags that name the same release as this tag, including the tag itself.
	spellings(tag string) []string
}

// New validates a Spec. Its errors name the cause and the fix.
func New(spec Spec) (*Policy, error) {
	p := &Policy{ignore: slices.Clone(spec.Ignore)}
	var err error
	switch {
	case (spec.Semver == "") == (spec.Pattern == ""):
		err = errors.New("a tag policy needs a semver range or a pattern; give exactly one")
	case spec.Semver != "" && spec.ByNumber:
		err = errors.New("order applies only to a pattern; remove it")
	case spec.Pattern != "" && spec.Prereleases:
		err = errors.New("prereleases applies only to a semver range; remove it")
	case spec.Semver != "":
		p.scheme, err = newVersions(spec.Semver, spec.Prereleases)
	default:
		p.scheme, err = newPattern(spec.Pattern, spec.ByNumber)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// WhyIgnored returns "" if the tag is a candidate. Otherwise it says why not, in a clause that follows the tag.
func (p *Policy) WhyIgnored(tag string) string {
	_, refusal := p.sortKey(Tagged{Tag: tag})
	return refusal
}

func (p *Policy) sortKey(tagged Tagged) (_ SortKey, refusal string) {
	switch tag := tagged.Tag; {
	case tag == "":
		return SortKey{}, "is empty"
	case strings.HasPrefix(tag, "sha256-"):
		return SortKey{}, "names a signature or an attestation"
	case strings.HasSuffix(tag, "-soci"):
		return SortKey{}, "names a SOCI index"
	}
	key, refusal := p.scheme.sortKey(tagged)
	if refusal != "" || len(p.ignore) == 0 {
		return key, refusal
	}
	spellings := p.scheme.spellings(tagged.Tag)
	for _, entry := range p.ignore {
		// A wildcard is matched only against the tag as written. Otherwise v* would ignore every version.
		if slices.Contains(spellings, entry) || matches(entry, tagged.Tag) {
			return SortKey{}, fmt.Sprintf("is ignored by %q", entry)
		}
	}
	return key, ""
}

// SortKey is what a candidate ranks by. Sorting by key parses each tag only once.
type SortKey struct {
	tagged  Tagged
	version *semver.Version
	numbers [][]string
}

// SortKey returns a tag's sort key, or false if the tag is refused.
func (p *Policy) SortKey(tagged Tagged) (SortKey, bool) {
	key, refusal := p.sortKey(tagged)
	return key, refusal == ""
}

// CompareKeys is Compare for two sort keys from this policy.
func (p *Policy) CompareKeys(a, b *SortKey) int { return p.scheme.compare(a, b) }

// Compare is negative if a ranks below b, positive if above, and 0 if they rank alike, as v1.4.0 and 1.4.0 do.
// Refused tags all rank alike, below every candidate.
func (p *Policy) Compare(a, b Tagged) int {
	x, aOK := p.SortKey(a)
	y, bOK := p.SortKey(b)
	switch {
	case aOK && bOK:
		return p.CompareKeys(&x, &y)
	case aOK:
		return 1
	case bOK:
		return -1
	}
	return 0
}

// matches reports whether a tag matches a wildcard in which only * is special. path.Match would also treat ? and [ as special.
func matches(wildcard, tag string) bool {
	parts := strings.Split(wildcard, "*")
	if len(parts) == 1 {
		return wildcard == tag
	}
	rest, found := strings.CutPrefix(tag, parts[0])
	for i := 1; found && i < len(parts)-1; i++ {
		_, rest, found = strings.Cut(rest, parts[i])
	}
	return found && strings.HasSuffix(rest, parts[len(parts)-1])
}
