package ec2

import (
	"encoding/base64"
	"reflect"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

type version struct {
	templateRef
	Number      int          `xml:"versionNumber"`
	Description string       `xml:"versionDescription,omitempty"`
	Created     time.Time    `xml:"createTime"`
	CreatedBy   string       `xml:"createdBy"`
	IsDefault   bool         `xml:"defaultVersion"`
	Data        templateData `xml:"launchTemplateData"`
}

func (t *template) view(v *version) version {
	view := *v
	view.IsDefault = v.Number == t.Default
	return view
}

func (t *template) version(name string) (*version, error) {
	number, err := strconv.Atoi(name)
	switch {
	case name == "$Latest":
		number = t.Latest
	case name == "$Default" || name == "":
		number = t.Default
	case err != nil:
		return nil, wire.Errorf("InvalidParameterValue", "Invalid launch template version: either '$Default', '$Latest', or a numeric version are allowed.")
	}
	for _, v := range t.versions {
		if v.Number == number {
			return v, nil
		}
	}
	return nil, wire.Errorf("InvalidLaunchTemplateId.VersionNotFound", "Could not find the specified version %d for the launch template with ID %s.", number, t.ID)
}

type versionInput struct {
	wire.Signed
	templateRef
	ClientToken, SourceVersion, VersionDescription string
	LaunchTemplateData                             wire.Document
}

// idempotentRequest is a request that had a client token, with the template and version that it created.
type idempotentRequest struct {
	in       versionInput
	template *template
	version  *version
}

func (s *Service) earlierRequest(in versionInput) (*idempotentRequest, error) {
	earlier, ok := s.tokens[in.ClientToken]
	if !ok {
		return nil, nil
	}
	if earlier.in.Signed = in.Signed; !reflect.DeepEqual(earlier.in, in) {
		return nil, wire.Errorf("IdempotentParameterMismatch", "The client token %s was used with other parameters.", in.ClientToken)
	}
	return &earlier, nil
}

// addVersion adds a version that starts from the source version's data. Each top-level setting in the request replaces
// the source's setting entirely; the two are not merged.
func (s *Service) addVersion(t *template, data wire.Document, in versionInput) (*version, error) {
	for name, part := range in.LaunchTemplateData.Fields {
		data = data.With(part, name)
	}
	_, err := base64.StdEncoding.DecodeString(data.At("UserData").Value)
	switch {
	case len(in.LaunchTemplateData.Fields) == 0:
		return nil, wire.Errorf("MissingParameter", "The request must contain the parameter LaunchTemplateData")
	case err != nil:
		return nil, wire.Errorf("InvalidUserData.Malformed", "Invalid BASE64 encoding of user data.")
	case utf8.RuneCountInString(in.VersionDescription) > 255:
		return nil, wire.Errorf("InvalidParameterValue", "VersionDescription may have at most 255 characters.")
	case len(in.ClientToken) > 128:
		return nil, wire.Errorf("InvalidParameterValue", "ClientToken may have at most 128 characters.")
	}
	t.lastNumber++
	v := &version{templateRef: t.templateRef, Number: t.lastNumber, Description: in.VersionDescription, Created: s.now(), CreatedBy: in.CallerARN(), Data: templateData(data)}
	t.versions, t.Latest = append(t.versions, v), v.Number
	if in.ClientToken != "" {
		s.tokens[in.ClientToken] = idempotentRequest{in, t, v}
	}
	return v, nil
}

type versionOutput struct {
	Version version `xml:"launchTemplateVersion"`
}

func (s *Service) createLaunchTemplateVersion(in versionInput) (out versionOutput, _ error) {
	t, err := s.template(in.templateRef)
	if err != nil {
		return out, err
	}
	if earlier, err := s.earlierRequest(in); err != nil {
		return out, err
	} else if earlier != nil {
		return versionOutput{t.view(earlier.version)}, nil
	}
	source := &version{}
	if in.SourceVersion != "" {
		if source, err = t.version(in.SourceVersion); err != nil {
			return out, err
		}
	}
	v, err := s.addVersion(t, wire.Document(source.Data), in)
	if err != nil {
		return out, err
	}
	return versionOutput{t.view(v)}, nil
}

type versionsInput struct {
	templateRef
	Versions               []string `query:"LaunchTemplateVersion"`
	Filters                []filter `query:"Filter"`
	MinVersion, MaxVersion *int
	MaxResults, NextToken  *int
}

type versionsOutput struct {
	Versions  []version `xml:"launchTemplateVersionSet>item"`
	NextToken int       `xml:"nextToken,omitempty"`
}

// describeLaunchTemplateVersions returns the newest version first.
func (s *Service) describeLaunchTemplateVersions(in versionsInput) (out versionsOutput, _ error) {
	t, err := s.template(in.templateRef)
	if err != nil {
		return out, err
	}
	size, err := pageSize(in.MaxResults)
	if err != nil {
		return out, err
	}
	filters, err := compileFilters(in.Filters, "image-id", "is-default-version")
	if err != nil {
		return out, err
	}
	named := map[*version]bool{}
	for _, name := range in.Versions {
		v, err := t.version(name)
		if err != nil {
			return out, err
		}
		named[v] = true
	}
	for _, v := range slices.Backward(t.versions) {
		fields := map[string]string{"image-id": v.Data.Fields["ImageId"].Value, "is-default-version": strconv.FormatBool(v.Number == t.Default)}
		switch {
		case len(named) > 0 && !named[v], !filters.matches(fields, nil), in.NextToken != nil && v.Number > *in.NextToken,
			in.MinVersion != nil && v.Number < *in.MinVersion, in.MaxVersion != nil && v.Number > *in.MaxVersion:
		case len(out.Versions) == size:
			out.NextToken = v.Number
			return out, nil
		default:
			out.Versions = append(out.Versions, t.view(v))
		}
	}
	return out, nil
}

type deletedVersion struct {
	templateRef
	Number int    `xml:"versionNumber"`
	Code   string `xml:"responseError>code,omitempty"`
}

type deletedOutput struct {
	Deleted []deletedVersion `xml:"successfullyDeletedLaunchTemplateVersionSet>item"`
	Failed  []deletedVersion `xml:"unsuccessfullyDeletedLaunchTemplateVersionSet>item"`
}

func (s *Service) deleteLaunchTemplateVersions(in struct {
	templateRef
	Numbers []int `query:"LaunchTemplateVersion"`
}) (out deletedOutput, _ error) {
	t, err := s.template(in.templateRef)
	if err != nil {
		return out, err
	}
	for _, number := range in.Numbers {
		switch at := slices.IndexFunc(t.versions, func(v *version) bool { return v.Number == number }); {
		case at < 0:
			out.Failed = append(out.Failed, deletedVersion{t.templateRef, number, "launchTemplateVersionDoesNotExist"})
		case number == t.Default:
			out.Failed = append(out.Failed, deletedVersion{t.templateRef, number, "unexpectedError"})
		default:
			t.versions = slices.Delete(t.versions, at, at+1)
			out.Deleted = append(out.Deleted, deletedVersion{templateRef: t.templateRef, Number: number})
		}
	}
	t.Latest = t.versions[len(t.versions)-1].Number
	return out, nil
}
