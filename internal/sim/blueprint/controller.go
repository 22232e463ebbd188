package blueprint

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// The shapes of the CANARY and LINEAR strategies. Each step but the last is kept for StepWait.
const (
	CanaryPercent = 10
	LinearPercent = 25
	StepWait      = time.Minute
)

// Hook is a Lambda lifecycle hook of a native deployment.
type Hook struct {
	FunctionARN string
	// RoleARN is what ECS invokes the function as: by default <Service>-hook, which is never created.
	RoleARN string
	Stages  []string
}

func (s Spec) native() bool { return s.Strategy != "" && s.Strategy != "ROLLING" }

// BalancerRole is the name of the role with which ECS moves the traffic. It is named but never created.
func (b *Built) BalancerRole() string { return b.Service + "-balancer" }

func (b *Built) deploymentConfiguration() *types.DeploymentConfiguration {
	c := &types.DeploymentConfiguration{
		Strategy:                 types.DeploymentStrategy(b.Strategy),
		DeploymentCircuitBreaker: &types.DeploymentCircuitBreaker{Enable: b.CircuitBreaker, Rollback: b.CircuitBreaker && b.RollbackOnFailure},
		LifecycleHooks:           b.lifecycleHooks(b.Hook),
	}
	if b.native() {
		c.BakeTimeInMinutes = new(int32(b.TerminationWait / time.Minute))
	}
	wait := new(int32(StepWait / time.Minute))
	if c.Strategy == types.DeploymentStrategyCanary {
		c.CanaryConfiguration = &types.CanaryConfiguration{CanaryPercent: new(float64(CanaryPercent)), CanaryBakeTimeInMinutes: wait}
	}
	if c.Strategy == types.DeploymentStrategyLinear {
		c.LinearConfiguration = &types.LinearConfiguration{StepPercent: new(float64(LinearPercent)), StepBakeTimeInMinutes: wait}
	}
	return c
}

// lifecycleHooks is never nil, since only an empty list removes hooks.
func (b *Built) lifecycleHooks(h *Hook) []types.DeploymentLifecycleHook {
	if h == nil {
		return []types.DeploymentLifecycleHook{}
	}
	hook := types.DeploymentLifecycleHook{HookTargetArn: &h.FunctionARN, RoleArn: optional(h.RoleARN)}
	if hook.RoleArn == nil {
		hook.RoleArn = b.role(b.Service + "-hook")
	}
	for _, stage := range h.Stages {
		hook.LifecycleStages = append(hook.LifecycleStages, types.DeploymentLifecycleHookStage(stage))
	}
	return []types.DeploymentLifecycleHook{hook}
}

// loadBalancers has an entry for each port that takes traffic.
func (b *Built) loadBalancers(ctx context.Context) ([]types.LoadBalancer, error) {
	if b.Worker {
		return nil, nil
	}
	first, err := b.loadBalancer(ctx)
	if err != nil || b.Second == nil {
		return []types.LoadBalancer{first}, err
	}
	second, err := b.Second.loadBalancer(ctx)
	return []types.LoadBalancer{first, second}, err
}

// loadBalancer puts the port on whichever group has the production traffic.
func (b *Built) loadBalancer(ctx context.Context) (types.LoadBalancer, error) {
	live, err := b.Live(ctx)
	balancer := types.LoadBalancer{TargetGroupArn: &live.ARN, ContainerName: &b.Containers[0].Name, ContainerPort: &b.Port}
	if err != nil || !b.native() {
		return balancer, err
	}
	production, err := b.route(ctx, b.ListenerARN, b.RuleARN)
	if err != nil {
		return balancer, err
	}
	test, err := b.route(ctx, b.TestListenerARN, b.TestRuleARN)
	balancer.AdvancedConfiguration = &types.AdvancedConfiguration{
		AlternateTargetGroupArn: &b.B.ARN, ProductionListenerRule: &production, TestListenerRule: optional(test), RoleArn: b.role(b.BalancerRole()),
	}
	if live == b.B {
		balancer.AdvancedConfiguration.AlternateTargetGroupArn = &b.A.ARN
	}
	return balancer, err
}

// route is how ECS names what forwards: a Network Load Balancer's listener, or else a rule, even the default one.
func (b *Built) route(ctx context.Context, listenerARN, ruleARN string) (string, error) {
	switch {
	case b.Network:
		return listenerARN, nil
	case listenerARN == "" || ruleARN != "":
		return ruleARN, nil
	}
	out, err := b.elb().DescribeRules(ctx, &elb.DescribeRulesInput{ListenerArn: &listenerARN})
	if err != nil {
		return "", err
	}
	return *out.Rules[len(out.Rules)-1].RuleArn, nil
}

// quickenTargetGroups shortens the waits for health checks and draining, which the ECS controller sits out.
func (b *Built) quickenTargetGroups(ctx context.Context) error {
	if b.Strategy == "" {
		return nil
	}
	for _, group := range []TargetGroup{b.A, b.B} {
		if _, err := b.elb().ModifyTargetGroup(ctx, &elb.ModifyTargetGroupInput{
			TargetGroupArn: &group.ARN, HealthCheckIntervalSeconds: new(int32(5)), HealthCheckTimeoutSeconds: new(int32(2)), HealthyThresholdCount: new(int32(2)),
		}); err != nil {
			return err
		}
		if _, err := b.elb().ModifyTargetGroupAttributes(ctx, &elb.ModifyTargetGroupAttributesInput{
			TargetGroupArn: &group.ARN, Attributes: []elbtypes.TargetGroupAttribute{{Key: new("deregistration_delay.timeout_seconds"), Value: new("10")}},
		}); err != nil {
			return err
		}
	}
	return nil
}

// SetHook replaces the service's lifecycle hook, or with nil removes it. It starts no deployment.
func (b *Built) SetHook(ctx context.Context, hook *Hook) error {
	if !b.native() {
		return fmt.Errorf("set the hook of %s: %w", b.Service, errNeedsNative)
	}
	if _, err := b.ecs().UpdateService(ctx, &ecs.UpdateServiceInput{
		Cluster: &b.Cluster, Service: &b.Service, DeploymentConfiguration: &types.DeploymentConfiguration{LifecycleHooks: b.lifecycleHooks(hook)},
	}); err != nil {
		return fmt.Errorf("set the hook of %s: %w", b.Service, err)
	}
	b.Hook = hook
	return nil
}

var errNeedsNative = errors.New("a hook needs the BLUE_GREEN, CANARY or LINEAR strategy")

// MoveToECSController switches a CodeDeploy service in place, which deploys its task definition anew.
// It uses Hook and CircuitBreaker as they then stand, and leaves the deployment group behind.
func (b *Built) MoveToECSController(ctx context.Context, strategy string) error {
	if strategy == "" || b.Strategy != "" {
		return fmt.Errorf("move %s: it takes a CodeDeploy service and a strategy", b.Service)
	}
	moved := *b
	moved.Strategy = strategy
	err := moved.run(ctx, moved.quickenTargetGroups, moved.attachIdleGroup, moved.switchController)
	if err == nil {
		b.Strategy = strategy
	}
	return err
}

// attachIdleGroup puts both groups on the production route, as the native strategies need.
func (b *Built) attachIdleGroup(ctx context.Context) error {
	live, err := b.Live(ctx)
	if err != nil || !b.native() {
		return err
	}
	weighted := *b
	if weighted.Weighted = true; live == b.B {
		weighted.A, weighted.B = b.B, b.A
	}
	actions := []elbtypes.Action{weighted.forward()}
	if b.RuleARN == "" {
		_, err = b.elb().ModifyListener(ctx, &elb.ModifyListenerInput{ListenerArn: &b.ListenerARN, DefaultActions: actions})
	} else {
		_, err = b.elb().ModifyRule(ctx, &elb.ModifyRuleInput{RuleArn: &b.RuleARN, Actions: actions})
	}
	return err
}

func (b *Built) switchController(ctx context.Context) error {
	balancers, err := b.loadBalancers(ctx)
	if err != nil {
		return err
	}
	_, err = b.ecs().UpdateService(ctx, &ecs.UpdateServiceInput{
		Cluster: &b.Cluster, Service: &b.Service, LoadBalancers: balancers, DeploymentConfiguration: b.deploymentConfiguration(),
		DeploymentController: &types.DeploymentController{Type: types.DeploymentControllerTypeEcs},
	})
	return err
}
