// Package codedeploy is the platform of ECS services that CodeDeploy deploys blue/green. It gives
// the reconciler, the recorder and the hook what each asks for.
package codedeploy

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/aws/ecs"
	"github.com/cutover/cutover/internal/aws/elb"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/internal/lib/parallel"
	"github.com/cutover/cutover/internal/platform/ecstasks"
)

// Platform is CodeDeploy with the ECS and load balancers that it drives.
type Platform struct {
	api    *codedeploy.Client
	ecs    *ecs.Client
	elb    *elb.Client
	finder ecstasks.Finder
}

// New returns the platform.
func New(cfg aws.Config, finder ecstasks.Finder) *Platform {
	return &Platform{api: codedeploy.NewFromConfig(cfg), ecs: finder.ECS, elb: finder.ELB, finder: finder}
}

// Group is a deployment group.
type Group struct {
	Cluster, Service                 string
	TargetGroups                     []string
	ProductionListener, TestListener string
	// Role is the ARN of the service role that CodeDeploy deploys with.
	Role string
	// rollbackEvents are those on which the group itself rolls back.
	rollbackEvents []types.AutoRollbackEvent
	hasAlarms      bool
	// ComputePlatform is ECS, Server or Lambda.
	ComputePlatform types.ComputePlatform
}

// RollsBackOnFailure reports whether CodeDeploy rolls back a failed deployment that doesn't ask for that itself.
func (g *Group) RollsBackOnFailure() bool {
	return slices.Contains(g.rollbackEvents, types.AutoRollbackEventDeploymentFailure)
}

func (g *Group) deploys(name config.ECS) bool {
	return g != nil && g.Cluster == name.Cluster && g.Service == name.Service
}

// Group returns nil for one that doesn't exist.
func (p *Platform) Group(ctx context.Context, name *config.CodeDeploy) (*Group, error) {
	out, err := p.api.GetDeploymentGroup(ctx, &codedeploy.GetDeploymentGroupInput{ApplicationName: &name.Application, DeploymentGroupName: &name.DeploymentGroup})
	err = awsapi.Wrap(err, "get deployment group %s/%s", name.Application, name.DeploymentGroup)
	if errors.Is(err, fault.ErrNotFound) {
		return nil, nil
	}
	if err != nil || out.DeploymentGroupInfo == nil {
		return nil, err
	}
	return NewGroup(*out.DeploymentGroupInfo), nil
}

// groups leaves out those that don't exist.
func (p *Platform) groups(ctx context.Context, names []config.CodeDeploy) (map[config.CodeDeploy]*Group, error) {
	const limit = 100
	batches := parallel.Batches(names, limit, func(name config.CodeDeploy) string { return name.Application })
	return parallel.Gather(batches, func(batch []config.CodeDeploy) (map[config.CodeDeploy]*Group, error) {
		if len(batch) == 1 {
			g, err := p.Group(ctx, &batch[0])
			return map[config.CodeDeploy]*Group{batch[0]: g}, err
		}
		in := &codedeploy.BatchGetDeploymentGroupsInput{ApplicationName: &batch[0].Application}
		for _, name := range batch {
			in.DeploymentGroupNames = append(in.DeploymentGroupNames, name.DeploymentGroup)
		}
		out, err := p.api.BatchGetDeploymentGroups(ctx, in)
		if err != nil {
			return nil, awsapi.Wrap(err, "get the deployment groups of %s", *in.ApplicationName)
		}
		groups := map[config.CodeDeploy]*Group{}
		for _, info := range out.DeploymentGroupsInfo {
			groups[config.CodeDeploy{Application: *in.ApplicationName, DeploymentGroup: aws.ToString(info.DeploymentGroupName)}] = NewGroup(info)
		}
		return groups, nil
	})
}

func NewGroup(info types.DeploymentGroupInfo) *Group {
	g := &Group{ComputePlatform: info.ComputePlatform, Role: aws.ToString(info.ServiceRoleArn)}
	for _, service := range info.EcsServices {
		// The group keeps whichever it was given, a name or an ARN.
		g.Cluster, g.Service = path.Base(aws.ToString(service.ClusterName)), path.Base(aws.ToString(service.ServiceName))
	}
	if info.LoadBalancerInfo != nil {
		for _, pair := range info.LoadBalancerInfo.TargetGroupPairInfoList {
			for _, targetGroup := range pair.TargetGroups {
				g.TargetGroups = append(g.TargetGroups, aws.ToString(targetGroup.Name))
			}
			g.ProductionListener, g.TestListener = listener(pair.ProdTrafficRoute), listener(pair.TestTrafficRoute)
		}
	}
	if rollback := info.AutoRollbackConfiguration; rollback != nil && rollback.Enabled {
		g.rollbackEvents = rollback.Events
	}
	g.hasAlarms = info.AlarmConfiguration != nil && info.AlarmConfiguration.Enabled
	return g
}

func listener(route *types.TrafficRoute) string {
	if route == nil || len(route.ListenerArns) == 0 {
		return ""
	}
	return route.ListenerArns[0]
}
