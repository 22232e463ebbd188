package release

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"sync"

	"github.com/cutover/cutover/internal/domain/tagpolicy"
)

// RankCache remembers the order of each rule's last complete listing, so that a repository is ranked again only once it
// has changed. It changes no decision. A nil cache does nothing. The zero value is ready, and it is safe for concurrent use.
type RankCache struct {
	mu     sync.Mutex
	byRule map[string]cachedRanking
}

// cachedRanking stores a listing's entries as hashes, which takes 8 bytes for each.
type cachedRanking struct {
	// sum adds up the hashes of all entries, since ECR lists them in no fixed order.
	sum uint64
	// order holds the candidates' hashes, the best first.
	order []uint64
}

var entrySeed = maphash.MakeSeed()

func (r TaggedDigest) hash(fit bool) uint64 {
	type entry struct {
		name     tagAndDigest
		pushedAt int64
		fit      bool
	}
	return maphash.Comparable(entrySeed, entry{r.name(), r.PushedAt.UnixNano(), fit})
}

// Rank returns the listing with its candidates ranked, so that the passes of a decision need not each rank them.
func (r *RankCache) Rank(rule Rule, listing Listing) Listing {
	if r == nil {
		return listing
	}
	var sum uint64
	entries := make(map[uint64]int32, len(listing.Images))
	for i, candidate := range listing.Images {
		hash := candidate.tagged().hash(candidate.NotRunnable == "")
		sum, entries[hash] = sum+hash, int32(i)
	}
	key := fmt.Sprintf("%s %#v", rule.source(), rule.filter())
	r.mu.Lock()
	last, known := r.byRule[key]
	r.mu.Unlock()
	if known && last.sum == sum {
		listing.ranked = make([]TaggedDigest, len(last.order))
		for i, hash := range last.order {
			listing.ranked[i] = listing.Images[entries[hash]].tagged()
		}
		return listing
	}

	listing.ranked = rank(rule.policy(), listing)
	indexes := make([]uint64, len(listing.ranked))
	for i, tagged := range listing.ranked {
		indexes[i] = tagged.hash(true)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byRule == nil {
		r.byRule = map[string]cachedRanking{}
	}
	r.byRule[key] = cachedRanking{sum, indexes}
	return listing
}

func (c Candidate) tagged() TaggedDigest {
	return TaggedDigest{c.Image.Tag, c.Image.Digest, c.PushedAt}
}

// rank returns the candidates that can run and that the policy takes, the best first. It is never nil.
func rank(policy *tagpolicy.Policy, listing Listing) []TaggedDigest {
	tags := make([]TaggedDigest, 0, len(listing.Images))
	for _, candidate := range listing.Images {
		if candidate.NotRunnable == "" {
			tags = append(tags, candidate.tagged())
		}
	}
	return sorted(policy, tags)
}

// sorted returns the tags that the policy accepts, the best first. Of two with equal rank, the later push comes first.
func sorted(policy *tagpolicy.Policy, tags []TaggedDigest) []TaggedDigest {
	places, indexes := make([]tagpolicy.SortKey, len(tags)), make([]int, 0, len(tags))
	for i, tagged := range tags {
		var taken bool
		if places[i], taken = policy.SortKey(tagpolicy.Tagged{Tag: tagged.Tag, PushedAt: tagged.PushedAt}); taken {
			indexes = append(indexes, i)
		}
	}
	slices.SortFunc(indexes, func(i, j int) int {
		if byRank := policy.CompareKeys(&places[j], &places[i]); byRank != 0 {
			return byRank
		}
		a, b := tags[i], tags[j]
		return cmp.Or(b.PushedAt.Compare(a.PushedAt), cmp.Compare(a.Tag, b.Tag), cmp.Compare(a.Digest, b.Digest))
	})
	best := make([]TaggedDigest, len(indexes))
	for n, i := range indexes {
		best[n] = tags[i]
	}
	return best
}

// tagAndDigest identifies a TaggedDigest.
type tagAndDigest struct{ tag, digest string }

func (r TaggedDigest) name() tagAndDigest { return tagAndDigest{r.Tag, r.Digest} }

type tagSet map[tagAndDigest]bool

func setOf(tags []TaggedDigest) tagSet {
	set := make(tagSet, len(tags))
	for _, tagged := range tags {
		set.add(tagged)
	}
	return set
}

// add adds a tag to the set, and reports whether it was new.
func (s tagSet) add(r TaggedDigest) bool {
	had := s[r.name()]
	s[r.name()] = true
	return !had
}
