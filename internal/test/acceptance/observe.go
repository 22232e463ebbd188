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
	listed, err := a.codedeploy.ListDeployments(ctx, &codedeploy.ListDeploymentsInput{ApplicationName: new(application), DeploymentGroupName: new(group)})
	if err != nil {
		return nil, err
	}
	var all []cdtypes.DeploymentInfo
	for _, id := range listed.Deployments {
		out, err := a.codedeploy.GetDeployment(ctx, &codedeploy.GetDeploymentInput{DeploymentId: &id})
		if err != nil {
			return nil, err
		}
		all = append(all, *out.DeploymentInfo)
	}
	return all, nil
}

func runs(d cdtypes.DeploymentInfo) bool {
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
		if runs(d) && d.Creator == cdtypes.DeploymentCreatorUser {
			if err := r.observeRunning(ctx, d); err != nil {
				// This error only costs the report an observation, so it doesn't fail the trial.
				fmt.Fprintf(r.Progress, "look at deployment %s: %v\n", aws.ToString(d.DeploymentId), err)
			}
		}
	}
	return slices.ContainsFunc(deployments, runs), nil
}

func (r *run) observeList(deployments []cdtypes.DeploymentInfo) {
	byID := map[string]cdtypes.DeploymentInfo{}
	for _, d := range deployments {
		id := aws.ToString(d.DeploymentId)
		byID[id] = d
		if !slices.Contains(r.listed, id) {
			r.listed = append(r.listed, id)
			r.seen.note(listedSoon, "one was listed within %s", r.Clock.Now().Sub(aws.ToTime(d.CreateTime)).Truncate(time.Second)+time.Second)
		}
	}
	for _, d := range deployments {
		if d.Creator == cdtypes.DeploymentCreatorUser && d.Status == cdtypes.DeploymentStatusFailed {
			r.seen.either(rollbackWhen, d.RollbackInfo != nil && d.RollbackInfo.RollbackDeploymentId != nil,
				"a failed deployment named its rollback", "a failed deployment named no rollback")
		}
		if d.RollbackInfo == nil {
			continue
		}
		if failed := byID[aws.ToString(d.RollbackInfo.RollbackTriggeringDeploymentId)]; failed.CompleteTime != nil {
			r.seen.note(rollbackSoon, "created %s after the failure, by %s", aws.ToTime(d.CreateTime).Sub(*failed.CompleteTime).Round(time.Second), d.Creator)
		}
	}
	if len(deployments) > 1 {
		older := func(a, b cdtypes.DeploymentInfo) int {
			return aws.ToTime(a.CreateTime).Compare(aws.ToTime(b.CreateTime))
		}
		switch {
		case slices.IsSortedFunc(deployments, older):
			r.seen.note(listOrder, "oldest first")
		case slices.IsSortedFunc(deployments, func(a, b cdtypes.DeploymentInfo) int { return older(b, a) }):
			r.seen.note(listOrder, "newest first")
		default:
			r.seen.note(listOrder, "not by age")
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
	if err != nil || !runs(*out.DeploymentInfo) {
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
	groups, err := r.forward(ctx)
	if err != nil {
		return err
	}
	// The calls above describe one stage only if the deployment was in that stage both before and after them.
	if after, err := r.stage(ctx, d.DeploymentId); err != nil || after != at {
		return err
	}

	if set.RunningCount > 0 {
		r.seen.either(startedBy, len(tasks.TaskArns) > 0, "it is", "it is not")
	}
	if at.shifted && !at.baking {
		r.seen.either(primaryWhen, aws.ToString(set.Status) == "PRIMARY", "primary before AfterAllowTraffic ended", "not yet primary after the shift")
	}
	if at.baking {
		r.seen.either(forwardShape, len(groups) == 1, "a plain forward", "weights on both groups")
		r.seen.either(serviceFollows, aws.ToString(s.TaskDefinition) == aws.ToString(set.TaskDefinition),
			"the task definition followed before the end", "the task definition trailed while the old tasks were kept")
	}
	return nil
}

func (r *run) noteAlarms(ctx context.Context) {
	out, err := cloudwatch.NewFromConfig(r.AWS).DescribeAlarms(ctx, &cloudwatch.DescribeAlarmsInput{AlarmNamePrefix: &r.name})
	if err != nil {
		r.seen.note(quietStart, "could not ask: %v", err)
		return
	}
	var ringing []string
	for _, alarm := range out.MetricAlarms {
		if alarm.StateValue == cwtypes.StateValueAlarm {
			ringing = append(ringing, aws.ToString(alarm.AlarmName))
		}
	}
	r.seen.note(quietStart, "%d of %d alarms rang %v", len(ringing), len(out.MetricAlarms), ringing)
}
