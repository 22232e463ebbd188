package blueprint

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

const (
	rulePriority = 100
	testPort     = 9000
)

func (b *Built) elb() *elb.Client { return elb.NewFromConfig(b.cfg) }

// networkProtocol is that of a Network Load Balancer's listeners and target groups.
func (b *Built) networkProtocol() types.ProtocolEnum {
	if b.UDP {
		return types.ProtocolEnumUdp
	}
	return types.ProtocolEnumTcp
}

func (b *Built) createTargetGroups(ctx context.Context) error { return b.createPair(ctx, "-a", "-b") }

func (b *Built) createPair(ctx context.Context, suffixA, suffixB string) error {
	in := elb.CreateTargetGroupInput{
		VpcId: new(vpc), TargetType: types.TargetTypeEnumIp, Protocol: types.ProtocolEnum(b.Protocol), Port: &b.Port,
		HealthCheckProtocol: types.ProtocolEnum(b.HealthCheck.Protocol), HealthCheckPath: optional(b.HealthCheck.Path),
		ProtocolVersion: optional(b.ProtocolVersion),
	}
	if b.Network {
		in.Protocol = b.networkProtocol()
	}
	if b.Bridge {
		in.TargetType = types.TargetTypeEnumInstance
	}
	if b.HealthCheck.Port != 0 {
		in.HealthCheckPort = new(strconv.Itoa(int(b.HealthCheck.Port)))
	}
	switch {
	case b.HealthCheck.Matcher == "":
	case b.ProtocolVersion == "GRPC":
		in.Matcher = &types.Matcher{GrpcCode: &b.HealthCheck.Matcher}
	default:
		in.Matcher = &types.Matcher{HttpCode: &b.HealthCheck.Matcher}
	}
	b.A.Name, b.B.Name = b.LoadBalancer+suffixA, b.LoadBalancer+suffixB
	for _, group := range []*TargetGroup{&b.A, &b.B} {
		in.Name = &group.Name
		out, err := b.elb().CreateTargetGroup(ctx, &in)
		if err != nil {
			return err
		}
		// A repeated create succeeds, and two services would then share the group unawares.
		if len(out.TargetGroups[0].LoadBalancerArns) > 0 {
			return fmt.Errorf("target group %s is in use: give LoadBalancer another name", group.Name)
		}
		group.ARN = aws.ToString(out.TargetGroups[0].TargetGroupArn)
	}
	return nil
}

func (b *Built) createListeners(ctx context.Context) error {
	if b.Share != nil {
		return b.joinListeners(ctx)
	}
	in := &elb.CreateLoadBalancerInput{Name: &b.LoadBalancer, Subnets: subnets, SecurityGroups: []string{SecurityGroup}}
	if b.Network {
		in.Type = types.LoadBalancerTypeEnumNetwork
	}
	if b.Internal {
		in.Scheme = types.LoadBalancerSchemeEnumInternal
	}
	out, err := b.elb().CreateLoadBalancer(ctx, in)
	if err != nil {
		return err
	}
	b.LoadBalancerARN = aws.ToString(out.LoadBalancers[0].LoadBalancerArn)
	port := int32(80)
	if b.HTTPS {
		port = 443
		b.RedirectListenerARN, err = b.createListener(ctx, 80, false, types.Action{
			Type:           types.ActionTypeEnumRedirect,
			RedirectConfig: &types.RedirectActionConfig{Protocol: new("HTTPS"), Port: new("443"), StatusCode: types.RedirectActionStatusCodeEnumHttp301},
		})
		if err != nil {
			return err
		}
	}
	b.ListenerARN, b.RuleARN, err = b.createRoute(ctx, port)
	if err == nil && b.TestListener {
		b.TestListenerARN, b.TestRuleARN, err = b.createRoute(ctx, testPort)
	}
	return err
}

func (b *Built) joinListeners(ctx context.Context) (err error) {
	b.LoadBalancerARN, b.ListenerARN, b.RedirectListenerARN = b.Share.LoadBalancerARN, b.Share.ListenerARN, b.Share.RedirectListenerARN
	b.RuleARN, err = b.createRule(ctx, b.ListenerARN, 1)
	if err == nil && b.TestListener {
		b.TestListenerARN = b.Share.TestListenerARN
		b.TestRuleARN, err = b.createRule(ctx, b.TestListenerARN, 1)
	}
	return err
}

func (b *Built) createRoute(ctx context.Context, port int32) (listenerARN, ruleARN string, err error) {
	if !b.Rule {
		listenerARN, err = b.createListener(ctx, port, b.HTTPS, b.forward())
		return listenerARN, "", err
	}
	listenerARN, err = b.createListener(ctx, port, b.HTTPS, types.Action{
		Type:                types.ActionTypeEnumFixedResponse,
		FixedResponseConfig: &types.FixedResponseActionConfig{StatusCode: new("404"), ContentType: new("text/plain"), MessageBody: new("Not Found")},
	})
	if err == nil {
		ruleARN, err = b.createRule(ctx, listenerARN, rulePriority)
	}
	return listenerARN, ruleARN, err
}

func (b *Built) createListener(ctx context.Context, port int32, secure bool, action types.Action) (string, error) {
	in := &elb.CreateListenerInput{
		LoadBalancerArn: &b.LoadBalancerARN, Port: &port, Protocol: types.ProtocolEnumHttp, DefaultActions: []types.Action{action},
	}
	if b.Network {
		in.Protocol = b.networkProtocol()
	}
	if secure {
		in.Protocol = types.ProtocolEnumHttps
		in.Certificates = []types.Certificate{{CertificateArn: b.arn("acm", b.cfg.Region, "certificate/11111111-2222-3333-4444-555555555555")}}
	}
	out, err := b.elb().CreateListener(ctx, in)
	if err != nil {
		return "", err
	}
	return aws.ToString(out.Listeners[0].ListenerArn), nil
}

// createRule takes the first free priority from the one given.
func (b *Built) createRule(ctx context.Context, listenerARN string, priority int32) (string, error) {
	condition := types.RuleCondition{Field: new("path-pattern"), PathPatternConfig: &types.PathPatternConditionConfig{Values: []string{"/*"}}}
	if b.Host != "" {
		condition = types.RuleCondition{Field: new("host-header"), HostHeaderConfig: &types.HostHeaderConditionConfig{Values: []string{b.Host}}}
	}
	taken := map[string]bool{}
	pages := elb.NewDescribeRulesPaginator(b.elb(), &elb.DescribeRulesInput{ListenerArn: &listenerARN})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return "", err
		}
		for _, rule := range page.Rules {
			taken[aws.ToString(rule.Priority)] = true
		}
	}
	for ; ; priority++ {
		if taken[strconv.Itoa(int(priority))] {
			continue
		}
		out, err := b.elb().CreateRule(ctx, &elb.CreateRuleInput{
			ListenerArn: &listenerARN, Priority: &priority, Conditions: []types.RuleCondition{condition}, Actions: []types.Action{b.forward()},
		})
		if err == nil {
			return aws.ToString(out.Rules[0].RuleArn), nil
		}
		if _, lostRace := errors.AsType[*types.PriorityInUseException](err); !lostRace {
			return "", err
		}
	}
}

func (b *Built) forward() types.Action {
	if !b.Weighted {
		return types.Action{Type: types.ActionTypeEnumForward, TargetGroupArn: &b.A.ARN}
	}
	return types.Action{Type: types.ActionTypeEnumForward, ForwardConfig: &types.ForwardActionConfig{TargetGroups: []types.TargetGroupTuple{
		{TargetGroupArn: &b.A.ARN, Weight: new(int32(100))},
		{TargetGroupArn: &b.B.ARN, Weight: new(int32(0))},
	}}}
}

// Live asks the load balancer which group has the greater share of production. A tie goes to A.
func (b *Built) Live(ctx context.Context) (TargetGroup, error) {
	if b.Worker {
		return TargetGroup{}, fmt.Errorf("%s is a worker, with no load balancer", b.Service)
	}
	actions, err := b.productionActions(ctx)
	if err != nil {
		return TargetGroup{}, fmt.Errorf("read the production route of %s: %w", b.Service, err)
	}
	weights := map[string]int32{}
	for _, action := range actions {
		if action.ForwardConfig != nil {
			for _, group := range action.ForwardConfig.TargetGroups {
				weights[aws.ToString(group.TargetGroupArn)] = aws.ToInt32(group.Weight)
			}
		}
	}
	switch {
	case weights[b.B.ARN] > weights[b.A.ARN]:
		return b.B, nil
	case weights[b.A.ARN] > 0:
		return b.A, nil
	}
	return TargetGroup{}, fmt.Errorf("production forwards to neither %s nor %s", b.A.Name, b.B.Name)
}

func (b *Built) productionActions(ctx context.Context) ([]types.Action, error) {
	if b.RuleARN != "" {
		out, err := b.elb().DescribeRules(ctx, &elb.DescribeRulesInput{RuleArns: []string{b.RuleARN}})
		if err != nil {
			return nil, err
		}
		return out.Rules[0].Actions, nil
	}
	out, err := b.elb().DescribeListeners(ctx, &elb.DescribeListenersInput{ListenerArns: []string{b.ListenerARN}})
	if err != nil {
		return nil, err
	}
	return out.Listeners[0].DefaultActions, nil
}
