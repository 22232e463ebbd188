package collect

import (
	"path"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/cli/doctor"
)

var unfinished = []types.DeploymentStatus{
	types.DeploymentStatusCreated, types.DeploymentStatusQueued, types.DeploymentStatusInProgress, types.DeploymentStatusBaking, types.DeploymentStatusReady,
}

func (s *survey) readDeploymentGroup(service *doctor.Service) {
	if service.CodeDeploy == nil {
		return
	}
	name := service.Config.CodeDeploy
	api := codedeploy.NewFromConfig(s.aws)
	out, err := api.GetDeploymentGroup(s.ctx, &codedeploy.GetDeploymentGroupInput{ApplicationName: &name.Application, DeploymentGroupName: &name.DeploymentGroup})
	if missing(err) {
		return
	}
	if err != nil || out.DeploymentGroupInfo == nil {
		service.CodeDeploy.Group = reading[*doctor.DeploymentGroup](nil, "codedeploy:GetDeploymentGroup", err)
		return
	}
	service.CodeDeploy.Group.Value = deploymentGroup(*out.DeploymentGroupInfo)

	deploying := false
	in := &codedeploy.ListDeploymentsInput{ApplicationName: &name.Application, DeploymentGroupName: &name.DeploymentGroup, IncludeOnlyStatuses: unfinished}
	err = awsapi.EachPage(s.ctx, codedeploy.NewListDeploymentsPaginator(api, in), func(page *codedeploy.ListDeploymentsOutput) {
		deploying = deploying || len(page.Deployments) > 0
	})
	service.CodeDeploy.Deploying = reading(deploying, "codedeploy:ListDeployments", err)
}

func deploymentGroup(info types.DeploymentGroupInfo) *doctor.DeploymentGroup {
	g := &doctor.DeploymentGroup{ComputePlatform: string(info.ComputePlatform), Role: aws.ToString(info.ServiceRoleArn)}
	for _, service := range info.EcsServices {
		// The group keeps whichever it was given, a name or an ARN.
		g.Cluster, g.Service = path.Base(aws.ToString(service.ClusterName)), path.Base(aws.ToString(service.ServiceName))
	}
	listener := func(route *types.TrafficRoute) string {
		if route == nil || len(route.ListenerArns) == 0 {
			return ""
		}
		return route.ListenerArns[0]
	}
	if info.LoadBalancerInfo != nil {
		for _, pair := range info.LoadBalancerInfo.TargetGroupPairInfoList {
			for _, target := range pair.TargetGroups {
				g.Pair = append(g.Pair, aws.ToString(target.Name))
			}
			g.ProductionListener, g.TestListener = listener(pair.ProdTrafficRoute), listener(pair.TestTrafficRoute)
		}
	}
	if rollback := info.AutoRollbackConfiguration; rollback != nil {
		g.RollsBackOnFailure = rollback.Enabled && slices.Contains(rollback.Events, types.AutoRollbackEventDeploymentFailure)
	}
	return g
}
