package infra_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

type policy struct {
	Roles          []text
	PolicyDocument struct {
		Statement []struct {
			Effect           string
			Action, Resource texts
			Condition        map[string]map[string]texts
		}
	}
}

// grantsOf writes a line for each action that a function may call, with its resources and conditions.
func grantsOf(t *testing.T, s synthesized, name string) []string {
	t.Helper()
	// ~ stands for the stack's own region and account.
	names := []string{"arn:${AWS::Partition}:", "", ":eu-west-1:111122223333:", ":~:", ":${AWS::Region}:${AWS::AccountId}:", ":~:"}
	for id := range resourcesOf[struct{}](t, s, "AWS::DynamoDB::Table") {
		names = append(names, string(reference(id)), "table")
	}
	for id, group := range resourcesOf[logGroup](t, s, "AWS::Logs::LogGroup") {
		names = append(names, string(reference(id)), group.Properties.LogGroupName)
	}
	shorten := strings.NewReplacer(names...)

	role := functionsByName(t, s)[name].Properties.Role
	var lines []string
	for _, p := range resourcesOf[policy](t, s, "AWS::IAM::Policy") {
		if !slices.Contains(p.Properties.Roles, role) {
			continue
		}
		for _, statement := range p.Properties.PolicyDocument.Statement {
			equal(t, "effect", statement.Effect, "Allow")
			scope := strings.Join(statement.Resource, " ")
			for operator, keys := range statement.Condition {
				for key, values := range keys {
					scope += fmt.Sprintf(" if %s %s %s", key, operator, strings.Join(values, " "))
				}
			}
			for _, action := range statement.Action {
				lines = append(lines, action+" "+shorten.Replace(scope))
			}
		}
	}
	return slices.Sorted(slices.Values(lines))
}

func testRoles(t *testing.T, s synthesized) {
	const groups = " codedeploy:~:deploymentgroup:shop/prod codedeploy:~:deploymentgroup:web/blog"
	logs := func(function string) []string {
		return []string{"logs:CreateLogStream /aws/lambda/" + function, "logs:PutLogEvents /aws/lambda/" + function}
	}
	read := []string{
		"codedeploy:BatchGetDeployments" + groups,
		"codedeploy:GetDeploymentGroup" + groups,
		"codedeploy:ListDeployments" + groups,
		"dynamodb:GetItem table",
		"ecs:DescribeServices ecs:~:service/shop/api ecs:~:service/web/blog",
		"ecs:DescribeTaskDefinition *",
		"elasticloadbalancing:DescribeListeners *",
		"elasticloadbalancing:DescribeRules *",
		"elasticloadbalancing:DescribeTargetGroups *",
	}
	tasks := []string{
		"ecs:DescribeTasks ecs:~:task/shop/* ecs:~:task/web/*",
		"elasticloadbalancing:DescribeLoadBalancers *",
		"ecs:ListTasks * if ecs:cluster ArnEquals ecs:~:cluster/shop ecs:~:cluster/web",
	}
	record := []string{
		"dynamodb:PutItem table if dynamodb:LeadingKeys ForAllValues:StringNotLike guard#* release#*",
		"dynamodb:UpdateItem table if dynamodb:LeadingKeys ForAllValues:StringNotLike guard#* release#*",
	}
	deploy := []string{
		"codedeploy:CreateDeployment codedeploy:~:deploymentgroup:shop/prod",
		"codedeploy:GetApplicationRevision codedeploy:~:application:shop",
		"codedeploy:GetDeploymentTarget *",
		"codedeploy:ContinueDeployment codedeploy:~:deploymentgroup:shop/prod",
		"dynamodb:BatchGetItem table",
		"events:PutEvents events:~:event-bus/default if events:source StringEquals cutover",
		"codedeploy:StopDeployment codedeploy:~:deploymentgroup:shop/prod",
		"codedeploy:GetDeploymentConfig codedeploy:~:deploymentconfig:*",
		"codedeploy:RegisterApplicationRevision codedeploy:~:application:shop",
		"dynamodb:PutItem table if dynamodb:LeadingKeys ForAllValues:StringLike release#*",
		"dynamodb:ConditionCheckItem table if dynamodb:LeadingKeys ForAllValues:StringLike guard#*",
		"ecr:DescribeImages ecr:~:repository/blog ecr:~:repository/shop/api ecr:eu-west-1:444455556666:repository/proxy",
		"ecs:RegisterTaskDefinition ecs:~:task-definition/shop-api:*",
		"ecs:TagResource ecs:~:task-definition/shop-api:* if ecs:CreateAction StringEquals RegisterTaskDefinition",
		"iam:PassRole iam::111122223333:role/api-exec-* iam::111122223333:role/api-task arn:aws:iam::111122223333:role/team/shared" +
			" if iam:PassedToService StringEquals ecs-tasks.amazonaws.com",
	}
	const before, after = "CodeDeployHook_live-BeforeAllowTraffic", "CodeDeployHook_live-AfterAllowTraffic"
	hook := slices.Concat(read, tasks, record, logs(before), logs(after), []string{
		"codedeploy:GetDeployment" + groups,
		"codedeploy:PutLifecycleEventHookExecutionStatus *",
		"ecr:BatchGetImage ecr:~:repository/blog ecr:~:repository/shop/api ecr:eu-west-1:444455556666:repository/proxy",
		"ecr:DescribeImages ecr:~:repository/blog ecr:~:repository/shop/api ecr:eu-west-1:444455556666:repository/proxy",
		"kms:Decrypt * if kms:ViaService StringLike secretsmanager.*.amazonaws.com* ssm.*.amazonaws.com*",
		"lambda:InvokeFunction lambda:~:function:shop-smoke",
		"secretsmanager:GetSecretValue secretsmanager:~:secret:shop/smoke secretsmanager:~:secret:shop/smoke-??????",
		"ssm:GetParameter ssm:~:parameter/shop/key",
		"ec2:AssignPrivateIpAddresses *",
		"ec2:CreateNetworkInterface *",
		"ec2:DeleteNetworkInterface *",
		"ec2:DescribeInstances *",
		"ec2:DescribeNetworkInterfaces *",
		"ec2:DescribeSubnets *",
		"ec2:UnassignPrivateIpAddresses *",
		"ecs:DescribeContainerInstances ecs:~:container-instance/shop/* ecs:~:container-instance/web/*",
	})

	for name, want := range map[string][]string{
		"live-deploy": slices.Concat(read, tasks, deploy, logs("live-deploy")),
		"live-record": slices.Concat(read, record, logs("live-record"), []string{"dynamodb:BatchGetItem table", "codedeploy:BatchGetDeploymentGroups" + groups}),
		"live-setup": slices.Concat(read, record, logs("live-setup"), []string{
			"dynamodb:BatchGetItem table", "codedeploy:BatchGetDeploymentGroups" + groups,
			"dynamodb:DeleteItem table if dynamodb:LeadingKeys ForAllValues:StringNotLike *#*",
		}),
		"live-guard": slices.Concat(read, record, logs("live-guard"), []string{"dynamodb:PutItem table if dynamodb:LeadingKeys ForAllValues:StringLike guard#*"}),
		before:       hook,
		after:        hook,
	} {
		equal(t, "grants of "+name, grantsOf(t, s, name), slices.Sorted(slices.Values(want)))
	}

	type attached struct{ ManagedPolicyArns, Policies []any }
	roles := resourcesOf[attached](t, s, "AWS::IAM::Role")
	equal(t, "number of roles", len(roles), 5)
	for id, role := range roles {
		equal(t, "other policies of "+id, role.Properties, attached{})
	}
}

func testObservingRoles(t *testing.T, s synthesized) {
	for name := range functionsByName(t, s) {
		grants := grantsOf(t, s, name)
		if want := "ecs:DescribeServices ecs:~:service/web/blog"; !slices.Contains(grants, want) {
			t.Errorf("%s lacks %q", name, want)
		}
		for _, line := range grants {
			for _, verb := range []string{":CreateDeployment", ":Register", ":TagResource", ":PassRole", "NetworkInterface"} {
				if strings.Contains(line, verb) {
					t.Errorf("%s has %q", name, line)
				}
			}
		}
	}
}
