package server

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
)

// A deployment has a canary and a bake, so that there is something to watch and time to roll back.
const (
	canary        = "Canary25Percent1Minute"
	canaryPercent = 25
	canaryMinutes = 1
	bake          = 2 * time.Minute
)

const codeDeployPolicy = `{"Version": "2012-10-17", "Statement": [{
	"Effect": "Allow", "Resource": "*",
	"Action": ["ecs:*", "elasticloadbalancing:*", "cloudwatch:DescribeAlarms", "iam:PassRole", "lambda:InvokeFunction"]
}]}`

func (p *Server) createCanary(ctx context.Context) error {
	_, err := codedeploy.NewFromConfig(p.box.User).CreateDeploymentConfig(ctx, &codedeploy.CreateDeploymentConfigInput{
		DeploymentConfigName: new(canary), ComputePlatform: types.ComputePlatformEcs,
		TrafficRoutingConfig: &types.TrafficRoutingConfig{
			Type:            types.TrafficRoutingTypeTimeBasedCanary,
			TimeBasedCanary: &types.TimeBasedCanary{CanaryPercentage: canaryPercent, CanaryInterval: canaryMinutes},
		},
	})
	return err
}

// createWithCodeDeploy builds a service that has a deployment group.
func (p *Server) createWithCodeDeploy(ctx context.Context, service *Service, spec fixtures.Spec) (*fixtures.Infrastructure, error) {
	group := service.config.CodeDeploy
	service.DeployedBy = "CodeDeploy"
	spec.Application, spec.DeploymentGroup = group.Application, group.DeploymentGroup
	spec.DeploymentConfig, spec.TerminationWait, spec.RollbackOnFailure = canary, bake, true
	built, err := fixtures.Create(ctx, p.box.User, spec)
	if err == nil {
		err = p.box.PutRole(built.CodeDeployRole(), codeDeployPolicy)
	}
	return built, err
}

// moveToFreePort lets the probe reach a listener by its load balancer's name and its port, where every
// load balancer has the same address.
func (p *Server) moveToFreePort(ctx context.Context, listenerARN string) (err error) {
	// Another program may take the port between the look and the move.
	for range 10 {
		var probe net.Listener
		if probe, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			break
		}
		port := int32(probe.Addr().(*net.TCPAddr).Port)
		_ = probe.Close() // nothing was written to it
		if _, err = elb.NewFromConfig(p.box.User).ModifyListener(ctx, &elb.ModifyListenerInput{ListenerArn: &listenerARN, Port: &port}); err != nil {
			break
		}
		if _, err = p.box.ListenerURL(listenerARN); err == nil {
			return nil
		}
	}
	return fmt.Errorf("find a port for the test listener: %w", err)
}
