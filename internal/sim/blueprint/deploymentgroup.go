package blueprint

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy/types"
)

func (b *Built) ensureDeploymentGroup(ctx context.Context) error {
	if b.Strategy != "" {
		return nil
	}
	client := codedeploy.NewFromConfig(b.cfg)
	_, err := client.CreateApplication(ctx, &codedeploy.CreateApplicationInput{ApplicationName: &b.Application, ComputePlatform: types.ComputePlatformEcs})
	if _, exists := errors.AsType[*types.ApplicationAlreadyExistsException](err); err != nil && !exists {
		return err
	}
	_, err = client.CreateDeploymentGroup(ctx, b.deploymentGroup())
	// A group that this Built did not make belongs to another service.
	if _, exists := errors.AsType[*types.DeploymentGroupAlreadyExistsException](err); err != nil && (!exists || !b.madeGroup) {
		return err
	}
	b.madeGroup = true
	return nil
}

func (b *Built) deploymentGroup() *codedeploy.CreateDeploymentGroupInput {
	pair := types.TargetGroupPairInfo{
		TargetGroups:     []types.TargetGroupInfo{{Name: &b.A.Name}, {Name: &b.B.Name}},
		ProdTrafficRoute: &types.TrafficRoute{ListenerArns: []string{b.ListenerARN}},
	}
	if b.TestListenerARN != "" {
		pair.TestTrafficRoute = &types.TrafficRoute{ListenerArns: []string{b.TestListenerARN}}
	}
	in := &codedeploy.CreateDeploymentGroupInput{
		ApplicationName: &b.Application, DeploymentGroupName: &b.DeploymentGroup, DeploymentConfigName: &b.DeploymentConfig,
		ServiceRoleArn:   b.role(b.CodeDeployRole()),
		EcsServices:      []types.ECSService{{ClusterName: &b.Cluster, ServiceName: &b.Service}},
		LoadBalancerInfo: &types.LoadBalancerInfo{TargetGroupPairInfoList: []types.TargetGroupPairInfo{pair}},
		DeploymentStyle:  &types.DeploymentStyle{DeploymentType: types.DeploymentTypeBlueGreen, DeploymentOption: types.DeploymentOptionWithTrafficControl},
		BlueGreenDeploymentConfiguration: &types.BlueGreenDeploymentConfiguration{
			DeploymentReadyOption: &types.DeploymentReadyOption{ActionOnTimeout: types.DeploymentReadyActionContinueDeployment},
			TerminateBlueInstancesOnDeploymentSuccess: &types.BlueInstanceTerminationOption{
				Action: types.InstanceActionTerminate, TerminationWaitTimeInMinutes: int32(b.TerminationWait / time.Minute),
			},
		},
	}
	if b.RollbackOnFailure {
		in.AutoRollbackConfiguration = &types.AutoRollbackConfiguration{Enabled: true, Events: []types.AutoRollbackEvent{types.AutoRollbackEventDeploymentFailure}}
	}
	return in
}
