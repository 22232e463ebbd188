package blueprint

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// GroupSpec describes an Auto Scaling group. Only AMI is needed: the rest defaults to "web", one
// instance on port 8080 behind an HTTP listener, pinned to version 1 of its launch template.
//
// Targets are checked every 5 seconds and drain for 10.
type GroupSpec struct {
	// Name is also that of the launch template or configuration, and of the load balancer.
	Name string
	// GroupName is the group's alone, where that differs.
	GroupName string
	// EditTemplate changes the launch template's settings.
	EditTemplate func(*ec2types.RequestLaunchTemplateData) `json:"-"`
	// AMI is the id of one that is registered.
	AMI string
	// Desired is 1 by default. The group's size may go from 0 to 10, or to Desired.
	Desired *int32
	// Version is a number, $Latest or $Default.
	Version string
	// Hook names a launch lifecycle hook, which holds the first instances too. It continues by itself
	// after HookTimeout, 5 minutes by default.
	Hook        string
	HookTimeout time.Duration
	// NoLoadBalancer leaves the group with EC2's health checks alone.
	NoLoadBalancer bool
	// LaunchConfiguration uses one in place of a launch template. Mixed wraps the template in a mixed instances policy.
	LaunchConfiguration, Mixed bool
	HealthCheck                HealthCheck
	// GracePeriod is how long the group ignores a new instance's failed health checks, 30 seconds by default.
	GracePeriod time.Duration
	// SecondPort attaches the group to a second target group on that port, behind a listener on port 8000.
	SecondPort int32
}

// Group is an Auto Scaling group and what it stands on.
type Group struct {
	// GroupSpec has its defaults filled. Edit uses AMI as it then stands.
	GroupSpec
	// These are empty where the spec has no such thing.
	LaunchTemplateID, ListenerARN, SecondListenerARN string
	TargetGroup, SecondTargetGroup                   TargetGroup

	cfg aws.Config
}

// CreateGroup builds everything. It does not wait for the instances to start.
func CreateGroup(ctx context.Context, cfg aws.Config, spec GroupSpec) (*Group, error) {
	spec.Name, spec.Version = cmp.Or(spec.Name, "web"), cmp.Or(spec.Version, "1")
	spec.Desired, spec.HookTimeout = cmp.Or(spec.Desired, new(int32(1))), cmp.Or(spec.HookTimeout, 5*time.Minute)
	spec.GracePeriod = cmp.Or(spec.GracePeriod, 30*time.Second)
	g := &Group{GroupSpec: spec, cfg: cfg}
	for _, step := range []func(context.Context) error{g.createSource, g.createLoadBalancer, g.create} {
		if err := step(ctx); err != nil {
			return nil, fmt.Errorf("build group %s: %w", g.Name, err)
		}
	}
	return g, nil
}

// Edit makes a version of the launch template as Terraform does: whole, from no source version, and with
// the AMI that its code names. It leaves the group and the default version alone.
func (g *Group) Edit(ctx context.Context, userData string) (version int64, err error) {
	out, err := ec2.NewFromConfig(g.cfg).CreateLaunchTemplateVersion(ctx, &ec2.CreateLaunchTemplateVersionInput{
		LaunchTemplateId: &g.LaunchTemplateID, LaunchTemplateData: g.data(userData),
	})
	if err != nil {
		return 0, fmt.Errorf("edit the launch template of %s: %w", g.Name, err)
	}
	return aws.ToInt64(out.LaunchTemplateVersion.VersionNumber), nil
}

func (g *Group) data(userData string) *ec2types.RequestLaunchTemplateData {
	data := &ec2types.RequestLaunchTemplateData{
		ImageId: &g.AMI, InstanceType: ec2types.InstanceTypeT3Micro, UserData: new(base64.StdEncoding.EncodeToString([]byte(userData))),
		IamInstanceProfile: &ec2types.LaunchTemplateIamInstanceProfileSpecificationRequest{Name: new(g.Name + "-instance")},
		NetworkInterfaces:  []ec2types.LaunchTemplateInstanceNetworkInterfaceSpecificationRequest{{DeviceIndex: new(int32(0)), Groups: []string{SecurityGroup}}},
		TagSpecifications: []ec2types.LaunchTemplateTagSpecificationRequest{
			{ResourceType: ec2types.ResourceTypeInstance, Tags: []ec2types.Tag{{Key: new("Name"), Value: &g.Name}}},
		},
	}
	if g.EditTemplate != nil {
		g.EditTemplate(data)
	}
	return data
}

func (g *Group) createSource(ctx context.Context) error {
	if g.LaunchConfiguration {
		if g.Mixed {
			return errors.New("a mixed instances policy needs a launch template, not a launch configuration")
		}
		_, err := autoscaling.NewFromConfig(g.cfg).CreateLaunchConfiguration(ctx, &autoscaling.CreateLaunchConfigurationInput{
			LaunchConfigurationName: &g.Name, ImageId: &g.AMI, InstanceType: new("t3.micro"), SecurityGroups: []string{SecurityGroup},
		})
		return err
	}
	out, err := ec2.NewFromConfig(g.cfg).CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: &g.Name, LaunchTemplateData: g.data("#!/bin/sh\n"),
		TagSpecifications: []ec2types.TagSpecification{
			{ResourceType: ec2types.ResourceTypeLaunchTemplate, Tags: []ec2types.Tag{{Key: new("cutover:template"), Value: new("true")}}},
		},
	})
	if err == nil {
		g.LaunchTemplateID = aws.ToString(out.LaunchTemplate.LaunchTemplateId)
	}
	return err
}

func (g *Group) createLoadBalancer(ctx context.Context) error {
	if g.NoLoadBalancer {
		if g.SecondPort != 0 {
			return errors.New("a second port needs a load balancer")
		}
		return nil
	}
	// Bridge makes the targets instances.
	b, err := CreateLoadBalancer(ctx, g.cfg, Spec{Service: g.Name, Bridge: true, HealthCheck: g.HealthCheck})
	if err != nil {
		return err
	}
	g.ListenerARN, g.TargetGroup = b.ListenerARN, b.A
	if err := b.keepOneGroup(ctx); err != nil || g.SecondPort == 0 {
		return err
	}
	b.SecondPort = g.SecondPort
	if err := b.createSecond(ctx); err != nil {
		return err
	}
	g.SecondListenerARN, g.SecondTargetGroup = b.Second.ListenerARN, b.Second.A
	return b.Second.keepOneGroup(ctx)
}

// keepOneGroup deletes B, which an Auto Scaling group has no use for, and shortens the waits of A.
func (b *Built) keepOneGroup(ctx context.Context) error {
	if _, err := b.elb().DeleteTargetGroup(ctx, &elb.DeleteTargetGroupInput{TargetGroupArn: &b.B.ARN}); err != nil {
		return err
	}
	if _, err := b.elb().ModifyTargetGroup(ctx, &elb.ModifyTargetGroupInput{
		TargetGroupArn: &b.A.ARN, HealthCheckIntervalSeconds: new(int32(5)), HealthCheckTimeoutSeconds: new(int32(2)), HealthyThresholdCount: new(int32(2)),
	}); err != nil {
		return err
	}
	_, err := b.elb().ModifyTargetGroupAttributes(ctx, &elb.ModifyTargetGroupAttributesInput{
		TargetGroupArn: &b.A.ARN, Attributes: []elbtypes.TargetGroupAttribute{{Key: new("deregistration_delay.timeout_seconds"), Value: new("10")}},
	})
	return err
}

func (g *Group) create(ctx context.Context) error {
	in := &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: new(cmp.Or(g.GroupName, g.Name)), MinSize: new(int32(0)), MaxSize: new(max(10, *g.Desired)), DesiredCapacity: g.Desired,
		VPCZoneIdentifier: new(strings.Join(subnets, ",")), HealthCheckGracePeriod: new(int32(g.GracePeriod / time.Second)),
	}
	switch template := (&types.LaunchTemplateSpecification{LaunchTemplateId: &g.LaunchTemplateID, Version: &g.Version}); {
	case g.LaunchConfiguration:
		in.LaunchConfigurationName = &g.Name
	case g.Mixed:
		in.MixedInstancesPolicy = &types.MixedInstancesPolicy{
			InstancesDistribution: &types.InstancesDistribution{OnDemandBaseCapacity: new(int32(1)), OnDemandPercentageAboveBaseCapacity: new(int32(50))},
			LaunchTemplate: &types.LaunchTemplate{
				LaunchTemplateSpecification: template,
				Overrides:                   []types.LaunchTemplateOverrides{{InstanceType: new("t3.micro")}, {InstanceType: new("t3a.micro")}},
			},
		}
	default:
		in.LaunchTemplate = template
	}
	if !g.NoLoadBalancer {
		in.TargetGroupARNs, in.HealthCheckType = []string{g.TargetGroup.ARN}, new("ELB")
	}
	if g.SecondPort != 0 {
		in.TargetGroupARNs = append(in.TargetGroupARNs, g.SecondTargetGroup.ARN)
	}
	if g.Hook != "" {
		in.LifecycleHookSpecificationList = []types.LifecycleHookSpecification{{
			LifecycleHookName: &g.Hook, LifecycleTransition: new("autoscaling:EC2_INSTANCE_LAUNCHING"),
			DefaultResult: new("CONTINUE"), HeartbeatTimeout: new(int32(g.HookTimeout / time.Second)),
		}}
	}
	_, err := autoscaling.NewFromConfig(g.cfg).CreateAutoScalingGroup(ctx, in)
	return err
}
