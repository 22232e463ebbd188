package elb

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const maxTags = 50

// keyValue is a tag or an attribute.
type keyValue struct{ Key, Value string }

type keyValues = wire.List[keyValue]

// merged returns a copy of old in which the changes overwrite the keys that exist, and the new keys are appended.
func merged(old, changes keyValues) keyValues {
	result := slices.Clone(old)
	for _, change := range changes {
		if i := slices.IndexFunc(result, func(p keyValue) bool { return p.Key == change.Key }); i >= 0 {
			result[i] = change
		} else {
			result = append(result, change)
		}
	}
	return result
}

func checkTags(existing, added keyValues) error {
	for _, tag := range added {
		if tag.Key == "" || utf8.RuneCountInString(tag.Key) > 128 || utf8.RuneCountInString(tag.Value) > 256 {
			return invalid("The tag '%s' must have a key of 1 to 128 characters and a value of at most 256", tag.Key)
		}
		if strings.HasPrefix(strings.ToLower(tag.Key), "aws:") {
			return invalid("The tag key '%s' starts with the reserved prefix 'aws:'", tag.Key)
		}
	}
	if len(merged(nil, added)) < len(added) {
		return wire.Errorf("DuplicateTagKeys", "A tag key was specified more than once")
	}
	if len(merged(existing, added)) > maxTags {
		return wire.Errorf("TooManyTags", "A resource can have at most %d tags", maxTags)
	}
	return nil
}

type tagsInput struct {
	ARNs    []string `query:"ResourceArns"`
	Tags    keyValues
	TagKeys []string
}

type tagDescription struct {
	ARN  string `xml:"ResourceArn"`
	Tags keyValues
}

type tagsOutput struct{ TagDescriptions wire.List[tagDescription] }

func (s *Service) handleTags() {
	wire.HandleQuery(s.api, "AddTags", s.addTags)
	wire.HandleQuery(s.api, "RemoveTags", s.removeTags)
	wire.HandleQuery(s.api, "DescribeTags", s.describeTags)
}

func (s *Service) anyResource(arn string) (*resource, error) {
	switch {
	case balancerKind.owns(arn):
		return s.balancers.resource(arn)
	case groupKind.owns(arn):
		return s.groups.resource(arn)
	case listenerKind.owns(arn):
		return s.listeners.resource(arn)
	case ruleKind.owns(arn):
		return s.rules.resource(arn)
	}
	return nil, invalid("'%s' is not a valid resource ARN", arn)
}

func (s *Service) addTags(in tagsInput) (none, error) {
	resources, err := findAll(in.ARNs, s.anyResource)
	if err != nil {
		return none{}, err
	}
	for _, r := range resources {
		if err := checkTags(r.tags, in.Tags); err != nil {
			return none{}, err
		}
	}
	for _, r := range resources {
		r.tags = merged(r.tags, in.Tags)
	}
	return none{}, nil
}

func (s *Service) removeTags(in tagsInput) (none, error) {
	resources, err := findAll(in.ARNs, s.anyResource)
	for _, r := range resources {
		r.tags = slices.DeleteFunc(r.tags, func(tag keyValue) bool { return slices.Contains(in.TagKeys, tag.Key) })
	}
	return none{}, err
}

func (s *Service) describeTags(in tagsInput) (out tagsOutput, _ error) {
	resources, err := findAll(in.ARNs, s.anyResource)
	for _, r := range resources {
		out.TagDescriptions = append(out.TagDescriptions, tagDescription{ARN: r.arn, Tags: r.tags})
	}
	return out, err
}
