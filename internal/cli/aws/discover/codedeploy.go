package discover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	codedeployapi "github.com/aws/aws-sdk-go-v2/service/codedeploy"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/aws/elb"
	"github.com/cutover/cutover/internal/cli/scaffold"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/internal/lib/parallel"
	"github.com/cutover/cutover/internal/platform/codedeploy"
)

type deploymentGroup struct {
	name config.CodeDeploy
	*codedeploy.Group
}

// codeDeployServices finds each service's deployment group, target groups and routes.
func (f *Finder) codeDeployServices(ctx context.Context, names []config.ECS, readTargetGroups func() (targetGroupsByName, error)) (found []scaffold.Service, skipped []scaffold.Skip, _ error) {
	if len(names) == 0 {
		return nil, nil, nil
	}
	var (
		groups       map[config.ECS][]deploymentGroup
		targetGroups targetGroupsByName
		listeners    []string
	)
	err := parallel.Do(
		func() (err error) { groups, err = f.deploymentGroups(ctx); return err },
		func() (err error) { targetGroups, err = readTargetGroups(); return err },
	)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range names {
		if why := whyIncomplete(groups[name], targetGroups); why != "" {
			skipped = append(skipped, scaffold.Skip{ECS: name, Code: scaffold.Incomplete, Reason: why})
			continue
		}
		group := groups[name][0]
		s := scaffold.Service{ECS: name, CodeDeploy: &group.name}
		for _, name := range group.TargetGroups {
			addTargetGroup(&s, targetGroups[name])
		}
		found, listeners = append(found, s), append(listeners, group.ProductionListener, group.TestListener)
	}
	rules, err := f.elb.RulesByListener(ctx, listeners)
	for i, s := range found {
		group, pair := groups[s.ECS][0], []string{s.TargetGroups[0].ARN, s.TargetGroups[1].ARN}
		for _, listener := range []string{group.ProductionListener, group.TestListener} {
			for _, arn := range elb.RoutesTo(pair, rules[listener]) {
				found[i].Routes = append(found[i].Routes, scaffold.Route{ARN: arn, Test: listener == group.TestListener})
			}
		}
	}
	return found, skipped, err
}

// whyIncomplete says why a service can't be deployed with its deployment groups, or returns "" if it can.
func whyIncomplete(groups []deploymentGroup, targetGroups targetGroupsByName) string {
	var names []string
	for _, g := range groups {
		names = append(names, g.name.Application+"/"+g.name.DeploymentGroup)
	}
	switch {
	case len(groups) == 0:
		return "no CodeDeploy deployment group deploys it; create one"
	case len(groups) > 1:
		return fmt.Sprintf("several deployment groups name it (%s); add it by hand, with the one that you use", strings.Join(names, ", "))
	case len(groups[0].TargetGroups) != 2:
		return fmt.Sprintf("deployment group %s has no pair of target groups; give it one", names[0])
	}
	for _, name := range groups[0].TargetGroups {
		if _, ok := targetGroups[name]; !ok {
			return fmt.Sprintf("deployment group %s names target group %s, which doesn't exist; correct one of them", names[0], name)
		}
	}
	return ""
}

// deploymentGroups returns all deployment groups, by the ECS service that they deploy. It reads every application, because an
// ECS service doesn't name its deployment group. Groups that deploy no ECS service are under the zero key.
func (f *Finder) deploymentGroups(ctx context.Context) (map[config.ECS][]deploymentGroup, error) {
	if f.codeDeployGroups != nil {
		return f.codeDeployGroups, nil
	}
	applications, err := awsapi.Collect(ctx, codedeployapi.NewListApplicationsPaginator(f.codeDeploy, &codedeployapi.ListApplicationsInput{}),
		func(page *codedeployapi.ListApplicationsOutput) []string { return page.Applications })
	if err != nil {
		return nil, awsapi.Wrap(err, "list the CodeDeploy applications")
	}
	perApplication := make([][]deploymentGroup, len(applications))
	err = parallel.Each(applications, concurrency, func(i int, application string) (err error) {
		perApplication[i], err = f.groupsOf(ctx, application)
		if err = awsapi.Wrap(err, "read the deployment groups of %s", application); errors.Is(err, fault.ErrNotFound) {
			return nil
		}
		return err
	})
	byService := map[config.ECS][]deploymentGroup{}
	for _, g := range slices.Concat(perApplication...) {
		service := config.ECS{Cluster: g.Cluster, Service: g.Service}
		byService[service] = append(byService[service], g)
	}
	if err == nil {
		f.codeDeployGroups = byService
	}
	return byService, err
}

var skipReasonByPlatform = map[types.ComputePlatform]string{
	types.ComputePlatformServer: "CodeDeploy deploys to EC2 instances, which cutover replaces by an instance refresh; bake the application into an AMI, and use the Auto Scaling group's entry in place of the deployment group",
	types.ComputePlatformLambda: "CodeDeploy deploys a Lambda function, which cutover can't; go on deploying it as you do",
}

// OtherDeploymentGroups returns a skip for each deployment group that deploys to EC2 or Lambda. It returns none if the caller
// may not read the groups.
func (f *Finder) OtherDeploymentGroups(ctx context.Context) (skipped []scaffold.Skip, _ error) {
	groups, err := f.deploymentGroups(ctx)
	if !okOrRefused(err) {
		return nil, err
	}
	for _, g := range groups[config.ECS{}] {
		if why := skipReasonByPlatform[g.ComputePlatform]; why != "" {
			skipped = append(skipped, scaffold.Skip{DeploymentGroup: g.name.Application + "/" + g.name.DeploymentGroup, Code: scaffold.Unsupported, Reason: why})
		}
	}
	return skipped, nil
}

func (f *Finder) groupsOf(ctx context.Context, application string) ([]deploymentGroup, error) {
	names, err := awsapi.Collect(ctx, codedeployapi.NewListDeploymentGroupsPaginator(f.codeDeploy, &codedeployapi.ListDeploymentGroupsInput{ApplicationName: &application}),
		func(page *codedeployapi.ListDeploymentGroupsOutput) []string { return page.DeploymentGroups })
	if err != nil {
		return nil, err
	}
	var groups []deploymentGroup
	for batch := range slices.Chunk(names, 100) {
		out, err := f.codeDeploy.BatchGetDeploymentGroups(ctx, &codedeployapi.BatchGetDeploymentGroupsInput{ApplicationName: &application, DeploymentGroupNames: batch})
		if err != nil {
			return nil, err
		}
		for _, info := range out.DeploymentGroupsInfo {
			groups = append(groups, deploymentGroup{config.CodeDeploy{Application: application, DeploymentGroup: aws.ToString(info.DeploymentGroupName)}, codedeploy.NewGroup(info)})
		}
	}
	return groups, nil
}
