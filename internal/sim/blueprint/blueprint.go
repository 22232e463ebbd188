// Package blueprint builds what a user's Terraform would: a load balancer, an ECS service and any
// deployment group, or an Auto Scaling group. It goes through the real SDK, so it knows nothing of what answers.
package blueprint

import (
	"cmp"
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// The network is named but never created.
const (
	vpc = "vpc-0aa11bb22cc33dd44"
	// SecurityGroup is that of the load balancer, the tasks and the host.
	SecurityGroup = "sg-0aa11bb22cc33dd44"
)

var subnets = []string{"subnet-0aa11bb22cc33dd44", "subnet-0ee55ff66aa77bb88"}

// Built is a service's infrastructure.
type Built struct {
	// Spec has its defaults filled, so it gives the names. A later step uses it as it then stands.
	Spec

	LoadBalancerARN string
	// ListenerARN is production's. The others are empty unless asked for.
	ListenerARN, TestListenerARN, RedirectListenerARN string
	// RuleARN and TestRuleARN are empty where the default action forwards.
	RuleARN, TestRuleARN string
	// A has the traffic at first. A native service's first deployment may move it to B, so ask Live.
	A, B TargetGroup
	// Second has the target groups, listeners and rules of SecondPort, if that is set. Of its methods, only Live applies.
	Second *Built

	// These are set by CreateService. InstanceID is the first host of a bridge service.
	ClusterARN, ServiceARN, TaskDefinitionARN, InstanceID string

	cfg       aws.Config
	caller    arn.ARN
	madeGroup bool
}

// TargetGroup is one of the pair.
type TargetGroup struct{ ARN, Name string }

// Create builds everything. It does not wait for the tasks to start.
func Create(ctx context.Context, cfg aws.Config, spec Spec) (*Built, error) {
	b, err := CreateLoadBalancer(ctx, cfg, spec)
	if err != nil {
		return nil, err
	}
	if err := b.CreateService(ctx); err != nil {
		return nil, err
	}
	return b, nil
}

// CreateLoadBalancer builds the load balancer, target groups, listeners and rules, and leaves the
// rest for CreateService.
func CreateLoadBalancer(ctx context.Context, cfg aws.Config, spec Spec) (*Built, error) {
	b := &Built{Spec: spec.withDefaults(), cfg: cfg}
	steps := []func(context.Context) error{b.identify}
	if !b.Worker {
		steps = append(steps, b.createTargetGroups, b.quickenTargetGroups, b.createListeners, b.createSecond)
	}
	if err := b.run(ctx, steps...); err != nil {
		return nil, err
	}
	return b, nil
}

// CreateService registers a task definition and creates the service on whichever group has the
// production traffic. It creates the cluster, host, application and deployment group unless they
// exist, so it can be called again after DeleteService.
func (b *Built) CreateService(ctx context.Context) error {
	return b.run(ctx, b.ensureCluster, b.ensureHost, b.registerTaskDefinition, b.createService, b.ensureDeploymentGroup)
}

func (b *Built) run(ctx context.Context, steps ...func(context.Context) error) error {
	if err := b.check(); err != nil {
		return fmt.Errorf("build %s: %w", b.Service, err)
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return fmt.Errorf("build %s: %w", b.Service, err)
		}
	}
	return nil
}

func (b *Built) identify(ctx context.Context) error {
	identity, err := sts.NewFromConfig(b.cfg).GetCallerIdentity(ctx, nil)
	if err != nil {
		return err
	}
	if b.caller, err = arn.Parse(aws.ToString(identity.Arn)); err != nil {
		return err
	}
	b.Image = cmp.Or(b.Image, fmt.Sprintf("%s.dkr.ecr.%s.amazonaws.com/%s:latest", b.caller.AccountID, b.cfg.Region, b.Repository))
	return nil
}

func (b *Built) arn(service, region, resource string) *string {
	return new(arn.ARN{Partition: b.caller.Partition, Service: service, Region: region, AccountID: b.caller.AccountID, Resource: resource}.String())
}

// CodeDeployRole is the name of the deployment group's role. Like the tasks' roles, it is named but never created.
func (b *Built) CodeDeployRole() string { return b.Application + "-codedeploy" }

func (b *Built) role(name string) *string { return b.arn("iam", "", "role/"+name) }

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
