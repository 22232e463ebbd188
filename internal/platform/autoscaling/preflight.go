package autoscaling

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/parallel"
)

// blocker says why cutover can't create a launch template version for the group, or is nil.
func (w *workload) blocker() *reason.Reason {
	name, own := w.config.ASG.Name, w.group.version()
	switch {
	case own.template() == "":
		return new(reason.New(reason.NoLaunchTemplate, "group %s has a launch configuration, which has no versions to refresh to or to roll back to", name))
	case w.version == nil:
		return new(reason.New(reason.NoLaunchTemplate, "group %s launches version %s of %s, which has been deleted", name, own.version, own.name))
	case HasOwnImages(w.group.MixedInstancesPolicy):
		return new(reason.New(reason.NoLaunchTemplate, "group %s has overrides with a launch template or an AMI of their own, and a release has only one", name))
	case own.number() == 0:
		return new(reason.New(reason.UnpinnedVersion, "group %s follows %s of %s, so scaling out would launch a new version unchecked, and a refresh could not be rolled back", name, own.version, own.name))
	case !imageref.IsAMI(w.version.Image):
		return new(reason.New(reason.UnpinnedVersion, "version %d of %s names its AMI as %q and not by its id, so a refresh could not be rolled back", w.version.Number, own.name, w.version.Image))
	}
	return nil
}

// Preflight implements reconcile.Workload.
func (w *workload) Preflight(ctx context.Context) (release.Preflight, error) {
	var (
		preflight = release.Preflight{Unsafe: w.protectedProblem()}
		err       error
	)
	for _, process := range w.group.SuspendedProcesses {
		if name := aws.ToString(process.ProcessName); slices.Contains(install.RefreshProcesses(), name) {
			preflight.Blocker = new(reason.New(reason.ProcessSuspended, "group %s has its %s process suspended", w.config.ASG.Name, name))
		}
	}
	if !w.group.hasChecks(w.config.Service) {
		return preflight, nil
	}
	var (
		setup    reachability.Setup
		unhooked *reason.Reason
	)
	err = parallel.Do(
		func() (err error) { unhooked, err = w.missingHook(ctx); return err },
		func() (err error) { setup, err = w.setup(ctx, w.config.Service, w.group); return err },
	)
	setup.HasNetwork, preflight.Checks, preflight.Unsafe = w.config.HasNetwork, &setup, cmp.Or(unhooked, preflight.Unsafe)
	return preflight, err
}

// missingHook says why an instance would join the load balancer unchecked.
func (w *workload) missingHook(ctx context.Context) (*reason.Reason, error) {
	group, name := w.config.ASG.Name, install.LaunchHook(w.config.Installation)
	out, err := w.api.DescribeLifecycleHooks(ctx, &autoscaling.DescribeLifecycleHooksInput{AutoScalingGroupName: &group})
	if err != nil {
		return nil, awsapi.Wrap(err, "describe the lifecycle hooks of %s", group)
	}
	i := slices.IndexFunc(out.LifecycleHooks, func(hook types.LifecycleHook) bool {
		return aws.ToString(hook.LifecycleHookName) == name && strings.HasSuffix(aws.ToString(hook.LifecycleTransition), "_LAUNCHING")
	})
	if i < 0 {
		return new(reason.New(reason.NoHook, "group %s has no launch lifecycle hook named %s", group, name)), nil
	}
	if waits := time.Duration(aws.ToInt32(out.LifecycleHooks[i].HeartbeatTimeout)) * time.Second; waits < install.MinHeartbeatTimeout {
		return new(reason.New(reason.NoHook, "the lifecycle hook %s of group %s waits %s, and the hook needs %s to be sure of holding an instance", name, group, waits, install.MinHeartbeatTimeout)), nil
	}
	return nil, nil
}
