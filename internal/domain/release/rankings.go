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
// has changed. It changes no decision. The zero value is ready, and it is safe for concurrent use.
type RankCache struct {
	mu     sync.Mutex
	byRule map[string]remembered
}

// remembered knows a listing's entries by their hashes alone, which takes 8 bytes for each.
type remembered struct {
	// sum is that of all entries, since ECR lists them in no fixed order.
	sum uint64
	// order has the candidates, the best first.
	order []uint64
}

var entrySeed = maphash.MakeSeed()

func (r TaggedDigest) hash(fit bool) uint64 {
	type entry struct {
		name     rungName
		pushedAt int64
		fit      bool
	}
	return maphash.Comparable(entrySeed, entry{r.name(), r.PushedAt.UnixNano(), fit})
}

// Rank returns the listing with its candidates in order, for all the decisions that are made on it.
func (r *RankCache) Rank(rule Rule, listing Listing) Listing {
	var sum uint64
	entries := make(map[uint64]int32, len(listing.Images))
	for i, candidate := range listing.Images {
		hash := candidate.rung().hash(candidate.NotRunnable == "")
		sum, entries[hash] = sum+hash, int32(i)
	}
	key := fmt.Sprintf("%s %#v", rule.source(), rule.filter())
	r.mu.Lock()
	last, known := r.byRule[key]
	r.mu.Unlock()
	if known && last.sum == sum {
		listing.ranked = make([]TaggedDigest, len(last.order))
		for i, hash := range last.order {
			listing.ranked[i] = listing.Images[entries[hash]].rung()
		}
		return listing
	}

	listing.ranked = rank(rule.policy(), listing)
	order := make([]uint64, len(listing.ranked))
	for i, rung := range listing.ranked {
		order[i] = rung.hash(true)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byRule == nil {
		r.byRule = map[string]remembered{}
	}
	r.byRule[key] = remembered{sum, order}
	return listing
}

func (c Candidate) rung() TaggedDigest { return TaggedDigest{c.Image.Tag, c.Image.Digest, c.PushedAt} }

// rank returns the candidates that can run and that the policy takes, the best first. It is never nil.
func rank(policy *tagpolicy.Policy, listing Listing) []TaggedDigest {
	rungs := make([]TaggedDigest, 0, len(listing.Images))
	for _, candidate := range listing.Images {
		if candidate.NotRunnable == "" {
			rungs = append(rungs, candidate.rung())
		}
	}
	return sorted(policy, rungs)
}

// sorted puts the best first, and of equals the later push. It leaves out what the policy refuses.
func sorted(policy *tagpolicy.Policy, rungs []TaggedDigest) []TaggedDigest {
	places, order := make([]tagpolicy.SortKey, len(rungs)), make([]int, 0, len(rungs))
	for i, rung := range rungs {
		var taken bool
		if places[i], taken = policy.SortKey(tagpolicy.Tagged{Tag: rung.Tag, PushedAt: rung.PushedAt}); taken {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(i, j int) int {
		if byRank := policy.CompareKeys(&places[j], &places[i]); byRank != 0 {
			return byRank
		}
		a, b := rungs[i], rungs[j]
		return cmp.Or(b.PushedAt.Compare(a.PushedAt), cmp.Compare(a.Tag, b.Tag), cmp.Compare(a.Digest, b.Digest))
	})
	best := make([]TaggedDigest, len(order))
	for n, i := range order {
		best[n] = rungs[i]
	}
	return best
}

// rungName is what makes two rungs the same.
type rungName struct{ tag, digest string }

func (r TaggedDigest) name() rungName { return rungName{r.Tag, r.Digest} }

type rungSet map[rungName]bool

func setOf(rungs []TaggedDigest) rungSet {
	set := make(rungSet, len(rungs))
	for _, rung := range rungs {
		set.add(rung)
	}
	return set
}

// add reports whether the rung was not there yet.
func (s rungSet) add(r TaggedDigest) bool {
	had := s[r.name()]
	s[r.name()] = true
	return !had
}
