package survey

import (
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/cutover/cutover/internal/doctor"
	"github.com/cutover/cutover/internal/platform/awsapi"
)

var unfinished = []types.DeploymentStatus{
	types.DeploymentStatusCreated, types.DeploymentStatusQueued, types.DeploymentStatusInProgress, types.DeploymentStatusBaking, types.DeploymentStatusReady,
}

// ownGroup is nil for a service that has no deployment group to examine.
func ownGroup(service *doctor.Service) *doctor.DeploymentGroup {
	if service.CodeDeploy == nil {
		return nil
	}
	return service.OwnGroup()
}

func (s *survey) readDeploymentGroup(service *doctor.Service) {
	name := service.Config.CodeDeploy
	if name == nil {
		return
	}
	api := codedeploy.NewFromConfig(s.aws)
	out, err := api.GetDeploymentGroup(s.ctx, &codedeploy.GetDeploymentGroupInput{ApplicationName: &name.Application, DeploymentGroupName: &name.DeploymentGroup})
	if missing(err) {
		return
	}
	if err != nil || out.DeploymentGroupInfo == nil {
		service.CodeDeploy.Group = reading[*doctor.DeploymentGroup](nil, "codedeploy:GetDeploymentGroup", err)
		return
	}
	service.CodeDeploy.Group.Value = deploymentGroup(*out.DeploymentGroupInfo)

	deploying := false
	in := &codedeploy.ListDeploymentsInput{ApplicationName: &name.Application, DeploymentGroupName: &name.DeploymentGroup, IncludeOnlyStatuses: unfinished}
	err = eachPage(s.ctx, codedeploy.NewListDeploymentsPaginator(api, in), func(page *codedeploy.ListDeploymentsOutput) {
		deploying = deploying || len(page.Deployments) > 0
	})
	service.CodeDeploy.Deploying = reading(deploying, "codedeploy:ListDeployments", err)
}

func deploymentGroup(info types.DeploymentGroupInfo) *doctor.DeploymentGroup {
	g := &doctor.DeploymentGroup{Role: aws.ToString(info.ServiceRoleArn)}
	for _, service := range info.EcsServices {
		// The group keeps whichever it was given, a name or an ARN.
		g.Cluster, g.Service = path.Base(aws.ToString(service.ClusterName)), path.Base(aws.ToString(service.ServiceName))
	}
	listener := func(route *types.TrafficRoute) string {
		if route == nil || len(route.ListenerArns) == 0 {
			return ""
		}
		return route.ListenerArns[0]
	}
	if info.LoadBalancerInfo != nil {
		for _, pair := range info.LoadBalancerInfo.TargetGroupPairInfoList {
			for _, target := range pair.TargetGroups {
				g.Pair = append(g.Pair, aws.ToString(target.Name))
			}
			g.ProductionListener, g.TestListener = listener(pair.ProdTrafficRoute), listener(pair.TestTrafficRoute)
		}
	}
	if rollback := info.AutoRollbackConfiguration; rollback != nil {
		g.RollsBackOnFailure = rollback.Enabled && slices.Contains(rollback.Events, types.AutoRollbackEventDeploymentFailure)
	}
	return g
}

func (s *survey) readRole(service *doctor.Service) {
	if ownGroup(service) == nil {
		return
	}
	service.CodeDeploy.Answers = map[doctor.Question]doctor.Reading[doctor.Answer]{}
	for _, q := range s.facts.Questions(*service) {
		service.CodeDeploy.Answers[q] = s.ask(q)
	}
}

func (s *survey) ask(q doctor.Question) doctor.Reading[doctor.Answer] {
	const action = "iam:SimulatePrincipalPolicy"
	return once(s, action, q, func() doctor.Reading[doctor.Answer] {
		in := &iam.SimulatePrincipalPolicyInput{PolicySourceArn: &q.Role, ActionNames: []string{q.Action}, ResourceArns: []string{q.Resource}}
		give := func(key, value string) {
			in.ContextEntries = append(in.ContextEntries, iamtypes.ContextEntry{ContextKeyName: &key, ContextKeyType: iamtypes.ContextKeyTypeEnumString, ContextKeyValues: []string{value}})
		}
		if q.Action == doctor.PassRole {
			give("iam:PassedToService", "ecs-tasks.amazonaws.com")
		} else {
			give("aws:RequestedRegion", s.facts.Account.Region)
		}
		out, err := iam.NewFromConfig(s.aws).SimulatePrincipalPolicy(s.ctx, in)
		if awsapi.HasCode(err, "NoSuchEntity") {
			return reading(doctor.Answer{NoSuchRole: true}, action, nil)
		}
		if err != nil {
			return reading(doctor.Answer{}, action, err)
		}
		if len(out.EvaluationResults) == 0 {
			return unread[doctor.Answer](&doctor.Unread{Action: action, Cause: "the reply is empty"})
		}
		result := out.EvaluationResults[0]
		answer := doctor.Answer{Allowed: result.EvalDecision == iamtypes.PolicyEvaluationDecisionTypeAllowed, Conditions: result.MissingContextValues}
		for _, specific := range result.ResourceSpecificResults {
			answer.Conditions = append(answer.Conditions, specific.MissingContextValues...)
		}
		// IAM may list the keys of statements about other services' actions, which can't bear on this one.
		own, _, _ := strings.Cut(q.Action, ":")
		answer.Conditions = slices.DeleteFunc(answer.Conditions, func(key string) bool {
			return !strings.HasPrefix(strings.ToLower(key), "aws:") && !strings.HasPrefix(strings.ToLower(key), own+":")
		})
		return reading(answer, action, nil)
	})
}
