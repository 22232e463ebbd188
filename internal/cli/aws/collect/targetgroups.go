package collect

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	scalingapi "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/cutover/cutover/internal/aws/elb"
	"github.com/cutover/cutover/internal/cli/doctor"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/platform/autoscaling"
)

// readTargetGroups reads the target groups of all services together, because the Elastic Load Balancing quota is small.
func (s *scan) readTargetGroups() {
	var all []string
	for _, service := range s.ecsServices() {
		names, _ := targetGroupNames(service)
		all = append(all, names...)
	}
	found, err := elb.New(s.aws).TargetGroups(s.ctx, distinct(all)...)
	for _, service := range s.ecsServices() {
		names, readErr := targetGroupNames(service)
		if readErr != nil {
			service.ECS.TargetGroups.Err = readErr
			continue
		}
		var groups []doctor.TargetGroup
		for _, name := range names {
			if g, ok := found[name]; ok {
				groups = append(groups, doctor.TargetGroup{TargetGroup: g, Name: name})
			}
		}
		service.ECS.TargetGroups = fetched(groups, "elasticloadbalancing:DescribeTargetGroups", err)
	}
}

// targetGroupNames returns the names of a service's target groups, and any failed read that makes the list incomplete.
func targetGroupNames(service doctor.Service) (names []string, readErr *doctor.ReadError) {
	readErr = service.ECS.Service.Err
	if running := service.ECS.Service.Value; running != nil {
		for _, attachment := range append(slices.Clone(running.Attached), running.Live) {
			for _, arn := range []string{attachment.TargetGroupARN, attachment.AlternateARN} {
				if arn != "" {
					names = append(names, routing.GroupName(arn))
				}
			}
		}
	}
	if service.CodeDeploy != nil {
		readErr = cmp.Or(readErr, service.CodeDeploy.Group.Err)
		if group := service.OwnDeploymentGroup(); group != nil {
			names = append(names, group.Pair...)
		}
	}
	return distinct(names), readErr
}

func (s *scan) autoScalingGroups() doctor.Fetched[[]doctor.AutoScalingGroup] {
	all := s.regionGroups()
	groups := doctor.Fetched[[]doctor.AutoScalingGroup]{Err: all.Err}
	for _, g := range all.Value {
		group := doctor.AutoScalingGroup{Name: aws.ToString(g.AutoScalingGroupName), TargetGroups: slices.Clone(g.TargetGroupARNs)}
		for _, source := range g.TrafficSources {
			group.TargetGroups = append(group.TargetGroups, aws.ToString(source.Identifier))
		}
		groups.Value = append(groups.Value, group)
	}
	return groups
}

func (s *scan) regionGroups() doctor.Fetched[[]types.AutoScalingGroup] {
	const action = "autoscaling:DescribeAutoScalingGroups"
	return readOnce(s, action, wholeRegion{}, func() doctor.Fetched[[]types.AutoScalingGroup] {
		groups, err := autoscaling.AllGroups(s.ctx, scalingapi.NewFromConfig(s.aws))
		return fetched(groups, action, err)
	})
}
