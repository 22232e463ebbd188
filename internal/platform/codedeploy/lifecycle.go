package codedeploy

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/hook"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/platform/ecstasks"
)

// Identify implements hook.Lifecycle.
func (p *Platform) Identify(ctx context.Context, deploymentID string) (hook.Deployment, error) {
	out, err := p.api.GetDeployment(ctx, &codedeploy.GetDeploymentInput{DeploymentId: &deploymentID})
	if err == nil && out.DeploymentInfo == nil {
		err = errors.New("the reply is empty")
	}
	if err != nil {
		return hook.Deployment{}, awsapi.Wrap(err, "get deployment %.40q", deploymentID)
	}
	info := *out.DeploymentInfo
	return hook.Deployment{
		Group:    config.CodeDeploy{Application: aws.ToString(info.ApplicationName), DeploymentGroup: aws.ToString(info.DeploymentGroupName)},
		Rollback: isRollback(info),
	}, nil
}

// Answer implements hook.Lifecycle.
func (p *Platform) Answer(ctx context.Context, call trigger.HookCall, passed bool) error {
	status := types.LifecycleEventStatusFailed
	if passed {
		status = types.LifecycleEventStatusSucceeded
	}
	_, err := p.api.PutLifecycleEventHookExecutionStatus(ctx, &codedeploy.PutLifecycleEventHookExecutionStatusInput{
		DeploymentId: &call.DeploymentID, LifecycleEventHookExecutionId: &call.ExecutionID, Status: status,
	})
	// A retry of this invocation may have answered already, or the deployment may have been stopped.
	return ignoreConflict(awsapi.Wrap(err, "report %s for deployment %.40q", status, call.DeploymentID))
}

// NewTasks implements hook.TaskFinder.
func (p *Platform) NewTasks(ctx context.Context, c config.Service, via config.CheckVia, deploymentID string) (hook.Tasks, error) {
	service, err := p.ecs.RequireService(ctx, c.ECS)
	if err != nil {
		return hook.Tasks{}, err
	}
	set, ok := service.TaskSet(deploymentID)
	if !ok {
		return hook.Tasks{}, fmt.Errorf("service %s has no task set for deployment %s", c.ECS.Service, deploymentID)
	}
	entry := ecstasks.Entry{LoadBalancer: set.LoadBalancer}
	if via == config.ViaTestListener {
		g, err := p.Group(ctx, c.CodeDeploy)
		if err != nil {
			return hook.Tasks{}, err
		}
		if g != nil {
			entry.TestListener = g.TestListener
		}
	}
	return p.finder.Find(ctx, ecstasks.Deployment{Name: c.ECS, Set: set, Entries: []ecstasks.Entry{entry}, Grace: service.GracePeriod})
}
