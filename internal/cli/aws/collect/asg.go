package collect

import (
	"cmp"
	"path"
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

func (s *survey) readASG(service *doctor.Service) {
	facts, c := service.ASG, service.Config
	if facts == nil {
		return
	}
	if c.AMI != nil {
		listing, err := ec2.New(s.aws).ListAll(s.ctx, release.Rule{AMI: c.AMI})
		facts.AMIs = reading(len(listing.Images), "ec2:DescribeImages", err)
	}
	all := s.regionGroups()
	facts.Group.Err = all.Err
	// A group has a status only while it is being deleted.
	i := slices.IndexFunc(all.Value, func(g types.AutoScalingGroup) bool {
		return aws.ToString(g.AutoScalingGroupName) == c.ASG.Name && aws.ToString(g.Status) == ""
	})
	if i < 0 {
		return
	}
	group, template := scalingGroup(all.Value[i])
	group.Holding, group.ProtectsNew = autoscaling.ProtectedInstances(all.Value[i], *c.ASG), aws.ToBool(all.Value[i].NewInstancesProtectedFromScaleIn)
	group.SharesWith = autoscaling.SharingTemplate(all.Value[i], all.Value)
	facts.Group.Value, facts.LaunchHook = group, s.launchHook(c.ASG.Name)
	if service.CallsInstances() {
		groups, err := autoscaling.TargetGroups(s.ctx, elb.New(s.aws), all.Value[i])
		facts.TargetGroups = reading(groups, "elasticloadbalancing:DescribeTargetGroups", err)
	}
	if template == nil {
		return
	}
	facts.Versions, facts.Stranded = s.launchVersions(template, group.Version), s.stranded(all.Value[i])
	versions := facts.Versions.Value
	if versions.Live == nil || versions.Latest == nil {
		return
	}
	facts.Tagged, facts.Profiles = s.tagged(template), s.profiles(versions.Live.Profile, versions.Latest.Profile)
	if network := s.facts.Config.NetworkOf(service.Config); network != nil && service.CallsInstances() {
		facts.Probe = new(s.peer("the probe", network.SecurityGroups, network.Subnets))
		facts.Instances.Value = []doctor.Peer{s.peer("the instances", versions.Latest.SecurityGroups, group.Subnets)}
	}
}

// scalingGroup also returns the launch template, if there is one, by just one of its id and its name, as EC2 takes it.
func scalingGroup(from types.AutoScalingGroup) (*doctor.ScalingGroup, *types.LaunchTemplateSpecification) {
	g := &doctor.ScalingGroup{
		LaunchConfiguration: aws.ToString(from.LaunchConfigurationName), ELBHealthChecks: strings.Contains(aws.ToString(from.HealthCheckType), "ELB"),
		Grace:   time.Duration(aws.ToInt32(from.HealthCheckGracePeriod)) * time.Second,
		Subnets: autoscaling.Subnets(from),
	}
	if len(from.TargetGroupARNs) > 0 {
		g.TargetGroup = slices.Min(from.TargetGroupARNs)
	}
	for _, process := range from.SuspendedProcesses {
		g.Suspended = append(g.Suspended, aws.ToString(process.ProcessName))
	}
	g.OwnImages = autoscaling.HasOwnImages(from.MixedInstancesPolicy)
	template := autoscaling.TemplateOf(from.LaunchTemplate, from.MixedInstancesPolicy)
	if template == nil {
		return g, nil
	}
	g.Template, g.Version = aws.ToString(cmp.Or(template.LaunchTemplateName, template.LaunchTemplateId)), cmp.Or(aws.ToString(template.Version), "$Default")
	if template.LaunchTemplateId != nil {
		return g, &types.LaunchTemplateSpecification{LaunchTemplateId: template.LaunchTemplateId}
	}
	return g, template
}

func (s *survey) launchHook(group string) doctor.Fetched[*doctor.LaunchHook] {
	out, err := scalingapi.NewFromConfig(s.aws).DescribeLifecycleHooks(s.ctx, &scalingapi.DescribeLifecycleHooksInput{AutoScalingGroupName: &group})
	var own *doctor.LaunchHook
	for _, hook := range cmp.Or(out, &scalingapi.DescribeLifecycleHooksOutput{}).LifecycleHooks {
		if aws.ToString(hook.LifecycleHookName) == install.LaunchHook(s.facts.Config.Name) && strings.HasSuffix(aws.ToString(hook.LifecycleTransition), "_LAUNCHING") {
			own = &doctor.LaunchHook{Heartbeat: time.Duration(aws.ToInt32(hook.HeartbeatTimeout)) * time.Second, DefaultResult: aws.ToString(hook.DefaultResult)}
		}
	}
	return reading(own, "autoscaling:DescribeLifecycleHooks", err)
}

func (s *survey) stranded(group types.AutoScalingGroup) doctor.Fetched[doctor.Stranded] {
	out, err := scalingapi.NewFromConfig(s.aws).DescribeInstanceRefreshes(s.ctx, &scalingapi.DescribeInstanceRefreshesInput{
		AutoScalingGroupName: group.AutoScalingGroupName, MaxRecords: aws.Int32(1),
	})
	var left doctor.Stranded
	if err == nil && len(out.InstanceRefreshes) > 0 {
		left.Instances, left.Version = autoscaling.InstancesLeftBehind(group, out.InstanceRefreshes[0])
	}
	return reading(left, "autoscaling:DescribeInstanceRefreshes", err)
}

func (s *survey) launchVersions(template *types.LaunchTemplateSpecification, live string) doctor.Fetched[doctor.LaunchVersions] {
	var found [2]*doctor.LaunchVersion
	// One at a time, since a version that is gone fails the whole call.
	for i, version := range []string{live, "$Latest"} {
		out, err := s.ec2().DescribeLaunchTemplateVersions(s.ctx, &ec2api.DescribeLaunchTemplateVersionsInput{
			LaunchTemplateId: template.LaunchTemplateId, LaunchTemplateName: template.LaunchTemplateName, Versions: []string{version},
		})
		switch {
		case missing(err):
		case err != nil:
			return reading(doctor.LaunchVersions{}, "ec2:DescribeLaunchTemplateVersions", err)
		case len(out.LaunchTemplateVersions) > 0:
			found[i] = launchVersion(out.LaunchTemplateVersions[0])
		}
	}
	return doctor.Fetched[doctor.LaunchVersions]{Value: doctor.LaunchVersions{Live: found[0], Latest: found[1]}}
}

func launchVersion(from ec2types.LaunchTemplateVersion) *doctor.LaunchVersion {
	data := cmp.Or(from.LaunchTemplateData, &ec2types.ResponseLaunchTemplateData{})
	v := &doctor.LaunchVersion{Number: int(aws.ToInt64(from.VersionNumber)), Image: aws.ToString(data.ImageId), SecurityGroups: ec2.SecurityGroupsOf(*data)}
	if profile := data.IamInstanceProfile; profile != nil {
		if named := cmp.Or(aws.ToString(profile.Name), aws.ToString(profile.Arn)); named != "" {
			v.Profile = path.Base(named)
		}
	}
	return v
}

func (s *survey) tagged(template *types.LaunchTemplateSpecification) doctor.Fetched[bool] {
	in := &ec2api.DescribeLaunchTemplatesInput{LaunchTemplateNames: []string{aws.ToString(template.LaunchTemplateName)}}
	if template.LaunchTemplateId != nil {
		in = &ec2api.DescribeLaunchTemplatesInput{LaunchTemplateIds: []string{*template.LaunchTemplateId}}
	}
	out, err := s.ec2().DescribeLaunchTemplates(s.ctx, in)
	tagged := err == nil && slices.ContainsFunc(out.LaunchTemplates, func(t ec2types.LaunchTemplate) bool {
		return slices.ContainsFunc(t.Tags, func(tag ec2types.Tag) bool { return aws.ToString(tag.Key) == install.TemplateTag })
	})
	return reading(tagged, "ec2:DescribeLaunchTemplates", err)
}

func (s *survey) profiles(names ...string) doctor.Fetched[[]doctor.Profile] {
	var all []doctor.Profile
	for _, name := range slices.DeleteFunc(distinct(names), func(name string) bool { return name == "" }) {
		out, err := iam.NewFromConfig(s.aws).GetInstanceProfile(s.ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
		if err != nil && !awsapi.HasCode(err, "NoSuchEntity") {
			return reading[[]doctor.Profile](nil, "iam:GetInstanceProfile", err)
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
