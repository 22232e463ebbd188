package codedeploy

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

type groupInput struct {
	groupSettings
	ApplicationName, DeploymentGroupName               string
	CurrentDeploymentGroupName, NewDeploymentGroupName string
	DeploymentGroupNames                               []string
	Tags                                               []tag
}

func (app *application) group(name string) *group {
	if i := slices.IndexFunc(app.groups, func(g *group) bool { return g.Name == name }); i >= 0 {
		return app.groups[i]
	}
	return nil
}

func (s *Service) group(applicationName, name string) (*group, error) {
	app, err := s.application(applicationName)
	if err = cmp.Or(err, checkName("DeploymentGroup", name)); err != nil {
		return nil, err
	}
	if g := app.group(name); g != nil {
		return g, nil
	}
	return nil, wire.Errorf("DeploymentGroupDoesNotExistException", "No Deployment Group found for name: %s", name)
}

func (app *application) checkNewGroupName(name string) error {
	if app.group(name) != nil {
		return wire.Errorf("DeploymentGroupAlreadyExistsException", "Deployment group %s already exists in application %s.", name, app.Name)
	}
	return checkName("DeploymentGroup", name)
}

type createGroupOutput struct {
	ID string `json:"deploymentGroupId"`
}

func (s *Service) createGroup(in groupInput) (out createGroupOutput, _ error) {
	app, err := s.application(in.ApplicationName)
	if err != nil {
		return out, err
	}
	if app.Platform != ecsPlatform {
		return out, notECSError(app.Platform)
	}
	tags, err := withTags(nil, in.Tags)
	if err = cmp.Or(err, app.checkNewGroupName(in.DeploymentGroupName)); err != nil {
		return out, err
	}
	g := &group{
		ID: s.cloud.UUID(), Name: in.DeploymentGroupName, ApplicationName: app.Name, Platform: ecsPlatform, app: app,
		groupSettings: groupSettings{
			Alarms:     new(json.RawMessage(`{"enabled": false, "ignorePollAlarmFailure": false, "alarms": []}`)),
			ConfigName: allAtOnceConfig, Triggers: new(json.RawMessage(`[]`)), OutdatedInstances: "UPDATE", TerminationHook: new(false),
		},
	}
	if err := s.configure(g, in.groupSettings); err != nil {
		return out, err
	}
	app.groups, s.tags[s.groupARN(g)] = append(app.groups, g), tags
	return createGroupOutput{g.ID}, nil
}

func (s *Service) updateGroup(in groupInput) (out struct{}, _ error) {
	g, err := s.group(in.ApplicationName, in.CurrentDeploymentGroupName)
	if err != nil {
		return out, err
	}
	name := cmp.Or(in.NewDeploymentGroupName, g.Name)
	if name != g.Name {
		if err := g.app.checkNewGroupName(name); err != nil {
			return out, err
		}
	}
	if err := s.configure(g, in.groupSettings); err != nil {
		return out, err
	}
	tags := s.tags[s.groupARN(g)]
	delete(s.tags, s.groupARN(g))
	g.Name = name
	s.tags[s.groupARN(g)] = tags
	return out, nil
}

// deleteGroup succeeds even if there is no such deployment group, as on AWS.
func (s *Service) deleteGroup(in groupInput) (out struct{}, _ error) {
	if g, err := s.group(in.ApplicationName, in.DeploymentGroupName); err == nil {
		s.removeGroup(g)
	}
	return out, cmp.Or(checkName("Application", in.ApplicationName), checkName("DeploymentGroup", in.DeploymentGroupName))
}

// removeGroup deletes a group and its deployments. An active deployment stops, with no rollback.
func (s *Service) removeGroup(g *group) {
	if d := g.active(); d != nil {
		d.abort(stopped, &errorInformation{"MANUAL_STOP", "The deployment group was deleted."}, false)
	}
	s.deployments = slices.DeleteFunc(s.deployments, func(d *deployment) bool {
		if d.group == g {
			delete(s.byID, d.ID)
		}
		return d.group == g
	})
	g.app.groups = slices.DeleteFunc(g.app.groups, func(other *group) bool { return other == g })
	delete(s.tags, s.groupARN(g))
}

type groupView struct {
	*group
	LastAttempted  *lastDeployment `json:"lastAttemptedDeployment,omitempty"`
	LastSuccessful *lastDeployment `json:"lastSuccessfulDeployment,omitempty"`
	TargetRevision *revision       `json:"targetRevision,omitempty"`
	// These lists are for the EC2 platform. On the other platforms, GetDeploymentGroup returns them empty.
	EC2Tags        [0]string `json:"ec2TagFilters"`
	OnPremisesTags [0]string `json:"onPremisesInstanceTagFilters"`
	ScalingGroups  [0]string `json:"autoScalingGroups"`
}

type lastDeployment struct {
	ID         string     `json:"deploymentId"`
	Status     string     `json:"status"`
	CreateTime wire.Epoch `json:"createTime"`
	EndTime    wire.Epoch `json:"endTime,omitzero"`
}

func (g *group) view() groupView {
	view := groupView{group: g}
	if d := g.lastAttempted; d != nil {
		view.LastAttempted = &lastDeployment{d.ID, d.Status, d.CreateTime, d.CompleteTime}
	}
	if d := g.lastSuccessful; d != nil {
		view.LastSuccessful, view.TargetRevision = &lastDeployment{d.ID, d.Status, d.CreateTime, d.CompleteTime}, &d.Revision
	}
	return view
}

type getGroupOutput struct {
	Group groupView `json:"deploymentGroupInfo"`
}

func (s *Service) getGroup(in groupInput) (getGroupOutput, error) {
	g, err := s.group(in.ApplicationName, in.DeploymentGroupName)
	if err != nil {
		return getGroupOutput{}, err
	}
	return getGroupOutput{g.view()}, nil
}

type batchGetGroupsOutput struct {
	Groups []groupView `json:"deploymentGroupsInfo"`
}

func (s *Service) batchGetGroups(in groupInput) (batchGetGroupsOutput, error) {
	out := batchGetGroupsOutput{[]groupView{}}
	app, err := s.application(in.ApplicationName)
	if err = cmp.Or(err, checkBatch(len(in.DeploymentGroupNames), 100)); err != nil {
		return out, err
	}
	for _, name := range in.DeploymentGroupNames {
		if g := app.group(name); g != nil {
			out.Groups = append(out.Groups, g.view())
		}
	}
	return out, nil
}

type listGroupsOutput struct {
	ApplicationName string   `json:"applicationName"`
	Names           []string `json:"deploymentGroups"`
	NextToken       string   `json:"nextToken,omitempty"`
}

func (s *Service) listGroups(in struct{ ApplicationName, NextToken string }) (listGroupsOutput, error) {
	out := listGroupsOutput{ApplicationName: in.ApplicationName}
	app, err := s.application(in.ApplicationName)
	if err != nil {
		return out, err
	}
	for _, g := range app.groups {
		out.Names = append(out.Names, g.Name)
	}
	out.Names, out.NextToken, err = pageOfNames(out.Names, in.NextToken)
	return out, err
}
