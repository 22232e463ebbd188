package autoscaling

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/cutover/cutover/internal/aws/ec2"
	"github.com/cutover/cutover/internal/aws/elb"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/hook"
	"github.com/cutover/cutover/internal/controller/smoke"
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/lib/parallel"
)

// NewTasks implements hook.TaskFinder, for one instance.
func (p *Platform) NewTasks(ctx context.Context, service config.Service, _ config.CheckVia, instanceID string) (hook.Tasks, error) {
	var (
		g         *Group
		instances map[string]ec2.Instance
	)
	err := parallel.Do(
		func() (err error) { g, err = p.group(ctx, service); return err },
		func() (err error) { instances, err = p.ec2.Instances(ctx, []string{instanceID}); return err },
	)
	if err == nil && g == nil {
		err = fmt.Errorf("group %s does not exist", service.ASG.Name)
	}
	if err != nil {
		return hook.Tasks{}, err
	}
	found := hook.Tasks{Desired: 1}
	if found.Setup, err = p.setup(ctx, service, g); err != nil {
		return hook.Tasks{}, err
	}
	var member types.Instance
	if i := slices.IndexFunc(g.Instances, func(m types.Instance) bool { return aws.ToString(m.InstanceId) == instanceID }); i >= 0 {
		member = g.Instances[i]
	}
	instance, known := instances[instanceID]
	unhealthy := strings.EqualFold(aws.ToString(member.HealthStatus), "Unhealthy")
	leaving := instance.Ended || strings.HasPrefix(string(member.LifecycleState), "Terminat") || known && member.InstanceId == nil
	switch {
	case instance.ShutItselfDown:
		found.Stopped = []hook.Stopped{{ID: instanceID, Why: "it shut itself down", Crashed: true}}
	case leaving && unhealthy && !instance.SpotInterrupted:
		found.Stopped = []hook.Stopped{{ID: instanceID, Why: "Auto Scaling found it unhealthy, and is replacing it", Crashed: true}}
	case leaving:
		// Its replacement has a launch of its own, and is checked then.
		found.NothingToCheck = fmt.Sprintf("instance %s was taken away by Spot, scaling or a person", instanceID)
	case instance.Address != "":
		found.Running = []smoke.Target{{ID: instanceID, Host: instance.Address}}
		found.Containers = []hook.Container{{Task: instanceID, Name: release.InstanceContainer, Image: instance.Image}}
		if unhealthy {
			found.Unhealthy = fmt.Sprintf("Auto Scaling reports the new instance %s as unhealthy", instanceID)
		}
	}
	return found, nil
}

// GracePeriod is how long the group ignores the health of a new instance.
func (g *Group) GracePeriod() time.Duration {
	return time.Duration(aws.ToInt32(g.HealthCheckGracePeriod)) * time.Second
}

// setup describes how the checks reach a group's instances.
func (p *Platform) setup(ctx context.Context, service config.Service, g *Group) (reachability.Setup, error) {
	groups, err := TargetGroups(ctx, p.elb, g.AutoScalingGroup)
	return reachability.OfInstances(service, groups, g.GracePeriod()), err
}

// TargetGroups reads the target groups that an Auto Scaling group is attached to.
func TargetGroups(ctx context.Context, balancers *elb.Client, g types.AutoScalingGroup) ([]reachability.TargetGroup, error) {
	var names []string
	for _, arn := range g.TargetGroupARNs {
		names = append(names, routing.GroupName(arn))
	}
	found, err := balancers.TargetGroups(ctx, names...)
	return slices.Collect(maps.Values(found)), err
}
