package iam_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/iam"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

func call(caller, operation, body string) *wire.Call {
	service, operation, _ := strings.Cut(operation, ":")
	return &wire.Call{Service: service, Operation: operation, Caller: caller, Request: &http.Request{}, Body: []byte(body)}
}

func account(t *testing.T, statements ...string) *iam.Service {
	t.Helper()
	return accountWhere(t, cloud.Facts{}, statements...)
}

func accountWhere(t *testing.T, facts cloud.Facts, statements ...string) *iam.Service {
	t.Helper()
	s := iam.New(cloud.New(time.Unix(0, 0), 0, facts), iam.Directory{
		GroupOfDeployment: func(id string) string {
			return map[string]string{"d-1": "arn:aws:codedeploy:us-east-1:111122223333:deploymentgroup:shop/prod"}[id]
		},
		ConfigOfGroup:     func(string, string) string { return "Canary" },
		RolesOfDefinition: func(string) (string, string) { return "task", "" },
	})
	s.SetPolicies("role", policy(t, statements...))
	s.Assume("function", "role")
	if err := s.Authorize(call("user", "dynamodb:CreateTable", `{"TableName": "t", "KeySchema": [{"AttributeName": "pk", "KeyType": "HASH"}]}`)); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestACallNeedsEachOfItsPermissions(t *testing.T) {
	in := func(service, resource string) string {
		return "arn:aws:" + service + ":us-east-1:111122223333:" + resource
	}
	leading := func(key string) string { return `"ForAnyValue:StringEquals": {"dynamodb:LeadingKeys": "` + key + `"}` }
	for _, test := range []struct {
		operation, body string
		needs           []string
	}{
		{"ecs:RegisterTaskDefinition", `{"family": "api", "taskRoleArn": "task", "executionRoleArn": "arn:aws:iam::111122223333:role/exec", "tags": [{"key": "k"}]}`, []string{
			allow("ecs:RegisterTaskDefinition", in("ecs", "task-definition/api:*")),
			allow("ecs:TagResource", in("ecs", "task-definition/api:*"), `"StringEquals": {"ecs:CreateAction": "RegisterTaskDefinition"}`),
			allow("iam:PassRole", "arn:aws:iam::111122223333:role/task", `"StringEquals": {"iam:PassedToService": "ecs-tasks.amazonaws.com"}`),
			allow("iam:PassRole", "arn:aws:iam::111122223333:role/exec"),
		}},
		{"ecs:DescribeServices", `{"cluster": "shop", "services": ["api", "web"]}`, []string{
			allow("ecs:DescribeServices", in("ecs", "service/shop/api")), allow("ecs:DescribeServices", in("ecs", "service/shop/web")),
		}},
		{"ecs:UpdateService", `{"cluster": "shop", "service": "api", "taskDefinition": "api:2"}`, []string{
			allow("ecs:UpdateService", in("ecs", "service/shop/api")),
			allow("iam:PassRole", "arn:aws:iam::111122223333:role/task", `"StringEquals": {"iam:PassedToService": "ecs-tasks.amazonaws.com"}`),
		}},
		{"ecs:ListServiceDeployments", `{"cluster": "shop", "service": "api"}`, []string{allow("ecs:ListServiceDeployments", in("ecs", "service/shop/api"))}},
		{"ecs:StopServiceDeployment", `{"serviceDeploymentArn": "` + in("ecs", "service-deployment/shop/api/x") + `"}`, []string{
			allow("ecs:StopServiceDeployment", in("ecs", "service/shop/api")), allow("ecs:StopServiceDeployment", in("ecs", "service-deployment/shop/api/*")),
		}},
		{"ecs:DescribeServiceDeployments", `{"serviceDeploymentArns": ["` + in("ecs", "service-deployment/shop/api/x") + `"]}`, []string{
			allow("ecs:DescribeServiceDeployments", in("ecs", "service/shop/api")), allow("ecs:DescribeServiceDeployments", in("ecs", "service-deployment/shop/api/*")),
		}},
		{"ecs:DescribeServiceRevisions", `{"serviceRevisionArns": ["` + in("ecs", "service-revision/shop/api/1") + `"]}`, []string{
			allow("ecs:DescribeServiceRevisions", in("ecs", "service/shop/api")), allow("ecs:DescribeServiceRevisions", in("ecs", "service-revision/shop/api/*")),
		}},
		{"ecs:ListTasks", `{"cluster": "shop"}`, []string{allow("ecs:ListTasks", "*", `"ArnEquals": {"ecs:cluster": "`+in("ecs", "cluster/shop")+`"}`)}},
		{"codedeploy:CreateDeployment", `{"applicationName": "shop", "deploymentGroupName": "prod"}`, []string{
			allow("codedeploy:CreateDeployment", in("codedeploy", "deploymentgroup:shop/prod")),
			allow("codedeploy:GetDeploymentConfig", in("codedeploy", "deploymentconfig:Canary")),
			allow("codedeploy:GetApplicationRevision", in("codedeploy", "application:shop")),
			allow("codedeploy:RegisterApplicationRevision", in("codedeploy", "application:shop")),
		}},
		{"codedeploy:StopDeployment", `{"deploymentId": "d-1"}`, []string{allow("codedeploy:StopDeployment", "*")}},
		{"ecr:DescribeImages", `{"registryId": "444455556666", "repositoryName": "a/b"}`, []string{allow("ecr:DescribeImages", "arn:aws:ecr:us-east-1:444455556666:repository/a/b")}},
		{"dynamodb:TransactWriteItems", `{"TransactItems": [{"Put": {"TableName": "t", "Item": {"pk": {"S": "a"}, "x": {"M": {}}}}}, {"ConditionCheck": {"TableName": "t", "Key": {"pk": {"S": "b"}}}}]}`, []string{
			allow("dynamodb:PutItem", in("dynamodb", "table/t"), leading("a")), allow("dynamodb:ConditionCheckItem", in("dynamodb", "table/t"), leading("b")),
		}},
		{"dynamodb:BatchGetItem", `{"RequestItems": {"t": {"Keys": [{"pk": {"S": "a"}}, {"pk": {"S": "b"}}]}}}`, []string{allow("dynamodb:BatchGetItem", in("dynamodb", "table/t"), leading("b"))}},
		{"dynamodb:Query", `{"TableName": "t", "KeyConditionExpression": "#p = :p", "ExpressionAttributeNames": {"#p": "pk"}, "ExpressionAttributeValues": {":p": {"S": "a"}}}`, []string{
			allow("dynamodb:Query", in("dynamodb", "table/t"), leading("a")),
		}},
		{"events:PutEvents", `{"Entries": [{"Source": "shop"}]}`, []string{allow("events:PutEvents", in("events", "event-bus/default"), `"StringEquals": {"events:source": "shop"}`)}},
	} {
		t.Run(test.operation, func(t *testing.T) {
			c := call("function", test.operation, test.body)
			if err := account(t, test.needs...).Authorize(c); err != nil {
				t.Error(err)
			}
			for i, left := range test.needs {
				if account(t, slices.Delete(slices.Clone(test.needs), i, i+1)...).Authorize(c) == nil {
					t.Errorf("it was allowed without %s", left)
				}
			}
		})
	}
}

func TestWhatAWSLeavesOpenIsJudgedBothWays(t *testing.T) {
	const ecs = "arn:aws:ecs:us-east-1:111122223333:"
	only := func(action, key string) string {
		return allow(action, "*", `"ForAllValues:StringEquals": {"dynamodb:LeadingKeys": "`+key+`"}`)
	}
	for _, test := range []struct {
		unlikely        cloud.Facts
		operation, body string
		policy          []string
	}{
		{cloud.Facts{DeploymentActionsOnGroup: true}, "codedeploy:StopDeployment", `{"deploymentId": "d-1"}`, []string{allow("codedeploy:*", "arn:aws:codedeploy:*:*:deploymentgroup:shop/prod")}},
		{cloud.Facts{IAMUsesShortARNs: true}, "ecs:DescribeServices", `{"cluster": "shop", "services": ["api"]}`, []string{allow("ecs:*", ecs+"service/shop/api")}},
		{cloud.Facts{LiteralResourceTypes: true}, "ecs:DescribeServiceRevisions", `{"serviceRevisionArns": ["` + ecs + `service-revision/shop/api/1"]}`, []string{
			allow("ecs:*", ecs+"service/shop/api"), allow("ecs:*", ecs+"service-*/shop/api/*"),
		}},
		{cloud.Facts{PooledLeadingKeys: true}, "dynamodb:TransactWriteItems", `{"TransactItems": [{"Put": {"TableName": "t", "Item": {"pk": {"S": "a"}}}}, {"ConditionCheck": {"TableName": "t", "Key": {"pk": {"S": "b"}}}}]}`, []string{
			only("dynamodb:PutItem", "a"), only("dynamodb:ConditionCheckItem", "b"),
		}},
	} {
		c := call("function", test.operation, test.body)
		if one, other := account(t, test.policy...).Authorize(c), accountWhere(t, test.unlikely, test.policy...).Authorize(c); (one == nil) == (other == nil) {
			t.Errorf("%s gives %v one way and %v the other", test.operation, one, other)
		}
	}
}

func TestEachServiceRefusesInItsOwnWords(t *testing.T) {
	for operation, want := range map[string]wire.Error{
		"ecs:DescribeTaskDefinition":         {Status: 400, Code: "AccessDeniedException"},
		"ec2:DescribeInstances":              {Status: 403, Code: "UnauthorizedOperation"},
		"elasticloadbalancing:DescribeRules": {Status: 403, Code: "AccessDenied"},
		"sns:Publish":                        {Status: 403, Code: "AuthorizationError"},
	} {
		got := account(t).Authorize(call("function", operation, ""))
		if got == nil || got.Status != want.Status || got.Code != want.Code || !strings.Contains(got.Message, "not authorized to perform: "+operation) {
			t.Errorf("%s gives %+v, want %+v", operation, got, want)
		}
	}
}

func TestAnUnknownOperationIsDeniedAndOnlyAllowedCallsCountAsUse(t *testing.T) {
	s := account(t, allow("ecs:*", "*"), allow("ec2:DescribeInstances", "*"))
	if s.Authorize(call("function", "ecs:DeleteService", "{}")) == nil || len(s.Denials()) != 1 {
		t.Errorf("the denials are %+v, want the unknown operation", s.Denials())
	}
	if err := s.Authorize(call("function", "ec2:DescribeInstances", "")); err != nil {
		t.Error(err)
	}
	if got := s.Usages()[0]; !slices.Equal(got.Used, []string{"ec2:DescribeInstances"}) || len(got.Granted) != 2 {
		t.Errorf("the usage is %+v", got)
	}
}
