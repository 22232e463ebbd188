package release

import "slices"

// TagsBelow holds the tags at and under the watermark, as of the last complete listing. ECR keeps no time for a re-tag, so
// if the event is lost, only this list can reveal a new tag on an old image.
type TagsBelow struct {
	// Tags holds every tag that ranks up to UpTo, and above DownTo if that is set.
	Tags   []string      `json:"tags,omitempty"`
	UpTo   TaggedDigest  `json:"up_to"`
	DownTo *TaggedDigest `json:"down_to,omitempty"`
}

// belowLimit is how many tags a rollback may go back past, and still have a lost event made up for.
const belowLimit = 100

func (c *tagScan) saveTagsBelow() {
	if !c.listing.Complete || c.Watermark == nil {
		return
	}
	c.Below = &TagsBelow{UpTo: *c.Watermark}
	for _, tagged := range c.ranked {
		switch {
		case c.compare(tagged, *c.Watermark) > 0 || c.isDeferred(tagged):
		case len(c.Below.Tags) == belowLimit:
			c.Below.DownTo = new(tagged)
			return
		default:
			c.Below.Tags = append(c.Below.Tags, tagged.Tag)
		}
	}
}

// addToTagsBelow keeps the tags that a rising watermark is about to remove from Handled.
func (c *tagScan) addToTagsBelow() {
	for _, tagged := range c.Handled {
		if c.isNewBelowWatermark(tagged) {
			c.Below = &TagsBelow{Tags: append(slices.Clone(c.Below.Tags), tagged.Tag), UpTo: c.Below.UpTo, DownTo: c.Below.DownTo}
		}
	}
}

// isNewBelowWatermark reports whether the last complete listing would have had the tag, and did not.
func (c *tagScan) isNewBelowWatermark(r TaggedDigest) bool {
	b := c.Below
	return b != nil && c.compare(r, b.UpTo) < 0 && (b.DownTo == nil || c.compare(r, *b.DownTo) > 0) && !slices.Contains(b.Tags, r.Tag)
}

// isDeferred reports whether this scan has left a tag for a later one.
func (c *tagScan) isDeferred(r TaggedDigest) bool { return slices.ContainsFunc(c.deferred, r.is) }
