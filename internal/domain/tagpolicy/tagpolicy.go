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
	// Semver is a range of versions. Prereleases lets those such as 1.4.0-rc.1 in.
	Semver      string
	Prereleases bool
	// Pattern is a regular expression. Its tags rank by push or, with ByNumber, by the numbers that its groups capture, in order.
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

// Policy judges each tag alone, so that an odd one cannot spoil the rest. It is safe for concurrent use.
type Policy struct {
	scheme scheme
	ignore []string
}

// scheme is one way to name releases.
type scheme interface {
	// place returns what a tag ranks by, or else why it is refused.
	place(tagged Tagged) (_ SortKey, refusal string)
	compare(a, b *SortKey) int
	// spellings lists the tags that name the same release as this one, itself included.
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
	_, refusal := p.place(Tagged{Tag: tag})
	return refusal
}

func (p *Policy) place(tagged Tagged) (_ SortKey, refusal string) {
	switch tag := tagged.Tag; {
	case tag == "":
		return SortKey{}, "is empty"
	case strings.HasPrefix(tag, "sha256-"):
		return SortKey{}, "names a signature or an attestation"
	case strings.HasSuffix(tag, "-soci"):
		return SortKey{}, "names a SOCI index"
	}
	place, refusal := p.scheme.place(tagged)
	if refusal != "" || len(p.ignore) == 0 {
		return place, refusal
	}
	spellings := p.scheme.spellings(tagged.Tag)
	for _, entry := range p.ignore {
		// A wildcard sees only the tag as written, or v* would ignore every version.
		if slices.Contains(spellings, entry) || matches(entry, tagged.Tag) {
			return SortKey{}, fmt.Sprintf("is ignored by %q", entry)
		}
	}
	return place, ""
}

// SortKey is what a candidate ranks by. Sorting by it reads each tag once.
type SortKey struct {
	tagged  Tagged
	version *semver.Version
	numbers [][]string
}

// SortKey reports false for a tag that is refused.
func (p *Policy) SortKey(tagged Tagged) (SortKey, bool) {
	place, refusal := p.place(tagged)
	return place, refusal == ""
}

// CompareKeys is Compare, for two places that this policy gave.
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

// matches is not path.Match, to which ? and [ are special as well.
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
