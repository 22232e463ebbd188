package release

import "slices"

// TagsBelow is the tags at and under the floor, as the last complete listing had them. ECR keeps no time for a re-tag,
// so if the event is lost only this can tell a new tag on an old image.
type TagsBelow struct {
	// Tags has all that rank up to UpTo, and above DownTo if that is set.
	Tags   []string      `json:"tags,omitempty"`
	UpTo   TaggedDigest  `json:"up_to"`
	DownTo *TaggedDigest `json:"down_to,omitempty"`
}

// belowLimit is how many tags a rollback may go back past, and still have a lost event made up for.
const belowLimit = 100

func (c *tagScan) noteBelow() {
	if !c.listing.Complete || c.Watermark == nil {
		return
	}
	c.Below = &TagsBelow{UpTo: *c.Watermark}
	for _, rung := range c.rungs {
		switch {
		case c.compare(rung, *c.Watermark) > 0 || c.isPutOff(rung):
		case len(c.Below.Tags) == belowLimit:
			c.Below.DownTo = new(rung)
			return
		default:
			c.Below.Tags = append(c.Below.Tags, rung.Tag)
		}
	}
}

// keepBelow takes over the tags that Seen is about to give up to a rising floor.
func (c *tagScan) keepBelow() {
	for _, rung := range c.Handled {
		if c.missedBelow(rung) {
			c.Below = &TagsBelow{Tags: append(slices.Clone(c.Below.Tags), rung.Tag), UpTo: c.Below.UpTo, DownTo: c.Below.DownTo}
		}
	}
}

// missedBelow reports whether the last complete listing would have had the tag, and did not.
func (c *tagScan) missedBelow(r TaggedDigest) bool {
	b := c.Below
	return b != nil && c.compare(r, b.UpTo) < 0 && (b.DownTo == nil || c.compare(r, *b.DownTo) > 0) && !slices.Contains(b.Tags, r.Tag)
}

// isPutOff reports whether this look has left a tag to be judged by a later one.
func (c *tagScan) isPutOff(r TaggedDigest) bool { return slices.ContainsFunc(c.unjudged, r.is) }
