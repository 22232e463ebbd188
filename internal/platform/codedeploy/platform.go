// Package codedeploy is the platform for ECS services that CodeDeploy deploys blue/green. It implements the interfaces that the
// reconciler, the recorder and the hook need.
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

// Platform calls CodeDeploy, and the ECS services and load balancers that CodeDeploy controls.
type Platform struct {
	api    *codedeploy.Client
	ecs    *ecs.Client
	elb    *elb.Client
	finder ecstasks.Finder
}

// New returns a platform that shares the finder's ECS and load balancer clients.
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
	// rollbackEvents are the events on which the group's own configuration rolls a deployment back.
	rollbackEvents []types.AutoRollbackEvent
	hasAlarms      bool
	// ComputePlatform is ECS, Server or Lambda.
	ComputePlatform types.ComputePlatform
}

// RollsBackOnFailure reports whether CodeDeploy rolls back a failed deployment that didn't itself ask for automatic rollback.
func (g *Group) RollsBackOnFailure() bool {
	return slices.Contains(g.rollbackEvents, types.AutoRollbackEventDeploymentFailure)
}

func (g *Group) deploys(name config.ECS) bool {
	return g != nil && g.Cluster == name.Cluster && g.Service == name.Service
}

// Group calls GetDeploymentGroup. It returns nil if the group or its application doesn't exist.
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

// groups reads deployment groups in batches, by application. A group that doesn't exist is nil in the result.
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

// NewGroup converts the SDK's description of a deployment group.
func NewGroup(info types.DeploymentGroupInfo) *Group {
	g := &Group{ComputePlatform: info.ComputePlatform, Role: aws.ToString(info.ServiceRoleArn)}
	for _, service := range info.EcsServices {
		// CodeDeploy returns the cluster and the service as they were given to it, as a name or as an ARN.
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
