package ec2

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

type tag struct {
	Key   string `xml:"key"`
	Value string `xml:"value"`
}

type tags []tag

func tagsOf(values map[string]string) (all tags) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		all = append(all, tag{key, values[key]})
	}
	return all
}

func (all tags) values() map[string]string {
	values := map[string]string{}
	for _, t := range all {
		values[t.Key] = t.Value
	}
	return values
}

type returnOutput struct {
	Return bool `xml:"return"`
}

type tagsInput struct {
	IDs  []string `query:"ResourceId"`
	Tags []struct {
		Key   string
		Value *string
	} `query:"Tag"`
}

func (s *Service) createTags(in tagsInput) (returnOutput, error) {
	return s.editTags("CreateTags", in.IDs, func(values map[string]string) {
		for _, t := range in.Tags {
			if values[t.Key] = ""; t.Value != nil {
				values[t.Key] = *t.Value
			}
		}
	})
}

func (s *Service) deleteTags(in tagsInput) (returnOutput, error) {
	return s.editTags("DeleteTags", in.IDs, func(values map[string]string) {
		if len(in.Tags) == 0 {
			clear(values)
		}
		for _, t := range in.Tags {
			if t.Value == nil || *t.Value == values[t.Key] {
				delete(values, t.Key)
			}
		}
	})
}

func (s *Service) editTags(operation string, ids []string, edit func(map[string]string)) (returnOutput, error) {
	var owners []*tags
	for _, id := range ids {
		owner, err := s.resourceTags(operation, id)
		if err != nil {
			return returnOutput{}, err
		}
		owners = append(owners, owner)
	}
	for _, owner := range owners {
		values := owner.values()
		edit(values)
		*owner = tagsOf(values)
	}
	return returnOutput{true}, nil
}

func (s *Service) resourceTags(operation, id string) (*tags, error) {
	switch kind, _, _ := strings.Cut(id, "-"); kind {
	case "ami":
		i, err := s.availableImage(id)
		if err != nil {
			return nil, err
		}
		return &i.Tags, nil
	case "lt":
		t, err := s.template(templateRef{ID: id})
		if err != nil {
			return nil, err
		}
		return &t.Tags, nil
	case "i":
		if i := s.instance(id); i != nil {
			return &i.Tags, nil
		}
		return nil, wire.Errorf("InvalidInstanceID.NotFound", "The instance ID '%s' does not exist", id)
	}
	// The gateway recognizes this message and forwards the call to the fallback emulator, which holds the network
	// resources.
	return nil, wire.Errorf("UnknownOperationException", "the simulator does not implement ec2:%s on %s", operation, id)
}

// filterSet is a request's filters, compiled. It maps the pattern of each filter's values to the filter's name.
type filterSet map[*regexp.Regexp]string

var wildcards = regexp.MustCompile(`\\.|.`)

// compileFilters accepts filters on tags and on the named fields, and rejects any other filter.
func compileFilters(filters []filter, fields ...string) (filterSet, error) {
	s := filterSet{}
	for _, f := range filters {
		if !slices.Contains(fields, f.Name) && f.Name != "tag-key" && !strings.HasPrefix(f.Name, "tag:") {
			return nil, wire.Errorf("InvalidParameterValue", "the simulator does not implement the filter %q", f.Name)
		}
		pattern, err := regexp.Compile(`(?s)^(?:` + strings.Join(wildcardsToRegexps(f.Values), "|") + `)$`)
		if err != nil {
			return nil, wire.Errorf("InvalidParameterValue", "The filter %q has an invalid value", f.Name)
		}
		s[pattern] = f.Name
	}
	return s, nil
}

func wildcardsToRegexps(values []string) (all []string) {
	for _, value := range values {
		all = append(all, wildcards.ReplaceAllStringFunc(value, func(part string) string {
			switch {
			case part == "*":
				return ".*"
			case part == "?":
				return ".?" // in an EC2 filter, ? matches zero or one character
			case len(part) > 1:
				part = strings.TrimPrefix(part, `\`)
			}
			return regexp.QuoteMeta(part)
		}))
	}
	return all
}

func (s filterSet) matches(fields map[string]string, tagged tags) bool {
	for pattern, name := range s {
		value, isField := fields[name]
		inTag := func(t tag) bool {
			return name == "tag-key" && pattern.MatchString(t.Key) || name == "tag:"+t.Key && pattern.MatchString(t.Value)
		}
		if inField := isField && pattern.MatchString(value); !inField && !slices.ContainsFunc(tagged, inTag) {
			return false
		}
	}
	return true
}
