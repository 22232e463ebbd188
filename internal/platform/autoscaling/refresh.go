package autoscaling

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/lib/fault"
)

type refresh struct{ types.InstanceRefresh }

func (r refresh) id() string { return aws.ToString(r.InstanceRefreshId) }

// version returns the version that the refresh rolls out. It is the zero value if the refresh only replaces instances with the
// same version.
func (r refresh) version() versionRef {
	if r.DesiredConfiguration == nil {
		return versionRef{}
	}
	return versionRefOf(r.DesiredConfiguration.LaunchTemplate, r.DesiredConfiguration.MixedInstancesPolicy)
}

// skipChecksBakeTime is the bake time, in seconds, of a refresh that skips the checks. A refresh has no description or tags,
// and the hook may not read launch template versions. So while the table is down, only this tells the hook that a refresh is
// a rollback.
const skipChecksBakeTime = 1

func (r refresh) skipsChecks() bool {
	return r.Preferences != nil && aws.ToInt32(r.Preferences.BakeTime) == skipChecksBakeTime
}

// running reports whether the refresh or its rollback is in progress.
func (r refresh) running() bool {
	return !slices.Contains([]types.InstanceRefreshStatus{
		types.InstanceRefreshStatusSuccessful, types.InstanceRefreshStatusFailed, types.InstanceRefreshStatusCancelled,
		types.InstanceRefreshStatusRollbackSuccessful, types.InstanceRefreshStatusRollbackFailed,
	}, r.Status)
}

// instancesLeftBehind returns the instances that a failed refresh has left in service, if it was not undone.
func (r refresh) instancesLeftBehind(g *Group) []string {
	if r.running() || r.Status == types.InstanceRefreshStatusSuccessful || r.version().is(g.version()) {
		return nil
	}
	return g.instancesInService(r.version())
}

// InstancesLeftBehind returns the instances that a group's last refresh has left in service on another version than the group's, and that version.
func InstancesLeftBehind(g types.AutoScalingGroup, last types.InstanceRefresh) (instances []string, version string) {
	return refresh{last}.instancesLeftBehind(&Group{g}), refresh{last}.version().version
}

// refreshes returns a group's latest instance refreshes, the newest first. A hundred reach further back than any request
// waits.
func (p *Platform) refreshes(ctx context.Context, service config.Service) ([]refresh, error) {
	out, err := p.api.DescribeInstanceRefreshes(ctx, &autoscaling.DescribeInstanceRefreshesInput{AutoScalingGroupName: &service.ASG.Name, MaxRecords: aws.Int32(100)})
	// Auto Scaling has no code for a group that doesn't exist.
	if awsapi.HasCode(err, "ValidationError") {
		return nil, nil
	}
	if err != nil {
		return nil, awsapi.Wrap(err, "describe the instance refreshes of %s", service.ASG.Name)
	}
	all := make([]refresh, len(out.InstanceRefreshes))
	for i, r := range out.InstanceRefreshes {
		all[i] = refresh{r}
	}
	return all, nil
}

// Auto Scaling rolls back within a refresh, where the reconciler expects a second deployment.
const rollbackSuffix = "/rollback"

// deployments maps the refresh to a deployment, followed by its rollback if it had one.
func (r refresh) deployments(g *Group, service config.Service) []release.Deployment {
	d := release.Deployment{ID: r.id(), Created: aws.ToTime(r.StartTime).UTC(), Restart: r.version() == versionRef{}}
	if target := r.version(); target.number() > 0 {
		d.Revision, d.Instances = revisionID(cmp.Or(target.id, g.version().id), target.number()), g.instancesInService(target)
		if g.hasChecks(service) {
			d.Checks = release.ChecksPerInstance
		}
	}
	ended, why := aws.ToTime(r.EndTime).UTC(), cmp.Or(aws.ToString(r.StatusReason), string(r.Status))
	switch {
	case r.Status == types.InstanceRefreshStatusSuccessful:
		d.Status, d.Ended = release.DeploymentSucceeded, ended
	case strings.HasPrefix(string(r.Status), "Rollback"):
		details := cmp.Or(r.RollbackDetails, &types.RollbackDetails{})
		d.Status, d.Error, d.RollbackID = release.DeploymentFailed, cmp.Or(aws.ToString(details.RollbackReason), why), d.ID+rollbackSuffix
		d.Ended = cmp.Or(aws.ToTime(details.RollbackStartTime).UTC(), ended)
		rollback := release.Deployment{ID: d.RollbackID, Rollback: true, Created: d.Ended}
		if r.Status == types.InstanceRefreshStatusRollbackSuccessful {
			rollback.Status, rollback.Ended = release.DeploymentSucceeded, ended
		} else if !r.running() {
			rollback.Status, rollback.Ended, rollback.Error = release.DeploymentFailed, ended, why
		}
		return []release.Deployment{d, rollback}
	case !r.running():
		d.Status, d.Ended, d.Error = release.DeploymentFailed, ended, why
	}
	return []release.Deployment{d}
}

// Start implements reconcile.Workload.
func (w *workload) Start(ctx context.Context, plan release.Plan, revision string) (string, error) {
	template, version := splitRevision(revision)
	spec := &types.LaunchTemplateSpecification{LaunchTemplateId: &template, Version: &version}
	desired := &types.DesiredConfiguration{LaunchTemplate: spec}
	if mixed := w.group.MixedInstancesPolicy; mixed != nil {
		desired = &types.DesiredConfiguration{MixedInstancesPolicy: &types.MixedInstancesPolicy{
			InstancesDistribution: mixed.InstancesDistribution,
			LaunchTemplate:        &types.LaunchTemplate{LaunchTemplateSpecification: spec, Overrides: mixed.LaunchTemplate.Overrides},
		}}
	}
	// New instances are launched before old ones go: up to half as many again as there are, and at least one.
	surge := int32(150)
	if w.live.Desired < 2 {
		surge = 200
	}
	preferences := &types.RefreshPreferences{MinHealthyPercentage: aws.Int32(100), MaxHealthyPercentage: &surge, AutoRollback: aws.Bool(true), SkipMatching: aws.Bool(true)}
	if plan.Release.SkipsChecks() {
		// An instance in standby serves nobody, so it need not hold up what is urgent.
		preferences.BakeTime, preferences.StandbyInstances = aws.Int32(skipChecksBakeTime), types.StandbyInstancesIgnore
	}
	if plan.Release.SkipsChecks() || w.config.ASG.Protected == config.ReplaceProtected {
		preferences.ScaleInProtectedInstances = types.ScaleInProtectedInstancesRefresh
	}
	out, err := w.api.StartInstanceRefresh(ctx, &autoscaling.StartInstanceRefreshInput{
		AutoScalingGroupName: &w.config.ASG.Name, DesiredConfiguration: desired, Preferences: preferences,
	}, func(o *autoscaling.Options) {
		// With no idempotency token, a retry after a lost reply would pass for someone else's refresh being in the way.
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
	})
	if err != nil {
		return "", awsapi.Wrap(err, "start an instance refresh of %s", w.config.ASG.Name)
	}
	return aws.ToString(out.InstanceRefreshId), nil
}

// Stop implements reconcile.Workload.
func (w *workload) Stop(ctx context.Context, id string) error {
	// RollbackInstanceRefresh names only the group, so we first make sure that the running refresh is the one to stop.
	latest, err := w.Platform.refreshes(ctx, w.config.Service)
	if err != nil || len(latest) == 0 || latest[0].id() != id || !latest[0].running() || latest[0].Status == types.InstanceRefreshStatusRollbackInProgress {
		return err
	}
	name := &w.config.ASG.Name
	_, err = w.api.RollbackInstanceRefresh(ctx, &autoscaling.RollbackInstanceRefreshInput{AutoScalingGroupName: name})
	if awsapi.HasCode(err, "IrreversibleInstanceRefresh") {
		// This is a foreign refresh with no desired configuration, which can only be cancelled.
		_, err = w.api.CancelInstanceRefresh(ctx, &autoscaling.CancelInstanceRefreshInput{AutoScalingGroupName: name})
	}
	if err = awsapi.Wrap(err, "roll back instance refresh %s", id); errors.Is(err, fault.ErrConflict) {
		return nil
	}
	return err
}

// Progress implements reconcile.Workload.
func (w *workload) Progress(_ context.Context, id string) (release.Progress, error) {
	i := slices.IndexFunc(w.refreshes, func(r refresh) bool { return r.id() == id })
	if i < 0 {
		return release.Progress{Step: "returning to the old version"}, nil
	}
	return release.Progress{Step: fmt.Sprintf("replacing the instances, %d%% done", aws.ToInt32(w.refreshes[i].PercentageComplete))}, nil
}
