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

func (s *tagScan) saveTagsBelow() {
	if !s.listing.Complete || s.Watermark == nil {
		return
	}
	s.Below = &TagsBelow{UpTo: *s.Watermark}
	for _, tagged := range s.ranked {
		switch {
		case s.compare(tagged, *s.Watermark) > 0 || s.isDeferred(tagged):
		case len(s.Below.Tags) == belowLimit:
			s.Below.DownTo = new(tagged)
			return
		default:
			s.Below.Tags = append(s.Below.Tags, tagged.Tag)
		}
	}
}

// addToTagsBelow keeps the tags that a rising watermark is about to remove from Handled.
func (s *tagScan) addToTagsBelow() {
	for _, tagged := range s.Handled {
		if s.isNewBelowWatermark(tagged) {
			s.Below = &TagsBelow{Tags: append(slices.Clone(s.Below.Tags), tagged.Tag), UpTo: s.Below.UpTo, DownTo: s.Below.DownTo}
		}
	}
}

// isNewBelowWatermark reports whether the last complete listing would have had the tag, and did not.
func (s *tagScan) isNewBelowWatermark(r TaggedDigest) bool {
	b := s.Below
	return b != nil && s.compare(r, b.UpTo) < 0 && (b.DownTo == nil || s.compare(r, *b.DownTo) > 0) && !slices.Contains(b.Tags, r.Tag)
}

// isDeferred reports whether this scan has left a tag for a later one.
func (s *tagScan) isDeferred(r TaggedDigest) bool { return slices.ContainsFunc(s.deferred, r.is) }
