package release

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/tagpolicy"
)

// TagHistory records the tags that a ranking rule has handled. An image is requested once, when it is first seen, and only
// if it outranks what is live. So an image that failed, or was tagged far too high by mistake, blocks no later one.
type TagHistory struct {
	// A tag counts as handled if it ranks up to Watermark and was pushed before WatermarkAt, or if it is in Handled.
	Watermark   *TaggedDigest  `json:"floor,omitempty"`
	WatermarkAt time.Time      `json:"floor_at"`
	Handled     []TaggedDigest `json:"seen,omitempty"`
	// Below makes an exception for a new tag on an old image, which a rollback may leave above what is live.
	Below *TagsBelow `json:"below,omitempty"`
	// Picked is the tag and digest of the watch's image.
	Picked TaggedDigest `json:"picked,omitzero"`
	// Deferred is the best image whose turn can't be decided yet.
	Deferred TaggedDigest `json:"deferred,omitzero"`
	Filter   Filter       `json:"filter,omitzero"`
	// ListedAt and DeploymentEpoch are like the state's ReconciledAt and DeploymentEpoch, but for the last complete listing.
	ListedAt        time.Time `json:"listed_at"`
	DeploymentEpoch string    `json:"landmark,omitempty"`
}

// TaggedDigest is a tag on a digest.
type TaggedDigest struct {
	Tag      string    `json:"tag"`
	Digest   string    `json:"digest"`
	PushedAt time.Time `json:"pushed_at,omitzero"`
}

func (r TaggedDigest) is(other TaggedDigest) bool {
	return r.Tag == other.Tag && r.Digest == other.Digest
}

// handledLimit limits the size of the state if many images are pushed and never deployed.
const handledLimit = 100

// tagScan is one pass over the listing of a rule that ranks tags.
type tagScan struct {
	*decider
	TagHistory
	watch   Watch
	policy  *tagpolicy.Policy
	listing Listing
	// ranked holds the listing's candidates, the best first. It is shared with other passes, and must not be changed.
	ranked []TaggedDigest
	// deferred holds the tags that this scan has left for a later one.
	deferred []TaggedDigest
	// live is the best tag that is known to be live, or nil.
	live *TaggedDigest
	// lastDeployed is a tag above the watermark whose release succeeded, or nil. Someone may have replaced it before any
	// reconcile saw it live.
	lastDeployed *TaggedDigest
}

func (d *decider) newTagScan(rule Rule) *tagScan {
	watch := d.watch(rule)
	c := &tagScan{decider: d, watch: watch, policy: rule.policy(), listing: d.listing(rule)}
	if c.ranked = c.listing.ranked; c.ranked == nil {
		c.ranked = rank(c.policy, c.listing)
	}
	if push := d.observed.Push; push != nil && c.policy.WhyIgnored(push.Tag) == "" {
		for _, candidate := range c.listing.Images {
			if candidate.NotRunnable != "" && candidate.Image.Tag == push.Tag {
				d.Notes = append(d.Notes, reason.New(reason.NotRunnable, "%s %s", candidate.Image, candidate.NotRunnable))
			}
		}
	}
	if watch.TagHistory != nil {
		c.TagHistory = *watch.TagHistory
		c.Handled = slices.Clone(c.Handled)
	}
	c.findLive(rule)
	if watch.Status == imageDeployed && c.Picked.Tag != "" && c.policy.WhyIgnored(c.Picked.Tag) == "" && (c.Watermark == nil || c.compare(c.Picked, *c.Watermark) > 0) {
		c.lastDeployed = new(c.Picked)
	}
	return c
}

func (d *decider) syncRankedRule(rule Rule) Watch {
	c := d.newTagScan(rule)
	_, known := d.State.Watches[rule.Key()]
	if !known {
		c.takeBaseline()
	} else if !c.Filter.equal(rule.filter()) {
		c.refilter(rule)
	}
	c.Filter = rule.filter()
	c.forgetDeletedTags()
	c.considerNewTags()
	c.watch = d.reopen(rule, c.watch)
	c.dropIfLiveIsHigher()
	if c.watch.Status == imageWaiting && c.live == nil && !c.listing.Complete && c.DeploymentEpoch != d.State.DeploymentEpoch {
		d.needsAllTags = true
	}
	c.raiseWatermark()
	c.saveTagsBelow()
	// ListedAt must not advance while a tag is deferred. The tag's request time comes from ListedAt, and would then be later
	// than a rollback that should supersede it.
	if c.listing.Complete && c.Deferred.Tag == "" && (c.ListedAt.IsZero() || c.DeploymentEpoch != d.State.DeploymentEpoch) {
		c.ListedAt, c.DeploymentEpoch = d.observed.Now, d.State.DeploymentEpoch
	}
	// An empty list is loaded as nil, and would count as a change at every reconcile.
	if len(c.Handled) == 0 {
		c.Handled = nil
	}
	c.watch.TagHistory = &c.TagHistory
	return c.watch
}

func (c *tagScan) compare(a, b TaggedDigest) int {
	return c.policy.Compare(tagpolicy.Tagged{Tag: a.Tag, PushedAt: a.PushedAt}, tagpolicy.Tagged{Tag: b.Tag, PushedAt: b.PushedAt})
}

func (c *tagScan) image(r TaggedDigest) Image {
	return Image{Repository: c.listing.Repository, Tag: r.Tag, Digest: r.Digest}
}

func (c *tagScan) findLive(rule Rule) {
	known := [][]TaggedDigest{c.ranked, c.Handled}
	if c.Watermark != nil {
		known = append(known, []TaggedDigest{*c.Watermark})
	}
	for _, container := range rule.containers(c.listing.Repository, c.observed.Live.Revision) {
		ref := imageref.Parse(container.Image)
		for _, tags := range known {
			for _, tagged := range tags {
				if (tagged.Digest == ref.Digest || ref.Follows(tagged.Tag)) && (c.live == nil || c.compare(tagged, *c.live) > 0) {
					c.live = new(tagged)
				}
			}
		}
	}
}

// takeBaseline marks every listed tag as handled, except the push that caused this reconcile.
func (c *tagScan) takeBaseline() {
	c.watch, c.WatermarkAt = Watch{Status: imageBaseline}, c.observed.Now
	c.Handled = slices.DeleteFunc(slices.Clone(c.ranked), func(r TaggedDigest) bool { return c.observed.Push != nil && c.observed.Push.Tag == r.Tag })
	if len(c.Handled) == 0 {
		return
	}
	if c.Picked = c.Handled[0]; c.live != nil && c.compare(*c.live, c.Picked) > 0 {
		c.Picked = *c.live
	}
	c.watch.Image, c.watch.Since = c.image(c.Picked), c.Picked.PushedAt
	c.setWatermark(*cmp.Or(c.live, &c.Picked))
}

// refilter adapts to a changed filter. It marks the tags that the filter newly accepts as handled, and drops a watermark
// that it now ignores. A waiting image keeps waiting if the filter still accepts it.
func (c *tagScan) refilter(rule Rule) {
	old, err := rule.policyWith(c.Filter)
	handled, regrouped := setOf(c.Handled), c.Filter.ByEveryGroup != rule.filter().ByEveryGroup
	for _, tagged := range c.ranked {
		// A tag that was under the watermark with the old ranking may rank above it now.
		reranked := regrouped && !tagged.PushedAt.After(c.WatermarkAt) && !tagged.is(c.Deferred)
		if (err != nil || old.WhyIgnored(tagged.Tag) != "" || reranked) && handled.add(tagged) {
			c.Handled = append(c.Handled, tagged)
			if c.Watermark == nil || c.compare(tagged, *c.Watermark) > 0 {
				c.Notes = append(c.Notes, reason.New(reason.FirstSeen, "the changed rule lets in %s, which was there before and is not deployed", c.image(tagged)))
			}
		}
	}
	if c.Watermark != nil && c.policy.WhyIgnored(c.Watermark.Tag) != "" {
		// Without a watermark, every tag that it covered must be listed in Handled.
		for _, tagged := range c.ranked {
			if !tagged.PushedAt.After(c.WatermarkAt) && handled.add(tagged) {
				c.Handled = append(c.Handled, tagged)
			}
		}
		c.Watermark, c.Below = nil, nil
	}
}

func (c *tagScan) setWatermark(watermark TaggedDigest) {
	c.Watermark, c.WatermarkAt = &watermark, c.observed.Now
	c.addToTagsBelow()
	c.Handled = slices.DeleteFunc(c.Handled, func(r TaggedDigest) bool { return c.compare(r, watermark) <= 0 && !r.PushedAt.After(c.WatermarkAt) })
}

// gone reports whether the listing shows that the tag no longer names the digest.
func (c *tagScan) gone(r TaggedDigest) bool {
	return c.covers(r) && !slices.ContainsFunc(c.ranked, r.is)
}

func (c *tagScan) covers(r TaggedDigest) bool {
	return c.listing.Complete || slices.Contains(c.listing.ListedTags, r.Tag)
}

// forgetDeletedTags makes a tag that is removed and pushed again a new request.
func (c *tagScan) forgetDeletedTags() {
	unlisted := setOf(c.Handled)
	for _, tagged := range c.ranked {
		delete(unlisted, tagged.name())
	}
	c.Handled = slices.DeleteFunc(c.Handled, func(r TaggedDigest) bool { return unlisted[r.name()] && c.covers(r) })
	if c.gone(c.Deferred) {
		c.Deferred = TaggedDigest{}
	}
	if c.watch.Status != imageWaiting || !c.gone(c.Picked) || slices.ContainsFunc(c.ranked, func(r TaggedDigest) bool { return r.Tag == c.Picked.Tag }) {
		return
	}
	// The image may have another tag, which must then be considered anew.
	c.Handled = slices.DeleteFunc(c.Handled, func(r TaggedDigest) bool { return r.Digest == c.Picked.Digest })
	c.watch, c.Picked = c.move(c.watch, Image{}, time.Time{}), TaggedDigest{}
}

func (c *tagScan) considerNewTags() {
	handled, depth := setOf(c.Handled), c.depth()
	for i, tagged := range c.ranked {
		if handled[tagged.name()] || !c.isNew(tagged, i >= depth) {
			continue
		}
		if c.consider(tagged); !c.isDeferred(tagged) {
			handled.add(tagged)
		}
	}
}

// depth returns how many of the ranked tags could be new by their rank alone. The rest are under both the watermark and the
// range of Below.
func (c *tagScan) depth() int {
	if c.Watermark == nil || c.Below != nil && c.Below.DownTo == nil {
		return len(c.ranked)
	}
	return sort.Search(len(c.ranked), func(i int) bool {
		return c.compare(c.ranked[i], *c.Watermark) <= 0 && (c.Below == nil || c.compare(c.ranked[i], *c.Below.DownTo) <= 0)
	})
}

// isNew reports whether a tag that is not in Handled is a new request. Deep says that it lies beyond depth, which saves
// comparing it.
func (c *tagScan) isNew(r TaggedDigest, deep bool) bool {
	push := c.observed.Push
	if c.Watermark == nil || r.is(c.Deferred) || !deep && (c.compare(r, *c.Watermark) > 0 || c.isNewBelowWatermark(r)) {
		return true
	}
	// An old digest keeps its first push's time, so only an event can tell of a new tag on it.
	retagged := push != nil && push.Tag == r.Tag && push.Digest == r.Digest && push.Time.After(c.WatermarkAt)
	return !r.is(*c.Watermark) && (r.Tag == c.Watermark.Tag || r.PushedAt.After(c.WatermarkAt) || retagged)
}

func (c *tagScan) consider(r TaggedDigest) {
	threshold, status := cmp.Or(c.live, c.lastDeployed, c.Watermark), c.watch.Status
	rank := c.compare(r, c.Picked)
	lower := rank < 0 || rank == 0 && r.Tag != c.Picked.Tag && r.PushedAt.Before(c.Picked.PushedAt)
	switch {
	case r.Digest == c.watch.Image.Digest && (status == imageWaiting || status == imageInRelease), c.live != nil && r.Digest == c.live.Digest && status != imageWaiting && c.idle():
		// This tag is another name for an image that is already waiting, deploying or live.
	case threshold != nil && c.compare(r, *threshold) < 0 && c.live == nil && !c.listing.Complete:
		// After a rollback the watermark is above what is live. Only a complete listing can show whether that is the case.
		c.deferTag(r, "deploys only if the next sweep finds a lower one live", *threshold)
		return
	case status == imageInRelease && lower && (c.Watermark == nil || c.compare(r, *c.Watermark) > 0):
		c.deferTag(r, "deploys only if that fails", c.Picked)
		return
	case c.live != nil && c.compare(r, *c.live) < 0 && !c.idle():
		// While a deployment runs, or its rollback is due, what is live may not stay so.
		c.deferTag(r, "deploys only if that is rolled back", *c.live)
		return
	case threshold != nil && c.compare(r, *threshold) < 0:
		c.dropOutranked(r, *threshold)
	case (status == imageWaiting || status == imageInRelease) && lower:
		c.dropOutranked(r, c.Picked)
	default:
		c.watch, c.Picked = c.move(c.watch, c.image(r), later(r.PushedAt, c.ListedAt)), r
	}
	c.Handled = append(c.Handled, r)
	if r.is(c.Deferred) {
		c.Deferred = TaggedDigest{}
	}
}

func (c *tagScan) deferTag(r TaggedDigest, outlook string, above TaggedDigest) {
	c.deferred = append(c.deferred, r)
	c.Notes = append(c.Notes, reason.New(reason.Outranked, "%s ranks below %s, and %s", c.image(r), above.Tag, outlook))
	if c.Deferred.Tag == "" || c.compare(r, c.Deferred) > 0 {
		c.Deferred = r
	}
}

func (c *tagScan) dropOutranked(r, by TaggedDigest) {
	c.end(requestFor(c.image(r), r.PushedAt), Superseded, reason.New(reason.Outranked, "%s ranks below %s", c.image(r), by.Tag))
}

// dropIfLiveIsHigher drops a waiting image where someone has deployed a higher one by hand.
func (c *tagScan) dropIfLiveIsHigher() {
	if rollback := c.pendingRollback(); rollback != nil && rollback.By == byCutover {
		// What is live has failed its checks, and is about to go.
		return
	}
	if c.watch.Status == imageWaiting && c.idle() && c.live != nil && c.live.Digest != c.Picked.Digest && c.compare(c.Picked, *c.live) < 0 {
		c.dropOutranked(c.Picked, *c.live)
		c.watch.apply(onTurnedDown)
	}
}

func (c *tagScan) raiseWatermark() {
	// While a deployment runs, what is live may yet be rolled back.
	if c.live != nil && c.idle() && (c.Watermark == nil || c.compare(*c.live, *c.Watermark) > 0 || c.live.Tag == c.Watermark.Tag && !c.live.is(*c.Watermark)) {
		c.setWatermark(*c.live)
	} else if c.lastDeployed != nil && (c.live == nil || !c.idle()) {
		c.setWatermark(*c.lastDeployed)
	}
	if len(c.Handled) > handledLimit {
		c.Handled = sorted(c.policy, c.Handled)
	}
	if len(c.Handled) > handledLimit {
		if watermark := c.Handled[handledLimit]; c.Watermark == nil || c.compare(watermark, *c.Watermark) > 0 {
			c.setWatermark(watermark)
		} else {
			c.setWatermark(*c.Watermark)
		}
	}
}
