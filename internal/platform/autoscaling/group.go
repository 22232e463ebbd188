// Package autoscaling is the platform for Auto Scaling groups. Here an image is an AMI, a revision is a launch template
// version, and a deployment is an instance refresh.
package autoscaling

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/aws/ec2"
	"github.com/cutover/cutover/internal/aws/elb"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/lib/parallel"
)

// Platform calls Auto Scaling, EC2 and Elastic Load Balancing.
type Platform struct {
	api *autoscaling.Client
	ec2 *ec2.Client
	elb *elb.Client
}

// New returns a platform that uses the given EC2 and load balancer clients.
func New(cfg aws.Config, hosts *ec2.Client, balancers *elb.Client) *Platform {
	return &Platform{autoscaling.NewFromConfig(cfg), hosts, balancers}
}

// HasOwnImages reports whether any override in a mixed instances policy has its own launch template or AMI. The policy may be
// nil.
func HasOwnImages(mixed *types.MixedInstancesPolicy) bool {
	return mixed != nil && mixed.LaunchTemplate != nil && slices.ContainsFunc(mixed.LaunchTemplate.Overrides, func(o types.LaunchTemplateOverrides) bool {
		return o.LaunchTemplateSpecification != nil || o.ImageId != nil
	})
}

// Subnets returns the ids of the subnets that a group launches instances in.
func Subnets(g types.AutoScalingGroup) []string {
	return strings.Fields(strings.ReplaceAll(aws.ToString(g.VPCZoneIdentifier), ",", " "))
}

// version refers to a launch template version, in the way that a group, an instance or a refresh does. The version is a
// number, $Latest or $Default.
type versionRef struct{ id, name, version string }

func versionRefOf(spec *types.LaunchTemplateSpecification, mixed *types.MixedInstancesPolicy) versionRef {
	if mixed != nil && mixed.LaunchTemplate != nil {
		spec = mixed.LaunchTemplate.LaunchTemplateSpecification
	}
	if spec == nil {
		return versionRef{}
	}
	return versionRef{aws.ToString(spec.LaunchTemplateId), aws.ToString(spec.LaunchTemplateName), cmp.Or(aws.ToString(spec.Version), "$Default")}
}

func (p versionRef) template() string { return cmp.Or(p.id, p.name) }

// number returns the version's number, or zero for $Latest and $Default.
func (p versionRef) number() int {
	n, _ := strconv.Atoi(p.version)
	return n
}

func (p versionRef) is(other versionRef) bool {
	return p.number() > 0 && p.version == other.version && p.sharesTemplate(other)
}

func (p versionRef) sharesTemplate(other versionRef) bool {
	return p.id != "" && p.id == other.id || p.name != "" && p.name == other.name
}

func revisionID(templateID string, number int) string {
	return fmt.Sprintf("%s:%d", templateID, number)
}

func splitRevision(name string) (template, version string) {
	i := strings.LastIndex(name, ":")
	return name[:max(i, 0)], name[i+1:]
}

func revisionOf(v ec2.Version) release.Revision {
	settings := v.Settings("")
	return release.Revision{
		ID: revisionID(v.TemplateID, v.Number), Family: v.TemplateName, Number: v.Number, Registered: v.Created, NetworkMode: release.InstanceNetworkMode,
		Containers: []release.Container{{Name: release.InstanceContainer, Image: v.Image}}, Document: v.Settings(v.Image),
		Settings: settings, SettingsHash: fmt.Sprintf("%x", sha256.Sum256(settings)), SecurityGroups: v.SecurityGroups(), RegisteredBy: v.Creator,
	}
}

// Group is the SDK's description of an Auto Scaling group, with methods that interpret it.
type Group struct{ types.AutoScalingGroup }

func (g *Group) version() versionRef { return versionRefOf(g.LaunchTemplate, g.MixedInstancesPolicy) }

// Template returns the group's launch template, as its id if AWS gave one and else as its name, and the version: a
// number, $Latest or $Default. Both are empty for a group that uses a launch configuration.
func (g *Group) Template() (template, version string) {
	return g.version().template(), g.version().version
}

// TemplateName returns the name of the group's launch template, or its id if AWS gave no name.
func (g *Group) TemplateName() string { return cmp.Or(g.version().name, g.version().id) }

// IsBeingDeleted reports whether the group has a Status, which Auto Scaling sets only during a deletion.
func (g *Group) IsBeingDeleted() bool { return aws.ToString(g.Status) != "" }

// TargetGroup returns the group's first target group ARN in sorted order, or "" if it has none.
func (g *Group) TargetGroup() string {
	if len(g.TargetGroupARNs) == 0 {
		return ""
	}
	return slices.Min(g.TargetGroupARNs)
}

// hasChecks reports whether there is anything to run on a new instance: a configured check, or a target group's health check.
func (g *Group) hasChecks(service config.Service) bool {
	return len(service.Checks) > 0 || g.TargetGroup() != ""
}

// instancesInService returns the ids of the InService instances that run a launch template version.
func (g *Group) instancesInService(version versionRef) []string {
	var ids []string
	for _, instance := range g.Instances {
		if instance.LifecycleState == types.LifecycleStateInService && versionRefOf(instance.LaunchTemplate, nil).is(version) {
			ids = append(ids, aws.ToString(instance.InstanceId))
		}
	}
	return ids
}

// namesPerCall is the most names that one DescribeAutoScalingGroups call accepts.
const namesPerCall = 50

// groups returns the services' Auto Scaling groups, by name. It omits groups that don't exist or are being deleted.
func (p *Platform) groups(ctx context.Context, services []config.Service) (map[string]*Group, error) {
	return parallel.Gather(slices.Collect(slices.Chunk(services, namesPerCall)), func(batch []config.Service) (map[string]*Group, error) {
		in := &autoscaling.DescribeAutoScalingGroupsInput{}
		for _, service := range batch {
			in.AutoScalingGroupNames = append(in.AutoScalingGroupNames, service.ASG.Name)
		}
		all, err := describeGroups(ctx, p.api, in)
		found := map[string]*Group{}
		for _, described := range all {
			if g := (&Group{described}); !g.IsBeingDeleted() {
				found[aws.ToString(g.AutoScalingGroupName)] = g
			}
		}
		return found, awsapi.Wrap(err, "describe Auto Scaling group %s", strings.Join(in.AutoScalingGroupNames, ", "))
	})
}

// AllGroups returns every Auto Scaling group of the region, including groups that are being deleted.
func AllGroups(ctx context.Context, api *autoscaling.Client) ([]types.AutoScalingGroup, error) {
	all, err := describeGroups(ctx, api, &autoscaling.DescribeAutoScalingGroupsInput{MaxRecords: aws.Int32(100)})
	return all, awsapi.Wrap(err, "describe the Auto Scaling groups")
}

func describeGroups(ctx context.Context, api *autoscaling.Client, in *autoscaling.DescribeAutoScalingGroupsInput) ([]types.AutoScalingGroup, error) {
	return awsapi.Collect(ctx, autoscaling.NewDescribeAutoScalingGroupsPaginator(api, in), func(page *autoscaling.DescribeAutoScalingGroupsOutput) []types.AutoScalingGroup {
		return page.AutoScalingGroups
	})
}

// group returns a service's Auto Scaling group, or nil if it doesn't exist or is being deleted.
func (p *Platform) group(ctx context.Context, service config.Service) (*Group, error) {
	found, err := p.groups(ctx, []config.Service{service})
	return found[service.ASG.Name], err
}
