package codedeploy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

type application struct {
	ID             string     `json:"applicationId"`
	Name           string     `json:"applicationName"`
	Platform       string     `json:"computePlatform"`
	CreateTime     wire.Epoch `json:"createTime"`
	LinkedToGitHub bool       `json:"linkedToGitHub"`

	arn    string
	groups []*group
	// revisions is keyed by the SHA-256 of the AppSpec.
	revisions map[string]*storedRevision
}

type applicationInput struct {
	ApplicationName, ComputePlatform string
	Tags                             []tag
}

func (s *Service) application(name string) (*application, error) {
	if err := checkName("Application", name); err != nil {
		return nil, err
	}
	if app := s.applications[name]; app != nil {
		return app, nil
	}
	return nil, wire.Errorf("ApplicationDoesNotExistException", "No application found for name: %s", name)
}

type createApplicationOutput struct {
	ID string `json:"applicationId"`
}

func (s *Service) createApplication(in applicationInput) (out createApplicationOutput, _ error) {
	if err := checkName("Application", in.ApplicationName); err != nil {
		return out, err
	}
	if s.applications[in.ApplicationName] != nil {
		return out, wire.Errorf("ApplicationAlreadyExistsException", "Application %s already exists.", in.ApplicationName)
	}
	platform := cmp.Or(in.ComputePlatform, "Server")
	if !slices.Contains([]string{ecsPlatform, "Lambda", "Server"}, platform) {
		return out, wire.Errorf("InvalidComputePlatformException", "The compute platform must be Server, Lambda or ECS, not %s.", platform)
	}
	tags, err := withTags(nil, in.Tags)
	if err != nil {
		return out, err
	}
	app := &application{
		ID: s.cloud.UUID(), Name: in.ApplicationName, Platform: platform, CreateTime: s.now(),
		arn: s.cloud.ARN("codedeploy", "application:"+in.ApplicationName), revisions: map[string]*storedRevision{},
	}
	s.applications[app.Name], s.tags[app.arn] = app, tags
	return createApplicationOutput{app.ID}, nil
}

type getApplicationOutput struct {
	Application *application `json:"application"`
}

func (s *Service) getApplication(in applicationInput) (getApplicationOutput, error) {
	app, err := s.application(in.ApplicationName)
	return getApplicationOutput{app}, err
}

type listApplicationsOutput struct {
	Names     []string `json:"applications"`
	NextToken string   `json:"nextToken,omitempty"`
}

func (s *Service) listApplications(in struct{ NextToken string }) (out listApplicationsOutput, err error) {
	out.Names, out.NextToken, err = pageOfNames(slices.Sorted(maps.Keys(s.applications)), in.NextToken)
	return out, err
}

// pageOfNames returns one page of the names. A token is the first name on its page.
func pageOfNames(all []string, token string) (names []string, next string, _ error) {
	if token != "" {
		i := slices.Index(all, token)
		if i < 0 {
			return nil, "", wire.Errorf("InvalidNextTokenException", "The next token is not valid.")
		}
		all = all[i:]
	}
	if len(all) > pageSize {
		all, next = all[:pageSize], all[pageSize]
	}
	return append([]string{}, all...), next, nil
}

// deleteApplication succeeds even if there is no such application, as on AWS.
func (s *Service) deleteApplication(in applicationInput) (out struct{}, _ error) {
	if app := s.applications[in.ApplicationName]; app != nil {
		for _, g := range slices.Clone(app.groups) {
			s.removeGroup(g)
		}
		delete(s.applications, app.Name)
		delete(s.tags, app.arn)
	}
	return out, checkName("Application", in.ApplicationName)
}
