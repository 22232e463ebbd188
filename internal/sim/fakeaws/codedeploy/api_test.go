package codedeploy_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy/types"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs/ecstest"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
)

func TestARevisionIsKeptUnderItsHash(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{})
	// This AppSpec has keys in mixed case, a quoted port, and an ARN with no revision number, which means the latest
	// revision.
	text := `{"version":1,"resources":[{"TargetService":{"type":"AWS::ECS::Service","properties":{"taskDefinition":"` +
		strings.TrimSuffix(s.v2, ":2") + `","loadBalancerInfo":{"containerName":"app","containerPort":"8080"}}}}]}`
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
	in := s.request("")
	in.Revision = &types.RevisionLocation{RevisionType: "String", String_: &types.RawString{Content: &text, Sha256: &hash}}
	s.runTo(s.create(in), "Succeeded")
	ecstest.Equal(t, "revisions", s.revisions(), "2: PRIMARY 2, DRAINING 1")

	revision := s.info(s.deploy(text)).Revision
	ecstest.Equal(t, "hash", *revision.AppSpecContent.Sha256, hash)
	ecstest.Equal(t, "content of a deployment's revision", revision.AppSpecContent.Content, nil)
	out, err := s.CodeDeploy.GetApplicationRevision(t.Context(), &codedeploy.GetApplicationRevisionInput{ApplicationName: &s.b.Application, Revision: revision})
	ecstest.Check(t, err)
	ecstest.Equal(t, "content", *out.Revision.AppSpecContent.Content, text)
}

func TestWrongDeploymentsAreRefused(t *testing.T) {
	type input = codedeploy.CreateDeploymentInput
	s := newScene(t, cloud.Facts{}, fixtures.Spec{})
	for code, spoil := range map[string]func(*input){
		"ApplicationDoesNotExistException":      func(in *input) { in.ApplicationName = new("nope") },
		"DeploymentGroupDoesNotExistException":  func(in *input) { in.DeploymentGroupName = new("nope") },
		"DeploymentConfigDoesNotExistException": func(in *input) { in.DeploymentConfigName = new("nope") },
		"DescriptionTooLongException":           func(in *input) { in.Description = new(strings.Repeat("x", 257)) },
		"RevisionRequiredException":             func(in *input) { in.Revision = nil },
		"InvalidRevisionException":              func(in *input) { in.Revision.AppSpecContent.Sha256 = new("00") },
		"InvalidAutoRollbackConfigException":    func(in *input) { in.AutoRollbackConfiguration = &types.AutoRollbackConfiguration{Enabled: true} },
	} {
		in := s.request(appSpec(s.v2))
		spoil(in)
		_, err := s.CodeDeploy.CreateDeployment(t.Context(), in)
		ecstest.Refused(t, err, code, "")
	}
	ecstest.Equal(t, "steps", len(s.Steps), 0)
}

func TestATargetAppearsOnceTheDeploymentStarts(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{})
	id := s.deploy(appSpec(s.v2))
	in := &codedeploy.ListDeploymentTargetsInput{DeploymentId: &id}
	_, err := s.CodeDeploy.ListDeploymentTargets(t.Context(), in)
	ecstest.Refused(t, err, "DeploymentNotStartedException", "")
	s.runTo(id, "Install Succeeded")
	list, err := s.CodeDeploy.ListDeploymentTargets(t.Context(), in)
	ecstest.Check(t, err)
	out, err := s.CodeDeploy.BatchGetDeploymentTargets(t.Context(), &codedeploy.BatchGetDeploymentTargetsInput{DeploymentId: &id, TargetIds: list.TargetIds})
	ecstest.Check(t, err)
	var got []string
	for _, set := range out.DeploymentTargets[0].EcsTarget.TaskSetsInfo {
		got = append(got, fmt.Sprint(set.TaskSetLabel, " ", *set.Identifer, " ", *set.TargetGroup.Name, " ", set.TrafficWeight, set.RunningCount)) //nolint:misspell // AWS spells it so.
	}
	sets := s.Service(s.b).TaskSets
	ecstest.Equal(t, "task sets", got, []string{"Blue " + *sets[1].Id + " api-a 100 1", "Green " + *sets[0].Id + " api-b 0 1"})
}

func TestWhatAGroupLacksIsThereAndEmpty(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{})
	out, err := s.CodeDeploy.GetDeploymentGroup(t.Context(), &codedeploy.GetDeploymentGroupInput{ApplicationName: &s.b.Application, DeploymentGroupName: s.request("").DeploymentGroupName})
	ecstest.Check(t, err)
	g := out.DeploymentGroupInfo
	ecstest.Equal(t, "alarms are on", g.AlarmConfiguration.Enabled, false)
	ecstest.Equal(t, "lists are missing", g.AlarmConfiguration.Alarms == nil || g.Ec2TagFilters == nil || g.OnPremisesInstanceTagFilters == nil || g.AutoScalingGroups == nil, false)
}

func TestDeploymentsAreListedInPages(t *testing.T) {
	for _, facts := range []cloud.Facts{{}, {OldestFirst: true}} {
		s := newScene(t, facts, fixtures.Spec{})
		var ids []string
		for range 7 {
			s.Advance(time.Hour)
			ids = append(ids, s.deploy(appSpec(s.v2)))
		}
		list := func(in codedeploy.ListDeploymentsInput) (got []string, pages int) {
			in.ApplicationName, in.DeploymentGroupName = &s.b.Application, &s.b.DeploymentGroup
			for p := codedeploy.NewListDeploymentsPaginator(s.CodeDeploy, &in); p.HasMorePages(); pages++ {
				page, err := p.NextPage(t.Context())
				ecstest.Check(t, err)
				got = append(got, page.Deployments...)
			}
			if !facts.OldestFirst {
				slices.Reverse(got)
			}
			return got, pages
		}
		got, pages := list(codedeploy.ListDeploymentsInput{})
		ecstest.Equal(t, "all", got, ids)
		ecstest.Equal(t, "pages", pages, 2)
		got, _ = list(codedeploy.ListDeploymentsInput{IncludeOnlyStatuses: []types.DeploymentStatus{"Created", "InProgress"}})
		ecstest.Equal(t, "active", got, ids[6:])
		got, _ = list(codedeploy.ListDeploymentsInput{CreateTimeRange: &types.TimeRange{Start: s.info(ids[2]).CreateTime, End: s.info(ids[3]).CreateTime}})
		ecstest.Equal(t, "in range", got, ids[2:4])

		_, err := s.CodeDeploy.ListDeployments(t.Context(), &codedeploy.ListDeploymentsInput{ApplicationName: &s.b.Application})
		ecstest.Refused(t, err, "DeploymentGroupNameRequiredException", "")
		batch, err := s.CodeDeploy.BatchGetDeployments(t.Context(), &codedeploy.BatchGetDeploymentsInput{DeploymentIds: append(ids, "d-UNKNOWN00")})
		ecstest.Check(t, err)
		ecstest.Equal(t, "batch", len(batch.DeploymentsInfo), 7)
		_, err = s.CodeDeploy.BatchGetDeployments(t.Context(), &codedeploy.BatchGetDeploymentsInput{DeploymentIds: slices.Repeat(ids[:1], 26)})
		ecstest.Refused(t, err, "BatchLimitExceededException", "")
	}
}

func (s *scene) group(name string) (*types.DeploymentGroupInfo, error) {
	out, err := s.CodeDeploy.GetDeploymentGroup(s.t.Context(), &codedeploy.GetDeploymentGroupInput{ApplicationName: &s.b.Application, DeploymentGroupName: &name})
	if err != nil {
		return nil, err
	}
	return out.DeploymentGroupInfo, nil
}

func TestAGroupIsUpdatedInPartAndDeletedWithItsHistory(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{RollbackOnFailure: true})
	arn := s.ARN("codedeploy", "deploymentgroup:shop/")
	_, err := s.CodeDeploy.TagResource(t.Context(), &codedeploy.TagResourceInput{ResourceArn: new(arn + "api"), Tags: []types.Tag{{Key: new("team"), Value: new("shop")}}})
	ecstest.Check(t, err)
	done := s.deploy(appSpec(s.v2))
	s.runTo(done, "Succeeded")
	running := s.deploy(appSpec(s.v2))
	_, err = s.CodeDeploy.UpdateDeploymentGroup(t.Context(), &codedeploy.UpdateDeploymentGroupInput{
		ApplicationName: &s.b.Application, CurrentDeploymentGroupName: new("api"), NewDeploymentGroupName: new("prod"),
		AlarmConfiguration: &types.AlarmConfiguration{Enabled: true, Alarms: []types.Alarm{{Name: new("errors")}}},
	})
	ecstest.Check(t, err)

	g, err := s.group("prod")
	ecstest.Check(t, err)
	tags, err := s.CodeDeploy.ListTagsForResource(t.Context(), &codedeploy.ListTagsForResourceInput{ResourceArn: new(arn + "prod")})
	ecstest.Check(t, err)
	ecstest.Equal(t, "group",
		[]string{*g.AlarmConfiguration.Alarms[0].Name, string(g.AutoRollbackConfiguration.Events[0]), *g.LastSuccessfulDeployment.DeploymentId, *g.LastAttemptedDeployment.DeploymentId, *tags.Tags[0].Key},
		[]string{"errors", "DEPLOYMENT_FAILURE", done, running, "team"})

	_, err = s.CodeDeploy.DeleteDeploymentGroup(t.Context(), &codedeploy.DeleteDeploymentGroupInput{ApplicationName: &s.b.Application, DeploymentGroupName: new("prod")})
	ecstest.Check(t, err)
	s.Advance(time.Hour)
	ecstest.Equal(t, "routes", s.routes(s.b.ListenerARN), "b")
	_, err = s.group("prod")
	ecstest.Refused(t, err, "DeploymentGroupDoesNotExistException", "")
	_, err = s.CodeDeploy.GetDeployment(t.Context(), &codedeploy.GetDeploymentInput{DeploymentId: &done})
	ecstest.Refused(t, err, "DeploymentDoesNotExistException", "")
}

func TestWrongGroupsAreRefused(t *testing.T) {
	type input = codedeploy.CreateDeploymentGroupInput
	s := newScene(t, cloud.Facts{}, fixtures.Spec{})
	for code, spoil := range map[string]func(*input){
		"ECSServiceMappingLimitExceededException":          func(*input) {},
		"DeploymentGroupAlreadyExistsException":            func(in *input) { in.DeploymentGroupName = new("api") },
		"InvalidRoleException":                             func(in *input) { in.ServiceRoleArn = new("deployer") },
		"InvalidDeploymentStyleException":                  func(in *input) { in.DeploymentStyle = nil },
		"InvalidBlueGreenDeploymentConfigurationException": func(in *input) { in.BlueGreenDeploymentConfiguration = nil },
		"InvalidLoadBalancerInfoException":                 func(in *input) { in.LoadBalancerInfo = nil },
		"InvalidECSServiceException":                       func(in *input) { in.EcsServices[0].ServiceName = new("nope") },
		"InvalidTargetGroupPairException":                  func(in *input) { in.LoadBalancerInfo.TargetGroupPairInfoList[0].TargetGroups[1].Name = new("nope") },
	} {
		like, err := s.group("api")
		ecstest.Check(t, err)
		in := &input{
			ApplicationName: like.ApplicationName, DeploymentGroupName: new("twin"), ServiceRoleArn: like.ServiceRoleArn, EcsServices: like.EcsServices,
			DeploymentStyle: like.DeploymentStyle, BlueGreenDeploymentConfiguration: like.BlueGreenDeploymentConfiguration, LoadBalancerInfo: like.LoadBalancerInfo,
		}
		spoil(in)
		_, err = s.CodeDeploy.CreateDeploymentGroup(t.Context(), in)
		ecstest.Refused(t, err, code, "")
	}
}
