package acceptance

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	cdtypes "github.com/aws/aws-sdk-go-v2/service/codedeploy/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// Listener is a plain HTTP listener of the example's load balancer.
type Listener struct{ ARN, URL string }

const (
	lagPath = "/trial-lag"
	// lagRequests is how many requests in a row must get the new response, because each load balancer node applies a
	// rule separately.
	lagRequests = 20
)

// measureRuleLag changes a rule of the listener on port 80, and times how long the load balancer still gives the old
// response.
func (r *run) measureRuleLag(ctx context.Context) error {
	balancer, listeners, err := r.listeners(ctx)
	i := slices.IndexFunc(listeners, func(l elbtypes.Listener) bool { return aws.ToInt32(l.Port) == 80 })
	if i < 0 {
		return errors.Join(err, errors.New("the load balancer has no listener on port 80"))
	}
	listener := Listener{aws.ToString(listeners[i].ListenerArn), "http://" + aws.ToString(balancer.DNSName)}
	answer := func(status int) []elbtypes.Action {
		return []elbtypes.Action{{Type: elbtypes.ActionTypeEnumFixedResponse, FixedResponseConfig: &elbtypes.FixedResponseActionConfig{
			StatusCode: new(strconv.Itoa(status)), ContentType: new("text/plain"),
		}}}
	}
	await := func(want int) error {
		return r.waitUntil(ctx, "every node applies the rule", func(ctx context.Context) (bool, error) {
			for range lagRequests {
				if status, err := r.Steps.Get(ctx, listener, lagPath); err != nil || status != want {
					return false, err
				}
			}
			return true, nil
		})
	}
	// The rule needs no cleanup, because it is deleted with its listener.
	created, err := r.elb.CreateRule(ctx, &elb.CreateRuleInput{
		ListenerArn: &listener.ARN, Priority: new(int32(1)), Actions: answer(http.StatusOK),
		Conditions: []elbtypes.RuleCondition{{Field: new("path-pattern"), Values: []string{lagPath}}},
	})
	if err != nil {
		return err
	}
	if err := await(http.StatusOK); err != nil {
		return err
	}
	if _, err := r.elb.ModifyRule(ctx, &elb.ModifyRuleInput{RuleArn: created.Rules[0].RuleArn, Actions: answer(http.StatusAccepted)}); err != nil {
		return err
	}
	changed := r.Clock.Now()
	if err := await(http.StatusAccepted); err != nil {
		return err
	}
	r.observed.note(ruleLag, "an Application Load Balancer applied a changed rule within %s", r.Clock.Now().Sub(changed).Truncate(time.Second)+time.Second)
	return nil
}

// tryIdleTestListener gives the deployment group a test listener that forwards to the idle target group, and redeploys
// the live revision to see whether CodeDeploy accepts that.
func (r *run) tryIdleTestListener(ctx context.Context) (err error) {
	live, err := r.record(ctx)
	if err != nil {
		return err
	}
	balancer, _, err := r.listeners(ctx)
	if err != nil {
		return err
	}
	found, err := r.codedeploy.GetDeploymentGroup(ctx, &codedeploy.GetDeploymentGroupInput{ApplicationName: new(application), DeploymentGroupName: new(group)})
	if err != nil {
		return err
	}
	test, err := r.elb.CreateListener(ctx, &elb.CreateListenerInput{
		LoadBalancerArn: balancer.LoadBalancerArn, Port: new(int32(9000)), Protocol: elbtypes.ProtocolEnumHttp,
		DefaultActions: []elbtypes.Action{{Type: elbtypes.ActionTypeEnumForward, TargetGroupArn: &live.IdleTargetGroupARN}},
	})
	if err != nil {
		return err
	}
	setTestRoute := func(ctx context.Context, route *cdtypes.TrafficRoute) error {
		info := found.DeploymentGroupInfo.LoadBalancerInfo
		info.TargetGroupPairInfoList[0].TestTrafficRoute = route
		_, err := r.codedeploy.UpdateDeploymentGroup(ctx, &codedeploy.UpdateDeploymentGroupInput{
			ApplicationName: new(application), CurrentDeploymentGroupName: new(group), LoadBalancerInfo: info,
		})
		return err
	}
	defer func() {
		// Terraform doesn't know about this listener, and could not delete a target group that it still forwards to.
		ctx := context.WithoutCancel(ctx)
		_, deleted := r.elb.DeleteListener(ctx, &elb.DeleteListenerInput{ListenerArn: test.Listeners[0].ListenerArn})
		err = errors.Join(err, deleted, setTestRoute(ctx, nil))
	}()
	if err := setTestRoute(ctx, &cdtypes.TrafficRoute{ListenerArns: []string{aws.ToString(test.Listeners[0].ListenerArn)}}); err != nil {
		return err
	}
	return r.redeploy(ctx, live.TaskDefinitionARN)
}

// redeploy deploys a revision through CodeDeploy with no hooks, and notes how the deployment ends.
func (r *run) redeploy(ctx context.Context, revision string) error {
	spec := fmt.Sprintf(`{"version": 1, "Resources": [{"TargetService": {"Type": "AWS::ECS::Service", "Properties": {
		"TaskDefinition": %q, "LoadBalancerInfo": {"ContainerName": "app", "ContainerPort": %d}}}}]}`, revision, containerPort)
	created, err := r.codedeploy.CreateDeployment(ctx, &codedeploy.CreateDeploymentInput{
		ApplicationName: new(application), DeploymentGroupName: new(group),
		Revision: &cdtypes.RevisionLocation{RevisionType: cdtypes.RevisionLocationTypeAppSpecContent, AppSpecContent: &cdtypes.AppSpecContent{Content: &spec}},
	})
	if err != nil {
		return err
	}
	return r.waitUntil(ctx, "the deployment has ended", func(ctx context.Context) (bool, error) {
		all, err := r.deployments(ctx)
		i := slices.IndexFunc(all, func(d cdtypes.DeploymentInfo) bool { return *d.DeploymentId == *created.DeploymentId })
		if i < 0 || slices.ContainsFunc(all, isRunning) {
			return false, err
		}
		if failure := all[i].ErrorInformation; failure != nil {
			r.observed.note(idleTestListener, "the deployment failed: %s", aws.ToString(failure.Message))
			r.observed.note(refusalCode, "the code was %s", failure.Code)
		} else {
			r.observed.note(idleTestListener, "the deployment ended as %s", all[i].Status)
		}
		return r.isSteady(ctx)
	})
}
