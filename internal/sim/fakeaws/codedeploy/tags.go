package codedeploy

import (
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

type tag struct{ Key, Value string }

// withTags returns a copy of the old tags with the added tags set, or AWS's error for an invalid tag.
func withTags(old, added []tag) ([]tag, error) {
	tags := append([]tag{}, old...)
	for _, t := range added {
		if t.Key == "" || strings.HasPrefix(strings.ToLower(t.Key), "aws:") {
			return nil, wire.Errorf("InvalidTagsToAddException", "The tag key %q is empty or has the reserved prefix aws:.", t.Key)
		}
		if i := slices.IndexFunc(tags, func(o tag) bool { return o.Key == t.Key }); i >= 0 {
			tags[i] = t
		} else if tags = append(tags, t); len(tags) > 50 {
			return nil, wire.Errorf("InvalidTagsToAddException", "A resource can have at most 50 tags.")
		}
	}
	return tags, nil
}

type tagsInput struct {
	ResourceARN string
	Tags        []tag
	TagKeys     []string
}

type tagsOutput struct{ Tags []tag }

func (s *Service) listTags(in tagsInput) (tagsOutput, error) {
	tags, ok := s.tags[in.ResourceARN]
	if !ok {
		return tagsOutput{}, wire.Errorf("InvalidArnException", "No application or deployment group has the ARN %s.", in.ResourceARN)
	}
	return tagsOutput{tags}, nil
}

func (s *Service) tagResource(in tagsInput) (out struct{}, _ error) {
	old, err := s.listTags(in)
	if err != nil {
		return out, err
	}
	tags, err := withTags(old.Tags, in.Tags)
	if err == nil {
		s.tags[in.ResourceARN] = tags
	}
	return out, err
}

func (s *Service) untagResource(in tagsInput) (out struct{}, _ error) {
	old, err := s.listTags(in)
	if err == nil {
		s.tags[in.ResourceARN] = slices.DeleteFunc(old.Tags, func(t tag) bool { return slices.Contains(in.TagKeys, t.Key) })
	}
	return out, err
}
