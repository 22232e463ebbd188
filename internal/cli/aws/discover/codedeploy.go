package discover

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/cli/scaffold"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/internal/lib/parallel"
)

type deploymentGroup struct {
	name             config.CodeDeploy
	service          config.ECS
	platform         types.ComputePlatform
	targetGroups     []string
	production, test []string
}

// codeDeployServices finds each service's deployment group, target groups and routes.
func (f *Finder) codeDeployServices(ctx context.Context, names []config.ECS, readTargetGroups func() (map[string]targetGroup, error)) (found []scaffold.Service, skipped []scaffold.Skip, _ error) {
	if len(names) == 0 {
		return nil, nil, nil
	}
	var (
		groups       map[config.ECS][]deploymentGroup
		targetGroups map[string]targetGroup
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
		if why := lack(groups[name], targetGroups); why != "" {
			skipped = append(skipped, scaffold.Skip{ECS: name, Code: scaffold.Incomplete, Reason: why})
			continue
		}
		group := groups[name][0]
		s := scaffold.Service{ECS: name, CodeDeploy: &group.name}
		for _, name := range group.targetGroups {
			s.TargetGroups, s.Placement.VPC = append(s.TargetGroups, targetGroups[name].TargetGroup), targetGroups[name].vpc
		}
		found, listeners = append(found, s), slices.Concat(listeners, group.production, group.test)
	}
	routes, err := parallel.Gather(slices.Compact(slices.Sorted(slices.Values(listeners))), func(arn string) (map[string][]route, error) {
		routes, err := f.routes(ctx, arn)
		return map[string][]route{arn: routes}, err
	})
	for i, s := range found {
		group := groups[s.ECS][0]
		for _, listener := range slices.Concat(group.production, group.test) {
			for _, r := range routes[listener] {
				if r.leadsTo(s.TargetGroups) {
					found[i].Routes = append(found[i].Routes, scaffold.Route{ARN: r.arn, Test: slices.Contains(group.test, listener)})
				}
			}
		}
	}
	return found, skipped, err
}

// lack says why a service's deployment groups give no way to deploy it.
func lack(groups []deploymentGroup, targetGroups map[string]targetGroup) string {
	var names []string
	for _, g := range groups {
		names = append(names, g.name.Application+"/"+g.name.DeploymentGroup)
	}
	switch {
	case len(groups) == 0:
		return "no CodeDeploy deployment group deploys it; create one"
	case len(groups) > 1:
		return fmt.Sprintf("several deployment groups name it (%s); add it by hand, with the one that you use", strings.Join(names, ", "))
	case len(groups[0].targetGroups) != 2:
		return fmt.Sprintf("deployment group %s has no pair of target groups; give it one", names[0])
	}
	for _, name := range groups[0].targetGroups {
		if _, ok := targetGroups[name]; !ok {
			return fmt.Sprintf("deployment group %s names target group %s, which doesn't exist; correct one of them", names[0], name)
		}
	}
	return ""
}

// deploymentGroups reads every application, as an ECS service doesn't say which group deploys it.
// Those of no ECS service are under the zero key.
func (f *Finder) deploymentGroups(ctx context.Context) (map[config.ECS][]deploymentGroup, error) {
	if f.codeDeployGroups != nil {
		return f.codeDeployGroups, nil
	}
	applications, err := awsapi.Collect(ctx, codedeploy.NewListApplicationsPaginator(f.codeDeploy, &codedeploy.ListApplicationsInput{}),
		func(page *codedeploy.ListApplicationsOutput) []string { return page.Applications })
	if err != nil {
		return nil, awsapi.Wrap(err, "list the CodeDeploy applications")
	}
	each := make([][]deploymentGroup, len(applications))
	err = parallel.Each(applications, atOnce, func(i int, application string) (err error) {
		each[i], err = f.groupsOf(ctx, application)
		if err = awsapi.Wrap(err, "read the deployment groups of %s", application); errors.Is(err, fault.ErrNotFound) {
			return nil
		}
		return err
	})
	byService := map[config.ECS][]deploymentGroup{}
	for _, g := range slices.Concat(each...) {
		byService[g.service] = append(byService[g.service], g)
	}
	if err == nil {
		f.codeDeployGroups = byService
	}
	return byService, err
}

var notForECS = map[types.ComputePlatform]string{
	types.ComputePlatformServer: "CodeDeploy deploys to EC2 instances, which cutover replaces by an instance refresh; bake the application into an AMI, and use the Auto Scaling group's entry in place of the deployment group",
	types.ComputePlatformLambda: "CodeDeploy deploys a Lambda function, which cutover can't; go on deploying it as you do",
}

// OtherDeploymentGroups names those for EC2 and Lambda, unless the caller may not read them.
func (f *Finder) OtherDeploymentGroups(ctx context.Context) (skipped []scaffold.Skip, _ error) {
	groups, err := f.deploymentGroups(ctx)
	if !dispensable(err) {
		return nil, err
	}
	for _, g := range groups[config.ECS{}] {
		if why := notForECS[g.platform]; why != "" {
			skipped = append(skipped, scaffold.Skip{DeploymentGroup: g.name.Application + "/" + g.name.DeploymentGroup, Code: scaffold.Unsupported, Reason: why})
		}
	}
	return skipped, nil
}

func (f *Finder) groupsOf(ctx context.Context, application string) ([]deploymentGroup, error) {
	names, err := awsapi.Collect(ctx, codedeploy.NewListDeploymentGroupsPaginator(f.codeDeploy, &codedeploy.ListDeploymentGroupsInput{ApplicationName: &application}),
		func(page *codedeploy.ListDeploymentGroupsOutput) []string { return page.DeploymentGroups })
	if err != nil {
		return nil, err
	}
	var groups []deploymentGroup
	for batch := range slices.Chunk(names, 100) {
		out, err := f.codeDeploy.BatchGetDeploymentGroups(ctx, &codedeploy.BatchGetDeploymentGroupsInput{ApplicationName: &application, DeploymentGroupNames: batch})
		if err != nil {
			return nil, err
		}
		for _, info := range out.DeploymentGroupsInfo {
			groups = append(groups, newDeploymentGroup(application, info))
		}
	}
	return groups, nil
}

func newDeploymentGroup(application string, info types.DeploymentGroupInfo) deploymentGroup {
	g := deploymentGroup{
		name:     config.CodeDeploy{Application: application, DeploymentGroup: aws.ToString(info.DeploymentGroupName)},
		platform: info.ComputePlatform,
	}
	if len(info.EcsServices) > 0 {
		// The group keeps whichever it was given, a name or an ARN.
		service := info.EcsServices[0]
		g.service = config.ECS{Cluster: path.Base(aws.ToString(service.ClusterName)), Service: path.Base(aws.ToString(service.ServiceName))}
	}
	if info.LoadBalancerInfo == nil {
		return g
	}
	for _, pair := range info.LoadBalancerInfo.TargetGroupPairInfoList {
		for _, group := range pair.TargetGroups {
			g.targetGroups = append(g.targetGroups, aws.ToString(group.Name))
		}
		if pair.ProdTrafficRoute != nil {
			g.production = pair.ProdTrafficRoute.ListenerArns
		}
		if pair.TestTrafficRoute != nil {
			g.test = pair.TestTrafficRoute.ListenerArns
		}
	}
	return g
}
