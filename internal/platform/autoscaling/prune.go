package autoscaling

import (
	"context"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/aws/ec2"
	"github.com/cutover/cutover/internal/controller/reconcile"
	"github.com/cutover/cutover/internal/domain/release"
)

var _ reconcile.Pruner = (*workload)(nil)

// maxVersions is short of the 10,000 at which EC2 refuses another, even for a rollback.
const maxVersions = 9000

// Prune implements reconcile.Pruner.
func (w *workload) Prune(ctx context.Context, keep release.Retention) error {
	versions, err := w.ec2.VersionsWithoutData(ctx, w.group.version().template())
	if err != nil {
		return err
	}
	numbers := w.unneededVersions(versions, keep)
	if len(numbers) == 0 {
		return nil
	}
	if shared, err := w.isShared(ctx); err != nil || shared {
		return err
	}
	return w.ec2.DeleteVersions(ctx, versions[0].TemplateID, numbers)
}

// unneededVersions picks as many versions as one call deletes, the oldest first. Its input has the newest first.
func (w *workload) unneededVersions(versions []ec2.Version, keep release.Retention) (numbers []int) {
	inUse := []string{w.group.version().version}
	for _, instance := range w.group.Instances {
		inUse = append(inUse, versionRefOf(instance.LaunchTemplate, nil).version)
	}
	for _, name := range keep.Needed {
		_, version := splitRevision(name)
		inUse = append(inUse, version)
	}
	for i, v := range slices.Backward(versions) {
		version := strconv.Itoa(v.Number)
		if i == 0 || v.IsDefault || !w.isOurs(v) || slices.Contains(inUse, version) {
			continue
		}
		spare := revisionID(v.TemplateID, v.Number) == keep.Spare && !slices.ContainsFunc(w.refreshes, func(r refresh) bool { return r.version().version == version })
		if spare || v.Created.Before(keep.Since) || len(versions)-len(numbers) > maxVersions {
			numbers = append(numbers, v.Number)
		}
	}
	return numbers[:min(len(numbers), ec2.DeleteLimit)]
}

// isShared reports whether another group launches from the same template. We can't know which versions that group needs.
func (w *workload) isShared(ctx context.Context) (bool, error) {
	all, err := awsapi.Collect(ctx, autoscaling.NewDescribeAutoScalingGroupsPaginator(w.api, &autoscaling.DescribeAutoScalingGroupsInput{MaxRecords: aws.Int32(100)}),
		func(page *autoscaling.DescribeAutoScalingGroupsOutput) []types.AutoScalingGroup {
			return page.AutoScalingGroups
		})
	return len(SharingTemplate(w.group.AutoScalingGroup, all)) > 0, awsapi.Wrap(err, "describe the Auto Scaling groups")
}

// SharingTemplate names the other groups that launch from a group's template, or still have instances of it.
func SharingTemplate(g types.AutoScalingGroup, all []types.AutoScalingGroup) (names []string) {
	own := versionRefOf(g.LaunchTemplate, g.MixedInstancesPolicy)
	for _, other := range all {
		refs := []versionRef{versionRefOf(other.LaunchTemplate, other.MixedInstancesPolicy)}
		if HasOwnImages(other.MixedInstancesPolicy) {
			for _, override := range other.MixedInstancesPolicy.LaunchTemplate.Overrides {
				refs = append(refs, versionRefOf(override.LaunchTemplateSpecification, nil))
			}
		}
		for _, instance := range other.Instances {
			refs = append(refs, versionRefOf(instance.LaunchTemplate, nil))
		}
		if name := aws.ToString(other.AutoScalingGroupName); name != aws.ToString(g.AutoScalingGroupName) && slices.ContainsFunc(refs, own.sharesTemplate) {
			names = append(names, name)
		}
	}
	return names
}
