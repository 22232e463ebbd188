package acceptance

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	cwtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	cdtypes "github.com/aws/aws-sdk-go-v2/service/codedeploy/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/install"
)

// deployments returns the example's deployments in the order that ListDeployments gives. The trial has too few to need
// a second page.
func (a *account) deployments(ctx context.Context) ([]cdtypes.DeploymentInfo, error) {
	var ids []string
	pages := codedeploy.NewListDeploymentsPaginator(a.codedeploy, &codedeploy.ListDeploymentsInput{ApplicationName: new(application), DeploymentGroupName: new(group)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		ids = append(ids, page.Deployments...)
	}
	var all []cdtypes.DeploymentInfo
	for _, id := range ids {
		out, err := a.codedeploy.GetDeployment(ctx, &codedeploy.GetDeploymentInput{DeploymentId: &id})
		if err != nil {
			return nil, err
		}
		all = append(all, *out.DeploymentInfo)
	}
	return all, nil
}

func isRunning(d cdtypes.DeploymentInfo) bool {
	return d.Status != cdtypes.DeploymentStatusSucceeded && d.Status != cdtypes.DeploymentStatusFailed && d.Status != cdtypes.DeploymentStatusStopped
}

// observe polls AWS once, notes what that shows about the assumptions, and reports whether a deployment is running.
func (r *run) observe(ctx context.Context) (busy bool, err error) {
	deployments, err := r.deployments(ctx)
	if err != nil {
		return false, err
	}
	r.observeList(deployments)
	for _, d := range deployments {
		if isRunning(d) && d.Creator == cdtypes.DeploymentCreatorUser {
			if err := r.observeRunning(ctx, d); err != nil {
				// This error only costs the report an observation, so it doesn't fail the trial.
				fmt.Fprintf(r.Progress, "look at deployment %s: %v\n", aws.ToString(d.DeploymentId), err)
			}
		}
	}
	return slices.ContainsFunc(deployments, isRunning), nil
}

func (r *run) observeList(deployments []cdtypes.DeploymentInfo) {
	byID := map[string]cdtypes.DeploymentInfo{}
	for _, d := range deployments {
		id := aws.ToString(d.DeploymentId)
		byID[id] = d
		if !slices.Contains(r.seenDeployments, id) {
			r.seenDeployments = append(r.seenDeployments, id)
			r.observed.note(listedSoon, "one was listed within %s", r.Clock.Now().Sub(aws.ToTime(d.CreateTime)).Truncate(time.Second)+time.Second)
		}
	}
	for _, d := range deployments {
		if d.Creator == cdtypes.DeploymentCreatorUser && d.Status == cdtypes.DeploymentStatusFailed {
			r.observed.noteEither(rollbackWhen, d.RollbackInfo != nil && d.RollbackInfo.RollbackDeploymentId != nil,
				"a failed deployment named its rollback", "a failed deployment named no rollback")
		}
		if d.RollbackInfo == nil {
			continue
		}
		if failed := byID[aws.ToString(d.RollbackInfo.RollbackTriggeringDeploymentId)]; failed.CompleteTime != nil {
			r.observed.note(rollbackSoon, "created %s after the failure, by %s", aws.ToTime(d.CreateTime).Sub(*failed.CompleteTime).Round(time.Second), d.Creator)
		}
	}
	if len(deployments) > 1 {
		older := func(a, b cdtypes.DeploymentInfo) int {
			return aws.ToTime(a.CreateTime).Compare(aws.ToTime(b.CreateTime))
		}
		switch {
		case slices.IsSortedFunc(deployments, older):
			r.observed.note(listOrder, "oldest first")
		case slices.IsSortedFunc(deployments, func(a, b cdtypes.DeploymentInfo) int { return older(b, a) }):
			r.observed.note(listOrder, "newest first")
		default:
			r.observed.note(listOrder, "not by age")
		}
	}
}

// stage says which lifecycle events of a deployment have succeeded.
type stage struct {
	status                     cdtypes.DeploymentStatus
	installed, shifted, baking bool
}

func (r *run) stage(ctx context.Context, id *string) (stage, error) {
	target, err := r.codedeploy.GetDeploymentTarget(ctx, &codedeploy.GetDeploymentTargetInput{DeploymentId: id, TargetId: new(cluster + ":" + service)})
	if err != nil || target.DeploymentTarget == nil || target.DeploymentTarget.EcsTarget == nil {
		return stage{}, err
	}
	passed := func(name string) bool {
		return slices.ContainsFunc(target.DeploymentTarget.EcsTarget.LifecycleEvents, func(e cdtypes.LifecycleEvent) bool {
			return aws.ToString(e.LifecycleEventName) == name && e.Status == cdtypes.LifecycleEventStatusSucceeded
		})
	}
	out, err := r.codedeploy.GetDeployment(ctx, &codedeploy.GetDeploymentInput{DeploymentId: id})
	if err != nil || !isRunning(*out.DeploymentInfo) {
		return stage{}, err
	}
	return stage{out.DeploymentInfo.Status, passed("Install"), passed("AllowTraffic"), passed(install.AfterAllowTraffic)}, nil
}

func (r *run) observeRunning(ctx context.Context, d cdtypes.DeploymentInfo) error {
	at, err := r.stage(ctx, d.DeploymentId)
	if err != nil || !at.installed {
		return err
	}
	services, err := r.ecs.DescribeServices(ctx, &ecs.DescribeServicesInput{Cluster: new(cluster), Services: []string{service}})
	if err != nil || len(services.Services) == 0 || len(services.Services[0].TaskSets) == 0 {
		return err
	}
	s := services.Services[0]
	set := slices.MaxFunc(s.TaskSets, func(a, b ecstypes.TaskSet) int { return aws.ToTime(a.CreatedAt).Compare(aws.ToTime(b.CreatedAt)) })
	tasks, err := r.ecs.ListTasks(ctx, &ecs.ListTasksInput{Cluster: new(cluster), StartedBy: set.Id})
	if err != nil {
		return err
	}
	groups, err := r.forwardTargetGroups(ctx)
	if err != nil {
		return err
	}
	// The calls above describe one stage only if the deployment was in that stage both before and after them.
	if after, err := r.stage(ctx, d.DeploymentId); err != nil || after != at {
		return err
	}

	if set.RunningCount > 0 {
		r.observed.noteEither(startedBy, len(tasks.TaskArns) > 0, "it is", "it is not")
	}
	if at.shifted && !at.baking {
		r.observed.noteEither(primaryWhen, aws.ToString(set.Status) == "PRIMARY", "primary before AfterAllowTraffic ended", "not yet primary after the shift")
	}
	if at.baking {
		r.observed.noteEither(forwardShape, len(groups) == 1, "a plain forward", "weights on both groups")
		r.observed.noteEither(serviceFollows, aws.ToString(s.TaskDefinition) == aws.ToString(set.TaskDefinition),
			"the task definition followed before the end", "the task definition trailed while the old tasks were kept")
	}
	return nil
}

func (r *run) observeAlarms(ctx context.Context) {
	out, err := cloudwatch.NewFromConfig(r.AWS).DescribeAlarms(ctx, &cloudwatch.DescribeAlarmsInput{AlarmNamePrefix: &r.name})
	if err != nil {
		r.observed.note(quietStart, "could not ask: %v", err)
		return
	}
	var firing []string
	for _, alarm := range out.MetricAlarms {
		if alarm.StateValue == cwtypes.StateValueAlarm {
			firing = append(firing, aws.ToString(alarm.AlarmName))
		}
	}
	r.observed.note(quietStart, "%d of %d alarms rang %v", len(firing), len(out.MetricAlarms), firing)
}
