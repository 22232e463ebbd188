package acceptance

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/cutover/cutover/internal/aws/awsapi"
)

// cleanUp removes everything that the trial created. It stops at the first failure, because another terraform destroy
// would need the stack.
func (r *run) cleanUp(ctx context.Context) error {
	for _, s := range []step{
		{"destroy the example", r.destroyExample},
		{"remove the stack", func(ctx context.Context) error { return r.Steps.RemoveStack(ctx, r.configPath) }},
		{"delete the table", r.deleteTable},
	} {
		if err := r.runStep(ctx, s); err != nil {
			return fmt.Errorf(`%w
What is left still costs money. Finish by hand, in this order:
  aws ecs delete-service --cluster shop --service api-breaker --force
  terraform -chdir=%s destroy
  make destroy CUTOVER_CONFIG=%s
  aws dynamodb update-table --table-name %s --no-deletion-protection-enabled
  aws dynamodb delete-table --table-name %[4]s
and deregister the task definitions of family %[5]s`, err, r.module, r.configPath, r.name, service)
		}
	}
	return os.RemoveAll(r.Folder)
}

func (r *run) destroyExample(ctx context.Context) error {
	if !r.applied {
		return nil
	}
	// terraform destroy may succeed even if the deployments could not be stopped, so an error here is only printed.
	if err := r.waitUntil(ctx, "no deployment runs", r.stopDeployments); err != nil {
		fmt.Fprintln(r.Progress, "stop the deployments:", err)
	}
	if err := r.deleteBreakerService(ctx); err != nil {
		return err
	}
	if err := r.Steps.Terraform(ctx, r.module, "destroy", "-auto-approve", "-input=false"); err != nil {
		return err
	}
	// Every active revision belongs to the trial, because the family had none when the trial began.
	revisions, err := r.revisions(ctx)
	for _, arn := range revisions {
		_, failure := r.ecs.DeregisterTaskDefinition(ctx, &ecs.DeregisterTaskDefinitionInput{TaskDefinition: &arn})
		err = errors.Join(err, failure)
	}
	return err
}

func (r *run) stopDeployments(ctx context.Context) (stopped bool, err error) {
	deployments, err := r.deployments(ctx)
	if awsapi.HasCode(err, "ApplicationDoesNotExistException") || awsapi.HasCode(err, "DeploymentGroupDoesNotExistException") {
		return true, nil
	}
	stopped = true
	for _, d := range deployments {
		if isRunning(d) {
			_, failure := r.codedeploy.StopDeployment(ctx, &codedeploy.StopDeploymentInput{DeploymentId: d.DeploymentId})
			stopped, err = false, errors.Join(err, failure)
		}
	}
	return stopped, err
}

func (r *run) deleteTable(ctx context.Context) error {
	return r.waitUntil(ctx, "the table can be deleted", func(ctx context.Context) (bool, error) {
		out, err := r.dynamodb.DescribeTable(ctx, &dynamodb.DescribeTableInput{TableName: &r.name})
		switch {
		case awsapi.HasCode(err, "ResourceNotFoundException"):
			return true, nil
		case err != nil, out.Table.TableStatus == types.TableStatusUpdating:
			return false, err
		case out.Table.DeletionProtectionEnabled != nil && *out.Table.DeletionProtectionEnabled:
			_, err = r.dynamodb.UpdateTable(ctx, &dynamodb.UpdateTableInput{TableName: &r.name, DeletionProtectionEnabled: new(false)})
			return false, err
		}
		_, err = r.dynamodb.DeleteTable(ctx, &dynamodb.DeleteTableInput{TableName: &r.name})
		return true, err
	})
}
