package collect

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	scalingapi "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2api "github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/aws/ec2"
	"github.com/cutover/cutover/internal/aws/elb"
	"github.com/cutover/cutover/internal/cli/doctor"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/platform/autoscaling"
)

func (s *scan) readASG(service *doctor.Service) {
	facts, c := service.ASG, service.Config
	if facts == nil {
		return
	}
	if c.AMI != nil {
		listing, err := ec2.New(s.aws).ListAll(s.ctx, release.Rule{AMI: c.AMI})
		facts.AMICount = fetched(len(listing.Images), "ec2:DescribeImages", err)
	}
	all := s.regionGroups()
	facts.Group.Err = all.Err
	i := slices.IndexFunc(all.Value, func(g types.AutoScalingGroup) bool {
		return aws.ToString(g.AutoScalingGroupName) == c.ASG.Name && !(&autoscaling.Group{AutoScalingGroup: g}).IsBeingDeleted()
	})
	if i < 0 {
		return
	}
	described := all.Value[i]
	g := autoscaling.Group{AutoScalingGroup: described}
	template, version := g.Template()
	group := &doctor.ScalingGroup{
		LaunchConfiguration: aws.ToString(g.LaunchConfigurationName), Template: g.TemplateName(), Version: version,
		OverridesImage: autoscaling.HasOwnImages(g.MixedInstancesPolicy), SharesTemplateWith: autoscaling.SharingTemplate(described, all.Value),
		TargetGroup: g.TargetGroup(), GracePeriod: g.GracePeriod(), ELBHealthChecks: strings.Contains(aws.ToString(g.HealthCheckType), "ELB"), Subnets: autoscaling.Subnets(described),
		BlockingInstances: autoscaling.ProtectedInstances(described, *c.ASG), ProtectsNewInstances: aws.ToBool(g.NewInstancesProtectedFromScaleIn),
	}
	for _, process := range g.SuspendedProcesses {
		group.Suspended = append(group.Suspended, aws.ToString(process.ProcessName))
	}
	facts.Group.Value, facts.LaunchHook = group, s.launchHook(c.ASG.Name)
	if service.CallsInstances() {
		groups, err := autoscaling.TargetGroups(s.ctx, elb.New(s.aws), described)
		facts.TargetGroups = fetched(groups, "elasticloadbalancing:DescribeTargetGroups", err)
	}
	if template == "" {
		return
	}
	facts.Versions, facts.Leftovers = s.launchVersions(template, version), s.leftoverInstances(described)
	versions := facts.Versions.Value
	if versions.Live == nil || versions.Latest == nil {
		return
	}
	facts.HasTemplateTag, facts.Profiles = s.hasTemplateTag(versions.Live.TemplateID), s.profiles(versions.Live.Profile, versions.Latest.Profile)
	if network := s.facts.NetworkOf(service.Config); network != nil && service.CallsInstances() {
		facts.Probe = new(s.peer("the probe", network.SecurityGroups, network.Subnets))
		facts.Instances.Value = []doctor.Peer{s.peer("the instances", versions.Latest.SecurityGroups, group.Subnets)}
	}
}

func (s *scan) launchHook(group string) doctor.Fetched[*doctor.LaunchHook] {
	out, err := scalingapi.NewFromConfig(s.aws).DescribeLifecycleHooks(s.ctx, &scalingapi.DescribeLifecycleHooksInput{AutoScalingGroupName: &group})
	var own *doctor.LaunchHook
	for _, hook := range cmp.Or(out, &scalingapi.DescribeLifecycleHooksOutput{}).LifecycleHooks {
		if aws.ToString(hook.LifecycleHookName) == install.LaunchHook(s.facts.Config.Name) && strings.HasSuffix(aws.ToString(hook.LifecycleTransition), "_LAUNCHING") {
			own = &doctor.LaunchHook{Heartbeat: time.Duration(aws.ToInt32(hook.HeartbeatTimeout)) * time.Second, DefaultResult: aws.ToString(hook.DefaultResult)}
		}
	}
	return fetched(own, "autoscaling:DescribeLifecycleHooks", err)
}

func (s *scan) leftoverInstances(group types.AutoScalingGroup) doctor.Fetched[doctor.LeftoverInstances] {
	out, err := scalingapi.NewFromConfig(s.aws).DescribeInstanceRefreshes(s.ctx, &scalingapi.DescribeInstanceRefreshesInput{
		AutoScalingGroupName: group.AutoScalingGroupName, MaxRecords: aws.Int32(1),
	})
	var left doctor.LeftoverInstances
	if err == nil && len(out.InstanceRefreshes) > 0 {
		left.Instances, left.Version = autoscaling.InstancesLeftBehind(group, out.InstanceRefreshes[0])
	}
	return fetched(left, "autoscaling:DescribeInstanceRefreshes", err)
}

func (s *scan) launchVersions(template, live string) doctor.Fetched[doctor.LaunchVersions] {
	var found [2]*doctor.LaunchVersion
	// Read the versions one at a time, because one deleted version would fail a combined call.
	for i, version := range []string{live, "$Latest"} {
		v, err := ec2.New(s.aws).Version(s.ctx, template, version)
		if err != nil {
			return fetched(doctor.LaunchVersions{}, "ec2:DescribeLaunchTemplateVersions", err)
		}
		if v != nil {
			found[i] = &doctor.LaunchVersion{TemplateID: v.TemplateID, Number: v.Number, Image: v.Image, Profile: v.InstanceProfile(), SecurityGroups: v.SecurityGroups()}
		}
	}
	return doctor.Fetched[doctor.LaunchVersions]{Value: doctor.LaunchVersions{Live: found[0], Latest: found[1]}}
}

func (s *scan) hasTemplateTag(templateID string) doctor.Fetched[bool] {
	out, err := ec2api.NewFromConfig(s.aws).DescribeLaunchTemplates(s.ctx, &ec2api.DescribeLaunchTemplatesInput{LaunchTemplateIds: []string{templateID}})
	tagged := err == nil && slices.ContainsFunc(out.LaunchTemplates, func(t ec2types.LaunchTemplate) bool {
		return slices.ContainsFunc(t.Tags, func(tag ec2types.Tag) bool { return aws.ToString(tag.Key) == install.TemplateTag })
	})
	return fetched(tagged, "ec2:DescribeLaunchTemplates", err)
}

func (s *scan) profiles(names ...string) doctor.Fetched[[]doctor.Profile] {
	var all []doctor.Profile
	for _, name := range slices.DeleteFunc(distinct(names), func(name string) bool { return name == "" }) {
		out, err := iam.NewFromConfig(s.aws).GetInstanceProfile(s.ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
		if err != nil && !awsapi.HasCode(err, "NoSuchEntity") {
			return fetched[[]doctor.Profile](nil, "iam:GetInstanceProfile", err)
		}
		profile := doctor.Profile{Name: name, Exists: err == nil && out.InstanceProfile != nil}
		if profile.Exists {
			for _, role := range out.InstanceProfile.Roles {
				profile.Roles = append(profile.Roles, aws.ToString(role.Arn))
			}
		}
		all = append(all, profile)
	}
	return doctor.Fetched[[]doctor.Profile]{Value: all}
}
