package codedeploy

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/ownertoken"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/lib/fault"
)

// batchLimit is how many deployments BatchGetDeployments takes.
const batchLimit = 25

var unfinished = []types.DeploymentStatus{
	types.DeploymentStatusCreated, types.DeploymentStatusQueued, types.DeploymentStatusInProgress,
	types.DeploymentStatusBaking, types.DeploymentStatusReady,
}

// list returns the ids of a group's deployments that pass the filter, in no promised order.
func (p *Platform) list(ctx context.Context, name *config.CodeDeploy, filter codedeploy.ListDeploymentsInput) ([]string, error) {
	filter.ApplicationName, filter.DeploymentGroupName = &name.Application, &name.DeploymentGroup
	var ids []string
	for pages := codedeploy.NewListDeploymentsPaginator(p.api, &filter); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		err = awsapi.Wrap(err, "list the deployments of %s/%s", name.Application, name.DeploymentGroup)
		if errors.Is(err, fault.ErrNotFound) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		ids = append(ids, page.Deployments...)
	}
	return ids, nil
}

// RunningDeployments returns the ids of the deployments of a group that have not ended.
func (p *Platform) RunningDeployments(ctx context.Context, name *config.CodeDeploy) ([]string, error) {
	return p.list(ctx, name, codedeploy.ListDeploymentsInput{IncludeOnlyStatuses: unfinished})
}

func (p *Platform) listSince(ctx context.Context, name *config.CodeDeploy, since time.Time) ([]string, error) {
	return p.list(ctx, name, codedeploy.ListDeploymentsInput{CreateTimeRange: &types.TimeRange{Start: new(time.Unix(max(since.Unix(), 1), 0))}})
}

// deployments describes the deployments that exist among the ids, and the rollbacks that they name, oldest first.
func (p *Platform) deployments(ctx context.Context, ids []string) ([]release.Deployment, error) {
	queue := slices.Compact(slices.Sorted(slices.Values(ids)))
	var all []release.Deployment
	for next := 0; next < len(queue); {
		batch := slices.Clone(queue[next:min(next+batchLimit, len(queue))])
		next += len(batch)
		out, err := p.api.BatchGetDeployments(ctx, &codedeploy.BatchGetDeploymentsInput{DeploymentIds: batch})
		if err != nil {
			return nil, awsapi.Wrap(err, "get deployments")
		}
		for _, info := range out.DeploymentsInfo {
			all = append(all, deployment(info))
			if id := rollbackID(info); id != "" && !slices.Contains(queue, id) {
				queue = append(queue, id)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b release.Deployment) int { return a.Created.Compare(b.Created) })
	return all, nil
}

func deployment(info types.DeploymentInfo) release.Deployment {
	d := release.Deployment{
		ID:         aws.ToString(info.DeploymentId),
		Owner:      ownertoken.Parse(aws.ToString(info.Description)),
		Rollback:   isRollback(info),
		RollbackID: rollbackID(info),
		Created:    aws.ToTime(info.CreateTime).UTC(),
		Ended:      aws.ToTime(info.CompleteTime).UTC(),
	}
	switch info.Status {
	case types.DeploymentStatusSucceeded:
		d.Status = release.DeploymentSucceeded
	case types.DeploymentStatusFailed, types.DeploymentStatusStopped:
		d.Status, d.Error = release.DeploymentFailed, string(info.Status)
		if info.ErrorInformation != nil {
			d.Error = string(info.ErrorInformation.Code) + ": " + aws.ToString(info.ErrorInformation.Message)
		}
		// RollbackInfo may be there, and empty, before the rollback is.
		d.RollbackDue = d.RollbackID == "" && !d.Rollback && info.AutoRollbackConfiguration != nil && info.AutoRollbackConfiguration.Enabled
	default:
		d.Status = release.DeploymentRunning
	}
	return d
}

func isRollback(info types.DeploymentInfo) bool {
	return info.Creator == types.DeploymentCreatorCodeDeployRollback || info.Creator == types.DeploymentCreatorCloudFormationRollback
}

func rollbackID(info types.DeploymentInfo) string {
	if info.RollbackInfo == nil {
		return ""
	}
	return aws.ToString(info.RollbackInfo.RollbackDeploymentId)
}
