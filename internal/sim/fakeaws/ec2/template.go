package ec2

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const maxPage = 200

var (
	templateID   = regexp.MustCompile(`^lt-[0-9a-f]{17}$`)
	templateName = regexp.MustCompile(`^[a-zA-Z0-9().\-/_]{3,128}$`)
)

type templateRef struct {
	ID   string `xml:"launchTemplateId"`
	Name string `xml:"launchTemplateName"`
}

type template struct {
	templateRef
	Created   time.Time `xml:"createTime"`
	CreatedBy string    `xml:"createdBy"`
	Default   int       `xml:"defaultVersionNumber"`
	Latest    int       `xml:"latestVersionNumber"`
	Tags      tags      `xml:"tagSet>item"`
	// versions is ordered oldest first. lastNumber is the highest version number ever given, because EC2 does not reuse
	// the number of a deleted version.
	versions   []*version
	lastNumber int
}

type templateOutput struct {
	Template *template `xml:"launchTemplate"`
}

func (s *Service) template(ref templateRef) (*template, error) {
	switch {
	case ref.ID != "" && ref.Name != "":
		return nil, wire.Errorf("InvalidParameterCombination", "Give a launch template's ID or its name, not both.")
	case ref.ID == "" && ref.Name == "":
		return nil, wire.Errorf("MissingParameter", "The request must contain a launch template's ID or name.")
	case ref.ID != "" && !templateID.MatchString(ref.ID):
		return nil, wire.Errorf("InvalidLaunchTemplateId.Malformed", "The launch template ID %s is malformed.", ref.ID)
	}
	for _, t := range s.templates {
		if t.ID == ref.ID || t.Name == ref.Name {
			return t, nil
		}
	}
	if ref.ID != "" {
		return nil, wire.Errorf("InvalidLaunchTemplateId.NotFound", "The specified launch template, with template ID %s, does not exist.", ref.ID)
	}
	return nil, wire.Errorf("InvalidLaunchTemplateName.NotFoundException", "The specified launch template, with template name %s, does not exist.", ref.Name)
}

func (s *Service) createLaunchTemplate(in struct {
	versionInput
	TagSpecifications []struct {
		Tags tags `query:"Tag"`
	} `query:"TagSpecification"`
}) (out templateOutput, _ error) {
	if earlier, err := s.earlierRequest(in.versionInput); earlier != nil || err != nil {
		if err == nil {
			out.Template = earlier.template
		}
		return out, err
	}
	if !templateName.MatchString(in.Name) {
		return out, wire.Errorf("InvalidLaunchTemplateName.MalformedException", "%q is not a valid launch template name.", in.Name)
	}
	if _, err := s.template(templateRef{Name: in.Name}); err == nil {
		return out, wire.Errorf("InvalidLaunchTemplateName.AlreadyExistsException", "Launch template name already in use.")
	}
	t := &template{templateRef: templateRef{"lt-" + s.cloud.ID(cloud.Hex, 17), in.Name}, Created: s.now(), CreatedBy: in.CallerARN(), Default: 1}
	for _, specification := range in.TagSpecifications {
		t.Tags = append(t.Tags, specification.Tags...)
	}
	if _, err := s.addVersion(t, wire.Document{}, in.versionInput); err != nil {
		return out, err
	}
	s.templates[t.ID] = t
	return templateOutput{t}, nil
}

func (s *Service) modifyLaunchTemplate(in struct {
	templateRef
	SetDefaultVersion string
}) (out templateOutput, _ error) {
	t, err := s.template(in.templateRef)
	if err != nil {
		return out, err
	}
	v, err := t.version(in.SetDefaultVersion)
	if err != nil {
		return out, err
	}
	t.Default = v.Number
	return templateOutput{t}, nil
}

func (s *Service) deleteLaunchTemplate(in templateRef) (templateOutput, error) {
	t, err := s.template(in)
	if err == nil {
		delete(s.templates, t.ID)
	}
	return templateOutput{t}, err
}

type templatesOutput struct {
	Templates []*template `xml:"launchTemplates>item"`
	NextToken string      `xml:"nextToken,omitempty"`
}

func pageSize(maxResults *int) (int, error) {
	size := *cmp.Or(maxResults, new(maxPage))
	if size < 1 || size > maxPage {
		return 0, wire.Errorf("InvalidParameterValue", "MaxResults must be from 1 to %d, not %d", maxPage, size)
	}
	return size, nil
}

func (s *Service) describeLaunchTemplates(in struct {
	IDs        []string `query:"LaunchTemplateId"`
	Names      []string `query:"LaunchTemplateName"`
	Filters    []filter `query:"Filter"`
	MaxResults *int
	NextToken  string
}) (out templatesOutput, _ error) {
	var refs []templateRef
	for _, id := range in.IDs {
		refs = append(refs, templateRef{ID: id})
	}
	for _, name := range in.Names {
		refs = append(refs, templateRef{Name: name})
	}
	for _, ref := range refs {
		if _, err := s.template(ref); err != nil {
			return out, err
		}
	}
	size, err := pageSize(in.MaxResults)
	if err != nil {
		return out, err
	}
	filters, err := compileFilters(in.Filters, "launch-template-name")
	if err != nil {
		return out, err
	}
	out.Templates, out.NextToken = wire.Page(s.templates, func(t *template) bool {
		return (len(refs) == 0 || slices.Contains(in.IDs, t.ID) || slices.Contains(in.Names, t.Name)) &&
			filters.matches(map[string]string{"launch-template-name": t.Name}, t.Tags)
	}, in.NextToken, size)
	return out, nil
}
