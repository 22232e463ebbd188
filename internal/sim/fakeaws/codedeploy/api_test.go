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
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{})
	// This AppSpec has keys in mixed case, a quoted port, and an ARN with no revision number, which means the latest
	// revision.
	text := `{"version":1,"resources":[{"TargetService":{"type":"AWS::ECS::Service","properties":{"taskDefinition":"` +
		strings.TrimSuffix(f.v2, ":2") + `","loadBalancerInfo":{"containerName":"app","containerPort":"8080"}}}}]}`
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
	in := f.request("")
	in.Revision = &types.RevisionLocation{RevisionType: "String", String_: &types.RawString{Content: &text, Sha256: &hash}}
	f.runTo(f.create(in), "Succeeded")
	ecstest.Equal(t, "revisions", f.revisions(), "2: PRIMARY 2, DRAINING 1")

	revision := f.info(f.deploy(text)).Revision
	ecstest.Equal(t, "hash", *revision.AppSpecContent.Sha256, hash)
	ecstest.Equal(t, "content of a deployment's revision", revision.AppSpecContent.Content, nil)
	out, err := f.CodeDeploy.GetApplicationRevision(t.Context(), &codedeploy.GetApplicationRevisionInput{ApplicationName: &f.infra.Application, Revision: revision})
	ecstest.Check(t, err)
	ecstest.Equal(t, "content", *out.Revision.AppSpecContent.Content, text)
}

func TestWrongDeploymentsAreRefused(t *testing.T) {
	type input = codedeploy.CreateDeploymentInput
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{})
	for code, mutate := range map[string]func(*input){
		"ApplicationDoesNotExistException":      func(in *input) { in.ApplicationName = new("nope") },
		"DeploymentGroupDoesNotExistException":  func(in *input) { in.DeploymentGroupName = new("nope") },
		"DeploymentConfigDoesNotExistException": func(in *input) { in.DeploymentConfigName = new("nope") },
		"DescriptionTooLongException":           func(in *input) { in.Description = new(strings.Repeat("x", 257)) },
		"RevisionRequiredException":             func(in *input) { in.Revision = nil },
		"InvalidRevisionException":              func(in *input) { in.Revision.AppSpecContent.Sha256 = new("00") },
		"InvalidAutoRollbackConfigException":    func(in *input) { in.AutoRollbackConfiguration = &types.AutoRollbackConfiguration{Enabled: true} },
	} {
		in := f.request(appSpec(f.v2))
		mutate(in)
		_, err := f.CodeDeploy.CreateDeployment(t.Context(), in)
		ecstest.Refused(t, err, code, "")
	}
	ecstest.Equal(t, "steps", len(f.Steps), 0)
}

func TestATargetAppearsOnceTheDeploymentStarts(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{})
	id := f.deploy(appSpec(f.v2))
	in := &codedeploy.ListDeploymentTargetsInput{DeploymentId: &id}
	_, err := f.CodeDeploy.ListDeploymentTargets(t.Context(), in)
	ecstest.Refused(t, err, "DeploymentNotStartedException", "")
	f.runTo(id, "Install Succeeded")
	list, err := f.CodeDeploy.ListDeploymentTargets(t.Context(), in)
	ecstest.Check(t, err)
	out, err := f.CodeDeploy.BatchGetDeploymentTargets(t.Context(), &codedeploy.BatchGetDeploymentTargetsInput{DeploymentId: &id, TargetIds: list.TargetIds})
	ecstest.Check(t, err)
	var got []string
	for _, set := range out.DeploymentTargets[0].EcsTarget.TaskSetsInfo {
		got = append(got, fmt.Sprint(set.TaskSetLabel, " ", *set.Identifer, " ", *set.TargetGroup.Name, " ", set.TrafficWeight, set.RunningCount)) //nolint:misspell // AWS spells it so.
	}
	sets := f.Service(f.infra).TaskSets
	ecstest.Equal(t, "task sets", got, []string{"Blue " + *sets[1].Id + " api-a 100 1", "Green " + *sets[0].Id + " api-b 0 1"})
}

func TestWhatAGroupLacksIsThereAndEmpty(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{})
	out, err := f.CodeDeploy.GetDeploymentGroup(t.Context(), &codedeploy.GetDeploymentGroupInput{ApplicationName: &f.infra.Application, DeploymentGroupName: f.request("").DeploymentGroupName})
	ecstest.Check(t, err)
	g := out.DeploymentGroupInfo
	ecstest.Equal(t, "alarms are on", g.AlarmConfiguration.Enabled, false)
	ecstest.Equal(t, "lists are missing", g.AlarmConfiguration.Alarms == nil || g.Ec2TagFilters == nil || g.OnPremisesInstanceTagFilters == nil || g.AutoScalingGroups == nil, false)
}

func TestDeploymentsAreListedInPages(t *testing.T) {
	for _, facts := range []cloud.Facts{{}, {OldestFirst: true}} {
		f := newFixture(t, facts, fixtures.Spec{})
		var ids []string
		for range 7 {
			f.Advance(time.Hour)
			ids = append(ids, f.deploy(appSpec(f.v2)))
		}
		list := func(in codedeploy.ListDeploymentsInput) (got []string, pages int) {
			in.ApplicationName, in.DeploymentGroupName = &f.infra.Application, &f.infra.DeploymentGroup
			for p := codedeploy.NewListDeploymentsPaginator(f.CodeDeploy, &in); p.HasMorePages(); pages++ {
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
		got, _ = list(codedeploy.ListDeploymentsInput{CreateTimeRange: &types.TimeRange{Start: f.info(ids[2]).CreateTime, End: f.info(ids[3]).CreateTime}})
		ecstest.Equal(t, "in range", got, ids[2:4])

		_, err := f.CodeDeploy.ListDeployments(t.Context(), &codedeploy.ListDeploymentsInput{ApplicationName: &f.infra.Application})
		ecstest.Refused(t, err, "DeploymentGroupNameRequiredException", "")
		batch, err := f.CodeDeploy.BatchGetDeployments(t.Context(), &codedeploy.BatchGetDeploymentsInput{DeploymentIds: append(ids, "d-UNKNOWN00")})
		ecstest.Check(t, err)
		ecstest.Equal(t, "batch", len(batch.DeploymentsInfo), 7)
		_, err = f.CodeDeploy.BatchGetDeployments(t.Context(), &codedeploy.BatchGetDeploymentsInput{DeploymentIds: slices.Repeat(ids[:1], 26)})
		ecstest.Refused(t, err, "BatchLimitExceededException", "")
	}
}

func (f *fixture) group(name string) (*types.DeploymentGroupInfo, error) {
	out, err := f.CodeDeploy.GetDeploymentGroup(f.t.Context(), &codedeploy.GetDeploymentGroupInput{ApplicationName: &f.infra.Application, DeploymentGroupName: &name})
	if err != nil {
		return nil, err
	}
	return out.DeploymentGroupInfo, nil
}

func TestAGroupIsUpdatedInPartAndDeletedWithItsHistory(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{RollbackOnFailure: true})
	arn := f.ARN("codedeploy", "deploymentgroup:shop/")
	_, err := f.CodeDeploy.TagResource(t.Context(), &codedeploy.TagResourceInput{ResourceArn: new(arn + "api"), Tags: []types.Tag{{Key: new("team"), Value: new("shop")}}})
	ecstest.Check(t, err)
	done := f.deploy(appSpec(f.v2))
	f.runTo(done, "Succeeded")
	running := f.deploy(appSpec(f.v2))
	_, err = f.CodeDeploy.UpdateDeploymentGroup(t.Context(), &codedeploy.UpdateDeploymentGroupInput{
		ApplicationName: &f.infra.Application, CurrentDeploymentGroupName: new("api"), NewDeploymentGroupName: new("prod"),
		AlarmConfiguration: &types.AlarmConfiguration{Enabled: true, Alarms: []types.Alarm{{Name: new("errors")}}},
	})
	ecstest.Check(t, err)

	g, err := f.group("prod")
	ecstest.Check(t, err)
	tags, err := f.CodeDeploy.ListTagsForResource(t.Context(), &codedeploy.ListTagsForResourceInput{ResourceArn: new(arn + "prod")})
	ecstest.Check(t, err)
	ecstest.Equal(t, "group",
		[]string{*g.AlarmConfiguration.Alarms[0].Name, string(g.AutoRollbackConfiguration.Events[0]), *g.LastSuccessfulDeployment.DeploymentId, *g.LastAttemptedDeployment.DeploymentId, *tags.Tags[0].Key},
		[]string{"errors", "DEPLOYMENT_FAILURE", done, running, "team"})

	_, err = f.CodeDeploy.DeleteDeploymentGroup(t.Context(), &codedeploy.DeleteDeploymentGroupInput{ApplicationName: &f.infra.Application, DeploymentGroupName: new("prod")})
	ecstest.Check(t, err)
	f.Advance(time.Hour)
	ecstest.Equal(t, "routes", f.routes(f.infra.ListenerARN), "b")
	_, err = f.group("prod")
	ecstest.Refused(t, err, "DeploymentGroupDoesNotExistException", "")
	_, err = f.CodeDeploy.GetDeployment(t.Context(), &codedeploy.GetDeploymentInput{DeploymentId: &done})
	ecstest.Refused(t, err, "DeploymentDoesNotExistException", "")
}

func TestWrongGroupsAreRefused(t *testing.T) {
	type input = codedeploy.CreateDeploymentGroupInput
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{})
	for code, mutate := range map[string]func(*input){
		"ECSServiceMappingLimitExceededException":          func(*input) {},
		"DeploymentGroupAlreadyExistsException":            func(in *input) { in.DeploymentGroupName = new("api") },
		"InvalidRoleException":                             func(in *input) { in.ServiceRoleArn = new("deployer") },
		"InvalidDeploymentStyleException":                  func(in *input) { in.DeploymentStyle = nil },
		"InvalidBlueGreenDeploymentConfigurationException": func(in *input) { in.BlueGreenDeploymentConfiguration = nil },
		"InvalidLoadBalancerInfoException":                 func(in *input) { in.LoadBalancerInfo = nil },
		"InvalidECSServiceException":                       func(in *input) { in.EcsServices[0].ServiceName = new("nope") },
		"InvalidTargetGroupPairException":                  func(in *input) { in.LoadBalancerInfo.TargetGroupPairInfoList[0].TargetGroups[1].Name = new("nope") },
	} {
		existing, err := f.group("api")
		ecstest.Check(t, err)
		in := &input{
			ApplicationName: existing.ApplicationName, DeploymentGroupName: new("twin"), ServiceRoleArn: existing.ServiceRoleArn, EcsServices: existing.EcsServices,
			DeploymentStyle: existing.DeploymentStyle, BlueGreenDeploymentConfiguration: existing.BlueGreenDeploymentConfiguration, LoadBalancerInfo: existing.LoadBalancerInfo,
		}
		mutate(in)
		_, err = f.CodeDeploy.CreateDeploymentGroup(t.Context(), in)
		ecstest.Refused(t, err, code, "")
	}
}
