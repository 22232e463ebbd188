package ecr

import (
	"slices"
	"strings"
)

type resourceTag struct{ Key, Value string }

type tagsInput struct {
	ResourceARN string
	Tags        []resourceTag
	TagKeys     []string
}

type tagsOutput struct {
	Tags []resourceTag `json:"tags"`
}

func (s *Service) findByARN(arn string) (*repository, error) {
	parts := strings.SplitN(arn, ":", 6)
	if len(parts) != 6 || !strings.HasPrefix(parts[5], "repository/") {
		return nil, invalid("resourceArn", "Invalid ARN")
	}
	return s.find(repositoryKey{parts[4], parts[3], strings.TrimPrefix(parts[5], "repository/")})
}

func (s *Service) listTagsForResource(in tagsInput) (out tagsOutput, err error) {
	r, err := s.findByARN(in.ResourceARN)
	if err != nil {
		return out, err
	}
	return tagsOutput{append([]resourceTag{}, r.resourceTags...)}, nil
}

func (s *Service) tagResource(in tagsInput) (out struct{}, err error) {
	r, err := s.findByARN(in.ResourceARN)
	if err != nil {
		return out, err
	}
	for _, tag := range in.Tags {
		others := slices.DeleteFunc(r.resourceTags, func(t resourceTag) bool { return t.Key == tag.Key })
		r.resourceTags = append(others, tag)
	}
	return out, nil
}

func (s *Service) untagResource(in tagsInput) (out struct{}, err error) {
	r, err := s.findByARN(in.ResourceARN)
	if err != nil {
		return out, err
	}
	r.resourceTags = slices.DeleteFunc(r.resourceTags, func(t resourceTag) bool { return slices.Contains(in.TagKeys, t.Key) })
	return out, nil
}
